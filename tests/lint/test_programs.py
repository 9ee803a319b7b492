"""Whole programs, run on the real JAX before and after they are fixed."""

import sys
import types

import pytest

from tests.lint.support import fix, lint, programs
from tests.support import needs_today

BAD, OK = programs("bad"), programs("ok")


def run(code, monkeypatch):
    module = types.ModuleType("program")
    monkeypatch.setitem(sys.modules, "program", module)
    exec(compile(code, "program.py", "exec"), vars(module))


@pytest.mark.parametrize("name", BAD)
def test_a_broken_program_is_flagged_and_fixed_for_good(name):
    assert lint(BAD[name])
    fixed = fix(BAD[name])
    assert lint(fixed) == [] and fix(fixed) == fixed


@needs_today
@pytest.mark.parametrize("name", BAD)
def test_a_broken_program_fails_and_then_runs(name, monkeypatch):
    with pytest.raises(
        (AssertionError, AttributeError, ImportError, NotImplementedError, TypeError, ValueError)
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


MATCHING = """\
import dataclasses
import jax, jax.numpy as jnp, numpy as np
@dataclasses.dataclass
class State:
    log: list
    w: object
def edit(subject):
    match subject:
        case {pattern}:
            y = {name}.copy()
            y[0] = 1
edit({value})
"""


@pytest.mark.skipif(sys.version_info < (3, 10), reason="this Python has no match statement")
@pytest.mark.parametrize(
    ("value", "pattern", "name", "broken"),
    [
        ("{'w': jnp.ones(2), 'log': [1]}", "{'w': w, 'log': log}", "w", True),
        ("{'w': jnp.ones(2), 'log': [1]}", "{'w': w, 'log': log}", "log", False),
        ("{'w': jnp.ones(2), 'b': jnp.ones(2)}", "{'w': _, **rest}", "rest", False),
        ("([1], jnp.ones(2))", "(log, w)", "w", True),
        ("([1], jnp.ones(2))", "(log, w)", "log", False),
        ("[jnp.ones(2), jnp.ones(2)]", "[first, *rest]", "rest[0]", True),
        ("[jnp.ones(2), jnp.ones(2)]", "[first, *rest]", "rest", False),
        ("State([1], jnp.ones(2))", "State(log, w)", "w", True),
        ("{'w': jnp.ones(2)}", "{'w': w} | [[w]]", "w", True),
        ("State([1], jnp.ones(2))", "State(w=w, log=log)", "w", True),
        ("State([1], jnp.ones(2))", "State(w=w, log=log)", "log", False),
        ("eval('jnp.ones(2)')", "jax.Array() as w", "w", True),
        ("eval('jnp.ones(2)')", "jax.Array()", "subject", True),
        ("jnp.ones(2)", "np.ndarray() | list()", "subject", False),
        ("jnp.ones(2)", "w if isinstance(w, np.ndarray)", "w", False),
    ],
)
def test_match_statements(value, pattern, name, broken):
    found = lint(MATCHING.format(value=value, pattern=pattern, name=name))
    assert [finding.code for finding in found] == ["JC101"] * broken
