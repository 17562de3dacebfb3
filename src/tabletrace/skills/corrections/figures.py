"""The figures that an unknown word could stand for, computed many to a query on all the rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from tabletrace.lexicon.words import name_words
from tabletrace.plans.engine import Run
from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Aggregate, Filter, Group, Plan, Step
from tabletrace.skills.corrections.scaffold import literal
from tabletrace.tables.graph import Floats
from tabletrace.tables.table import Column, Table

MOST_SINGLES = 40
MOST_PAIRED = 8
MOST_CATEGORIES = 12
"""Both the most columns that an extra filter is tried on, and the most values in each."""
_MOST_TRIPLED = 5
_MOST_DATES = 4


@dataclass(frozen=True)
class Amount:
    """A number for each row."""

    sql: str
    columns: tuple[Column, ...]

    @property
    def may_be_blank(self) -> bool:
        return "/" in self.sql or any(column.null_count or column.odd_count for column in self.columns)


def numbers_of(table: Table, named: Sequence[str]) -> list[Column]:
    """The columns that are worth adding up, with those that the question names first."""
    numbers = (column for column in table.columns if column.type in ("integer", "decimal"))
    amounts = (c for c in numbers if not {"id", "year", "code"} & {word.text for word in name_words(c.name)})
    return sorted(amounts, key=lambda column: column.name not in named)[:MOST_SINGLES]


def dates_of(table: Table) -> list[Column]:
    return [column for column in table.columns if column.type in ("date", "datetime")][:_MOST_DATES]


def categories_of(table: Table) -> list[Column]:
    kinds = ("text", "boolean", "integer")
    few = (
        c for c in table.columns if c.type in kinds and 2 <= c.distinct_count + bool(c.null_count) <= MOST_CATEGORIES
    )
    repeating = (column for column in few if column.distinct_count < table.schema.row_count)
    return sorted(repeating, key=lambda column: column.distinct_count)[:MOST_CATEGORIES]


def with_blanks(table: Table) -> list[Column]:
    """The columns that have blanks, other than the categories."""
    categories = categories_of(table)
    partial = (column for column in table.columns if 0 < column.null_count < table.schema.row_count)
    return [column for column in partial if column not in categories][:MOST_CATEGORIES]


def _is_rate(column: Column) -> bool:
    try:
        return column.unit == "%" or 0 <= float(column.minimum or "") <= float(column.maximum or "") < 1
    except ValueError:
        return False


def amounts_of(table: Table, named: Sequence[str]) -> list[Amount]:
    """The simplest first."""

    def amount(formula: str, *columns: Column) -> Amount:
        return Amount(formula.format(*(quoted(column.name) for column in columns)), columns)

    numbers = numbers_of(table, named)
    paired, tripled = numbers[:MOST_PAIRED], numbers[:_MOST_TRIPLED]
    rates = [column for column in paired if _is_rate(column)][:2]
    days = [column for column in dates_of(table) if column.type == "date"]
    return [
        *(amount("{}", column) for column in numbers),
        *(amount(formula, *pair) for formula in ("{} * {}", "{} + {}") for pair in combinations(paired, 2)),
        *(amount(formula, *pair) for formula in ("{} - {}", "{} / {}") for pair in permutations(paired, 2)),
        *(amount("{} - {}", *pair) for pair in permutations(days, 2)),
        *(amount("{} * (1 - {})", column, rate) for rate in rates for column in paired if column not in rates),
        *(amount("{} * {} * (1 - {})", *p, rate) for rate in rates for p in combinations(paired, 2) if rate not in p),
        *(amount("{} * ({} - {})", *triple) for triple in permutations(tripled, 3)),
    ]


def restrictions_of(column: Column, values: Sequence[object]) -> Iterator[tuple[str, list[bool]]]:
    """Each condition on a category, with which of the values it keeps."""
    name, present = quoted(column.name), [value for value in values if value is not None]
    for value in present:
        assert isinstance(value, str | int | float)
        yield f"{name} = {literal(value)}", [other == value for other in values]
        if column.distinct_count > 2:
            yield f"{name} <> {literal(value)}", [other not in (None, value) for other in values]
    if len(present) < len(values):
        yield f"{name} IS NULL", [value is None for value in values]
        yield f"{name} IS NOT NULL", [value is not None for value in values]


@dataclass(frozen=True)
class Rows:
    """The rows that the question's own conditions keep, and the column that it wants them grouped by."""

    table: Table
    steps: tuple[Step, ...]
    key: str | None = None

    def plan(self, figures: Sequence[str], restriction: str | None = None, part: str | None = None) -> Plan:
        names = ["figure"] if len(figures) == 1 else [f"figure {number}" for number in range(len(figures))]
        aggregates = [Aggregate(name=name, expression=sql) for name, sql in zip(names, figures, strict=True)]
        keys = [key for key in (self.key, part) if key]
        added: list[Step] = [Filter(condition=restriction)] if restriction else []
        added.append(Group(keys=keys, aggregates=aggregates))
        if not self.steps:
            added[0] = added[0].model_copy(update={"source": self.table.name})
        return Plan(steps=[*self.steps, *added])


@dataclass(frozen=True)
class Figure:
    sql: str
    restriction: str | None
    values: list[object]

    @property
    def parts(self) -> int:
        return (self.sql + (self.restriction or "")).count('"') // 2


def _figure(sql: str, restriction: str | None, labels: Sequence[object] | None, numbers: Sequence[object]) -> Figure:
    pairs = numbers if labels is None else (cell for pair in zip(labels, numbers, strict=True) for cell in pair)
    return Figure(sql, restriction, list(pairs))


