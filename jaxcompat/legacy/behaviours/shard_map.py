"""`jax.experimental.shard_map` before the types of its values said along which axes they vary."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Set
from typing import TYPE_CHECKING

import jax
import numpy as np

from jaxcompat._jax import era
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Mesh
from jaxcompat.legacy import _callers
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Function

if TYPE_CHECKING:
    from jax._src.shard_map import ShardMapTracer

# From this release on, `check_rep=True` also decided which cotangents a custom_vjp rule saw.
_REPLICATED_COTANGENTS = (0, 4, 16)


def no_varying_types(restore: Restorer) -> None:
    """The body was traced as `check_vma=False` traces it, and replication was worked out afterwards."""

    def shard_map(
        today: Callable[..., Function],
        f: Function,
        mesh: Mesh,
        in_specs: object,
        out_specs: object,
        check_rep: bool = True,
        *auto: object,
        **options: object,
    ) -> object:
        if check_rep:
            restore.report()
        body = f
        if check_rep and callable(f) and (_callers.release() or _callers.RUNNING) >= _REPLICATED_COTANGENTS:
            from jaxcompat.legacy.behaviours._replication import with_replicated_cotangents

            body = with_replicated_cotangents(f, in_specs)
        return functools.update_wrapper(today(body, mesh, in_specs, out_specs, False, *auto, **options), f)

    def with_replicated_values(today: Function) -> Function:
        """Outside jit the body may branch on a replicated value. Without types, only the values show that."""

        def to_concrete_value(tracer: ShardMapTracer) -> object:
            # Without its check of replication, some releases of JAX take the first block for them all.
            if type(tracer.val) not in era.ARRAY_TYPES or not restore.applies():
                return today(tracer)
            blocks = np.asarray(tracer.val)
            return blocks[0] if len({block.tobytes() for block in blocks}) == 1 else None

        return to_concrete_value

    restore.replace(shard_map, reports=False)
    if restore.change.changed <= _callers.RUNNING and (tracer := find("jax._src.shard_map:ShardMapTracer")):
        restore.patches.wrap(tracer, "to_concrete_value", with_replicated_values)


def auto_axes(restore: Restorer) -> None:
    """`auto=` named the axes to leave alone, where `axis_names=` names the others."""

    def shard_map(
        today: Callable[..., Function],
        f: Function,
        mesh: Mesh,
        in_specs: object,
        out_specs: object,
        check_rep: bool = True,
        auto: Set[Hashable] = frozenset(),
    ) -> Function:
        whole = today(f, mesh, in_specs, out_specs, check_rep)

        @functools.wraps(f)
        def call(*args: object) -> object:
            outer = jax.sharding.get_abstract_mesh()
            if not auto and not outer.manual_axes:
                return whole(*args)
            restore.report()
            return find("jax:shard_map")(
                f,
                mesh=outer if outer.manual_axes else mesh,
                in_specs=in_specs,
                out_specs=out_specs,
                axis_names=set(mesh.axis_names).difference(auto, outer.manual_axes),
                check_vma=check_rep,
            )(*args)

        return call

    if restore.change.changed <= _callers.RUNNING:
        restore.replace(shard_map, reports=False)
