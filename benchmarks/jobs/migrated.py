"""old.py, migrated to today's JAX by hand."""

import jax
import jax.numpy as jnp
from jax.example_libraries import optimizers, stax

jax.config.update("jax_threefry_partitionable", False)
init, predict = stax.serial(stax.Dense(256), stax.Relu, stax.Dense(256), stax.Relu, stax.Dense(10))
start, update, parameters = optimizers.adam(1e-3)


def loss(weights, inputs, labels):
    scores = jax.nn.log_softmax(predict(weights, inputs))
    return -jnp.mean(jnp.take_along_axis(scores, labels[:, None], axis=1, mode="clip"))


@jax.jit
def step(number, state, average, inputs, labels):
    value, gradients = jax.value_and_grad(loss)(parameters(state), inputs, labels)
    gradients = jax.tree.map(lambda leaf: jnp.clip(leaf, min=-1.0, max=1.0), gradients)
    state = update(number, gradients, state)
    return value, state, jax.tree.map(lambda a, b: 0.99 * a + 0.01 * b, average, parameters(state))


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
        history = history.at[number // 100].set(value)
print(f"{float(history[1]):.3f} {float(history[-1]):.3f}")
