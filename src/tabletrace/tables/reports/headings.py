"""Sections that a heading opens, a named total closes, or both, as accounting packages print them."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise, product

import numpy as np

from tabletrace.tables.cells import is_empty
from tabletrace.tables.grid import Row
from tabletrace.tables.reports.body import Body, Flags, agreement, without_indent
from tabletrace.tables.reports.sections import Section
from tabletrace.tables.reports.totals import Total
from tabletrace.tables.shape.cell_classes import classify, filled
from tabletrace.tables.shape.total_labels import group_named
from tabletrace.tables.table import text_field, value_field

_MOST_COLUMNS = 40
_MOST_CELLS = 6
_LOOSE_ROWS = 1_000
_RECENT_TOTALS = 6
_KEYED = re.compile(r"([^\W\d][^:]{0,30}?)(?: ?: +| {2,})(\S.*)")
_PAGE = re.compile(r"-? ?(?:page|seite|página):? *[0-9]+(?: ?(?:of|von|de|sur|/) ?[0-9]+)? ?-?", re.I)
_RESULT = re.compile(r"\b(?:net|gross|profit|loss|income|earnings|surplus|result|ebit|ebitda|margin)\b", re.I)


@dataclass
class Headed:
    sections: list[Section] = field(default_factory=list)
    headings: list[int] = field(default_factory=list)
    results: list[Total] = field(default_factory=list)
    """Rows such as "Gross profit", which are worked out from the totals above them."""
    doubtful: list[str] = field(default_factory=list)
    """Labels that may be headings, or data with nothing filled in."""


def bare_rows(body: Body) -> dict[int, Row]:
    """Rows with a few cells and no figure, by position. Their cells are those of `body.columns`."""
    columns = body.columns[:_MOST_COLUMNS]
    # The first column may hold an account's number.
    figures = [index for index in body.figures if index not in columns[:1]]
    most = max(1, min(_MOST_CELLS, len(columns) * 2 // 3)) if figures else 1
    full = [index for index in columns if not body.has_blanks(index)]
    tests = []
    if len(columns) > 1 and len(full) <= most and not any(index in full for index in figures):
        cells = " + ".join(f"(NOT {is_empty(index)})::INTEGER" for index in columns)
        no_figure = " AND ".join([f"{value_field(index)} IS NULL" for index in figures] or ["true"])
        tests.append(f"CASE WHEN {no_figure} THEN {cells} BETWEEN 1 AND {most} END")
    if len(columns) > 1 and body.counts[columns[0]].odd:
        # "Account:" among numbers or dates begins a heading, whatever follows it.
        tests.append(f"suffix({text_field(columns[0])}, ':')")
    rows = body.store.rows_where(" OR ".join(tests)) if tests else []
    if len(rows) > _LOOSE_ROWS and rows[0] and len(rows) * 2 > body.size:
        return {}
    return body.cells(rows, columns)


def page_furniture(bare: dict[int, Row], titles: Sequence[Row]) -> set[int]:
    """The rows that number a page, or repeat a title of the report at the top of one."""
    if not bare:
        return set()
    repeated = {_unnumbered(title) for title in titles[:1] if len(" ".join(title).split()) > 2 and not _pairs_in(title)}
    return {row for row, cells in bare.items() if _unnumbered(cells) in repeated or any(map(_PAGE.fullmatch, cells))}


def _unnumbered(cells: Row) -> str:
    return re.sub(r"[0-9\s]+", " ", " ".join(cells)).strip()


def find_sections(
    body: Body, bare: dict[int, Row], totals: Sequence[Total], above: Sequence[Row], insist: bool
) -> Headed:
    """`above` are the lines over the header, where the header is repeated under each heading."""
    total_rows = {total.row for total in totals}
    bare = {row: cells for row, cells in bare.items() if row not in total_rows}
    if not bare and len(totals) < 2:
        return Headed()
    report = _Report(body, bare, totals, above)
    found = report.headed(insist)
    found.sections += report.named_by_totals(found)
    if found.sections:
        found.results = list(_results(body, totals, set(found.headings)))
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
        data_is_keyed = any(_pairs_in(cells[:1]) for cells in sample)
        after_totals = sum(row - 1 in self.total_rows for row in self.bare)
        leads = 0 in self.bare or bool(self.above)
        certain = set(self.closing) & self.bare.keys()
        if leads and (after_totals or self.above):
            certain |= {row for row in self.bare if row == 0 or row - 1 in self.total_rows or self.above}
        for row, cells in self.bare.items() if leads or certain else ():
            place = next(place for place, cell in enumerate(cells) if cell)
            is_keyed = len(self.bare) > 1 and bool(_pairs_in(cells)) and not data_is_keyed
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
        return (place if is_stair or row in self.bare else 0), int(self.body.indents(self.columns[place])[row])

    def _runs_below(self) -> list[int]:
        """The number of rows below each bare row, if they run through the table from its top with one pattern."""
        patterns = {tuple(map(bool, cells)) for cells in self.bare.values()}
        if 0 not in self.bare or len(self.bare) < 2 or len(patterns) > 1 or self.body.size - 1 in self.bare:
            return []
        blanks = self.filled[self.is_data].all(axis=0) & ~np.array(min(patterns))
        runs = [after - before - 1 for before, after in pairwise([*sorted(self.bare), self.body.size])]
        return (
            [run for run in runs if run]
            if blanks.sum() >= 2 or sum(min(patterns)) == len(self.columns) - 1 == 1
            else []
        )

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
        for row in sorted([*rows, *self.total_rows]):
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
            elif row not in closed_by and stack and stack[-1] in loose and row + 1 in self.total_rows | lines.keys():
                ends[stack.pop()] = row + 1
        return ((row, ends.get(row, self.body.size)) for row in rows)

    def _labels(self, cells: Row) -> list[tuple[str, str, int | None]]:
        """What a heading says: each key if it has one, each label, and the column that the label stands in."""
        if pairs := _pairs_in(cells):
            return [(key, label, None) for key, label in pairs]
        places = [place for place, cell in enumerate(cells) if cell]
        are_named = all(self.body.header[self.columns[place]].strip() for place in places)
        if are_named and len(places) > 1 and not self.used[places].any():
            return [("", cells[place], self.columns[place]) for place in places]
        return [("", without_indent(" ".join(filled(cells))).removesuffix(":"), self.columns[places[0]])]

    def named_by_totals(self, headed: Headed) -> list[Section]:
        """Sections whose names are written nowhere but in their totals, as in "Total Revenue" below some accounts."""
        taken = {section.end - 1 for section in headed.sections}
        named = [t for t in self.totals if t.row not in taken and t.start is not None and group_named(t.label)]
        named = (
            [t for t in named if self.is_data[t.start : t.row].sum() < self.is_data.sum()]
            if len(named) < _LOOSE_ROWS
            else named
        )
        if headed.sections or len(named) < 2:
            return []
        starts = {total.row: total.start or 0 for total in named}
        data = np.flatnonzero(self.is_data).tolist()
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
    labels = [whole, *filled(cells), *(label for _, label in _pairs_in(cells)), re.sub(r"^[0-9][\w.-]*\W+", "", whole)]
    return {label.casefold() for label in labels}


def _pairs_in(cells: Row) -> list[tuple[str, str]]:
    """The keys and labels of a heading such as "Vendor: Acme", in one cell or in two for each pair."""
    parts = filled(cells)
    if len(parts) % 2 == 0 and all(key.endswith(":") for key in parts[::2]):
        pairs = [(key.removesuffix(":").strip(), label) for key, label in zip(parts[::2], parts[1::2], strict=True)]
        # An amount there, such as the account's balance, would be repeated on each row.
        return [
            (key, label)
            for key, label in pairs
            if label.isdigit() or not re.match(r"\W*[0-9][0-9 ,.]*[.,][0-9]{2}\b", label)
        ]
    found = [_KEYED.fullmatch(part) for part in parts]
    return [(pair[1], pair[2]) for pair in found if pair] if all(found) else []


def _results(body: Body, totals: Sequence[Total], headings: set[int]) -> Iterator[Total]:
    """Rows straight after a total that are the sum or difference of up to three figures of that kind above them."""
    amounts = body.amounts()
    summary_rows = {total.row for total in totals}
    following = [row + 1 for row in sorted(summary_rows) if row + 1 < body.size]
    following = [row for row in following if row not in summary_rows and row not in headings][:_LOOSE_ROWS]
    near = {row + step for row in following for step in range(3) if row + step < body.size}
    for row, cells in body.cells(near, body.labels[:_MOST_COLUMNS]).items() if body.labels else ():
        if row - 1 not in summary_rows or row in summary_rows or row in headings or not filled(cells):
            continue
        label = filled(cells)[0]
        recent = [above for above in range(row - 1, max(row - 500, -1), -1) if above in summary_rows][:_RECENT_TOTALS]
        sums = [
            np.array(signs) @ amounts[list(terms)]
            for count in range(1 if _RESULT.search(label) else 2, 4)
            for terms in combinations(recent, count)
            for signs in product((1, -1), repeat=count)
        ]
        own = amounts[row : row + 1]
        if sums and (agreement(own, np.array(sums), np.zeros(len(sums), np.int64), body.units) >= 0.5).any():
            summary_rows.add(row)
            yield Total(row, label)
