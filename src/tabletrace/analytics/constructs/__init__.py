"""Each construct takes some mentions of a question, and adds what they say to its analysis."""
