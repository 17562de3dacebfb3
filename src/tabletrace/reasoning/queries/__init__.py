"""Queries of a dataset's metrics, which a model may give in place of steps."""
