"""Each rewrite gives on today's JAX what the old code gave on a real old JAX, in each form of call."""

import json

import jax
import pytest

from tests.lint import rewrite_examples as examples
from tests.lint.support import fix, lint
from tests.support import needs_today

RECORDED = json.loads(examples.RECORDED.read_text())
EXAMPLES = pytest.mark.parametrize("example", examples.CALLS + examples.PROGRAMS, ids=lambda text: text[:50])


@EXAMPLES
def test_the_old_release_gives_what_was_recorded(example):
    release, value = RECORDED[example]
    if release != jax.__version__:
        pytest.skip(f"it was recorded on JAX {release}")
    assert examples.outcome(examples.program(example)) == value


@needs_today
@EXAMPLES
def test_the_fixed_code_gives_the_old_result(example):
    release, value = RECORDED[example]
    for form in examples.forms(example):
        before = examples.program(form)
        if not lint(before) and example.startswith(("np.", "jax.numpy.fix")):
            continue  # this release still has it
        fixed = fix(before, as_of=release)
        assert not lint(fixed), fixed.removeprefix(examples.SETUP)
        assert examples.outcome(fixed) == value, fixed.removeprefix(examples.SETUP)
