"""Edits that set the earlier answer against another: "compared with 2023", "how much more than Spain?"."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tabletrace.builtin.grammar.aggregations.pairs import pairs
from tabletrace.builtin.grammar.measures import statistic
from tabletrace.builtin.grammar.scope import COMPARATIVES
from tabletrace.follow_ups.conditions import named_conditions
from tabletrace.follow_ups.edit import Edit, Setting, Stage, Unfit, taking
from tabletrace.follow_ups.filters import ungrouped
from tabletrace.follow_ups.predicates import about, exchanged, narrowed, subject_of
from tabletrace.language.positions import Positions
from tabletrace.query.building import all_of, any_of, arithmetic, conjuncts, value
from tabletrace.query.describing import period_name, words_for
from tabletrace.query.tree import (
    Aggregate,
    Branch,
    Case,
    Comparison,
    DatePart,
    During,
    Expression,
    Measured,
    Not,
    OneOf,
    Output,
    Query,
)
from tabletrace.query.walking import columns_in, find

Sides = tuple[Expression, Expression]
_BEFORE_THE_SECOND = ("than", "from", "to", "of", "with", "on", "over", "by", "minus", "times", "and", "since")
_IN_PERCENT = {"change": "growth", "difference": "percent above"}


def _opened(setting: Setting, sides: Sides, query: Query) -> Query:
    """Without what the query said of the sides' subject."""
    if len(query.columns) == 1 and not query.picks and all(a.is_numeric for a in setting.attributes(query.columns)):
        query = replace(query, columns=(), distinct=False, top=None, measures=(statistic("sum", query.columns[0]),))
    if not query.measures or query.summary or query.transform:
        raise Unfit("The earlier answer has no measure to compare.")
    query = exchanged(query, tuple(test for part in conjuncts(sides[0]) for test in about(query, part)))
    kept = tuple(each for each in query.dimensions if not set(columns_in(each)) & set(columns_in(sides)))
    return replace(query, dimensions=kept, comparison=None) if kept else ungrouped(query)


def _label(side: Expression) -> str:
    if isinstance(side, During):
        return period_name(side.period)
    return " ".join(words_for(each) for test in find(side, OneOf) for each in test.values) or words_for(side)


def _side_by_side(setting: Setting, sides: Sides, query: Query) -> Query:
    first, second = sides
    if query.picks:
        raise Unfit("A ranking cannot be set beside another.")
    if isinstance(first, OneOf) and isinstance(second, OneOf):
        key = Output(words_for(first.subject), first.subject)
    elif isinstance(first, During) and all(_label(side).isdecimal() for side in sides):
        key = Output("year", DatePart("year", first.subject))
    else:
        key = Output(
            "period" if isinstance(first, During) else "group", Case(tuple(Branch(s, value(_label(s))) for s in sides))
        )
    is_timed = any(isinstance(each.expression, DatePart) for each in query.dimensions) and isinstance(first, During)
    opened = narrowed(_opened(setting, sides, query), (any_of(sides),))
    return replace(opened, dimensions=query.dimensions if is_timed else (*opened.dimensions, key))


def _form(setting: Setting, sides: Sides) -> tuple[str, Sides]:
    """A change runs from the earlier period to the later. Any other form takes the sides as they come."""
    scope, words = setting.scope, setting.fragment.word
    is_relative = scope.at("percent", "rate") | words("growth")
    if scope.at("change", "fall"):
        starts = [str(side.period.first) if isinstance(side, During) else _label(side) for side in sides]
        in_time = sides if starts[0] < starts[1] else sides[::-1]
        forms = ("difference", "percent fall") if scope.at("fall") else ("change", "growth")
        return forms[bool(is_relative)], in_time
    if is_relative or scope.at("share"):
        return "percent below" if scope.at("less") else "percent above" if scope.at(
            "more", "difference"
        ) else "percentage", sides
    if scope.at("ratio") - scope.at("more") | words("times"):
        return "ratio", sides
    return "change" if words("less", "fewer", "lower", "smaller") else "difference", sides


