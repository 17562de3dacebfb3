"""Measures: one number for a set of rows."""

from dataclasses import dataclass

from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.support import Support
from tabletrace.query.building import COUNT, arithmetic, call, percentage
from tabletrace.query.tree import Aggregate, Arithmetic, Call, Column, Expression, Function, Output
from tabletrace.query.walking import columns_in, find, restricted, rewritten
from tabletrace.views.attributes import Variable

_NAMES = {"sum": "total", "min": "lowest", "max": "highest", "deviation": "standard deviation of"}


@dataclass(frozen=True, eq=False)
class Measure:
    function: str
    """An aggregate function, or else range, ratio, percentage or defined."""
    support: Support
    output: Output = COUNT
    fields: tuple[Variable, ...] = ()
    part: Condition | None = None
    """Where it is a share, the rows that it is the share of."""

    @classmethod
    def of(cls, function: Function, support: Support, field: Variable) -> "Measure":
        return cls(function, support, statistic(function, field.output), (field,))

    @classmethod
    def range(cls, support: Support, field: Variable) -> "Measure":
        spread = arithmetic(Aggregate("max", field.expression), "-", Aggregate("min", field.expression))
        return cls("range", support, Output(f"range of {field.name}", spread, field.unit), (field,))

    @classmethod
    def ratio(
        cls, support: Support, top: Variable, bottom: Variable, *, scale: float = 1, unit: str | None = None
    ) -> "Measure":
        """A ratio of totals. With the unit % it is a percentage, and with a scale it is "per 100 km"."""
        above, below, factor = (
            Aggregate("sum", top.expression),
            Aggregate("sum", bottom.expression),
            100 if unit else scale,
        )
        expression = arithmetic(above if factor == 1 else arithmetic(factor, "*", above), "/", below)
        name = f"{top.name} {'as % of' if unit else 'per' if scale == 1 else f'per {scale:g}'} {bottom.name}"
        return cls("percentage" if unit else "ratio", support, Output(name, expression, unit), (top, bottom))

    def share(self, part: Condition, support: Support) -> "Measure":
        """The percentage of it that falls to the rows which meet a condition."""
        return Measure(self.function, support, share_of(self.output, part.predicate), self.fields, part)

    @property
    def expression(self) -> Expression:
        return self.output.expression

    @property
    def shape(self) -> str:
        return f"share of {self.function}" if self.part else "sum" if self.function == "defined" else self.function

    @property
    def field(self) -> Variable | None:
        return self.fields[0] if self.fields else None

    def exceeds_cells(self, value: float) -> bool | None:
        """Whether no single row reaches the value, which hints that it is a total."""
        return value > max(self.field.highest, 0) if self.function == "sum" and self.field else None

    @property
    def is_mean(self) -> bool:
        """Whether it stays on one scale however many rows there are."""
        return bool(self.part) or self.function in ("average", "median", "ratio", "percentage")


def statistic(function: Function, of: Output) -> Output:
    """Such as "average freight". The total of Total is just that."""
    is_said = function == "sum" and of.name.lower().startswith("total")
    name = of.name if is_said else f"{_NAMES.get(function, function)} {of.name}"
    if function == "sum" and _is_a_quotient(of.expression):
        # Percentages of rows have no total. That of all the rows is the same formula over their totals.
        totalled = rewritten(of.expression, lambda node: Aggregate("sum", node) if isinstance(node, Column) else None)
        return Output(f"overall {of.name}", totalled, of.unit)
    return Output(name, Aggregate(function, of.expression), None if function == "distinct" else of.unit)


def _is_a_quotient(expression: Expression) -> bool:
    if not isinstance(expression, Arithmetic) or expression.operator != "/":
        return False
    return bool(columns_in(expression.right)) and all(each.function == "abs" for each in find(expression, Call))


def share_of(whole: Output, predicate: Expression) -> Output:
    part = restricted(whole.expression, predicate)
    if isinstance(part, Aggregate) and part.function == "sum":
        part = call("coalesce", part, 0)
    name = "rows" if whole == COUNT else whole.name.removeprefix("total ")
    return Output(f"share of {name}", percentage(part, whole.expression), "%")
