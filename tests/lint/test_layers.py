"""The linter's work goes one way, and so do its imports."""

import graphlib

from tests.support import ROOT
from tests.test_layout import imports_of

LINT = ROOT / "jaxcompat" / "lint"
ORDER = [
    "confidence",
    "settings",
    "sources",
    "facts",
    "inference",
    "findings",
    "fixes",
    "rules",
    "checking",
    "output",
    "runner",
    "summary",
    "flake8_plugin",
]
MODULES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in LINT.rglob("[!_]*.py")}
IMPORTS = {
    name: {each for imported in imports_of(path) for each in MODULES if f"{imported}.".startswith(f"{each}.")}
    for name, path in MODULES.items()
}


def test_no_part_imports_a_later_one():
    def rank(module):
        return ORDER.index(module.split(".")[2])

    assert [(name, each) for name in IMPORTS for each in IMPORTS[name] if rank(each) > rank(name)] == []


def test_no_modules_import_each_other_in_a_cycle():
    assert set(graphlib.TopologicalSorter(IMPORTS).static_order()) == set(MODULES)
