"""jax.core and the interpreters."""

from jaxcompat._history.records import Record, Removal, Rename, Rewrite

_LEVEL = '''
def _trace_level(trace):
    """How many transformations that compile, such as jit, a trace is under."""
    level = 0
    while trace is not None:
        level += type(trace).__name__ == "DynamicJaxprTrace"
        trace = getattr(trace, "parent_trace", None)
    return level
'''

_STACK = '''
def _trace_stack():
    """The level and the type of each running transformation, outermost first."""
    kinds, trace = [], jax.extend.core.find_top_trace(())
    while trace is not None:
        kinds.insert(0, type(trace))
        trace = getattr(trace, "parent_trace", None)
    entry = collections.namedtuple("Entry", ["level", "trace_type"])
    return [entry(*pair) for pair in enumerate(kinds)]
'''

_PMAPPED = '''
class _PmappedType(type):
    def __instancecheck__(cls, value):
        return inspect.isfunction(value) and hasattr(value, "lower")


class _PmapFunction(metaclass=_PmappedType):
    """What jax.pmap returns is an instance."""
'''

CHANGES: list[Record] = [
    Rename(("jax._src.lib.xla_extension_version",), "jax._src.lib.jaxlib_extension_version"),
    Rename(("jax.linear_util.wrap_init",), "jax.extend.linear_util.wrap_init"),
    Rename(("jax._src.dtypes.python_scalar_dtypes",), "jax._src.dtypes.python_scalar_types_to_dtypes"),
    Removal(("jax._src.abstract_arrays.make_shaped_array",), "jax.typeof", adapter="core"),
    Rename(("jax._src.api_util._shaped_abstractify_handlers",), "jax._src.core.pytype_aval_mappings"),
    Rename(("jax.core.checking_leaks",), "jax.checking_leaks"),
    Rename(("jax.core.UnshapedArray",), "jax.core.ShapedArray", is_exact=False),
    Rename(("jax.core.get_aval",), "jax.typeof"),
    Rename(("jax.interpreters.xla.abstractify",), "jax.typeof", is_exact=False),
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
        rewrite=Rewrite("_PmapFunction", form="name", is_exact=False, helper=_PMAPPED),
    ),
    Removal(
        ("jax.core.ShapedArray(named_shape=)",),
        "the call without it",
        adapter="core.named_shape_keyword",
        rewrite=Rewrite("", since=(0, 4, 31)),
    ),
    Removal(
        ("jax.core.raise_to_shaped",),
        "the abstract value itself",
        adapter="core",
        parameters="aval",
        rewrite=Rewrite("{aval}", is_exact=False),
    ),
    Removal(("jax.core.ConcreteArray",), "jax.extend.core.is_concrete", adapter="core"),
    Removal(
        ("jax.core.cur_sublevel",),
        "jax.extend.core.get_opaque_trace_state",
        adapter="core",
        rewrite=Rewrite("_trace_level(jax.extend.core.find_top_trace(()))", is_exact=False, helper=_LEVEL),
    ),
    Removal(
        ("jax.core.thread_local_state",),
        "jax.extend.core.get_opaque_trace_state",
        adapter="core",
        rewrite=Rewrite(
            "_trace_stack()",
            form="name",
            is_exact=False,
            helper=_STACK,
            members="trace_state.trace_stack.stack",
        ),
    ),
    Removal(
        ("jax.core.Trace.level",),
        "jax.extend.core.get_opaque_trace_state",
        adapter="core",
        rewrite=Rewrite("_trace_level({x})", form="name", is_exact=False, helper=_LEVEL),
    ),
    Removal(("jax.core.Unit", "jax.core.AbstractUnit"), "None", adapter="core"),
    Removal(
        ("jax.core.unit", "jax.core.unitvar", "jax.core.abstract_unit"),
        "None",
        adapter="core",
        rewrite=Rewrite("None", form="name", is_exact=False),
    ),
    Removal(("jax.core.NamedShape", "jax.core.as_named_shape"), "a tuple", adapter="core"),
    Removal(("jax.core.axis_frame",), "jax.lax.axis_size", adapter="core"),
    Removal(("jax.core.extend_axis_env",), "axis_env= of jax.make_jaxpr", adapter="core"),
    Removal(
        ("jax.core.has_opaque_dtype",),
        "jnp.issubdtype(dtype, jax.dtypes.extended)",
        adapter="core",
        parameters="x",
        rewrite=Rewrite("jax.numpy.issubdtype(jax.typeof({x}).dtype, jax.dtypes.extended)"),
    ),
    Removal(
        ("jax.core.is_opaque_dtype",),
        "jnp.issubdtype(dtype, jax.dtypes.extended)",
        adapter="core",
        parameters="dtype",
        rewrite=Rewrite("jax.numpy.issubdtype({dtype}, jax.dtypes.extended)"),
    ),
    Removal(
        ("jax.core.non_negative_dim",),
        "jax.core.max_dim(d, 0)",
        adapter="core",
        parameters="d",
        rewrite=Rewrite("jax.core.max_dim({d}, 0)"),
    ),
    Removal(
        ("jax.core.symbolic_equal_shape",),
        "==",
        adapter="core",
        parameters="s1, s2",
        rewrite=Rewrite("tuple({s1}) == tuple({s2})"),
    ),
    Removal(
        ("jax.core.Shape",),
        "Sequence[int]",
        adapter="core",
        rewrite=Rewrite("typing.Sequence[int]", form="name"),
    ),
    Removal(
        ("jax.core.Primitive.map_primitive",),
        "False",
        adapter="core",
        rewrite=Rewrite("False", form="name", is_exact=False),
    ),
    Removal(
        ("jax.core.ShapedArray.named_shape",),
        "an empty dict",
        adapter="core",
        rewrite=Rewrite("{}", form="name", is_exact=False),
    ),
    Removal(
        ("jaxlib.xla_client.Client.get_default_device_assignment",), "jax.devices()", adapter="xla_bridge"
    ),
    Removal(
        ("jax.interpreters.xla.translations_with_avals",),
        "jax.interpreters.mlir.register_lowering",
        adapter="xla",
    ),
    Removal(
        ("jax.interpreters.xla.lower_fun", "jax.interpreters.xla.lower_fun_initial_style"),
        "jax.interpreters.mlir.register_lowering",
        adapter="xla",
        parameters="fun, multiple_results=True",
        rewrite=Rewrite(
            "jax.interpreters.mlir.lower_fun({fun}, multiple_results={multiple_results})",
            is_exact=False,
            ignores=("new_style", "with_avals"),
            when=lambda given: given.keys() <= {"fun", "multiple_results", "new_style", "with_avals"},
        ),
    ),
    Removal(
        ("jax.interpreters.xla.register_translation",),
        "jax.interpreters.mlir.register_lowering",
        adapter="xla",
        parameters="prim, rule",
        rewrite=Rewrite(
            "jax.interpreters.mlir.register_lowering({rest})",
            is_exact=False,
            ignores=("initial_style",),
            when=lambda given: "lower_fun(" in given["rule"],
        ),
    ),
    Removal(
        ("jax.interpreters.xla.backend_specific_translations",),
        "jax.interpreters.mlir.register_lowering",
        adapter="xla",
        parameters="platform, primitive, rule",
        rewrite=Rewrite(
            "jax.interpreters.mlir.register_lowering({primitive}, {rule}, platform={platform})",
            is_exact=False,
            form="assignment",
            when=lambda given: "lower_fun(" in given["rule"],
        ),
    ),
    Removal(
        ("jax.interpreters.xla.translations", "jax.interpreters.xla.initial_style_translations"),
        "jax.interpreters.mlir.register_lowering",
        adapter="xla",
        parameters="primitive, rule",
        rewrite=Rewrite(
            "jax.interpreters.mlir.register_lowering({primitive}, {rule})",
            is_exact=False,
            form="assignment",
            when=lambda given: "lower_fun(" in given["rule"],
        ),
    ),
    Removal(
        ("jax.interpreters.partial_eval.trace_to_jaxpr",),
        "jax.make_jaxpr",
        adapter="partial_eval",
        rewrite=Rewrite("jax.interpreters.partial_eval.trace_to_jaxpr_nounits", form="name", is_exact=False),
    ),
    Removal(
        ("jax.interpreters.batching.not_mapped",),
        "None",
        adapter="batching",
        rewrite=Rewrite("None", form="name"),
    ),
    Removal(("jax.interpreters.masking",), "padding with jnp.where"),
]
