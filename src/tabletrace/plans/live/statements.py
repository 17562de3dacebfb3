"""One of our DuckDB statements in a dialect. Nothing passes through unread: what has no translation is refused."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count

from sqlglot import exp, transforms

from tabletrace.plans.live.dialect import Dialect, Kind, Sql
from tabletrace.plans.live.expressions import Translator
from tabletrace.plans.live.padding import unsplit
from tabletrace.plans.parsing import Node, function_name, parse_statement


@dataclass(frozen=True)
class Rows:
    """What a table's name stands for."""

    source: str
    """What follows FROM."""
    columns: Mapping[str, Sql]


def translated(dialect: Dialect, sql: str, tables: Mapping[str, Rows], *, expects_tidy: bool = False) -> str:
    """One that `expects_tidy` text groups it untrimmed, and fails with `PADDED_GROUP` where it should not have."""
    return _Statement(dialect, tables, expects_tidy).whole(parse_statement(sql))


def expression(dialect: Dialect, sql: str, columns: Mapping[str, Sql]) -> Sql:
    it = Translator(dialect, columns, dialect.quoted, _Statement(dialect, {}).subquery)
    return it.sql(parse_statement(sql))


def own_name(dialect: Dialect, name: str) -> str:
    """An engine would cut a long name short without a word, and two could then be one."""
    if len(encoded := name.encode()) > dialect.longest_name:
        start = encoded[: dialect.longest_name - 9].decode(errors="ignore")
        name = f"{start} {hashlib.sha256(encoded).hexdigest()[:8]}"
    return dialect.quoted(name)


class _Statement:
    def __init__(self, dialect: Dialect, tables: Mapping[str, Rows], expects_tidy: bool = False) -> None:
        self._dialect, self._expects_tidy = dialect, expects_tidy
        self._tables = dict(tables)
        self._numbers = count(1)

    def whole(self, tree: Node) -> str:
        parts = []
        for query in tree.ctes if isinstance(tree, exp.Query) else ():
            text, kinds = self._select(query.this, {}, "\n  ", is_rows=True)
            name = self._name(query.alias) if query.args["alias"].this.quoted else query.alias
            self._tables[query.alias] = self._rows(name, kinds)
            is_grouped = query.this.args.get("group") is not None
            hint = self._dialect.template("computed once" if is_grouped else "written out")
            parts.append(f"{name} AS {hint}(\n  {text}\n)")
        return (f"WITH {', '.join(parts)}\n" if parts else "") + self._select(tree, {}, " ", is_rows=False)[0]

    def _name(self, name: str) -> str:
        return own_name(self._dialect, name)

    def _rows(self, source: str, kinds: Mapping[str, Kind]) -> Rows:
        return Rows(source, {name: Sql(self._name(name), kind) for name, kind in kinds.items()})

    def subquery(self, select: Node, outer: Mapping[str, Sql]) -> Sql:
        text, kinds = self._select(select, outer, " ", is_rows=False)
        return Sql(f"({text})", next(iter(kinds.values())))

    def _source(self, node: Node, it: Translator) -> Rows:
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Select):
            text, kinds = self._select(node.this, {}, " ", is_rows=True)
            return self._rows(f"({text}) AS {self._name(node.alias or f'q{next(self._numbers)}')}", kinds)
        if node.find(exp.Values):
            return Rows("(VALUES (0)) AS one", {})
        if function_name(node.this) == "range":
            return self._counting(node.this, node.alias_column_names[0], it)
        return self._tables[node.name]

    def _counting(self, call: Node, column: str, it: Translator) -> Rows:
        numbers = self._dialect.write("numbers from zero", "other", it.sql(call.expressions[0])).text
        return self._rows(f"{numbers} AS numbers ({self._name(column)})", {column: "integer"})

    def _from(self, select: Node, outer: Mapping[str, Sql]) -> tuple[str, Translator]:
        columns, parts = dict(outer), []
        it = Translator(self._dialect, columns, self._name, self.subquery)
        for clause in [*filter(None, [select.args.get("from_")]), *select.args.get("joins", ())]:
            rows = self._source(clause.this, it)
            columns.update(rows.columns)
            if not isinstance(clause, exp.Join):
                parts.append(f"FROM {rows.source}")
            elif (on := clause.args.get("on")) is None:
                parts.append(f"CROSS JOIN {rows.source}")
            else:
                if clause.side == "FULL" and not on.find(exp.EQ, exp.NullSafeEQ):
                    self._dialect.require("a full join with no equal keys")
                parts.append(f"{clause.side} JOIN {rows.source} ON {replace(it, is_join=True).sql(on).text}".lstrip())
        for item in select.expressions:
            if numbers := _unnested(item):
                rows = self._counting(numbers, item.alias, it)
                columns.update(rows.columns)
                parts.append(f"CROSS JOIN {rows.source}")
                item.replace(exp.column(item.alias))
        return " ".join(parts), it

    def _select(
        self, select: Node, outer: Mapping[str, Sql], gap: str, *, is_rows: bool
    ) -> tuple[str, dict[str, Kind]]:
        """`is_rows` is for one that another reads from. It passes instants and months on as they are, for speed."""
        select = transforms.eliminate_semi_and_anti_joins(select)
        source, it = self._from(select, outer)
        args, items, kinds = select.args, [], {}
        for item in select.expressions:
            value = item.unalias()
            is_passed_on = is_rows and isinstance(value, exp.Column) and not args.get("group")
            sql = it.stored(value) if is_passed_on else it.sql(value)
            if sql.kind == "stored text" and args.get("distinct"):
                sql = it.sql(value)
            if sql.month and is_rows and not args.get("group"):
                sql = replace(sql.month, kind="month")
            name = item.alias or (value.name if isinstance(value, exp.Column) else "")
            items.append(f"{sql.text} AS {self._name(name)}" if name and sql.text != self._name(name) else sql.text)
            kinds[name] = sql.kind
        if args.get("qualify"):
            items.append(f"{it.sql(args['qualify'].this).text} AS {self._name('is qualified')}")
        clauses = [f"SELECT {'DISTINCT ' * bool(args.get('distinct'))}{', '.join(items)}", source]
        if where := args.get("where"):
            is_semi_join = isinstance(select.parent, exp.Exists)
            clauses.append(f"WHERE {replace(it, is_join=is_semi_join).sql(where.this).text}")
        tests = [it.sql(having.this).text] if (having := args.get("having")) else []
        if group := args.get("group"):
            keys = it.each(group.expressions or [each.unalias() for each in select.expressions[:-1]])
            if self._expects_tidy and not tests and (stored := [key for key in keys if key.stored]):
                tests, keys = [unsplit(self._dialect, stored)], [Sql(k.stored, "text") if k.stored else k for k in keys]
            clauses.append(f"GROUP BY {', '.join((key.month or key).text for key in keys)}")
        clauses += [f"HAVING {test}" for test in tests]
        if order := args.get("order"):
            clauses.append(f"ORDER BY {it.ordering(order.expressions)}")
        clauses += [f"{word.upper()} {args[word].expression.name}" for word in ("offset", "limit") if args.get(word)]
        text = gap.join(clause for clause in clauses if clause and clause != "WHERE TRUE")
        if args.get("qualify"):
            names = ", ".join(map(self._name, kinds))
            text = f"SELECT {names} FROM ({text}) AS qualified WHERE {self._name('is qualified')}"
        return text, kinds


def _unnested(item: Node) -> Node | None:
    """The call of range() in `unnest(range(n)) AS name`."""
    value = item.unalias()
    return value.expressions[0] if isinstance(value, exp.Unnest) or function_name(value) == "unnest" else None
