"""Aggregations that answer yes or no."""

from collections.abc import Iterator
from functools import partial

from tabletrace.builtin.grammar.aggregations.aggregation import (
    FILTERED,
    SEVERAL,
    SINGLED,
    UNMOVED,
    Aggregation,
    Parts,
    Values,
)
from tabletrace.builtin.grammar.aggregations.dimensions import Dimension
from tabletrace.builtin.grammar.aggregations.grouping import Grouping
from tabletrace.builtin.grammar.aggregations.groups import group_top_ns
from tabletrace.builtin.grammar.conditions.condition import COMPARE, Condition
from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.rows import Rows
from tabletrace.builtin.grammar.sql import literal
from tabletrace.builtin.grammar.support import Support, compatible
from tabletrace.builtin.grammar.targets import tested_total
from tabletrace.builtin.grammar.writer import Writer
from tabletrace.language.positions import NOWHERE
from tabletrace.language.quantities import Bound, Quantity
from tabletrace.plans.sql import quoted

_MOST_CLAIMED = 8
_COUNTS = {"any": ("> 0", lambda n: n > 0), "none": ("= 0", lambda n: n == 0), "one": ("= 1", lambda n: n == 1)}
_QUANTIFIERS = {
    "some": ("{part} > 0", lambda part, whole: part > 0),
    "all": ("{part} = count(*) AND count(*) > 0", lambda part, whole: part == whole > 0),
    "most": ("2 * {part} > count(*)", lambda part, whole: 2 * part > whole),
    "no": ("{part} = 0", lambda part, whole: part == 0),
}


def _exists(test: str, rows: Rows) -> Values:
    return (bool(_COUNTS[test][1](len(rows.indexes))),)  # type: ignore[no-untyped-call]


def _write_exists(test: str, writer: Writer, _: Rows) -> None:
    writer.aggregate("answer", f"count(*) {_COUNTS[test][0]}")


def existence(parts: Parts) -> Iterator[Aggregation]:
    """ "is anyone older than 60", "is Adobe in the Semiconductors sector"."""
    scope = parts.scope
    for test, cue in (("any", scope.at("positive")), ("none", scope.at("not")), ("one", scope.at("only"))):
        if cue or test == "any":
            support = Support(cue, cue.when(test == "none"), cost=0.1 * (test != "any"))
            yield Aggregation(
                "claim",
                f"exists {test}",
                "lookup",
                support,
                partial(_exists, test),
                partial(_write_exists, test),
                FILTERED,
            )


def _holds(quantifier: str, claimed: Condition, rows: Rows) -> Values:
    return (bool(_QUANTIFIERS[quantifier][1](claimed.mask[rows.indexes].sum(), len(rows.indexes))),)  # type: ignore[no-untyped-call]


def _write_holds(quantifier: str, claimed: Condition, writer: Writer, _: Rows) -> None:
    part = f"count(*) FILTER (WHERE {writer.condition(claimed)})"
    writer.aggregate("answer", _QUANTIFIERS[quantifier][0].format(part=part))


def _likeliest(parts: Parts) -> list[Condition]:
    usable = (condition for condition in parts.conditions if not condition.relation)
    return parts.scope.likeliest(usable)[:_MOST_CLAIMED]


def quantified(parts: Parts) -> Iterator[Aggregation]:
    """ "are all orders shipped", "was the priciest item sold in Lyon"."""
    scope = parts.scope
    most = scope.at("max").when({"most", "majority"} & set(scope.sentence.texts))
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
                compute, write = partial(_holds, quantifier, claimed), partial(_write_holds, quantifier, claimed)
                yield Aggregation(
                    "claim", f"holds {quantifier}", "lookup", support, compute, write, follows, claimed.attribute
                )


def _decimals(bound: Bound) -> int:
    return len(literal(bound.quantity.value).partition(".")[2])


def _reaches(measure: Measure, bound: Bound, rows: Rows) -> Values:
    number = measure.of(rows.indexes)
    if bound.operator == "=":
        return (abs(number - bound.quantity.value) < 0.5 * 10 ** -_decimals(bound),) if number == number else ()
    return (bool(COMPARE[bound.operator](number, bound.quantity.value)),) if number == number else ()


def _write_reaches(measure: Measure, bound: Bound, writer: Writer, _: Rows) -> None:
    name = quoted(writer.group([], [measure])[0])
    tested = f"round({name}, {_decimals(bound)})" if bound.operator == "=" else name
    writer.conclude("answer", f"{tested} {bound.operator} {literal(bound.quantity.value)}")


def stated_figures(parts: Parts) -> Iterator[Aggregation]:
    """ "Yangon sold more than 1800 units", "there were 5 finalists"."""
    scope = parts.scope
    for bound in [bound for bound in scope.linking.bounds if not bound.upper and bound.quantity.form != "ordinal"][:6]:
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
            if not (measure.support.anchors.overlaps(bound.positions) or about_one_row):
                compute, write = partial(_reaches, measure, bound), partial(_write_reaches, measure, bound)
                yield Aggregation("claim", f"stated {measure.shape}", "comparison", support, compute, write)


def totals_against_target(parts: Parts) -> Iterator[Aggregation]:
    """ "is Marketing over budget"."""
    if (gap := tested_total(parts.scope)) and gap.operator:
        bound = Bound(gap.operator, Quantity(gap.limit, 0, 0, "digits"))
        support = gap.support.adding("stated|yardstick", covered=parts.scope.at("sum"))
        compute, write = partial(_reaches, gap.total, bound), partial(_write_reaches, gap.total, bound)
        yield Aggregation("claim", "stated sum", "comparison", support, compute, write)


def _leads(grouping: Grouping, claimed: Condition, rows: Rows) -> Values:
    return (bool(claimed.mask[grouping.first_rows(rows)].any()),)


def _write_leads(grouping: Grouping, claimed: Condition, writer: Writer, rows: Rows) -> None:
    grouping.write_groups(writer, rows)
    _write_holds("some", claimed, writer, rows)


def leaders(parts: Parts) -> Iterator[Aggregation]:
    """ "is cash the most used payment method"."""
    scope = parts.scope
    found = group_top_ns(scope) if scope.at("max", "min", "extreme") else []
    for claimed in (
        [c for c in _likeliest(parts) if c.kind in ("cell", "equal") and c.sql.startswith(c.attribute.sql)][:3]
        if found
        else ()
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
                compute, write = partial(_leads, grouping, claimed), partial(_write_leads, grouping, claimed)
                yield Aggregation(
                    "claim", f"leads {measure.shape}", "extremum", support, compute, write, subject=claimed.attribute
                )
