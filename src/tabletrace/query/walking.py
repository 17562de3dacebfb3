"""The one walker over queries and their expressions."""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from datetime import date
from typing import Any, TypeVar

from tabletrace.query.building import all_of
from tabletrace.query.periods import Period
from tabletrace.query.tree import Aggregate, Column, Expression, Metric, Query, Source, Today

_T = TypeVar("_T")


_FIELD_NAMES: dict[type, tuple[str, ...]] = {}


def _field_names(kind: type) -> tuple[str, ...]:
    if kind not in _FIELD_NAMES:
        _FIELD_NAMES[kind] = tuple(field.name for field in fields(kind) if field.init) if is_dataclass(kind) else ()
    return _FIELD_NAMES[kind]


def children(node: object) -> Iterator[Any]:
    parts = node if isinstance(node, tuple) else (getattr(node, name) for name in _field_names(type(node)))
    return (part for part in parts if isinstance(part, tuple) or is_dataclass(part))


def find(root: object, kind: type[_T], *, nested: bool = False) -> Iterator[_T]:
    """The nodes of a kind, outermost first. Queries inside the root are entered only if `nested`."""
    if isinstance(root, kind):
        yield root
    for child in children(root):
        if nested or not isinstance(child, Query):
            yield from find(child, kind, nested=nested)


def rewritten(root: _T, rewrite: Callable[[Any], Any]) -> _T:
    """A copy with the nodes for which `rewrite` gives another. It gives None to look further inside a node."""
    if isinstance(root, tuple):
        return tuple(rewritten(part, rewrite) for part in root)  # type: ignore[return-value]
    if not is_dataclass(root):
        return root
    if (other := rewrite(root)) is not None:
        return other  # type: ignore[no-any-return]
    parts = {name: rewritten(getattr(root, name), rewrite) for name in _field_names(type(root))}
    return replace(root, **parts)  # type: ignore[type-var]


def columns_in(root: object) -> list[Column | Metric]:
    """The columns and named measures that it reads of its own rows."""
    return list(dict.fromkeys((*find(root, Column), *find(root, Metric))))


def aggregates_in(root: object) -> list[Aggregate | Metric]:
    """The outermost aggregates."""
    if isinstance(root, Aggregate) or (isinstance(root, Metric) and root.is_aggregate):
        return [root]
    inner = (found for child in children(root) if not isinstance(child, Query) for found in aggregates_in(child))
    return list(dict.fromkeys(inner))


def restricted(measure: Expression, predicate: Expression) -> Expression:
    """The measure over only the rows that meet a predicate."""

    def narrow(node: object) -> object:
        if isinstance(node, Aggregate):
            return replace(node, where=all_of(filter(None, (node.where, predicate))))
        return node if isinstance(node, Query) else None

    return rewritten(measure, narrow)


def on_day(root: _T, today: date) -> _T:
    """With its relative periods counted from another today."""

    def moved(node: object) -> object:
        return node.on(today) if isinstance(node, Period) else Today(today) if isinstance(node, Today) else None

    return rewritten(root, moved)


def with_tables_renamed(root: _T, names: dict[str, str]) -> _T:
    def renamed(node: object) -> object:
        if isinstance(node, Column | Metric | Source):
            return replace(node, table=names.get(node.table, node.table))
        if isinstance(node, Aggregate) and node.table in names:
            return replace(rewritten(replace(node, table=None), renamed), table=names[node.table])
        return None

    return rewritten(root, renamed)
