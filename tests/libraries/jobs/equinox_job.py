"""Train an MLP with filtered transformations, and save its leaves."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

rs = np.random.RandomState(0)
X = rs.randn(32, 4).astype("float32")
Y = np.tanh(X @ rs.randn(4, 1)).astype("float32")

model = eqx.nn.MLP(4, 1, 16, 2, key=jax.random.PRNGKey(0))


@eqx.filter_jit
def step(model):
    loss, grads = eqx.filter_value_and_grad(lambda model: jnp.mean((jax.vmap(model)(X) - Y) ** 2))(model)
    return eqx.apply_updates(model, jax.tree_util.tree_map(lambda g: -0.2 * g, grads)), loss


losses = []
for _ in range(60):
    model, loss = step(model)
    losses.append(float(loss))
assert losses[-1] < losses[0] / 2
eqx.tree_serialise_leaves("model.eqx", model)
assert eqx.tree_equal(eqx.tree_deserialise_leaves("model.eqx", model), model)
assert eqx.filter_vmap(model)(jnp.asarray(X)).shape == (32, 1)
print("RESULT", losses[0], losses[-1])
