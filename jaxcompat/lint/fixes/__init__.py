"""What the rules build their fixes from, and how fixes are applied."""
