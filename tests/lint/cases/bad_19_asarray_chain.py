import copy

import jax.numpy as jnp
import numpy as np

mask = jnp.zeros(4, dtype=bool)
visited = np.asarray(copy.deepcopy(mask))  # JC201
visited[2] = True
assert visited.tolist() == [False, False, True, False]
