"""Train a haiku network with K-FAC, which reads the jaxpr of the loss."""

import haiku as hk
import jax
import jax.numpy as jnp
import kfac_jax
import numpy as np

rs = np.random.RandomState(0)
X = rs.randn(32, 4).astype("float32")
Y = np.tanh(X @ rs.randn(4, 1)).astype("float32")

net = hk.without_apply_rng(hk.transform(lambda x: hk.nets.MLP([8, 1])(x)))


def loss(params, batch):
    out = net.apply(params, batch[0])
    kfac_jax.register_squared_error_loss(out, batch[1])
    return jnp.mean((out - batch[1]) ** 2)


optimizer = kfac_jax.Optimizer(
    jax.value_and_grad(loss),
    l2_reg=0.0,
    use_adaptive_learning_rate=True,
    use_adaptive_momentum=True,
    use_adaptive_damping=True,
    initial_damping=1.0,
)
key = jax.random.PRNGKey(0)
params = net.init(key, X)
first, state = float(loss(params, (X, Y))), optimizer.init(params, key, (X, Y))
for step in range(20):
    params, state, _ = optimizer.step(
        params, state, jax.random.PRNGKey(step), batch=(X, Y), global_step_int=step
    )
assert loss(params, (X, Y)) < first / 2
