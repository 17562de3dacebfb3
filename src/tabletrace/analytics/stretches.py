"""Keeps a period to date as long as the one that it is compared with, where today's rows have not arrived."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

from tabletrace.query.analyses.outline import Outline
from tabletrace.query.analyses.tree import Analysis, Leaf, leaves_of
from tabletrace.query.metrics.defining import date_column
from tabletrace.query.periods import Period
from tabletrace.query.walking import rewritten
from tabletrace.tables.table import Table


def through_yesterday(analysis: Analysis, outline: Outline, tables: Mapping[str, Table], today: date) -> Analysis:
    """Otherwise last year would have a day more than this one. `tables` are by model."""
    found = leaves_of(analysis)
    periods = {analysis.period, analysis.why_since, *(leaf.scope.period for leaf in found)}
    to_date = {each for each in periods if each and _ends_by_today(each)}
    is_compared = len(to_date) > 1 and any(each.last == today for each in to_date)
    if not (is_compared and all(_lacks_today(leaf, outline, tables, today) for leaf in found)):
        return analysis

    def shortened(node: object) -> Period | None:
        if not (isinstance(node, Period) and node in to_date):
            return None
        earlier = node.shifted(days=-1)
        return replace(node, last=earlier.last, last_rule=earlier.last_rule)

    return rewritten(analysis, shortened)


def _ends_by_today(period: Period) -> bool:
    """Whether it is of several days, and its end moves with today. "The last 7 days" must stay 7."""
    if period.first_rule and period.first_rule.unit == "day":
        return False
    is_long = bool(period.first and period.last and period.first < period.last)
    return is_long and period.last_rule is not None and period.last_rule.unit == "day"


def _lacks_today(leaf: Leaf, outline: Outline, tables: Mapping[str, Table], today: date) -> bool:
    root = outline.roots(leaf)[0]
    if root not in tables or outline.is_of_snapshots(leaf):
        return False
    name = date_column(tables[root], outline.declared.models[root], outline.time_of(leaf))
    latest = next((each.maximum for each in tables[root].schema.columns if each.name == name), None)
    return latest is not None and latest < today.isoformat()
