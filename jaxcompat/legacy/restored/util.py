"""The helpers of `jax.util` that JAX no longer has anywhere."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from jaxcompat._jax.probe import find

Item = TypeVar("Item")


def split_dict(dct: Mapping[str, Item], names: Sequence[str]) -> list[Item]:
    if left := dct.keys() - set(names):
        raise AssertionError(f"split_dict was not given the names {sorted(left)}.")
    return [dct[name] for name in names]


def split_merge(
    predicate: Callable[[Item], bool], xs: Sequence[Item]
) -> tuple[list[Item], list[Item], Callable[[Iterable[Item], Iterable[Item]], list[Item]]]:
    chosen = [bool(predicate(x)) for x in xs]

    def merge(new_lhs: Iterable[Item], new_rhs: Iterable[Item]) -> list[Item]:
        sources = iter(new_rhs), iter(new_lhs)
        return [next(sources[side]) for side in chosen]

    rest, wanted = ([x for x, side in zip(xs, chosen) if side is kind] for kind in (False, True))
    return wanted, rest, merge


def as_hashable_function(closure: object) -> Callable[[Callable[..., object]], object]:
    return functools.partial(find("jax._src.util:HashableFunction"), closure=closure)


def wrap_name(name: str, transform_name: str) -> str:
    """JAX's private function of this name takes its arguments in the other order."""
    return f"{transform_name}({name})"
