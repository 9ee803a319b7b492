"""A tracer was never a DeviceArray, but it is a jax.Array. The proven rename changes the branch."""

import jax
import jax.numpy as jnp
import numpy as np


def checked_log(x):
    if isinstance(x, jnp.DeviceArray):  # validate concrete values only: JC301
        assert np.all(np.asarray(x) > 0)
    return jnp.log(x)


assert float(checked_log(jnp.ones(()))) == 0.0
assert float(jax.jit(checked_log)(jnp.ones(()))) == 0.0
