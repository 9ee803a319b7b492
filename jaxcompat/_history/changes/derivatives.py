"""Custom derivatives, rematerialisation and control flow."""

from jaxcompat._history.records import Behaviour, Record, Removal, Rewrite

CHANGES: list[Record] = [
    Removal(
        ("jax.custom_transpose.custom_transpose",),
        "jax.custom_derivatives.linear_call",
        adapter="custom_transpose",
    ),
    Removal(
        ("jax._src.lax.control_flow.for_loop.for_loop", "jax._src.lax.control_flow.for_loop.scan"),
        "jax.lax.scan or jax.lax.fori_loop",
        adapter="for_loop",
    ),
    Behaviour(
        "derivatives.integer_tangents",
        "0.4.34",
        kind="refused",
        old="A custom_jvp rule takes and gives integers as the tangents of integers",
        advice="float0 tangents",
        functions=("jax.custom_jvp",),
        probe="jax.jvp(counted, (x,), (x,))[1][0]",
    ),
    Behaviour(
        "derivatives.traced_nondiff_arguments",
        "0.4.4",
        kind="refused",
        old="Under jit, an argument in custom_jvp's nondiff_argnums may be traced",
        advice="an ordinary argument, whose tangent the rule ignores",
        functions=("jax.custom_jvp",),
        probe="""
            scale = jax.custom_jvp(lambda k, v: k * v, nondiff_argnums=(0,))
            scale.defjvp(lambda k, primals, tangents: (k * primals[0], k * tangents[0]))
            jax.grad(jax.jit(scale), 1)(2.0, 3.0)
        """,
    ),
    Behaviour(
        "derivatives.cotangent_shapes",
        "0.4.26",
        kind="refused",
        old="A custom_vjp rule may give a cotangent of another shape than its argument's",
        advice="None for a cotangent that is zero or unused",
        functions=("jax.custom_vjp",),
        probe="""
            scale = jax.custom_vjp(lambda v, s: v * s)
            scale.defvjp(lambda v, s: (v * s, s), lambda s, g: (g * s, 0.0))
            jax.grad(lambda v: scale(v, x).sum())(x)
        """,
    ),
    Behaviour(
        "derivatives.concrete_remat",
        "0.3.16",
        kind="refused",
        old="With concrete=True, a function under remat can branch on its arguments",
        advice="static_argnums=",
        functions=("jax.checkpoint", "jax.remat"),
        probe="jax.grad(jax.checkpoint(lambda v: v * 2 if v > 0 else v, concrete=True))(1.0)",
    ),
    Behaviour(
        "control_flow.arrays_out",
        "0.6.0",
        kind="silent",
        old="A loop gives an array for a Python or NumPy value that it leaves unchanged",
        advice="jnp.asarray on the initial value",
        functions=("jax.lax.scan", "jax.lax.while_loop", "jax.lax.fori_loop"),
        probe="hasattr(jax.lax.scan(lambda c, v: (c, v), 0.0, x)[0], 'at')",
        rewrite=Rewrite("jax.tree_util.tree_map(jax.numpy.asarray, {call})"),
    ),
    Behaviour(
        "control_flow.linear_operands",
        "0.4.31",
        kind="refused",
        old="cond takes linear=",
        advice="the call without it",
        functions=("jax.lax.cond",),
        probe="jax.lax.cond(True, jnp.negative, jnp.abs, x, linear=(False,))",
    ),
]
