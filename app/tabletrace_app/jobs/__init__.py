"""What the routes that start jobs, or wait for them, have in common."""
