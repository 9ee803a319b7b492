"""`jaxcompat env` with the real uv, on a small index. tests/env/journey.py has it on the real one."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from jaxcompat._env import wheels
from jaxcompat.cli import main
from tests.env.support import Index, commit, write

pytestmark = pytest.mark.skipif(
    not shutil.which("uv") or sys.platform != "linux" or os.uname().machine != "x86_64",
    reason="needs uv, and the index has wheels for Linux on x86",
)
THEN, TODAY = (f"cp3{minor}-cp3{minor}-manylinux1_x86_64" for minor in (8, sys.version_info[1]))
DRAW = "import jax; print(round(float(jax.random.uniform(jax.random.PRNGKey(0))), 4))"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    index = Index(tmp_path_factory.mktemp("index"))
    index.add("layers", "1.0", "2021-06-01", ["jax>=0.2", "numpy<2", "helper"], {"layers.py": b""})
    index.add("layers", "1.1", "2021-11-01", ["jax>=0.2.24", "helper"], {"layers.py": b""})
    index.add("layers", "2.0", "2023-01-01", ["late"])
    index.add("helper", "1.0", "2021-01-01")
    index.add("helper", "2.0", "2021-02-01")
    index.add("helper", "3.0", "2024-01-01")
    index.add("helper", "4.0", "2025-01-01")
    index.add("late", "1.0", "2022-06-01")
    index.add("late", "2.0", "2026-01-01")
    index.add("strict", "1.0", "2021-01-01", ["helper<2"])
    index.add("needy", "1.0", "2021-01-01", ["helper>=2"])
    index.add("fast", "1.0", "2021-01-01", ["numpy"], tags=[THEN])
    index.add("fast", "2.0", "2023-12-01", ["numpy"], tags=[TODAY])
    index.add("fast", "3.0", "2024-06-01", ["numpy", "helper>=3"], tags=[TODAY])
    index.add("fast", "4.0", "2026-01-01", ["numpy"], tags=[TODAY])
    index.add("abandoned", "1.0", "2021-01-01", tags=[THEN])
    for version, day, code in [
        ("1.0", "2021", b"1 / 0"),
        ("1.1", "2022", b"import mock"),
        ("2.0", "2025", b""),
    ]:
        index.add("fragile", version, f"{day}-01-01", files={"fragile.py": code})
    for version, day in [("1.0", "2021"), ("2.0", "2022")]:
        index.add("hopeless", version, f"{day}-01-01", files={"hopeless.py": b"raise OSError('no device')"})
    index.add("narrow", "1.0", "2021-01-01", tags=["cp38-none-any"])
    index.add("narrow", "2.0", "2023-01-01")
    index.add("mock", "1.0", "2021-01-01", files={"mock.py": b""})
    with index.serving() as url:
        yield url


@pytest.fixture
def env(address, tmp_path_factory, monkeypatch, capsys):
    monkeypatch.setenv("UV_DEFAULT_INDEX", address)
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "uv"))
    monkeypatch.setenv("JAXCOMPAT_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))

    def run(*arguments, status=0):
        result = main(["env", *map(str, arguments)])
        output = "".join(capsys.readouterr())
        assert result == status, output
        return re.sub(r" +", " ", output)

    return run


@pytest.mark.parametrize(
    ("requirements", "rows"),
    [
        ("layers", ["kept layers 1.1", "kept helper 2.0", "moved numpy 1.21.0 -> 2.2.0", "added jax 9.0"]),
        ("jax==0.2.21\nlayers", ["kept layers 1.0"]),
        ("jax==0.2.21\nlayers==1.1", ["kept layers 1.1"]),
        (
            "layers\nfast",
            ["moved fast 1.0 -> 3.0 it was built for NumPy 1", "moved helper 2.0 -> 3.0 for fast"],
        ),
        ("layers==2.0", ["kept layers 2.0", "kept late 1.0"]),
        ("strict==1.0\nhelper==2.0", ["kept strict 1.0", "kept helper 2.0"]),
        ("strict==1.0\nneedy==1.0", ["kept strict 1.0", "kept needy 1.0", "kept helper 2.0"]),
        ("layers==0.9", ["moved layers 1.1 the index has no layers==0.9"]),
        ("layers\nprivate==1.0", ["kept layers 1.1", "left out private the index has no package"]),
        ("layers\nabandoned", ["kept layers 1.1", "left out abandoned no release>=1.0 has a wheel"]),
        ("nvidia-cublas-cu12==12.1\nlayers", ["left out nvidia-cublas-cu12"]),
        ("a @ git+https://me:secret@127.0.0.1/a@1f", ["kept a @ git+https://***@127.0.0.1/a@1f"]),
    ],
)
def test_the_plan(env, tmp_path, requirements, rows):
    files = {"requirements.txt": requirements, "a.py": "", "setup.py": "open('ran', 'w')"}
    output = env(commit(tmp_path, "2021-12-01", files), "--dry-run")
    assert [row for row in rows if row not in output] == [], output
    assert sorted(os.listdir(tmp_path)) == [".git", *sorted(files)]


def test_the_plan_for_a_machine_with_a_gpu(env, tmp_path, monkeypatch):
    write(tmp_path, {"bin/nvidia-smi": "#!/bin/sh\n", "requirements.txt": "jax[cuda11_pip]==0.4.13\nfast"})
    (tmp_path / "bin/nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    output = env(tmp_path, "--dry-run")
    assert "jax[cuda12] fits this machine" in output and "added jax-cuda12-plugin 9.0 for jax" in output


def test_a_repository_that_is_named_otherwise_than_its_package(env, tmp_path):
    wheel = wheels.write(tmp_path, "inner", "1.0", ["helper"], {})
    backend = f"""
        import shutil
        def build_wheel(folder, *_):
            shutil.copy({str(wheel)!r}, folder)
            return {wheel.name!r}
    """
    settings = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']"
    source = commit(tmp_path / "outer", "2021-01-01", {"backend.py": backend, "pyproject.toml": settings})
    listed = f"git+{source.as_uri()}\ngit+{(tmp_path / 'gone').as_uri()}\nmock @ git+{source.as_uri()}-x@1f"
    output = env(write(tmp_path / "paper", {"requirements.txt": listed}), "--as-of", "2021-12")
    assert "kept inner @ git+file:" in output and "kept helper 2.0" in output
    assert "left out gone" in output and "moved mock 1.0" in output


def test_from_a_clone_to_its_old_numbers_and_again(env, tmp_path):
    project = tmp_path / "a paper"
    code = f"import fragile, hopeless, layers, helpers\n{DRAW}"
    files = {"requirements.txt": "layers\nfragile\nhopeless\nnarrow", "unused.py": code, "helpers.py": ""}
    commit(project, "2021-12-01", {**files, "scripts/train.py": code.replace("hopeless, ", "")})
    output = env(project, "--with", "strict", status=1)
    assert "moved fragile 1.0 -> 1.1 it does not import (ZeroDivisionError" in output
    assert "moved narrow 1.0 -> 2.0 it cannot be installed" in output
    assert "kept mock 1.0" in output and "kept hopeless 1.0" in output
    assert "The import of hopeless in unused.py fails: OSError: no device" in output

    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    python = [project / ".venv/bin/python", "scripts/train.py"]
    assert subprocess.check_output(python, cwd=project, env=variables) == b"0.4185\n"
    assert not subprocess.check_output(["git", "status", "--porcelain", "--", ":!*.pyc"], cwd=project)

    # Later work, and an option that is not repeated, change nothing.
    first = json.loads((project / ".venv/jaxcompat.json").read_text())
    commit(project, "2026-06-01", {"more.py": "x = 1\n" * 99, "unused.py": "", ".gitignore": "*.pyc"})
    assert "Every import works" in env(project)
    second = json.loads((project / ".venv/jaxcompat.json").read_text())
    assert (second["as_of"], second["plan"]) == ("0.2.25", first["plan"])


def test_a_folder_that_is_not_ours_is_never_touched(env, tmp_path):
    write(tmp_path, {".venv/pyvenv.cfg": "mine", "requirements.txt": "jax==0.2.28"})
    assert "--venv" in env(tmp_path, status=2)
    assert os.listdir(tmp_path / ".venv") == ["pyvenv.cfg"]


def test_no_network(env, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "empty"))
    assert "index cannot be reached" in env(tmp_path, "--as-of", "2022-08", status=2)
    assert not (tmp_path / ".venv").exists()


def test_no_uv(env, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "uv", None)
    assert "pip install uv" in env(tmp_path, "--as-of", "2022-08", status=2)
