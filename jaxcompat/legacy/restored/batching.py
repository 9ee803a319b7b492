"""What `jax.interpreters.batching` has lost."""

from jaxcompat.legacy._modules import NONE

not_mapped = NONE
