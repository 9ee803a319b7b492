"""One process of a job: cluster_worker.py PORT COUNT INDEX FOLDER (save | restore | foreign)."""

import copy
import pickle
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import jaxcompat
from jaxcompat import testing

jaxcompat.install()
port, count, index = map(int, sys.argv[1:4])
folder, action = Path(sys.argv[4]), sys.argv[5]
address = f"127.0.0.1:{port}"
# Gloo would listen on the machine's own address, and nothing here needs a collective.
if jax.config.values.get("jax_cpu_collectives_implementation") == "gloo":
    jax.config.update("jax_cpu_collectives_implementation", None)
jax.distributed.initialize(
    address, count, index, coordinator_bind_address=address, initialization_timeout=120
)
mesh = Mesh(np.array(jax.devices()).reshape(count, 2), ("process", "local"))
GRID = np.arange(64, dtype="float32").reshape(8, 8)


def spread(value, *spec):
    return jax.make_array_from_callback(
        value.shape, NamedSharding(mesh, PartitionSpec(*spec)), value.__getitem__
    )


state = {
    "rows": spread(GRID, "process"),
    "blocks": spread(GRID, "process", "local"),
    "replicated": spread(GRID),
    "keys": jax.random.wrap_key_data(spread(np.arange(16, dtype="uint32").reshape(8, 2), "process")),
}
own, other = folder / f"part{index}", folder / f"part{(index + 1) % count}"

if action == "save":
    for result in (copy.deepcopy(state), jaxcompat.copy(state), pickle.loads(pickle.dumps(state))):
        testing.assert_same(result, state)
        assert not any(array.is_fully_addressable for array in result.values())
    jaxcompat.dump({**state, "mesh": mesh, "writer": index}, own)
    jaxcompat.dump({**state, "rows": spread(GRID + 1, "process")}, folder / f"later{index}")
    jaxcompat.dump({**state, "replicated": spread(GRID + index)}, folder / f"diverged{index}")
    jaxcompat.dump({**state, "step": 100}, folder / f"early{index}")
    jaxcompat.dump({**state, "step": 200}, folder / f"restarted{index}")
    jaxcompat.dump({**state, "step": jax.numpy.array(200)}, folder / f"counted{index}")
    jaxcompat.dump(state["replicated"], folder / f"replicated{index}")
    with pytest.raises(jaxcompat.PlacementError, match=r"tree\['rows'\] spans several processes"):
        jaxcompat.to_host(state)
elif action == "restore":
    loaded = jaxcompat.load(own, on_missing="raise")
    assert (loaded.pop("mesh"), loaded.pop("writer")) == (mesh, index)
    testing.assert_same(loaded, state)
    # This cut needs no block of another process.
    blocks = {"rows": state["blocks"]}
    testing.assert_same(jaxcompat.load(own, like=blocks), blocks)
    with pytest.raises(jaxcompat.PlacementError, match="only the part"):
        jaxcompat.load(own, like={"rows": state["replicated"]})
    with pytest.raises(jaxcompat.PlacementError, match="different checkpoints"):
        jaxcompat.load(folder / f"{'later' if index else 'part'}{index}")
    # The same step loads again after that, and so does another one.
    for name in ("part", "later"):
        jaxcompat.load(folder / f"{name}{index}")
    # This run has counted its arrays as the run that saved them did.
    jaxcompat.dump(state, folder / f"again{index}")
    with pytest.raises(jaxcompat.PlacementError, match="different checkpoints"):
        jaxcompat.load(folder / f"{'again' if index else 'part'}{index}")
    with pytest.raises(jaxcompat.PlacementError, match="own file"):
        jaxcompat.load(other)
else:
    with pytest.raises(jaxcompat.PlacementError, match="same topology"):
        jaxcompat.load(folder / f"part{index % 2}")
jax.distributed.shutdown()
