"""What the commands share: flags, local files, and text for a person's screen."""
