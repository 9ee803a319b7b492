"""jaxopt 0.5.5: ridge regression by L-BFGS against NumPy, with an implicit gradient."""

import jax
import jax.numpy as jnp
import jaxopt
import numpy as np

rs = np.random.RandomState(0)
X = rs.randn(32, 4).astype("float32")
Y = np.tanh(X @ rs.randn(4, 1)).astype("float32")

Y = Y[:, 0]


def ridge(w, penalty):
    return jnp.sum((X @ w - Y) ** 2) + penalty * jnp.sum(w**2)


def solve(penalty):
    return jaxopt.LBFGS(ridge, maxiter=50).run(jnp.zeros(4), penalty).params


matrix = X.T @ X + 2 * np.eye(4)
want = np.linalg.solve(matrix, X.T @ Y)
np.testing.assert_allclose(solve(2.0), want, atol=1e-3)
np.testing.assert_allclose(
    jax.grad(lambda p: solve(p).sum())(2.0), -np.linalg.solve(matrix, want).sum(), atol=1e-3
)
print("RESULT", float(solve(2.0).sum()))
