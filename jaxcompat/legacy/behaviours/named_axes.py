"""What einsum and the samplers did with the named axes of xmap."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import cast

import jax

from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords


def in_einsum(restore: Restorer) -> None:
    def repair(einsum: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
        if not args or not isinstance(args[0], str) or not ("{" in args[0] or kwargs.get("_use_xeinsum")):
            return None
        xeinsum = find("jaxcompat.legacy.restored.maps:xeinsum")
        return functools.partial(xeinsum, *args) if xeinsum else None

    restore.retry(repair)


class ShapeWithNames:
    """A `NamedShape` that has named axes. It is no tuple, so that nothing drops them in silence."""

    def __init__(self, positional: tuple[int, ...], named: dict[str, int]) -> None:
        self.positional, self.names, self.named_items = positional, named.keys(), named.items()

    def __repr__(self) -> str:
        sizes = [*map(str, self.positional), *(f"{name}={size}" for name, size in self.named_items)]
        return f"NamedShape({', '.join(sizes)})"

    def __iter__(self) -> Iterator[int]:
        raise TypeError(
            "Only uniform, normal, truncated_normal and bernoulli take a shape with named axes. "
            "Use the positional axes, and jax.random.fold_in(key, jax.lax.axis_index(name))."
        )


def in_samplers(restore: Restorer) -> None:
    def sample(today: Function, shape: ShapeWithNames, args: Arguments, kwargs: Keywords) -> object:
        given = inspect.signature(today).bind(*args, **kwargs).arguments
        for name, size in shape.named_items:
            if (real := jax.lax.psum(1, name)) != size:
                raise ValueError(f"The shape gives the axis {name} the size {size}, but its size is {real}.")
            given["key"] = jax.random.fold_in(cast(Array, given["key"]), jax.lax.axis_index(name))
        return today(**{**given, "shape": shape.positional})

    def repair(today: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
        shape = next((each for each in (*args, *kwargs.values()) if isinstance(each, ShapeWithNames)), None)
        return None if shape is None else functools.partial(sample, today, shape, args, kwargs)

    restore.retry(repair)
