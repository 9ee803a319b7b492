"""Libraries' own primitives, and the transformations that are gone."""

from jaxcompat._history.records import Behaviour, Record, Removal, SplitModule

CHANGES: list[Record] = [
    SplitModule(("jax.experimental.loops",), "jax.lax.scan and jax.lax.while_loop"),
    Removal(("jax.experimental.loops.Scope",), "jax.lax.scan and jax.lax.while_loop", adapter="tracing"),
    Removal(("jax.experimental.callback",), "jax.experimental.checkify, or an interpreter of jaxprs"),
    Removal(("jax.interpreters.invertible_ad", "jax.defvjp", "jax.defvjp_all"), "jax.custom_vjp"),
    Removal(("jax.lib.xla_client.XlaBuilder",), "jax.interpreters.mlir.register_lowering"),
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
        "primitives.unhashable_parameters",
        "0.7.0",
        kind="refused",
        old="A primitive's parameters need no hash",
        advice="hashable parameters",
        probe="jax.jit(lambda v: scaled.bind(v, factors=[2.0]))(x)",
    ),
]
