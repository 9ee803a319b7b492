"""The layers of docs/design.md, and the names that are promised."""

import ast
import re
import sys

import pytest

import jaxcompat
from tests.support import ROOT, run_code

PACKAGE = ROOT / "jaxcompat"
TABLE = re.findall(r"^\| [^|]+ \| (`.*`) \|[^|]+\|$", (ROOT / "docs/design.md").read_text(), re.MULTILINE)
ROW_OF = {name: row for row, cell in enumerate(TABLE) for name in re.findall(r"`(\w+)", cell)}
FILES = [path for path in sorted(PACKAGE.rglob("*.py")) if path.parent != PACKAGE or path.stem[:2] != "__"]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(PACKAGE)))
def test_each_row_imports_only_from_above(path):
    own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    for name in imports_of(path):
        top, _, rest = name.partition(".")
        part = rest.partition(".")[0]
        if top == "jaxcompat" and part in ROW_OF and part != own:
            assert ROW_OF[part] <= (0 if own == "lint" else ROW_OF[own]), name
        elif (own == "lint" or ROW_OF[own] == 0) and top != "jaxcompat" and sys.version_info >= (3, 11):
            assert top in sys.stdlib_module_names or top == "tomli", name


def test_private_jax_and_version_tests_stay_in_one_package():
    pattern = re.compile(r"jax\._src|import jaxlib|from jaxlib|__version_info__|jax\.__version__ *[<>=.]")
    assert [
        path.name for path in FILES if "_jax" not in path.parts and pattern.search(path.read_text())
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
