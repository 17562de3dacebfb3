"""The catalogs that a process keeps at hand: those of declared models, and those drafted for tables that have none."""

import threading
from collections import deque
from collections.abc import Callable, Sequence

from tabletrace.analytics.linking.catalog import Catalog
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.semantics.drafting import draft_model
from tabletrace.tables.table import Table

_held: deque[tuple[object, Catalog]] = deque(maxlen=64)
_lock = threading.Lock()


def catalog_for(tables: Sequence[Table], model: DeclaredModel | None) -> Catalog:
    """`model` is a dataset's, and may be empty."""
    return catalog_of(model) if model and model.models else _drafted(tables, model)


def catalog_of(model: DeclaredModel) -> Catalog:
    return _remembered(model, lambda: Catalog(model))


def _drafted(tables: Sequence[Table], calendar: DeclaredModel | None) -> Catalog:
    """`calendar` is the empty model of a dataset. Only there are rows flagged as tests or as deleted left out."""
    tables = sorted(tables, key=lambda table: table.name)

    def draft() -> Catalog:
        model = draft_model(tables, row_filters=calendar is not None)
        said = calendar.model_dump(exclude_defaults=True) if calendar else {}
        return Catalog(model.model_copy(update=said), is_drafted=True)

    return _remembered(([(each.content_hash, each.schema, each.definitions) for each in tables], calendar), draft)


def _remembered(key: object, make: Callable[[], Catalog]) -> Catalog:
    """Models cannot be hashed. The store gives the same object each time, so they are seldom compared."""
    with _lock:
        held = list(_held)
    found = next((each for known, each in held if known is key), None)
    if found := found or next((each for known, each in held if type(known) is type(key) and known == key), None):
        return found
    found = make()
    with _lock:
        _held.appendleft((key, found))
    return found
