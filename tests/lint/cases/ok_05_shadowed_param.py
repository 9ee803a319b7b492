import jax.numpy as jnp
import numpy as np

x = jnp.ones(3)


def zero_head(x):
    y = x.copy()
    y[0] = 0
    return y


assert zero_head(np.ones(3)).tolist() == [0, 1, 1]
assert float(x.sum()) == 3.0
