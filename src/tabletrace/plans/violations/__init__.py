"""Checking a plan against the semantic model, on the rows that it really reads. A violation does not refuse a plan."""
