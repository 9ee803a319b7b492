"""Copy arrays, and move them between the host and devices."""
