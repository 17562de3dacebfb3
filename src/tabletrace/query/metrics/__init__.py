"""Metrics: reading a declared model, and compiling queries of its metrics to plans."""
