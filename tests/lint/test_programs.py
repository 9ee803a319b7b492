"""Whole programs, run on the real JAX before and after they are fixed."""

import sys
import types

import jax
import pytest

from tests.lint.support import fix, lint, marked, programs
from tests.support import needs_today

BAD, OK = programs("bad"), programs("ok")


def run(code, monkeypatch):
    module = types.ModuleType("program")
    monkeypatch.setitem(sys.modules, "program", module)
    try:
        exec(compile(code, "program.py", "exec"), vars(module))
    finally:
        jax.config.update("jax_enable_x64", False)


@pytest.mark.parametrize("name", BAD)
def test_a_broken_program_is_flagged_and_fixed_for_good(name):
    assert {(each.location.line, each.code) for each in lint(BAD[name])} == marked(BAD[name]) != set()
    fixed = fix(BAD[name])
    assert lint(fixed) == [] and fix(fixed) == fixed


@needs_today
@pytest.mark.parametrize("name", BAD)
def test_a_broken_program_fails_and_then_runs(name, monkeypatch):
    with pytest.raises(
        (AssertionError, AttributeError, ImportError, IndexError, NotImplementedError, TypeError, ValueError)
    ):
        run(BAD[name], monkeypatch)
    run(fix(BAD[name]), monkeypatch)


@pytest.mark.parametrize("name", OK)
def test_a_correct_program_draws_no_finding(name):
    assert [finding.message for finding in lint(OK[name])] == []


@needs_today
@pytest.mark.parametrize("name", OK)
def test_a_correct_program_runs(name, monkeypatch):
    run(OK[name], monkeypatch)
