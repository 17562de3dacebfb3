"""The syntax around an aggregate or a window function: DISTINCT, ORDER BY, FILTER, WITHIN GROUP and OVER."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol, Self

from sqlglot import exp

from tabletrace.plans.aggregates import (
    AGGREGATES,
    RANKINGS,
    SYNONYMS,
    WINDOW_FUNCTIONS,
    AggregateCall,
    aggregate,
    window_function,
)
from tabletrace.plans.errors import StepError, shown
from tabletrace.plans.parsing import Node, function_name
from tabletrace.plans.relation import no_row_order
from tabletrace.plans.scope import Scope
from tabletrace.plans.terms import CheckedExpression, as_condition, sort_key


class ArgumentCompiler(Protocol):
    """What a call needs in order to compile its arguments."""

    @property
    def scope(self) -> Scope: ...
    @property
    def inside(self) -> str | None: ...
    @property
    def measures(self) -> tuple[str, ...]: ...
    @property
    def optional(self) -> Self: ...
    def requiring(self, required: bool) -> Self: ...
    def term(self, node: Node) -> CheckedExpression: ...
    def terms(self, nodes: Sequence[Node | None]) -> list[CheckedExpression]: ...
    def key(self, node: Node, *, names_rows: bool) -> CheckedExpression: ...
    def within(self, function: str) -> Self: ...
    def check_quoting(self, operands: Sequence[CheckedExpression]) -> None: ...


def compile_call(walker: ArgumentCompiler, node: Node) -> CheckedExpression:
    wrappers: dict[type[Node], Node] = {}
    while isinstance(node, exp.Window | exp.Filter | exp.WithinGroup | exp.IgnoreNulls):
        wrappers[type(node)], node = node, node.this
    written = function_name(node) or node.key
    name = SYNONYMS.get(written, written)
    window = wrappers.get(exp.Window)
    _check_place(walker, name, window is not None)
    inner, scope = walker.within(name), walker.scope

    nodes = list(node.expressions)
    ordering: list[Node] = []
    if nodes and isinstance(nodes[-1], exp.Order):
        ordering, nodes[-1] = nodes[-1].expressions, nodes[-1].this
    ignore_nulls = exp.IgnoreNulls in wrappers or any(isinstance(part, exp.IgnoreNulls) for part in nodes)
    nodes = [part.this if isinstance(part, exp.IgnoreNulls) else part for part in nodes]
    distinct = bool(nodes) and isinstance(nodes[0], exp.Distinct)
    if distinct:
        nodes[:1] = nodes[0].expressions
    if within := wrappers.get(exp.WithinGroup):
        first = within.expression.expressions[0]
        if first.args.get("desc"):
            raise StepError(f"WITHIN GROUP cannot be descending; write {name}(column, 0.9)")
        nodes.insert(0, first.this)
    if name == "count" and len(nodes) == 1 and isinstance(nodes[0], exp.Star):
        nodes = []
    if ignore_nulls and name in AGGREGATES:
        raise StepError(f"{name}() takes no IGNORE NULLS; use FILTER (WHERE column IS NOT NULL)")

    only = None
    if clause := wrappers.get(exp.Filter):
        only = as_condition(inner.requiring(True).term(clause.expression.this), "FILTER")
    arguments = tuple(inner.requiring(name == "count_if").term(part) for part in nodes)
    walker.check_quoting(arguments[:1])
    if written in ("first", "last") and not ordering and scope.relation.is_unordered:
        raise no_row_order(f"{name}() with no ORDER BY")
    order = ", ".join([*_sort_keys(inner, ordering), scope.relation.order_by])
    call = AggregateCall(name, arguments, order, distinct, only, ignore_nulls=ignore_nulls, measures=walker.measures)
    if window is not None:
        call = _with_window(inner, call, window)
    scope.calls.append(call)
    term = aggregate(call) if name in AGGREGATES else window_function(call)
    return replace(term, grain=scope.relation.unique[0] if window is not None else frozenset())


def _check_place(walker: ArgumentCompiler, name: str, has_window: bool) -> None:
    if name not in AGGREGATES | WINDOW_FUNCTIONS:
        raise StepError(f"FILTER and OVER must directly follow an aggregate or a window function, not {shown(name)}")
    if walker.inside:
        raise StepError(f"{name}() cannot be inside {walker.inside}(); compute it in a step of its own first")
    if name in WINDOW_FUNCTIONS and not has_window:
        raise StepError(f"{name}() needs a window, as in {name}(...) OVER (ORDER BY _row)")
    in_group = walker.scope.keys is not None
    if has_window and in_group:
        raise StepError("a group cannot use OVER; aggregate first, then use the window in a derive step")
    if not has_window and not in_group:
        raise StepError(
            f"{name}() is an aggregate: put it in a group step, and use value(s1) to read its result; "
            f"or write {name}(...) OVER () to repeat it on every row"
        )


def _sort_keys(walker: ArgumentCompiler, ordering: list[Node]) -> list[str]:
    keys: list[str] = []
    live = walker.scope.relation.live
    for item in ordering:
        # A primary key breaks ties as the row number does on an import, which is in its order.
        term = walker.key(item.this, names_rows=bool(keys and live and live.key))
        if term.literal is None and term.type != "null":
            nulls = " NULLS FIRST" if item.args.get("nulls_first") else ""
            keys.append(sort_key(term) + (" DESC" if item.args.get("desc") else "") + nulls)
    return keys


def _with_window(walker: ArgumentCompiler, call: AggregateCall, window: Node) -> AggregateCall:
    if window.args.get("alias") or window.args.get("first") is not None:
        raise StepError("write the window out, as in OVER (PARTITION BY ... ORDER BY ...)")
    partition = tuple(walker.key(node, names_rows=True).sql for node in window.args.get("partition_by") or [])
    order = window.args.get("order")
    keys = _sort_keys(walker, order.expressions if order else [])
    frame = _frame(walker, window.args["spec"]) if window.args.get("spec") else ""
    # Where ties would be broken by chance, the state's own order breaks them.
    by_position = frame.startswith("ROWS") or call.name not in AGGREGATES
    if (by_position and call.name not in RANKINGS) or (not keys and (frame or call.name in RANKINGS)):
        if not keys and walker.scope.relation.is_unordered:
            raise no_row_order(f"{call.name}() over a window with no ORDER BY")
        keys.append(walker.scope.relation.order_by)
    if not frame and call.name in ("last_value", "nth_value"):
        frame = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
    parts = [partition and f"PARTITION BY {', '.join(partition)}", keys and f"ORDER BY {', '.join(keys)}", frame]
    over = f" OVER ({' '.join(str(part) for part in parts if part)})"
    ranks = order and call.name in RANKINGS | {"row_number"}
    ranked_by = walker.optional.term(order.expressions[0].this) if order and ranks else None
    return replace(call, over=over, partition=partition, ranked_by=ranked_by)


def _frame(walker: ArgumentCompiler, spec: Node) -> str:
    def bound(end: str) -> str:
        amount, side = spec.args.get(end), spec.text(f"{end}_side").upper()
        if amount is None or amount == "CURRENT ROW":
            return "CURRENT ROW"
        if side not in ("PRECEDING", "FOLLOWING"):
            raise StepError("a frame's bound needs PRECEDING or FOLLOWING")
        return f"{'UNBOUNDED' if isinstance(amount, str) else walker.optional.term(amount).sql} {side}"

    kind = spec.text("kind").upper()
    if kind not in ("ROWS", "RANGE") or spec.args.get("exclude"):
        raise StepError("a frame must be ROWS or RANGE, with no EXCLUDE")
    return f"{kind} BETWEEN {bound('start')} AND {bound('end')}"
