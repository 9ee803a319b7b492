"""Run a graph network on a padded batch."""

import jax
import jax.numpy as jnp
import jraph
import numpy as np

rs = np.random.RandomState(0)
X = rs.randn(32, 4).astype("float32")
Y = np.tanh(X @ rs.randn(4, 1)).astype("float32")

edges = np.arange(32)
graph = jraph.GraphsTuple(
    X, X, edges, edges[::-1], np.ones((1, 2), "float32"), np.array([32]), np.array([32])
)
batch = jraph.pad_with_graphs(jraph.batch([graph, graph]), 70, 70, 3)
network = jraph.GraphNetwork(lambda e, s, r, g: e + s, lambda n, s, r, g: n + r, lambda n, e, g: n)
out = jraph.unbatch(jraph.unpad_with_graphs(jax.jit(network)(batch)))[1]
np.testing.assert_allclose(out.nodes, 2 * X + X[::-1], atol=1e-5)
np.testing.assert_allclose(jraph.segment_softmax(jnp.ones(4), jnp.array([0, 0, 1, 1]), 2), 0.5)
