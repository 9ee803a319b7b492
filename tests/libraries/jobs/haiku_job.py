"""dm-haiku: train with state and dropout, unroll an LSTM, use hk.scan and hk.remat, pickle."""

import pickle

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
import optax

rs = np.random.RandomState(0)
X = rs.randn(32, 4).astype("float32")
Y = np.tanh(X @ rs.randn(4, 1)).astype("float32")


def forward(x, train):
    x = hk.Flatten()(hk.Conv1D(2, 3)(x[..., None]))
    x = jax.nn.relu(hk.BatchNorm(True, True, 0.9)(hk.Linear(16)(x), train))
    if train:
        x = hk.dropout(hk.next_rng_key(), 0.1, x)
    return hk.nets.MLP([8, 1])(x)


net = hk.transform_with_state(forward)
params, state = net.init(jax.random.PRNGKey(0), X, True)
adam = optax.adam(0.02)


@jax.jit
def step(params, state, moments, key):
    def loss(params):
        out, new = net.apply(params, state, key, X, True)
        return jnp.mean((out - Y) ** 2), new

    (value, state), grads = jax.value_and_grad(loss, has_aux=True)(params)
    updates, moments = adam.update(grads, moments)
    return optax.apply_updates(params, updates), state, moments, value


moments, losses, keys = adam.init(params), [], hk.PRNGSequence(1)
for _ in range(30):
    params, state, moments, value = step(params, state, moments, next(keys))
    losses.append(float(value))
assert losses[-1] < losses[0] / 2, losses
print("RESULT", losses[0], losses[-1])
again = pickle.loads(pickle.dumps((params, state)))
predict = jax.jit(lambda p, s: net.apply(p, s, None, X, False)[0])
np.testing.assert_array_equal(predict(*again), predict(params, state))


def recurrent(xs):
    core = hk.LSTM(3)
    a, _ = hk.dynamic_unroll(core, xs, core.initial_state(None))
    b, _ = hk.static_unroll(core, xs, core.initial_state(None))
    _, c = hk.scan(lambda s, x: core(x, s)[::-1], core.initial_state(None), xs)
    return a, b, c, hk.remat(lambda x: hk.Linear(2)(x))(xs)


rnn = hk.without_apply_rng(hk.transform(recurrent))
a, b, c, _ = jax.jit(rnn.apply)(jax.jit(rnn.init)(jax.random.PRNGKey(2), X[:3]), X[:3])
np.testing.assert_allclose(a, b, atol=1e-5)
np.testing.assert_allclose(a, c, atol=1e-5)
