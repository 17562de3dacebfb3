"""A query and its expressions. They name tables and columns, and know nothing of joins, steps or SQL.

Queries are stored with jobs, saved questions and corrections, so a new field needs a default and none is renamed.
"""

from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from tabletrace.query.periods import Period

Grain = Literal["year", "half", "quarter", "month", "month name", "week", "weekday", "day", "hour"]
Function = Literal["count", "distinct", "sum", "average", "median", "min", "max", "deviation", "first"]
Transform = Literal["share", "running total"]
Shows = Literal["both", "labels", "measures"]


@dataclass(frozen=True)
class Column:
    """A column as the semantic model has it: in its one spelling, scale and unit."""

    table: str
    name: str
    role: str | None = None
    """The key that leads to its table, where several do and this is not the default one."""
    as_stored: bool = False
    """Whether cents stay cents, and each row keeps its own unit."""
    node: Literal["column"] = field(default="column", init=False, repr=False)


@dataclass(frozen=True)
class Metric:
    """A measure of a table's definitions, by its name."""

    table: str
    name: str
    is_aggregate: bool = False
    """Whether it is over rows, as `sum(profit) / sum(sales)` is, and not for each row."""
    node: Literal["metric"] = field(default="metric", init=False, repr=False)


@dataclass(frozen=True)
class RowNumber:
    node: Literal["row number"] = field(default="row number", init=False, repr=False)


@dataclass(frozen=True)
class Value:
    """A literal. It is kept as text, so that no digit of a long number is lost."""

    type: Literal["text", "number", "boolean", "date"]
    text: str
    node: Literal["value"] = field(default="value", init=False, repr=False)


@dataclass(frozen=True)
class Today:
    day: date
    node: Literal["today"] = field(default="today", init=False, repr=False)


@dataclass(frozen=True)
class Parameter:
    """A literal that each run of a saved question gives anew. It is bound before the query is compiled."""

    name: str
    type: Literal["text", "number", "boolean", "date", "today"]
    """That of the `Value` which it stands for, or `today`."""
    many: bool = False
    """Whether it stands for all the members of a list."""
    node: Literal["parameter"] = field(default="parameter", init=False, repr=False)


@dataclass(frozen=True)
class DatePart:
    grain: Grain
    of: "Expression"
    first_month: int | None = None
    """For a part of the fiscal year, the month that opens it. It goes by the year in which it ends."""
    node: Literal["date part"] = field(default="date part", init=False, repr=False)


@dataclass(frozen=True)
class Arithmetic:
    operator: Literal["+", "-", "*", "/"]
    left: "Expression"
    right: "Expression"
    node: Literal["arithmetic"] = field(default="arithmetic", init=False, repr=False)


@dataclass(frozen=True)
class Call:
    """A function of the plan language, such as `abs` or `number`."""

    function: str
    arguments: tuple["Expression", ...]
    node: Literal["call"] = field(default="call", init=False, repr=False)


@dataclass(frozen=True)
class Branch:
    when: "Expression"
    then: "Expression"


@dataclass(frozen=True)
class Case:
    branches: tuple[Branch, ...]
    otherwise: "Expression | None" = None
    node: Literal["case"] = field(default="case", init=False, repr=False)


@dataclass(frozen=True)
class Opaque:
    """SQL that has no node of its own. The engine checks it like any other."""

    sql: str
    names: tuple["Output", ...] = ()
    """What each column that it names stands for."""
    node: Literal["opaque"] = field(default="opaque", init=False, repr=False)


@dataclass(frozen=True)
class Compare:
    operator: Literal["=", "<>", "<", "<=", ">", ">="]
    left: "Expression"
    right: "Expression"
    node: Literal["compare"] = field(default="compare", init=False, repr=False)


@dataclass(frozen=True)
class OneOf:
    subject: "Expression"
    values: tuple["Expression", ...]
    node: Literal["one of"] = field(default="one of", init=False, repr=False)


@dataclass(frozen=True)
class Between:
    subject: "Expression"
    low: "Expression"
    high: "Expression"
    node: Literal["between"] = field(default="between", init=False, repr=False)


@dataclass(frozen=True)
class During:
    subject: "Expression"
    period: Period
    ends: tuple[Parameter | None, Parameter | None] | None = None
    """The parameters that give its first and last day, or month where it has no year."""
    node: Literal["during"] = field(default="during", init=False, repr=False)


@dataclass(frozen=True)
class IsBlank:
    subject: "Expression"
    node: Literal["is blank"] = field(default="is blank", init=False, repr=False)


@dataclass(frozen=True)
class Not:
    predicate: "Expression"
    keeps_blanks: bool = True
    """Whether a row for which the predicate is unknown meets it, as people mean and SQL does not."""
    node: Literal["not"] = field(default="not", init=False, repr=False)


@dataclass(frozen=True)
class AllOf:
    predicates: tuple["Expression", ...]
    node: Literal["all of"] = field(default="all of", init=False, repr=False)


