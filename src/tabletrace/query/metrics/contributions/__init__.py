"""Why a metric changed from one period to another: the value of a dimension that explains most of the change."""

from tabletrace.query.metrics.contributions.explaining import Change, Contribution, explain_change, tables_reached

__all__ = ["Change", "Contribution", "explain_change", "tables_reached"]
