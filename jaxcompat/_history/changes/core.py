"""jax.core and the interpreters."""

from jaxcompat._history.records import Record, Removal, Rename

CHANGES: list[Record] = [
    Rename(("jax.linear_util.wrap_init",), "jax.extend.linear_util.wrap_init"),
    Rename(("jax.core.checking_leaks",), "jax.checking_leaks"),
    Rename(("jax.core.UnshapedArray",), "jax.core.ShapedArray"),
    Rename(("jax.core.get_aval", "jax.interpreters.xla.abstractify"), "jax.typeof"),
    Rename(("jax.interpreters.xla.xla_call_p",), "jax.extend.core.primitives.jit_p"),
    Rename(("jax.interpreters.partial_eval.remat_call_p",), "jax.extend.core.primitives.remat_p"),
    Rename(("jax.lib.xla_bridge.host_id",), "jax.process_index"),
    Rename(("jax.lib.xla_bridge.host_count",), "jax.process_count"),
    Rename(("jax.lib.xla_client.bfloat16",), "jax.dtypes.bfloat16"),
    Rename(
        ("jax.interpreters.xla.Device", "jax.lib.xla_extension.Device", "jax.lib.xla_client.Device"),
        "jax.Device",
    ),
    Rename(
        ("jax.lib.xla_extension.XlaRuntimeError", "jax.lib.xla_client.XlaRuntimeError"),
        "jax.errors.JaxRuntimeError",
    ),
    Rename(("jax.extend.core.ClosedJaxpr(jaxpr=)",), "constvars"),
    Removal(
        ("jax.lib.xla_extension.PmapFunction", "jaxlib.xla_extension.PmapFunction"),
        "callable(f)",
        adapter="api",
    ),
    Removal(("jax.core.ShapedArray(named_shape=)",), "the call without it", adapter="keywords.unset"),
    Removal(("jax.core.raise_to_shaped",), "the abstract value itself", adapter="core"),
    Removal(("jax.core.ConcreteArray",), "jax.extend.core.is_concrete", adapter="core"),
    Removal(
        ("jax.core.thread_local_state", "jax.core.cur_sublevel", "jax.core.Trace.level"),
        "jax.extend.core.get_opaque_trace_state",
        adapter="core",
    ),
    Removal(
        (
            "jax.core.unit",
            "jax.core.unitvar",
            "jax.core.abstract_unit",
            "jax.core.Unit",
            "jax.core.AbstractUnit",
        ),
        "None",
        adapter="core",
    ),
    Removal(("jax.core.NamedShape", "jax.core.as_named_shape"), "a tuple", adapter="core"),
    Removal(("jax.core.axis_frame",), "jax.lax.axis_size", adapter="core"),
    Removal(("jax.core.extend_axis_env",), "axis_env= of jax.make_jaxpr", adapter="core"),
    Removal(
        ("jax.core.is_opaque_dtype", "jax.core.has_opaque_dtype"),
        "jnp.issubdtype(dtype, jax.dtypes.extended)",
        adapter="core",
    ),
    Removal(("jax.core.non_negative_dim",), "jax.core.max_dim(d, 0)", adapter="core"),
    Removal(("jax.core.symbolic_equal_shape",), "==", adapter="core"),
    Removal(("jax.core.Shape",), "Sequence[int]", adapter="core"),
    Removal(("jax.core.Primitive.map_primitive",), "False", adapter="core"),
    Removal(("jax.core.ShapedArray.named_shape",), "an empty dict", adapter="core"),
    Removal(
        ("jaxlib.xla_client.Client.get_default_device_assignment",), "jax.devices()", adapter="xla_bridge"
    ),
    Removal(
        (
            "jax.interpreters.xla.translations",
            "jax.interpreters.xla.initial_style_translations",
            "jax.interpreters.xla.translations_with_avals",
            "jax.interpreters.xla.backend_specific_translations",
            "jax.interpreters.xla.register_translation",
            "jax.interpreters.xla.lower_fun",
            "jax.interpreters.xla.lower_fun_initial_style",
        ),
        "jax.interpreters.mlir.register_lowering",
        adapter="xla",
    ),
    Removal(("jax.interpreters.partial_eval.trace_to_jaxpr",), "jax.make_jaxpr", adapter="partial_eval"),
    Removal(("jax.interpreters.batching.not_mapped",), "None", adapter="batching"),
    Removal(("jax.interpreters.masking",), "padding with jnp.where"),
]
