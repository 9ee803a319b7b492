"""Custom derivatives, jaxprs and custom transformations."""

from jaxcompat._history.records import Behaviour, Record, Removal

CHANGES: list[Record] = [
    Removal(("jax.experimental.loops",), "jax.lax.scan and jax.lax.while_loop"),
    Removal(("jax.experimental.callback",), "jax.experimental.checkify, or an interpreter of jaxprs"),
    Removal(("jax.interpreters.invertible_ad", "jax.defvjp", "jax.defvjp_all"), "jax.custom_vjp"),
    Removal(
        ("jax.lib.xla_client.ops", "jax.lib.xla_client.XlaBuilder"), "jax.interpreters.mlir.register_lowering"
    ),
    Removal(("jax.core.new_main", "jax.core.MainTrace"), "jax.extend.core.set_current_trace"),
    Removal(("jax.core.named_call_p",), "jax.named_scope"),
    Removal(("jax.custom_transforms", "jax.defjvp", "jax.defjvp_all"), "jax.custom_jvp"),
    Behaviour(
        "primitives.jax_ad",
        "0.4.14",
        kind="refused",
        old="jax.ad holds the rules of differentiation",
        advice="jax.interpreters.ad",
        probe="jax.lax.sin_p in jax.ad.primitive_jvps",
    ),
    Behaviour(
        "primitives.variables",
        "0.6.2",
        kind="refused",
        old="gensym takes jaxprs and a suffix",
        advice="gensym()",
        functions=("jax.core.gensym", "jax.extend.core.gensym"),
        probe="gensym([], '_a')(jax.core.ShapedArray((2,), x.dtype)).aval.shape",
    ),
    Behaviour(
        "transformations.integer_tangents",
        "0.4.34",
        kind="refused",
        old="A custom_jvp rule takes and gives integers as the tangents of integers",
        advice="float0 tangents",
        functions=("jax.custom_jvp",),
        probe="jax.jvp(counted, (x,), (x,))[1][0]",
    ),
    Behaviour(
        "primitives.unhashable_parameters",
        "0.7.0",
        kind="refused",
        old="A primitive's parameters need no hash",
        advice="hashable parameters",
        probe="jax.jit(lambda v: scaled.bind(v, factors=[2.0]))(x)",
    ),
    Behaviour(
        "primitives.wrap_init_alone",
        "0.5.1",
        kind="refused",
        old="The private wrap_init needs no debug_info",
        advice="jax.extend.linear_util.wrap_init",
        functions=("jax._src.linear_util.wrap_init",),
        probe="linear_util.wrap_init(abs).call_wrapped(-1)",
    ),
    Behaviour(
        "primitives.bind_params_pair",
        "0.9.2",
        kind="silent",
        old="get_bind_params gives functions and parameters",
        advice="its one result",
        probe="interpreted(jax.make_jaxpr(lambda v: jnp.sin(counted(v)[0]))(x), x)",
    ),
    Behaviour(
        "primitives.ordered_variables",
        "0.6.0",
        kind="refused",
        old="A jaxpr's variables can be sorted, as the keys of a tree are",
        advice="a list",
        probe="jax.tree_util.tree_leaves(dict.fromkeys(jax.make_jaxpr(jnp.add)(x, x).jaxpr.invars, 1))",
    ),
]
