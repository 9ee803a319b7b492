import pickle

import jax.numpy as jnp

blob = pickle.dumps(jnp.eye(2))
restored = pickle.loads(blob)  # JC103
restored[0, 1] = 5
assert restored.tolist() == [[1, 5], [0, 1]]
