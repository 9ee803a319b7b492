"""Objects that are not arrays, and that JAX used to take for arrays everywhere."""

from jaxcompat._history.records import Behaviour, Record

CHANGES: list[Record] = [
    Behaviour(
        "protocols.jax_array",
        "0.8.0",
        kind="refused",
        old="An object with __jax_array__ can be passed to a jitted function or a primitive",
        advice="jnp.asarray on it first",
        probe="""
            class Weight:
                def __jax_array__(self):
                    return x
            slope = jax.grad(jax.jit(jnp.sum))(Weight())
            jax.jit(lambda v: v * 3)(Weight()), jax.lax.add(Weight(), x), jnp.sin(Weight()), slope
        """,
    ),
]
