"""Lists drawn with bars and rules, as SAP and database consoles print them."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from tabletrace.tables.grid import Grid, Row, Upload, collect
from tabletrace.tables.readers.encodings import Text

_BARS = "|│║"
_DRAWING = "-=_─═+|│║┌┐└┘├┤┬┴┼╔╗╚╝╠╣╦╩╬ "
_UNDERLINES = re.compile(r" *[-=]+(?: +[-=]+)+")
_BAR = re.compile(f"[{_BARS}]")
_LONGEST_LINE = 2**16


def looks_ruled(start: str, suffix: str) -> bool:
    """A Markdown table has one rule, with a bar for each column, and none above its header."""
    lines = [line.rstrip() for line in start.splitlines()[:200] if line.strip()]
    barred = [line for line in lines if _is_barred(line) and not _is_rule(line)]
    if len(barred) > 1 and len(_BAR.findall(barred[0])) > 2:
        rules = [line for line in lines if _is_rule(line)]
        return suffix not in (".md", ".markdown") and any("|" not in rule.strip()[1:-1] for rule in rules)
    return (
        any(_UNDERLINES.fullmatch(line) and "  " in above.strip() + line for above, line in pairwise(lines[:20]))
        and "," not in lines[0]
        and "|" not in start
        and "\t" not in start
    )


def read_ruled(text: Text, upload: Upload) -> list[Grid]:
    has_bars = any(map(_is_barred, text.start(2**15).splitlines()[:200]))
    with text.path.open(encoding="utf-8") as file:
        lines = (line.rstrip("\n").replace("\f", "") for line in iter(lambda: file.readline(_LONGEST_LINE), ""))
        return [collect(_between_bars(lines) if has_bars else _underlined(lines), upload)]


def _is_rule(line: str) -> bool:
    return not line.strip(_DRAWING) and bool(re.search("[-=_─═]{3}", line))


def _is_barred(line: str) -> bool:
    line = line.strip()
    return len(line) > 1 and line[0] in _BARS and line[-1] in _BARS


def _between_bars(lines: Iterable[str]) -> Iterator[Row]:
    """Cells lie between the header's bars, so that a bar in a name is text. Lines outside the box are one cell."""
    bars: list[int] = []
    page_heading: set[str] = set()
    pending: list[str] = []
    for line in lines:
        if _is_rule(line):
            continue
        own = [found.start() for found in _BAR.finditer(line)] if _is_barred(line) else []
        if len(own) <= 2:
            pending += filter(None, [line.strip(_BARS + " ")])
            continue
        if not bars:
            page_heading = {_without_numbers(title) for title in pending if not _names_a_value(title)}
        # Each page repeats the title, with its own number.
        yield from ([title] for title in pending if not bars or _without_numbers(title) not in page_heading)
        pending = []
        bars = bars if bars and set(bars) <= set(own) else own
        yield [line[left + 1 : right].strip() for left, right in pairwise(bars)]
    yield from ([title] for title in pending if _without_numbers(title) not in page_heading)


def _without_numbers(line: str) -> str:
    return re.sub(r"[0-9\s]+", " ", line)


def _names_a_value(line: str) -> bool:
    """Whether a line is such as "Vendor   1000", which heads a section and not a page."""
    return bool(re.fullmatch(r"[^\W\d][^:0-9]{0,30}?(?:: +| {2,})\S+(?: \S+)*", line)) and "page" not in line.lower()


def _underlined(lines: Iterable[str]) -> Iterator[Row]:
    """A run of dashes under each header marks its column."""
    above: list[str] = []
    source = iter(lines)
    for line in source:
        if _UNDERLINES.fullmatch(line.rstrip()) and above:
            break
        above.append(line)
    else:
        return
    starts = [0, *(found.end() for found in re.finditer("[-=]+ ", line.rstrip()))]
    yield from ([title.strip()] for title in above[:-1] if not _is_rule(title))
    for line in chain(above[-1:], source):
        if not _is_rule(line):
            cells = [line[left:right] for left, right in pairwise([*starts, None])]
            is_cut = any(left[-1:].strip() and right[:1].strip() for left, right in pairwise(cells))
            yield [line.strip()] if is_cut else [cell.strip() for cell in cells]
