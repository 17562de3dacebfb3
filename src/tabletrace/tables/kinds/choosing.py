"""Choosing the kind of each column."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tabletrace.lexicon.vectors import vectors
from tabletrace.tables.database import literal
from tabletrace.tables.kinds.dates import DateKind, match_dates
from tabletrace.tables.kinds.durations import match_durations
from tabletrace.tables.kinds.kind import BLANKS, BLANKS_IN_TEXT, Cells, Conventions, Kind, Match, header_words, narrow
from tabletrace.tables.kinds.numbers import DECIMAL_MARK_ASSUMED, NumberKind, looks_like_number, match_numbers
from tabletrace.tables.kinds.units import unit_in_header
from tabletrace.tables.table import Note

_ODD_SHARE = 0.15
_ENGLISH_SHARE = 0.8
_TRUTHS = {"yes": "no", "true": "false", "y": "n", "ja": "nein", "wahr": "falsch", "oui": "non", "vrai": "faux"}
_CODE_HEADERS = {"zip", "zipcode", "postcode", "postal", "plz", "phone", "telephone", "isbn", "ean", "upc", "barcode"}
_PLACE_HEADERS = {"country", "region", "continent", "iso", "nation", "territory", "market", "geo"}
_BLANK_STARTS = tuple(sorted({ord(blank[0]) for blank in BLANKS_IN_TEXT if "0" <= blank < "~"}))
_DIGITS = re.compile(r"'?(?:[0-9]+|\+[0-9]{9,})")


@dataclass(frozen=True, kw_only=True)
class TextKind(Kind):
    na_is_blank: bool = False

    def sql(self, cell: str) -> str:
        blanks = ", ".join(map(literal, sorted(BLANKS_IN_TEXT | ({"NA"} if self.na_is_blank else set()))))
        # An accent stored apart from its letter, or a no-break space, must not make one label into two.
        return f"CASE WHEN NOT list_contains([{blanks}], {cell}) THEN nfc_normalize(replace({cell}, chr(160), ' ')) END"

    def shortcut(self, raw: str, quick: str) -> tuple[str, str]:
        # ASCII, not padded, and no spelling of a blank. Comparisons are several times quicker than a pattern.
        unpadded = " AND ".join(f"NOT suffix({raw}, chr({code}))" for code in b" \t\r\n")
        not_blank = f"(strlen({raw}) > 5 OR ascii({raw}) NOT IN {_BLANK_STARTS} OR {raw} BETWEEN 'Ne' AND 'Nz')"
        return raw, f"{raw} >= '0' AND strlen({raw}) = length({raw}) AND {unpadded} AND {not_blank}"


@dataclass(frozen=True, kw_only=True)
class BooleanKind(Kind):
    def sql(self, cell: str) -> str:
        cases = " ".join(f"WHEN '{yes}' THEN true WHEN '{no}' THEN false" for yes, no in _TRUTHS.items())
        return f"CASE lower({cell}) {cases} END"


def choose_kinds(headers: Sequence[str], columns: Sequence[Cells], conventions: Sequence[Conventions]) -> list[Kind]:
    """A column that cannot show its decimal mark or order of dates follows those of the file's other columns."""
    kinds = list(map(choose_kind, headers, columns, conventions))
    marks = [kind.decimal_comma for kind in kinds if isinstance(kind, NumberKind) and kind.mark_is_proven]
    agree = len(set(marks)) == 1
    orders = {kind.day_first for kind in kinds if isinstance(kind, DateKind) and kind.order_is_proven}
    is_unclear = any(note.code == DECIMAL_MARK_ASSUMED for kind in kinds for note in kind.notes)
    is_english = is_unclear and _are_english(headers)
    for index, (kind, own) in enumerate(zip(kinds, conventions, strict=True)):
        comma = marks[0] if agree else own.likely_decimal_comma
        if comma is None and is_english:
            comma = False
        informed = replace(
            own,
            likely_decimal_comma=comma,
            likely_day_first=min(orders) if len(orders) == 1 else comma,
            # One column alone may be a list, such as "2,5", so it needs a second or the delimiter on its side.
            mark_is_settled=agree and (len(marks) > 1 or own.likely_decimal_comma == comma),
        )
        if informed != own and (kind.notes or (comma and isinstance(kind, NumberKind) and not kind.mark_is_proven)):
            kinds[index] = choose_kind(headers[index], columns[index], informed)
    return kinds


