"""Repeated measures: an amount that belongs to an invoice, a customer or a region, and stands on each of its rows."""

from collections.abc import Iterator
from typing import Literal

from tabletrace.semantics.headers import header
from tabletrace.semantics.inference.entities import ENOUGH_GROUPS, NEARLY_ALL, constancy
from tabletrace.semantics.inference.measures import is_quantity, with_additivity
from tabletrace.semantics.inference.panels import find_panel, is_holder, periods, thing_labels
from tabletrace.semantics.model import Entity, MeasureColumn, RestatedPeriod, TableModel
from tabletrace.semantics.scanning import Scan, ScannedColumn

_PROBED_ROWS = 5_000
_GRAINS: tuple[Literal["year", "quarter", "month"], ...] = ("year", "quarter", "month")


def find_repeated(scan: Scan, model: TableModel) -> Iterator[MeasureColumn]:
    measures = {
        column: measure
        for column, measure in with_additivity(scan, model, "additive")
        if column.profile.distinct_count > 1 and scan.repeats(column) and not column.header.has("per line")
    }
    documents = [entity for entity in model.entities if entity.is_document]
    for column, measure in with_additivity(scan, model, "non_additive"):
        # A charge per order is no price of an item.
        owners = (d for d in documents if column.header.words[-2:] == ("per", d.name))
        if owner := next((d for d in owners if _is_of(scan, model, d, column)), None):
            yield measure.model_copy(update={"additivity": "repeated", "entity": owner.key})
    for column, measure in measures.items():
        if is_quantity(column) and not column.header.has("parent"):
            continue
        key = _parent(scan, model, column) or next((d.key for d in documents if _is_of(scan, model, d, column)), None)
        if key:
            yield measure.model_copy(update={"additivity": "repeated", "entity": key})
        elif found := _period_and_parent(scan, model, column):
            yield measure.model_copy(update={"additivity": "repeated", "period": found[0], "entity": found[1]})


def _is_constant(scan: Scan, key: str, column: ScannedColumn, share: float, groups: int = 1) -> bool:
    """Zeros are no evidence, since they are the same on the lines of any document."""
    values = [column.sql, f"nullif({column.sql}, 0)"]
    if scan.rows > _PROBED_ROWS:
        probed = constancy(scan, key, values, _PROBED_ROWS)[0]
        if probed.groups - probed.constant > max(2, probed.groups // 2):
            return False
    every, nonzero = constancy(scan, key, values)
    return every.share >= share and nonzero.constant >= groups and every.groups - every.constant < nonzero.constant


def _is_of(scan: Scan, model: TableModel, document: Entity, column: ScannedColumn) -> bool:
    by_name = {label.name: label for label in scan.labels}
    key, said = by_name[document.key], column.header
    if said.has("document charge") or (set(header(document.name).subject) & set(said.subject)):
        return _is_constant(scan, key.sql, column, NEARLY_ALL)
    if not _is_constant(scan, key.sql, column, 1):
        return False
    # Three seats of one kind cost the same, and each was paid for.
    are_alike = model.item and constancy(scan, key.sql, [by_name[model.item].sql])[0].share == 1
    if not are_alike and _is_constant(scan, key.sql, column, 1, ENOUGH_GROUPS):
        return True
    return _totals_its_lines(scan, key, column)


def _totals_its_lines(scan: Scan, key: ScannedColumn, total: ScannedColumn) -> bool:
    others = [f"CAST({column.sql} AS DOUBLE)" for column in scan.measures[:12] if column is not total]
    counts = [f"CAST({column.sql} AS DOUBLE)" for column in scan.measures[:12] if is_quantity(column)][:1]
    lines = [*others, *(f"{count} * {other}" for count in counts for other in others)]
    if not lines:
        return False
    tests = ", ".join(f"abs(sum({line}) - max({total.sql})) < 0.011 AS fits{n}" for n, line in enumerate(lines))
    documents = f"SELECT {tests} FROM cells GROUP BY {key.sql} HAVING count({total.sql}) > 1"
    return any(scan.query(f"SELECT bool_and(COLUMNS(*)) FROM ({documents})")[0])


def _parent(scan: Scan, model: TableModel, column: ScannedColumn) -> str | None:
    """The key of what the header says that the measure belongs to."""
    said = column.header
    labels = [
        label
        for label in scan.labels
        if 2 * label.profile.distinct_count >= column.profile.distinct_count and scan.repeats(label)
    ]
    named = [label for label in labels if _nouns(label) and _nouns(label) <= set(said.subject)]
    if said.has("standing"):
        # A limit is a customer's, though all customers of one tier may have the same.
        others = sorted(labels, key=lambda label: (not is_holder(label), label.profile.distinct_count))
    elif said.has("parent") and not _is_for_each_period(scan, model):
        others = sorted(labels, key=lambda label: label.profile.distinct_count)
    elif not said.has("recurring") and (said.has("whole") or (said.has("principal") and said.has("document"))):
        others = []
    else:
        return None
    for label in dict.fromkeys([*named, *others]):
        if _is_constant(scan, label.sql, column, NEARLY_ALL if label in named else 1, 1 if label in named else 2):
            return label.name
    return None


def _period_and_parent(
    scan: Scan, model: TableModel, column: ScannedColumn
) -> tuple[RestatedPeriod, str | None] | None:
    """The widest within which a target or the like never changes, such as a month and a region."""
    if not column.header.has("parent") or _is_for_each_period(scan, model):
        return None
    spans: list[tuple[RestatedPeriod, str]] = []
    for period in periods(scan):
        names = [each.name for each in period.columns]
        if period.column.is_date:
            spans += [(RestatedPeriod(columns=names, grain=g), f"date_trunc('{g}', {period.sql})") for g in _GRAINS]
        else:
            spans.append((RestatedPeriod(columns=names), period.sql))
    labels = sorted(thing_labels(scan), key=lambda label: label.profile.distinct_count)
    for label in (None, *labels):
        for span, sql in spans:
            key = f"({label.sql} || '|' || ({sql}))" if label else f"({sql})"
            if _is_constant(scan, key, column, 1, ENOUGH_GROUPS if label else 2):
                return span, label.name if label else None
    return None


def _nouns(label: ScannedColumn) -> set[str]:
    return set(label.header.subject) - {"name"}


def _is_for_each_period(scan: Scan, model: TableModel) -> bool:
    """In a table with a row for each department and month, the budget is the month's, even if it never changes."""
    if model.grain.kind == "series":
        return True
    panel = find_panel(scan)
    return bool(panel and not panel.is_sparse and (panel.things or not panel.period.column.is_date))
