"""pmap, shard_map and xmap."""

from jaxcompat._history.records import Behaviour, Record, Removal

CHANGES: list[Record] = [
    Removal(("jax.experimental.maps",), "jax.shard_map or jax.vmap"),
    Removal(("jax.experimental.global_device_array",), "jax.Array"),
    Removal(("jax.experimental.host_callback.outside_call_p",), "jax.experimental.io_callback"),
    Removal(("jax.interpreters.sharded_jit",), "jax.jit with shardings"),
    Removal(("jax.interpreters.pxla.xla_pmap_p", "jax.soft_pmap"), "jax.shard_map"),
    Removal(("jax.interpreters.pxla.make_sharded_device_array",), "jax.make_array_from_single_device_arrays"),
    Behaviour(
        "trees.none_as_prefix",
        "0.4.34",
        kind="refused",
        old="None is a prefix of any tree",
        advice="is_leaf=lambda x: x is None",
        functions=(
            "jax.tree_util.tree_map",
            "jax.tree.map",
            "jax.tree_util.tree_map_with_path",
            "jax.tree.map_with_path",
        ),
        probe="jax.tree_util.tree_map(max, [None, 1], [2, 3])",
    ),
    Behaviour(
        "pmap.committed_inputs",
        "0.8.0",
        kind="refused",
        old="pmap moves inputs that are on other devices",
        advice="jax.device_put with a NamedSharding first",
        functions=("jax.pmap",),
        probe="jax.pmap(jnp.negative)(jax.device_put(x[:2], jax.devices()[1]))",
    ),
]
