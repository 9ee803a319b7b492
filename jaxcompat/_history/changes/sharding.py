"""Shardings, meshes and layouts."""

from jaxcompat._history.records import Record, Removal, Rename, Rewrite

_USE_MESH = """
@contextlib.contextmanager
def _use_mesh(mesh):
    with jax.set_mesh(mesh):
        yield
"""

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
    Rename(
        ("jax.sharding.use_mesh",),
        "jax.set_mesh",
        parameters="mesh",
        # set_mesh sets the mesh as soon as it is called, and is no decorator.
        rewrite=(
            Rewrite("jax.set_mesh({mesh})", when=lambda given: given["used_as"] == "with"),
            Rewrite("_use_mesh({rest})", helper=_USE_MESH),
        ),
    ),
    Rename(("jax.experimental.pjit.pjit(in_axis_resources=)",), "in_shardings"),
    Rename(("jax.experimental.pjit.pjit(out_axis_resources=)",), "out_shardings"),
    Removal(
        ("jax.experimental.shard_map.shard_map(auto=)",),
        "axis_names= of jax.shard_map",
        adapter="keywords.unset",
    ),
    Removal(
        ("jax.experimental.pjit.pjit(abstracted_axes=)",),
        "the call without it",
        adapter="keywords.unset",
        rewrite=Rewrite("", when=lambda given: given["value"] == "None"),
    ),
    Removal(
        ("jax.sharding.PositionalSharding", "jax.sharding.PmapSharding"),
        "a jax.sharding.NamedSharding",
        adapter="sharding",
    ),
    Removal(
        ("jax.experimental.maps.mesh",),
        "jax.sharding.Mesh",
        adapter="sharding",
        rewrite=Rewrite("jax.sharding.Mesh({rest})", is_exact=False),
    ),
]
