import jax.numpy as jnp
import numpy as np


class Cart:
    def step(self, push):
        if not isinstance(push, np.ndarray):
            raise TypeError("unsupported action")
        return float(push.sum())


def rollout(env, policy):
    return sum(env.step(policy(np.zeros(2))) + 1 for _ in range(3))


total = rollout(Cart(), lambda obs: jnp.tanh(obs).copy())  # JC101
assert total == 3.0
