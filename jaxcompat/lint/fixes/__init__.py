"""Rewrite the text of a finding, and nothing else."""
