"""Measures whose currency, unit or sign stands in another column."""

from collections.abc import Iterator

from tabletrace.lexicon.lists import unit_called
from tabletrace.semantics.headers import header, phrases
from tabletrace.semantics.inference.measures import is_percentage, is_quantity, own_currency, with_additivity
from tabletrace.semantics.model import MeasureColumn, SignColumn, TableModel, UnitColumn
from tabletrace.semantics.scanning import Scan, ScannedColumn
from tabletrace.semantics.spellings import spelling_key

_MOST_UNITS = 300


def find_units(scan: Scan, model: TableModel) -> Iterator[MeasureColumn]:
    measures = {c: m for c, m in zip(scan.measures, model.measures, strict=True) if not is_percentage(c)}
    few = [c for c in scan.labels if c.profile.type == "text" and c.profile.distinct_count <= _MOST_UNITS]
    # "Fee Currency" has the last word on the fee, after "Currency".
    for label in sorted(few, key=lambda label: bool(_own_words(label))):
        if _holds_currencies(label):
            yield from _in_currencies(scan, label, measures)
        elif label.header.has("unit") and not label.is_identifier:
            yield from _in_units(scan, label, measures)


def _own_words(label: ScannedColumn) -> set[str]:
    return {word for word in label.header.subject if not header(word).has("currency", "unit")}


def _named_by(label: ScannedColumn, columns: list[ScannedColumn]) -> list[ScannedColumn]:
    return [column for column in columns if _own_words(label) & set(column.header.subject)]


def _holds_currencies(label: ScannedColumn) -> bool:
    known = [cell.strip().lower() in phrases("currency cell") for cell in label.profile.examples]
    return all(known) or (label.header.has("currency") and label.header.words[-1] != "type" and any(known))


def _in_currencies(
    scan: Scan, label: ScannedColumn, measures: dict[ScannedColumn, MeasureColumn]
) -> Iterator[MeasureColumn]:
    unstated = [column for column in measures if not own_currency(column)]
    money = [
        column
        for column in unstated
        if measures[column].is_money or (column.header.subject and column.header.only("perhaps money"))
    ]
    money = [column for column in money if measures[column].is_money or not column.header.has("rate")]
    about = _named_by(label, money) or [column for column in money if not column.header.has("converted")]
    cells = scan.values(label)
    for column in about:
        measure = measures[column]
        if len(set(map(spelling_key, cells))) > 1:
            facts = {"unit_column": UnitColumn(column=label.name), "unit": None, "is_money": True}
            yield measure.model_copy(update=facts)
        else:
            yield measure.model_copy(update={"is_money": True, "unit": measure.unit and cells[0].upper()})


def _size(cell: str) -> tuple[str, float] | None:
    """The family and size of a unit."""
    found = unit_called(spelling_key(cell).rstrip("."))
    return found if found and found[0] != "money" else None


def _in_units(
    scan: Scan, label: ScannedColumn, measures: dict[ScannedColumn, MeasureColumn]
) -> Iterator[MeasureColumn]:
    cells = scan.values(label)
    sizes = {cell: _size(cell) for cell in cells}
    known = [cell for cell in cells if sizes[cell] or spelling_key(cell) in phrases("package cell")]
    if 2 * len(known) < len(cells) or len({sizes[cell] or spelling_key(cell).rstrip("s") for cell in cells}) < 2:
        return
    unstated = [c for c in measures if not c.profile.unit and not c.header.has("price", "rate")]
    amounts = [c for c in unstated if is_quantity(c) or (c.header.has("level") and not measures[c].is_money)]
    beside = [
        column
        for place in (label.index - 1, label.index + 1)
        for column in unstated
        if column.index == place
        and (not measures[column].is_money or (not amounts and column.header.only("principal")))
    ]
    physical = [column for column in unstated if column.header.has("physical") and len(column.header.words) == 1]
    about = _named_by(label, unstated) or (beside[:1] if set(beside[:1]) - set(amounts) else amounts) or physical[:1]
    usual = sizes[cells[0]]
    factors = {
        cell: float(f"{size[1] / usual[1]:.12g}")
        for cell, size in sizes.items()
        if usual and size and size[0] == usual[0]
    }
    converts = len(factors) == len(cells)
    for column in about:
        unit_column = UnitColumn(column=label.name, factors=factors if converts else {})
        facts = {"unit_column": unit_column, "unit": cells[0] if converts else None, "is_money": False}
        yield measures[column].model_copy(update=facts)


def find_signs(scan: Scan, model: TableModel) -> Iterator[MeasureColumn]:
    unsigned = {c: m for c, m in with_additivity(scan, model, "additive") if c.bounds[0] >= 0}
    amounts = [c for c in unsigned if c.header.has("principal") and c.header.only("principal", "document", "currency")]
    amounts = amounts or [c for c in unsigned if c.header.has("principal") and not c.header.has("recurring")]
    for label in scan.labels:
        if negative := _debit_marks(scan, label):
            about = amounts
            if {"in", "out"} & set(map(spelling_key, scan.values(label))):
                about = [*amounts, *filter(is_quantity, unsigned)]
            sign_column = SignColumn(column=label.name, negative=negative)
            yield from (unsigned[column].model_copy(update={"sign_column": sign_column}) for column in about)
            return


def _debit_marks(scan: Scan, label: ScannedColumn) -> list[str]:
    """The cells that mean a debit, where every cell is a debit or a credit and both occur."""
    said = label.header
    debits, credits = phrases("debit cell"), phrases("credit cell")
    if said.has("direction") or said.words[-1:] == ("type",):
        debits, credits = debits | phrases("short debit cell"), credits | phrases("short credit cell")
    if said.has("payment method") or not all(_mark(cell) in debits | credits for cell in label.profile.examples):
        return []
    cells = scan.values(label)
    marks = set(map(_mark, cells))
    # Beside a card's number or brand, a "Type" of Debit is the kind of card.
    is_of_cards = marks == {"debit", "credit"} and any("card" in column.header.words for column in scan.columns)
    if (
        not marks <= debits | credits
        or not marks & credits
        or (not said.has("direction") and (is_of_cards or "d" in marks))
    ):
        return []
    return sorted(cell for cell in cells if _mark(cell) in debits)


def _mark(cell: str) -> str:
    return spelling_key(cell).rstrip(".")
