"""Measures of two tables in one question: "revenue and target", "sales minus refunds". Each keeps its own rows."""

from collections.abc import Iterator
from dataclasses import replace

from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.support import Support
from tabletrace.builtin.grammar.uses import support_for
from tabletrace.language.positions import Positions
from tabletrace.query.building import arithmetic, percentage
from tabletrace.query.paths import paths_from
from tabletrace.query.tree import Aggregate, Output
from tabletrace.views.attributes import Attribute


def is_related(scope: Scope, other: Scope) -> bool:
    """Whether the other table is a parent, or shares a parent, labels or periods. A child has a view of its own."""
    model, (ours, theirs) = scope.view.model, (each.view.source.table for each in (scope, other))
    above, beside = ({table for table, _ in paths_from(model, table)} for table in (ours, theirs))
    labels = [{a.name.lower() for a in each.own if not a.is_numeric} for each in (scope, other)]
    meanings = (scope.view.meaning, other.view.meaning)
    is_by_period = all(m.time.default_date for m in meanings) and any(m.grain.kind == "series" for m in meanings)
    return ours not in beside and bool(above & beside or labels[0] & labels[1] or is_by_period)


def peers(scope: Scope) -> list[Scope]:
    others = (other for other in scope.others if other.view.form == scope.view.form == "table")
    return [other for other in others if is_related(scope, other)]


def amounts(scope: Scope) -> list[Attribute]:
    return [a for a in scope.own if a.measure and a.additivity != "ratio" and a.kind not in ("id", "year", "percent")]


def total_of(scope: Scope, attribute: Attribute, support: Support) -> Measure:
    """The total of a column of the view's own table, or of another over that one's rows."""
    total, table = Measure.of("sum", support, attribute.value), attribute.expression.table
    if table == scope.view.source.table:
        return total
    return replace(total, output=replace(total.output, expression=Aggregate("sum", attribute.expression, table=table)))


def _named_totals(scope: Scope, of: Scope) -> Iterator[tuple[Measure, Positions]]:
    """Each amount that the question names, by its header or, for a table's one amount of money, by the table's name."""
    held = amounts(of)
    money = [a for a in held if a.measure and a.measure.is_money and a.additivity == "additive"]
    for attribute in held:
        named = [mention.positions for mention in of.mentions[attribute] if mention.score >= 0.7]
        by_table = of.table_mention.positions if of.table_mention and (money or held) == [attribute] else None
        for words in dict.fromkeys(filter(None, (*named, by_table))):
            support = support_for(of, "measured", attribute.value, unnamed_cost=0)._replace(covered=words, named=words)
            total = total_of(scope, attribute, support.adding(f"sum|{attribute.kind}|cue=True"))
            name = total.output.name if words in named else f"total {of.sentence.quote(words).lower()}"
            yield replace(total, output=replace(total.output, name=name)), words


def _pairs(scope: Scope) -> Iterator[tuple[Measure, Measure, Positions]]:
    """A total of each table, in the order of the question, with the words between them."""
    for other in peers(scope):
        for theirs in _named_totals(scope, other):
            for ours in _named_totals(scope, scope):
                (first, before), (second, after) = sorted((ours, theirs), key=lambda found: found[1])
                if before.end < after.start:
                    yield first, second, Positions.span(before.end, after.start)


def _joined_by(scope: Scope, between: Positions, *cues: str) -> Positions:
    """The cue, where it is all that stands between two names."""
    cue = scope.at(*cues) & between
    return cue.when((between - cue).within(scope.at("sum", "filler") - scope.at("plus")))


def two_tables(scope: Scope) -> Iterator[tuple[Measure, Measure, Support]]:
    """ "total revenue and target", "revenue vs target"."""
    for first, second, between in () if scope.at("difference", "percent", "ratio") else _pairs(scope):
        if cue := _joined_by(scope, between, "plus", "apart", "than"):
            yield first, second, second.support.adding("two measures", covered=scope.at("sum")).settling(cue)


def across_tables(scope: Scope) -> Iterator[Measure]:
    """ "sales minus refunds", "revenue as a percentage of target"."""
    for first, second, between in _pairs(scope):
        a, b = first.expression, second.expression
        asks = scope.at("difference").before(between.start) and _joined_by(scope, between, "plus", "apart")
        forms = (
            (
                "sum",
                "minus",
                _joined_by(scope, between, "difference", "subtracted") or asks,
                arithmetic(a, "-", b),
                None,
            ),
            ("percentage", "as % of", _joined_by(scope, between, "percent", "share"), percentage(a, b), "%"),
            ("ratio", "per", _joined_by(scope, between, "ratio"), arithmetic(a, "/", b), None),
        )
        for function, word, cue, expression, unit in (form for form in forms if form[2]):
            support = first.support.joined(second.support).adding(covered=scope.at("sum", "difference", "between"))
            names = (each.output.name.removeprefix("total ") for each in (first, second))
            output = Output(f" {word} ".join(names), expression, unit)
            # "Products without orders" takes nothing away.
            support = support.adding(anchors=cue) if cue.overlaps(scope.at("not")) else support.settling(cue)
            yield Measure(function, support, output, first.fields + second.fields)
