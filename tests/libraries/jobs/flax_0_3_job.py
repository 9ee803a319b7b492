"""flax: train a small net with batch norm and dropout, scan and attend, save and reload."""

import flax
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax.training import train_state

rs = np.random.RandomState(0)
X = rs.randn(32, 4).astype("float32")
Y = np.tanh(X @ rs.randn(4, 1)).astype("float32")


class Net(nn.Module):
    @nn.compact
    def __call__(self, x, train):
        x = nn.Conv(2, (3,))(x[..., None]).reshape(len(x), -1)
        x = nn.BatchNorm(use_running_average=not train)(nn.Dense(16)(x))
        x = nn.Dropout(0.1, deterministic=not train)(nn.gelu(x))
        return nn.Dense(1)(x)


net = Net()
variables = net.init(jax.random.PRNGKey(0), X, False)
state = train_state.TrainState.create(apply_fn=net.apply, params=variables["params"], tx=optax.adam(0.02))


@jax.jit
def step(state, stats, key):
    def loss(params):
        out, new = net.apply(
            {"params": params, "batch_stats": stats}, X, True, rngs={"dropout": key}, mutable=["batch_stats"]
        )
        return jnp.mean((out - Y) ** 2), new["batch_stats"]

    (value, stats), grads = jax.value_and_grad(loss, has_aux=True)(state.params)
    return state.apply_gradients(grads=grads), stats, value


stats, losses = variables["batch_stats"], []
for key in jax.random.split(jax.random.PRNGKey(1), 30):
    state, stats, value = step(state, stats, key)
    losses.append(float(value))
assert losses[-1] < losses[0] / 2, losses
print("RESULT", losses[0], losses[-1])


def same(a, b):
    a, b = jax.tree_util.tree_leaves(a), jax.tree_util.tree_leaves(b)
    assert len(a) == len(b) > 0
    for left, right in zip(a, b):
        np.testing.assert_array_equal(left, right)


same(
    flax.serialization.from_bytes(variables["params"], flax.serialization.to_bytes(state.params)),
    state.params,
)


class Cell(nn.Module):
    @nn.compact
    def __call__(self, carry, x):
        carry = jnp.tanh(nn.Dense(4)(x) + carry)
        return carry, carry


rnn = nn.scan(Cell, variable_broadcast="params", split_rngs={"params": False})()
weights = rnn.init(jax.random.PRNGKey(2), jnp.zeros(4), X)
last, _ = rnn.apply(weights, jnp.zeros(4), X)
dense, want = weights["params"]["Dense_0"], np.zeros(4)
for row in X:
    want = np.tanh(row @ np.asarray(dense["kernel"]) + np.asarray(dense["bias"]) + want)
np.testing.assert_allclose(last, want, atol=1e-4)

attend = nn.remat(nn.SelfAttention)(num_heads=2, deterministic=True)
weights = attend.init(jax.random.PRNGKey(3), X[None])
grads = jax.jit(jax.grad(lambda w: attend.apply(w, X[None]).sum()))(weights)
assert all(np.isfinite(g).all() for g in jax.tree_util.tree_leaves(grads))

optimizer = flax.optim.Momentum(0.1).create({"w": jnp.ones(2)})
np.testing.assert_allclose(optimizer.apply_gradient({"w": jnp.ones(2)}).target["w"], 0.9, rtol=1e-6)
