"""Minimise the energy of soft spheres with neighbour lists, then run dynamics."""

import jax
import numpy as np
from jax_md import energy, minimize, simulate, space

displacement, shift = space.periodic(6.0)
R = jax.random.uniform(jax.random.PRNGKey(0), (32, 2), maxval=6.0)
total = energy.soft_sphere_pair(displacement)
start, step = minimize.fire_descent(total, shift)
state = jax.lax.fori_loop(0, 100, lambda _, state: step(state), start(R))
assert total(state.position) < total(R) / 10
neighbours, listed = energy.soft_sphere_neighbor_list(displacement, 6.0)
np.testing.assert_allclose(listed(R, neighbor=neighbours.allocate(R)), total(R), rtol=1e-4)
start, step = simulate.nvt_nose_hoover(total, shift, 1e-3, 0.1)
moved = jax.jit(step)(start(jax.random.PRNGKey(1), state.position))
assert np.isfinite(moved.position).all()
print("RESULT", float(total(R)))
