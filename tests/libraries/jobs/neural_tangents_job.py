"""Compare an infinite network's kernel with a wide one's, and predict with it."""

import jax
import neural_tangents as nt
import numpy as np
from neural_tangents import stax

rs = np.random.RandomState(0)
X = rs.randn(32, 4).astype("float32")
Y = np.tanh(X @ rs.randn(4, 1)).astype("float32")

start, apply, kernel = stax.serial(stax.Dense(512), stax.Relu(), stax.Dense(1))
_, params = start(jax.random.PRNGKey(0), X.shape)
exact, measured = kernel(X, X, "ntk"), nt.empirical_ntk_fn(apply)(X, None, params)
assert np.linalg.norm(exact - measured) < 0.3 * np.linalg.norm(exact)
predict = nt.predict.gradient_descent_mse_ensemble(kernel, X, Y, diag_reg=1e-4)
assert np.abs(predict(x_test=X, get="ntk") - Y).mean() < 0.05
print("RESULT", float(measured.sum()))
