"""Levels, such as a balance or a headcount, which a table states anew on each date and which add up only within one."""

import numpy as np

from tabletrace.builtin.grammar.aggregations.aggregation import Parts
from tabletrace.builtin.grammar.aggregations.cells import totals
from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.rows import Move, Rows
from tabletrace.builtin.grammar.support import NOTHING, Support, Use
from tabletrace.builtin.grammar.top_n import TopN
from tabletrace.lexicon.words import stems
from tabletrace.views.fields import Attribute, Field
from tabletrace.views.joined import JoinedView

_LEVELS = frozenset(
    stems("balance headcount inventory stock hand mrr arr subscribers employees staff fte population")
    + stems("backlog aum followers")
)
_OF_A_LEVEL = _LEVELS | frozenset(
    stems("total closing opening ending end month active current account cash bank on in of units qty quantity level")
    + stems("count number value amount outstanding loan usd eur gbp")
)
_OPENING = frozenset({"opening", "start", "starting", "beginning"})
_MEASURE_KINDS = ("measured", "first term", "second term")
_LEAST_FILLED = 0.6
"""The share of all pairs of a thing and a date that have a row."""


def is_a_level(attribute: Attribute) -> bool:
    """Stock on Hand is one, and Stock Received is not."""
    header = set(attribute.profile.stems)
    return not attribute.path and bool(header & _LEVELS) and header <= _OF_A_LEVEL


def snapshot_date(view: JoinedView) -> Field | None:
    """The date, where the table has one row for each thing on most dates."""
    own = [attribute for attribute in view.attributes if not attribute.path]
    when = next((a.day or a.number for a in own if a.day or a.kind == "year"), None)
    if when is None or view.sampled:
        return None
    labels = [a.value.coded[0] for a in own if a is not when.attributes[0] and (not a.number or a.kind == "id")]
    rows, dates = view.graph.row_count, when.coded[0]
    entities = np.unique(np.stack(labels), axis=1).shape[1] if labels else 1
    is_once_a_date = np.unique(np.stack([dates, *labels]), axis=1).shape[1] == rows
    return when if is_once_a_date and rows >= _LEAST_FILLED * entities * len(np.unique(dates)) else None


def _level_over_dates(candidate: Candidate) -> tuple[Field, Field] | None:
    """The level that it measures, and the date, where its rows are of several dates."""
    figures = (use.field for use in candidate.aggregation.support.uses if use.role in _MEASURE_KINDS)
    level = next((field for field in figures if all(map(is_a_level, field.attributes))), None)
    when = snapshot_date(candidate.rows.view) if level else None
    if level and when and len(np.unique(when.coded[0][candidate.rows.indexes])) > 1:
        return level, when
    return None


def _timed(candidate: Candidate, when: Field) -> list[Use]:
    return [use for use in candidate.aggregation.support.uses if use.attribute is when.attributes[0]]


def on_one_date(candidate: Candidate) -> Candidate | None:
    """ "total balance in 2023" is that of the last date in 2023."""
    rows, agg, sentence = candidate.rows, candidate.aggregation, candidate.scope.sentence
    is_a_total = agg.shape.endswith("sum") and agg.family in ("measure", "breakdown", "top", "having")
    if not is_a_total or rows.move or {"sum", "summed", "cumulative"}.intersection(sentence.texts):
        return None
    if not (found := _level_over_dates(candidate)) or _timed(candidate, found[1]):
        return None
    level, when = found
    is_last = not any(word in _OPENING and word not in level.name.lower() for word in sentence.texts)
    end = "last" if is_last else "first"
    note = f"{level.name} is stated anew for each {when.attributes[0].name}, so only the {end} one was used."
    support = Support(candidate.scope.at(end)).assuming(note)
    move = Move("best", support, TopN(is_last, 1, 0, end, end, NOTHING), when)
    return Candidate(candidate.scope, Rows(rows.view, rows.conditions, rows.support.joined(support), move, rows), agg)


def latest_not_highest(candidate: Candidate) -> Candidate | None:
    """ "current headcount" and "opening balance" pick a date, and not the row with the highest or lowest figure."""
    scope, move, base = candidate.scope, candidate.rows.move, candidate.rows.base
    if not (
        base and move and move.top_n and move.top_n.cue in ("first", "last") and candidate.aggregation.family == "read"
    ):
        return None
    level = candidate.aggregation.subject
    if not (level and level.number and is_a_level(level) and move.field and move.field.attributes == (level,)):
        return None
    support = scope.use("measured", level.number).adding(covered=move.top_n.support.covered | candidate.covered)
    agg = next(totals(Parts(scope, (), (), [Measure("sum", support, (level.number,))])))
    return on_one_date(Candidate(scope, base, agg))


def any_date(candidate: Candidate) -> str | None:
    """ "accounts with a balance over 500" may mean today's balance."""
    rows = candidate.rows
    uses = (use for use in candidate.support.uses if use.role in ("sorted", "compared"))
    if any(is_a_level(use.attribute) for use in uses) and (when := snapshot_date(rows.view)):
        is_timed = any(use.attribute is when.attributes[0] for use in candidate.support.uses)
        if not is_timed and "ever" not in candidate.scope.sentence.texts:
            return f"Looked at every {when.attributes[0].name}, and not only at the last."
    return None


def added_over_dates(name: str, when: Field) -> str:
    return f"{name} is stated anew for each {when.attributes[0].name}, and this adds up several of them."


def level_across_dates(candidate: Candidate) -> str | None:
    """What is amiss where it still adds up a level over dates, or averages its parts."""
    if not (found := _level_over_dates(candidate)):
        return None
    (level, when), indexes, shape = found, candidate.rows.indexes, candidate.aggregation.shape
    dates, timed = when.coded[0][indexes], _timed(candidate, when)
    if shape == "average" and len(np.unique(dates)) < len(dates):
        return f"This is the average {level.name} of one row, and not of each date's total."
    if keys := [use.field.coded[0][indexes] for use in timed if use.role.endswith("key")]:
        is_mixed = np.unique(np.stack([dates, *keys]), axis=1).shape[1] > np.unique(np.stack(keys), axis=1).shape[1]
    elif timed:
        days, periods = np.unique(when.numbers[indexes]), candidate.scope.linking.periods
        spans = ((p.first.toordinal(), p.last.toordinal()) for p in periods if not p.is_part)
        is_mixed = any(((days >= first) & (days <= last)).sum() > 1 for first, last in spans)
    else:
        is_mixed = True
    terms = (use.attribute for use in candidate.aggregation.support.uses if use.role in _MEASURE_KINDS)
    is_flow_over_level = shape.endswith(("ratio", "percentage")) and not all(map(is_a_level, terms))
    if is_mixed and ("sum" in shape or is_flow_over_level):
        return added_over_dates(level.name, when)
    return None
