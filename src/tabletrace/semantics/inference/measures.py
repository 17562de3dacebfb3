"""What a measure's header says about it."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence

from tabletrace.semantics.headers import phrases
from tabletrace.semantics.model import Additivity, MeasureColumn, TableModel
from tabletrace.semantics.scanning import Scan, ScannedColumn
from tabletrace.tables.kinds.units import CURRENCY

_CURRENCY_WORDS = {"dollars": "$", "euros": "€", "usd": "USD", "eur": "EUR", "gbp": "GBP"}
_ALSO_WORDS = ("try", "cop", "php", "ron", "rub", "sar", "ars")


def by_header(column: ScannedColumn) -> MeasureColumn:
    said, unit = column.header, column.profile.unit
    is_pence = said.has("pence") or column.name.endswith("(p)")
    if is_pence or (said.has("cents") and not re.search(r"(?i)per[ _]?cent\b", column.name)):
        unit = own_currency(column) or ("£" if is_pence else "$")
        return MeasureColumn(column=column.name, additivity=_additivity(column), unit=unit, scale=0.01, is_money=True)
    return MeasureColumn(column=column.name, additivity=_additivity(column), unit=unit, is_money=_is_money(column))


def own_currency(column: ScannedColumn) -> str | None:
    """The currency that the cells or the header state."""
    if column.profile.unit and re.fullmatch(CURRENCY, column.profile.unit):
        return column.profile.unit
    for word in column.header.words:
        if word in _CURRENCY_WORDS or (word in phrases("currency cell") and word not in _ALSO_WORDS):
            return _CURRENCY_WORDS.get(word, word.upper())
    return next(iter(re.findall("[$€£¥₹]", column.name)), None)


def is_percentage(column: ScannedColumn) -> bool:
    said = column.header
    is_fraction = column.profile.type == "decimal" and -1 <= column.bounds[0] <= column.bounds[1] <= 1
    is_said = not {"%", "pct", "percent", "percentage"}.isdisjoint(said.words)
    return (
        column.profile.unit == "%" or is_said or (is_fraction and said.has("share", "rate") and not said.has("money"))
    )


def _additivity(column: ScannedColumn) -> Additivity:
    said = column.header
    if is_percentage(column):
        return "non_additive"
    if said.words[-1:] in (("count",), ("cnt",)) and not said.has("rate"):
        return "additive"
    if ("total" in said.words and said.has("price")) or (said.has("per line") and said.words[0] in ("extended", "ext")):
        return "additive"
    # In "Duration (min)" the word is a unit, and in "Cost per Month" the cost still adds up over things.
    is_reading = said.has("reading") and not (said.words[-1] == "min" and len(said.words) > 1)
    is_per_period = said.words[-2:-1] == ("per",) and said.ends_with("period edge")
    return "non_additive" if said.has("price") or is_reading or (said.has("rate") and not is_per_period) else "additive"


def _is_money(column: ScannedColumn) -> bool:
    said = column.header
    if own_currency(column):
        return (not is_percentage(column) and not said.has("converted")) or not said.has("rate")
    if column.profile.unit or column.profile.type == "duration" or is_percentage(column):
        return False
    if said.has("price"):
        return not said.has("reading") or said.words[0] in ("min", "max")
    if said.has("counted", "reading", "physical") and not said.ends_with("money"):
        return False
    if said.has("money"):
        return not {"rate", "ratio"}.intersection(said.words)
    return said.has("perhaps money") and said.only("perhaps money", "document", "per line") and column.decimals == 2


def with_additivity(scan: Scan, model: TableModel, *kinds: Additivity) -> Iterator[tuple[ScannedColumn, MeasureColumn]]:
    """The measures that add up in one of these ways."""
    pairs = zip(scan.measures, model.measures, strict=True)
    return ((column, measure) for column, measure in pairs if measure.additivity in kinds)


def nearest(column: ScannedColumn, columns: Sequence[ScannedColumn], count: int) -> Sequence[ScannedColumn]:
    """So many of some columns, which are in the table's order, around one."""
    place = bisect(columns, column.index, key=lambda each: each.index)
    return columns[max(0, min(place - count // 2, len(columns) - count)) :][:count]


def is_quantity(column: ScannedColumn) -> bool:
    said = column.header
    is_of_a_unit = "unit" in said.words and not {"qty", "quantity", "sold"}.intersection(said.words)
    return said.has("quantity") and not is_of_a_unit and not said.has("price", "rate") and not _is_money(column)


def find_quantity(scan: Scan, model: TableModel) -> str | None:
    found = [
        (measure.additivity != "additive", not column.header.has("sold"), column.index, column.name)
        for column, measure in with_additivity(scan, model, "additive", "snapshot")
        if is_quantity(column) and not column.header.has("not sold")
    ]
    return min(found)[-1] if found else None


def find_item(scan: Scan) -> ScannedColumn | None:
    """The column that names the goods: "Product" before "Product Code", and either before "Description"."""
    named = [
        column
        for column in scan.labels
        if (column.header.has("item") and not column.header.has("attribute")) or column.header.words == ("description",)
    ]
    return min(named, key=lambda column: (column.is_identifier, not column.header.has("item")), default=None)
