"""The hand-kept table behind additions.py: everything that needs more than a new name."""

from __future__ import annotations

from typing import NamedTuple


def _each(modules: str, names: str, advice: str, implementation: str) -> dict[str, tuple[str, str]]:
    """In `advice` and `implementation`, {} stands for the name."""
    return {
        f"{module}.{name}": (advice.format(name), implementation.format(name))
        for module in modules.split()
        for name in names.split()
    }


def _keyword(functions: str, keyword: str, advice: str, implementation: str) -> dict[str, tuple[str, str]]:
    return {
        f"{function}({keyword}=)": (advice, f"keywords.{implementation}") for function in functions.split()
    }


_EXTENSIONS = "jax.lib.xla_extension jaxlib.xla_extension"
_CLIENTS = "jax.lib.xla_client jaxlib.xla_client"
_LOWERING = "jax.interpreters.mlir.register_lowering"
_UPDATES = {"update": "set", "add": "add", "mul": "multiply", "min": "min", "max": "max"}
_ARRAY_ATTRIBUTES = {
    "to_py": "np.asarray(x)",
    "tile": "jnp.tile(x, reps)",
    "split": "jnp.split(x, sections)",
    "broadcast": "jax.lax.broadcast(x, sizes)",
    "broadcast_in_dim": "jax.lax.broadcast_in_dim(x, shape, dimensions)",
    "block_host_until_ready": "x.block_until_ready()",
    "copy_to_device": "jax.device_put(x, device)",
    "device": "x.devices(), or the property x.device",
    "device_buffer": "x.addressable_data(0)",
    "device_buffers": "x.addressable_shards",
    "unsafe_raw_array": "jax.random.key_data(x)",
}

