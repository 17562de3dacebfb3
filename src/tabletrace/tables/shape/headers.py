"""Where the header is, and what it calls each column."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from statistics import median

from tabletrace.tables.grid import Row
from tabletrace.tables.kinds.kind import SPACES
from tabletrace.tables.kinds.units import CURRENCY, is_measure, is_unit
from tabletrace.tables.shape.cell_classes import CellClass, classify, column_class, filled, is_period, is_year
from tabletrace.tables.shape.total_labels import has_total_label
from tabletrace.tables.shape.transposition import has_a_field_word, names_a_field

_MAX_TITLE_ROWS = 40
_MAX_NOTE_ROWS = 15
_BODY_ROWS = 30
_MAX_NAME = 200
_NO_UNIT = re.compile(r"(?:yy|dd|mm|hh|ss|tt|jj|[-/.: ]){6,}|units?:?|einheit|text|number|count", re.IGNORECASE)
_UNIT = re.compile(
    rf"{_NO_UNIT.pattern}|m|#|no\.|[a-zµ]{{1,3}}[23²³]"
    rf"|[kmt]?(?:{CURRENCY}) ?(?:['’]?000s?|[km]|mn|bn|thousands?|millions?)?"
    rf"|(?:{CURRENCY}|\w{{1,5}}) ?(?:/| per )\w{{1,8}}|% \w+|['’]000\b.*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Header:
    """Positions in a grid. Titles come before `start`, and data from `end` on; with no header the two are equal."""

    start: int
    end: int


def find_header(rows: Sequence[Row]) -> Header:
    """`rows` are of one width, and some may be empty."""
    used = [index for index, row in enumerate(rows[: 4 * _MAX_TITLE_ROWS]) if filled(row)]
    if len(used) < 2:
        return Header(used[0], used[0] + 1) if used else Header(0, 0)
    titles = _count_titles(rows, used)
    titles = _after_notes(rows, used, titles)
    if (labels := _above_headings(rows, used, titles)) is not None:
        return Header(labels, labels + 1)
    start, *later = used[titles:]
    body = [rows[index] for index in later[: _BODY_ROWS + 2]]
    if _is_data(rows[start], body) and not (len(body) > 1 and _continues(rows[start], body[0], body[1:])):
        above = rows[used[titles - 1]] if titles else []
        if titles and used[titles - 1] == start - 1 and (len(filled(above)) > 1 or not above[0].strip()):
            return Header(start - 1, start)
        return Header(start, start)
    if titles and used[titles - 1] == start - 1 and _names_groups(rows[start - 1]):
        return Header(start - 1, start + 1)
    end = start + 1
    while end - start < 3 and len(body) > 1 and later[0] == end and _continues(rows[end - 1], body[0], body[1:]):
        end, body, later = end + 1, body[1:], later[1:]
    return Header(start, end)


def _count_titles(rows: Sequence[Row], used: list[int]) -> int:
    counts = [len(filled(rows[index])) for index in used]
    usual = median(sorted(counts)[len(counts) // 2 :])
    titles = 0
    for place, index in enumerate(used[: min(_MAX_TITLE_ROWS, len(used) - 1)]):
        row, cells = rows[index], filled(rows[index])
        remark = cells[0].startswith(("# ", "//")) and len(cells) < usual
        labelled = all(name.endswith(":") for name in cells[::2])
        sparse = len(cells) < usual and (len(cells) == 1 or (len(cells) * 2 <= usual and bool(row[0].strip())))
        sparse = sparse and (classify(cells[0]) != "number" or len(cells) == 1)
        gap_follows = used[place + 1] > index + 1
        if titles == place and (sparse or remark or (labelled and not all(cell.endswith(":") for cell in cells))):
            titles += 1
        elif place < 12 and _restarts(rows, used, place, counts, gap_follows):
            titles = place + 1
    return titles


def _after_notes(rows: Sequence[Row], used: list[int], titles: int) -> int:
    """Notes may fill as many cells as the header does. It is then the last row of labels before the first of data."""
    body = [rows[index] for index in used[titles + 1 :][-_BODY_ROWS:]]
    body = body[len(body) // 2 :]
    typed = [place for place, kind in enumerate(_classes(body)) if kind in ("number", "date")]
    full = [place for place, column in enumerate(zip(*body, strict=True)) if all(column)]

    def is_data(row: Row) -> bool:
        fits = all(classify(row[index]) in ("number", "date", "blank") for index in typed)
        return fits and len(filled(row)) >= len(full) and not _is_keyed(row)

    def is_header(row: Row) -> bool:
        cells = filled(row)
        are_labels = all(classify(cell) == "text" or is_period(cell) for cell in cells) and _naming(row) >= 0.3
        is_whole = len(set(cells)) == len(cells) and all(row[index].strip() for index in (*full, *typed))
        return are_labels and is_whole and _labels_over_values(row, body) > 0

    notes = list(takewhile(lambda row: not is_data(row), (rows[index] for index in used[titles:-2][:_MAX_NOTE_ROWS])))
    for count in range(len(notes) - 1, 0, -1) if typed else ():
        row, is_set_off = notes[count], used[titles + count] > used[titles + count - 1] + 1
        if is_header(row) and row not in notes[:count]:
            is_better = _is_keyed(notes[0]) or _naming(notes[0]) < _naming(row) * (1 if is_set_off else 0.7)
            return titles + count * (is_better and (is_set_off or not _continues(notes[count - 1], row, body)))
    return titles


def _naming(row: Row) -> float:
    cells = filled(row)
    return sum(has_a_field_word(cell) and len(cell.split()) <= 4 for cell in cells) / len(cells)


def _is_keyed(row: Row) -> bool:
    """Whether a row is such as "Site:, Leeds, Date, 2025-01-31": names with their values."""
    cells = filled(row)
    if any(cell.endswith(":") for cell in cells):
        return not all(cell.endswith(":") for cell in cells)
    names, values = cells[::2], cells[1::2]
    is_paired = len(cells) % 2 == 0 and all(classify(name) == "text" and has_a_field_word(name) for name in names)
    return is_paired and not any(map(has_a_field_word, values))


def _above_headings(rows: Sequence[Row], used: list[int], titles: int) -> int | None:
    """A header of one or two cells, such as ", Total", which was taken for a title as the headings below it were."""
    body = [rows[index] for index in used[titles : titles + _BODY_ROWS] if len(filled(rows[index])) > 1]
    figures = [place for place, kind in enumerate(_classes(body)) if kind == "number" and place]
    if not figures or not any(
        classify(body[0][place]) == "number" and not is_year(body[0][place]) for place in figures
    ):
        return None
    for place in range(titles - 1, -1, -1):
        row = rows[used[place]]
        if all(row[index].strip() for index in figures) and not filled(row)[0].endswith(":"):
            return used[place] if place < titles - 1 else None
    return None


def _restarts(rows: Sequence[Row], used: list[int], place: int, counts: list[int], gap_follows: bool) -> bool:
    """Whether the row after this one is a header, and fuller than everything above it or set off from it."""
    below, widest = rows[used[place + 1]], max(counts[: place + 1])
    if counts[place + 1] < widest + (not gap_follows) or len(used) - place < 3:
        return False
    above = rows[used[place]]
    if not gap_follows and (counts[place] > 2 or not all(cell.strip() for cell in above[: counts[place]])):
        return False
    if any(filled(rows[index]) == filled(below) for index in used[: place + 1]):
        return False
    body = [rows[index] for index in used[place + 2 : place + 2 + _BODY_ROWS]]
    if counts[place + 1] == widest and place + 1 >= len(body):
        return False
    labels = all(classify(cell) == "text" or is_year(cell) for cell in filled(below))
    return labels and (_labels_over_values(below, body) > 0 or (gap_follows and counts[place + 1] > widest + 1))


def _classes(body: Sequence[Row]) -> list[CellClass]:
    rows = [row for row in body if not has_total_label(row)] or body
    return [column_class(column) for column in zip(*rows, strict=True)]


def _labels_over_values(row: Row, body: Sequence[Row]) -> int:
    """In how many columns of numbers or dates this row has something else."""
    pairs = zip(map(classify, row), _classes(body), strict=False)
    return sum(below not in ("text", "blank") and cell not in (below, "blank") for cell, below in pairs)


def _is_data(row: Row, body: Sequence[Row]) -> bool:
    if not body or _labels_over_values(row, body):
        return False
    columns = list(zip(*body, strict=True))
    classes = _classes(body)
    typed = [index for index, kind in enumerate(classes) if kind != "text" and classify(row[index]) == kind != "blank"]
    others = [index for index, kind in enumerate(classes) if kind == "text" and row[index].strip()]
    rest = [other for other in body if other != row]
    recurring = [index for index in others if any(other[index] == row[index] for other in rest)]
    if not typed:
        return (
            len(rest) == len(body)
            and len(recurring) >= 2
            and len(recurring) * 2 > len(row)
            and len(set(row)) == len(row)
            and all(sum(other[index] == row[index] for other in rest) > 1 for index in recurring)
        )
    if recurring and len(rest) == len(body):
        return True
    for index in others:
        if not re.search("[0-9]", row[index]) and all(re.search("[0-9]", cell) for cell in filled(columns[index])):
            return False
    if any(names_a_field(row[index]) for index in others):
        return False
    for index in typed:
        if (
            classes[index] == "number"
            and row[index][-1].isalpha()
            and not any(c[-1].isalpha() for c in filled(columns[index]))
        ):
            return False
    if not row[0].strip() and all(cell.strip() for cell in columns[0]):
        return False
    return not _are_labels([row[index].strip() for index in typed], [filled(columns[index]) for index in typed])


def _are_labels(cells: list[str], columns: list[list[str]]) -> bool:
    """Whether numbers above numbers name their columns, as years or 1, 2, 3 do."""
    years = [column for cell, column in zip(cells, columns, strict=True) if is_year(cell)]
    if len(years) * 2 > len(cells) and not any(sum(map(is_year, column)) * 2 > len(column) for column in years):
        return True
    numbers = [int(cell) for cell in cells if re.fullmatch("[0-9]{1,4}", cell)]
    if len(numbers) < max(2, len(cells) - 1):
        return False
    steps = {after - before for before, after in pairwise(numbers)}
    if steps == {1}:
        return len(numbers) > 2 or numbers[0] <= 1
    return len(numbers) > 3 and len(steps) == 1 and steps != {0}


def _names_groups(row: Row) -> bool:
    cells = filled(row)
    spaced = not all(cell.strip() for cell in row[: len(cells)])
    return spaced and not cells[0].endswith(":") and all(len(cell) <= 40 for cell in cells)


def _continues(upper: Row, lower: Row, body: Sequence[Row]) -> bool:
    """Whether `lower` is a second row of the header."""
    cells = filled(lower)
    if lower == upper or has_total_label(lower[:1]) or (len(set(cells)) == 1 and len(cells) > 2):
        return False
    labels = _labels_over_values(lower, body)
    typed_cells = [cell for cell, kind in zip(lower, _classes(body), strict=True) if kind not in ("text", "blank")]
    if labels and _are_units(cells) and all(classify(c) in ("text", "blank") or _is_unit(c) for c in typed_cells):
        return True
    names = [cell.strip() for cell in upper]
    grouped = any(left == right != "" for left, right in pairwise(names)) or "" in names[1:]
    has_stub = not lower[0].strip() or names[0] in ("", lower[0].strip()) or names[1:2] in ([""], names[:1])
    if not grouped or not has_stub:
        return False
    typed = [cell for cell in cells if classify(cell) not in ("text", "blank")]
    if typed:
        return (
            len(typed) > 1 and all(map(is_year, typed)) and not any(is_year(cell) for row in body[:3] for cell in row)
        )
    spanning = sum(above == cell.strip() != "" for above, cell in zip(names, lower, strict=True))
    return len(cells) > 1 and (labels >= 2 or spanning > 0)


def _are_units(cells: Sequence[str]) -> bool:
    """Units may be any words, such as "crates", so long as they are short and most are known or in brackets."""
    cells = [cell for cell in cells if classify(cell) != "blank"]
    known = sum(map(_is_unit, cells))
    return all(len(cell) <= 25 for cell in cells) and (
        known == len(cells)
        or (known > 1 and 2 * known >= len(cells))
        or (len(cells) > 1 and any(map(is_measure, cells)))
    )


def _is_unit(cell: str) -> bool:
    bare = cell.strip("()[] ").removeprefix("in ")
    return cell.startswith(("(", "[")) or is_unit(bare, spaced=True) or bool(_UNIT.fullmatch(bare))


def joined(rows: Sequence[Row]) -> Row:
    """One header from several rows. A group's name also belongs to the blank cells after it."""
    *groups, last = [[cell.strip(SPACES) for cell in row] for row in rows]
    if (
        groups
        and _are_units(last)
        and all(name or not unit for name, unit in zip(groups[-1], last, strict=True))
        and (len(set(groups[-1])) == len(last) or all(map(_is_unit, filled(last))))
    ):
        last = [
            "" if classify(cell) == "blank" or _NO_UNIT.fullmatch(cell) else f"({cell.strip('()[]')})" for cell in last
        ]
    for group in groups:
        if not any(left == right != "" for left, right in pairwise(group)):
            for index in range(1, len(group)):
                if not group[index] and last[index] and last[index - 1]:
                    group[index] = group[index - 1]
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*groups, last, strict=True)]


def column_names(headers: Sequence[str]) -> list[str]:
    """Names that are on one line, never blank, and unique without regard to case."""
    cleaned = [
        " ".join(re.sub(r"[\x00-\x1f\x7f\u200b\ufeff]", " ", header).split())[:_MAX_NAME].strip() for header in headers
    ]
    cleaned = [name.encode("utf-8", "replace").decode() for name in cleaned]
    reserved = {name.lower() for name in cleaned}
    taken = {"_row"}
    repeats: Counter[str] = Counter()
    names = []
    for position, given in enumerate(cleaned, 1):
        name = base = given or f"column {position}"
        while name.lower() in taken or (name != given and name.lower() in reserved):
            repeats[base.lower()] += 1
            name = f"{base} {repeats[base.lower()] + 1}"
        taken.add(name.lower())
        names.append(name)
    return names
