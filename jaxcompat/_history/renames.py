"""Renames that comparing releases cannot find. Each new name can stand wherever the old one stood."""

from __future__ import annotations

_EXTENSIONS = ("jax.lib.xla_extension", "jax.lib.xla_client")

NAMES = {
    "jax.tree_multimap": "jax.tree_util.tree_map",
    "jax.tree_util.tree_multimap": "jax.tree_util.tree_map",
    "jax.tree_util.AttributeKeyPathEntry": "jax.tree_util.GetAttrKey",
    "jax.ops.index": "jax.numpy.s_",
    "jax.numpy.trapz": "jax.numpy.trapezoid",
    "jax.numpy.fix": "jax.numpy.trunc",
    "jax.lax.zeros_like_array": "jax.numpy.zeros_like",
    "jax.scipy.linalg.tril": "jax.numpy.tril",
    "jax.scipy.linalg.triu": "jax.numpy.triu",
    "jax.linear_util.wrap_init": "jax.extend.linear_util.wrap_init",
    "jax.random.KeyArray": "jax.Array",
    "jax.core.checking_leaks": "jax.checking_leaks",
    "jax.core.UnshapedArray": "jax.core.ShapedArray",
    "jax.core.get_aval": "jax.typeof",
    "jax.interpreters.xla.abstractify": "jax.typeof",
    "jax.experimental.pjit.pjit_p": "jax.extend.core.primitives.jit_p",
    "jax.extend.core.primitives.pjit_p": "jax.extend.core.primitives.jit_p",
    "jax.interpreters.xla.xla_call_p": "jax.extend.core.primitives.jit_p",
    "jax.interpreters.partial_eval.remat_call_p": "jax.extend.core.primitives.remat_p",
    "jax.experimental.with_sharding_constraint": "jax.lax.with_sharding_constraint",
    "jax.experimental.pjit.with_sharding_constraint": "jax.lax.with_sharding_constraint",
    "jax.experimental.pjit.NamedSharding": "jax.sharding.NamedSharding",
    "jax.experimental.layout.DeviceLocalLayout": "jax.experimental.layout.Layout",
    "jax.sharding.MeshPspecSharding": "jax.sharding.NamedSharding",
    "jax.sharding.AxisTypes": "jax.sharding.AxisType",
    "jax.sharding.use_mesh": "jax.set_mesh",
    "jax.stages.OutInfo": "jax.ShapeDtypeStruct",
    "jax.profiler.TraceContext": "jax.profiler.TraceAnnotation",
    "jax.profiler.StepTraceContext": "jax.profiler.StepTraceAnnotation",
    "jax.profiler.trace_function": "jax.profiler.annotate_function",
    "jax.lib.xla_bridge.host_id": "jax.process_index",
    "jax.lib.xla_bridge.host_count": "jax.process_count",
    "jax.lib.xla_client.bfloat16": "jax.dtypes.bfloat16",
    "jax.interpreters.xla.Device": "jax.Device",
    **{f"{module}.Device": "jax.Device" for module in _EXTENSIONS},
    **{f"{module}.XlaRuntimeError": "jax.errors.JaxRuntimeError" for module in _EXTENSIONS},
}

# Here the new keyword came some releases before the old one went. Digits are a position.
KEYWORDS = {
    "jax.extend.core.ClosedJaxpr(jaxpr=)": "constvars",
    "jax.jit(fun=)": "0",
    "jax.jit(in_axis_resources=)": "in_shardings",
    "jax.jit(out_axis_resources=)": "out_shardings",
    "jax.scipy.linalg.polar(maxiter=)": "max_iterations",
    "jax.numpy.clip(a=)": "0",
    "jax.numpy.clip(a_min=)": "min",
    "jax.numpy.clip(a_max=)": "max",
    "jax.numpy.reshape(newshape=)": "shape",
    **{f"jax.numpy.where({keyword}=)": str(place) for place, keyword in enumerate(("condition", "x", "y"))},
    **{
        f"jax.numpy.{nan}{function}(interpolation=)": "method"
        for nan in ("", "nan")
        for function in ("percentile", "quantile")
    },
    "jax.lax.with_sharding_constraint(axis_resources=)": "shardings",
    "jax.experimental.pjit.pjit(in_axis_resources=)": "in_shardings",
    "jax.experimental.pjit.pjit(out_axis_resources=)": "out_shardings",
    **{
        f"jax.lax.{function}(sharding=)": "out_sharding"
        for function in ("broadcast", "broadcast_in_dim", "broadcasted_iota", "reshape")
    },
}
