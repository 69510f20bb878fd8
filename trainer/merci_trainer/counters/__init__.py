"""Ways to count states. Each recipe has a folder, and a line in `registry`."""
