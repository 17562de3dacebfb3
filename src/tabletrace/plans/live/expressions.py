"""One of our DuckDB expressions in a dialect. It follows each value's kind, since the engines differ by type."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlglot import exp

from tabletrace.plans.aggregates import AGGREGATES, WINDOW_FUNCTIONS
from tabletrace.plans.comparisons import FLIPPED
from tabletrace.plans.errors import shown
from tabletrace.plans.expressions import SIGNS
from tabletrace.plans.live import functions, padding, times
from tabletrace.plans.live.aggregates import compile_call
from tabletrace.plans.live.casts import cast, in_order, kind_of, number, widest
from tabletrace.plans.live.dialect import NUMERIC, WHOLE, Dialect, Sql
from tabletrace.plans.parsing import Node, function_name

_AGGREGATES = AGGREGATES | WINDOW_FUNCTIONS | {"fsum", "favg"}


@dataclass(frozen=True)
class Translator:
    dialect: Dialect
    columns: Mapping[str, Sql]
    name: Callable[[str], str]
    """A name of ours, quoted for the engine."""
    subquery: Callable[[Node, Mapping[str, Sql]], Sql]
    is_join: bool = False

    def sql(self, node: Node) -> Sql:
        if (method := _METHODS.get(type(node))) is None:
            raise self.dialect.refusal(shown(node.sql("duckdb")))
        return method(self, node)

    def each(self, nodes: Sequence[Node]) -> list[Sql]:
        return [self.sql(node) for node in nodes]

    def ordering(self, nodes: Sequence[Node]) -> str:
        """sqlglot says where nulls go, if the engine would put them elsewhere."""
        keys = []
        for node in nodes:
            value = self.sql(node.this)
            key = exp.Var(this=in_order(self.dialect, value.month or value).text)
            keys.append(exp.Ordered(**node.args | {"this": key}).sql(self.dialect.name))
        return ", ".join(keys)

    def stored(self, node: exp.Column) -> Sql:
        column = self.columns[node.name]
        return replace(column, text=f"{self.name(node.table)}.{column.text}") if node.table else column

    def _column(self, node: exp.Column) -> Sql:
        column = self.stored(node)
        if column.kind == "month":
            return times.month_text(self.dialect, replace(column, kind="timestamp"))
        if column.kind == "stored text":
            return padding.trimmed(self.dialect, column)
        if column.kind != "instant":
            return column
        return replace(self.dialect.write("in UTC", "timestamp", column), instant=column.text)

    def _paren(self, node: exp.Paren) -> Sql:
        inner = self.sql(node.this)
        return replace(inner, text=inner.atom, is_atom=True)

    def _negative(self, node: exp.Neg) -> Sql:
        value = self.sql(node.this)
        if value.literal and not value.literal.startswith("-"):
            return number(f"-{value.literal}")
        return Sql(f"-{value.atom}", value.kind, is_atom=False)

    def _connective(self, node: exp.And | exp.Or) -> Sql:
        # The tree keeps the parentheses that it was written with.
        parts = (self.sql(part).text for part in node.flatten(unnest=False))
        return Sql(f" {node.key.upper()} ".join(parts), "boolean", is_atom=False)

    def _not(self, node: exp.Not) -> Sql:
        if isinstance(node.this, exp.Is):
            return self._is(node.this, negated=True)
        return Sql(f"NOT {self.sql(node.this).atom}", "boolean", is_atom=False)

    def _is(self, node: exp.Is, negated: bool = False) -> Sql:
        value, negated = self.sql(node.this), negated != bool(node.args.get("negate"))
        if isinstance(node.expression, exp.Null):
            return Sql(f"{value.instant or value.atom} IS {'NOT ' * negated}NULL", "boolean", is_atom=False)
        sign = "IS DISTINCT FROM" if negated else "IS NOT DISTINCT FROM"
        return Sql(f"{value.atom} {sign} {self.sql(node.expression).text}", "boolean", is_atom=False)

    def _comparison(self, node: Node) -> Sql:
        left, sign, right = self.sql(node.this), SIGNS[type(node)], self.sql(node.expression)
        if left.stored and right.stored and self.is_join:
            # Keys join as the source joins them, by its indexes and its statistics.
            left, right = Sql(left.stored, "text"), Sql(right.stored, "text")
        elif sign in ("=", "<>") and left.stored and padding.are_tidy([right]):
            if sign == "=" and _keeps_rows(node):
                return Sql(padding.keeps_among(self.dialect, left, [right]), "boolean")
            left = padding.for_comparing(self.dialect, left, [right])
        return self._compared(left, sign, right)

    def _compared(self, left: Sql, sign: str, right: Sql) -> Sql:
        text = times.bounded(self.dialect, left, sign, right)
        if sign in FLIPPED:
            left, right = in_order(self.dialect, left), in_order(self.dialect, right)
        if self.is_join and sign == "IS NOT DISTINCT FROM":
            kind = "decimal" if (kind := widest([left, right])) == "wide" else kind
            pair = [self._exactly(each, kind) for each in (left, right)]
            text = self.dialect.write("same keys", "boolean", *pair).text
        return Sql(text or f"{left.atom} {sign} {right.atom}", "boolean", is_atom=False)

    def _exactly(self, value: Sql, kind: Any) -> Sql:
        """In the very type of its kind, since an array of one type is not compared with one of another."""
        if kind == "decimal":
            return Sql(f"({value.atom} * 1.0)", kind)
        if kind in ("text", *WHOLE):
            return self.dialect.write("as text" if kind == "text" else "as integer", kind, value)
        return cast(self.dialect, value, kind)

    def _between(self, node: exp.Between) -> Sql:
        value, low, high = self.each([node.this, node.args["low"], node.args["high"]])
        if value.floor or value.instant or value.kind == "text":
            return Sql(
                f"({self._compared(value, '>=', low).text} AND {self._compared(value, '<=', high).text})", "boolean"
            )
        return Sql(f"{value.atom} BETWEEN {low.atom} AND {high.atom}", "boolean", is_atom=False)

    def _in(self, node: exp.In) -> Sql:
        subject, query, values = self.sql(node.this), node.args.get("query"), self.each(node.expressions)
        if subject.stored and values and padding.are_tidy(values):
            if _keeps_rows(node):
                return Sql(padding.keeps_among(self.dialect, subject, values), "boolean")
            subject = padding.for_comparing(self.dialect, subject, values)
        listed = self.sql(query).text if query else f"({', '.join(each.text for each in values)})"
        return Sql(f"{subject.atom} IN {listed}", "boolean", is_atom=False)

    def _like(self, node: Node) -> Sql:
        escape, node = (self.sql(node.expression), node.this) if isinstance(node, exp.Escape) else (None, node)
        subject, wanted = self.each([node.this, node.expression])
        test = functions.like(self.dialect, subject, wanted, escape, ignores_case=isinstance(node, exp.ILike))
        return Sql(f"NOT {test.text}", "boolean", is_atom=False) if node.args.get("negate") else test

    def _case(self, node: exp.Case) -> Sql:
        tests = self.each([branch.this for branch in node.args["ifs"]])
        results = self.each(
            [*(branch.args["true"] for branch in node.args["ifs"]), *filter(None, [node.args.get("default")])]
        )
        parts = [self.sql(node.this).text] if node.this else []
        parts += [f"WHEN {test.text} THEN {result.text}" for test, result in zip(tests, results, strict=False)]
        parts += [f"ELSE {result.text}" for result in results[len(tests) :]]
        return Sql(f"CASE {' '.join(parts)} END", widest(results))

    def _arithmetic(self, node: exp.Binary) -> Sql:
        dialect, (left, right) = self.dialect, self.each([node.this, node.expression])
        sign = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*"}[type(node)]
        if right.spans:
            return times.later(dialect, left, right.spans, sign)
        if left.kind == right.kind == "date":
            return dialect.write("days between", "small", right, left)
        if left.kind == "timestamp":
            return dialect.write("seconds between", "double", right, left)
        if left.kind == "date":
            return dialect.write("days later", "date", left, Sql(f"{sign * (sign == '-')}{right.atom}", "small", False))
        if left.kind == right.kind == "small":
            left = cast(dialect, left, "integer")
        first = left.text if type(node.this) is type(node) or isinstance(node.this, exp.Mul) else left.atom
        return Sql(f"{first} {sign} {right.atom}", widest([left, right]), is_atom=False)

    def _division(self, node: Node) -> Sql:
        dialect, sides = self.dialect, self.each([node.this, node.expression])
        kind = widest(sides)
        if isinstance(node, exp.Mod):
            return dialect.write("the remainder", kind, replace(sides[0], kind=kind), sides[1])
        if isinstance(node, exp.IntDiv) and kind in WHOLE:
            return dialect.write("whole division", kind, replace(sides[0], kind=kind), sides[1])
        left, right = (cast(dialect, side, "double") for side in sides)
        return Sql(f"{left.atom} / {right.atom}", "double", is_atom=False)

    def _cast(self, node: exp.Cast) -> Sql:
        value, kind = self.sql(node.this), kind_of(node.to)
        if kind != "decimal":
            return cast(self.dialect, value, kind)
        # A plain cast of a decimal only widens it. The source's may have more places than its profile had.
        if value.kind == "decimal" and not isinstance(node, exp.TryCast):
            return value
        return cast(self.dialect, value, kind, int(node.to.expressions[1].name))

    def _interval(self, node: exp.Interval) -> Sql:
        if not node.this.is_string:
            return Sql("", "other", spans=((self.sql(node.this), node.text("unit").lower()),))
        spans = re.findall(r"(-?\d+) ([a-z]+)", f"{node.this.name} {node.text('unit')}".lower())
        return Sql("", "other", spans=tuple((number(amount), unit) for amount, unit in spans))

    def _element(self, node: exp.Bracket) -> Sql:
        text, wanted = self.each(node.this.expressions)
        place = self.sql(node.expressions[0])
        if function_name(node.this) == "string_split":
            return self.dialect.write("nth piece", "text", text, wanted, place)
        if (place.literal or "").startswith("-"):
            raise self.dialect.refusal("number() with a position from the end")
        return self.dialect.write("nth match", "text", text, functions.pattern(self.dialect, wanted), place)

    def _function(self, node: exp.Anonymous) -> Sql:
        name, nodes = node.name.lower(), node.expressions
        if name in _AGGREGATES:
            return compile_call(self, node)
        if name == "list_position":
            listed = ", ".join(each.text for each in self.each(nodes[0].expressions))
            return self.dialect.write(name, "small", self.sql(nodes[1]), l=listed)
        if name == "timezone":
            new, (old, moment) = nodes[0], nodes[1].expressions
            return self.dialect.write("change of zone", "timestamp", *self.each([moment, old, new]))
        if name == "try_strptime" and isinstance(nodes[1], exp.Array):
            raise self.dialect.refusal("reading a time of day from text")
        arguments = self.each(nodes)
        if name == "printf" and arguments[1].kind not in NUMERIC:
            return arguments[1]
        return functions.call(self.dialect, name, arguments)

    def _substring(self, node: exp.Substring) -> Sql:
        parts = [node.args[part] for part in ("this", "start", "length") if node.args.get(part)]
        return functions.call(self.dialect, "substring", self.each(parts))


def _keeps_rows(test: Node) -> bool:
    """Whether false and null come to the same for it."""
    parent = test.parent
    return _keeps_rows(parent) if isinstance(parent, exp.Paren | exp.And | exp.Or) else isinstance(parent, exp.Where)


_METHODS: dict[type[Node], Callable[[Translator, Any], Sql]] = {
    exp.Column: Translator._column,
    exp.Literal: lambda it, node: it.dialect.string(node.name) if node.is_string else number(node.name),
    exp.Boolean: lambda it, node: Sql(node.sql(), "boolean"),
    exp.Null: lambda it, node: Sql("NULL", "null"),
    exp.Star: lambda it, node: Sql("*", "other"),
    exp.Tuple: lambda it, node: Sql(f"({', '.join(each.text for each in it.each(node.expressions))})", "other"),
    exp.Subquery: lambda it, node: it.subquery(node.this, it.columns),
    exp.Exists: lambda it, node: Sql(f"EXISTS {it.subquery(node.this, it.columns).text}", "boolean"),
    exp.DPipe: lambda it, node: Sql(
        " || ".join(cast(it.dialect, each, "text").atom for each in it.each([node.this, node.expression])),
        "text",
        False,
    ),
    exp.Paren: Translator._paren,
    exp.Neg: Translator._negative,
    exp.Not: Translator._not,
    exp.Is: Translator._is,
    exp.In: Translator._in,
    exp.Between: Translator._between,
    exp.Case: Translator._case,
    exp.Interval: Translator._interval,
    exp.Bracket: Translator._element,
    exp.Anonymous: Translator._function,
    exp.Substring: Translator._substring,
    **dict.fromkeys(SIGNS, Translator._comparison),
    **dict.fromkeys((exp.And, exp.Or), Translator._connective),
    **dict.fromkeys((exp.Like, exp.ILike, exp.Escape), Translator._like),
    **dict.fromkeys((exp.Add, exp.Sub, exp.Mul), Translator._arithmetic),
    **dict.fromkeys((exp.Div, exp.IntDiv, exp.Mod), Translator._division),
    **dict.fromkeys((exp.Cast, exp.TryCast), Translator._cast),
    **dict.fromkeys((exp.Filter, exp.Window, exp.IgnoreNulls), compile_call),
}
