import jax
import jax.numpy as jnp

mean_square = jax.jit(lambda v: jnp.mean(v**2))
loss = mean_square(jnp.array([1.0, 3.0]))
history = [loss.to_py()]  # JC302
assert history == [5.0]
