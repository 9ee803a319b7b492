"""Trees by path: what `leaves_only` saves, and how `like` is filled from a file."""
