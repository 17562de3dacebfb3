"""Numbers as people write them: 1,234.50, 1.234,50 €, (12), 45%, 3 kg, $1.2M."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from tabletrace.tables.database import literal
from tabletrace.tables.kinds.kind import FOOTNOTE, GAP, Cells, Conventions, Kind, Match, escaped, header_words, matches
from tabletrace.tables.kinds.units import CURRENCY, MAGNITUDES, is_measure, is_unit, same_unit
from tabletrace.tables.table import Note, OtherReading

DECIMAL_MARK_ASSUMED = "decimal_mark_assumed"

_SIGN = "[-+−–]"
_EXPONENT = "[eE][-+]?[0-9]{1,3}"
_GROUP_MARKS = "'’ \u00a0\u2009\u202f"
_TEMPERATURES = {"temperature", "temp", "kelvin", "boiling", "melting"}
_DECIMAL_COMMA = Note(code="decimal_comma", message="{column} has decimal commas.")
_SIDES = {"DR": r"[0-9] ?(?:DR|Dr|dr)\.?$", "CR": r"[0-9] ?(?:CR|Cr|cr)\.?$"}
_AMOUNTS = {"amount", "amt", "balance", "value", "total", "net", "debit", "credit", "closing", "opening", "movement"}
_MARK = r" ?(?:DR|Dr|dr|CR|Cr|cr)\.?"
_CELL = re.compile(
    rf"'?(?P<open>\()?(?P<signs>{_SIGN}{GAP}?)?(?:(?P<before>{CURRENCY}){GAP}*)?(?P<inner>{_SIGN}|\()?"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,{_GROUP_MARKS}]*[0-9])?)(?P<exponent>{_EXPONENT})?(?P<close>\)|-)?"
    rf"(?P<after>{GAP}?[^0-9()*†‡\[\n-]{{1,24}}?)?(?P<last>\))?(?P<footnote>{FOOTNOTE})"
)


def _digits_pattern(comma: bool, fraction: str = "+") -> str:
    group, mark = (r"\.", ",") if comma else (",", r"\.")
    grouped = (
        rf"[1-9][0-9]{{0,2}}(?:[{group}{_GROUP_MARKS}][0-9]{{3}})+|[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    )
    if not fraction:
        return f"(?:{grouped}|0|[1-9][0-9]*)"
    return f"(?:(?:{grouped}|[0-9]+)(?:{mark}[0-9]{fraction})?|{mark}[0-9]{fraction})"


_DIGITS = {comma: re.compile(_digits_pattern(comma)) for comma in (False, True)}


@dataclass(frozen=True)
class _Spelling:
    """One cell, taken apart."""

    digits: str
    before: str = ""
    after: str = ""
    magnitude: str = ""
    unit: str = ""
    exponent: str = ""
    bare: bool = True


@dataclass(frozen=True, kw_only=True)
class NumberKind(Kind):
    pattern: str
    bare: bool
    may_round: bool
    """Whether the pattern alone cannot tell that the type holds a cell exactly."""
    decimal_comma: bool
    mark_is_proven: bool
    magnitudes: tuple[tuple[str, int], ...]
    has_dotted_sign: bool
    """Whether a sign such as "Rs." opens some cells, whose dot is no decimal mark."""
    negative_side: str = ""
    """DR or CR, where that mark follows an amount in place of a minus sign."""

    def sql(self, cell: str) -> str:
        text = cell
        if not self.bare:
            figure = literal(f"[.,]?[0-9](?:[0-9.,{_GROUP_MARKS}]*[0-9])?(?:{_EXPONENT})?")
            marks = literal(f"[{'.' if self.decimal_comma else ','}{_GROUP_MARKS}]")
            undotted = rf"regexp_replace({cell}, '^[^0-9]*[a-z]\.', '')" if self.has_dotted_sign else cell
            digits = f"replace(regexp_replace(regexp_extract({undotted}, {figure}), {marks}, '', 'g'), ',', '.')"
            negative = "^[^0-9]*[-−–(]|[0-9]-$" + (f"|{_SIDES[self.negative_side]}" if self.negative_side else "")
            text = f"CASE WHEN regexp_matches({cell}, '{negative}') THEN '-' ELSE '' END || {digits}"
        if self.magnitudes:
            powers = " ".join(
                f"WHEN regexp_matches({cell}, {literal(f'[0-9]{GAP}?{escaped(word)}(?:[^a-zA-Z]|$)')}) THEN 'e{power}'"
                for word, power in self.magnitudes
            )
            text += f" || CASE {powers} ELSE '' END"
        value = f"TRY_CAST({text} AS {self.sql_type})"
        if self.sql_type == "DOUBLE":
            value = f"CASE WHEN isfinite({value}) THEN {value} END"
        elif self.may_round:
            value = f"CASE WHEN {value}::VARCHAR::DOUBLE = TRY_CAST({text} AS DOUBLE) THEN {value} END"
        return f"CASE WHEN {matches(cell, self.pattern)} THEN {value} END"


def looks_like_number(cell: str) -> bool:
    spelling = _spelling(cell)
    return spelling is not None and any(pattern.fullmatch(spelling.digits) for pattern in _DIGITS.values())


def match_numbers(cells: Cells, header: str, conventions: Conventions) -> Match | None:
    negative_side = _negative_side(cells, header)
    unmarked = ((re.sub(f"{_MARK}$", "", cell) if negative_side else cell, rows) for cell, rows in cells.items())
    spelled = [(spelling, rows) for cell, rows in unmarked if (spelling := _spelling(cell))]
    if not spelled:
        return None
    comma, proven, notes = _decimal_mark(spelled, conventions)
    spelled = _with_magnitudes([item for item in spelled if _DIGITS[comma].fullmatch(item[0].digits)], header)
    if not spelled:
        return None
    unit = _main_unit(spelled)
    fitting = [(spelling, rows) for spelling, rows in spelled if _fits(spelling, unit)]
    spellings = [spelling for spelling, _ in fitting]
    if unit == "%" and any(not spelling.unit and spelling.digits.strip("0.,") for spelling in spellings):
        message = "Some numbers in {column} have no percent sign; they were read as percentages too."
        notes.append(Note(code="percent_sign_missing", message=message, affects_answers=True))
    if negative_side:
        notes.append(_side_note(negative_side, cells, header))
    sql_type, fraction = _storage(spellings, comma)
    bare = not (comma or negative_side) and all(spelling.bare for spelling in spellings)
    exponent = sql_type == "DOUBLE" or any(spelling.exponent for spelling in spellings)
    kind = NumberKind(
        type="integer" if sql_type == "BIGINT" else "decimal",
        sql_type=sql_type,
        unit=unit or None,
        notes=tuple(notes),
        castable=not comma or sql_type == "BIGINT",
        pattern=_pattern(spellings, comma, fraction, bare, exponent) + f"(?:{_MARK})?" * bool(negative_side),
        negative_side=negative_side,
        may_round=exponent or (sql_type == "BIGINT" and fraction > 0) or any(s.magnitude for s in spellings),
        bare=bare,
        decimal_comma=comma,
        mark_is_proven=proven,
        magnitudes=tuple(sorted({(s.magnitude, MAGNITUDES[s.magnitude]) for s in spellings if s.magnitude})),
        has_dotted_sign=any(spelling.before.endswith(".") for spelling in spellings),
    )
    return Match(kind, sum(rows for _, rows in fitting))


def _negative_side(cells: Cells, header: str) -> str:
    """Which of the marks DR and CR stands for a minus sign; empty when the cells are not amounts so marked.

    Among unmarked amounts, the marked ones are the exceptions. A balance is positive on its usual side. Otherwise
    money out is negative, as on a bank statement.
    """
    marked = {cell: rows for cell, rows in cells.items() if cell.rstrip(".")[-1:] in "Rr"}
    debits, credits = (sum(n for cell, n in marked.items() if re.search(side, cell)) for side in _SIDES.values())
    words = header_words(header)
    if not (debits or credits) or not (words & _AMOUNTS or any(re.search("[0-9][.,][0-9]", cell) for cell in marked)):
        return ""
    unmarked = sum(rows for cell, rows in cells.items() if cell not in marked and cell.strip("0.,"))
    if not debits and not unmarked and "balance" not in words and not any("CR" in cell for cell in marked):
        # "12.5 Cr" throughout is crore.
        return ""
    if not (debits and credits):
        return "CR" if bool(credits) == bool(unmarked) else "DR"
    return "CR" if "balance" in words and debits > credits else "DR"


def _side_note(side: str, cells: Cells, header: str) -> Note:
    message = f"The amounts of {{column}} that are marked {side} are negative, and the others positive."
    seen = {name for name, pattern in _SIDES.items() if any(re.search(pattern, cell) for cell in cells)}
    # The largest entry may be a debit, though an overdrawn balance is never the highest.
    is_open = len(seen) > 1 and "balance" not in header_words(header)
    return Note(
        code="debits_negative" if side == "DR" else "credits_negative",
        message=message + " The largest by sign need not be the largest in size." * is_open,
        affects_answers=side in seen,
        other_reading="unsigned" if is_open else None,
    )


@lru_cache(maxsize=4096)
def _short_spelling(cell: str) -> _Spelling | None:
    found = _CELL.fullmatch(cell)
    if not found:
        return None
    opened = bool(found["open"]) + (found["inner"] == "(")
    closed = (found["close"] == ")") + bool(found["last"])
    negations = sum(map(bool, (found["open"], found["signs"], found["inner"], found["close"] == "-")))
    if opened != closed or negations > 1 or (found["close"] == "-" and not cell.endswith("-")):
        return None
    before, after = found["before"] or "", found["after"] or ""
    words = after.split()
    magnitude = words.pop(0) if words and words[0] in MAGNITUDES else ""
    unit = " ".join(words)
    if unit and not is_unit(unit, spaced=after[0].isspace()):
        return None
    digits = found["digits"]
    bare = cell.removeprefix("-") == digits + (found["exponent"] or "") and digits.replace(".", "", 1).isdigit()
    return _Spelling(digits, before, after.strip(), magnitude, before or unit, found["exponent"] or "", bare)


def _spelling(cell: str) -> _Spelling | None:
    return _short_spelling(cell) if len(cell) <= 80 else None


def _decimal_mark(spelled: list[tuple[_Spelling, float]], conventions: Conventions) -> tuple[bool, bool, list[Note]]:
    """Whether the decimal mark is a comma, whether the cells prove it, and a note when nothing does."""
    votes = {False: 0.0, True: 0.0}
    unclear, unclear_rows = "", 0.0
    for spelling, rows in spelled:
        if "," in spelling.digits or "." in spelling.digits:
            point, comma = (bool(_DIGITS[mark].fullmatch(spelling.digits)) for mark in (False, True))
            if point != comma:
                votes[comma] += rows
            elif point:
                unclear = unclear or spelling.digits
                unclear_rows += rows * ("," in spelling.digits)
    given = conventions.decimal_comma
    if given is not None and votes[not given] <= votes[given] + unclear_rows:
        return given and bool(unclear or votes[True]), False, []
    if any(votes.values()):
        comma = votes[True] > votes[False]
        if not comma or votes[True] >= unclear_rows:
            return comma, True, [_DECIMAL_COMMA] if comma else []
        # One "12,34" among many such as "12,345" is a slip of the pen, unless the file leans towards decimal commas.
        leans = conventions.likely_decimal_comma
        comma = (
            bool(leans) or votes[True] > max(2, unclear_rows / 20) or (leans is None and votes[True] * 4 > unclear_rows)
        )
        is_guess = leans != comma and (votes[True] <= 2 or not comma)
        return comma, False, [_assumed_mark(unclear, comma, is_guess)]
    if not unclear:
        return False, False, []
    return _unproven_mark([spelling.digits for spelling, _ in spelled], unclear, conventions)


def _unproven_mark(cells: list[str], example: str, conventions: Conventions) -> tuple[bool, bool, list[Note]]:
    """The same, where every mark stands before three digits."""
    leans, marks = conventions.likely_decimal_comma, {mark for cell in cells for mark in cell if mark in ".,"}
    if conventions.mark_is_settled:
        return bool(leans), False, [_DECIMAL_COMMA] if leans and "," in marks else []
    # Whoever writes 1.250 with its zero, for one and a quarter, does not write 987 without any.
    keeps_zeros = any(cell.endswith("0") and not cell.isdigit() for cell in cells)
    if len(marks) == 1 and keeps_zeros and any(cell.isdigit() and len(cell) == 3 for cell in cells):
        comma = marks == {"."}
        if leans in (None, comma):
            return comma, False, []
        return bool(leans), False, [_assumed_mark(example, bool(leans), is_guess=True)]
    return bool(leans), False, [] if leans is False else [_assumed_mark(example, bool(leans), is_guess=True)]


def _assumed_mark(example: str, comma: bool, is_guess: bool) -> Note:
    reading = example.replace("." if comma else ",", "").replace(",", ".")
    message = (
        f"The numbers in {{column}} do not show which mark is the decimal one: {example} was read as {reading}. "
        "To settle it, upload again with the hint locale=en for a decimal point, or locale=de for a decimal comma."
    )
    other: OtherReading = "decimal_point" if comma else "decimal_comma"
    return Note(
        code=DECIMAL_MARK_ASSUMED, message=message, affects_answers=True, other_reading=other if is_guess else None
    )


def _with_magnitudes(spelled: list[tuple[_Spelling, float]], header: str) -> list[tuple[_Spelling, float]]:
    """Settles what a lone letter means: "5m" is metres and "2B" a label, unless the column is plainly in millions."""
    lettered = [spelling for spelling, _ in spelled if len(spelling.magnitude) == 1]
    if not lettered:
        return spelled
    letters = {spelling.magnitude for spelling in lettered}
    priced = any(spelling.unit and re.fullmatch(CURRENCY, spelling.unit) for spelling in lettered)
    if not priced and (letters == {"m"} or (letters == {"K"} and header_words(header) & _TEMPERATURES)):
        return [
            (_Spelling(s.digits, after=s.after, unit=s.after, bare=False) if s.magnitude else s, n) for s, n in spelled
        ]
    measured = any(not spelling.digits.isdigit() for spelling in lettered)
    if priced or measured or letters & {"k", "K", "M"}:
        return spelled
    return [(spelling, rows) for spelling, rows in spelled if len(spelling.magnitude) != 1]


def _fits(spelling: _Spelling, unit: str) -> bool:
    """Among millimetres, "5 MM" is not five million of them."""
    return same_unit(spelling.unit, unit) if spelling.unit else not (spelling.magnitude and is_measure(unit))


def _main_unit(spelled: list[tuple[_Spelling, float]]) -> str:
    rows_by_unit: dict[str, float] = defaultdict(float)
    for spelling, rows in spelled:
        if spelling.unit or spelling.digits.strip("0.,"):
            rows_by_unit[spelling.unit] += rows
    without = rows_by_unit.pop("", 0.0)
    unit = max(rows_by_unit, key=lambda name: rows_by_unit[name], default="")
    # One "5 approx" among bare numbers is an odd cell. One "$5" says what they all are.
    is_sign = re.fullmatch(CURRENCY, unit)
    return unit if unit and (is_sign or rows_by_unit[unit] >= without) else ""


def _storage(spellings: list[_Spelling], comma: bool) -> tuple[str, int]:
    """The narrowest exact type, and the most digits that a cell has after its decimal mark."""
    fraction = scale = width = significant = 0
    whole_numbers = True
    for spelling in spellings:
        whole, _, part = spelling.digits.partition("," if comma else ".")
        fraction = max(fraction, len(part))
        whole_digits = len(whole) if whole.isdigit() else sum(map(str.isdigit, whole))
        power = MAGNITUDES.get(spelling.magnitude, 0) + int(spelling.exponent[1:] or 0)
        part = part.rstrip("0") if spelling.exponent else part
        scale, width = max(scale, len(part) - power), max(width, whole_digits + power)
        significant = max(significant, len((whole + part).lstrip("0")))
        # Programs write 12.0 for a whole number in a column with blanks; people write 12.00 for money.
        whole_numbers = whole_numbers and (len(part) <= power or (part == "0" and not power))
    printed_floats = significant <= 17 and (scale > 12 or (width > 18 and any(s.exponent for s in spellings)))
    if printed_floats or width + scale > 38:
        return "DOUBLE", 80
    if whole_numbers and width <= 18:
        return "BIGINT", fraction
    return f"DECIMAL({18 if width + scale <= 18 else 38},{scale})", fraction


def _pattern(spellings: list[_Spelling], comma: bool, fraction: int, bare: bool, exponent: bool) -> str:
    power = f"(?:{_EXPONENT})?" if exponent else ""
    if bare:
        decimals = rf"\.[0-9]{{1,{fraction}}}"
        return (f"-?(?:[0-9]+(?:{decimals})?|{decimals})" if fraction else "-?(?:0|[1-9][0-9]*)") + power
    befores = "|".join(sorted({escaped(spelling.before) for spelling in spellings if spelling.before}))
    afters = "|".join(sorted({escaped(spelling.after) for spelling in spellings if spelling.after}))
    before = f"(?:(?:{befores}){GAP}*)?" if befores else ""
    after = f"(?:{GAP}?(?:{afters}))?" if afters else ""
    digits = _digits_pattern(comma, f"{{1,{fraction}}}" if fraction else "") + power
    forms = (
        f"(?:{_SIGN}{GAP}?{before}|{before}{_SIGN}?){digits}{after}",
        rf"(?:\({before}|{before}\(){digits}(?:{after}\)|\){after})",
        f"{before}{digits}-",
    )
    return f"'?(?:{'|'.join(forms)}){FOOTNOTE}"
