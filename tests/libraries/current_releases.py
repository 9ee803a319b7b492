"""Today's flax, optax and equinox train, deep-copy and pickle under the layer, and use nothing restored."""

import jaxcompat.auto  # noqa: I001  (first, as in a user's program)

import copy
import importlib.metadata
import pickle
import warnings

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from flax import jax_utils, linen, nnx

from jaxcompat import testing

X = jnp.linspace(-1, 1, 32).reshape(16, 2)
Y = X @ jnp.array([[2.0], [-1.0]])


def train(params, apply):
    def loss(params):
        return jnp.mean((apply(params, X) - Y) ** 2)

    @jax.jit
    def step(params, state):
        updates, state = optimizer.update(jax.grad(loss)(params), state, params)
        return optax.apply_updates(params, updates), state

    optimizer = optax.adamw(0.1)
    both = jax.device_put((params, optimizer.init(params)), jax.devices()[1])
    for _ in range(200):
        both = step(*both)
    assert loss(both[0]) < 1e-2
    for twin in (
        copy.deepcopy(both),
        pickle.loads(pickle.dumps(both)),
        jaxcompat.loads(jaxcompat.dumps(both)),
    ):
        testing.assert_same(jax.tree.leaves(step(*twin)), jax.tree.leaves(step(*both)))
    return both[0]


with warnings.catch_warnings():
    warnings.filterwarnings("error", ".*jaxcompat keeps it working")
    dense = linen.Dense(1)
    train(dense.init(jax.random.key(0), X), dense.apply)
    module = nnx.Linear(2, 1, rngs=nnx.Rngs(0))
    graph, state = nnx.split(module)
    nnx.update(module, train(state, lambda state, x: nnx.merge(graph, state)(x)))
    testing.assert_same(copy.deepcopy(module)(X), module(X))
    train(eqx.nn.Linear(2, 1, key=jax.random.key(0)), lambda model, x: jax.vmap(model)(x))

doubled = jax.pmap(lambda x: x * 2)(jax_utils.replicate(X))
assert jnp.array_equal(jax_utils.unreplicate(doubled), X * 2)
print(
    *(f"{name} {importlib.metadata.version(name)}" for name in ("jax", "flax", "optax", "equinox")), sep=", "
)
