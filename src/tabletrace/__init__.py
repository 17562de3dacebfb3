"""Tabletrace answers questions about tables.

The public Python names are those in the `__all__` of these two modules, and nothing else:

- `tabletrace.client`: the clients of a running service, their replies and their errors.
- `tabletrace.post_training`: rewards for training a model to write plans.

Every other module is private and may change in any release. So are the packages `tabletrace_app`,
`tabletrace_workers` and `tabletrace_migrations`.
"""