def _are_english(headers: Sequence[str]) -> bool:
    """Other languages share words such as "Name" and "Region", so nearly all must be English."""
    known = [vectors().knows(word) for header in headers for word in header_words(header) if len(word) > 3]
    return bool(known) and sum(known) >= _ENGLISH_SHARE * len(known)


def choose_kind(header: str, cells: Cells, conventions: Conventions) -> Kind:
    if all(narrow(cell) == cell for cell in cells):
        return _best_kind(header, cells, conventions)
    in_ascii: dict[str, float] = defaultdict(float)
    for cell, rows in cells.items():
        in_ascii[narrow(cell)] += rows
    kind = _best_kind(header, in_ascii, conventions)
    return replace(kind, full_width=kind.type != "text")


def _best_kind(header: str, cells: Cells, conventions: Conventions) -> Kind:
    filled = {cell: rows for cell, rows in cells.items() if cell.lower() not in BLANKS}
    rows = sum(filled.values())
    if not rows:
        return _text(header, cells)
    if _is_code(header, filled):
        return TextKind(type="text", sql_type="VARCHAR", is_code=True, na_is_blank=True)
    needed = min(rows * (1 - _ODD_SHARE), max(rows - 1, 3)) - 1e-6
    with_digits = {cell: count for cell, count in filled.items() if not cell.replace(" ", "").isalpha()}
    if sum(with_digits.values()) < needed:
        match = _match_booleans(filled)
        return match.kind if match and match.rows >= rows * 0.98 else _text(header, cells)
    numbers = match_numbers(with_digits, header, conventions)
    found = [match_dates(with_digits, header, conventions), numbers]
    if not numbers or numbers.rows < rows:
        found.append(match_durations(with_digits, header))
    best = max((match for match in found if match), key=lambda match: match.rows, default=None)
    if best is None or best.rows < needed or _has_rival_units(best, with_digits):
        return _text(
            header, cells, mostly_numbers=sum(n for c, n in with_digits.items() if looks_like_number(c)) / rows
        )
    if isinstance(best.kind, NumberKind) and not best.kind.unit:
        return replace(best.kind, unit=unit_in_header(header))
    return best.kind


def _has_rival_units(match: Match, cells: Cells) -> bool:
    """Dollars beside euros are no odd cells to be left out of a sum: the column has no one unit."""
    if not isinstance(match.kind, NumberKind) or not match.kind.unit:
        return False
    return sum(rows for cell, rows in cells.items() if looks_like_number(cell)) > match.rows * 1.05 + 1


def _match_booleans(cells: Cells) -> Match | None:
    words = {*_TRUTHS, *_TRUTHS.values()}
    fitting = {cell: rows for cell, rows in cells.items() if cell.lower() in words}
    # N alone is as likely north, and NO alone Norway.
    if not fitting or set(fitting) <= {"N", "n", "NO"}:
        return None
    return Match(BooleanKind(type="boolean", sql_type="BOOLEAN"), sum(fitting.values()))


def _is_code(header: str, cells: Cells) -> bool:
    digits = [cell.lstrip("'") for cell in cells if _DIGITS.fullmatch(cell)]
    if len(digits) * 2 <= len(cells):
        return False
    if all(cell[0] == "+" for cell in digits) or any(len(cell) > 1 and cell[0] == "0" for cell in digits):
        return not any(re.fullmatch(r"-?[0-9]+[.,][0-9]+", cell) for cell in cells)
    lengths = {len(cell) for cell in digits}
    words = header_words(header)
    if min(lengths) > 18 or (max(lengths) > 15 and (len(lengths) == 1 or "id" in words)):
        return True
    return len(lengths) == 1 and min(lengths) >= 4 and bool(words & _CODE_HEADERS) and not words & {"sales", "count"}


def _text(header: str, cells: Cells, mostly_numbers: float = 0.0) -> Kind:
    others = [cell for cell in cells if cell not in BLANKS_IN_TEXT and cell != "NA"]
    abbreviations = any(cell.isupper() and cell.isalpha() and len(cell) <= 5 for cell in others)
    na_is_a_name = abbreviations or bool(header_words(header) & _PLACE_HEADERS)
    notes = []
    if mostly_numbers > 0.5:
        message = "{column} was kept as text: it has numbers in different units or spellings, or many other cells."
        notes.append(Note(code="mixed_column", message=message, affects_answers=True))
    return TextKind(type="text", sql_type="VARCHAR", na_is_blank=not na_is_a_name, notes=tuple(notes))
