"""What a question says: its cues, numbers and periods, and the columns and cells that it names."""
