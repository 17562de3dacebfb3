"""Ways of writing an expression that have a plainer meaning than their parts. Trees are read, and never changed."""

from datetime import date, timedelta

from sqlglot import exp

from tabletrace.lexicon.calendar import MONTH_NAMES
from tabletrace.plans.parsing import Node, bare, function_name


def is_literal(node: Node, number: str) -> bool:
    node = bare(node)
    return isinstance(node, exp.Literal) and not node.is_string and node.name in (number, f"{number}.0")


def plain(node: Node) -> Node:
    """Without parentheses or the guards against an empty sum and a zero divisor, and with FILTER for CASE."""
    node = bare(node)
    name, parts = function_name(node), node.expressions
    if name in ("as_sql", "in_zone") and parts:
        return plain(parts[0])
    if name in ("coalesce", "ifnull", "nullif") and len(parts) == 2 and is_literal(parts[1], "0"):
        inner = plain(parts[0])
        is_total = function_name(inner.this if isinstance(inner, exp.Filter) else inner) in ("sum", "count")
        return inner if is_total or name == "nullif" else node
    if name in ("sum", "count", "avg", "min", "max") and len(parts) == 1 and (choice := _choice(bare(parts[0]))):
        return _as_filter(name, *choice) or node
    return node


def _choice(node: Node) -> tuple[Node, Node, Node | None] | None:
    """The test of a CASE with one branch, its value, and its ELSE."""
    if isinstance(node, exp.If):
        return node.this, node.args["true"], node.args.get("false")
    if isinstance(node, exp.Case) and node.this is None and len(node.args["ifs"]) == 1:
        return node.args["ifs"][0].this, node.args["ifs"][0].args["true"], node.args.get("default")
    return None


def _as_filter(name: str, test: Node, value: Node, otherwise: Node | None) -> Node | None:
    def filtered(call: Node) -> Node:
        return exp.Filter(this=call, expression=exp.Where(this=test.copy()))

    rows = exp.Anonymous(this="count", expressions=[exp.Star()])
    else_zero = otherwise is not None and is_literal(otherwise, "0")
    if name == "avg" and else_zero and is_literal(value, "1"):
        return exp.Div(this=filtered(rows), expression=rows.copy())
    if otherwise is None or isinstance(otherwise, exp.Null) or (name == "sum" and else_zero):
        counts = name in ("sum", "count") and is_literal(value, "1")
        return filtered(rows if counts else exp.Anonymous(this=name, expressions=[value.copy()]))
    return None


def without_hundred(node: Node) -> tuple[Node, bool]:
    node = plain(node)
    if isinstance(node, exp.Mul):
        for factor, rest in ((node.this, node.expression), (node.expression, node.this)):
            if is_literal(factor, "100"):
                return plain(rest), True
    return node, False


def year_of(node: Node) -> Node | None:
    """The date in `year(date) = 2024`."""
    is_year = isinstance(node, exp.EQ) and function_name(node.this) == "year"
    return node.this.expressions[0] if is_year and isinstance(node.expression, exp.Literal) else None


def whole_period(low: str, high: str) -> str | None:
    """The name of the year or month that runs from one ISO day to another."""
    try:
        first, last = date.fromisoformat(low), date.fromisoformat(high)
        following = last + timedelta(days=1)
    except (ValueError, OverflowError):
        return None
    if (first.day, following.day, first.year) != (1, 1, last.year):
        return None
    if first.month == last.month:
        return f"{MONTH_NAMES[first.month - 1]} {first.year}"
    return str(first.year) if (first.month, last.month) == (1, 12) else None


def is_total_of(window: Node, part: Node) -> bool:
    """Whether it is `sum(part) OVER ()`, with or without a partition."""
    if not isinstance(window, exp.Window) or window.args.get("order") or window.args.get("spec"):
        return False
    return function_name(window.this) == "sum" and plain(window.this.expressions[0]) == part


def is_previous(window: Node, current: Node) -> bool:
    """Whether it is `lag(current) OVER (…)`."""
    if not isinstance(window, exp.Window) or function_name(window.this) != "lag":
        return False
    value, *rest = window.this.expressions
    return plain(value) == current and len(rest) <= 1 and all(is_literal(distance, "1") for distance in rest)
