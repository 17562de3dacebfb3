"""Sections that a heading opens, a named total closes, or both, as accounting packages print them."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from tabletrace.tables.grid import Row
from tabletrace.tables.reports.bare_rows import pairs_in
from tabletrace.tables.reports.body import Body, Flags, Positions, without_indent
from tabletrace.tables.reports.results import find_results
from tabletrace.tables.reports.sections import Section
from tabletrace.tables.reports.totals import Total
from tabletrace.tables.shape.cell_classes import classify, filled
from tabletrace.tables.shape.total_labels import group_named

_MOST_COLUMNS = 40


@dataclass
class Headed:
    sections: list[Section] = field(default_factory=list)
    headings: list[int] = field(default_factory=list)
    results: list[Total] = field(default_factory=list)
    """Rows such as "Gross profit", which are worked out from the totals above them."""
    doubtful: list[str] = field(default_factory=list)
    """Labels that may be headings, or data with nothing filled in."""


def find_sections(
    body: Body, bare: dict[int, Row], totals: Sequence[Total], above: Sequence[Row], insist: bool
) -> Headed:
    """`above` are the lines over the header, where the header is repeated under each heading."""
    if not bare and len(totals) < 2:
        return Headed()
    report = _Report(body, bare, totals, above)
    found = report.headed(insist)
    found.sections = found.sections or report.named_by_totals()
    if found.sections:
        found.results = list(find_results(body, totals, set(found.headings)))
    return found


class _Report:
    def __init__(self, body: Body, bare: dict[int, Row], totals: Sequence[Total], above: Sequence[Row]) -> None:
        self.body, self.totals = body, totals
        self.columns = body.columns[:_MOST_COLUMNS]
        self.total_rows = {total.row for total in totals}
        self.is_data: Flags = ~body.flags([*bare, *self.total_rows])
        self.filled = body.filled(self.columns)
        self.used: Flags = np.asarray(self.filled[self.is_data].any(axis=0))
        self.bare = bare
        self._indents: dict[int, Positions] = {}
        self.above = self._first_heading(above)
        self.closing = self._pairs()
        self.own_postings = [
            Section(group_named(total.label), total.start or 0, total.row + 1, total.named_in)
            for total in totals
            if total.named_in is not None
        ]

    def _first_heading(self, above: Sequence[Row]) -> dict[int, Row]:
        """The first section's heading was taken for a title. It has as many lines as the next one has."""
        first = min(self.bare, default=0)
        count = next(count for count in range(len(self.bare) + 1) if first + count not in self.bare)
        lines = above[-count:] if first and count else []
        return {place - len(lines): [line[index] for index in self.columns] for place, line in enumerate(lines)}

    def _pairs(self) -> dict[int, int]:
        """The total that closes each heading by name."""
        names = {total.row: name.casefold() for total in self.totals if (name := group_named(total.label))}
        lines = self.above | self.bare
        open_rows: dict[str, list[int]] = {}
        closing = {}
        for row in sorted([*lines, *names]):
            if row in lines:
                for spelling in _spellings(lines[row]):
                    open_rows.setdefault(spelling, []).append(row)
            elif openers := [opener for opener in open_rows.pop(names[row], []) if opener not in closing]:
                closing[openers[-1]] = row
                open_rows[names[row]] = openers[:-1]
        return closing

    def headed(self, insist: bool) -> Headed:
        headings = self._certain()
        doubtful: list[str] = []
        if not headings and len(runs := self._runs_below()) > 1:
            # Nothing but the pattern tells these from rows whose figures are missing.
            if insist or (sum(run > 1 for run in runs) >= 0.8 * len(runs) and self._are_unlike_data()):
                headings = sorted(self.bare)
            elif self._are_unlike_data():
                doubtful = [" ".join(filled(cells)) for cells in self.bare.values()]
        lines = {row: self.bare[row] for row in headings}
        lines = (self.above if lines else {}) | lines
        sections = [
            Section(label, max(row, 0), end, column, key)
            for row, end in self._ends(lines)
            for key, label, column in self._labels(lines[row])
        ]
        return Headed([*sections, *self.own_postings], headings, doubtful=doubtful)

    def _certain(self) -> list[int]:
        """The bare rows that something besides their blanks shows to be headings."""
        if not self.bare or not self.is_data.any():
            return []
        sample = self.body.cells(np.flatnonzero(self.is_data)[:30], self.columns).values()
        classes = [{classify(cell) for cell in column} - {"blank"} for column in zip(*sample, strict=True)]
        data_is_keyed = any(pairs_in(cells[:1]) for cells in sample)
        after_totals = sum(row - 1 in self.total_rows for row in self.bare)
        leads = 0 in self.bare or bool(self.above)
        certain = set(self.closing) & self.bare.keys()
        if leads and (after_totals or self.above):
            certain |= {row for row in self.bare if row == 0 or row - 1 in self.total_rows or self.above}
        for row, cells in self.bare.items() if leads or certain else ():
            place = next(place for place, cell in enumerate(cells) if cell)
            is_keyed = len(self.bare) > 1 and bool(pairs_in(cells)) and not data_is_keyed
            is_foreign = classes[place] in ({"number"}, {"date"}) and classify(cells[place]) == "text"
            if not self.used[place] or is_foreign or is_keyed or self._rank(row) < self._rank(row + 1):
                certain.add(row)
        for row in sorted(self.bare, reverse=True):
            # One heading straight above another, or straight below one, with nothing of its own to show it.
            if row + 1 in certain and (row == 0 or row - 1 in self.total_rows or row - 1 in certain):
                certain.add(row)
        return sorted(certain)

    def _rank(self, row: int) -> tuple[int, int]:
        """The column in which a row begins, and its indent there."""
        if not 0 <= row < self.body.size:
            return 0, 0
        place = int(self.filled[row].argmax())
        is_stair = not any(self.body.header[index].strip() for index in self.columns[1 : place + 1])
        if place not in self._indents:
            self._indents[place] = self.body.indents(self.columns[place])
        return (place if is_stair or row in self.bare else 0), int(self._indents[place][row])

    def _runs_below(self) -> list[int]:
        """The number of rows below each bare row, if they run through the table from its top with one pattern."""
        patterns = {tuple(map(bool, cells)) for cells in self.bare.values()}
        if 0 not in self.bare or len(self.bare) < 2 or len(patterns) > 1 or self.body.size - 1 in self.bare:
            return []
        blanks = self.filled[self.is_data].all(axis=0) & ~np.array(min(patterns))
        runs = [after - before - 1 for before, after in pairwise([*sorted(self.bare), self.body.size])]
        lacks_enough = blanks.sum() >= 2 or len(self.columns) == 2
        return [run for run in runs if run] if lacks_enough else []

    def _are_unlike_data(self) -> bool:
        """Whether the bare rows break their column's order or numbering, as rows with missing figures would not."""
        place = next(place for place, cell in enumerate(self.bare[0]) if cell)
        cells = {
            row: cells[0]
            for row, cells in self.body.cells(range(min(self.body.size, 200)), [self.columns[place]]).items()
        }
        labels = [cell.casefold() for cell in cells.values()]
        shapes = {row: re.sub("[0-9]+", "9", cell) for row, cell in cells.items()}
        numbered = {shape for row, shape in shapes.items() if self.is_data[row] and "9" in shape}
        as_data = {cell for row, cell in cells.items() if self.is_data[row]}
        if labels == sorted(labels) or any(
            shapes[row] in numbered or cells[row] in as_data for row in cells if row in self.bare
        ):
            return False
        if len(self.columns) > 2:
            return True
        # With one figure to a row, a missing one is common. Capitals, or items that recur under several, tell.
        in_capitals = all(cell.isupper() == (row in self.bare) for row, cell in cells.items())
        return in_capitals or len(as_data) < sum(self.is_data[: len(cells)]) * 0.7

    def _ends(self, lines: dict[int, Row]) -> Iterator[tuple[int, int]]:
        """Each heading's row, in order, with the end of its section."""
        rows = sorted(lines)
        # Of headings in a row that look alike, the last is the innermost.
        below: dict[int, int] = {}
        for row in reversed(rows):
            below[row] = below[row + 1] + 1 if row + 1 in below else 0
        deepest = below[rows[0]] if rows else 0
        ranks = {row: (*self._rank(row), -min(below[row], deepest)) for row in rows}
        closed_by = set(self.closing.values()) | {section.end - 1 for section in self.own_postings}
        ends: dict[int, int] = {}
        stack: list[int] = []
        marks = {*rows, *self.total_rows}
        for row in sorted(marks):
            while stack and ends.get(stack[-1], row + 1) <= row:
                stack.pop()
            loose = [opener for opener in stack if opener not in self.closing]
            if row in lines:
                while stack and stack[-1] not in self.closing and ranks[stack[-1]] >= ranks[row]:
                    ends[stack.pop()] = row
                stack.append(row)
                if row in self.closing:
                    ends[row] = self.closing[row] + 1
            elif closes := [opener for opener in stack if self.closing.get(opener) == row]:
                ends |= {opener: row for opener in loose if opener > closes[0]}
            elif row not in closed_by and stack and stack[-1] in loose and row + 1 in marks:
                ends[stack.pop()] = row + 1
        return ((row, ends.get(row, self.body.size)) for row in rows)

    def _labels(self, cells: Row) -> list[tuple[str, str, int | None]]:
        """What a heading says: each key if it has one, each label, and the column that the label stands in."""
        if pairs := pairs_in(cells):
            return [(key, label, None) for key, label in pairs]
        places = [place for place, cell in enumerate(cells) if cell]
        are_named = all(self.body.header[self.columns[place]].strip() for place in places)
        if are_named and len(places) > 1 and not self.used[places].any():
            return [("", cells[place], self.columns[place]) for place in places]
        return [("", without_indent(" ".join(filled(cells))).removesuffix(":"), self.columns[places[0]])]

    def named_by_totals(self) -> list[Section]:
        """Sections whose names are written nowhere but in their totals, as in "Total Revenue" below some accounts."""
        data = np.flatnonzero(self.is_data).tolist()
        closing = (t for t in self.totals if t.start is not None and (t.start > data[0] or t.row < data[-1]))
        named = [total for total in closing if group_named(total.label)] if data else []
        if len(named) < 2:
            return []
        starts = {total.row: total.start or 0 for total in named}
        firsts = {row: data[bisect_right(data, start - 1)] for row, start in starts.items()}
        cells = self.body.cells(firsts.values(), self.columns)
        sections = []
        covered = np.zeros(self.body.size, np.bool_)
        for total in named:
            name = group_named(total.label)
            written = [cell.casefold() for cell in filled(cells[firsts[total.row]]) if classify(cell) != "number"]
            if name not in cells[firsts[total.row]] and not any(_overlap(name.casefold(), cell) for cell in written):
                sections.append(Section(name, starts[total.row], total.row + 1))
                covered[starts[total.row] : total.row] = True
        is_regular = (
            len({section.label for section in sections}) > 1 and len({section.start for section in sections}) > 1
        )
        return sections if is_regular and covered[self.is_data].mean() >= 0.7 else []


def _overlap(name: str, cell: str) -> bool:
    """Whether a total names its group as the rows do, as "Total Region North" names "North"."""
    return name.endswith(" " + cell) or name.startswith(cell + " ") or name == cell


def _spellings(cells: Row) -> set[str]:
    """The names by which a total may refer to a heading."""
    whole = without_indent(" ".join(filled(cells))).removesuffix(":")
    labels = [whole, *filled(cells), *(label for _, label in pairs_in(cells)), re.sub(r"^[0-9][\w.-]*\W+", "", whole)]
    return {label.casefold() for label in labels}
