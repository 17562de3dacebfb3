"""Aggregations that answer yes or no."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

from tabletrace.builtin.grammar.aggregations.aggregation import (
    FILTERED,
    SEVERAL,
    SINGLED,
    UNMOVED,
    Aggregation,
    Parts,
)
from tabletrace.builtin.grammar.aggregations.dimensions import Dimension
from tabletrace.builtin.grammar.aggregations.grouping import Grouping
from tabletrace.builtin.grammar.aggregations.groups import group_top_ns
from tabletrace.builtin.grammar.bounds import limits_on
from tabletrace.builtin.grammar.condition import Condition, tests_its_cells
from tabletrace.builtin.grammar.lists import measure_words
from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.scope import COMPARATIVES, Scope
from tabletrace.builtin.grammar.support import Support, compatible
from tabletrace.builtin.grammar.targets import tested_total
from tabletrace.builtin.grammar.uses import polarity, support_for
from tabletrace.language.positions import NOWHERE
from tabletrace.language.quantities import Bound, Quantity
from tabletrace.query.building import ROWS, all_of, arithmetic, call, compare, value
from tabletrace.query.tree import Aggregate, Expression, Function, Measured, Output, Query

_MOST_CLAIMED = 8
_TALLIES: tuple[Function, ...] = ("distinct", "count")
_COUNTS = {"any": (">", 0), "none": ("=", 0), "one": ("=", 1)}


def _verdict(test: Expression) -> Output:
    return Output("answer", test)


def _quantified(quantifier: str, claimed: Condition) -> Output:
    part = Aggregate("count", where=claimed.predicate)
    if quantifier == "all":
        return _verdict(all_of((compare(part, "=", ROWS), compare(ROWS, ">", 0))))
    if quantifier == "most":
        return _verdict(compare(arithmetic(2, "*", part), ">", ROWS))
    return _verdict(compare(part, ">" if quantifier == "some" else "=", 0))


def existence(parts: Parts) -> Iterator[Aggregation]:
    """ "is anyone older than 60", "is Adobe in the Semiconductors sector"."""
    scope = parts.scope
    for test, cue in (("any", scope.at("positive")), ("none", scope.at("not")), ("one", scope.at("only"))):
        if cue or test == "any":
            support = Support(cue, cue.when(test == "none"), cost=0.1 * (test != "any"))
            query = parts.query(measures=(_verdict(compare(ROWS, *_COUNTS[test])),))
            yield Aggregation("claim", f"exists {test}", "lookup", support, query, FILTERED)


def _likeliest(parts: Parts) -> list[Condition]:
    usable = (condition for condition in parts.conditions if not condition.kind.endswith(("semi", "anti")))
    return parts.scope.likeliest(usable)[:_MOST_CLAIMED]


def quantified(parts: Parts) -> Iterator[Aggregation]:
    """ "are all orders shipped", "was the priciest item sold in Lyon"."""
    scope = parts.scope
    most = scope.at("max").when({"most", "majority"} & set(scope.sentence.texts))
    most |= scope.at("more", "than", "half").when(scope.at("more") and scope.at("half"))
    forms = (
        ("some", NOWHERE, SINGLED),
        ("all", scope.at("all", "only"), UNMOVED | SEVERAL),
        ("most", most, UNMOVED),
        ("no", scope.at("not"), SINGLED),
    )
    for claimed in _likeliest(parts):
        for quantifier, cue, follows in forms:
            if cue or quantifier == "some":
                context = scope.context(f"claimed {quantifier}", claimed.support.anchors)
                support = claimed.support.adding(f"claimed|{quantifier}|{claimed.kind}", *context, covered=cue)
                query = parts.query(measures=(_quantified(quantifier, claimed),))
                yield Aggregation("claim", f"holds {quantifier}", "lookup", support, query, follows, claimed.attribute)


def _reaching(parts: Parts, measure: Measure, operator: str, number: float, upper: float | None = None) -> Query:
    """A figure is said to equal what it rounds to."""
    if upper is not None:
        within = all_of((compare(Measured(), ">=", number), compare(Measured(), "<=", upper)))
        return parts.query(measures=(measure.output,), summary=_verdict(within))
    decimals = len(value(number).text.partition(".")[2])
    tested = call("round", Measured(), decimals) if operator == "=" else Measured()
    return parts.query(measures=(measure.output,), summary=_verdict(compare(tested, operator, number)))


def stated_figures(parts: Parts) -> Iterator[Aggregation]:
    """ "Yangon sold more than 1800 units", "there were 5 finalists"."""
    scope = parts.scope
    for bound in [bound for bound in (*scope.linking.bounds, *_signs(scope)) if bound.quantity.form != "ordinal"][:6]:
        for measure in parts.likeliest_measures(8):
            mention = measure.support.uses[0].mention if measure.support.uses else None
            support = measure.support.adding(
                f"stated|{measure.shape}|{bound.operator}|{bound.quantity.form}|small={bound.quantity.value <= 20}",
                f"stated|beyond cells={measure.exceeds_cells(bound.quantity.value)}",
                f"stated|{measure.shape}|{scope.distance(mention, bound.positions) if mention else None}",
                *scope.context(f"stated {measure.shape}", bound.positions),
                *scope.context(f"stated {bound.operator}", bound.positions),
                covered=bound.cue | scope.at("only"),
                anchors=bound.positions,
            )
            about_one_row = (
                measure.function == "sum" and scope.at("one_row") and scope.linking.question.task != "verify"
            )
            if not (bound.positions.overlaps(measure.support.anchors | measure.support.named) or about_one_row):
                query = _reaching(parts, measure, bound.operator, *limits_on(scope, measure, bound))
                yield Aggregation("claim", f"stated {measure.shape}", "comparison", support, query)


def _signs(scope: Scope) -> Iterator[Bound]:
    """ "negative" is under 0."""
    for name, operator in (("negative", "<"), ("positive", ">"), ("zero", "=")):
        for cue in scope.sentence.named(name):
            if cue.start not in scope.at("one_row", "filler") and scope.sentence.word(cue.start) != "some":
                yield Bound(operator, Quantity(0, cue.start, cue.end, "sign"))


def two_figures(parts: Parts) -> Iterator[Aggregation]:
    """ "is the mean price above the median", "are total refunds smaller than total fees"."""
    scope = parts.scope
    for cue in scope.sentence.named(*COMPARATIVES, "same", "equal")[:2]:
        placed = [(m, measure_words(scope, m)) for m in parts.likeliest_measures(10) if not m.part]
        operators = {"more": ">", "less": "<", "comparative": "><"}.get(cue.name, "=")
        for (first, before), (second, after) in permutations(placed, 2):
            is_in_order = 0 <= before.start < cue.start + 3 and after.end > cue.end and after - before
            if not is_in_order or first.expression == second.expression or before.start > after.start:
                continue
            alike = f"{first.function == second.function}|{first.fields == second.fields}"
            for operator in operators:
                support = first.support.beside(second.support).adding(
                    f"two figures|{alike}|{before.end <= cue.start}",
                    *polarity(first.field, scope.sentence.word(cue.start), operator == ">"),
                    anchors=cue.positions,
                    cost=0.1,
                )
                query = parts.query(measures=(_verdict(compare(first.expression, operator, second.expression)),))
                yield Aggregation("claim", "two figures", "comparison", support, query)


def uniqueness(parts: Parts) -> Iterator[Aggregation]:
    """ "are all the codes unique", "is any name repeated", "do they all have the same rate"."""
    scope = parts.scope
    for attribute in scope.mentioned[:3]:
        different, filled = (Aggregate(function, attribute.expression) for function in _TALLIES)
        tests = {
            "distinct": compare(different, "=", filled),
            "repeated": compare(different, "<", filled),
            "same": compare(different, "=", 1),
        }
        for name, test in ((name, test) for name, test in tests.items() if scope.at(name)):
            support = support_for(scope, "distinct", attribute.value).adding(
                f"*unique|{name}", covered=scope.at("all", "rows"), anchors=scope.at(name), cost=0.1
            )
            yield Aggregation("claim", f"unique {name}", "lookup", support, parts.query(measures=(_verdict(test),)))


def totals_against_target(parts: Parts) -> Iterator[Aggregation]:
    """ "is Marketing over budget"."""
    if (gap := tested_total(parts.scope)) and gap.operator:
        support = gap.support.adding("stated|target", covered=parts.scope.at("sum"))
        query = _reaching(parts, gap.total, gap.operator, gap.limit)
        yield Aggregation("claim", "stated sum", "comparison", support, query)


def leaders(parts: Parts) -> Iterator[Aggregation]:
    """ "is cash the most used payment method"."""
    scope = parts.scope
    found = group_top_ns(scope) if scope.at("max", "min", "extreme") else []
    if scope.sentence.word(scope.at("asks").start + 1) == "most":
        return  # "Are most staff married" asks for more than half, and not for the largest group.
    for claimed in (
        [c for c in _likeliest(parts) if c.kind in ("cell", "equal") and tests_its_cells(c)][:3] if found else ()
    ):
        dimension = Dimension((claimed.attribute.value,), claimed.support)
        for measure in parts.likeliest_measures(6):
            for top_n in (top_n for top_n in found if compatible(claimed.support, measure.support, top_n.support)):
                grouping = Grouping(dimension, measure, top_n=top_n, shows="labels")
                support = (
                    claimed.support.joined(measure.support)
                    .joined(top_n.support)
                    .adding(f"leads|unique={claimed.attribute.profile.unique}", covered=scope.at("by"))
                )
                query = replace(grouping.query(parts), summary=_quantified("some", claimed))
                yield Aggregation(
                    "claim", f"leads {measure.shape}", "extremum", support, query, subject=claimed.attribute
                )
