"""What the code does, with no verdict on it."""
