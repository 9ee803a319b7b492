"""Values of the standard library and NumPy that training states hold: paths, times and random generators.

The default load makes them by their public constructors, from arguments of exactly the expected types.
"""

from __future__ import annotations

import functools
import importlib
import re
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxcompat._jax import era, keys, refs
from jaxcompat._pickling.errors import damaged
from jaxcompat._pickling.objects import library_functions
from jaxcompat._pickling.objects.handlers import Handler, NotPlain, Unfinished, checked

# By module: its classes, and the names of the types that their arguments may have.
_SIMPLE = {
    "pathlib": (("PosixPath", "WindowsPath", "PurePosixPath", "PureWindowsPath"), ("str",)),
    "datetime": (
        ("date", "time", "datetime", "timedelta", "timezone"),
        ("bytes", "int", "str", "timedelta", "timezone"),
    ),
    "decimal": (("Decimal",), ("str",)),
    "fractions": (("Fraction",), ("int", "str")),
}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
_LONGEST_ARGUMENT = 4096
Maker = Callable[..., Any]


def find(module: str, name: str) -> tuple[object, Maker | None] | None:
    """What a name stands for, and what to call when the file calls that."""
    package = module.partition(".")[0]
    if package in _SIMPLE and name in _SIMPLE[package][0]:
        cls = getattr(importlib.import_module(package), name)
        return cls, functools.partial(_simple, cls, _SIMPLE[package][1])
    if module.startswith("numpy.random."):
        if name in (*_BIT_GENERATORS, "SeedSequence"):
            return getattr(np.random, name, None), None
        return (Handler(module, name, _NUMPY_RANDOM[name]), None) if name in _NUMPY_RANDOM else None
    if (module, name) == ("random", "Random"):
        cls = importlib.import_module("random").Random
        return cls, lambda: Unfinished(functools.partial(_python_generator, cls))
    if (module, name) == ("jax", "new_ref") and refs.TYPES:
        return Handler(module, name, _ref), None
    for cls, what in era.PLACED_TYPES.items():
        if what == "spec" and package == "jax" and name in ("P", "PartitionSpec"):
            return cls, functools.partial(_spec, cls)
    if (module, name) == ("builtins", "Ellipsis"):
        return ..., None
    for cls in (functools.partial, jax.tree_util.Partial):
        if (package, name) == (cls.__module__.partition(".")[0], cls.__name__):
            return cls, functools.partial(_partial, cls)
    return None


def _simple(cls: Any, kinds: tuple[str, ...], *arguments: Any) -> object:
    for value in arguments:
        kind = type(value)
        size = value.bit_length() if kind is int else len(value) if kind in (str, bytes) else 0
        is_expected = kind.__name__ in kinds and kind.__module__ in ("builtins", "datetime")
        # A fraction's text may have an exponent, which would take for ever to multiply out.
        is_slow = cls.__name__ == "Fraction" and kind is str and not re.fullmatch(r"[-\d/]+", value)
        if not is_expected or size > _LONGEST_ARGUMENT or is_slow:
            raise NotPlain(f"a {cls.__name__} of a {kind.__name__}")
    return cls(*arguments)


def _spec(cls: Any, *entries: Any, **options: Any) -> object:
    axes = [axis for entry in entries for axis in (entry if type(entry) is tuple else (entry,))]
    is_plain = all(type(value) in (frozenset, type(None)) and not value for value in options.values())
    if not is_plain or not all(type(axis) in (str, int, type(None)) for axis in axes):
        raise NotPlain("an unusual PartitionSpec")
    return cls(*entries)


def _ref(array: object) -> object:
    """With `to="host"` it stays the NumPy array that it held."""
    return jax.new_ref(array) if type(array) in (*era.ARRAY_TYPES, *keys.TYPES) else array


def _partial(cls: Any, function: object) -> Unfinished:
    def finish(state: Any) -> object:
        function, arguments, keywords, attributes = checked(state, tuple)
        if not library_functions.is_known(function) or attributes not in (None, {}):
            raise NotPlain(f"a {cls.__name__} of a function that is not JAX's")
        return cls(function, *checked(arguments, tuple), **checked(keywords, dict))

    return Unfinished(finish)


def _numbers(value: Any, depth: int = 0) -> Any:
    """`value`, if it is made of no more than a generator's state is."""
    if (
        type(value) in (dict, tuple, list)
        and depth < 3
        and len(value) <= (8 if type(value) is dict else 1024)
    ):
        for part in value.values() if type(value) is dict else value:
            _numbers(part, depth + (1 if len(value) <= 8 else 3))
    elif type(value) is np.ndarray:
        if value.dtype.kind not in "iu" or value.size > 1024:
            raise damaged("a random generator has no valid state")
    elif not (type(value) in (float, str, type(None)) or isinstance(value, (int, np.integer))) or (
        type(value) is int and value.bit_length() > _LONGEST_ARGUMENT
    ):
        raise damaged("a random generator has no valid state")
    return value


def _python_generator(cls: Any, state: object) -> object:
    generator = cls(0)
    generator.setstate(_numbers(state))
    return generator


def _new_bit_generator(kind: object, seeds: object = 0) -> Any:
    classes = [getattr(np.random, name) for name in _BIT_GENERATORS if hasattr(np.random, name)]
    for cls in classes:
        if kind is cls or (type(kind) is str and kind == cls.__name__):
            return cls(seeds)
    raise NotPlain("a random generator that is not NumPy's own")


def check_generator_state(state: Any) -> Any:
    """NumPy indexes memory with these two positions, and does not check them."""
    inner = checked(checked(_numbers(state), dict)["state"], dict)
    if not (0 <= inner.get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise damaged("a random generator has no valid state")
    return state


def _bit_generator(kind: object) -> Unfinished:
    def finish(state: Any) -> object:
        # NumPy 2 saves the seeds too, from which `spawn` draws.
        state, seeds = state if type(state) is tuple else (state, None)
        generator = _new_bit_generator(kind, seeds if type(seeds) is np.random.SeedSequence else None)
        generator.state = check_generator_state(state)
        return generator

    return Unfinished(finish)


def _generator(bits: object, *ignored: object) -> object:
    if issubclass(type(bits), np.random.BitGenerator):
        return np.random.Generator(bits)  # type: ignore[arg-type]
    # NumPy 1 gave the name, and then the state.
    return Unfinished(lambda state: np.random.Generator(_bit_generator(bits).finish(state)))


def _random_state(bits: object, *ignored: object) -> Unfinished:
    def finish(state: Any) -> object:
        is_made = issubclass(type(bits), np.random.BitGenerator)
        generator = np.random.RandomState(bits if is_made else _new_bit_generator(bits))  # type: ignore[arg-type]
        generator.set_state(check_generator_state(state))
        return generator

    return Unfinished(finish)


def _seed_sequence(cls: object, checksum: object, state: object) -> object:
    def finish(state: Any) -> object:
        entropy, spawned, _, pool_size, spawn_key = _numbers(checked(state, tuple))[:5]
        if cls is not np.random.SeedSequence or not checked(pool_size, int) <= 64 or type(entropy) is str:
            raise NotPlain("an unusual SeedSequence")
        return cls(entropy, spawn_key=spawn_key, pool_size=pool_size, n_children_spawned=spawned)

    return Unfinished(finish) if state is None else finish(state)


_NUMPY_RANDOM: dict[str, Maker] = {
    "__bit_generator_ctor": _bit_generator,
    "__generator_ctor": _generator,
    "__randomstate_ctor": _random_state,
    "__pyx_unpickle_SeedSequence": _seed_sequence,
}
