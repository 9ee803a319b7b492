"""orbax-checkpoint 0.5.20: a manager keeps the newest steps and restores them."""

import tempfile

import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp

with tempfile.TemporaryDirectory() as folder:
    manager = ocp.CheckpointManager(folder, options=ocp.CheckpointManagerOptions(max_to_keep=2))
    for step in range(3):
        manager.save(step, args=ocp.args.StandardSave({"w": jnp.arange(4.0) + step}))
    manager.wait_until_finished()
    assert sorted(manager.all_steps()) == [1, 2]
    tree = manager.restore(2, args=ocp.args.StandardRestore({"w": jnp.zeros(4)}))
    np.testing.assert_array_equal(tree["w"], np.arange(4.0) + 2)
