"""Takes the values of hidden rows out of what admins wrote: the SQL of a model, and its descriptions.

A value that no visible cell holds matches no visible row. So `customer IN ('Alder', 'Quokka')` computes the same for
a token as `customer IN ('Alder')`, and `customer <> 'Quokka'` the same as `customer <> '(hidden)'`.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel
from sqlglot import exp

from tabletrace.plans.parsing import Node, bare, function_name
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.templates import called, parsed, template, written
from tabletrace.semantics.declared import TIME_GRAINS, DeclaredModel
from tabletrace.tables.table import Table

MASK = "(hidden)"
BROKEN = '"(unavailable)"'
"""Stands for SQL that cannot do without a hidden value. No table has such a column, so what needs it is left out."""

SQL_FIELDS = ("expr", "filter", "expression")
PROSE_FIELDS = ("description", "notes")
CELL_FIELDS = ("factors", "negative")

_JINJA = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_STAND_IN = re.compile(r"jinja_(\d+)_")
_WORD = re.compile(r"[^\W_]+")
_LONGEST_PHRASE = 6
_RESPELLING = ("lower", "upper", "trim")
_SEARCHING = ("contains", "starts_with", "ends_with", "regexp_matches", "nullif")
_Part = TypeVar("_Part", bound=BaseModel)


def texts_in(part: object, fields: Collection[str], is_inside: bool = False) -> Iterator[str]:
    """Those under fields of these names, at any depth. Of an object there, they are its keys."""
    if isinstance(part, BaseModel):
        for name, value in part:
            yield from texts_in(value, fields, name in fields)
    elif isinstance(part, dict | list | tuple):
        for each in part.values() if isinstance(part, dict) and not is_inside else part:
            yield from texts_in(each, fields, is_inside)
    elif is_inside and isinstance(part, str):
        yield part


def rewritten(part: _Part, fields: Collection[str], change: Callable[[str], str | None]) -> _Part:
    """With each text under fields of these names changed."""

    def walk(value: Any, is_inside: bool) -> Any:
        if isinstance(value, BaseModel):
            return value.model_copy(update={name: walk(each, name in fields) for name, each in value})
        if isinstance(value, dict):
            return {key: walk(each, False) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(walk(each, is_inside) for each in value)
        return change(value) if is_inside and isinstance(value, str) else value

    changed: _Part = walk(part, False)
    return changed


def phrases(prose: str) -> set[str]:
    """Its runs of a few words, less the likes of `In`, `US` and `all`, which are codes only by chance."""
    words = list(_WORD.finditer(prose))
    runs = (
        prose[first.start() : last.end() + closing]
        for place, first in enumerate(words)
        for last in words[place : place + _LONGEST_PHRASE]
        for closing in range(1 + prose.startswith((".", ")"), last.end()))
    )
    return {run for run in runs if len(run) > 3 or (len(run) == 3 and not run.islower())}


def possible_cells(*parts: BaseModel) -> set[str]:
    """All the texts of a model or of definitions that may have been taken from cells."""
    compared = (_text(each) for sql in texts_in(parts, SQL_FIELDS) for each in _literals(sql) if _operand(each))
    said = (phrase for prose in texts_in(parts, PROSE_FIELDS) for phrase in phrases(prose))
    return {text for text in (*compared, *said, *texts_in(parts, CELL_FIELDS)) if text.strip()}


@dataclass(frozen=True)
class Masker:
    """Knows which comparisons in a dataset's SQL are with text cells as they are stored."""

    computed: frozenset[str]
    """The names, in lower case, of whatever is not a column of text."""
    own_words: frozenset[str]
    """The labels that the model and the definitions give. They match rows although no cell holds them."""
    is_live: bool
    """Whether rows change at their source. A visible one may then take on any value, so no comparison is masked."""

    @classmethod
    def of(cls, model: DeclaredModel, tables: Sequence[Table]) -> "Masker":
        said = [table.definitions for table in tables]
        computed = {column.name.lower() for table in tables for column in table.columns if column.type != "text"}
        computed |= {measure.name.lower() for each in said for measure in each.measures} | {"metric_time"}
        exprs = [(name, each.expr) for one in model.models.values() for name, each in one.entities.items()]
        exprs += [(name, each.expr) for one in model.models.values() for name, each in one.dimensions.items()]
        columns = [(name, _column(expr)) for name, expr in exprs if expr]
        while more := {name for name, column in columns if column is None or column in computed} - computed:
            computed |= more
        words = [_text(each) for sql in texts_in((model, *said), SQL_FIELDS) for each in _literals(sql) if _gives(each)]
        for column in (column for each in said for column in each.columns.values()):
            spellings = column.spellings if isinstance(column.spellings, dict) else {}
            words += [*column.labels.values(), *spellings, *spellings.values()]
        return cls(frozenset(computed), frozenset(map(str.casefold, words)), any(table.live for table in tables))

    def masked(self, sql: str, hidden: Collection[str]) -> str:
        """SQL that gives the same on rows which hold none of those values and does not name them, or else BROKEN."""

        def is_hidden(literal: exp.Literal) -> bool:
            text = _text(literal)
            return text in hidden and _operand(literal) is not None and text.casefold() not in self.own_words

        if not hidden or not any(map(is_hidden, _literals(sql))):
            return sql
        calls, tree = _JINJA.findall(sql), _tree(sql).copy()
        for literal in [each for each in tree.find_all(exp.Literal) if each.is_string and is_hidden(each)]:
            if self.is_live or not (_is_equality(literal) and self._is_cell(_operand(literal), calls)):
                return BROKEN
            literal.set("this", MASK)
        return _STAND_IN.sub(lambda found: calls[int(found[1])], written(_pruned(tree)))

    def _is_cell(self, node: Node | None, calls: Sequence[str]) -> bool:
        node = node and bare(node)
        if node and function_name(node) in _RESPELLING and len(node.expressions) == 1:
            return self._is_cell(node.expressions[0], calls)
        if node and function_name(node) == "coalesce":
            return all(each.is_string or self._is_cell(each, calls) for each in node.expressions)
        if not isinstance(node, exp.Column):
            return False
        call = _STAND_IN.fullmatch(node.name)
        names = called(calls[int(call[1])][2:-2]).parts if call else node.name.lower().split("__")
        is_grain = len(names) > 1 and (names[-1] in TIME_GRAINS or names[-1].startswith("extract_"))
        return not is_grain and self.computed.isdisjoint((names[-1], node.name.lower()))


