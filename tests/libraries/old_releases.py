"""A small job for a library of 2021-22: old_releases.py NAME [TEXT].

With TEXT the job is known to need something out of scope, and must fail with an error that says TEXT.
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np

X = np.linspace(-1, 1, 32, dtype="float32").reshape(16, 2)
Y = X @ np.array([2, -1], "float32")


def loss(weights):
    return jnp.mean((X @ weights - Y) ** 2)


def optax_job():
    import chex
    import optax

    optimizer, weights = optax.adam(0.1), jnp.zeros(2)
    state = optimizer.init(weights)
    for _ in range(200):
        updates, state = optimizer.update(jax.grad(loss)(weights), state)
        weights = optax.apply_updates(weights, updates)
    chex.assert_tree_all_finite(weights)
    return loss(weights)


def jraph_job():
    import jraph

    graph = jraph.GraphsTuple(X, None, np.arange(16), np.arange(16), None, np.array([16]), np.array([16]))
    batch = jraph.pad_with_graphs(jraph.batch([graph, graph]), 40, 40, 3)

    def error(weights):
        network = jraph.GraphConvolution(lambda nodes: nodes @ weights, symmetric_normalization=False)
        return jnp.mean((network(batch).nodes[:16, 0] - Y) ** 2)

    weights, gradient = jnp.zeros((2, 1)), jax.jit(jax.grad(error))
    for _ in range(200):
        weights -= 0.5 * gradient(weights)
    return error(weights)


def rlax_job():
    import rlax

    def error(q):
        return rlax.l2_loss(rlax.q_learning(q, 0, 1.0, 0.0, q))

    q = jnp.zeros(2)
    for _ in range(20):
        q -= 0.5 * jax.grad(error)(q)
    return error(q)


def tree_math_job():
    import tree_math

    vector = tree_math.Vector({"w": jnp.zeros(2)})
    for _ in range(200):
        vector = vector - 0.5 * jax.grad(lambda v: loss(v.tree["w"]))(vector)
    return loss(vector.tree["w"])


def pix_job():
    import dm_pix

    image, target = jnp.zeros((4, 4, 3)), dm_pix.rot90(jnp.linspace(0, 1, 48).reshape(4, 4, 3))
    for _ in range(50):
        image -= 10 * jax.grad(lambda guess: dm_pix.mse(dm_pix.flip_left_right(guess), target))(image)
    return dm_pix.mse(dm_pix.flip_left_right(image), target)


def haiku_job():
    import haiku as hk

    network = hk.without_apply_rng(hk.transform(lambda x: hk.Linear(1)(x)[:, 0]))
    params = network.init(jax.random.PRNGKey(0), X)
    error = jax.jit(lambda p: jnp.mean((network.apply(p, X) - Y) ** 2))
    for _ in range(200):
        params = jax.tree_multimap(lambda p, g: p - 0.3 * g, params, jax.grad(error)(params))
    return error(params)


def flax_job():
    from flax import jax_utils
    from flax import linen as nn

    network = nn.Dense(1)
    params = jax_utils.unreplicate(jax_utils.replicate(network.init(jax.random.PRNGKey(0), X)))
    error = jax.jit(lambda p: jnp.mean((network.apply(p, X)[:, 0] - Y) ** 2))
    for _ in range(200):
        params = jax.tree_map(lambda p, g: p - 0.3 * g, params, jax.grad(error)(params))
    return error(params)


def numpyro_job():
    import numpyro.distributions as dist
    from numpyro import infer, sample

    chain = infer.MCMC(infer.NUTS(lambda: sample("x", dist.Normal(0, 0.01))), num_warmup=50, num_samples=50)
    chain.run(jax.random.PRNGKey(0))
    return chain.get_samples()["x"].var()


name, *known_failure = sys.argv[1:]
try:
    final_loss = float(globals()[f"{name}_job"]())
except Exception as error:
    if not known_failure or known_failure[0] not in str(error):
        raise
    print(f"{name} fails, as documented: {error}")
else:
    assert not known_failure, f"{name} works now: update old_releases.json and the docs"
    assert final_loss < 1e-2, final_loss
    print(f"{name} works on JAX {jax.__version__}")
