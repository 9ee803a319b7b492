"""Errors, plain data and file handling that every layer shares. Standard library only."""
