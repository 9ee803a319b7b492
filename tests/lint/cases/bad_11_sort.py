import copy

import jax.numpy as jnp

latencies = jnp.array([30, 10, 20])
ranked = copy.copy(latencies)  # JC102
ranked.sort()
assert ranked.tolist() == [10, 20, 30]
