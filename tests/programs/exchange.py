"""Write or verify files for passing between JAX versions: exchange.py (write | verify) FOLDER.

A file maps names to pickles, so that a reader can pass over the dtypes that it lacks.
"""

import pickle
import sys
import warnings
from pathlib import Path

import jax
import numpy as np

import jaxcompat
from jaxcompat._jax import dtypes, era, keys, samples

CPUS = jax.devices("cpu")
GRID = np.arange(32).reshape(4, 8) % 7 - 3
DTYPES = ("float32", "int64", "bool", "complex64", "bfloat16", "float8_e4m3fn", "int4")
# The device ids that each sample must come back on.
DEVICES = {"committed": [3], "pmap": [0, 1, 2, 3], "mesh": [7, 6, 5, 4], "pinned": [1], "key": [2]}


def has(name):
    if name == "key":
        return keys.SUPPORTED
    return name not in DTYPES or name in [dtype.name for dtype in samples.dtypes_on(CPUS[0])]


def write(folder):
    floats = GRID.astype("float32")
    found = {
        name: samples.uncommitted(GRID.astype(dtypes.by_name(name)), CPUS[0]) for name in DTYPES if has(name)
    }
    found["committed"] = jax.device_put(floats, CPUS[3])
    found["pmap"] = jax.pmap(lambda row: row + 0, devices=CPUS[:4])(floats)
    if samples.HAS_SHARDINGS:
        found["mesh"] = jax.device_put(floats, samples.named_sharding(CPUS[::-1], (2, 2), [None, "x"]))
    if "pinned_host" in samples.special_memories(CPUS[1]):
        found["pinned"] = jax.device_put(floats, era.single(CPUS[1], "pinned_host"))
    if has("key"):
        found["key"] = jax.device_put(jax.random.key(7), CPUS[2])
    data = pickle.dumps({name: jaxcompat.dumps(array) for name, array in found.items()}, 4)
    (folder / f"jax-{jax.__version__}.pkl").write_bytes(data)


def verify(path, weights_only=False):
    for name, data in pickle.loads(path.read_bytes()).items():
        if not has(name):
            continue
        with warnings.catch_warnings():
            warnings.simplefilter("ignore" if name == "pinned" else "error", jaxcompat.PlacementWarning)
            array = jaxcompat.loads(data, weights_only=weights_only)
        assert [device.id for device, _, _ in era.shards(keys.unwrap(array))] == DEVICES.get(name, [0]), name
        if name == "key":
            assert array.dtype == jax.random.key(0).dtype and jaxcompat.to_host(array).tolist() == [0, 7]
        else:
            dtype = dtypes.by_name(name if name in DTYPES else "float32")
            assert array.dtype == dtype and np.array_equal(np.asarray(array), GRID.astype(dtype)), name


if __name__ == "__main__":
    action, folder = sys.argv[1], Path(sys.argv[2])
    if action == "write":
        write(folder)
    else:
        paths = sorted(folder.glob("*.pkl"))
        for path in paths:
            verify(path)
        print(f"JAX {jax.__version__} read {len(paths)} files")
