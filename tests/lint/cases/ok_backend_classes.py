"""One backend is picked by name, and converts only its own arrays. The fix turns a view into a copy."""

import jax.numpy as jnp
import numpy as np


class NumpyBackend:
    def ones(self):
        return np.ones(2)

    def convert(self, values):
        return np.asarray(values)


class JaxBackend:
    def ones(self):
        return jnp.ones(2)

    def convert(self, values):
        return jnp.asarray(values)


def get_backend(name):
    if name == "numpy":
        return NumpyBackend()
    return JaxBackend()


backend = get_backend("numpy")
mine = backend.ones()
view = backend.convert(mine)
view[0] = 0
assert mine[0] == 0
