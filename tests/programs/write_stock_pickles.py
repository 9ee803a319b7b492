"""Write tests/data/stock_pickles with the stock JAX that runs this: write_stock_pickles.py FOLDER."""

import os
import pickle
import sys
from pathlib import Path

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)
GRID = np.arange(6, dtype="float32").reshape(2, 3)


def wrapped(value):
    """From JAX 0.8 on, this gives one of JAX's wrappers around a host value."""
    result = jax.vjp(lambda x: x, value)[0]
    if "literals" not in type(result).__module__:
        raise TypeError("not wrapped")
    return result


MAKERS = {
    "params": lambda: {"w": jnp.array(GRID), "layers": [jnp.array(GRID > 2), ()], "step": 7},
    "int64": lambda: jnp.array([2**40 + 5, -1], jnp.int64),
    "bfloat16": lambda: jnp.array(GRID, jnp.bfloat16),
    "host_bfloat16": lambda: jax.device_get(jnp.array(GRID, jnp.bfloat16)),
    "pmap": lambda: jax.pmap(lambda row: row + 1)(GRID),
    "weak": lambda: jnp.asarray(2.0),
    "key": lambda: jax.random.key(7),
    "unsafe_rbg": lambda: jax.random.key(7, impl="unsafe_rbg"),
    "wrapped_array": lambda: wrapped(GRID),
    "wrapped_number": lambda: wrapped(2.5),
}

for name, make in MAKERS.items():
    try:
        data = pickle.dumps(make(), 4)
    except Exception as error:
        print(f"JAX {jax.__version__} cannot pickle {name}: {type(error).__name__}")
    else:
        Path(sys.argv[1], f"jax-{jax.__version__}-{name}.pkl").write_bytes(data)
