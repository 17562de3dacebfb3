"""Parent rows, which hold the subtotals of the rows below or above them, as in a compact pivot table.

An outline gives each row a depth. It comes from indents, from labels that stop short, or from the figures alone, and
is believed only as far as the parents' figures add up.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tabletrace.tables.reports.body import (
    HEAD_ROWS,
    Body,
    Flags,
    Floats,
    Positions,
    agreeing,
    agreement,
    running_sums,
    without_indent,
)
from tabletrace.tables.reports.outlines import depths_from_sums
from tabletrace.tables.reports.sections import Section
from tabletrace.tables.reports.totals import Total

_MOST_LABELS = 8
_PIVOT_STUB = re.compile("row labels|zeilenbeschriftungen|étiquettes de lignes|etiquetas de fila|rijlabels", re.I)
# Bits of evidence: n bits means that figures add up like this by chance in one table of 2**n.
_SURE, _POSSIBLE = 12, 5


@dataclass
class Parents:
    found: list[Total] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    doubtful: list[str] = field(default_factory=list)
    """Labels of rows that may include the rows beside them."""


@dataclass(frozen=True)
class _Outline:
    body: Body
    rows: Positions
    """Data rows with each parent before its children: backwards, where subtotals stand below their groups."""
    depths: Positions

    @cached_property
    def is_parent(self) -> Flags:
        return np.append(np.diff(self.depths) > 0, False)

    @cached_property
    def parents(self) -> Positions:
        return np.flatnonzero(self.is_parent)

    @cached_property
    def ends(self) -> Positions:
        """For each parent, the place after its last descendant."""
        ends = np.zeros_like(self.parents)
        for depth in np.unique(self.depths[self.parents]):
            stops = np.append(np.flatnonzero(self.depths <= depth), len(self.rows))
            own = self.depths[self.parents] == depth
            ends[own] = stops[np.searchsorted(stops, self.parents[own], side="right")]
        return ends

    @cached_property
    def amounts(self) -> Floats:
        return self.body.amounts(int(self.rows.max()) + 1)[self.rows]

    @cached_property
    def sums(self) -> Floats:
        running = running_sums(self.amounts * ~self.is_parent[:, None])
        return np.asarray(running[self.ends] - running[self.parents])

    @cached_property
    def leaves(self) -> Positions:
        running = np.concatenate([[0], (~self.is_parent).cumsum()])
        return np.asarray(running[self.ends] - running[self.parents])

    @cached_property
    def shares(self) -> Floats:
        figures = self.amounts[self.parents]
        share = agreement(figures, self.sums, self.leaves, self.body.units)
        return np.where(figures.any(axis=1) | self.sums.any(axis=1), share, 1)

    @cached_property
    def agrees(self) -> Flags:
        return agreeing(self.amounts[self.parents], self.sums, self.leaves, self.body.units)

    @cached_property
    def covered(self) -> float:
        """The share of the rows that are parents or have one."""
        outer = self.depths[self.parents] == self.depths.min()
        return float((self.ends - self.parents)[outer].sum() / len(self.rows))

    @cached_property
    def bits(self) -> float:
        """How unlikely it is that these parents are sums by chance. Round and small figures say little."""
        figures, units = self.amounts[self.parents], self.body.units
        steps = np.maximum(np.gcd.reduce(np.rint(np.clip(self.amounts / units, -1e18, 1e18)).astype(np.int64)), 1)
        steps = steps * units + 2 * abs(figures - self.sums)
        freedom = np.where((self.amounts < 0).any(axis=0), self.leaves[:, None], 1)
        freedom = freedom * (1 if self.covered == 1 else len(self.rows) / len(self.parents))
        each = np.log2(np.maximum(abs(figures) / steps / freedom, 1))
        # A lone child proves nothing: both sides of a journal entry have one amount.
        # Rows with no figures are no company for it.
        running = np.concatenate([[0], (~self.is_parent & self.amounts.any(axis=1)).cumsum()])
        each *= self.agrees & (running[self.ends] - running[self.parents] > 1)[:, None]
        # Nor does the same sum over again.
        each = each[np.unique(figures * (each > 0), axis=0, return_index=True)[1]]
        return float(each.max(axis=1, initial=0).sum() + np.sort(each, axis=1)[:, :-1].sum() / 2)

    def holds_averages(self) -> bool:
        spans = zip(self.parents.tolist(), self.ends.tolist(), strict=True)
        return all(
            (self.amounts[at + 1 : end].min(axis=0) <= self.amounts[at]).all()
            and (self.amounts[at] <= self.amounts[at + 1 : end].max(axis=0)).all()
            for at, end in spans
        )


def find_parents(body: Body, is_data: Flags, totals: Sequence[Total], insist: bool) -> Parents:
    rows = np.flatnonzero(is_data)
    if not body.figures or not body.labels or len(rows) < 4:
        return Parents()
    is_pivot = any(_PIVOT_STUB.fullmatch(name.strip()) for name in body.header[:3])
    doubtful: _Outline | None = None
    for depths, is_indented in _written_depths(body, rows):
        forward, backward = _Outline(body, rows, depths), _Outline(body, rows[::-1], depths[::-1])
        for outline in (forward, backward):
            adds_up = outline.depths[0] == depths.min() and len(outline.parents) and (outline.shares > 0).all()
            if adds_up and (is_indented or outline.bits >= _POSSIBLE):
                return _as_parents(outline)
        if is_indented and len(forward.parents):
            if is_pivot or insist or (len(forward.parents) > 1 and _names_a_mean(body) and forward.holds_averages()):
                return _as_parents(forward)
            # "Of which" rows are parts of their parent. In an organisation chart, each row has its own salary.
            if (forward.shares > 0).any() or (abs(forward.amounts[forward.parents]) >= abs(forward.sums)).all():
                doubtful = forward
    closing = [total for total in totals if total.row > rows[-1] or total.row < rows[0]]
    for outline in _outlines_from_sums(body, rows):
        if not (outline.shares >= 0.5).all() or not outline.bits or not _look_like_parents(outline):
            continue
        bits = outline.bits + _SURE * (is_pivot or _add_up_to(outline, closing))
        if (outline.leaves > 1).sum() == 1:
            # One row that is the sum of all others may be a total, or the largest sale.
            is_marked = _blanks_differ(outline) or outline.agrees.sum() > 1
            bits = bits - 2 if is_marked else min(bits - 2, _SURE - 1) * (len(body.labels) == 1)
        if bits >= (_POSSIBLE if insist else _SURE):
            return _as_parents(outline)
        if bits >= _POSSIBLE and outline.covered == 1:
            doubtful = doubtful or outline
    return Parents(doubtful=[total.label for total in _as_parents(doubtful).found]) if doubtful else Parents()


def _names_a_mean(body: Body) -> bool:
    return any(re.match(r"(?:average|avg|mean|m[ai][xn]|median)\b", body.header[index], re.I) for index in body.figures)


def _written_depths(body: Body, rows: Positions) -> Iterator[tuple[Positions, bool]]:
    """Depths that the labels show, with whether they are indents, which are put there for no other reason."""
    labels = body.labels[:_MOST_LABELS]
    for column in labels[:2]:
        count = body.counts[column]
        if body.is_text(column) and (count.respelled or (count.minimum or "")[:1] in tuple(".->")):
            indents = body.indents(column)[rows]
            if indents.min() < indents.max() and 2 * (indents > indents.min()).sum() >= len(rows) * 0.3:
                yield indents, True
    if len(labels) > 1 and body.has_blanks(labels[-1]):
        ends = rows[[0, -1]]
        # Either the first row or the last is a parent, so its labels stop short.
        if any(not cells[-1] for cells in body.cells(ends, labels).values()):
            yield len(labels) - body.filled(labels)[rows][:, ::-1].argmax(axis=1), False


def _outlines_from_sums(body: Body, rows: Positions) -> Iterator[_Outline]:
    """A large table is looked at whole only if its first rows begin an outline, in either direction."""
    if len(rows) > HEAD_ROWS and not _may_begin_an_outline(body, rows):
        return
    amounts = body.amounts()
    for ordered in (rows, rows[::-1]):
        for depths in depths_from_sums(amounts[ordered], body.units):
            if len(depths) == len(rows):
                yield _Outline(body, ordered, depths)


def _may_begin_an_outline(body: Body, rows: Positions) -> bool:
    head = rows[:HEAD_ROWS]
    amounts = body.amounts(int(head[-1]) + 1)[head]
    sizes = abs(amounts)
    # The parent of a group that is longer than the head dwarfs the rows in it, and is the first row or the last.
    ends = np.maximum(sizes[0], abs(body.amounts_in(int(rows[-1]))))
    if (ends > sizes.sum(axis=0) / 5).any():
        return True
    # Read backwards, an outline begins at a parent, such as the largest row.
    largest = len(head) // 2 + int(sizes[len(head) // 2 :, -1].argmax())
    return any(
        _Outline(body, head[order][: len(depths)], depths).bits >= _SURE
        for order in (slice(None), slice(largest, None, -1))
        for depths in depths_from_sums(amounts[order], body.units)
    )


def _add_up_to(outline: _Outline, totals: Sequence[Total]) -> bool:
    """Whether a grand total is the sum of the leaves, and so not of all the rows."""
    figures = outline.body.amounts()[[total.row for total in totals]]
    sums = outline.amounts[~outline.is_parent].sum(axis=0, keepdims=True)
    return bool((agreement(figures, sums, np.full(len(totals), len(outline.rows)), outline.body.units) >= 0.5).any())


def _blanks_differ(outline: _Outline) -> bool:
    """Whether some column is blank on the parents and never on the leaves, or the other way round."""
    filled = outline.body.filled(outline.body.columns[:40])[outline.rows]
    parents, leaves = filled[outline.is_parent], filled[~outline.is_parent]
    return bool(((~parents.any(axis=0) & leaves.all(axis=0)) | (parents.all(axis=0) & ~leaves.any(axis=0))).any())


def _look_like_parents(outline: _Outline) -> bool:
    """A payment split over several lines adds up too. But it has a date, and its account comes again and again."""
    body = outline.body
    if outline.covered < 0.6:
        return False
    if _blanks_differ(outline):
        return True
    outer = outline.rows[outline.parents[outline.depths[outline.parents] == outline.depths.min()]]
    labels = body.labels[:_MOST_LABELS]
    leaves = outline.rows[~outline.is_parent]
    columns = body.keys(labels).T
    is_named = any(
        len(np.unique(keys[outer])) == len(outer) > np.isin(keys[outer], keys[leaves]).sum() for keys in columns
    )
    dates = [index for index in labels if not body.is_text(index)]
    return is_named and len(labels) <= 3 and (not dates or len(labels) == 1)


def _as_parents(outline: _Outline) -> Parents:
    body, rows = outline.body, outline.rows
    # An account's number or a year may stand before the labels.
    columns = [
        index for index in body.columns[: body.columns.index(body.labels[0]) + _MOST_LABELS] if index in body.labels
    ]
    own_rows, leaf_rows = rows[outline.parents].tolist(), rows[outline.ends - 1].tolist()
    cells = body.cells([*own_rows, *leaf_rows], columns)
    pairs = [(cells[own], cells[leaf]) for own, leaf in zip(own_rows, leaf_rows, strict=True)]
    # Of a code, a name and "Category", the name is the one that is spelled out and tells parents apart.
    merit = [
        (len({own[place] for own, _ in pairs}), sum(sum(map(str.isalpha, own[place])) for own, _ in pairs))
        for place in range(len(columns))
    ]
    parents = Parents()
    for at, end, (own, child) in zip(outline.parents.tolist(), outline.ends.tolist(), pairs, strict=True):
        differing = [place for place, cell in enumerate(own) if cell and (cell != child[place] or own == child)]
        place = max(differing, key=merit.__getitem__, default=None)
        label = without_indent(own[place] if place is not None else next(filter(None, reversed(own)), ""))
        parents.found.append(Total(int(rows[at]), label))
        # A parent that its children name too needs no column, and nor does the parent of all.
        if place is not None and end - at < len(rows):
            first, last = sorted((int(rows[at]), int(rows[end - 1])))
            parents.sections.append(Section(label, first, last + 1, columns[place]))
    return parents
