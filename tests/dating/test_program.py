"""The date of the program's own code."""

import json
import sys

import pytest

from jaxcompat._dating import choices
from tests.dating.support import dates, install, shown, write
from tests.support import cli


@pytest.mark.parametrize(
    ("name", "text", "wanted"),
    [
        ("requirements.txt", "jax[cuda]==0.4.13  # gpu\n", "0.4.13"),
        ("requirements.txt", "# jax==0.2.28\njax>=0.2.28\n", "unknown"),
        ("requirements/base.txt", "jax~=0.3.14", "0.3.25"),
        ("requirements.txt", "jax==0.1.75", "0.2.8"),
        ("setup.py", "setup(install_requires=['jax>=0.3,<=0.3.17'])", "0.3.17"),
        ("environment.yml", "dependencies:\n  - jax=0.3.25=pyhd8ed1ab_0\n", "0.3.25"),
        ("pyproject.toml", '[tool.poetry.dependencies]\njax = "^0.2.20"', "0.2.28"),
        ("pyproject.toml", '[tool.jaxcompat]\nas-of = "2022-02"', "0.3.1"),
        ("pyproject.toml", "[broken", "unknown"),
        ("uv.lock", '[[package]]\nname = "jax"\nversion = "0.4.30"', "0.4.30"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_pins(project, name, text, wanted, encoding):
    write(project / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert shown(dates(project, script=str(write(project / "scripts" / "main.py"))).program) == wanted


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("import jax\ndef f(x): return jax.ops.index_update(x, 0, 1)", "0.3.1"),
        ("from jax.experimental import optimizers", "0.3.15"),
        ("import jax.numpy as np\ndef f(x: np.DeviceArray): pass", "0.4.13"),
        ("try:\n    import jax\nexcept ImportError:\n    jax = None\njax.tree_multimap", "0.3.15"),
        ("try:\n    from jax import linear_util\nexcept ImportError:\n    raise SystemExit(1)", "0.4.23"),
        ("import numpy as np\nnp.DeviceArray", "unknown"),
        ("from jax import random\ndef f(random): return random.shuffle([])", "unknown"),
        ("from __future__ import annotations\nimport jax.numpy as np\nx: np.DeviceArray", "unknown"),
        (
            "try:\n    from jax import linear_util as lu\nexcept ImportError:\n    lu = None\nlu.wrap_init",
            "unknown",
        ),
        ("import jax\nf = jax.tree_map if hasattr(jax, 'tree_map') else None", "unknown"),
        ("import jax\nOLD = hasattr(jax, 'tree_map')\ndef f(): return jax.tree_map", "unknown"),
        ("import jax\nif jax.__version__ < '0.4':\n    jax.tree_multimap", "unknown"),
        ("import jax\ndef f():\n    if NEW:\n        return 1\n    return jax.tree_multimap", "unknown"),
        ("import jax\njax.tree_map = jax.tree_util.tree_map\njax.tree_map", "unknown"),
        ("import jax\njax.tree.map, jax.tree_multimap", "unknown"),
        ("print 'Python 2'", "unknown"),
    ],
)
def test_the_names_that_it_needs(project, source, wanted):
    write(project / "main.py", source)
    assert shown(dates(project).program) == wanted


def test_only_the_modules_that_it_imports_count(project):
    write(project / "main.py", "from lib import model")
    write(project / "stale.py", "import jax; jax.ops.index_update")
    write(project / "lib" / "__init__.py")
    write(project / "lib" / "model.py", "from . import layers")
    assert shown(dates(project).program) == "unknown"
    write(project / "lib" / "layers.py", "import jax; jax.tree_multimap")
    assert shown(dates(project).program) == "0.3.15"
    assert shown(dates(project, module="lib.model").program) == "0.3.15"
    assert shown(dates(project, code="import lib.layers").program) == "0.3.15"
    assert shown(dates(project, module="pytest").program) == "0.3.1"


@pytest.mark.parametrize(
    ("source", "as_of", "wanted"),
    [
        ("import flax", None, "0.4.12"),
        ("import flax, jraph, fresh", None, "0.4.12"),
        ("import jraph", None, "0.3.16"),
        ("import flax, jax; jax.tree_map", None, "0.4.12"),
        ("import flax, jax; jax.tree.map", None, "0.4.25"),
        ("import fresh", None, "unknown"),
        ("import flax", "flax=0.2.28", "unknown"),
        ("import flax", "today", "current"),
    ],
)
def test_the_old_libraries_that_it_imports(site, project, source, as_of, wanted):
    install(site, "flax", version="0.6.11")
    install(site, "jraph", version="0.0.6.dev0")
    install(site, "fresh", requires=["jax>=0.12.1"])
    write(project / "main.py", source)
    assert shown(dates(project, as_of).program) == wanted


def test_what_the_user_said_comes_first(project, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    write(project / "requirements.txt", "jax==0.2.28")
    write(tmp_path / "jaxcompat.json", '{"as_of": "0.3.17"}')
    assert shown(dates(project).program) == "0.3.17"
    write(project / "pyproject.toml", '[tool.jaxcompat]\nas-of = "0.4.13"')
    assert shown(dates(project).program) == "0.4.13"
    assert shown(dates(project, "0.4.30").program) == "0.4.30"


@pytest.mark.parametrize("as_of", ["flax=", "flax.linen=2022", "2022,", {"flax": 2022}, {3: "2022"}])
def test_a_bad_date_names_where_it_came_from(as_of):
    with pytest.raises(ValueError, match=r"^--as-of: "):
        choices.parse(as_of, "--as-of")


def test_explain(site, project):
    install(site, "aged", "from jax.interpreters.masking import Poly", ["jax==0.2.20"])
    write(project / "requirements.txt", "jax==0.2.21")
    options = {"cwd": project, "env": {"PYTHONPATH": str(site)}}
    rows = {
        row["package"]: row for row in json.loads(cli("explain", "--output-format", "json", **options).stdout)
    }
    assert (rows["__main__"]["jax"], rows["__main__"]["reason"]) == (
        "0.2.21",
        "requirements.txt pins JAX 0.2.21",
    )
    assert (rows["aged"]["jax"], rows["aged"]["age"]) == ("0.2.20", "old")
    assert "aged 1.0 pins JAX 0.2.20" in cli("explain", **options).stdout
    assert "not a file" in cli("explain", "absent.py", status=2, **options).stderr
