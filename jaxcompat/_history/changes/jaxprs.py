"""Jaxprs, and the binding of primitives."""

from jaxcompat._history.records import Behaviour, Record, Removal, Rewrite

CHANGES: list[Record] = [
    Removal(
        ("jax.core.CallPrimitive", "jax.core.call_impl"),
        "jax.extend.core.create_call_primitive",
        adapter="tracing",
    ),
    Removal(("jax.core.call", "jax._src.core.call"), "a plain call of the function", adapter="tracing"),
    Removal(("jax.interpreters.xla.xla_call",), "jax.jit", adapter="tracing"),
    Removal(("jax.interpreters.partial_eval.remat_call",), "jax.checkpoint", adapter="tracing"),
    Removal(("jax.core.named_call_p",), "jax.named_scope", adapter="tracing"),
    Removal(
        ("jax.interpreters.xla.xla_call_p",),
        "jax.extend.core.primitives.jit_p, whose jaxpr is the parameter 'jaxpr'",
        adapter="tracing",
        rewrite=Rewrite("jax.extend.core.primitives.jit_p", is_exact=False, form="name"),
    ),
    Removal(
        ("jax.interpreters.partial_eval.remat_call_p",),
        "jax.extend.core.primitives.remat_p, whose jaxpr is the parameter 'jaxpr'",
        adapter="tracing",
        rewrite=Rewrite("jax.extend.core.primitives.remat_p", is_exact=False, form="name"),
    ),
    Removal(
        (
            "jax.custom_derivatives.custom_jvp_call_jaxpr_p",
            "jax.custom_derivatives.custom_vjp_call_jaxpr_p",
            "jax.extend.core.primitives.custom_jvp_call_jaxpr_p",
        ),
        "custom_jvp_call_p and custom_vjp_call_p of jax.extend.core.primitives",
        adapter="tracing",
    ),
    Removal(("jax.core.extract_call_jaxpr",), "primitive.get_bind_params", adapter="tracing"),
    Removal(("jax.core.traverse_jaxpr_params",), "jax.extend.core.jaxprs_in_params", adapter="core"),
    Behaviour(
        "jaxprs.equations",
        "0.10.0",
        kind="silent",
        old="A jaxpr has the primitives and parameters of its time",
        advice="rules for today's primitives and parameters",
        functions=("jax.make_jaxpr",),
        probe="""
            closed = jax.make_jaxpr(lambda v: jax.lax.scan(lambda c, _: (c + 1, c), 0.0, v))(x)
            "linear" in closed.jaxpr.eqns[-1].params
        """,
    ),
    Behaviour(
        "jaxprs.closed_apart",
        "0.11.0",
        kind="silent",
        old="A ClosedJaxpr is no Jaxpr, and scan's equation counts its constants and its carry",
        advice="jaxpr.consts to tell a closed jaxpr, and ft_in for the inputs of a scan",
        functions=("jax.make_jaxpr",),
        probe="""
            closed = jax.make_jaxpr(jnp.sin)(x)
            closed.jaxpr is closed
        """,
    ),
    Behaviour(
        "jaxprs.jit_is_pjit",
        "0.7.0",
        kind="silent",
        old="The primitive of jit is named pjit",
        advice="the name 'jit'",
        probe="jax.make_jaxpr(jax.jit(lambda v: v + 1))(x).jaxpr.eqns[0].primitive.name",
    ),
    Behaviour(
        "jaxprs.constructors",
        "0.6.2",
        kind="refused",
        old="gensym, Var, Literal and new_jaxpr_eqn take their old arguments",
        advice="gensym() and Var(aval)",
        functions=("jax.core.gensym", "jax.extend.core.gensym"),
        probe="gensym([], '_a')(jax.core.ShapedArray((2,), x.dtype)).aval.shape",
    ),
    Behaviour(
        "jaxprs.numbered_variables",
        "0.10.2",
        kind="refused",
        old="A jaxpr's variable has a count and a suffix",
        advice="the variable itself as a key",
        probe="jax.make_jaxpr(jnp.sin)(x).jaxpr.invars[0].count >= 0",
    ),
    Behaviour(
        "jaxprs.ordered_variables",
        "0.6.0",
        kind="refused",
        old="A jaxpr's variables can be sorted, as the keys of a tree are",
        advice="a list",
        probe="jax.tree_util.tree_leaves(dict.fromkeys(jax.make_jaxpr(jnp.add)(x, x).jaxpr.invars, 1))",
    ),
    Behaviour(
        "binding.old_parameters",
        "0.11.1",
        kind="refused",
        old="JAX's primitives are bound with the parameters of their time",
        advice="the function of jax.lax that binds the primitive",
        probe="jax.lax.top_k_p.bind(x, k=2)[0]",
    ),
    Behaviour(
        "binding.bind_params_pair",
        "0.9.2",
        kind="silent",
        old="get_bind_params gives functions and parameters",
        advice="its one result",
        probe="interpreted(jax.make_jaxpr(lambda v: jnp.sin(counted(v)[0]))(x), x)",
        rewrite=Rewrite("([], {call})", when=lambda given: given["function"].endswith("get_bind_params")),
    ),
    Behaviour(
        "binding.bind_with_trace",
        "0.9.2",
        kind="refused",
        old="bind_with_trace takes no abstract values",
        advice="bind_with_trace(trace, args, avals, params)",
        probe="jax.lax.neg_p.bind_with_trace(core.find_top_trace([x]), [x], {})",
    ),
    Behaviour(
        "binding.custom_bind",
        "0.4.36",
        kind="refused",
        old="A primitive has def_custom_bind",
        advice="a subclass that overrides bind",
        probe="core.Primitive('own').def_custom_bind(abs)(-1)",
    ),
    Behaviour(
        "binding.types_without_effects",
        "0.3.6",
        kind="silent",
        old="A primitive's abstract_eval gives the types of the results alone, without the effects",
        advice="its first result",
        probe="isinstance(jax.lax.neg_p.abstract_eval(jax.core.ShapedArray((2,), x.dtype)), tuple)",
    ),
]
