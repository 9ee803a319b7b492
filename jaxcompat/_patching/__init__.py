"""Make patches, and undo them. Standard library only."""
