import jax

x = jax.numpy.zeros(2)
y = x.copy()  # JC101
y[0] = 1
assert y.tolist() == [1, 0]
