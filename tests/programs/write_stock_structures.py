"""Write tests/data/stock_structures with the stock JAX that runs this: write_stock_structures.py FOLDER."""

import collections
import pickle
import sys
from pathlib import Path

import jax
import numpy as np

MAKERS = {
    "tree": lambda: jax.tree_util.tree_structure({"a": [1, None, (2,)], "b": collections.OrderedDict(x=1)}),
    "struct": lambda: jax.ShapeDtypeStruct((2, 3), np.dtype("float32")),
    "precision": lambda: jax.lax.Precision.HIGH,
    "mode": lambda: jax.lax.GatherScatterMode.CLIP,
    "algorithm": lambda: jax.lax.RandomAlgorithm.RNG_PHILOX,
    "scalar_type": lambda: jax.numpy.float32,
    "function": lambda: jax.nn.gelu,
}

if __name__ == "__main__":
    found = {}
    for name, make in MAKERS.items():
        try:
            found[name] = pickle.dumps(make(), 4)
        except TypeError:
            print(f"JAX {jax.__version__} cannot pickle {name}")
    Path(sys.argv[1], f"jax-{jax.__version__}.pkl").write_bytes(pickle.dumps(found, 4))
