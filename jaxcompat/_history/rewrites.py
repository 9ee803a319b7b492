"""How the linter respells removed things. Keys are the catalogue's names; a plain move needs no entry."""

from __future__ import annotations

from typing import NamedTuple

from jaxcompat._history.versions import Version


class Rewrite(NamedTuple):
    # Python, with full dotted names. {0}, {1}... are a call's arguments, {rest} is whatever follows those,
    # and {x} is the array whose member is replaced.
    template: str
    # False if it behaves differently in some programs.
    is_exact: bool = True
    # The first JAX on which it works, where the names in it do not show that.
    since: Version = ()


_UPDATES = {"update": "set", "add": "add", "mul": "multiply", "min": "min", "max": "max"}
_STACKS = {
    "replicated": "lambda leaf: jax.numpy.stack([leaf] * len({1})), {0}",
    "sharded": "lambda *leaves: numpy.stack(leaves), *{0}",
}
_MESH = (
    'jax.sharding.NamedSharding(jax.sharding.Mesh(numpy.array({1}), ("devices",)), '
    'jax.sharding.PartitionSpec("devices"))'
)
_TAP = "jax.debug.callback(lambda value: {0}(jax.device_get(value), ()"

# These take the place of a whole call.
CALLS = {
    **{
        f"jax.ops.index_{old}": Rewrite(f"{{0}}.at[{{1}}].{new}({{2}}, {{rest}})")
        for old, new in _UPDATES.items()
    },
    **{
        f"jax.device_put_{how}": Rewrite(f"jax.device_put(jax.tree_util.tree_map({stack}), {_MESH})", False)
        for how, stack in _STACKS.items()
    },
    "jax.xla_computation": Rewrite(
        '(lambda *args, **kwargs: jax.jit({rest}).lower(*args, **kwargs).compiler_ir("hlo"))', False
    ),
    "jax.dlpack.to_dlpack": Rewrite("{0}", False),
    "jax.experimental.enable_x64": Rewrite("jax.enable_x64({0})"),
    "jax.experimental.disable_x64": Rewrite("jax.enable_x64(False)"),
    "jax.interpreters.xla.type_is_device_array": Rewrite("isinstance({0}, jax.Array)", False, (0, 4, 1)),
    "jax.numpy.in1d": Rewrite("jax.numpy.isin({0}, {1}, {rest}).ravel()"),
    "jax.numpy.msort": Rewrite("jax.numpy.sort({0}, axis=0)"),
    "jax.numpy.issubsctype": Rewrite("jax.numpy.issubdtype({0}, {1})", False),
    "jax.lax.tie_in": Rewrite("{1}", False),
    "jax.random.shuffle": Rewrite(
        "jax.random.permutation({0}, {1}, {rest}, independent=True)", since=(0, 2, 26)
    ),
    "jax.core.raise_to_shaped": Rewrite("{0}", False),
    "jax.core.non_negative_dim": Rewrite("jax.core.max_dim({0}, 0)"),
    "jax.core.is_opaque_dtype": Rewrite("jax.numpy.issubdtype({0}, jax.dtypes.extended)"),
    "jax.config.enable_omnistaging": Rewrite("None", since=(0, 2, 0)),
    "jax.experimental.host_callback.barrier_wait": Rewrite("jax.effects_barrier()", False),
    "jax.experimental.host_callback.id_tap": Rewrite(f"(lambda arg: ({_TAP}), arg), arg)[1])({{1}})", False),
    "jax.experimental.host_callback.call": Rewrite(
        "jax.experimental.io_callback(lambda value: {0}(jax.device_get(value)), {2}, {1})", False
    ),
    "jax.Array.to_py": Rewrite("numpy.asarray({x})"),
    "jax.Array.tile": Rewrite("jax.numpy.tile({x}, {rest})"),
    "jax.Array.split": Rewrite("jax.numpy.split({x}, {rest})"),
    "jax.Array.broadcast": Rewrite("jax.lax.broadcast({x}, {rest})"),
    "jax.Array.broadcast_in_dim": Rewrite("jax.lax.broadcast_in_dim({x}, {rest})"),
    "jax.Array.block_host_until_ready": Rewrite("{x}.block_until_ready()"),
    "jax.Array.copy_to_device": Rewrite("jax.device_put({x}, {rest})"),
    "jax.Array.device": Rewrite("{x}.device", since=(0, 4, 31)),
    "jax.Array.unsafe_raw_array": Rewrite("jax.random.key_data({x})"),
}
# Other forms of those calls, by the keywords that choose them. One with a value must have that value.
VARIANTS = {
    "jax.experimental.host_callback.id_tap": {
        ("result", "tap_with_device=True"): Rewrite(
            f"({_TAP}, device=jax.devices()[0]), {{1}}), {{2}})[1]", False
        ),
        ("result",): Rewrite(f"({_TAP}), {{1}}), {{2}})[1]", False),
    },
}
# The names of the arguments that a template above takes by number, and what stands for one that is left out.
PARAMETERS = {
    **{f"jax.ops.index_{old}": ("x", "idx", "y") for old in _UPDATES},
    "jax.device_put_replicated": ("x", "devices"),
    "jax.device_put_sharded": ("shards", "devices"),
    "jax.experimental.enable_x64": ("new_val=True",),
    "jax.experimental.host_callback.id_tap": ("tap_func", "arg", "result"),
    "jax.experimental.host_callback.call": ("callback_func", "arg", "result_shape=None"),
    "jax.random.shuffle": ("key", "x"),
    "jax.numpy.in1d": ("ar1", "ar2"),
    # For removed keywords, which any JAX takes by position.
    "jax.numpy.clip": ("a", "a_min=None", "a_max=None"),
    "jax.numpy.reshape": ("a", "newshape"),
}

