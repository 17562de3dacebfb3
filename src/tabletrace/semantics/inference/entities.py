"""What one row is, and the things that have several rows."""

import re
from collections.abc import Sequence

from tabletrace.semantics.headers import header, phrases
from tabletrace.semantics.inference.calendar import default_date
from tabletrace.semantics.inference.constancy import ENOUGH_GROUPS, NEARLY_ALL, constancy
from tabletrace.semantics.inference.measures import find_item, is_quantity
from tabletrace.semantics.inference.panels import find_series
from tabletrace.semantics.model import Entity, Grain
from tabletrace.semantics.scanning import Scan, ScannedColumn
from tabletrace.tables.database import in_bands

_MOST_ENTITIES = 12
_DOCUMENT_NUMBER = re.compile(r"#?[A-Z]{0,4}[-#]?\d{3,}")


def find_entities(scan: Scan) -> list[Entity]:
    found: list[Entity] = []
    for column in scan.labels:
        name = _entity_name(scan, column)
        # An order's number may stand after many other ids.
        most = _MOST_ENTITIES * (2 if name and header(name).ends_with("document") else 1)
        if name and len(found) < most and column.profile.distinct_count > 1 and scan.repeats(column):
            is_document = _is_document(scan, column, name)
            stated_once = _stated_once(scan, column) if is_document else []
            found.append(Entity(name=name, key=column.name, is_document=is_document, stated_once=stated_once))
    return sorted(found, key=lambda entity: not entity.is_document)


def _entity_name(scan: Scan, column: ScannedColumn) -> str | None:
    said = column.header
    if column.is_identifier and said.noun:
        is_position = said.ends_with("identifier") and header(said.noun[-1]).has("rank")
        return None if is_position or said.has("attribute") else " ".join(said.noun)
    if "sku" in said.words:
        return "sku"
    examples = column.profile.examples
    is_numbered = said.words == ("name",) and all(_DOCUMENT_NUMBER.fullmatch(cell) for cell in examples)
    if not (column.is_identifier or is_numbered):
        return None
    # "Name", "No." and "id" take their noun from the table.
    nouns = header(scan.table.name).subject
    documents = sorted((noun for noun in nouns if noun in phrases("document")), key=lambda noun: noun == "sale")
    return next(iter(documents), "order" if is_numbered and examples[0].startswith("#") else None)


def _is_document(scan: Scan, key: ScannedColumn, name: str) -> bool:
    said = header(name)
    is_named = said.ends_with("document")
    if not is_named and (said.has("holder", "line") or not (scan.dates and any(map(is_quantity, scan.measures)))):
        return False
    for other in scan.labels:
        # Rows with a "Payment ID" are payments, whichever invoice they settle.
        is_own = set(other.header.subject) <= set(said.subject) or header(other.header.noun[-1]).has("line")
        if other.is_identifier and not is_own and scan.is_unique(other):
            return False
    whole_row = f"hash({', '.join(column.sql for column in scan.columns[:200])})"
    days = [f"CAST({column.sql} AS DATE)" for column in [default_date(scan)] if column]
    rows, *dates = constancy(scan, (key.sql,), [whole_row, *days])
    if rows.share == 1 or any(date.share < NEARLY_ALL for date in dates):
        return False
    return is_named or (dates[0].groups >= ENOUGH_GROUPS and scan.dates[0].profile.distinct_count > 1)


def _stated_once(scan: Scan, key: ScannedColumn) -> list[str]:
    """The columns that are filled on one line of each document."""
    documents = scan.distinct(key)
    sparse = [column for column in scan.columns if column.filled == documents < key.filled]
    found = [each for band in in_bands(sparse) for each in constancy(scan, (key.sql,), [c.sql for c in band])]
    return [column.name for column, within in zip(sparse, found, strict=True) if not within.groups]


def find_grain(scan: Scan, entities: Sequence[Entity]) -> Grain:
    candidates = sorted(scan.labels, key=lambda column: not column.is_identifier)
    own = next((c for c in candidates if not c.header.has("remark") and scan.is_unique(c)), None)
    if document := next((entity for entity in entities if entity.is_document), None):
        if own and own.is_identifier:
            return Grain(kind="line", key=[own.name])
        key = next(column for column in scan.labels if column.name == document.key)
        lines = [*(c for c in scan.columns if c.header.has("per line") and c.header.only("line")), find_item(scan)]
        line = next(
            (c for c in lines[-3:] if c and not c.is_measure and scan.combinations([key, c]) == scan.rows), None
        )
        return Grain(kind="line", key=[key.name, line.name] if line else [])
    if series := find_series(scan):
        return Grain(kind="series", key=[column.name for column in (*series.period.columns, *series.things)])
    if own is None:
        return Grain()
    subject = own.header if own.header.noun else header(scan.table.name)
    is_dated = any(not column.header.has("own date", "later date") for column in scan.dates)
    is_event = subject.has("document") or (is_dated and not subject.has("holder"))
    return Grain(kind="event" if is_event else "entity", key=[own.name])
