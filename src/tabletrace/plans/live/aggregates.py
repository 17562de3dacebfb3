"""Aggregates and window functions in a dialect, with their DISTINCT, ORDER BY, FILTER and OVER."""

from collections.abc import Sequence
from typing import Protocol

from sqlglot import exp

from tabletrace.plans.aggregates import RANKINGS, WINDOW_FUNCTIONS
from tabletrace.plans.live import times
from tabletrace.plans.live.casts import in_order, number, widest
from tabletrace.plans.live.dialect import WHOLE, Dialect, Kind, Sql
from tabletrace.plans.parsing import Node

_SYNONYMS = {"fsum": "sum", "favg": "avg", "median": "quantile_cont"}
_COUNTS = frozenset({"count", "rank", "dense_rank", "row_number", "ntile"})
_PICKS = frozenset({"min", "max", "first", "last", "quantile_disc", "bool_and", "bool_or"})


class Translator(Protocol):
    @property
    def dialect(self) -> Dialect: ...
    def sql(self, node: Node) -> Sql: ...
    def each(self, nodes: Sequence[Node]) -> list[Sql]: ...
    def ordering(self, nodes: Sequence[Node]) -> str: ...


def compile_call(it: Translator, node: Node) -> Sql:
    dialect, wrappers = it.dialect, dict[type[Node], Node]()
    while isinstance(node, exp.Window | exp.Filter | exp.IgnoreNulls):
        wrappers[type(node)], node = node, node.this
    name, nodes = _SYNONYMS.get(node.name.lower(), node.name.lower()), list(node.expressions)
    order = ""
    if nodes and isinstance(nodes[-1], exp.Order):
        order, nodes[-1] = f" ORDER BY {it.ordering(nodes[-1].expressions)}", nodes[-1].this
    ignores_nulls = exp.IgnoreNulls in wrappers or any(isinstance(each, exp.IgnoreNulls) for each in nodes)
    nodes = [each.this if isinstance(each, exp.IgnoreNulls) else each for each in nodes]
    if is_distinct := bool(nodes) and isinstance(nodes[0], exp.Distinct):
        nodes[:1] = nodes[0].expressions
    arguments = it.each(nodes) + [number("0.5")] * (node.name.lower() == "median")
    if name in ("min", "max"):
        arguments = [in_order(dialect, arguments[0])]
    only = it.sql(wrappers[exp.Filter].expression.this).text if exp.Filter in wrappers else None
    if is_distinct and (exp.Window in wrappers or name.startswith("quantile")):
        raise dialect.refusal("DISTINCT in a window or a quantile")
    if (window := wrappers.get(exp.Window)) is None:
        ending = f" FILTER (WHERE {only})" if only else ""
    else:
        if order and name != "mode":
            raise dialect.refusal("first(), last(), arg_min() or arg_max() over a window")
        if name.startswith("quantile"):
            dialect.require("a quantile over a window")
        if ignores_nulls:
            dialect.require("IGNORE NULLS")
        name = "first_value" if name == "first" else name
        if only:
            # Not every engine has FILTER on a window.
            value = "1" if arguments[0].text == "*" else arguments[0].text
            arguments[0] = Sql(f"CASE WHEN {only} THEN {value} END", arguments[0].kind)
        if name in ("lag", "lead") and len(arguments) > 1 and (arguments[1].literal or "").startswith("-"):
            name, arguments[1] = "lag" if name == "lead" else "lead", number((arguments[1].literal or "")[1:])
        ending = " IGNORE NULLS" * ignores_nulls + f" OVER ({_window(it, window)})"
    return dialect.write(name, _kind(name, arguments), *arguments, d="DISTINCT " * is_distinct, o=order, f=ending)


def _kind(name: str, arguments: Sequence[Sql]) -> Kind:
    if name in _COUNTS:
        return "integer"
    if name == "sum":
        return "wide" if arguments[0].kind in WHOLE else arguments[0].kind
    return widest(arguments[::2]) if name in _PICKS | (WINDOW_FUNCTIONS - RANKINGS) else "double"


def _window(it: Translator, window: Node) -> str:
    parts = []
    if partition := window.args.get("partition_by"):
        parts.append(f"PARTITION BY {', '.join(each.text for each in it.each(partition))}")
    if order := window.args.get("order"):
        parts.append(f"ORDER BY {it.ordering(order.expressions)}")
    if frame := window.args.get("spec"):
        start, end = (
            f"{_bound(it, frame.args[each])} {frame.text(f'{each}_side')}".strip() for each in ("start", "end")
        )
        parts.append(f"{frame.text('kind')} BETWEEN {start} AND {end}")
    return " ".join(parts)


def _bound(it: Translator, amount: Node | str) -> str:
    if isinstance(amount, str):
        return amount
    bound = it.sql(amount)
    return times.interval(it.dialect, bound.spans) if bound.spans else bound.atom
