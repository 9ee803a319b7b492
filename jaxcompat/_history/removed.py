"""The names that JAX has removed. `legacy` restores them and the linter reports them.

Versions come from JAX's changelog, and a few mark the deprecation. "" means the changelog gives none.
"""

from __future__ import annotations

from typing import NamedTuple


class Removed(NamedTuple):
    # A dotted name, or ".name" for an attribute of arrays.
    name: str
    gone: str
    # Today's spelling. If it is a dotted name, it can stand wherever the old one stood.
    today: str
    # False if today's spelling behaves differently in some programs.
    exact: bool = True
    # The linter's rewrite, where `today` is not a dotted name. {0}, {1}... are a call's arguments, {all}
    # is all of them and {x} is the array. `call` replaces a call, and `value` the name itself.
    call: str = ""
    value: str = ""

    @property
    def is_rename(self) -> bool:
        return self.name[0] != "." and all(part.isidentifier() for part in self.today.split("."))

    def __str__(self) -> str:
        name = f"Array{self.name}" if self.name.startswith(".") else self.name
        return f"{name} was removed {f'in JAX {self.gone}' if self.gone else 'from JAX'}; use {self.today}"


def _each(module: str, names: str, gone: str, today: str, exact: bool = True) -> list[Removed]:
    return [Removed(f"{module}.{name}", gone, today.format(name), exact) for name in names.split()]


_UPDATES = {"update": "set", "add": "add", "mul": "multiply", "min": "min", "max": "max"}
_TREE_VERBS = ("map", "leaves", "flatten", "unflatten", "structure", "transpose")
_DEVICE_QUERIES = "devices local_devices device_count local_device_count default_backend process_index"
_EXTENSIONS = ("jax.lib.xla_extension", "jax.lib.xla_client", "jaxlib.xla_extension")
_PUT = "jax.device_put with a NamedSharding"
_STACKS = {
    "replicated": "lambda leaf: jax.numpy.stack([leaf] * len({1})), {0}",
    "sharded": "lambda *leaves: numpy.stack(leaves), *{0}",
}
_MESH = (
    'jax.sharding.NamedSharding(jax.sharding.Mesh(numpy.array({1}), ("devices",)), '
    'jax.sharding.PartitionSpec("devices"))'
)

