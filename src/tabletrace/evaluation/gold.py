"""Lifts a case's SQL to a `Query`, and says how alike two queries are."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import sqlglot
from sqlglot import exp

from tabletrace.plans.errors import StepError
from tabletrace.query import tree
from tabletrace.query.building import conjuncts
from tabletrace.query.parsing import Parser
from tabletrace.query.walking import aggregates_in, columns_in, find

_Part = tuple[object, ...]
_TESTS = (tree.Compare, tree.OneOf, tree.Between, tree.During, tree.IsBlank)


def _expression(node: exp.Expr, names: dict[str, exp.Expr]) -> tree.Expression:
    """`names` has what the output's aliases and positions stand for."""
    inner: list[tree.Query] = []

    def plain(part: exp.Expr) -> exp.Expr:
        if isinstance(part, exp.In) and part.args.get("query"):
            return exp.EQ(this=part.this.transform(plain), expression=plain(part.args["query"]))
        if isinstance(part, exp.Subquery | exp.Exists):
            inner.append(_query(part.this))
            return exp.Anonymous(this="value", expressions=[exp.column(f"s{len(inner)}")])
        if isinstance(part, exp.Stddev):
            return exp.StddevSamp(this=part.this.transform(plain))
        return exp.column(part.name, quoted=True) if isinstance(part, exp.Column) and not part.is_star else part

    named = names.get(node.name.lower(), node) if isinstance(node, exp.Column | exp.Literal) else node
    sql = named.unalias().transform(plain).sql(dialect="duckdb")
    parser = Parser(lambda name: tree.Column("", name), lambda step, _: tree.Scalar(inner[int(step[1:]) - 1]), bool)
    return tree.RowNumber() if named.is_star else parser.expression(sql)


def _query(node: exp.Expr) -> tree.Query:
    node = node.unnest()
    if isinstance(node, exp.SetOperation):
        ours, theirs = _query(node.this), _query(node.expression)
        if isinstance(node, exp.Except):
            return replace(ours, predicates=(*ours.predicates, tree.Not(tree.Among((), replace(theirs, columns=())))))
        return replace(ours, predicates=(*ours.predicates, *theirs.predicates))
    names = {str(place): each for place, each in enumerate(node.expressions, 1)}
    names |= {each.alias.lower(): each for each in node.expressions if each.alias}

    def clause(name: str) -> tuple[tree.Expression, ...]:
        found = node.args.get(name)
        return conjuncts(_expression(found.this, {})) if found else ()

    shown = [tree.Output("", _expression(each, {})) for each in node.expressions]
    measures = tuple(output for output in shown if aggregates_in(output))
    labels = tuple(output for output in shown if output not in measures)
    keys = [_expression(key, names) for key in node.args["group"].expressions] if node.args.get("group") else []
    hidden = tuple(tree.Output("", key, is_shown=False) for key in keys if tree.Output("", key) not in labels)
    top = None
    for order in node.args["order"].expressions[:1] if node.args.get("order") else ():
        limit = int(node.args["limit"].expression.name) if node.args.get("limit") else None
        top = tree.Top(tree.Output("", _expression(order.this, names)), bool(order.args.get("desc")), limit)
    source = node.args["from_"].this if node.args.get("from_") else None
    return tree.Query(
        tree.Source(source.name if source else ""),
        start=replace(_query(source), columns=(), shows="measures") if isinstance(source, exp.Subquery) else None,
        predicates=clause("where"),
        columns=() if keys or measures else labels,
        dimensions=(*labels, *hidden) if keys else (),
        measures=measures,
        having=clause("having"),
        top=top,
    )


@lru_cache(maxsize=64)
def lifted(sql: str) -> tree.Query | None:
    """What a statement asks, without its joins: its columns have no tables. None where it cannot be read."""
    with suppress(sqlglot.errors.SqlglotError, StepError, ValueError):
        return _query(sqlglot.parse_one(sql, read="duckdb"))
    return None


def _names(root: object) -> list[str]:
    return [column.name.lower() for column in columns_in(root)]


def _parts(query: tree.Query, is_outermost: bool = True) -> Iterator[_Part]:
    shown = (*query.columns, *(each for each in query.dimensions if each.is_shown and query.shows != "measures"))
    yield from (("shows", name) for output in shown if is_outermost and not query.summary for name in _names(output))
    own = replace(query, start=None, columns=query.columns if is_outermost else ())
    yield from (("reads", name) for name in _names(own))
    for total in dict.fromkeys(find(own, tree.Aggregate)):
        yield from (("measures", total.function), ("measures", total.function, *_names(total.of)))
    for test in (test for kind in _TESTS for test in find(own, kind)):
        yield from (("tests", name) for name in _names(test) if not aggregates_in(test))
    yield from [("groups",)] * bool(query.dimensions) + [("having",)] * bool(query.having)
    if query.top:
        yield from (("orders", query.top.descending), ("limit", query.top.limit))
        yield from (("orders by", name) for name in _names(query.top) if not query.dimensions)
    nested = [each.query for each in find(own, tree.Scalar)] + [each.query for each in find(own, tree.Among)]
    for inner in filter(None, (query.start, *nested)):
        yield from _parts(inner, False)


def agreement(one: tree.Query, other: tree.Query) -> float:
    """The share of their parts that both have: columns shown, read and tested, aggregates, grouping and order."""
    ours, theirs = set(_parts(one)), set(_parts(other))

    def weight(parts: set[_Part]) -> int:
        """One question has many forms of SQL, but all of them read the same columns."""
        return sum(3 if part[0] == "reads" else 1 for part in parts)

    return 2 * weight(ours & theirs) / (weight(ours) + weight(theirs) or 1)
