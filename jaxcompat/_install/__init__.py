"""`install()`, and the methods that it puts on arrays."""