# These take the place of the name itself.
VALUES = {
    "jax.numpy.NINF": Rewrite("(-jax.numpy.inf)"),
    "jax.numpy.NZERO": Rewrite("(-0.0)"),
    "jax.numpy.PZERO": Rewrite("0.0"),
    "jax.core.Shape": Rewrite("typing.Sequence[int]"),
    "jax.config.x64_enabled": Rewrite("jax.config.jax_enable_x64"),
    "jax.interpreters.batching.not_mapped": Rewrite("None"),
    **dict.fromkeys(("jax.core.unit", "jax.core.unitvar", "jax.core.abstract_unit"), Rewrite("None", False)),
    "jax.core.Primitive.map_primitive": Rewrite("False", False),
    # Nothing asks any more which collectives are in it.
    "jax.interpreters.pxla.multi_host_supported_collectives": Rewrite("set()", False),
    "jax.Array.device_buffer": Rewrite("{x}.addressable_data(0)", since=(0, 4, 1)),
    "jax.Array.device_buffers": Rewrite("[shard.data for shard in {x}.addressable_shards]", False, (0, 4, 1)),
}

# Spellings to try before the catalogue's own, best first.
PREFERRED = {
    **{
        f"jax.tree_{verb}": (f"jax.tree.{verb}",)
        for verb in ("map", "leaves", "flatten", "unflatten", "structure", "transpose")
    },
    **dict.fromkeys(("jax.tree_multimap", "jax.tree_util.tree_multimap"), ("jax.tree.map",)),
    "jax.config.FLAGS": ("jax.config",),
    "jax.tree_util.GetitemKeyPathEntry": ("jax.tree_util.DictKey",),
    "jax.experimental.maps.mesh": ("jax.sharding.Mesh",),
    "jax.interpreters.batching.BatchTracer": ("jax.core.Tracer",),
}
# The class of arrays. The second spelling is the one that JAX had before 0.4.1.
ARRAY_CLASS = ("jax.Array", "jax.numpy.ndarray")
CONCRETE_ARRAY_CLASS = "jax._src.array.ArrayImpl"

# The last parts of names whose new spelling stands for more than the old one did, or for something else.
INEXACT = (
    *("FLAGS", "GetitemKeyPathEntry", "mesh", "BatchTracer", "UnshapedArray", "abstractify"),
    *("CpuDevice", "GpuDevice", "TpuDevice", "xla_call_p", "remat_call_p"),
)
# The last parts of the names of old array classes. Today's class has more instances than any of them, so
# each has the test that narrows it down again.
_IS_CONCRETE = "not isinstance({x}, jax.core.Tracer)"
ARRAY_CLASSES = {
    **dict.fromkeys(
        (
            "DeviceArray",
            "_DeviceArray",
            "_CppDeviceArray",
            "DeviceArrayBase",
            "Buffer",
            "PyLocalBuffer",
            "ArrayImpl",
        ),
        Rewrite(_IS_CONCRETE),
    ),
    **dict.fromkeys(
        ["ShardedDeviceArray", "_ShardedDeviceArray", "ShardedDeviceArrayBase", "GlobalDeviceArray"],
        Rewrite(f"{_IS_CONCRETE} and len({{x}}.sharding.device_set) > 1", False, (0, 4, 1)),
    ),
    **dict.fromkeys(
        ("KeyArray", "PRNGKeyArray"), Rewrite("jax.numpy.issubdtype({x}.dtype, jax.dtypes.prng_key)", False)
    ),
}
# Between these releases the old names stood beside `jax.Array` with other instances. In the last of them,
# a tracer was a `DeviceArray`.
ARRAY_CLASSES_IN_TRANSITION = ((0, 4, 1), (0, 4, 14))

# A removed keyword and a literal value, and the argument that says the same today. "" if none is needed.
ARGUMENTS = {
    **dict.fromkeys(
        (
            *("concrete=False", "global_arg_shapes=None", "abstracted_axes=None", "named_shape=None"),
            *("out=None", "initial=None", "sym_pos=False", "kind='quicksort'", "kind='stable'", "kind=None"),
        ),
        Rewrite(""),
    ),
    "sym_pos=True": Rewrite('assume_a="pos"', since=(0, 3, 15)),
    "vectorized=False": Rewrite('vmap_method="sequential"', since=(0, 4, 34)),
    "vectorized=True": Rewrite('vmap_method="legacy_vectorized"', since=(0, 4, 34)),
}

# The modules that `import jax` alone makes usable, on every JAX that has them.
IMPORTED_WITH_JAX = frozenset(
    f"jax.{name}"
    for name in (
        *(
            "numpy",
            "numpy.linalg",
            "numpy.fft",
            "lax",
            "lax.linalg",
            "nn",
            "nn.initializers",
            "random",
            "tree",
        ),
        *("tree_util", "core", "sharding", "dtypes", "errors", "profiler", "debug", "stages", "ops", "image"),
        *(f"interpreters.{each}" for each in ("xla", "pxla", "ad", "batching", "partial_eval")),
    )
)
