"""The profile of each column: its blanks, odd cells, range and frequent cells."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tabletrace.tables.cells import CellStore, by_value, is_odd
from tabletrace.tables.database import in_bands
from tabletrace.tables.kinds.kind import Kind
from tabletrace.tables.offsets import usual_offsets
from tabletrace.tables.table import Column, text_field, value_field

EXACT_ROWS = 100_000
_EXAMPLES = 12
FEW_VALUES = 2_000


@dataclass(frozen=True)
class Counts:
    """What one pass over a column finds."""

    values: int
    respelled: int
    minimum: str | None
    maximum: str | None
    odd: int = 0
    plain: bool = True


def count_cells(store: CellStore) -> list[Counts]:
    row = store.aggregates([_aggregates(store, index) for index in range(len(store.kinds))])
    found = {index: row[4 * index : 4 * index + 4] for index in range(len(store.kinds))}
    respelled = [index for index, counts in found.items() if counts[1]]
    # Most cells that were written in another way have a value all the same, which spares them the test for a blank.
    row = store.aggregates([_checks(i, store.kinds[i], found[i][0] < store.row_count) for i in respelled])
    for place, index in enumerate(respelled):
        found[index] += row[2 * place : 2 * place + 2]
    return [Counts(*counts) for counts in found.values()]


def _aggregates(store: CellStore, index: int) -> str:
    value, text = value_field(index), text_field(index)
    if store.kinds[index].type == "text" and has_few_values(store, index):
        least, most = (f"(SELECT {end}({value}) FROM {store.grouped(index)})" for end in ("min", "max"))
        return f"(SELECT coalesce(sum(rows), 0) FROM {store.grouped(index)}), count({text}), {least}, {most}"
    return f"count({value}), count({text}), min({value})::VARCHAR, max({value})::VARCHAR"


def _checks(index: int, kind: Kind, has_blanks: bool) -> str:
    text, value = text_field(index), value_field(index)
    odd = "0" if kind.type == "text" or not has_blanks else f"count(CASE WHEN {is_odd(index)} THEN 1 END)"
    return f"{odd}, bool_and({text} IS NULL OR coalesce(TRY_CAST({text} AS {kind.sql_type}) = {value}, false))"


def profile(
    store: CellStore, names: Sequence[str], headers: Sequence[str], counts: Sequence[Counts], typed: Sequence[bool]
) -> list[Column]:
    distinct, examples = _frequencies(store, counts)
    times = [index for index, kind in enumerate(store.kinds) if kind.type == "datetime" and counts[index].respelled]
    offsets = usual_offsets(store, times)
    respelled_totals = [0] * len(names)
    if store.total_row_count:
        texts = ", ".join(f"count({text_field(index)})" for index in range(len(names)))
        respelled_totals = list(store.query(f"SELECT {texts} FROM {store.typed_totals()}")[0])
    return [
        Column(
            name=names[index],
            header=headers[index],
            type=kind.type,
            sql_type=kind.sql_type,
            unit=kind.unit,
            grain=kind.grain,
            is_code=kind.is_code,
            is_clock=kind.is_clock,
            hours_first=kind.hours_first,
            usual_offset=offsets.get(index),
            null_count=store.row_count - count.values,
            odd_count=count.odd,
            distinct_count=distinct[index],
            minimum=_bound(count.minimum, kind),
            maximum=_bound(count.maximum, kind),
            examples=examples[index],
            plain=count.plain,
            stored_typed=typed[index] and not count.odd,
            has_text=bool(count.respelled or respelled_totals[index]),
        )
        for index, (kind, count) in enumerate(zip(store.kinds, counts, strict=True))
    ]


def _bound(value: str | None, kind: Kind) -> str | None:
    if value is None:
        return None
    if kind.type == "duration":
        return value.rstrip("0").rstrip(".")
    return value[:7] if kind.grain == "month" else value[:200]


def _frequencies(store: CellStore, counts: Sequence[Counts]) -> tuple[dict[int, int], dict[int, list[str]]]:
    """The number of distinct values in each column, and its most frequent cells."""
    distinct: dict[int, int] = defaultdict(int)
    examples: dict[int, list[str]] = defaultdict(list)
    indexes = range(len(counts))
    sampled = EXACT_ROWS if store.row_count <= EXACT_ROWS else EXACT_ROWS // 10
    if store.row_count <= max(FEW_VALUES, min(5 * len(counts), EXACT_ROWS // 10)):
        # One query for many columns: on a short table, planning is most of the cost.
        for band in in_bands(indexes):
            values = ", ".join(f"CAST({value_field(index)} AS VARCHAR)" for index in band)
            texts = ", ".join(map(text_field, band))
            for index, count, cells in store.query(
                f"SELECT i, count(*), min_by(cell, first - n * {sampled}, {_EXAMPLES}) FROM ("
                f"SELECT i, arg_min(coalesce(t, v), r) AS cell, count(*) AS n, min(r) AS first FROM ("
                f"SELECT rowid AS r, unnest({list(band)}) AS i, unnest([{values}]) AS v, unnest([{texts}]) AS t "
                f"FROM cells) WHERE v IS NOT NULL GROUP BY i, v) GROUP BY i"
            ):
                distinct[index], examples[index] = count, cells
        return distinct, examples
    for index in indexes:
        estimate = store.estimate(index) if sampled < store.row_count else 0
        is_grouped = has_few_values(store, index) and (store.kinds[index].type == "text" or estimate <= FEW_VALUES)
        rows = store.grouped(index) if is_grouped else f"({by_value(index, f'rowid < {sampled}')})"
        [(count, cells)] = store.query(
            f"SELECT count(*), min_by(cell, first - rows * {store.row_count}, {_EXAMPLES}) FROM {rows}"
        )
        distinct[index] = count if is_grouped else max(count, min(estimate, counts[index].values))
        examples[index] = cells or []
    return distinct, examples


def has_few_values(store: CellStore, index: int) -> bool:
    """Whether a long table's column is best examined through its different values, since each stands for many rows."""
    return store.row_count > EXACT_ROWS and 10 * store.estimate(index) <= store.row_count
