"""A classifier's training as it was written in 2022. migrated.py is the same job on today's JAX."""

import jax
import jax.numpy as jnp
from jax.experimental import optimizers, stax

init, predict = stax.serial(stax.Dense(256), stax.Relu, stax.Dense(256), stax.Relu, stax.Dense(10))
start, update, parameters = optimizers.adam(1e-3)


def loss(weights, inputs, labels):
    scores = jax.nn.log_softmax(predict(weights, inputs))
    return -jnp.mean(jnp.take_along_axis(scores, labels[:, None], axis=1))


@jax.jit
def step(number, state, average, inputs, labels):
    value, gradients = jax.value_and_grad(loss)(parameters(state), inputs, labels)
    gradients = jax.tree_map(lambda leaf: jnp.clip(leaf, a_min=-1.0, a_max=1.0), gradients)
    state = update(number, gradients, state)
    return value, state, jax.tree_multimap(lambda a, b: 0.99 * a + 0.01 * b, average, parameters(state))


key = jax.random.PRNGKey(0)
data = jax.random.normal(key, (4096, 64))
classes = jnp.argmax(data[:, :10], axis=1)
state = start(init(key, (-1, 64))[1])
average, history = parameters(state), jnp.zeros(30)
for number in range(3000):
    key, batch_key = jax.random.split(key)
    rows = jax.random.randint(batch_key, (128,), 0, len(data))
    value, state, average = step(number, state, average, data[rows], classes[rows])
    if number % 100 == 0:
        history = jax.ops.index_update(history, number // 100, value)
print(f"{float(history[1]):.3f} {float(history[-1]):.3f}")