# Full name: what to use today, and the implementation in legacy/restored/.
RESTORED: dict[str, tuple[str, str]] = {
    # Arrays
    **{f"jax.Array.{name}": (advice, f"array.{name}") for name, advice in _ARRAY_ATTRIBUTES.items()},
    **_each("jax.numpy", "DeviceArray", "jax.Array", "array.DeviceArray"),
    **_each(
        "jax.interpreters.xla",
        "DeviceArray _DeviceArray _CppDeviceArray Buffer",
        "jax.Array",
        "array.DeviceArray",
    ),
    **_each(
        _EXTENSIONS,
        "DeviceArray DeviceArrayBase Buffer PyLocalBuffer ArrayImpl",
        "jax.Array",
        "array.DeviceArray",
    ),
    **_each(_EXTENSIONS, "PmapFunction", "callable(f)", "api.{}"),
    **_each(_CLIENTS, "DeviceArrayBase Buffer", "jax.Array", "array.DeviceArray"),
    **_each("jax.lib.xla_client", "ArrayImpl", "jax.Array", "array.DeviceArray"),
    **_each(
        "jax.interpreters.pxla",
        "ShardedDeviceArray _ShardedDeviceArray ShardedDeviceArrayBase",
        "jax.Array",
        "array.ShardedDeviceArray",
    ),
    **_each(
        "jax.experimental.global_device_array", "GlobalDeviceArray", "jax.Array", "array.GlobalDeviceArray"
    ),
    **_each("jax.interpreters.xla", "type_is_device_array", "isinstance(x, jax.Array)", "array.{}"),
    **_each("jax.dlpack", "to_dlpack", "the array itself, or x.__dlpack__()", "array.{}"),
    **{f"jax.ops.index_{old}": (f"x.at[i].{new}(v)", f"ops.index_{old}") for old, new in _UPDATES.items()},
    # jax
    **_each(
        "jax", "device_put_replicated device_put_sharded", "jax.device_put with a NamedSharding", "api.{}"
    ),
    **_each("jax", "xla_computation", "jax.jit(f).lower(*args).compiler_ir('hlo')", "api.{}"),
    **_each("jax", "spmd_mode", "the block without it", "api.{}"),
    **_each(
        "jax.experimental",
        "enable_x64 disable_x64",
        "jax.enable_x64(True) or jax.enable_x64(False)",
        "api.{}",
    ),
    **_keyword("jax.checkpoint jax.remat", "concrete", "static_argnums=", "concrete"),
    **_keyword("jax.experimental.shard_map.shard_map", "auto", "axis_names= of jax.shard_map", "unset"),
    **_keyword("jax.pmap", "global_arg_shapes", "the call without it", "unset"),
    **_keyword(
        "jax.jit jax.make_jaxpr jax.experimental.pjit.pjit", "abstracted_axes", "the call without it", "unset"
    ),
    **_keyword("jax.ShapeDtypeStruct jax.core.ShapedArray", "named_shape", "the call without it", "unset"),
    **_keyword("jax.ffi.ffi_call jax.pure_callback", "vectorized", "vmap_method=", "vectorized"),
    **_keyword(
        "jax.dtypes.canonicalize_dtype", "allow_opaque_dtype", "allow_extended_dtype=", "allow_opaque_dtype"
    ),
    # jax.numpy, jax.scipy, jax.lax and jax.nn
    **_each("jax.numpy", "NINF", "-jnp.inf", "numpy.{}"),
    **_each("jax.numpy", "NZERO", "-0.0", "numpy.{}"),
    **_each("jax.numpy", "PZERO", "0.0", "numpy.{}"),
    **_each("jax.numpy", "in1d", "jnp.isin(a, b).ravel()", "numpy.{}"),
    **_each("jax._src.numpy.util", "_wraps", "a docstring of your own", "numpy.documented_as"),
    **_each("jax.numpy", "msort", "jnp.sort(a, axis=0)", "numpy.{}"),
    **_each("jax.numpy jax.dtypes", "issubsctype", "jnp.issubdtype(x.dtype, kind)", "numpy.{}"),
    **_keyword("jax.numpy.clip", "out", "the call without it", "unset"),
    **_keyword("jax.numpy.sort jax.numpy.argsort", "kind", "stable=", "sort_kind"),
    **_keyword("jax.nn.softmax jax.nn.log_softmax", "initial", "the call without it", "initial"),
    **_keyword("jax.scipy.linalg.solve", "sym_pos", "assume_a='pos'", "sym_pos"),
    **_each("jax.scipy.linalg", "polar_unitary", "jax.scipy.linalg.polar(a)[0]", "scipy.{}"),
    **_each("jax.scipy.special", "sph_harm", "sph_harm_y(n, m, phi, theta)", "scipy.{}"),
    **_each("jax.lax", "tie_in", "its second argument", "lax.{}"),
    # jax.random
    **_each("jax.random", "shuffle", "jax.random.permutation(key, x, axis, independent=True)", "random.{}"),
    **_each(
        "jax.random",
        "threefry2x32_key rbg_key unsafe_rbg_key",
        "jax.random.PRNGKey(seed, impl=...)",
        "random.{}",
    ),
    **_each("jax.random jax.prng", "PRNGKeyArray", "jax.Array", "random.{}"),
    # jax.tree_util and jax.util
    **_each("jax.tree_util", "build_tree", "jax.tree.unflatten with the flattened leaves", "tree_util.{}"),
    **_each("jax.tree_util", "register_keypaths", "jax.tree_util.register_pytree_with_keys", "tree_util.{}"),
    **_each("jax.tree_util", "GetitemKeyPathEntry", "jax.tree_util.DictKey or SequenceKey", "tree_util.{}"),
    **_each("jax.util", "split_dict split_merge as_hashable_function", "a helper of your own", "util.{}"),
    # jax.config
    **_each("jax.config", "omnistaging_enabled", "True", "config.{}"),
    **_each("jax.config", "FLAGS", "jax.config", "config.{}"),
    **_each("jax.config", "enable_omnistaging", "the program without it: it is always on", "config.{}"),
    **_each(
        "jax.config",
        "define_bool_state define_enum_state define_int_state define_float_state define_string_state "
        "DEFINE_bool DEFINE_enum DEFINE_float DEFINE_integer DEFINE_string",
        "a setting of your own",
        "config.{}",
    ),
    # jax.sharding
    **_each("jax.sharding", "PositionalSharding PmapSharding", "a jax.sharding.NamedSharding", "sharding.{}"),
    **_each("jax.experimental.maps", "mesh", "jax.sharding.Mesh", "sharding.{}"),
    # jax.experimental.host_callback
    **_each("jax.experimental.host_callback", "id_tap", "jax.debug.callback", "host_callback.{}"),
    **_each("jax.experimental.host_callback", "id_print", "jax.debug.print", "host_callback.{}"),
    **_each("jax.experimental.host_callback", "call", "jax.experimental.io_callback", "host_callback.{}"),
    **_each(
        "jax.experimental.host_callback",
        "barrier_wait stop_outfeed_receiver",
        "jax.effects_barrier",
        "host_callback.barrier_wait",
    ),
    # jax.test_util
    **_each(
        "jax.test_util",
        "JaxTestCase JaxTestLoader cases_from_list device_under_test skip_on_devices if_device_under_test "
        "format_shape_dtype_string format_test_name_suffix with_config",
        "absl.testing and numpy.testing",
        "test_util.{}",
    ),
    # jax.core
    **_each("jax.core", "raise_to_shaped", "the abstract value itself", "core.{}"),
    **_each("jax.core", "ConcreteArray", "jax.extend.core.is_concrete", "core.{}"),
    **_each(
        "jax.core",
        "thread_local_state cur_sublevel",
        "jax.extend.core.get_opaque_trace_state",
        "core.{}",
    ),
    **_each("jax.core", "unit unitvar abstract_unit Unit AbstractUnit", "None", "core.{}"),
    **_each("jax.core", "NamedShape as_named_shape", "a tuple", "core.{}"),
    **_each("jax.core", "axis_frame", "jax.lax.axis_size", "core.{}"),
    **_each("jax.core", "extend_axis_env", "axis_env= of jax.make_jaxpr", "core.{}"),
    **_each(
        "jax.core",
        "is_opaque_dtype has_opaque_dtype",
        "jnp.issubdtype(dtype, jax.dtypes.extended)",
        "core.{}",
    ),
    **_each("jax.core", "non_negative_dim", "jax.core.max_dim(d, 0)", "core.{}"),
    **_each("jax.core", "symbolic_equal_shape", "==", "core.{}"),
    **_each("jax.core", "Shape", "Sequence[int]", "core.{}"),
    **_each("jax.core.Trace", "level", "jax.extend.core.get_opaque_trace_state", "core.{}"),
    **_each("jax.core.Primitive", "map_primitive", "False", "core.{}"),
    **_each("jax.core.ShapedArray jax.ShapeDtypeStruct", "named_shape", "an empty dict", "core.{}"),
    **_each("jaxlib.xla_client.Client", "get_default_device_assignment", "jax.devices()", "xla_bridge.{}"),
    # jax.interpreters
    **_each(
        "jax.interpreters.xla",
        "translations initial_style_translations translations_with_avals "
        "backend_specific_translations register_translation lower_fun lower_fun_initial_style",
        _LOWERING,
        "xla.{}",
    ),
    **_each("jax.interpreters.partial_eval", "trace_to_jaxpr", "jax.make_jaxpr", "partial_eval.{}"),
    **_each("jax.interpreters.batching", "not_mapped", "None", "batching.{}"),
}

