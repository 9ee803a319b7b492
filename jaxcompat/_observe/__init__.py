"""Watch a running program: its transfers, its copies and the old names that it uses."""