_TABLE = [
    # Array types
    Removed("jax.numpy.DeviceArray", "0.4.14", "jax.Array"),
    *_each("jax.interpreters.xla", "DeviceArray _DeviceArray _CppDeviceArray", "0.4.11", "jax.Array"),
    Removed(
        "jax.interpreters.xla.type_is_device_array",
        "",
        "isinstance(x, jax.Array)",
        call="isinstance({0}, jax.Array)",
    ),
    *_each(
        "jax.interpreters.pxla",
        "ShardedDeviceArray _ShardedDeviceArray ShardedDeviceArrayBase",
        "0.4.14",
        "jax.Array",
        exact=False,
    ),
    *_each("jax.lib.xla_extension", "DeviceArray DeviceArrayBase Buffer ArrayImpl", "", "jax.Array"),
    *_each("jaxlib.xla_extension", "DeviceArray DeviceArrayBase Buffer ArrayImpl", "", "jax.Array"),
    *_each("jax.lib.xla_client", "Buffer ArrayImpl", "", "jax.Array"),
    Removed("jax.random.KeyArray", "0.4.24", "jax.Array"),
    Removed("jax.random.PRNGKeyArray", "0.4.24", "jax.Array", exact=False),
    Removed("jax.prng.PRNGKeyArray", "", "jax.Array", exact=False),
    Removed("jax.ShapedArray", "0.4.14", "jax.core.ShapedArray"),
    Removed("jax.abstract_arrays.ShapedArray", "0.4.17", "jax.core.ShapedArray"),
    Removed("jax.interpreters.xla.ShapedArray", "", "jax.core.ShapedArray"),
    Removed("jax.interpreters.xla.abstractify", "", "jax.typeof"),
    Removed("jax.core.get_aval", "", "jax.typeof"),
    Removed("jax.core.Shape", "", "Sequence[int]", value="typing.Sequence[int]"),
    Removed("jax.interpreters.batching.BatchTracer", "", "jax.core.Tracer", exact=False),
    Removed("jax.xla", "0.4.14", "jax.interpreters.xla"),
    Removed("jax.pxla", "0.4.14", "jax.interpreters.pxla"),
    # Array methods
    Removed(".to_py", "0.3.17", "np.asarray(x)", call="numpy.asarray({x})"),
    Removed(".tile", "0.3.17", "jnp.tile(x, reps)", call="jax.numpy.tile({x}, {all})"),
    Removed(".split", "0.4.14", "jnp.split(x, sections)", call="jax.numpy.split({x}, {all})"),
    Removed(".broadcast", "0.4.14", "jax.lax.broadcast(x, sizes)", call="jax.lax.broadcast({x}, {all})"),
    Removed(
        ".broadcast_in_dim",
        "0.4.14",
        "jax.lax.broadcast_in_dim(x, shape, dimensions)",
        call="jax.lax.broadcast_in_dim({x}, {all})",
    ),
    Removed(".block_host_until_ready", "0.4.1", "x.block_until_ready()", call="{x}.block_until_ready()"),
    Removed(".copy_to_device", "", "jax.device_put(x, device)", call="jax.device_put({x}, {all})"),
    Removed(".device", "0.4.27", "x.devices(), or the property x.device", call="{x}.device"),
    Removed(".device_buffer", "0.4.27", "x.addressable_data(0)", value="{x}.addressable_data(0)"),
    Removed(
        ".device_buffers",
        "0.4.27",
        "x.addressable_shards",
        exact=False,
        value="[shard.data for shard in {x}.addressable_shards]",
    ),
    Removed(".unsafe_raw_array", "0.4.24", "jax.random.key_data(x)", call="jax.random.key_data({x})"),
    # Indexed updates
    Removed("jax.ops.index", "0.3.2", "jax.numpy.index_exp"),
    *(
        Removed(f"jax.ops.index_{old}", "0.3.2", f"x.at[i].{new}(v)", call=f"{{0}}.at[{{1}}].{new}({{2}})")
        for old, new in _UPDATES.items()
    ),
    # Trees
    *(Removed(f"jax.tree_{verb}", "0.6.0", f"jax.tree.{verb}") for verb in _TREE_VERBS),
    Removed("jax.treedef_is_leaf", "0.6.0", "jax.tree_util.treedef_is_leaf"),
    Removed("jax.tree_multimap", "0.3.16", "jax.tree.map"),
    Removed("jax.tree_util.tree_multimap", "0.3.16", "jax.tree.map"),
    Removed("jax.tree_util.build_tree", "", "jax.tree.unflatten with the flattened leaves"),
    Removed("jax.tree_util.AttributeKeyPathEntry", "0.4.6", "jax.tree_util.GetAttrKey"),
    Removed("jax.tree_util.GetitemKeyPathEntry", "0.4.6", "jax.tree_util.DictKey", exact=False),
    *(Removed(f"{module}.PyTreeDef", "", "jax.tree_util.PyTreeDef") for module in _EXTENSIONS[::2]),
    # Devices
    Removed("jax.lib.xla_bridge.get_backend", "0.8.0", "jax.extend.backend.get_backend"),
    *_each("jax.lib.xla_bridge", f"{_DEVICE_QUERIES} process_count", "0.8.0", "jax.{}"),
    Removed("jax.lib.xla_bridge.host_id", "0.8.0", "jax.process_index"),
    Removed("jax.lib.xla_bridge.host_count", "0.8.0", "jax.process_count"),
    *(Removed(f"{module}.Device", "0.5.0", "jax.Device") for module in _EXTENSIONS),
    Removed("jax.interpreters.xla.Device", "0.4.11", "jax.Device"),
    *(Removed(f"{module}.XlaRuntimeError", "0.5.0", "jax.errors.JaxRuntimeError") for module in _EXTENSIONS),
    Removed("jax.clear_backends", "", "jax.extend.backend.clear_backends"),
    *(
        Removed(
            f"jax.device_put_{how}", "0.10.0", _PUT, False, f"jax.device_put(jax.tree.map({stack}), {_MESH})"
        )
        for how, stack in _STACKS.items()
    ),
    Removed(
        "jax.xla_computation",
        "0.4.34",
        "jax.jit(f).lower(*args).compiler_ir('hlo')",
        exact=False,
        call='(lambda *args, **kwargs: jax.jit({all}).lower(*args, **kwargs).compiler_ir("hlo"))',
    ),
    # Shardings
    Removed("jax.sharding.PmapSharding", "0.10.0", "a jax.sharding.NamedSharding"),
    Removed("jax.sharding.XLACompatibleSharding", "0.4.34", "jax.sharding.Sharding"),
    Removed("jax.sharding.MeshPspecSharding", "0.3.24", "jax.sharding.NamedSharding"),
    Removed("jax.sharding.use_mesh", "0.7.1", "jax.set_mesh"),
    *_each("jax.interpreters.pxla", "Mesh PartitionSpec", "0.4.11", "jax.sharding.{}"),
    Removed("jax.experimental.maps.Mesh", "0.4.1", "jax.sharding.Mesh"),
    Removed("jax.experimental.PartitionSpec", "0.4.1", "jax.sharding.PartitionSpec"),
    *_each("jax.experimental.pjit", "PartitionSpec NamedSharding", "0.4.11", "jax.sharding.{}"),
    Removed("jax.experimental.pjit.with_sharding_constraint", "", "jax.lax.with_sharding_constraint"),
    # Host conversion, and the settings that decide dtypes
    Removed("jax.dlpack.to_dlpack", "0.8.0", "the array itself, or x.__dlpack__()", exact=False, call="{0}"),
    Removed("jax.config.config", "0.4.29", "jax.config"),
    Removed("jax.config.FLAGS", "", "jax.config", exact=False),
    Removed("jax.experimental.enable_x64", "", "jax.enable_x64(True)", call="jax.enable_x64({all})"),
    Removed("jax.experimental.disable_x64", "", "jax.enable_x64(False)", call="jax.enable_x64(False)"),
]

REMOVED = {entry.name: entry for entry in _TABLE}
# Modules that are gone as a whole. Their useful members are in the table.
REMOVED_MODULES = {
    "jax.abstract_arrays": "jax.core",
    "jax.config": "`from jax import config`",
    "jax.experimental.maps": "jax.sharding",
    "jax.lib.xla_bridge": "jax.extend.backend",
    "jax.lib.xla_client": "jax",
    "jax.lib.xla_extension": "jax",
    "jax.prng": "jax.random",
    "jaxlib.xla_extension": "jax",
}
