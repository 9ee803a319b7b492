"""Read what a project needs from its files, without running any of them."""