def _compared(setting: Setting, sides: Sides, query: Query) -> Query:
    form, sides = _form(setting, sides)
    if 0 in setting.scope.at("asks") and setting.scope.at("more", "less"):
        form = "is higher" if setting.scope.at("more") else "is lower"
    return replace(_opened(setting, sides, query), comparison=Comparison(form, *sides))


def _sides(setting: Setting) -> Iterator[tuple[Sides, Edit]]:
    """Two that the words name, or the earlier question's and one that they name."""
    earlier, found = setting.earlier, [c for c in named_conditions(setting) if not isinstance(c.predicate, Not)]
    for pair in (p for p in pairs(replace(setting.parts, conditions=found)) if p.link not in ("implied", "rest")):
        yield (pair.first.predicate, pair.second.predicate), Edit(Stage.SHOW, pair.support, lambda query: query)
    for condition in (c for c in found if c.kind in ("cell", "period", "equal", "weekday")):
        subjects = {subject_of(test) for test in conjuncts(condition.predicate)}
        held = [test for test in earlier.predicates if subject_of(test) in subjects]
        if held and all_of(held) != condition.predicate:
            sides = all_of(held), condition.predicate
            # "How much more was Spain?" starts from Spain, and "how much more than Spain?" ends there.
            leads = setting.fragment.says("compares") | setting.fragment.word(*_BEFORE_THE_SECOND)
            yield (
                sides if leads.before(condition.support.anchors.start) else sides[::-1],
                Edit(Stage.SHOW, condition.support, lambda q: q, condition),
            )


def _spread(query: Query, *, leads: bool) -> Query:
    if not query.dimensions or query.summary:
        raise Unfit("The earlier answer has no groups to find a gap between.")
    gap = arithmetic(Aggregate("max", Measured()), "-", Aggregate("min", Measured()))
    top = replace(query.top, limit=2) if query.top and leads else None
    return replace(query, top=top, summary=Output(f"gap in {query.measures[0].name}", gap, query.measures[0].unit))


def comparisons(setting: Setting) -> Iterator[Edit]:
    fragment, scope, earlier = setting.fragment, setting.scope, setting.earlier
    beside = fragment.says("compares") | scope.at("apart")
    cue = scope.at("difference", "change", "fall", "ratio") | fragment.says("gap") | fragment.word("minus", "times")
    cue |= scope.at(*COMPARATIVES).when(fragment.word("than")) | scope.at("percent", "share").when(
        beside or fragment.word("of")
    )
    cue -= (
        fragment.says("swaps", "splits", "removes")
        | fragment.word("over")
        | fragment.word("per", "down", "up").when(not fragment.word("go", "went"))
        - fragment.word("from", "on").shifted(-1)
        | scope.linking.named
    )
    said = (
        cue
        | beside
        | scope.at("than", "between", "percent", "rate", *COMPARATIVES)
        | fragment.word("how", "much", "many")
    )
    for sides, named in _sides(setting) if cue or beside else ():
        support = named.support.adding(covered=said, anchors=cue | beside, cost=-0.2)
        apply = partial(_compared, setting, sides) if cue else partial(_side_by_side, setting, sides)
        yield replace(named, support=support, apply=apply)
    if (old := earlier.comparison) and scope.at("percent") and old.form in _IN_PERCENT:
        relative = replace(old, form=_IN_PERCENT[old.form])
        yield Edit(Stage.SHOW, taking(scope.at("percent"), said, cost=-0.3), partial(replace, comparison=relative))
    if old and (old.labels or old.form.startswith("is ")) and (words := scope.at("difference")):
        yield Edit(
            Stage.SHOW, taking(words, said), partial(replace, comparison=Comparison("gap", old.first, old.second))
        )
    if gap := fragment.says("gap"):
        second = Positions.union(q.positions for q in scope.linking.quantities if (q.form, q.value) == ("ordinal", 2))
        second |= fragment.word("next", "runner", "up")
        if second and earlier.limit == 1:
            yield Edit(
                Stage.SHOW,
                taking(gap | second, said | fragment.word("far", "place", "of")),
                partial(_spread, leads=True),
            )
        if scope.at("max") and scope.at("min"):
            yield Edit(Stage.SHOW, taking(gap | scope.at("max", "min"), said), partial(_spread, leads=False))
