"""A subquery in an expression, as the join that gives the same value."""

from dataclasses import dataclass
from functools import lru_cache

from sqlglot import exp

from tabletrace.plans.aggregates import AGGREGATES, SYNONYMS
from tabletrace.plans.errors import shown
from tabletrace.plans.parsing import Node, bare, function_name
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.templates import parsed, written


@dataclass(frozen=True)
class Lookup:
    """`SELECT value FROM table WHERE` its conditions hold and its keys equal those of the outer row."""

    value: str
    conditions: tuple[str, ...]
    keys: tuple[tuple[str, str], ...]
    """Each is SQL on the outer row, and SQL on the table."""
    aggregate: str | None
    """The aggregate function that `value` is a call of."""


def _refused(sql: str) -> QueryError:
    return QueryError(
        f"the subquery {shown(sql)} is not supported; one may only read a value or an aggregate of one table, "
        "matched by equal keys"
    )


def _select(node: Node, sql: str) -> exp.Select:
    if not isinstance(node, exp.Select) or {k for k, v in node.args.items() if v} - {"expressions", "from_", "where"}:
        raise _refused(sql)
    if not node.args.get("from_"):
        raise _refused(sql)
    return node


@lru_cache(maxsize=1024)
def table_of(sql: str) -> str:
    node = _select(parsed(sql), sql).args["from_"].this
    while isinstance(node, exp.Subquery):
        node = _select(node.this, sql).args["from_"].this
    if not isinstance(node, exp.Table) or not node.name:
        raise _refused(sql)
    return node.name


@lru_cache(maxsize=1024)
def lookup_of(sql: str, columns: tuple[str, ...]) -> Lookup:
    """`columns` are those of its table."""
    [value, *others], tests = _flattened(_select(parsed(sql), sql), sql, columns)
    value = bare(value.unalias())
    calls = [n for n in value.walk() if SYNONYMS.get(function_name(n) or "", function_name(n)) in AGGREGATES]
    if others or True in _sides(value) or (calls and calls != [value]) or value.find(exp.Window, exp.Subquery):
        raise _refused(sql)
    conditions, keys = [], []
    for test in tests:
        if True not in _sides(test):
            conditions.append(written(test))
            continue
        ends = sorted((test.this, test.expression), key=lambda n: False in _sides(n)) if type(test) is exp.EQ else []
        if [_sides(end) for end in ends] != [{True}, {False}]:
            raise _refused(sql)
        keys.append((written(ends[0]), written(ends[1])))
    return Lookup(written(value), tuple(conditions), tuple(keys), function_name(value) if calls else None)


def _sides(node: Node) -> set[bool]:
    """True for a column of the outer row, and False for one of the table."""
    return {column.table == "outer" for column in node.find_all(exp.Column)}


def _flattened(select: exp.Select, sql: str, columns: tuple[str, ...]) -> tuple[list[Node], list[Node]]:
    """Its outputs and conditions on the table's own columns. Those of the outer row are `outer.x`."""
    source, tests = select.args["from_"].this, list[Node]()
    known: dict[str, Node] = {name.casefold(): exp.column(name, quoted=True) for name in columns}
    if isinstance(source, exp.Subquery):
        inner = _select(source.this, sql)
        outputs, tests = _flattened(inner, sql, columns)
        if any(each.find(exp.Window) or each.find(exp.Anonymous) for each in outputs):
            raise _refused(sql)
        named = {old.output_name.casefold(): new.unalias() for old, new in zip(inner.selects, outputs, strict=True)}
        known = known | named if inner.is_star else named

    def placed(node: Node) -> Node:
        if isinstance(node, exp.Subquery | exp.Exists):
            raise _refused(sql)
        if not isinstance(node, exp.Column) or node.is_star:
            return node
        if node.table.casefold() in ("", source.alias_or_name.casefold()) and node.name.casefold() in known:
            found = known[node.name.casefold()].copy()
            return found if isinstance(found, exp.Column) else exp.Paren(this=found)
        if node.table and node.table.casefold() == source.alias_or_name.casefold():
            raise QueryError(f"in the subquery {shown(sql)}, {node.table} has no column {shown(node.name)}")
        return exp.column(node.name, "outer", quoted=True)

    if where := select.args.get("where"):
        tests += [bare(test.transform(placed)) for test in conjuncts(where.this)]
    return [each.transform(placed) for each in select.selects], tests


def conjuncts(node: Node) -> list[Node]:
    node = bare(node)
    return [*conjuncts(node.this), *conjuncts(node.expression)] if isinstance(node, exp.And) else [node]
