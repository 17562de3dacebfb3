"""The model in force: what was inferred, overruled by what was declared or taught."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from pydantic import JsonValue

from tabletrace.semantics.collations import with_collated_spellings
from tabletrace.semantics.inference.table_model import infer
from tabletrace.semantics.model import Relationship, SemanticModel, TableModel
from tabletrace.semantics.overruling import overruled
from tabletrace.semantics.relationships import find_relationships
from tabletrace.tables.table import Table

_T = TypeVar("_T")
_MOST_ENTRIES = 1_024
_MOST_SPELLINGS = 500_000


class _Cache(Generic[_T]):
    """The values that were asked for last. Two threads may both work out a missing one, and get equal values."""

    def __init__(self, weigh: Callable[[_T], int]) -> None:
        self._values: OrderedDict[Hashable, _T] = OrderedDict()
        self._weigh, self._weight = weigh, 0
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], _T]) -> _T:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                return self._values[key]
        value = make()
        with self._lock:
            if key not in self._values:
                self._values[key] = value
                self._weight += self._weigh(value)
            while len(self._values) > _MOST_ENTRIES or (self._weight > _MOST_SPELLINGS and len(self._values) > 1):
                self._weight -= self._weigh(self._values.popitem(last=False)[1])
        return value


def _size(model: TableModel) -> int:
    return 10 * len(model.measures) + sum(len(dimension.spellings) for dimension in model.dimensions)


_models: _Cache[TableModel] = _Cache(_size)
_relationships: _Cache[tuple[Relationship, ...]] = _Cache(len)


def _version(table: Table) -> Hashable:
    return table.content_hash, table.name, tuple((column.name, column.type, column.unit) for column in table.columns)


def _defined(table: Table) -> Hashable:
    return _version(table), table.definitions.model_dump_json()


def inferred_model(table: Table) -> TableModel:
    """The model that was stored with the table, or else one from its cells."""
    stored = table.inferred
    return _models.get(
        _version(table),
        lambda: with_collated_spellings(infer(table), table) if stored is None else TableModel.model_validate(stored),
    )


def stored_form(table: Table) -> dict[str, JsonValue]:
    """The inferred model as `Table.inferred` holds it."""
    return inferred_model(table).model_dump(mode="json", exclude_defaults=True)


def model_of(table: Table) -> TableModel:
    return _models.get(_defined(table), lambda: overruled(inferred_model(table), table))


def semantic_model(tables: Sequence[Table]) -> SemanticModel:
    models = [model_of(table) for table in tables]
    key = tuple((table.id, _defined(table)) for table in tables)
    return SemanticModel(
        {table.name: table for table in tables},
        {table.name: model for table, model in zip(tables, models, strict=True)},
        _relationships.get(key, lambda: find_relationships(tables, models)),
    )
