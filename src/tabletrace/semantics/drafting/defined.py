"""The measures of a table's own definitions, as metrics of a draft."""

from collections.abc import Iterator
from dataclasses import replace

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from tabletrace.semantics.declared import Aggregation, Measure
from tabletrace.semantics.drafting.measures import Priority, ProposedMetric
from tabletrace.semantics.drafting.naming import definition_of, words_of
from tabletrace.semantics.model import TableModel
from tabletrace.tables import definitions
from tabletrace.tables.table import Table

_AGGREGATES: dict[type[exp.Expr], Aggregation] = {
    **{exp.Sum: "sum", exp.Avg: "average", exp.Min: "min", exp.Max: "max", exp.Median: "median"},
    **{exp.Count: "count", exp.CountIf: "sum_boolean"},
}
_PLAIN = (
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Neg, exp.Paren, exp.Literal, exp.Boolean, exp.Null, exp.Identifier),
    *(exp.Column, exp.Case, exp.If, exp.And, exp.Or, exp.Not, exp.In, exp.Is, exp.Between, exp.Coalesce, exp.Nullif),
    *(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Abs, exp.Round),
    *(exp.Star, exp.Distinct, exp.Filter, exp.Where, *_AGGREGATES),
)
"""What means the same in a plan and in a model."""
_DEEPEST = 8


class _Inexact(Exception):
    """A model could give another figure than the table's definition does."""


def defined_metrics(table: Table, model: TableModel, notes: list[str]) -> Iterator[ProposedMetric]:
    for defined in table.definitions.measures:
        try:
            yield from _proposals(table, model, defined)
        except (_Inexact, SqlglotError):
            notes.append(f"The measure {defined.name} of {table.name} has no metric: write one for it.")


def _proposals(table: Table, model: TableModel, defined: definitions.Measure) -> list[ProposedMetric]:
    tree = _written_out(table, model, defined.expression)
    whole = ProposedMetric(
        words_of(defined.name),
        defined.name,
        Priority.DEFINED,
        unit=defined.unit,
        synonyms=tuple(defined.synonyms),
        description=defined.description,
    )
    if not tree.find(*_AGGREGATES):
        if not _adds_up(tree, model):
            raise _Inexact
        return [replace(whole, measure=Measure(expr=tree.sql("duckdb")))]
    if isinstance(tree, (exp.Filter, *_AGGREGATES)):
        return [replace(whole, measure=_measure(tree))]
    parts: list[ProposedMetric] = []

    def as_input(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Literal) and node.is_string:
            raise _Inexact
        if not isinstance(node, (exp.Filter, *_AGGREGATES)):
            return node
        words = (*whole.words, "part", str(len(parts) + 1))
        parts.append(
            ProposedMetric(words, f"Part {len(parts) + 1} of {defined.name}", Priority.DEFINED, _measure(node))
        )
        return exp.Var(this=f"{{{len(parts) - 1}}}")

    formula = tree.transform(as_input)
    if formula.find(exp.Column):
        raise _Inexact
    return [*parts, replace(whole, formula=formula.sql("duckdb"), inputs=tuple(parts))]


def _written_out(table: Table, model: TableModel, expression: str, depth: int = 0) -> exp.Expr:
    """With other measures in place of their names."""
    columns = {column.name.casefold(): column for column in table.columns}
    measures = {each.name.casefold(): each for each in table.definitions.measures}

    def placed(node: exp.Expr) -> exp.Expr:
        if type(node) not in _PLAIN or depth > _DEEPEST:
            raise _Inexact
        if not isinstance(node, exp.Column):
            return node
        if (other := measures.get(node.name.casefold())) and other.unit != "%":
            return exp.Paren(this=_written_out(table, model, other.expression, depth + 1))
        column = columns.get(node.name.casefold())
        # A plan scales a percentage that multiplies, and a model does not.
        if not column or node.table or "%" in (column.unit, definition_of(table, column.name).unit):
            raise _Inexact
        measure = model.measure(column.name)
        if measure and (measure.additivity in ("snapshot", "repeated") or measure.unit_column):
            raise _Inexact
        return exp.column(column.name, quoted=True)

    return sqlglot.parse_one(expression, dialect="duckdb").transform(placed)


def _adds_up(node: exp.Expr, model: TableModel) -> bool:
    """Whether a value for each row is an amount, as price times quantity is and profit over sales is not."""
    measures = (model.measure(column.name) for column in node.find_all(exp.Column))
    is_rate = any(each.expression.find(exp.Column) for each in node.find_all(exp.Div))
    return not is_rate and any(measure and measure.additivity == "additive" for measure in measures)


def _measure(node: exp.Expr) -> Measure:
    call, only = (node.this, node.expression.this) if isinstance(node, exp.Filter) else (node, None)
    if type(call) not in _AGGREGATES:
        raise _Inexact
    agg, value = _AGGREGATES[type(call)], call.this
    if isinstance(value, exp.Distinct):
        if agg != "count" or len(value.expressions) != 1:
            raise _Inexact
        agg, value = "count_distinct", value.expressions[0]
    sql = "1" if value is None or isinstance(value, exp.Star) else value.sql("duckdb")
    return Measure(agg=agg, expr=f"CASE WHEN {only.sql('duckdb')} THEN {sql} END" if only else sql)