def _ratios(amounts: Sequence[Amount]) -> Iterator[tuple[int, int]]:
    singles = [place for place, amount in enumerate(amounts) if len(amount.columns) == 1]
    yield from permutations(singles[:MOST_PAIRED], 2)
    for place, amount in enumerate(amounts):
        if len(amount.columns) == 2 and "/" not in amount.sql and "+" not in amount.sql:
            yield from ((place, single) for single in singles if amounts[single].columns[0] in amount.columns)


def _additive(amounts: Sequence[Amount], totals: Floats) -> Iterator[tuple[str, Floats]]:
    """`totals` has a column for each group. Its rows are the count, each amount's sum, and each amount's count."""
    sums, counts = totals[1 : len(amounts) + 1], totals[len(amounts) + 1 :]
    yield "count(*)", totals[0]
    yield from ((f"sum({amount.sql})", row) for amount, row in zip(amounts, sums, strict=True))
    yield from ((f"avg({amount.sql})", row) for amount, row in zip(amounts, _over(sums, counts), strict=True))
    for above, below in _ratios(amounts):
        sql, ratio = f"sum({amounts[above].sql}) / sum({amounts[below].sql})", _over(sums[above], sums[below])
        yield sql, ratio
        yield f"100 * {sql}", 100 * ratio


def _over(above: Floats, below: Floats) -> Floats:
    quotients: Floats = np.divide(above, below, out=np.full(above.shape, np.nan), where=below != 0)
    return quotients


def _totals(
    run: Run, rows: Rows, amounts: Sequence[Amount], part: str | None, restriction: str | None = None
) -> tuple[list[list[object]], Floats]:
    """The keys of each group, and its totals."""
    counts = [f"count({amount.sql})" if amount.may_be_blank else "count(*)" for amount in amounts]
    wanted = ["count(*)", *(f"sum({amount.sql})" for amount in amounts), *counts]
    places = {sql: place for place, sql in enumerate(dict.fromkeys(wanted))}
    found = list(run.rows(rows.plan(list(places), restriction, part)))
    totals = np.array([row[-len(places) :] for row in found], dtype=float).reshape(len(found), len(places))
    return [list(row[: -len(places)]) for row in found], np.nan_to_num(totals.T[[places[sql] for sql in wanted]])


def plain_figures(run: Run, rows: Rows, amounts: Sequence[Amount]) -> Iterator[Figure]:
    keys, totals = _totals(run, rows, amounts, None)
    labels = [key[0] for key in keys] if rows.key else None
    yield from (_figure(sql, None, labels, row.tolist()) for sql, row in _additive(amounts, totals))


def other_figures(run: Run, rows: Rows, amounts: Sequence[Amount]) -> Iterator[Figure]:
    """Those that cannot be worked out from sums and counts."""
    figures = [f"{name}({a.sql})" for a in amounts if len(a.columns) <= 2 for name in ("max", "min", "median")]
    texts = [column for column in rows.table.columns if column.type in ("text", "integer")][:MOST_SINGLES]
    figures += [f"count(DISTINCT {quoted(column.name)})" for column in texts]
    return _computed(run, rows, figures)


def _computed(run: Run, rows: Rows, figures: Sequence[str]) -> Iterator[Figure]:
    found = list(run.rows(rows.plan(figures))) if figures else []
    labels = [row[0] for row in found] if rows.key else None
    for place, sql in enumerate(figures, bool(rows.key)):
        yield _figure(sql, None, labels, [row[place] for row in found])


def restricted_figures(run: Run, rows: Rows, amounts: Sequence[Amount], column: Column) -> Iterator[Figure]:
    """The figures under each condition on one category, and the share of the rows that meet it."""
    keys, totals = _totals(run, rows, amounts, column.name)
    values = list(dict.fromkeys(key[-1] for key in keys))
    labels = list(dict.fromkeys(key[0] for key in keys)) if rows.key else [None]
    in_group = np.array([[not rows.key or key[0] == label for label in labels] for key in keys], dtype=float)
    for restriction, keeps in restrictions_of(column, values):
        kept = totals @ (in_group * np.array([keeps[values.index(key[-1])] for key in keys])[:, None])
        present = kept[0] > 0
        names = [label for label, has in zip(labels, present, strict=True) if has] if rows.key else None
        for sql, row in _additive(amounts, kept[:, present]):
            yield _figure(sql, restriction, names, row.tolist())
        share, sql = _over(kept[0], totals[0] @ in_group), f"count(*) FILTER (WHERE {restriction}) / count(*)"
        yield _figure(sql, None, labels if rows.key else None, share.tolist())
        yield _figure(f"100 * {sql}", None, labels if rows.key else None, (100 * share).tolist())


def blank_figures(run: Run, rows: Rows, amounts: Sequence[Amount], column: Column) -> Iterator[Figure]:
    """The figures of the rows where a column is blank, and where it is not, and the share of each."""
    for restriction in (f"{quoted(column.name)} IS NULL", f"{quoted(column.name)} IS NOT NULL"):
        keys, totals = _totals(run, rows, amounts, None, restriction)
        labels = [key[0] for key in keys] if rows.key else None
        yield from (_figure(sql, restriction, labels, row.tolist()) for sql, row in _additive(amounts, totals))
        count = f"count(*) FILTER (WHERE {restriction})"
        # Unlike a filter, the count keeps the groups in which it is zero.
        figures = [f"{count} / count(*)", f"100 * {count} / count(*)", *[count] * bool(rows.key)]
        yield from _computed(run, rows, figures)
