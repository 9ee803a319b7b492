"""What JAX used to do, one file for each topic."""
