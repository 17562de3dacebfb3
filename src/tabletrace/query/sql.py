"""An expression as the SQL of a step."""

from collections.abc import Callable
from datetime import date, timedelta

from sqlglot import exp

from tabletrace.lexicon.calendar import ANY_YEAR
from tabletrace.plans.parsing import column_name, parse
from tabletrace.plans.sql import string
from tabletrace.query import tree
from tabletrace.query.errors import QueryError
from tabletrace.query.periods import Period

Resolve = Callable[[tree.Expression], str | None]
"""Gives the SQL of what only the plan knows, such as a column, and None for the rest."""

DATE_PARTS = {
    "year": "year({})",
    "half": "(month({}) + 5) // 6",
    "quarter": "quarter({})",
    "month": "strftime({}, '%Y-%m')",
    "month name": "monthname({})",
    "week": "CAST(date_trunc('week', {}) AS DATE)",
    "weekday": "dayname({})",
    "day": "CAST({} AS DATE)",
    "hour": "hour({})",
}
FUNCTIONS = {
    "count": "count",
    "distinct": "count",
    "sum": "sum",
    "average": "avg",
    "median": "median",
    "min": "min",
    "max": "max",
    "deviation": "stddev_samp",
    "first": "first",
}
_OR, _AND, _NOT, _TEST, _SUM, _PRODUCT, _ATOM = range(7)


def sql_of(expression: tree.Expression, resolve: Resolve, within: int = _OR) -> str:
    """`within` is how tightly the operator around it binds."""
    if (resolved := resolve(expression)) is not None:
        return resolved
    sql, binding = _written(expression, resolve)
    return f"({sql})" if binding < within else sql


def operand(expression: tree.Expression, resolve: Resolve) -> str:
    """SQL that can stand beside any operator."""
    return sql_of(expression, resolve, _ATOM)


def _written(node: tree.Expression, resolve: Resolve) -> tuple[str, int]:
    def sql(part: tree.Expression, within: int = _OR) -> str:
        return sql_of(part, resolve, within)

    match node:
        case tree.Value("text", text):
            return string(text), _ATOM
        case tree.Value("date", text):
            return f"DATE {string(text)}", _ATOM
        case tree.Value(_, text):
            return text.upper(), _SUM if text.startswith("-") else _ATOM
        case tree.Today(day):
            return f"DATE '{day}'", _ATOM
        case tree.Parameter(name):
            raise QueryError(f"The parameter {name} has no value.")
        case tree.RowNumber():
            return "_row", _ATOM
        case tree.DatePart(grain, of, first_month):
            ahead = (13 - (first_month or 1)) % 12
            moved = f"{sql(of, _SUM)} + INTERVAL {ahead} MONTH" if ahead else sql(of)
            return DATE_PARTS[grain].format(moved), _PRODUCT if grain == "half" else _ATOM
        case tree.Arithmetic(operator, left, right):
            binding = _SUM if operator in "+-" else _PRODUCT
            return f"{sql(left, binding)} {operator} {sql(right, binding + 1)}", binding
        case tree.Call(function, arguments):
            return f"{function}({', '.join(map(sql, arguments))})", _ATOM
        case tree.Case(branches, otherwise):
            cases = " ".join(f"WHEN {sql(branch.when)} THEN {sql(branch.then)}" for branch in branches)
            return f"CASE {cases}{f' ELSE {sql(otherwise)}' if otherwise else ''} END", _ATOM
        case tree.Opaque():
            return _opaque(node, resolve)
        case tree.Compare(operator, left, right):
            return f"{sql(left, _SUM)} {operator} {sql(right, _SUM)}", _TEST
        case tree.OneOf(subject, values):
            listed = ", ".join(sql(each, _SUM) for each in values)
            is_a_list = len(values) > 1 or (isinstance(values[0], tree.Parameter) and values[0].many)
            return f"{sql(subject, _SUM)} {f'IN ({listed})' if is_a_list else f'= {listed}'}", _TEST
        case tree.Between(subject, low, high):
            return f"{sql(subject, _SUM)} BETWEEN {sql(low, _SUM)} AND {sql(high, _SUM)}", _TEST
        case tree.During(subject, period):
            return during(sql(subject, _SUM), period), _TEST
        case tree.IsBlank(subject):
            return f"{sql(subject, _SUM)} IS NULL", _TEST
        case tree.Not(tree.IsBlank(subject)):
            return f"{sql(subject, _SUM)} IS NOT NULL", _TEST
        case tree.Not(predicate, keeps_blanks):
            return f"NOT coalesce({sql(predicate)}, FALSE)" if keeps_blanks else f"NOT ({sql(predicate)})", _NOT
        case tree.AllOf(predicates):
            return " AND ".join(sql(each, _AND) for each in predicates) or "TRUE", _AND
        case tree.AnyOf(predicates):
            return " OR ".join(sql(each, _NOT) for each in predicates), _OR
        case tree.Aggregate(function, of, where):
            argument = f"{'DISTINCT ' * (function == 'distinct')}{sql(of) if of else '*'}"
            return f"{FUNCTIONS[function]}({argument}){f' FILTER (WHERE {sql(where)})' if where else ''}", _ATOM
        case tree.GroupAverage(of):
            return f"avg({sql(of)}) OVER ()", _ATOM
    raise QueryError("A test against another table's rows cannot stand inside a calculation.")


def _opaque(node: tree.Opaque, resolve: Resolve) -> tuple[str, int]:
    bound = {output.name: operand(output.expression, resolve) for output in node.names}

    def filled(part: exp.Expr) -> exp.Expr:
        is_bound = isinstance(part, exp.Column) and not part.is_star and column_name(part) in bound
        return exp.Var(this=bound[column_name(part)]) if is_bound and isinstance(part, exp.Column) else part

    parsed = parse(node.sql)
    sql = parsed.transform(filled).sql(dialect="duckdb", normalize_functions=False, comments=False)
    is_atom = isinstance(parsed, exp.Anonymous | exp.Cast | exp.Window | exp.Filter | exp.Case | exp.Interval)
    return sql, _ATOM if is_atom else _OR


def during(day: str, period: Period) -> str:
    first, last = period.first, period.last
    if period.has_year:
        if first and last:
            return f"{day} = DATE '{first}'" if first == last else f"{day} BETWEEN DATE '{first}' AND DATE '{last}'"
        return f"{day} >= DATE '{first}'" if first else f"{day} <= DATE '{last}'"
    low, high = first or date(ANY_YEAR, 1, 1), last or date(ANY_YEAR, 12, 31)
    if low.day == (high + timedelta(1)).day == 1:
        return (
            f"month({day}) {f'= {low.month}' if low.month == high.month else f'BETWEEN {low.month} AND {high.month}'}"
        )
    return f"strftime({day}, '%m-%d') BETWEEN '{low:%m-%d}' AND '{high:%m-%d}'"
