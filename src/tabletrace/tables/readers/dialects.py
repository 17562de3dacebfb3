"""The delimiter and quoting of delimited text, chosen by which of them gives the most table-like sample."""

import csv
import io
import mmap
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from tabletrace.tables.errors import TableError
from tabletrace.tables.grid import Row
from tabletrace.tables.shape.cell_classes import classify

NO_DELIMITER = "\x1e"
_USUAL = "\t,;|"
_RARE = "#^~\x1f"
_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_SAMPLE_ROWS = 200
_QUOTED_CELLS = 2_000
_QUOTED = re.compile(rb'"((?:[^"]++|"")*+)"(?=[\t\r\n]|\Z)')


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str | None = '"'
    backslash: bool = False
    padded: bool = False
    """Whether spaces follow the delimiter."""

    def rows(self, lines: Iterable[str], strict: bool = False) -> Iterator[Row]:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar="\\" if self.backslash else None,
            skipinitialspace=self.padded,
            strict=strict,
        )


def named_delimiter(hint: str) -> str:
    delimiter = _NAMES.get(hint.lower(), hint)
    if len(delimiter) != 1 or delimiter in '"\r\n\\\0':
        detail = f"The hint delimiter={hint!r} must be one character, or tab, comma, semicolon, pipe or space."
        raise TableError("invalid_hint", detail)
    return delimiter


def detect(sample: str, delimiter: str | None, suffix: str) -> Dialect:
    if delimiter:
        return _quoting(sample, delimiter)
    scored = [_scored(sample, candidate) for candidate in _USUAL + _RARE if candidate in sample]
    score, dialect = max(scored, key=lambda pair: pair[0], default=(0.0, Dialect(",")))
    if score > 0:
        return dialect
    if suffix not in (".csv", ".tsv") and _is_spaced(sample):
        return Dialect(" ", padded=True)
    return _quoting(sample, NO_DELIMITER)


def has_literal_quotes(path: Path) -> bool:
    """Whether the quotes that begin cells of a tab-separated file are text, as in `"Blue Hour" study`.

    Most programs quote nothing there. One that does closes each quote at the cell's end, and quotes either the cells
    that need it, or all text, the header included.
    """
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        at = data.find(b'"')
        cells = needless = broken = 0
        is_header_quoted = 0 <= at < data.find(b"\n")
        while at >= 0 and cells < _QUOTED_CELLS:
            end = at + 1
            if not at or data[at - 1] in b"\t\r\n":
                quoted = _QUOTED.match(data, at)
                cells += 1
                if not quoted or (b"\n" in quoted[1] and _spans_whole_rows(data, at, quoted.end())):
                    broken += 1
                else:
                    needless, end = needless + (not re.search(rb'[\t\n\r",;]|^ | $|^$', quoted[1])), quoted.end()
            at = data.find(b'"', end)
        rows = data[: at if at >= 0 else len(data)].count(b"\n") if needless else 0
    if broken:
        return broken * 20 > cells
    return needless == cells > 0 and not is_header_quoted and cells < rows - 1


def _spans_whole_rows(data: mmap.mmap, start: int, end: int) -> bool:
    """Whether each line that a quote runs over has as many cells as the file's first line."""
    last = data.find(b"\n", end)
    lines = data[data.rfind(b"\n", 0, start) + 1 : last if last >= 0 else len(data)].split(b"\n")
    tabs = data[: data.find(b"\n")].count(b"\t")
    return (
        tabs > 0
        and not re.search(rb'(?:^|\t)"', data[: data.find(b"\n")])
        and {line.count(b"\t") for line in lines} == {tabs}
        and b'""' not in data[start:end]
    )


def _sample_rows(sample: str, dialect: Dialect) -> list[Row]:
    rows = islice(dialect.rows(io.StringIO(sample, newline="")), _SAMPLE_ROWS)
    return [row for row in rows if len(row) > 1 or (row and row[0].strip())]


def _fault(sample: str, dialect: Dialect) -> str:
    """What a strict parser says is wrong with the sample; empty when nothing is."""
    try:
        for _ in dialect.rows(io.StringIO(sample, newline=""), strict=True):
            pass
    except csv.Error as error:
        return str(error)
    return ""


def _parses(sample: str, dialect: Dialect) -> bool:
    # A sample may well end inside a quoted cell.
    return _fault(sample, dialect) in ("", "unexpected end of data")


