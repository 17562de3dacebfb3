"""What can go wrong with a query."""


class QueryError(Exception):
    """A query that the data cannot answer, or a plan that no query stands for. The message is for the user."""
