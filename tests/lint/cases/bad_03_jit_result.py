import jax
import numpy as np


@jax.jit
def squared(v):
    return v * v


shifted = squared(np.arange(4.0)).copy() - 2  # JC101
shifted[shifted < 0] = 0
assert shifted.tolist() == [0, 0, 2, 7]
