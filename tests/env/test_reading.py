"""Projects as people leave them."""

import json

import pytest

from jaxcompat._env.project import reading
from tests.env.support import notebook, write


def required(folder, files, /, **options):
    return sorted(map(str, reading.read(write(folder, files), **options).required))


PLAIN = "jax==0.2.28\nflax==0.4.0\n"
SAME = {
    "windows": {"requirements.txt": PLAIN.replace("\n", "\r\n").encode("utf-8-sig")},
    "powershell": {"requirements.txt": PLAIN.replace("\n", "\r\n").encode("utf-16")},
    "latin-1": {"Requirements.txt": f"# caf\xe9\n{PLAIN}".encode("latin-1")},
    "by hand": {"requirements.txt": "python==3.8\n\n JAX == 0.2.28  # old\nFlax=0.4.0\npickle\n-e .\n"},
    "hashes": {
        "requirements.txt": "jax==0.2.28 \\\n  --hash=sha256:ab\nflax==0.4.0 \\\n  --hash=sha256:cd\n"
    },
    "commands": {"requirements.txt": "pip install -U 'jax==0.2.28' flax==0.4.0 -f https://x.invalid/a.html"},
    "pip list": {"requirements.txt": "Package Version\n------- -------\nflax    0.4.0\njax     0.2.28\n"},
    "conda list": {"requirements.txt": "# conda\nzlib=1.2.11=h7f8\njax=0.2.28=pypi_0\nflax=0.4.0=pypi_0\n"},
    "includes": {
        "requirements.txt": "-r deps/a.txt\n-c deps/pins.txt\n",
        "deps/a.txt": "jax==0.2.28\n--requirement=b.txt",
        "deps/b.txt": "flax\n-r a.txt",
        "deps/pins.txt": "flax==0.4.0\nunused==1.0",
    },
    "folder": {"requirements/base.txt": PLAIN, "requirements/docs.txt": "sphinx"},
    "variants": {"requirements_cpu.txt": PLAIN, "requirements_gpu_cluster.txt": "jax==0.3.0\nmpi4py"},
    "other platform": {"requirements.txt": f"{PLAIN}appnope; sys_platform == 'none'"},
    "markers": {"requirements.txt": "jax==0.2.28\nflax==0.4.0;python_version<'3.9'\nx;python_version<'3'"},
    "subfolder": {"code/requirements.txt": f"{PLAIN}unused", "code/a.py": "import jax, flax"},
    "setup.py": {
        "setup.py": """
            raise SystemExit("never run")
            JAX = "0.2.28"
            NEEDS = [f"jax=={JAX}"]
            NEEDS.append("flax==0.4.0")
            setup(name="paper", install_requires=NEEDS, extras_require={"docs": ["sphinx"]})
        """
    },
    "setup.py and a file": {
        "deps/main.txt": PLAIN,
        "setup.py": """
            def parse(path):
                "Read a list."
                with open(os.path.join(HERE, "deps", path), "r", encoding="utf8") as file:
                    return [line.strip() for line in file if not line.startswith("#")]
            setup(**{"name": "paper", "install_requires": parse("main.txt")})
        """,
    },
    "setup.cfg": {"setup.cfg": "[options]\ninstall_requires =\n    jax==0.2.28\n    flax==0.4.0\n"},
    "pyproject": {
        "pyproject.toml": "[project]\nname = 'p'\ndependencies = ['jax==0.2.28', 'flax (==0.4.0)']"
    },
    "poetry": {
        "pyproject.toml": "[tool.poetry.dependencies]\npython='^3.8'\njax='^0.2.20'\nflax={version='*'}",
        "poetry.lock": "[[package]]\nname='jax'\nversion='0.2.28'\n[[package]]\nname='flax'\nversion='0.4.0'",
    },
    "pipenv": {
        "Pipfile": "[packages]\njax = '==0.2.28'\nflax = '*'\n[dev-packages]\nblack = '*'",
        "Pipfile.lock": json.dumps({"default": {"flax": {"version": "==0.4.0"}}}),
    },
    "conda": {
        "environment.yaml": "dependencies:\n- zlib\n- conda-forge::jax=0.2.28=pyhd8\n- pip:\n  - flax==0.4.0",
        "a.py": "import jax",
    },
    "notebook": {
        "a.ipynb": notebook("!pip -q install jax==0.2.28 \\\n flax==0.4.0 > /dev/null\nimport jax, flax")
    },
    "readme": {"README.md": "Run `pip install jax==0.2.28 flax==0.4.0`.", "a.py": "import jax, flax"},
}


