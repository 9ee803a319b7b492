"""What `jax.interpreters.batching` has lost."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from jaxcompat._jax.probe import find
from jaxcompat.legacy._modules import NONE

if TYPE_CHECKING:
    from jax._src.interpreters.batching import AxisData
    from jax.extend.core import Primitive

not_mapped = NONE


class _SpmdRules:
    """Such a rule served a `vmap` with `spmd_axis_name`. Any other `vmap` took the primitive's plain rule."""

    def __setitem__(self, primitive: Primitive, rule: Callable[..., object]) -> None:
        rules = find("jax._src.interpreters.batching:fancy_primitive_batchers")
        plain = rules.get(primitive)

        def batch(
            axis: AxisData, values: Sequence[object], dims: Sequence[object], **params: object
        ) -> object:
            if axis.spmd_name is None and plain is not None:
                return plain(axis, values, dims, **params)
            return rule(axis.spmd_name, axis.size, axis.name, None, values, dims, **params)

        rules[primitive] = batch


spmd_axis_primitive_batchers = _SpmdRules()
