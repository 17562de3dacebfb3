"""From the SQL of a step to an expression. Nothing else reads SQL for its meaning."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta

from sqlglot import exp

from tabletrace.lexicon.calendar import ANY_YEAR, MONTHS_IN, add_months
from tabletrace.plans.aggregates import AGGREGATES
from tabletrace.plans.comparisons import FLIPPED
from tabletrace.plans.parsing import Node, bare, column_name, function_name, parse
from tabletrace.plans.sql import quoted
from tabletrace.query import tree
from tabletrace.query.building import all_of, any_of, compare
from tabletrace.query.periods import Period
from tabletrace.query.sql import DATE_PARTS, FUNCTIONS

_ARITHMETIC: dict[type, str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
_SIGNS: dict[type, str] = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_AGGREGATES = {sql: function for function, sql in FUNCTIONS.items() if function != "distinct"}
_DAYS = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?")
_PART_SHAPES = {parse(sql.format("x")).sql(dialect="duckdb"): grain for grain, sql in DATE_PARTS.items()}


class Parser:
    def __init__(
        self,
        column: Callable[[str], tree.Expression],
        earlier: Callable[[str, str | None], tree.Expression],
        is_a_date: Callable[[tree.Expression], bool],
    ) -> None:
        """`column` gives what a name stands for, and `earlier` what `value(step, column)` does."""
        self._column, self._earlier, self._is_a_date = column, earlier, is_a_date

    def expression(self, sql: str) -> tree.Expression:
        return self._read(parse(sql))

    def _read(self, node: Node) -> tree.Expression:
        node = bare(node)
        return (
            _literal(node) or self._date_part(node) or self._predicate(node) or self._value(node) or self._opaque(node)
        )

    def _value(self, node: Node) -> tree.Expression | None:
        name, parts = function_name(node), node.expressions
        if isinstance(node, exp.Column) and not node.is_star:
            return tree.RowNumber() if node.name.lower() == "_row" else self._column(column_name(node))
        if operator := _ARITHMETIC.get(type(node)):
            return tree.Arithmetic(operator, self._read(node.this), self._read(node.expression))  # type: ignore[arg-type]
        if isinstance(node, exp.Case) and node.this is None:
            branches = (tree.Branch(self._read(each.this), self._read(each.args["true"])) for each in node.args["ifs"])
            return tree.Case(tuple(branches), self._read(last) if (last := node.args.get("default")) else None)
        if isinstance(node, exp.Filter) and isinstance(inner := self._read(node.this), tree.Aggregate):
            return replace(inner, where=self._read(node.expression.this))
        if name == "value" and parts:
            return self._earlier(parts[0].name, parts[1].name if parts[1:] else None)
        if name == "canonical" and len(parts) == 1:
            return self._read(parts[0])
        if name == "count_if" and len(parts) == 1:
            return tree.Aggregate("count", where=self._read(parts[0]))
        if name in _AGGREGATES and len(parts) <= 1:
            return self._aggregate(name, parts[0] if parts else exp.Star())
        if (
            name
            and name not in AGGREGATES
            and not any(isinstance(part, exp.Star | exp.Distinct | exp.Order) for part in parts)
        ):
            return tree.Call(name, tuple(map(self._read, parts)))
        return None

    def _aggregate(self, name: str, argument: Node) -> tree.Expression | None:
        if isinstance(argument, exp.Distinct):
            is_a_count = name == "count" and len(argument.expressions) == 1
            return tree.Aggregate("distinct", self._read(argument.expressions[0])) if is_a_count else None
        if isinstance(argument, exp.Order):
            return None
        return tree.Aggregate(_AGGREGATES[name], None if isinstance(argument, exp.Star) else self._read(argument))  # type: ignore[arg-type]

    def _date_part(self, node: Node) -> tree.Expression | None:
        columns = list(node.find_all(exp.Column))
        if len(columns) != 1 or columns[0] is node or not isinstance(node, exp.Anonymous | exp.Cast | exp.IntDiv):
            return None
        shape = node.transform(lambda part: exp.column("x") if isinstance(part, exp.Column) else part)
        grain = _PART_SHAPES.get(shape.sql(dialect="duckdb"))
        return tree.DatePart(grain, self._read(columns[0])) if grain else None  # type: ignore[arg-type]

    def _predicate(self, node: Node) -> tree.Expression | None:
        if node.args.get("negate"):
            affirmed = node.copy()
            affirmed.set("negate", None)
            return _denied(self._read(affirmed))
        match node:
            case exp.And():
                return _joined_periods(all_of((self._read(node.this), self._read(node.expression))))
            case exp.Or():
                return any_of((self._read(node.this), self._read(node.expression)))
            case exp.Not():
                inner = bare(node.this)
                if function_name(inner) == "coalesce" and inner.expressions[1:] == [exp.false()]:
                    return tree.Not(self._read(inner.expressions[0]))
                return _denied(self._read(inner))
            case exp.Is() if isinstance(node.expression, exp.Null):
                return tree.IsBlank(self._read(node.this))
            case exp.In() if node.expressions:
                return tree.OneOf(self._read(node.this), tuple(map(self._read, node.expressions)))
            case exp.Between():
                subject, low, high = (self._read(node.args[part]) for part in ("this", "low", "high"))
                first, last = self._during(subject, ">=", low), self._during(subject, "<=", high)
                return _joined_periods(all_of((first, last))) if first and last else tree.Between(subject, low, high)
        if not (sign := _SIGNS.get(type(node))):
            return None
        left, right = self._read(node.this), self._read(node.expression)
        if isinstance(left, tree.Value) and not isinstance(right, tree.Value):
            left, sign, right = right, FLIPPED.get(sign, sign), left
        if sign == "<>" and isinstance(right, tree.Value):
            return _denied(self._during(left, "=", right) or compare(left, "=", right))
        return self._during(left, sign, right) or compare(left, sign, right)

    def _during(self, subject: tree.Expression, sign: str, other: tree.Expression) -> tree.During | None:
        """A date, or its year, month or quarter, against a literal."""
        part = subject if isinstance(subject, tree.DatePart) and subject.first_month is None else None
        if not isinstance(other, tree.Value) or sign == "<>":
            return None
        if part and part.grain in ("year", "month", "day"):
            period = _days(other.text) if len(other.text) == {"year": 4, "month": 7, "day": 10}[part.grain] else None
        elif part and part.grain == "quarter" and other.text in tuple("1234"):
            period = _months(3 * int(other.text) - 2, "quarter")
        elif isinstance(subject, tree.Call) and subject.function == "month" and other.text in map(str, range(1, 13)):
            subject, period = subject.arguments[0], _months(int(other.text), "month")
        else:
            period = _days(other.text) if not part and self._is_a_date(subject) else None
        return tree.During(part.of if part else subject, period.bounding(sign)) if period else None

    def _opaque(self, node: Node) -> tree.Opaque:
        names: list[tree.Output] = []

        def named(part: Node) -> Node:
            if part is copy or not self._is_a_node(part):
                return part
            names.append(tree.Output(f"x{len(names)}", self._read(part)))
            return exp.column(names[-1].name)

        copy = node.copy()
        sql = copy.transform(named, copy=False).sql(dialect="duckdb", normalize_functions=False, comments=False)
        return tree.Opaque(sql, tuple(names))

    def _is_a_node(self, part: Node) -> bool:
        """Whether a part of opaque SQL is read as an expression of its own."""
        if (isinstance(part, exp.Column) and not part.is_star) or function_name(part) == "value":
            return True
        return isinstance(part.parent, exp.Predicate | exp.Where) and not isinstance(part, exp.Null)


class VerbatimParser(Parser):
    """Merges nothing and leaves every literal a node, so that the SQL of the nodes means exactly what was written.

    Its columns are those of a step, and have no table.
    """

    def __init__(self) -> None:
        def earlier(step: str, column: str | None) -> tree.Expression:
            return tree.Call("value", tuple(tree.Opaque(quoted(name)) for name in (step, column) if name))

        super().__init__(lambda name: tree.Column("", name), earlier, lambda _: False)

    def _value(self, node: Node) -> tree.Expression | None:
        if (name := function_name(node)) == "canonical":
            return tree.Call(name, tuple(map(self._read, node.expressions)))
        return None if name == "count_if" else super()._value(node)

    def _predicate(self, node: Node) -> tree.Expression | None:
        if sign := _SIGNS.get(type(node)):
            return tree.Compare(sign, self._read(node.this), self._read(node.expression))  # type: ignore[arg-type]
        if isinstance(node, exp.And | exp.Or):
            parts = tuple(map(self._read, node.flatten()))
            return tree.AllOf(parts) if isinstance(node, exp.And) else tree.AnyOf(parts)
        return super()._predicate(node)

    def _during(self, subject: tree.Expression, sign: str, other: tree.Expression) -> None:
        return None

    def _is_a_node(self, part: Node) -> bool:
        if isinstance(part, exp.Predicate | exp.Connector) or _literal(part):
            return not isinstance(part.parent, exp.Interval | exp.DataTypeParam | exp.WindowSpec | exp.Escape)
        is_a_call = function_name(part) and not isinstance(part.parent, exp.Window | exp.Filter | exp.IgnoreNulls)
        return bool(is_a_call) or super()._is_a_node(part)


def _literal(node: Node) -> tree.Value | None:
    if isinstance(node, exp.Literal):
        return tree.Value("text" if node.is_string else "number", node.name)
    if isinstance(node, exp.Boolean):
        return tree.Value("boolean", "true" if node.this else "false")
    if isinstance(node, exp.Neg) and isinstance(node.this, exp.Literal) and not node.this.is_string:
        return tree.Value("number", f"-{node.this.name}")
    is_a_day = type(node) is exp.Cast and node.this.is_string and node.is_type("date") and len(node.this.name) == 10
    return tree.Value("date", node.this.name) if is_a_day and _days(node.this.name) else None


def _denied(predicate: tree.Expression) -> tree.Not:
    return tree.Not(predicate, keeps_blanks=isinstance(predicate, tree.IsBlank))


def _days(text: str) -> Period | None:
    """The days of 2024, of 2024-03 or of 2024-03-15."""
    if not (found := _DAYS.fullmatch(text)):
        return None
    try:
        first = date(*(int(part or 1) for part in found.groups()))
        return Period(first, first if found[3] else add_months(first, 1 if found[2] else 12) - timedelta(1))
    except (ValueError, OverflowError):
        return None


def _months(month: int, grain: str) -> Period:
    first = date(ANY_YEAR, month, 1)
    return Period(first, add_months(first, MONTHS_IN[grain]) - timedelta(1), has_year=False)


def _joined_periods(predicate: tree.Expression) -> tree.Expression:
    """Makes one period of two bounds, or of a year and a month."""
    kept: list[tree.Expression] = []
    for test in predicate.predicates if isinstance(predicate, tree.AllOf) else (predicate,):
        for place, other in enumerate(kept):
            if not (isinstance(test, tree.During) and isinstance(other, tree.During)):
                continue
            if test.subject == other.subject and (both := _overlap(other.period, test.period)):
                kept[place] = replace(test, period=both)
                break
        else:
            kept.append(test)
    return all_of(kept)


def _overlap(one: Period, other: Period) -> Period | None:
    if one.has_year != other.has_year:
        dated, yearly = (one, other) if one.has_year else (other, one)
        if not (dated.first and dated.last and dated.first.year == dated.last.year):
            return None
        one, other = dated, replace(yearly.shifted(months=12 * (dated.first.year - ANY_YEAR)), has_year=True)
    first = max(filter(None, (one.first, other.first)), default=None)
    last = min(filter(None, (one.last, other.last)), default=None)
    return None if first and last and first > last else Period(first, last, one.has_year)
