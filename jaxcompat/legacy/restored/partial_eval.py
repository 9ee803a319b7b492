"""What `jax.interpreters.partial_eval` has lost."""

from jaxcompat._jax.probe import find


def trace_to_jaxpr(*args: object, **kwargs: object) -> object:
    """JAX has given the old name to another function. This one differs only in leaving out known values."""
    return find("jax._src.interpreters.partial_eval:trace_to_jaxpr_nounits")(*args, **kwargs)
