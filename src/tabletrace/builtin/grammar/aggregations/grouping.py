"""Grouping: group, then perhaps keep some groups, then perhaps rank them, then show them or aggregate again."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from tabletrace.builtin.grammar.aggregations.aggregation import Aggregation, Parts
from tabletrace.builtin.grammar.aggregations.dimensions import Dimension
from tabletrace.builtin.grammar.entities import counted_entities
from tabletrace.builtin.grammar.measures import Measure, statistic
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.support import Support, compatible
from tabletrace.builtin.grammar.top_n import TopN
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.query.building import COUNT, MEASURED, ROWS, all_of, compare, percentage, value
from tabletrace.query.tree import (
    Aggregate,
    Between,
    Comparison,
    Expression,
    Function,
    GroupAverage,
    Measured,
    Output,
    Query,
    Scalar,
    Shows,
)
from tabletrace.question import Operation

_SHOWN: dict[str, Shows] = {"labels": "labels", "figures": "measures"}
OUTER: tuple[Function, ...] = ("average", "median", "max", "min")


@dataclass(frozen=True, eq=False)
class Having:
    measure: Measure
    operator: str
    value: float | None
    """None stands for the overall average."""
    upper: float | None = None


@dataclass(frozen=True, eq=False)
class Grouping:
    dimension: Dimension
    measure: Measure
    having: Having | None = None
    top_n: TopN | None = None
    shows: str = "both"
    """labels, figures, both, shares, running, count or percent (of groups), or total, part or a function (of their
    measures)."""
    also: tuple[Measure, ...] = ()
    """More measures to show. The first one's support is that of them all."""
    orders_labels: bool = False
    comparison: Comparison | None = None

    def query(self, parts: Parts) -> Query:
        having = (self._test(parts, self.having),) if self.having else ()
        summary = self._summary(having)
        return parts.query(
            dimensions=self.dimension.outputs,
            predicates=self.dimension.predicates,
            measures=tuple(measure.output for measure in (self.measure, *self.also)),
            comparison=self.comparison,
            having=() if self.shows == "percent" else having,
            top=self.top_n and self.top_n.by(self.dimension.fields[0].output if self.orders_labels else MEASURED),
            transform={"shares": "share", "part": "share", "running": "running total"}.get(self.shows),
            shows=_SHOWN.get(self.shows, "both"),
            summary=summary,
        )

    def _test(self, parts: Parts, having: Having) -> Expression:
        tested = Measured() if having.measure is self.measure else having.measure.expression
        if having.value is not None and having.upper is not None:
            return Between(tested, value(having.value), value(having.upper))
        if having.value is not None:
            return compare(tested, having.operator, having.value)
        overall = Scalar(parts.query(measures=(having.measure.output,)))
        return compare(tested, having.operator, overall if having.measure.is_mean else GroupAverage(tested))

    def _summary(self, having: tuple[Expression, ...]) -> Output | None:
        own = self.measure.output
        if self.shows in ("count", "percent"):
            return of_passing(self.shows, having)
        if self.shows == "part":
            return Output("combined share", Aggregate("sum", Measured()), "%")
        if self.shows == "total":
            return Output(f"combined {own.name.removeprefix('total ')}", Aggregate("sum", Measured()), own.unit)
        outer = next((function for function in OUTER if function == self.shows), None)
        return outer and statistic(outer, replace(own, expression=Measured()))

    def aggregation(self, parts: Parts, family: str, operation: Operation, extra: Support) -> Iterator[Aggregation]:
        supports = [self.dimension.support, self.measure.support, extra, *([self.top_n.support] if self.top_n else [])]
        fields = self.dimension.fields
        subject = fields[0].attributes[0]
        is_unique = subject.profile.unique and not subject.path and not self.dimension.key
        if compatible(*supports) and all(field not in fields for field in self.measure.fields):
            support, kind = supports[0], self.measure.field.kind if self.measure.field else ""
            for other in supports[1:]:
                support = support.joined(other)
            shape = self.comparison.form if self.comparison else self.measure.shape
            support = support.adding(
                f"{family}|key {fields[0].kind}|unique={is_unique}",
                f"{family}|{shape}|{kind}|named={bool(self.measure.support.named)}",
                f"{family}|shows {self.shows}|k={bool(self.top_n and self.top_n.limit != 1)}",
                f"*{family}|shows {self.shows}",
            )
            yield Aggregation(family, f"{family} {shape}", operation, support, self.query(parts), subject=subject)


def of_passing(shows: str, having: tuple[Expression, ...]) -> Output:
    """The count of the groups that are kept, or the percentage of all groups that pass some tests."""
    return (
        COUNT
        if shows == "count"
        else Output("share of groups", percentage(Aggregate("count", where=all_of(having)), ROWS), "%")
    )


def ways_to_show(scope: Scope) -> Iterator[tuple[str, Positions]]:
    """What may be said of the groups that pass a test, each with the words that ask for it."""
    yield "labels", NOWHERE
    if scope.at("count"):
        yield "count", scope.at("count")
    if any(counted_entities(scope, is_a_share=True)):
        yield "percent", scope.at("percent", "share")
