"""Shardings, meshes and layouts."""

from jaxcompat._history.records import Record, Removal, Rename

CHANGES: list[Record] = [
    Rename(
        ("jax.experimental.pjit.pjit_p", "jax.extend.core.primitives.pjit_p"),
        "jax.extend.core.primitives.jit_p",
    ),
    Rename(
        ("jax.experimental.with_sharding_constraint", "jax.experimental.pjit.with_sharding_constraint"),
        "jax.lax.with_sharding_constraint",
    ),
    Rename(
        ("jax.experimental.pjit.NamedSharding", "jax.sharding.MeshPspecSharding"),
        "jax.sharding.NamedSharding",
    ),
    Rename(("jax.experimental.layout.DeviceLocalLayout",), "jax.experimental.layout.Layout"),
    Rename(("jax.sharding.AxisTypes",), "jax.sharding.AxisType"),
    Rename(("jax.sharding.use_mesh",), "jax.set_mesh"),
    Rename(("jax.experimental.pjit.pjit(in_axis_resources=)",), "in_shardings"),
    Rename(("jax.experimental.pjit.pjit(out_axis_resources=)",), "out_shardings"),
    Removal(
        ("jax.experimental.shard_map.shard_map(auto=)",),
        "axis_names= of jax.shard_map",
        adapter="keywords.unset",
    ),
    Removal(
        ("jax.experimental.pjit.pjit(abstracted_axes=)",), "the call without it", adapter="keywords.unset"
    ),
    Removal(
        ("jax.sharding.PositionalSharding", "jax.sharding.PmapSharding"),
        "a jax.sharding.NamedSharding",
        adapter="sharding",
    ),
    Removal(("jax.experimental.maps.mesh",), "jax.sharding.Mesh", adapter="sharding"),
]