@pytest.mark.parametrize("files", SAME.values(), ids=SAME)
def test_each_way_of_listing_the_same_requirements(tmp_path, files):
    assert required(tmp_path, files) == ["flax==0.4.0", "jax==0.2.28"]


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("jaxlib==0.1.76+cuda11.cudnn82  # match your CUDA", "jaxlib==0.1.76"),
        ("https://x.invalid/jaxlib-0.1.76%2Bcuda11-cp38-none-manylinux2010_x86_64.whl", "jaxlib==0.1.76"),
        ("certifi @ file:///build/certifi_1720453481653/work/certifi", "certifi"),
        ("tensorflow-gpu>=2.4.*", "tensorflow>=2.4"),
        ("sklearn", "scikit-learn"),
        ("numpy=1.23", "numpy==1.23.*"),
        ("git+https://x.invalid/a/b_c.git@1f2e", "b-c @ git+https://x.invalid/a/b_c.git@1f2e"),
        ("-e git+git@github.com:a/b.git@1f2e#egg=lib", "lib @ git+https://github.com/a/b.git@1f2e"),
        ("git+https://github.com/deepmind/dm-haiku", "dm-haiku @ git+https://github.com/deepmind/dm-haiku"),
    ],
)
def test_a_line(tmp_path, line, meant):
    assert required(tmp_path, {"requirements.txt": line}) == [meant]


@pytest.mark.parametrize(("poetry", "meant"), [("^1.2.3", "==1.*,>=1.2.3"), ("~1.2", "==1.2.*,>=1.2")])
def test_poetrys_ranges(tmp_path, poetry, meant):
    assert required(tmp_path, {"pyproject.toml": f"[tool.poetry.dependencies]\na = '{poetry}'"}) == [
        f"a{meant}"
    ]


def test_only_known_libraries_are_taken_from_imports(tmp_path):
    code = """
        import os, haiku as hk, helpers, tree, unheard_of
        from PIL import Image
        try:
            import wandb
        except ImportError:
            wandb = None
    """
    files = {"train.py": code, "lib/helpers.py": "", "tree.py": "", "configs/haiku.py": ""}
    assert required(tmp_path, files) == ["dm-haiku", "pillow"]


def test_what_cannot_be_used_is_named_and_the_rest_is_read(tmp_path):
    files = {"requirements.txt": "flax\nsee the README!\n-r gone.txt", "pyproject.toml": "[project"}
    project = reading.read(write(tmp_path, files))
    assert [each.name for each in project.required] == ["flax"]
    assert [each.text for each in project.unusable] == ["see the README!", "gone.txt", "pyproject.toml"]


def test_the_only_list_must_be_readable(tmp_path):
    with pytest.raises(ValueError, match=r"environment\.yml cannot be read.*line 2"):
        required(tmp_path, {"environment.yml": "dependencies:\n- [jax"})


def test_the_user_outranks_the_project(tmp_path):
    files = {"requirements.txt": "flax==0.4.0\nunused", "gpu.txt": "optax==0.1.1", "a.py": "import flax"}
    assert required(tmp_path, files, files=["gpu.txt"]) == ["flax==0.4.0", "optax==0.1.1"]
    assert required(tmp_path, files, lines=["flax>0.5"]) == ["flax>0.5", "unused"]
    with pytest.raises(ValueError, match="--with takes a requirement"):
        required(tmp_path, files, lines=["flax\n--index-url https://x.invalid"])


def test_a_freeze_does_not_install_the_project_from_its_own_repository(tmp_path):
    files = {"setup.py": "setup(name='paper')", "requirements.txt": "-e git+https://x.invalid/p@1f#egg=paper"}
    assert required(tmp_path, files) == []


def test_too_many_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MOST_FILES", 1)
    with pytest.raises(ValueError, match="one project's folder"):
        required(tmp_path, {"a.py": "", "b.py": ""})
