"""The layers of docs/design.md, and the names that are promised."""

import ast
import re
import sys

import pytest

import jaxcompat
from tests.support import ROOT, run_code

PACKAGE = ROOT / "jaxcompat"
LAYERS = (
    "_base",
    "_patching",
    "_history",
    "_dating",
    "_jax",
    "_arrays",
    "_pickling",
    "_install",
    "_observe",
    "legacy",
    "lint",
    "_env",
    "cli",
)
STANDARD_LIBRARY_ONLY = LAYERS[:3]
FILES = [path for path in sorted(PACKAGE.rglob("*.py")) if path.parent != PACKAGE or path.stem[:2] != "__"]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(PACKAGE)))
def test_each_row_imports_only_from_above(path):
    own = path.relative_to(PACKAGE).parts[0]
    if own not in LAYERS:
        assert own in ("auto.py", "serving.py", "torch", "testing"), "a new module belongs in a layer"
        return
    allowed = (*STANDARD_LIBRARY_ONLY, "_dating", own) if own == "lint" else LAYERS[: LAYERS.index(own) + 1]
    for name in imports_of(path):
        top, _, rest = name.partition(".")
        layer = rest.partition(".")[0]
        if top == "jaxcompat":
            assert layer not in LAYERS or layer in allowed, name
        elif own in STANDARD_LIBRARY_ONLY and sys.version_info >= (3, 10):
            assert top in sys.stdlib_module_names, name
        elif own in ("_dating", "lint"):
            assert top not in ("jax", "jaxlib", "numpy"), name


def test_private_jax_stays_in_the_layers_that_probe_for_it():
    pattern = re.compile(r"jax\._src|import jaxlib|from jaxlib|__version_info__|jax\.__version__ *[<>=.]")
    assert [
        path.name
        for path in FILES
        if not {"_jax", "_history", "legacy"} & set(path.relative_to(PACKAGE).parts)
        and pattern.search(path.read_text())
    ] == []


def test_the_public_names():
    assert set(jaxcompat.__all__) == {
        *("install", "uninstall", "is_installed", "DeviceArray", "copy", "legacy", "count_transfers"),
        *("to_host", "to_device", "cpu", "cuda", "dump", "dumps", "load", "loads"),
        *("PlacementError", "PlacementWarning"),
    }
    assert all(getattr(jaxcompat, name) for name in jaxcompat.__all__)


@pytest.mark.parametrize(
    ("absent", "code", "extra"),
    [
        ("torch", "import jaxcompat.torch", "[torch]"),
        ("hypothesis", "from jaxcompat.testing import arrays", "[testing]"),
    ],
)
def test_a_missing_library_names_its_extra(absent, code, extra):
    program = (
        f"import sys; sys.modules[{absent!r}] = None\ntry: {code}\nexcept ImportError as error: print(error)"
    )
    assert extra in run_code(program)
