"""Shardings, meshes and layouts."""

from jaxcompat._history.records import Behaviour, Record, Removal, Rename, Rewrite, names_in

_USE_MESH = """
@contextlib.contextmanager
def _use_mesh(mesh):
    with jax.set_mesh(mesh):
        yield
"""
_SPECS = "ShardingSpec NoSharding Chunked Unstacked ShardedAxis Replicated"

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
    Rename(("jax.experimental.array.Array",), "jax.Array"),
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
    Removal(("jax.experimental.pjit.FROM_GDA",), "the call without in_shardings", adapter="sharding"),
    Behaviour(
        "sharding.spec_equals_tuple",
        "0.10.0",
        kind="silent",
        old="A PartitionSpec equals the tuple of its entries",
        advice="tuple(spec) in the comparison",
        probe="spec = jax.sharding.PartitionSpec('a', None); [spec == ('a', None), spec == ('b',)]",
        rewrite=(
            Rewrite(
                "tuple({left}) == {right}",
                when=lambda given: (
                    given["call"] == f"{given['left']} == {given['right']}" and given["right"].startswith("(")
                ),
            ),
            Rewrite(
                "tuple({left}) != {right}",
                when=lambda given: (
                    given["call"] == f"{given['left']} != {given['right']}" and given["right"].startswith("(")
                ),
            ),
        ),
    ),
    Behaviour(
        "sharding.spec_is_a_tuple",
        "0.6.1",
        kind="silent",
        old="A PartitionSpec is an instance of tuple",
        advice="isinstance(spec, (tuple, jax.sharding.PartitionSpec))",
        probe="isinstance(jax.sharding.PartitionSpec('a'), tuple)",
    ),
    Behaviour(
        "sharding.pjit_moves_inputs",
        "0.4.1",
        kind="refused",
        old="pjit reshards its inputs, and its results move to the devices of the arrays that they meet",
        advice="jax.device_put first",
        functions=("jax.experimental.pjit.pjit",),
        needs_date=True,
        probe="""
            from jax.experimental import pjit
            home = jax.sharding if hasattr(jax, "sharding") else jax.interpreters.pxla
            with home.Mesh(np.array(jax.devices()[:2]), ("d",)):
                negative = pjit.pjit(jnp.negative, home.PartitionSpec("d"), None)
                result = negative(jax.device_put(x[:2], jax.devices()[1]))
            result
        """,
    ),
    Removal(
        (
            *names_in("jax.interpreters.pxla", f"{_SPECS} spec_to_indices"),
            *names_in("jax._src.interpreters.pxla", _SPECS),
        ),
        "a jax.sharding.NamedSharding and its devices_indices_map",
        adapter="sharding_specs",
    ),
    Removal(("jax.experimental.pjit.AUTO",), "the call without that sharding", adapter="sharding"),
    Removal(
        names_in("jax.interpreters.pxla", "are_op_shardings_equal is_op_sharding_replicated"),
        "a sharding's is_equivalent_to or is_fully_replicated",
        adapter="sharding",
    ),
    Behaviour(
        "sharding.specs_of_arrays",
        "0.4.1",
        kind="refused",
        old="A sharded array has a sharding_spec",
        advice="x.sharding",
        needs_date=True,
        probe="""
            from jax.interpreters import pxla
            rows = jax.pmap(jnp.negative)(jnp.stack([x, x]))
            [rows.sharding_spec.sharding[0].size, str(pxla.spec_to_indices(rows.shape, rows.sharding_spec))]
        """,
    ),
    Behaviour(
        "sharding.global_arrays",
        "0.4.7",
        kind="refused",
        old="A GlobalDeviceArray has mesh, mesh_axes, local_shards and local_data",
        advice="x.sharding, x.addressable_shards and x.addressable_data",
        needs_date=True,
        probe="""
            from jax.experimental import global_device_array, maps, pjit
            mesh, spec = maps.Mesh(np.array(jax.devices()[:2]), ("d",)), pjit.PartitionSpec("d")
            array = global_device_array.GlobalDeviceArray.from_callback((2,), mesh, spec, lambda i: x[i])
            [array.mesh.shape["d"], array.mesh_axes[0], len(array.local_shards), array.local_data(1)]
        """,
    ),
    Behaviour(
        "sharding.op_shardings",
        "0.4.12",
        kind="refused",
        old="A sharding has the private _to_xla_op_sharding",
        advice="its is_equivalent_to or shard_shape",
        probe="""
            from jax.experimental import maps, pjit, sharding
            mesh = maps.Mesh(np.array(jax.devices()[:2]), ("d",))
            rows = sharding.MeshPspecSharding(mesh, pjit.PartitionSpec("d"))
            list(rows._to_xla_op_sharding(2).tile_assignment_dimensions)
        """,
    ),
]
