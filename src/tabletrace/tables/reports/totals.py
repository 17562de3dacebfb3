"""Total and subtotal rows. A label makes a row a candidate; its figures, or its place and blanks, decide."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from tabletrace.tables.cells import written
from tabletrace.tables.database import literal
from tabletrace.tables.kinds.kind import SPACES, escaped
from tabletrace.tables.profile import has_few_values
from tabletrace.tables.reports.body import Body, Flags, Floats, Positions, agreement, running_sums
from tabletrace.tables.shape import total_labels as words
from tabletrace.tables.shape.cell_classes import filled
from tabletrace.tables.table import text_field, value_field

_MOST_COLUMNS = 40
_MOST_LEVELS = 6
_MOST_BACK = 50
_FEW_CANDIDATES = 5_000
_QUALIFIED = re.compile("grand|sub|sous|:|totals|zwischen|gesamterg|overall|eind|g[eé]n?[eé]?ral", re.IGNORECASE)


@dataclass(frozen=True)
class Total:
    row: int
    label: str
    start: int | None = None
    """The first of the rows above it that its figures add up, if they do."""
    named_in: int | None = None
    """The column in which that row has its name, if it does, as an account with figures of its own has."""


@dataclass(frozen=True)
class Totals:
    found: list[Total]
    doubtful: list[str]
    """Labels that say "total" on rows that were kept as data."""
    unexplained: list[str]
    """Those of them whose rows do not look like data either."""


def find_totals(body: Body, headings: Collection[int]) -> Totals:
    """`headings` are rows with no figures, which may be the headings of sections."""
    labels = _labelled(body)
    for row, cells in body.cells(labels.keys() & headings, body.columns[:_MOST_COLUMNS]).items():
        if not (words.is_plain(labels[row]) or (words.is_statistic(labels[row]) and filled(cells)[0] == labels[row])):
            del labels[row]
    labels = dict.fromkeys(_unlabelled(body, labels), "") | labels
    if body.size < 2 or not labels or len(labels) == body.size:
        return Totals([], [], [])
    every = _Candidates(body, labels, headings)
    found = every.totals()
    # A product called "Total Care" is left out of every sum above, which hides the totals that include it.
    are_named = 2 * every.names_a_group[np.isin(every.rows, list(found))].sum() > len(found)
    likely = (
        every.stands_out | every.where(words.is_plain) | (every.names_a_group if are_named else every.are_like(found))
    )
    if found.keys() < labels.keys() and (kept := set(every.rows[likely].tolist()) | found.keys()) < labels.keys():
        found |= _Candidates(body, {row: labels[row] for row in kept}, headings).totals() if kept else {}
    for column in list(filter(body.is_text, body.labels))[:3]:
        found |= {total.row: total for total in _of_first_rows(body, column, labels, found.keys() | headings)}
    left = ~np.isin(every.rows, list(found)) & every.where(words.says_total)
    doubtful = left & ((every.closes & every.is_largest) | every.where(words.is_plain))
    unexplained = (
        left
        & (every.stands_out | (every.names_a_group & (every.is_largest | bool(found))))
        & (every.figures != 0).any(axis=1)
    )
    leading = body.cells(every.rows[unexplained], body.columns[:_MOST_COLUMNS])
    unexplained[unexplained] = [filled(cells)[0] == labels[row] for row, cells in leading.items()]
    return Totals(
        [found[row] for row in sorted(found)], every.labels_of(doubtful | unexplained), every.labels_of(unexplained)
    )


def _of_first_rows(body: Body, column: int, labels: dict[int, str], not_data: Collection[int]) -> Iterator[Total]:
    names = {row: name for row, label in islice(labels.items(), _FEW_CANDIDATES) if (name := words.group_named(label))}
    if not names:
        return
    body.store.mark(names)
    cells = f"(SELECT rowid AS here, {value_field(column)} AS cell FROM cells)"
    spans = body.store.query(f"SELECT position, here FROM marked ASOF JOIN {cells} ON label = cell AND position > here")
    if not spans:
        return
    is_data = ~body.flags([*not_data, *(end for end, _ in spans)])
    amounts, filled = body.amounts(), body.filled(body.labels[:_MOST_COLUMNS])
    is_named, others = body.filled([column])[:, 0], filled.sum(axis=1)
    records_have_details = np.median(others[is_data]) > 1
    for end, start in spans:
        rows = start + np.flatnonzero(is_data[start:end])
        is_bare = others[start] == 1 and np.count_nonzero(amounts[start]) <= 1
        if records_have_details and is_data[start] and is_bare and not is_named[rows[1:]].any():
            # A ledger prints an account's opening balance beside its heading.
            yield from (Total(start, names[end]), Total(end, labels[end], start, column))
        elif len(rows) > 1 and rows[0] == start and is_named[rows].all():
            sums = amounts[rows].sum(axis=0, keepdims=True)
            if agreement(amounts[[end]], sums, np.array([len(rows)]), body.units)[0] >= 0.5:
                yield Total(end, labels[end], start, column)


def _labelled(body: Body) -> dict[int, str]:
    columns = [index for index in body.columns[:_MOST_COLUMNS] if body.is_text(index) or body.counts[index].odd]
    if not columns:
        return {}
    fields = [value_field(index) if body.is_text(index) else text_field(index) for index in columns]
    sources = [
        body.store.grouped(index) if body.is_text(index) and has_few_values(body.store, index) else "cells"
        for index in columns
    ]
    stems = literal("(?i)" + "|".join(map(escaped, words.STEMS)))
    cells = " UNION ALL ".join(
        f"SELECT {place} AS place, {field} AS cell FROM {source}"
        for place, (field, source) in enumerate(zip(fields, sources, strict=True))
    )
    likely = f"strlen(cell) <= {4 * words.LONGEST} AND regexp_matches(cell, {stems})"
    by_field: dict[str, list[str]] = {}
    for place, cell in body.store.query(f"SELECT DISTINCT place, cell FROM ({cells}) WHERE {likely}"):
        if words.is_total_label(cell, is_first=columns[place] == body.columns[0]):
            by_field.setdefault(fields[place], []).append(cell)
    labels: dict[int, str] = {}
    for field in sorted(by_field, key=fields.index):
        body.store.mark(dict(enumerate(by_field[field])))
        for row, cell in body.store.query(f"SELECT cells.rowid, label FROM cells JOIN marked ON {field} = label"):
            if row not in labels or words.is_plain(cell):
                labels[row] = cell.strip(SPACES)
    return labels


def _unlabelled(body: Body, labelled: Collection[int]) -> list[int]:
    """Rows of nothing but figures, in a table whose other rows have labels."""
    labels = [index for index in dict.fromkeys([*body.columns[:1], *body.labels]) if body.counts[index].values]
    labels = labels[:_MOST_COLUMNS]
    if not body.figures or not labels or not all(map(body.has_blanks, labels)):
        return []
    rows = body.store.rows_where(" AND ".join(f"{written(index)} IS NULL" for index in labels))
    return rows if 2 * len(rows) <= body.size - len(labelled) else []


class _Candidates:
    """Rows that may be totals, in order, with what their figures add up. The other rows are taken as data."""

    def __init__(self, body: Body, labels: dict[int, str], headings: Collection[int]) -> None:
        self.body = body
        self.rows: Positions = np.array(sorted(labels), np.int64)
        numbers = {label: number for number, label in enumerate(dict.fromkeys(labels.values()))}
        self._labels = list(numbers)
        self._numbers = np.array([numbers[labels[row]] for row in self.rows.tolist()], np.int64)
        is_data = ~body.flags([*labels, *headings])
        amounts = body.amounts()
        self.figures: Floats = amounts[self.rows]
        self._headings: Positions = np.array(sorted(headings), np.int64)
        self._sums = running_sums(amounts * is_data[:, None])
        self._counts = np.concatenate([[0], is_data.cumsum()])
        self.closes: Flags = self._counts[self.rows] == self._counts[-1]
        most = amounts[is_data].max(axis=0, initial=0)
        self._comparable = (self.figures != 0) & (most != 0)
        self.is_largest: Flags = np.asarray((self._comparable & (self.figures >= most)).any(axis=1))
        valued = body.valued([index for index in body.columns[:_MOST_COLUMNS] if body.has_blanks(index)])
        self.stands_out: Flags = np.asarray((~valued[self.rows][:, valued[is_data].all(axis=0)]).any(axis=1))
        """Whether it is blank where data rows never are, or has its label among numbers or dates."""

    def where(self, test: Callable[[str], object]) -> Flags:
        return np.array([bool(test(label)) for label in self._labels])[self._numbers]

    def labels_of(self, chosen: Flags) -> list[str]:
        return [self._labels[number] for number in dict.fromkeys(self._numbers[chosen].tolist())]

    def are_like(self, totals: dict[int, Total]) -> Flags:
        """Which labels are worded as one of those totals is, whatever group they name."""
        forms = {_form(label) for label in {total.label for total in totals.values()}}
        return self.where(lambda label: _form(label) in forms)

    def totals(self) -> dict[int, Total]:
        if not self._counts[-1]:
            return {}
        share, rows, starts = self._agreements()
        names_a_group = self.names_a_group
        # Among many products called "Total…", some will have a small figure that is a sum by chance.
        share *= self.stands_out | names_a_group | self._mostly((share >= 0.5) & (rows > 1))
        proven = (share >= 0.5) & (rows > 1) & ((share > 0.5) | self.stands_out | self.is_largest | names_a_group)
        among_totals = 2 * proven.sum() >= len(proven)
        has_figures = (self.figures != 0).any(axis=1) | (not self.body.figures)
        plausible = self.is_largest | ~self._comparable.any(axis=1)
        plain = (
            ((share > 0) & ((rows > 1) | among_totals | self.closes))
            | (
                self.where(_QUALIFIED.search)
                & (self.stands_out | self.closes | (share > 0) | (len(self.body.labels) < 2))
            )
            | (self.stands_out & has_figures)
            | (self.closes & plausible)
        )
        named_last = self.where(lambda label: label.lower().endswith(("total", "totals")))
        worded = (
            ((share >= 0.5) & (among_totals | names_a_group | self.where(lambda label: label.startswith("*"))))
            | (self.stands_out & (share > 0) & (rows > 1))
            | (
                self.closes
                & ((share > 0) | (self.stands_out & (self.is_largest | named_last)) | (named_last & plausible))
            )
        )
        alike = among_totals & self.stands_out & (share >= 0.5)
        chosen = np.where(self.where(words.is_plain), plain, proven | alike | (self.where(words.says_total) & worded))
        chosen |= self._add_up_together() | (self.stands_out & (self.where(words.is_balance) | names_a_group))
        follows = np.append(False, np.diff(self.rows) == 1) & self.stands_out & self.where(words.is_statistic)
        for _ in range(_MOST_LEVELS if follows.any() else 0):
            chosen |= follows & np.append(False, chosen[:-1])
        return {
            row: Total(row, self._labels[number], start if start >= 0 else None)
            for row, number, start in np.column_stack([self.rows, self._numbers, starts])[chosen].tolist()
        }

    def _mostly(self, adding_up: Flags) -> Flags:
        """Which labels are worded as few others are, or as others that often add up."""
        forms = np.unique(list(map(_form, self._labels)), return_inverse=True)[1][self._numbers]
        counts = np.bincount(forms)
        return np.asarray((counts <= _MOST_BACK) | (np.bincount(forms, adding_up) >= counts / 5))[forms]

    def _runs(self) -> Iterator[tuple[Positions, Positions]]:
        """For each candidate, the start and the end of a run of rows that it may add up."""
        rows, count = self.rows, len(self.rows)
        after, places = np.concatenate([[0], rows + 1]), np.arange(count)
        most = _MOST_BACK if count <= _FEW_CANDIDATES else 2
        for back in range(min(count, most)):
            yield after[np.maximum(places - back, 0)], rows
        for back in range(min(len(self._headings), most)):
            yield np.append(0, self._headings)[np.maximum(np.searchsorted(self._headings, rows) - back, 0)], rows
        # The second of two totals in a row closes a larger group, which began after the last such pair.
        level = places - np.maximum.accumulate(np.where(self._counts[rows] > self._counts[after[:-1]], places, 0))
        for least in range(1, min(level.max(), _MOST_LEVELS) + 1):
            yield np.maximum.accumulate(np.append(0, np.where(level >= least, rows + 1, 0)))[:-1], rows
        start, end = np.zeros_like(rows), np.full_like(rows, self.body.size)
        yield from ((start, rows), (rows, np.append(rows[1:], self.body.size)), (start, end))

    def _agreements(self) -> tuple[Floats, Positions, Positions]:
        """The best share of each row's figures that add up a run, the rows of that run, and where one above starts."""
        best, best_rows = np.zeros(len(self.rows)), np.zeros_like(self.rows)
        starts = np.full_like(self.rows, -1)
        is_mean = self.where(words.is_mean)
        for first, last in self._runs():
            rows = self._counts[last] - self._counts[first]
            sums = (self._sums[last] - self._sums[first]) / np.where(is_mean, np.maximum(rows, 1), 1)[:, None]
            share = agreement(self.figures, sums, rows, self.body.units) * (rows > 0)
            is_above = (starts < 0) & (share >= 0.5) & (last == self.rows)
            starts[is_above] = first[is_above]
            better = (share > best) | ((share == best) & (share > 0) & (rows > best_rows))
            best[better], best_rows[better] = share[better], rows[better]
        return best, best_rows, starts

    def _add_up_together(self) -> Flags:
        """Labels such as "All regions" whose rows, wherever they stand, together add up the whole table."""
        sums = np.zeros((len(self._labels), self.figures.shape[1]))
        np.add.at(sums, self._numbers, self.figures)
        rows = np.bincount(self._numbers)
        adds_up = agreement(sums, self._sums[-1:], rows, self.body.units) >= 0.5
        return np.asarray(adds_up & (rows > 1) & (rows < self._counts[-1]))[self._numbers]

    @cached_property
    def names_a_group(self) -> Flags:
        """Labels such as "North Total" in a table that has a "North". Their figures may be averages or counts."""
        names = {label: name for label in self._labels if (name := words.group_named(label))}
        fields = [value_field(index) for index in self.body.labels[:_MOST_COLUMNS] if self.body.is_text(index)]
        if not names or not fields:
            return np.zeros(len(self.rows), np.bool_)
        self.body.store.mark(dict(enumerate(set(names.values()))))
        cells = f"SELECT unnest([{', '.join(fields)}]) FROM cells"
        known = {name for (name,) in self.body.store.query(f"SELECT label FROM marked WHERE label IN ({cells})")}
        return self.where(lambda label: names.get(label) in known)


def _form(label: str) -> str:
    name = words.group_named(label)
    return label.replace(name, "{}") if name else label