# Modules and names that cannot be restored, and what took over their job.
GONE = {
    "jax.experimental.maps": "jax.shard_map or jax.vmap",
    "jax.experimental.loops": "jax.lax.scan and jax.lax.while_loop",
    "jax.experimental.callback": "jax.experimental.checkify, or an interpreter of jaxprs",
    "jax.experimental.global_device_array": "jax.Array",
    "jax.experimental.attrs": "jax.new_ref",
    "jax.experimental.host_callback.outside_call_p": "jax.experimental.io_callback",
    "jax.interpreters.masking": "padding with jnp.where",
    "jax.interpreters.sharded_jit": "jax.jit with shardings",
    "jax.interpreters.invertible_ad": "jax.custom_vjp",
    "jax.interpreters.pxla.xla_pmap_p": "jax.shard_map",
    "jax.interpreters.pxla.make_sharded_device_array": "jax.make_array_from_single_device_arrays",
    "jax.lib.xla_client.ops": _LOWERING,
    "jax.lib.xla_client.XlaBuilder": _LOWERING,
    "jax.core.new_main": "jax.extend.core.set_current_trace",
    "jax.core.MainTrace": "jax.extend.core.set_current_trace",
    "jax.core.named_call_p": "jax.named_scope",
    "jax.soft_pmap": "jax.shard_map",
    "jax.mask": "padding with jnp.where",
    "jax.shapecheck": "jax.eval_shape",
    **dict.fromkeys(("jax.custom_transforms", "jax.defjvp", "jax.defjvp_all"), "jax.custom_jvp"),
    **dict.fromkeys(("jax.defvjp", "jax.defvjp_all"), "jax.custom_vjp"),
    **dict.fromkeys(("jax.lax.infeed", "jax.lax.outfeed"), "jax.experimental.io_callback"),
}

# What took over from modules that the drop-in restores name by name.
MODULES = {
    "jax.experimental.host_callback": "jax.debug.callback or jax.experimental.io_callback",
    "jax.util": "helpers of your own",
}


class Settled(NamedTuple):
    # The value that JAX now always behaves as.
    value: object
    # False if the option only chose between implementations, so that any value may be set.
    changes_results: bool = False


def _settled(names: str, value: object, changes_results: bool = False) -> dict[str, Settled]:
    return {f"jax_{name}": Settled(value, changes_results) for name in names.split()}


SETTLED_OPTIONS = {
    **_settled("omnistaging pmap_no_rank_reduction", True, changes_results=True),
    **_settled(
        "dynamic_shapes host_callback_ad_transforms parallel_functions_output_gda",
        False,
        changes_results=True,
    ),
    **_settled(
        "array coordination_service eager_pmap enable_memories enable_mlir experimental_name_stack", True
    ),
    **_settled(
        "experimental_subjaxpr_lowering_cache jit_pjit_api_merge new_checkpoint pmap_shmap_merge", True
    ),
    **_settled(
        "data_dependent_tracing_fallback host_callback_inline host_callback_legacy host_callback_outfeed",
        False,
    ),
    **_settled("remat_opt_barrier", True),
    **_settled("cpu_backend_variant", "tfrt"),
    **_settled("spmd_mode", "allow_all"),
}
