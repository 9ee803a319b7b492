"""Compute a distance and a power spectrum, and differentiate one."""

import jax
import jax.numpy as jnp
import jax_cosmo as jc


def distance(matter):
    return jc.background.radial_comoving_distance(jc.Planck15(Omega_c=matter), 0.5)[0]


value, slope = jax.value_and_grad(distance)(0.2589)
assert 2250 < value < 2350 and slope < 0
assert (jc.power.linear_matter_power(jc.Planck15(), jnp.logspace(-2, 0, 5)) > 0).all()
