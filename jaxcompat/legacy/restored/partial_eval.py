"""What `jax.interpreters.partial_eval` has lost."""

from jaxcompat._jax.probe import find

# JAX has since given the old name to another function. This one differs only in leaving out known values.
trace_to_jaxpr = find("jax._src.interpreters.partial_eval:trace_to_jaxpr_nounits")
