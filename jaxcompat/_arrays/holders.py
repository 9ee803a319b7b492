"""Tell whether an object of any class holds arrays, without running its code."""

from __future__ import annotations

import gc
import logging
import types

import jax

from jaxcompat._jax import era

# Through these everything can be reached, and none of it is the holder's own state.
_SHARED = (
    type,
    types.ModuleType,
    types.FunctionType,
    types.BuiltinFunctionType,
    types.FrameType,
    types.GeneratorType,
    logging.Logger,
    *era.PLACED_TYPES,
)
# Jitted functions, random generators and their like keep arrays for their own use.
_LIBRARIES = ("jax", "jaxlib", "numpy")
SCALARS = frozenset({bool, int, float, complex, str, bytes})


def holds(holder: object, kinds: tuple[type, ...]) -> bool:
    """Whether an instance of `kinds` can be reached through attributes and items, at any depth."""
    seen: dict[int, object] = {}
    level = [holder]
    while level:
        examples = dict(zip(map(type, level), level))
        if any(issubclass(kind, kinds) for kind in examples):
            return True
        open_kinds = {kind for kind, example in examples.items() if _has_own_state(example)}
        fresh = {id(value): value for value in level if type(value) in open_kinds and id(value) not in seen}
        seen.update(fresh)
        level = gc.get_referents(*fresh.values())
    return False


def _has_own_state(value: object) -> bool:
    kind = type(value)
    if kind in SCALARS or issubclass(kind, _SHARED):
        return False
    is_internal = str(getattr(kind, "__module__", "")).partition(".")[0] in _LIBRARIES
    return not (is_internal and jax.tree_util.all_leaves([value]))
