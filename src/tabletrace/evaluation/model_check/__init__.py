"""What `tabletrace check-model` asks, and what it makes of the answers."""
