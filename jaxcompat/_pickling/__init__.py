"""The pickle format of docs/format.md: writing it, reading it, and reading what stock JAX wrote."""
