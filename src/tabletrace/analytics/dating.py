"""What only the rows can say about an analysis's dates. Blocking."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

from tabletrace.analytics.linking.catalog import Catalog, Entry
from tabletrace.analytics.linking.phrases import stems_of
from tabletrace.query.analyses.tree import (
    Aggregate,
    Among,
    Analysis,
    Defined,
    During,
    Field,
    Summary,
    leaves_of,
)
from tabletrace.query.walking import find

Count = Callable[[Analysis], int]
"""The one figure of an analysis, or 0 where it has none."""


def with_own_periods(analysis: Analysis, catalog: Catalog, count: Count) -> Analysis:
    """A level by a dimension that each date has one value of, such as the term, is read on each value's last date."""
    outline = catalog.outline
    roots = {outline.roots(leaf)[0] for leaf in leaves_of(analysis) if outline.is_of_snapshots(leaf)}
    if not roots or any(each.grain for each in analysis.by):
        return analysis

    def is_a_period(field: Field) -> bool:
        said = catalog.words_of[Entry("dimension", field.model, field.name)]
        if (said | catalog.words_of[Entry("entity", field.model, "")]).isdisjoint(stems_of("periodic")):
            return False
        values, day = Aggregate(min(roots)), Field(grain="day")
        pairs, days = (Analysis((values,), by, summary=Summary("count", by)) for by in ((day, field), (day,)))
        return 0 < count(pairs) == count(days)

    return replace(analysis, by=tuple(replace(e, is_period=True) if is_a_period(e) else e for e in analysis.by))


def date_of_outcome(analysis: Analysis, outcome: Among, catalog: Catalog, count: Count) -> Field | None:
    """The closing date that all the rows with a value have and some others lack, as loans that are paid off have."""
    outline, found, model = catalog.outline, leaves_of(analysis), outcome.field.model
    if not analysis.period or outcome not in analysis.where or any(each.grain for each in analysis.by):
        return None
    if any(outline.roots(leaf) != [model] or leaf.scope.period for leaf in found):
        return None
    own = {outline.time_of(leaf) for leaf in found}
    # A metric of such rows has said which date counts.
    for name in outline.simple.get(model, ()):
        tests = (each for each in outline.tests_of(name) if each.names == {outcome.field.name} and not each.is_denied)
        if outline.time_of(Defined(name)) in own and any(each.values == frozenset(outcome.values) for each in tests):
            return None
    for name, dimension in catalog.declared.models[model].dimensions.items():
        if dimension.grain and name not in own and catalog.words_of[Entry("time", model, name)] & stems_of("ending"):
            undated = Among(Field(model, name))
            lacking, others = (Analysis((Aggregate(model),), where=where) for where in ((outcome, undated), (undated,)))
            if not count(lacking) and count(others):
                return undated.field
    return None


def date_of_reason(analysis: Analysis, catalog: Catalog, count: Count) -> Field | None:
    """Another date that a value comes with, as a reason for leaving is blank until there is a date of leaving."""
    outline, (leaf, *_) = catalog.outline, leaves_of(analysis)
    model, own = outline.roots(leaf)[0], outline.time_of(leaf)
    if not (analysis.period or leaf.scope.period or any(each.grain and not each.model for each in analysis.by)):
        return None
    common = stems_of("generic").union(
        *(catalog.words_of.get(each, ()) for each in (Entry("time", model, own or ""), Entry("entity", model, "")))
    )
    fields = (each.field for each in find(analysis, Among) if each.values and each.field.model == model)
    dates = [name for name, each in catalog.declared.models[model].dimensions.items() if each.grain and name != own]
    for field, name in product(fields, dates):
        said, dated = (
            set(catalog.words_of.get(each, ())) - common
            for each in (Entry("dimension", model, field.name), Entry("time", model, name))
        )
        if said & dated or (said & stems_of("ending") and dated & stems_of("ending")):
            undated, filled = Among(Field(model, name)), Among(field, (), True)
            lacking, others = (Analysis((Aggregate(model),), where=where) for where in ((filled, undated), (undated,)))
            if not count(lacking) and count(others):
                return undated.field
    return None


def dated_by(analysis: Analysis, field: Field) -> Analysis:
    assert analysis.period
    return replace(analysis, where=(*analysis.where, During(field, analysis.period)), period=None)
