"""Check that spherical harmonics and a tensor product commute with a rotation."""

import e3nn_jax as e3nn
import jax
import jax.numpy as jnp
import numpy as np

x = e3nn.normal("1o", jax.random.PRNGKey(0), (5,))


@jax.jit
def features(x):
    return e3nn.tensor_product(e3nn.spherical_harmonics([0, 1, 2], x, True), x)


angles = (0.1, 0.7, -0.4)
np.testing.assert_allclose(
    features(x.transform_by_angles(*angles)).array, features(x).transform_by_angles(*angles).array, atol=1e-4
)
print("RESULT", float(jnp.abs(features(x).array).sum()))