@dataclass(frozen=True)
class AnyOf:
    predicates: tuple["Expression", ...]
    node: Literal["any of"] = field(default="any of", init=False, repr=False)


@dataclass(frozen=True)
class Among:
    """Whether a row's values are in the result of another query. It stands only in a query's predicates."""

    subjects: tuple["Expression", ...]
    query: "Query"
    is_settled: bool = False
    """Whether it stands for what an earlier answer named, so that a follow-up leaves that query as it is."""
    node: Literal["among"] = field(default="among", init=False, repr=False)


@dataclass(frozen=True)
class Scalar:
    """The single value of another query."""

    query: "Query"
    node: Literal["scalar"] = field(default="scalar", init=False, repr=False)


@dataclass(frozen=True)
class Aggregate:
    """`sum` is a measure's own total: a snapshot on one date, a repeated amount once, a rate as a ratio of totals."""

    function: Function
    of: "Expression | None" = None
    """None counts rows."""
    where: "Expression | None" = None
    table: str | None = None
    """Another table than the query's, whose own rows it is over."""
    is_opening: bool = False
    """Whether a snapshot is read on its first date, and not on its last."""
    node: Literal["aggregate"] = field(default="aggregate", init=False, repr=False)


@dataclass(frozen=True)
class Measured:
    """A group's first measure, in `having`, `top` and `summary`."""

    node: Literal["measured"] = field(default="measured", init=False, repr=False)


@dataclass(frozen=True)
class GroupAverage:
    """The average of a measure over all the groups."""

    of: "Expression"
    node: Literal["group average"] = field(default="group average", init=False, repr=False)


Expression: TypeAlias = Annotated[
    Column | Metric | RowNumber | Value | Today | Parameter | DatePart | Arithmetic | Call | Case | Opaque
    | Compare | OneOf | Between | During | IsBlank | Not | AllOf | AnyOf | Among
    | Scalar | Aggregate | Measured | GroupAverage,
    Field(discriminator="node"),
]  # fmt: skip


@dataclass(frozen=True)
class Output:
    """A column of a result."""

    name: str = field(compare=False)
    expression: Expression
    unit: str | None = field(default=None, compare=False)
    is_shown: bool = True
    """A dimension that is not shown only tells groups apart, as an id does two customers of one name."""


@dataclass(frozen=True)
class Unpivoted:
    """Columns, such as one for each month, as rows. The two new columns count as the table's own."""

    columns: tuple[str, ...]
    name_column: str
    value_column: str


@dataclass(frozen=True)
class Source:
    table: str
    totals: bool = False
    """Whether the rows are the total rows that the reader set aside."""
    unpivoted: Unpivoted | None = None


@dataclass(frozen=True)
class Top:
    """An order of rows or groups, and with a limit the places that are kept."""

    by: Output
    descending: bool
    limit: int | None = None
    offset: int = 0
    parameter: Parameter | None = None
    """The parameter that gives the limit."""
    cuts_ties: bool = False
    """Whether it keeps no more rows than the limit. The three largest of 9, 7, 7 and 7 are 9, 7 and 7."""


@dataclass(frozen=True)
class Comparison:
    """The measure of the rows that meet one predicate, against that of the rows that meet another."""

    form: str
    """A key of `comparisons.FORMS`."""
    first: Expression
    second: Expression
    labels: tuple[Expression, ...] = ()
    """For a choice, the answer when the first is higher and the answer when it is lower."""


@dataclass(frozen=True)
class Query:
    """Keep some rows. Then list them; or measure them, perhaps by dimensions, keep some groups, and show or sum up.

    "Top 3 countries by freight in 2024" has a `During` predicate, one dimension, one measure and a `top`.
    """

    source: Source
    start: "Query | None" = None
    """The rows to start from, where those are picked by a `top` or a `shift` of their own."""
    predicates: tuple[Expression, ...] = ()
    shift: Literal["before", "after"] | None = None
    """Moves to the rows next to those that the predicates keep."""
    columns: tuple[Output, ...] = ()
    """What is listed of the rows, where there are no measures."""
    distinct: bool = False
    dimensions: tuple[Output, ...] = ()
    measures: tuple[Output, ...] = ()
    comparison: Comparison | None = None
    transform: Transform | None = None
    """What becomes of the first measure, across the groups."""
    having: tuple[Expression, ...] = ()
    top: Top | None = None
    shows: Shows = "both"
    summary: Output | None = None
    """One value in place of the groups. Its outermost aggregates are over the groups that are kept."""

    @property
    def limit(self) -> int | None:
        return self.top.limit if self.top else None

    @property
    def keys(self) -> tuple[Output, ...]:
        """The dimensions that make a group: those that are not shown, or else all."""
        return tuple(each for each in self.dimensions if not each.is_shown) or self.dimensions

    @property
    def picks(self) -> bool:
        """Whether it keeps only some of its groups, or the top few of its rows."""
        return bool(self.limit or self.having)
