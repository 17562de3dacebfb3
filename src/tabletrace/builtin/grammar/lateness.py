"""Days between a date and the date that it is measured from: "7 days late", "within 30 days of the order date"."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from tabletrace.builtin.grammar.durations import in_order
from tabletrace.builtin.grammar.row_measures import RowMeasure, derived
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.uses import support_for_date
from tabletrace.language.positions import Positions
from tabletrace.language.quantities import Bound, Quantity, comparison_at
from tabletrace.query.building import days_between
from tabletrace.query.tree import Branch, Case, IsBlank, Today
from tabletrace.views.attributes import Attribute

_DAYS_IN = {"day": 1, "days": 1, "week": 7, "weeks": 7}
_OPEN = (("overdue",), ("past", "due"))
_LATE = (("late",), ("behind", "schedule"), *_OPEN)
_EARLY = (("early",), ("ahead", "of", "schedule"))
_FROM_A_DATE = {"after": True, "past": True, "of": True, "from": True, "before": False}


@dataclass(frozen=True)
class Delay:
    term: RowMeasure
    bound: Bound | None
    """What the days are compared with, in days."""
    is_one_sided: bool
    """Whether rows on the other side of the date are left out: an early one is not "less than 7 days late"."""


def _bound_before(scope: Scope, unit: int) -> Bound | None:
    sentence, days = scope.sentence, _DAYS_IN[scope.sentence.word(unit)]
    bounds = [bound for bound in scope.linking.bounds if bound.positions.end == unit]
    if sentence.word(unit - 1) == "a":
        one = Quantity(1, unit - 1, unit, "spelt")
        bounds += [Bound(operator, one, cue) for operator, cue in comparison_at(sentence, unit - 1, unit)]
    if not bounds:
        return None
    bound = max(bounds, key=lambda each: (bool(each.upper), each.operator != "="))
    lower, upper = bound.quantity, bound.upper
    return replace(
        bound,
        quantity=replace(lower, value=lower.value * days),
        upper=upper and replace(upper, value=upper.value * days),
    )


def _said_at(scope: Scope, at: int) -> tuple[str, ...]:
    return next(
        (words for words in (*_LATE, *_EARLY) if tuple(scope.sentence.texts[at : at + len(words)]) == words), ()
    )


def _naming(scope: Scope, attribute: Attribute, taken: Positions) -> float:
    return max((m.score for m in scope.mentions[attribute] if not m.positions.overlaps(taken)), default=0)


def _event(scope: Scope, dates: list[Attribute], origin: Attribute, taken: Positions) -> Attribute | None:
    """The date that is measured. An invoice's own date never falls after its due date, so it cannot be the late one."""
    assert origin.day
    others = [a for a in dates if a is not origin]
    later = [a for a in others if a.day and (a.day.numbers > origin.day.numbers).any()]
    named = [a for a in others if _naming(scope, a, taken | scope.support.covered) >= 0.4]
    found = [a for a in named if a in later] or later or named
    best = max((_naming(scope, a, taken) for a in found), default=0)
    found = [a for a in found if _naming(scope, a, taken) == best]
    return found[0] if len(found) == 1 else None


def _days(scope: Scope, origin: Attribute, event: Attribute, is_after: bool, words: Positions) -> RowMeasure:
    start, end = (origin.day, event.day) if is_after else (event.day, origin.day)
    assert start
    assert end
    support = support_for_date(scope, "start", start).joined(support_for_date(scope, "end", end)).settling(words)
    support = support.assuming(f"Counted the days from {start.attributes[0].name} to {end.attributes[0].name}.")
    return derived(scope, "days", "days", days_between(start.expression, end.expression), support, "days")


def _days_open(scope: Scope, deadline: Attribute, event: Attribute, words: Positions) -> RowMeasure:
    """What is overdue has not happened yet, so its days run until today."""
    due, done, today = deadline.day, event.day, scope.linking.question.today
    assert due
    assert done
    support = support_for_date(scope, "start", due).joined(support_for_date(scope, "end", done)).settling(words)
    support = support.assuming(f"Counted the days from {deadline.name} to today, {today}, where {event.name} is blank.")
    days = Case((Branch(IsBlank(done.expression), days_between(due.expression, Today(today))),))
    return derived(scope, "days", "days overdue", days, support, "days")


