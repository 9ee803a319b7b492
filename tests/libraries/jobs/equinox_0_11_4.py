"""equinox 0.11.4: train an MLP with filtered transforms, save and reload its leaves."""

import os
import tempfile

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax

rs = np.random.RandomState(0)
X = rs.randn(32, 4).astype("float32")
Y = np.tanh(X @ rs.randn(4, 1)).astype("float32")

net = eqx.nn.MLP(4, 1, 16, 2, key=jax.random.PRNGKey(0))
fresh, adam = net, optax.adam(0.02)


@eqx.filter_jit
def step(net, moments):
    value, grads = eqx.filter_value_and_grad(lambda net: jnp.mean((jax.vmap(net)(X) - Y) ** 2))(net)
    updates, moments = adam.update(grads, moments)
    return eqx.apply_updates(net, updates), moments, value


moments, losses = adam.init(eqx.filter(net, eqx.is_array)), []
for _ in range(30):
    net, moments, value = step(net, moments)
    losses.append(float(value))
assert losses[-1] < losses[0] / 2, losses
with tempfile.TemporaryDirectory() as folder:
    eqx.tree_serialise_leaves(os.path.join(folder, "net.eqx"), net)
    again = eqx.tree_deserialise_leaves(os.path.join(folder, "net.eqx"), fresh)
np.testing.assert_array_equal(jax.vmap(again)(X), jax.vmap(net)(X))
print("RESULT", losses[0], losses[-1])
