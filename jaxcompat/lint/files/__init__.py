"""Find, read and write back Python files and notebooks."""
