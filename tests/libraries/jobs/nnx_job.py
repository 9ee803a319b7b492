"""Train a model with batch norm and dropout through flax.nnx, and stack layers with vmap."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

rs = np.random.RandomState(0)
X = rs.randn(32, 4).astype("float32")
Y = np.tanh(X @ rs.randn(4, 1)).astype("float32")


class Net(nnx.Module):
    def __init__(self, rngs):
        self.first, self.last = nnx.Linear(4, 16, rngs=rngs), nnx.Linear(16, 1, rngs=rngs)
        self.norm, self.drop = nnx.BatchNorm(16, rngs=rngs), nnx.Dropout(0.1, rngs=rngs)

    def __call__(self, x):
        return self.last(self.drop(nnx.gelu(self.norm(self.first(x)))))


@nnx.jit
def step(net, optimizer):
    loss, grads = nnx.value_and_grad(lambda net: jnp.mean((net(X) - Y) ** 2))(net)
    optimizer.update(grads)
    return loss


net = Net(nnx.Rngs(0))
optimizer = nnx.Optimizer(net, optax.adam(0.02))
losses = [float(step(net, optimizer)) for _ in range(40)]
assert losses[-1] < losses[0] / 2
stacked = nnx.vmap(lambda key: nnx.Linear(4, 4, rngs=nnx.Rngs(key)))(jax.random.split(jax.random.key(0), 3))
assert stacked.kernel.value.shape == (3, 4, 4)
print("RESULT", losses[0], losses[-1])
