"""Tell three spirals apart with a small network. Written for JAX 0.2.28 and flax 0.4.0, of February 2022."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax import optim
from jax.experimental import optimizers

ARMS, POINTS, STEPS = 3, 64, 200


def spirals(key):
    radius = jnp.tile(jnp.linspace(0.1, 1.0, POINTS), ARMS)
    labels = jnp.repeat(jnp.arange(ARMS), POINTS)
    angle = 2 * np.pi * labels / ARMS + 4 * radius + 0.3 * jax.random.normal(key, radius.shape)
    targets = jnp.zeros((len(labels), ARMS), np.float)
    targets = jax.ops.index_update(targets, jax.ops.index[jnp.arange(len(labels)), labels], 1.0)
    return jnp.stack([radius * jnp.cos(angle), radius * jnp.sin(angle)], axis=1), targets


class Network(nn.Module):
    @nn.compact
    def __call__(self, x):
        return nn.Dense(ARMS)(nn.tanh(nn.Dense(32)(x)))


def loss_of(params, points, targets):
    return -jnp.mean(jnp.sum(targets * nn.log_softmax(Network().apply(params, points)), axis=1))


@jax.jit
def step(optimizer, points, targets):
    loss, gradients = jax.value_and_grad(loss_of)(optimizer.target, points, targets)
    gradients = jax.tree_multimap(lambda g, p: g + 1e-4 * p, gradients, optimizer.target)
    return optimizer.apply_gradient(optimizers.clip_grads(gradients, 1.0)), loss


def main():
    data_key, weights_key = jax.random.split(jax.random.PRNGKey(2022))
    points, targets = spirals(data_key)
    optimizer = optim.Adam(learning_rate=0.02).create(Network().init(weights_key, points))
    for count in range(STEPS + 1):
        optimizer, loss = step(optimizer, points, targets)
        if count % 100 == 0:
            print(f"step {count}: loss {loss:.4f}")


if __name__ == "__main__":
    main()
