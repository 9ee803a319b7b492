"""A checkpoint with one of everything, as fixtures of a format version: whole_state.py FOLDER.

Run it with the release that writes that version.
"""

import collections
import sys
from pathlib import Path

import jax
import numpy as np

import jaxcompat

GRID = np.arange(1024, dtype="float32").reshape(4, 256)


def state():
    devices = jax.devices("cpu")
    tied = jax.device_put(GRID, devices[1])
    return {
        "tied": [tied, tied],
        "pmap": jax.pmap(lambda row: row + 0, devices=devices[:2])(GRID[:2]),
        "small": jax.device_put(GRID[0, :3].astype(jax.numpy.bfloat16), devices[2]),
        "host": [GRID, np.asfortranarray(GRID[:2, :3]), np.zeros((0, 2)), np.int8(3), np.array(["ab"])],
        "plain": collections.OrderedDict(step=7, name="run", rate=0.5, tags={"a"}, raw=b"\0\1"),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    jaxcompat.dump(state(), folder / "state.pkl")
    jaxcompat.dump(state(), folder / "state.pkl.gz")
    jaxcompat.dump(jax.device_put(np.tile(GRID, (100, 1))), folder / "large.pkl.gz")
    jaxcompat.dump(state(), folder / "portable.pkl.gz", portable=True)
