"""optax: Adam against NumPy, then a clipped, scheduled chain and other optimisers."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import optax

rs = np.random.RandomState(0)
X = rs.randn(32, 4).astype("float32")
Y = np.tanh(X @ rs.randn(4, 1)).astype("float32")


def loss(params):
    return jnp.mean(optax.huber_loss(X @ params["w"], Y))


def fit(tx, steps):
    @jax.jit
    def step(params, state):
        updates, state = tx.update(jax.grad(loss)(params), state, params)
        return optax.apply_updates(params, updates), state

    params = {"w": jnp.full((4, 1), 0.5)}
    state = tx.init(params)
    for _ in range(steps):
        params, state = pickle.loads(pickle.dumps(step(params, state)))
    return params


w, m, v = np.full((4, 1), 0.5), 0, 0
for t in range(1, 6):
    g = X.T @ np.clip(X @ w - Y, -1, 1) / len(X)
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    w = w - 0.05 * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
np.testing.assert_allclose(fit(optax.adam(0.05), 5)["w"], w, atol=1e-4)

start = float(loss({"w": jnp.full((4, 1), 0.5)}))
schedule = optax.warmup_cosine_decay_schedule(0.0, 0.1, 3, 40)
chain = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(schedule))
others = [optax.lamb(0.1), optax.noisy_sgd(0.3), optax.MultiSteps(optax.sgd(0.3), 2)]
ends = [float(loss(fit(tx, 30))) for tx in [chain, *others]]
assert max(ends) < start / 2, (start, ends)
print("RESULT", *ends)