def _column(sql: str) -> str | None:
    with suppress(QueryError):
        return (name := template(sql).name) and name.lower()
    return None


def _tree(sql: str) -> Node:
    places = iter(range(len(sql)))
    try:
        return parsed(_JINJA.sub(lambda _: f"jinja_{next(places)}_", sql))
    except QueryError:
        return exp.Null()


def _literals(sql: str) -> list[exp.Literal]:
    return [each for each in _tree(sql).find_all(exp.Literal) if each.is_string] if "'" in sql else []


def _text(literal: exp.Literal) -> str:
    return literal.name.strip("%") if isinstance(literal.parent, exp.Like | exp.ILike) else literal.name


def _operand(literal: Node) -> Node | None:
    """What it is compared with."""
    parent = literal.parent
    if isinstance(parent, exp.Paren) or (parent and function_name(parent) in _RESPELLING):
        return _operand(parent)
    if isinstance(parent, exp.If) and literal.arg_key == "this" and isinstance(parent.parent, exp.Case):
        found: Node | None = parent.parent.this
        return found
    if isinstance(parent, exp.Predicate) or (parent and function_name(parent) in _SEARCHING):
        return next((each for each in parent.iter_expressions() if each is not literal), None)
    return None


def _is_equality(literal: exp.Literal) -> bool:
    is_listed = isinstance(literal.parent, exp.In) and literal.arg_key == "expressions"
    return is_listed or isinstance(literal.parent, exp.EQ | exp.NEQ | exp.NullSafeEQ | exp.NullSafeNEQ | exp.If)


def _gives(literal: exp.Literal) -> bool:
    """Whether it is what a CASE or a coalesce gives."""
    return literal.arg_key in ("true", "false", "default") or function_name(literal.parent or literal) == "coalesce"


def _is_never(test: Node) -> bool:
    test = bare(test)
    given = test.expressions if isinstance(test, exp.In) else [test.expression] if isinstance(test, exp.EQ) else [test]
    return bool(given) and all(each.is_string and each.name == MASK for each in given)


def _pruned(tree: Node) -> Node:
    """Without the items and the branches that match nothing, since a branch's label may say as much as its code."""
    for listing in list(tree.find_all(exp.In)):
        listing.set("expressions", [e for e in listing.expressions if not _is_never(e)] or listing.expressions[:1])
    for case in list(tree.find_all(exp.Case)):
        first = case.args["ifs"][0]
        case.set("ifs", [branch for branch in case.args["ifs"] if not _is_never(branch.this)] or [first])
        if _is_never(first.this) and first.args["true"].is_string:
            first.set("true", exp.Literal.string(MASK))
    return tree
