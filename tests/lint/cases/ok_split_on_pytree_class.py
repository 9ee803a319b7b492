"""vmap and jit return whatever pytree the function does. This one has its own split()."""

import jax
import jax.numpy as jnp


@jax.tree_util.register_pytree_node_class
class Channels:
    def __init__(self, data):
        self.data = data

    def tree_flatten(self):
        return (self.data,), None

    @classmethod
    def tree_unflatten(cls, _, leaves):
        return cls(*leaves)

    def __rmul__(self, factor):
        return Channels(factor * self.data)

    def split(self, at):
        return Channels(self.data[..., :at]), Channels(self.data[..., at:])


def scaled_halves(batch):
    out = jax.vmap(lambda channels: 2.0 * channels)(batch)
    return out.split(1)


left, right = eval("scaled_halves")(Channels(jnp.ones((2, 3))))  # stands for a caller outside the project
assert left.data.shape == (2, 1) and right.data.shape == (2, 2)
