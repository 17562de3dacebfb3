"""The ways to turn a set of rows into an answer."""
