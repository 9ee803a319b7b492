import jax.numpy as jnp


def count_arrays(items):
    return sum(isinstance(item, jnp.DeviceArray) for item in items)  # JC301


found = count_arrays([jnp.ones(2), "label", 3])
assert found == 1
