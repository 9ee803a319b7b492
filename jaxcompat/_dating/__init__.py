"""Which JAX release each package was written for. The compatibility layer and the linter share this."""
