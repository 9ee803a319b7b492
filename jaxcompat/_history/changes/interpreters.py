"""Libraries' own traces, and the functions that the rules of primitives are written with."""

from jaxcompat._history.records import Behaviour, Record, Removal, Rewrite

CHANGES: list[Record] = [
    Removal(
        ("jax.core.new_main", "jax.core.new_base_main", "jax.core.MainTrace"),
        "jax.extend.core.set_current_trace",
        adapter="tracing",
    ),
    Removal(("jax.core.new_sublevel", "jax.core.Sublevel"), "the code without it", adapter="core"),
    Removal(
        ("jax.util.wrap_name", "jax.interpreters.xla.wrap_name", "jax.interpreters.pxla.wrap_name"),
        'f"{transform_name}({name})"',
        adapter="util",
        parameters="name, transform_name",
        rewrite=Rewrite('"%s(%s)" % ({transform_name}, {name})'),
    ),
    Removal(("jax.core.raise_as_much_as_possible",), "the value itself", adapter="tracing"),
    Removal(("jax._src.sharding_impls.is_unspecified",), "a comparison with UNSPECIFIED", adapter="core"),
    Removal(("jax.core.AxisPrimitive",), "jax.extend.core.Primitive", adapter="core"),
    Removal(("jax.core.raise_to_shaped_mappings",), "the code without it", adapter="core"),
    Removal(("jax.core.lattice_join",), "either abstract value", adapter="core"),
    Removal(("jax.core.check_valid_jaxtype",), "jax.extend.core.valid_jaxtype", adapter="core"),
    Removal(
        (
            "jax.interpreters.partial_eval.trace_to_jaxpr_final",
            "jax.interpreters.partial_eval.trace_to_jaxpr_dynamic2",
            "jax.linear_util.annotate",
            "jax.interpreters.partial_eval.debug_info",
            "jax.interpreters.partial_eval.tracing_debug_info",
            "jax._src.lax.control_flow._initial_style_jaxpr",
            "jax._src.lax.control_flow._initial_style_open_jaxpr",
            "jax._src.lax.control_flow._initial_style_jaxprs_with_common_consts",
        ),
        "jax.make_jaxpr",
        adapter="tracing",
    ),
    Removal(
        ("jax.custom_derivatives._initial_style_jaxpr",),
        "jax.make_jaxpr",
        adapter="tracing.custom_derivative_jaxpr",
    ),
    Removal(("jax.interpreters.ad.vjp",), "jax.vjp", adapter="tracing"),
    Removal(
        ("jax.interpreters.ad.instantiate_zeros_aval",), "jax.interpreters.ad.instantiate_zeros", adapter="ad"
    ),
    Removal(
        ("jax.interpreters.ad.replace_float0s", "jax.interpreters.ad.recast_to_float0"),
        "float0 tangents",
        adapter="ad",
    ),
    Removal(
        ("jax.interpreters.batching.spmd_axis_primitive_batchers",),
        "jax.interpreters.batching.fancy_primitive_batchers",
        adapter="batching",
    ),
    Removal(("jax.lib.xla_client.ops",), "jax.interpreters.mlir.register_lowering", adapter="xla_ops"),
    Removal(
        ("jax.interpreters.xla.TranslationContext", "jax.interpreters.xla.xla_destructure"),
        "jax.interpreters.mlir.register_lowering",
        adapter="xla",
    ),
    Behaviour(
        "traces.subclasses",
        "0.10.1",
        kind="refused",
        old="Subclasses of Trace and Tracer follow the protocol of their time",
        advice="Tracer.__init__(trace, aval), Trace.stage_value and jax.extend.core.set_current_trace",
        probe="""
            class Own(jax.core.Tracer):
                aval = property(lambda self: jax.core.ShapedArray((2,), x.dtype))
            Own(None).shape
        """,
    ),
    Behaviour(
        "traces.generic",
        "0.9.2",
        kind="refused",
        old="Trace takes its class of tracers in brackets",
        advice="Trace without brackets",
        probe="""
            class Own(jax.core.Trace[jax.core.Tracer]):
                pass
            issubclass(Own, jax.core.Trace)
        """,
        rewrite=Rewrite("{x}", when=lambda given: given["x"].endswith("Trace") and not given["function"]),
    ),
    Behaviour(
        "traces.tracers_are_arrays",
        "0.8.2",
        kind="silent",
        old="The class of a tracer is a subclass of jax.Array",
        advice="isinstance, or a second registration for jax.core.Tracer",
        probe="jax.jit(lambda v: issubclass(type(v), jax.Array))(x)",
    ),
    Behaviour(
        "interpreters.debug_info",
        "0.5.1",
        kind="refused",
        old="wrap_init and the functions that trace need no debug_info",
        advice="debug_info=jax.api_util.debug_info(...)",
        functions=("jax._src.linear_util.wrap_init", "jax.interpreters.partial_eval.abstract_eval_fun"),
        probe="linear_util.wrap_init(abs).call_wrapped(-1)",
    ),
    Behaviour(
        "interpreters.tracked_attributes",
        "0.7.0",
        kind="silent",
        old="The private trace_to_jaxpr_dynamic has a fourth result",
        advice="three results",
        functions=("jax._src.interpreters.partial_eval.trace_to_jaxpr_dynamic",),
        probe="len(partial_eval.trace_to_jaxpr_dynamic(wrap_init(list), []))",
    ),
    Behaviour(
        "interpreters.transformations_close",
        "0.4.36",
        kind="silent",
        old="An error ends the with blocks of a linear_util transformation at once",
        advice="transformation2",
        functions=("jax.extend.linear_util.transformation", "jax.extend.linear_util.transformation_with_aux"),
        probe="""
            ended = []
            @linear_util.transformation
            def guarded():
                try:
                    yield (), {}
                finally:
                    ended.append(True)
            try:
                guarded(wrap_init(lambda: 1 / 0)).call_wrapped()
            except ZeroDivisionError:
                has_ended = bool(ended)
            has_ended
        """,
    ),
    Behaviour(
        "interpreters.batching_axis",
        "0.4.36",
        kind="refused",
        old="The functions that batch take an axis's size and name",
        advice="the axis_data that a rule in fancy_primitive_batchers is given",
        functions=("jax.interpreters.batching.batch_subtrace", "jax.interpreters.batching.batch_jaxpr_axes"),
        probe="""
            closed = jax.make_jaxpr(jnp.sin)(x)
            batching.batch_jaxpr(closed, 2, [True], True, None, None, batching.BatchTrace)[1]
        """,
    ),
    Behaviour(
        "interpreters.batching_helpers",
        "0.10.0",
        kind="refused",
        old="The helpers of batching rules take their old arguments, and a rule can be looked up",
        advice="today's arguments, and fancy_primitive_batchers to look a rule up",
        functions=("jax.interpreters.batching.broadcast", "jax.interpreters.batching.defreducer"),
        probe="batching.broadcast(x, 2, 0)",
    ),
    Behaviour(
        "interpreters.jvp_of_wrapped",
        "0.10.2",
        kind="refused",
        old="ad.jvp and ad.linearize take a WrappedFun",
        advice="jax.jvp or jax.linearize",
        functions=("jax.interpreters.ad.jvp", "jax.interpreters.ad.linearize"),
        probe="ad.jvp(wrap_init(lambda v: [2 * v])).call_wrapped([x], [x])[1]",
    ),
    Behaviour(
        "interpreters.backward_pass",
        "0.7.1",
        kind="refused",
        old="backward_pass takes reduce_axes",
        advice="the call without it",
        functions=("jax.interpreters.ad.backward_pass",),
        probe="""
            closed = jax.make_jaxpr(jax.lax.neg)(x)
            ad.backward_pass(closed.jaxpr, (), False, [], [ad.UndefinedPrimal(closed.in_avals[0])], [x])
        """,
    ),
    Behaviour(
        "interpreters.zero_from_value",
        "0.9.1",
        kind="refused",
        old="Zero has from_value and from_primal_value",
        advice="Zero(jax.typeof(x).to_tangent_aval())",
        probe="ad.Zero.from_value(x).aval.shape",
    ),
    Behaviour(
        "interpreters.wrapped_by_hand",
        "0.4.36",
        kind="refused",
        old="A WrappedFun is made from a function, its transforms and their stores",
        advice="wrap_init and wrap",
        probe="""
            import inspect
            unused = [None] * (len(inspect.signature(linear_util.WrappedFun).parameters) - 4)
            linear_util.WrappedFun(abs, (), (), (), *unused[:2]).call_wrapped(-1)
        """,
    ),
]
