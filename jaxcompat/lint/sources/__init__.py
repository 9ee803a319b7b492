"""What the linter reads: Python files, notebooks, requirements and traces."""
