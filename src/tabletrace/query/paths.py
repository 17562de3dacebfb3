"""Which tables a table's rows reach through keys, and which columns of two tables mean the same."""

from collections.abc import Iterator
from typing import TypeVar

from tabletrace.query.errors import QueryError
from tabletrace.query.tree import Column, Metric, Query
from tabletrace.query.walking import columns_in, rewritten
from tabletrace.semantics.model import MeasureColumn, Relationship, SemanticModel
from tabletrace.tables.table import Column as StoredColumn

LONGEST_PATH = 3

Path = tuple[Relationship, ...]
_T = TypeVar("_T")


def paths_from(model: SemanticModel, table: str) -> dict[tuple[str, str | None], Path]:
    """The shortest path to each table, by its name and role. Every step leads to one row, so none repeats a row."""
    found: dict[tuple[str, str | None], Path] = {(table, None): ()}
    waiting = [table]
    for reached in waiting:
        path = found[reached, None]
        for link in model.parents_of(reached) if len(path) < LONGEST_PATH else ():
            if (default := found.get((link.parent, None))) is None:
                found[link.parent, None] = (*path, link)
                waiting.append(link.parent)
            elif default and default[:-1] == path:
                found[link.parent, link.column] = (*path, link)
    return found


def path_to(model: SemanticModel, table: str, column: Column | Metric) -> Path | None:
    return paths_from(model, table).get((column.table, column.role if isinstance(column, Column) else None))


def stored(model: SemanticModel, column: Column | Metric) -> StoredColumn | None:
    """None for a named measure, or a column that an unpivot makes."""
    if column.table not in model.tables:
        raise QueryError(f"The table {column.table} is not among this job's.")
    return next((each for each in model.tables[column.table].columns if each.name == column.name), None)


def measure_of(model: SemanticModel, column: object) -> MeasureColumn | None:
    is_known = isinstance(column, Column) and column.table in model.models
    return model.models[column.table].measure(column.name) if is_known and isinstance(column, Column) else None


def _equivalents(model: SemanticModel, column: Column, table: str) -> Iterator[Column]:
    """The columns that mean the same, the surest first: by a key, by their name, or as each table's own date."""
    keys = {column}
    for _ in range(2):
        for link in model.relationships:
            if keys & (ends := {Column(link.table, link.column), Column(link.parent, link.references)}):
                keys |= ends
    yield from sorted(keys, key=lambda key: (key.table != table, key != column, key.table, key.name))
    if own := stored(model, column):
        alike = (c for c in model.tables[table].columns if (c.name.lower(), c.type) == (own.name.lower(), own.type))
        yield from (Column(table, each.name) for each in alike if not measure_of(model, column))
    theirs = model.models[table].time.default_date
    if theirs and column.name == model.models[column.table].time.default_date:
        yield Column(table, theirs)


def conformed(model: SemanticModel, root: _T, table: str) -> _T | None:
    """The same dimension or predicate on the rows of another table; None where those have no such column."""
    found: dict[object, object] = {}
    for column in columns_in(root):
        options = _equivalents(model, column, table) if isinstance(column, Column) else [column]
        if not (other := next((each for each in options if path_to(model, table, each) is not None), None)):
            return None
        found[column] = other
    return rewritten(root, lambda node: node if isinstance(node, Query) else found.get(node))