def _against_a_deadline(scope: Scope, dates: list[Attribute], unit: int, bound: Bound | None) -> Delay | None:
    at = unit + 1
    if bound and not _said_at(scope, at) and scope.sentence.word((bound.cue | bound.positions).start - 1) == "by":
        at = (bound.cue | bound.positions).start - 2
    deadlines = [a for a in dates if "deadline" in a.profile.roles]
    if not (said := _said_at(scope, at)) or len(deadlines) != 1:
        return None
    words = Positions.at(unit) | Positions.span(at, at + len(said))
    is_a_column = any(a.number and at in m.positions for a in scope.attributes for m in scope.mentions[a])
    if is_a_column or not (event := _event(scope, dates, deadlines[0], words)):
        return None
    has_happened = _naming(scope, event, words | scope.support.covered) >= 0.4 and not scope.at("not", "missing")
    if said in _OPEN and not has_happened and event.profile.nodes.column.null_count:
        return Delay(_days_open(scope, deadlines[0], event, words), bound, True)
    return Delay(_days(scope, deadlines[0], event, said in _LATE, words), bound, True)


def _against_a_date(scope: Scope, dates: list[Attribute], unit: int, bound: Bound | None) -> Delay | None:
    sentence, word = scope.sentence, scope.sentence.word(unit + 1)
    if not bound or word not in _FROM_A_DATE:
        return None
    named = [
        (m, a) for a in dates for m in scope.mentions[a] if sentence.before(m.start) == unit + 1 and m.score >= 0.5
    ]
    if not named:
        return None
    mention, origin = max(named, key=lambda pair: pair[0].score)
    words = Positions.span(unit, unit + 2) | mention.positions
    if not (event := _event(scope, dates, origin, words)):
        return None
    return Delay(_days(scope, origin, event, _FROM_A_DATE[word], words), bound, word in ("after", "before"))


def _to_completion(scope: Scope, dates: list[Attribute], unit: int, bound: Bound | None) -> Delay | None:
    """ "closed within a week", where the table has just the two dates."""
    if not bound or len(dates) != 2 or not bound.cue or _DAYS_IN[scope.sentence.word(unit)] == 1:
        return None
    if not (scope.at("elapsed") or scope.sentence.word(bound.cue.start) == "within"):
        return None
    start, end = (field.attributes[0] for field in in_order(*dates))
    if not _naming(scope, end, Positions.at(unit)) or any(unit in p.positions for p in scope.linking.periods):
        return None
    return Delay(_days(scope, start, end, True, Positions.at(unit) | scope.at("elapsed")), bound, False)


def delays(scope: Scope) -> Iterator[Delay]:
    dates = [a for a in scope.dates if a.kind == "date"]
    for unit in (at for at, text in enumerate(scope.sentence.texts) if text in _DAYS_IN and len(dates) > 1):
        bound = _bound_before(scope, unit)
        if (bound or scope.sentence.word(unit) == "days") and (
            found := _against_a_date(scope, dates, unit, bound)
            or _against_a_deadline(scope, dates, unit, bound)
            or _to_completion(scope, dates, unit, bound)
        ):
            yield found


def days_late(scope: Scope) -> Iterator[RowMeasure]:
    """ "average days late"."""
    return (delay.term for delay in delays(scope) if not delay.bound)


def undone_deadlines(scope: Scope) -> Iterator[RowMeasure]:
    """The days of "overdue invoices", where no column or cell has that word. "Were overdue" may mean paid late."""
    dates, texts = [a for a in scope.dates if a.kind == "date"], scope.sentence.texts
    deadlines = [a for a in dates if "deadline" in a.profile.roles]
    if len(deadlines) != 1 or {"was", "were"}.intersection(texts) or _DAYS_IN.keys() & set(texts):
        return
    for at in (at for at in range(len(texts)) if _said_at(scope, at) in _OPEN and at not in scope.linking.best_cells):
        words = Positions.span(at, at + len(_said_at(scope, at)))
        event = _event(scope, dates, deadlines[0], words)
        if not event or at in scope.linking.named or _naming(scope, event, words | scope.support.covered) >= 0.4:
            continue
        if event.profile.nodes.column.null_count:
            yield _days_open(scope, deadlines[0], event, words)


def same_day(scope: Scope) -> Iterator[RowMeasure]:
    """The days of "closed the same day", which is the day of the table's first date."""
    dates, texts = [a for a in scope.dates if a.kind == "date" and not a.path], scope.sentence.texts
    for at in (at for at in range(len(texts)) if texts[at : at + 2] == ["same", "day"] and len(dates) > 1):
        words = Positions.span(at, at + 2)
        named = [a for a in dates[1:] if _naming(scope, a, words | scope.support.covered) >= 0.4]
        is_a_value = at in scope.linking.named or at in scope.linking.best_cells
        if len(named) == 1 and not is_a_value and scope.sentence.word(at + 2) != "as":
            yield _days(scope, dates[0], named[0], True, words)
