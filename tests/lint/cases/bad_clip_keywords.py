import jax.numpy as jnp

assert jnp.clip(jnp.arange(4.0), a_min=1, a_max=2).tolist() == [1, 1, 2, 2]  # JC305
