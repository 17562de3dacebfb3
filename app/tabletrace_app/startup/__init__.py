"""What a command starts with: the settings, a migrated store and the example tables."""
