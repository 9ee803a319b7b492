"""Solve an optimal transport problem, and differentiate its cost."""

import jax
import numpy as np
from ott.geometry import pointcloud
from ott.problems.linear import linear_problem
from ott.solvers.linear import sinkhorn

x, y = (jax.random.normal(key, (12, 2)) for key in jax.random.split(jax.random.PRNGKey(0)))


def solve(x):
    return sinkhorn.Sinkhorn()(linear_problem.LinearProblem(pointcloud.PointCloud(x, y, epsilon=0.5)))


np.testing.assert_allclose(jax.jit(solve)(x).matrix.sum(0), 1 / 12, atol=2e-3)
cost, slope = jax.value_and_grad(lambda x: solve(x).reg_ot_cost)(x)
assert solve(x - slope).reg_ot_cost < cost
print("RESULT", float(cost))
