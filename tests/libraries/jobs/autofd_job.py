"""Functional derivatives: functions are values, with their own abstract value and primitives."""

import autofd.operators as o
import jax
import jax.numpy as jnp
from autofd import function
from jaxtyping import Array, Float32

Scalar = Float32[Array, ""]


@function
def f(x: Scalar) -> Scalar:
    return -(x**2)


def F(f):
    return o.integrate(o.compose(jnp.exp, f))


def G(f):
    return o.integrate(o.compose(jnp.sin, o.nabla(f)))


dF, dG = jax.grad(F)(f), jax.grad(G)(f)
print(
    "RESULT",
    *map(float, [dF(1.0), jax.jit(dG)(0.3), jax.vmap(dF)(jnp.linspace(0, 1, 4)).sum(), o.nabla(f)(0.7)]),
)
