import copy

import jax.numpy as jnp

online = {"layer": {"w": jnp.ones(2)}, "step": 0}
target = copy.deepcopy(online)
target["step"] += 1
target["layer"]["w"] = target["layer"]["w"] * 0.5
assert target["layer"]["w"].tolist() == [0.5, 0.5]
assert online["step"] == 0
