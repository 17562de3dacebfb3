"""Ways to make a query wrong, for the decoy of a blind comparison. A faulty plan would be told from it at a glance."""

from collections.abc import Iterator
from dataclasses import replace

from tabletrace.query.analyses.tree import Analysis, Calculation, Defined
from tabletrace.reasoning.queries.view import DatasetView

_OTHER_METRICS = 3


def faulty_analyses(it: Analysis, dataset: DatasetView) -> Iterator[Analysis]:
    first, *rest = it.figures
    if it.top:
        yield replace(it, top=replace(it.top, descending=not it.top.descending))
    for place in range(len(it.where)):
        yield replace(it, where=it.where[:place] + it.where[place + 1 :])
    if it.period:
        yield from (replace(it, period=it.period.shifted(months=months)) for months in (-1, -12))
    if isinstance(first, Calculation):
        yield replace(it, figures=(replace(first, left=first.right, right=first.left), *rest))
    elif isinstance(first, Defined):
        roots = dataset.metrics[first.metric]
        others = [name for name, own in dataset.metrics.items() if own == roots and name != first.metric]
        yield from (replace(it, figures=(replace(first, metric=name), *rest)) for name in others[:_OTHER_METRICS])
