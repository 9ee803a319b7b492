"""The NumPy fallback is defined only when JAX is not in use."""

import os

if os.environ.get("MY_BACKEND") != "numpy":
    import jax.numpy as xp

    def assign(values, where, new):
        return values.at[where].set(new)

else:
    import numpy as xp

    def assign(values, where, new):
        values = values.copy()
        values[where] = new
        return values


assert assign(xp.zeros(2), 0, 1.0).tolist() == [1.0, 0.0]
