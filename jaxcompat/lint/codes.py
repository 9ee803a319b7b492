"""The rules as users know them: their codes, their explanations, and the levels of confidence."""

from __future__ import annotations

import inspect
from enum import IntEnum
from typing import NamedTuple


class Confidence(IntEnum):
    POSSIBLE = 1
    LIKELY = 2
    CERTAIN = 3

    def __str__(self) -> str:
        return self.name.lower()


class Rule(NamedTuple):
    title: str
    explanation: str
    # A diff, in which `x` is a JAX array.
    example: str


def explain(code: str) -> str:
    """A rule's section of docs/rules.md."""
    title, explanation, example = RULES[code]
    return f"## {code}: {title}\n\n{inspect.cleandoc(explanation)}\n\n```diff\n{example}\n```\n"


RULES = {
    "JC101": Rule(
        "The result of .copy() on a JAX array is used as a NumPy array",
        """Before JAX 0.3.5, `x.copy()` gave a read-only NumPy array. Now it gives a JAX array, which cannot
        be written, sorted in place or hashed by element, does not widen to 64 bits, and turns into a tracer
        when it is computed with under `jit`. The fix is `np.asarray` where a JAX array is only read, and
        `np.array` elsewhere.""",
        "-labels = set(x.copy())\n-scores = x.copy()\n"
        "+labels = set(np.asarray(x))\n+scores = np.array(x)\n scores[0] = 0",
    ),
    "JC102": Rule(
        "The result of copy.copy or copy.deepcopy on a JAX array is used as a NumPy array",
        """Before JAX 0.3.14, these gave a writable NumPy array. Now they give a JAX array, so `.sort()` and
        `*=` silently stop being in place. For a tree, the fix converts its JAX leaves and is unsafe, because
        `tree_map` sorts the keys of dicts.""",
        "-ranked = copy.deepcopy(x)\n+ranked = np.array(x)\n ranked.sort()",
    ),
    "JC103": Rule(
        "An unpickled JAX array is used as a NumPy array",
        """Before JAX 0.3.14, a pickled JAX array loaded as a writable NumPy array. Now it loads as a JAX
        array. The linter takes a file to hold what the same module pickles.""",
        "-restored = pickle.loads(pickle.dumps(x))\n"
        "+restored = np.array(pickle.loads(pickle.dumps(x)))\n restored[0] = 1",
    ),
    "JC201": Rule(
        "A read-only host view of a JAX array is written to",
        "`np.asarray(x)` and `jax.device_get(x)` are read-only on every JAX.",
        "-mask = np.asarray(x)\n+mask = np.array(x)\n mask[0] = 0",
    ),
    "JC202": Rule(
        "A torch tensor shares the memory of a JAX array",
        """torch has no read-only tensors, so it can write into an array that JAX takes to be immutable.
        `jaxcompat.torch.to_torch` is the better way across.""",
        " import torch\n-tensor = torch.from_numpy(np.asarray(x))\n+tensor = torch.from_numpy(np.array(x))",
    ),
    "JC301": Rule(
        "A module or name that JAX has removed",
        """Public and private names are checked, wherever they stand. The message says what replaced the
        name, and whether `jaxcompat.auto` restores it. A fix that leads to a private name is unsafe.""",
        "-y = jax.ops.index_update(x, jax.ops.index[1:], 0)\n-sizes = jax.tree_map(len, [x])\n"
        "+y = x.at[1:].set(0)\n+sizes = jax.tree.map(len, [x])",
    ),
    "JC302": Rule(
        "An array method or attribute that JAX has removed",
        """Members that other classes have too, such as `split`, are reported only on a value that the code
        shows to be a JAX array.""",
        "-values = x.to_py()\n+values = np.asarray(x)",
    ),
    "JC303": Rule(
        "A hasattr probe for something that JAX has removed",
        """The probe raises nothing and is always False, so the code behind it silently never runs. A probe
        that has another branch for today's JAX is a guard, and is left alone.""",
        '-on_device = hasattr(x, "device_buffer")\n+on_device = isinstance(x, jax.Array)',
    ),
    "JC304": Rule(
        "A JAX array is compared with a container, which JAX no longer allows",
        """`x == ()` gave False, and now raises. The source shows this where a known array meets a literal. A
        trace finds the rest, such as `x in [()]`.""",
        "-is_empty = x == ()\n+is_empty = (isinstance(x, tuple) and x == ())",
    ),
    "JC305": Rule(
        "A keyword argument that JAX has removed",
        """The keyword is checked in calls, in decorators and in `functools.partial`. The fix renames it, or
        drops it where it only restates what JAX now always does.""",
        "-y = jnp.clip(x, a_min=0, a_max=1)\n+y = jnp.clip(x, min=0, max=1)",
    ),
    "JC306": Rule(
        "A configuration option that JAX has removed",
        """Setting or reading an unknown option raises. The fix deletes a statement that asks for what JAX now
        always does.""",
        '-jax.config.update("jax_omnistaging", True)\n y = x + 1',
    ),
    "JC307": Rule(
        "An array is the default of a dataclass's field",
        """Since Python 3.11, a dataclass refuses a default that cannot be hashed, so a module that has one no
        longer imports. Today's JAX needs such a Python.""",
        " import dataclasses\n @dataclasses.dataclass\n class State:\n-    steps: object = jnp.zeros(2)\n"
        "+    steps: object = dataclasses.field(default_factory=lambda: jnp.zeros(2))",
    ),
}
