"""Primitives that old interpreters have no rule for, written with the primitives that JAX used before."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence

import jax
import numpy as np
from jax import lax
from jax._src import core

from jaxcompat._history import versions
from jaxcompat._history.versions import Version
from jaxcompat._jax.types import Array
from jaxcompat.legacy.tracing.parameters import primitive_named


def _like(x: Array, value: float) -> Array:
    return np.array(value, x.dtype) if not jax.typeof(x).weak_type else value  # type: ignore[return-value]


@jax.custom_jvp
def _logistic(x: Array) -> Array:
    return lax.div(_like(x, 1.0), lax.add(_like(x, 1.0), lax.exp(lax.neg(x))))


_logistic.defjvps(lambda tangent, y, x: lax.mul(lax.mul(tangent, y), lax.sub(_like(y, 1.0), y)))


def _split(x: Array, sizes: Sequence[int], axis: int) -> list[Array]:
    ends = list(itertools.accumulate(map(int, sizes)))
    return [lax.slice_in_dim(x, start, end, axis=axis) for start, end in zip([0, *ends], ends)]


def _unstack(x: Array, axis: int) -> list[Array]:
    return [lax.squeeze(row, (axis,)) for row in _split(x, [1] * x.shape[axis], axis)]


def _tile(x: Array, reps: Sequence[int]) -> Array:
    interleaved = [size for pair in zip(reps, x.shape) for size in pair]
    copies = lax.broadcast_in_dim(x, interleaved, range(1, 2 * x.ndim, 2))
    return lax.reshape(copies, [count * size for count, size in zip(reps, x.shape)])


# Each with the release that added the primitive.
_EXPANSIONS: dict[str, tuple[str, Callable[..., object]]] = {
    "copy": ("0.2.28", lambda x: x),
    "logistic": ("0.3.18", lambda x, **_: _logistic(x)),
    "exp2": ("0.4.15", lambda x, **_: lax.exp(lax.mul(_like(x, math.log(2)), x))),
    "square": ("0.4.36", lambda x: lax.integer_pow(x, 2)),
    "split": ("0.4.38", _split),
    "tile": ("0.9.0", _tile),
    "stack": ("0.10.1", lambda *xs, axis: lax.concatenate([lax.expand_dims(x, (axis,)) for x in xs], axis)),
    "unstack": ("0.10.1", _unstack),
    "log2": ("0.11.2", lambda x, **_: lax.div(lax.log(x), _like(x, math.log(2)))),
    "one_minus_square": ("0.11.2", lambda x: lax.mul(lax.add(_like(x, 1.0), x), lax.sub(_like(x, 1.0), x))),
}
_BY_PRIMITIVE = {primitive_named(name): (versions.of(added), f) for name, (added, f) in _EXPANSIONS.items()}
_PLATFORM_INDEX = primitive_named("platform_index")
# Functions such as `jnp.diagonal` have a second version for Pallas kernels, which old code never saw.
_PALLAS_OR_DEFAULT = (("mosaic",), None)


def find(
    release: Version, primitive: core.Primitive, params: Mapping[str, object]
) -> Callable[..., object] | None:
    """A function of the operands that computes what the primitive does, if `release` did not have it."""
    if primitive is _PLATFORM_INDEX and params["platforms"] == _PALLAS_OR_DEFAULT:
        return lambda: np.int32(1)
    if primitive is lax.cond_p and params.get("branches_platforms") == _PALLAS_OR_DEFAULT:
        default = core.jaxpr_as_fun(params["branches"][1])  # type: ignore[index]
        return lambda index, *operands: default(*operands)
    added, function = _BY_PRIMITIVE.get(primitive, ((), None))
    return functools.partial(function, **params) if function and release < added else None
