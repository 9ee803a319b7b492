"""Setting an option through FLAGS."""

import jax.numpy as jnp
from jax.config import config  # JC301

config.FLAGS.jax_enable_x64 = True  # JC301
assert jnp.ones(1).dtype == jnp.float64
