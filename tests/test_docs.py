"""The examples in the README and docs/ run, and the rules page shows what the linter does."""

import importlib.util
import re
import sys

import jax
import jax.numpy as jnp
import pytest

from jaxcompat.lint.codes import RULES, explain
from tests.lint.support import PRELUDE, fix, lint
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("code", EXAMPLES)
def test_example(code, tmp_path, monkeypatch):
    if not hasattr(jnp.ones(1), "committed") or ("set_mesh" in code and not hasattr(jax, "set_mesh")):
        pytest.skip("the examples are written for today's JAX")
    if "torch" in code and not importlib.util.find_spec("torch"):
        pytest.skip("torch is not installed")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delitem(sys.modules, "jaxcompat.auto", raising=False)
    exec(code, {"__name__": "example"})


@pytest.mark.parametrize("code", RULES)
def test_each_rule_has_a_true_before_and_after(code):
    diff = re.search(rf"## {code}.*?```diff\n(.*?)```", (ROOT / "docs/rules.md").read_text(), re.DOTALL)[1]
    before, after = (
        PRELUDE
        + "x = jnp.ones(2)\n"
        + "".join(line[1:] for line in diff.splitlines(True) if line[0] != dropped)
        for dropped in "+-"
    )
    assert {finding.code for finding in lint(before)} == {code} and fix(before) == after


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / path if path else page).read_text()
        headings = [
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", text, re.M)
        ]
        assert not anchor or anchor in headings, f"{path}#{anchor}"


def test_the_rules_page_says_what_the_rule_command_does():
    page = (ROOT / "docs/rules.md").read_text()
    assert page[page.index("## JC") :] == "\n".join(map(explain, RULES))
