"""What the source says without following values: its scopes, imports, guards and references to JAX."""
