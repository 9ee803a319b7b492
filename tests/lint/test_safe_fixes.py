"""A safe fix never changes a working program: seeded programs, run on this JAX before and after.

The suite runs on old and new releases, and each runs the same programs.
"""

import random
import warnings

import jax
import numpy as np
import pytest

from jaxcompat.lint.runner import fixable
from tests.lint.support import PRELUDE, fix, lint

SOURCES = [
    "jnp.array([3.0, 1.0, 2.0])",
    "np.array([3.0, 1.0, 2.0])",
    "jax.jit(jnp.abs)(jnp.arange(3.0))",
    "given",
]
COPIES = [
    *("x.copy()", "x.copy()", "x.copy().copy()", "x.copy() * 2", "copy.copy(x)", "copy.deepcopy(x)"),
    *("pickle.loads(pickle.dumps(x))", "np.asarray(x)", "jax.device_get(x)", "copy.deepcopy({'w': x})['w']"),
]
USES = [
    "y[0] = 7",
    "y += 1",
    "y.sort()",
    "out.append(y)",
    "z = y\nz *= 2",
    "y = y.at[0].set(5)",
    "out.append(len(set(y)))",
    "out.append(y.astype('float64') + 1e-9)",
    "out.append(y[7])",
    "out.append(jax.jit(lambda i: y[i])(1))",
    "out.append(jax.jit(lambda v: v[y > 1].sum())(jnp.ones(3)))",
    "out.append(isinstance(y, np.ndarray))",
    "out.append(hasattr(y, 'at'))",
    "out.append(float(jnp.sum(y)))",
]
# A program that swallows the error from one of these has not worked.
REMOVED = [
    "out.append(jax.tree_map(abs, [y]))",
    "out.append(jnp.clip(y, a_max=2))",
    "out.append(jax.ops.index_add(y, jax.ops.index[1:], 1))",
    "out.append(isinstance(y, jnp.DeviceArray))",
    "out.append(jax.jit(lambda v: isinstance(v, jnp.DeviceArray))(y))",
    "out.append(y == ())",
    "out.append(y.split(3))",
    "out.append(y.to_py())",
]
ENDINGS = ["out.extend([x * 1, y * 1])", "out.append(x.tolist() + y.tolist())"]
AROUND_A_USE = [
    *["{}"] * 4,
    "if never:\n    {}",
    "for _ in range(2):\n    {}",
    "try:\n    {}\nexcept TypeError:\n    out.append('refused')",
    "try:\n    {}\nexcept Exception:\n    pass",
]
AROUND_THE_PROGRAM = [
    "given = jnp.ones(3)\n{}",
    "def main(given):\n    {}\nmain(jnp.ones(3))",
    "def main(given):\n    {}\neval('main')(np.ones(3))",
    "def main(given):\n    {}\n    del out[:]\n    return y\nout.append(eval('jax.jit(main)')(jnp.ones(3)))",
]


def nest(outer, inner):
    return outer.format(inner.replace("\n", "\n    ") if "    {}" in outer else inner)


def generate(seed):
    choose = random.Random(seed).choice
    chosen = [choose(USES + REMOVED) for _ in range(choose([1, 2, 2, 3]))]
    uses = [nest(choose(AROUND_A_USE[:-2] if use in REMOVED else AROUND_A_USE), use) for use in chosen]
    body = "\n".join([f"x = {choose(SOURCES)}", f"y = {choose(COPIES)}", *uses, choose(ENDINGS)])
    return f"{PRELUDE}out, never = [], len('a') > 1\n{nest(choose(AROUND_THE_PROGRAM), body)}\n"


def outcome(code):
    """What a program computed, or None if it raised."""
    variables = {}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exec(code, variables)
    except Exception:
        return None
    return [np.asarray(leaf).tolist() for leaf in jax.tree_util.tree_leaves(variables["out"])]


@pytest.mark.parametrize("batch", range(4))
def test_a_working_program_gives_what_it_gave(batch):
    fixed_and_working = 0
    for seed in range(batch * 150, (batch + 1) * 150):
        code = generate(seed)
        fixed = fix(code, unsafe=False, target=jax.__version__)
        if fixed != code and (before := outcome(code)) is not None:
            fixed_and_working += 1
            assert outcome(fixed) == before, f"seed {seed}:\n{code}\n{fixed}"
    assert fixed_and_working


@pytest.mark.parametrize("unsafe", [False, True])
def test_the_fixes_that_are_promised_are_made(unsafe):
    promised = 0
    for seed in range(100):
        code = generate(seed)
        before, fixed = lint(code, as_of="0.2.28"), fix(code, unsafe, as_of="0.2.28")
        after = lint(fixed, as_of="0.2.28")
        promised += len(fixable(before, unsafe))
        assert not fixable(after, unsafe) and len(after) <= len(before) - len(fixable(before, unsafe)), code
    assert promised > 50