def _quoting(sample: str, delimiter: str) -> Dialect:
    mark = re.escape(delimiter)
    first_line = sample.lstrip()[:2000].partition("\n")[0]
    padded = delimiter == " " or bool(re.search(f'{mark} +"', sample) and not re.search(f'{mark}"', first_line))
    dialect = Dialect(delimiter, padded=padded)
    if '"' not in first_line and delimiter != "'" and _is_single_quoted(sample, mark):
        return replace(dialect, quote="'")
    if '"' not in sample:
        return dialect
    if padded and _parses(sample, plain := Dialect(delimiter)) and _misfits(sample, plain) < _misfits(sample, dialect):
        dialect = plain
    escaping = replace(dialect, backslash=True)
    doubles = _parses(sample, dialect)
    if "\\" in sample and _parses(sample, escaping):
        only_escapes = "\\" not in re.sub(r'\\[\\"]', "", sample)
        misfits, escaped_misfits = _misfits(sample, dialect), _misfits(sample, escaping)
        if '\\"' in sample and (not doubles or escaped_misfits < misfits):
            return escaping
        if only_escapes and first_line.startswith('"') and escaped_misfits <= misfits and not _fault(sample, escaping):
            return escaping
    unquoted = replace(dialect, quote=None)
    if delimiter not in ",;" + NO_DELIMITER and (not doubles or _fault(sample, dialect)):
        return unquoted if _misfits(sample, unquoted) == 0 or not doubles else dialect
    if not doubles and _misfits(sample, unquoted) == 0:
        return unquoted
    return dialect


def _is_single_quoted(sample: str, mark: str) -> bool:
    wrapped = re.findall(f"(?:^|(?<={mark}))'(?:[^'\n]|'')*'(?={mark}|\r?$)", sample, re.MULTILINE)
    return bool(wrapped) and sum(cell.count("'") for cell in wrapped) == sample.count("'") and '"' not in sample


def _misfits(sample: str, dialect: Dialect) -> int:
    """The rows that are not of the usual width."""
    widths = Counter(map(len, _sample_rows(sample, dialect)))
    return widths.total() - max(widths.values(), default=0)


def _scored(sample: str, delimiter: str) -> tuple[float, Dialect]:
    dialect = _quoting(sample, delimiter)
    rows = _sample_rows(sample, dialect)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0, dialect
    width = max(widths, key=lambda width: (widths[width], width))
    first = next(row for row in rows if len(row) > 1)
    regular = widths[width] / len(rows)
    if delimiter in _RARE and (regular < 0.9 or len(rows[0]) != width):
        return 0, dialect
    if len(rows[0]) == 1 and _is_one_column(rows, first, delimiter):
        return 0, dialect
    cells = [cell for row in [row for row in rows if len(row) > 1][:30] for cell in row[:50]]
    others = "[" + re.escape(_USUAL.replace(delimiter, "").replace(",", "")) + ']|^"|"$'
    clean = sum(not re.search(others, cell) for cell in cells) / len(cells)
    starts_right = len(first) >= width and classify(first[0]) != "number"
    whole_names = not any(re.search(r"[^\W\d],[^\W\d]", cell) for cell in first)
    bonus = 0.3 * (starts_right + whole_names + (len(rows[0]) > 1))
    return regular + widths.total() / len(rows) + 0.5 * clean + bonus, dialect


def _is_one_column(rows: list[Row], first: Row, delimiter: str) -> bool:
    """Whether a lone first cell heads one column whose cells hold the delimiter, and is no title above a table."""
    split = [row for row in rows if len(row) > 1]
    later = rows[rows.index(first) :]
    if len(split) * 2 < len(later):
        return True
    if delimiter != ",":
        return False
    if all(classify(delimiter.join(row)) in ("number", "date") for row in split[:30]):
        return True
    prose = all(cell.startswith(" ") for row in split for cell in row[1:])
    has_numbers = any(classify(cell) == "number" for row in split[1:30] for cell in row)
    return prose and not has_numbers


def _is_spaced(sample: str) -> bool:
    rows = _sample_rows(sample, Dialect(" ", padded=True))
    if len(rows) < 3 or len(rows[0]) < 2 or len({len(row) for row in rows}) > 1:
        return False
    return any(all(classify(cell) == "number" for cell in column[1:]) for column in zip(*rows, strict=True))
