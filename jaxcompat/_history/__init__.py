"""What JAX added, moved and removed, and when. Standard library only."""
