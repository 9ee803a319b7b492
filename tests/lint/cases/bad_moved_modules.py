import jax.numpy as jnp
from jax import linear_util  # JC301
from jax.core import Primitive  # JC301
from jax.experimental import optimizers, stax  # JC301

init, update, get = optimizers.sgd(0.5)  # JC301
assert get(update(0, jnp.ones(1), init(jnp.ones(1))))[0] == 0.5
assert linear_util.wrap_init and Primitive("p").name == "p" and stax.Dense  # JC301
