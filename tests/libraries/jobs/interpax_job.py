"""Splines in one and two dimensions, their derivatives, and Fourier resampling."""

import interpax
import jax
import jax.numpy as jnp

x = jnp.linspace(0, 2 * jnp.pi, 20)
k1, k2 = jax.random.split(jax.random.key(0))
f = jnp.sin(x) + 0.05 * jax.random.normal(k1, x.shape)
q = jax.random.uniform(k2, (7,), maxval=6.0)
out = [jnp.abs(interpax.interp1d(q, x, f, method=m)).sum() for m in ("cubic", "cubic2", "monotonic")]
surface = interpax.Interpolator2D(x, x, jnp.outer(f, jnp.cos(x)))
out.append(jax.jit(jax.vmap(jax.grad(lambda a, b: surface(a, b))))(q, q[::-1]).sum())
out += [interpax.CubicSpline(x, f).integrate(0.0, 2.0), interpax.fft_interp1d(f[:-1], 32)[5]]
print("RESULT", *map(float, out))
