"""Live sources: their pooled sessions, and the profile that is kept of each of their tables."""
