"""The SQL of a declared model, parsed once, with holes where it names something. Jinja is parsed, and never run."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

from sqlglot import exp

from tabletrace.plans.errors import StepError, shown
from tabletrace.plans.idioms import is_literal
from tabletrace.plans.parsing import Node, function_name, parse
from tabletrace.query.errors import QueryError

_MARK = "\x01"
_JINJA = re.compile(r"\{\{(.{0,1000}?)\}\}", re.DOTALL)
_PARAMETERS = {
    "Dimension": ("name", "entity_path"),
    "TimeDimension": ("time_dimension_name", "time_granularity_name", "entity_path", "descending", "date_part_name"),
    "Entity": ("entity_name", "entity_path"),
    "Metric": ("metric_name", "group_by"),
}
_KEEPS_BLANKS = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Neg, exp.Paren, exp.Cast, exp.DataType, exp.Literal, exp.Var)


@dataclass(frozen=True)
class Reference:
    """A dimension or an entity by the entities that lead to it, as in `customer__signed_up_at__month`."""

    parts: tuple[str, ...]
    kind: Literal["dimension", "entity"] | None = None
    metric: str | None = None
    """Makes it stand for this metric of the entity."""
    is_whole: bool = False
    """Whether it names every entity on the way, and not only the last few."""

    def __str__(self) -> str:
        return "__".join(self.parts)


@dataclass(frozen=True)
class Subquery:
    sql: str


Hole = str | Reference | Subquery
"""Text is a bare name."""


@dataclass(frozen=True)
class Template:
    pieces: tuple[str, ...]
    """The SQL before, between and after the holes."""
    holes: tuple[Hole, ...]
    is_atom: bool = False
    is_delicate: bool = False
    """Whether the plan language would read a part of it otherwise than SQL does, as it does a percentage."""
    compares: bool = False
    has_window: bool = False
    keeps_blanks: bool = False
    """Whether it is blank where a hole is."""

    @property
    def name(self) -> str | None:
        """The bare name that is all of it."""
        return self.holes[0] if self.pieces == ("", "") and isinstance(self.holes[0], str) else None

    def filled(self, fill: Callable[[Hole], str], *, as_sql: bool = False) -> str:
        """SQL that can stand beside any operator. So must what `fill` gives."""
        sql = self.pieces[0] + "".join(fill(h) + piece for h, piece in zip(self.holes, self.pieces[1:], strict=True))
        return f"as_sql({sql})" if as_sql or self.is_delicate else sql if self.is_atom else f"({sql})"


def parsed(sql: str) -> Node:
    try:
        return parse(sql)
    except StepError as error:
        raise QueryError(error.message) from None


def written(node: Node) -> str:
    return node.sql(dialect="duckdb", normalize_functions=False, comments=False)


@lru_cache(maxsize=8192)
def template(text: str) -> Template:
    references: dict[str, Reference] = {}

    def named(match: re.Match[str]) -> str:
        name = f"jinja_call_{len(references)}_"
        references[name] = called(match[1])
        return name

    if _MARK in text:
        raise QueryError("an expression may not hold a control character")
    if re.search(r"\{[{%#]", sql := _JINJA.sub(named, text)):
        raise QueryError(
            f"cannot read the Jinja in {shown(text)}; it may only be calls such as {{{{ Dimension('x') }}}}"
        )
    try:
        root = parse(sql)
    except StepError as error:
        raise QueryError(error.message.replace(shown(sql), shown(text))) from None
    holes: list[Hole] = []

    def holed(node: Node) -> Node:
        if isinstance(node, exp.In) and node.args.get("query"):
            raise QueryError("IN with a subquery is not supported; use EXISTS")
        if isinstance(node, exp.Exists):
            counting = node.this.copy()
            counting.set("expressions", [parse("count(*)").copy()])
            return exp.Paren(this=exp.GT(this=holed(exp.Subquery(this=counting)), expression=exp.Literal.number(0)))
        if isinstance(node, exp.Subquery):
            holes.append(Subquery(written(node.this)))
        elif isinstance(node, exp.Column) and not node.is_star:
            holes.append(references.get(node.name, node.name))
        else:
            return node
        return exp.Var(this=f"{_MARK}{len(holes) - 1}{_MARK}")

    tree = root.transform(holed)
    parts = written(tree).split(_MARK)
    if any(name in "".join([*parts, *(h.sql for h in holes if isinstance(h, Subquery))]) for name in references):
        raise QueryError(f"in {shown(text)}, a Jinja call stands where a column cannot")
    nodes = list(tree.walk())
    if any(function_name(node) == "value" for node in nodes):
        raise QueryError("value() reads a plan's steps, so it cannot be used here")
    return Template(
        tuple(parts[::2]),
        tuple(holes[int(number)] for number in parts[1::2]),
        is_atom=isinstance(tree, exp.Var | exp.Anonymous | exp.Case | exp.Cast | exp.Paren | exp.Literal),
        is_delicate=any(map(_is_delicate, nodes)),
        compares=any(isinstance(node, exp.Predicate) and not isinstance(node, exp.Is) for node in nodes),
        has_window=any(isinstance(node, exp.Window) for node in nodes),
        keeps_blanks=all(isinstance(n, _KEEPS_BLANKS) or function_name(n) in ("abs", "round") for n in nodes),
    )


def _is_delicate(node: Node) -> bool:
    if isinstance(node, exp.Mul):
        return is_literal(node.this, "100") or is_literal(node.expression, "100")
    return function_name(node) in ("date_trunc", "datetrunc") or (
        isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEXT_TYPES)
    )


def reference_to(name: str) -> Reference:
    """What a query groups by: a name, or a call as a filter has them."""
    return called(name.strip().removeprefix("{{").removesuffix("}}")) if "(" in name else Reference(_parts(name))


def called(text: str) -> Reference:
    """Reads a call such as `Dimension('order__placed_at').grain('month')`."""
    try:
        return _reference(ast.parse(" ".join(text.split()), mode="eval").body)
    except (SyntaxError, ValueError, TypeError, KeyError, RecursionError, MemoryError):
        raise QueryError(
            f"cannot read {shown(text.strip())}; call Dimension, TimeDimension, Entity or Metric with names in quotes"
        ) from None


def _reference(node: ast.expr) -> Reference:
    match node:
        case ast.Call(ast.Attribute(inner, "grain" | "date_part" as method), [ast.Constant(str(value))], []):
            reference = _reference(inner)
            return replace(reference, parts=(*reference.parts, *_parts("extract_" * (method != "grain") + value)))
        case ast.Call(ast.Name(function), arguments, keywords) if len(arguments) <= len(_PARAMETERS[function]):
            names = _PARAMETERS[function]
            given: dict[Any, Any] = dict(zip(names, map(ast.literal_eval, arguments), strict=False))
            given |= {keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords}
            if not set(given) <= set(names):
                raise ValueError
            if function == "Metric":
                [entity] = given["group_by"]
                return Reference(_parts(entity), "entity", "__".join(_parts(given["metric_name"])))
            parts = _parts(*given.get("entity_path", ()), given[names[0]])
            if part := given.get("date_part_name"):
                parts += _parts("extract_" + part)
            elif (grain := given.get("time_granularity_name")) and parts[-1:] != _parts(grain):
                parts += _parts(grain)
            return Reference(parts, "entity" if function == "Entity" else "dimension")
    raise ValueError


def _parts(*names: str) -> tuple[str, ...]:
    return tuple("__".join(names).strip().lower().split("__"))


@lru_cache(maxsize=8192)
def conjuncts(text: str) -> tuple[str, ...]:
    """The conditions that a filter joins with AND, each with its Jinja as it was written."""
    calls: list[str] = []

    def named(match: re.Match[str]) -> str:
        calls.append(match[0])
        return f"jinja_call_{len(calls) - 1}_"

    root = parsed(_JINJA.sub(named, text)).unnest()
    parts = root.flatten() if isinstance(root, exp.And) else [root]
    return tuple(re.sub(r"jinja_call_(\d+)_", lambda match: calls[int(match[1])], written(part)) for part in parts)
