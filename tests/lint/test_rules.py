"""The registry of rules, their page, and what happens when one fails."""

import re

import pytest

from jaxcompat.lint.rules import RULES
from scripts import rules_page
from tests.lint.support import PRELUDE, check, fix, lint

# These need a trace or an installed library. They have tests of their own.
FIXED = [code for code in RULES if code not in ("JC310", "JC312", "JC501")]


def test_the_page_is_up_to_date():
    assert rules_page.PATH.read_text() == rules_page.page(), "run python -m scripts.rules_page"


@pytest.mark.parametrize("code", FIXED)
def test_each_example_is_what_the_linter_does(code):
    diff = RULES[code].example + "\n"
    before, after = (
        PRELUDE
        + "x = jnp.ones(2)\n"
        + "".join(line[1:] + "\n" for line in diff.splitlines() if line[:1] != gone)
        for gone in "+-"
    )
    options = {"as_of": next(iter(re.findall(r"--as-of (\S+)", diff)), None), "ignore": ()}
    assert {finding.code for finding in lint(before, **options)} == {code}
    assert fix(before, **options) == after


def test_a_rule_that_fails_names_the_file_and_the_others_go_on(monkeypatch):
    monkeypatch.setitem(RULES, "JC101", RULES["JC101"]._replace(check=lambda file: [][0]))
    linter, results = check(PRELUDE + "jax.tree_map")
    assert [each.code for result in results.values() for each in result.findings] == ["JC301"]
    (error,) = linter.errors
    assert error.startswith("/nowhere/program.py: rule JC101 failed (IndexError")


def test_a_fix_that_fails_keeps_its_finding_and_the_other_fixes(monkeypatch):
    monkeypatch.setattr("jaxcompat.lint.rules.keywords._move", lambda *_: [][0])
    linter, results = check(PRELUDE + "jnp.clip(x, a_min=0)\njax.tree_map")
    findings = [each for result in results.values() for each in result.findings]
    assert [(each.code, bool(each.fix)) for each in findings] == [("JC305", False), ("JC301", True)]
    assert "program.py: the fix for JC305 on line 8 failed" in "".join(linter.errors)
