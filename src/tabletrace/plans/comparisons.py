"""Comparing values of different types the way that the author means."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal

from tabletrace.plans.collating import collated
from tabletrace.plans.errors import StepError
from tabletrace.plans.sql import string
from tabletrace.plans.terms import (
    MOMENTS,
    NUMBERS,
    SPELLING,
    USUAL,
    Binding,
    CheckedExpression,
    Respelt,
    as_number,
    as_text,
    boolean_literal,
    computed,
    condition,
    in_utc,
    number_literal,
    parse_number,
    rewritten,
    text_literal,
    written,
)
from tabletrace.semantics.spellings import key_sql, spelling_key
from tabletrace.tables import cell_parts
from tabletrace.tables.kinds.dates import without_zone

FLIPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
TRUTHS = dict.fromkeys(("true", "yes", "y", "t", "1"), True) | dict.fromkeys(("false", "no", "n", "f", "0"), False)
_PERIOD = re.compile(r"([12]\d{3})(?:-(0?[1-9]|1[0-2]))?", re.ASCII)
_CLOCK = re.compile(r"\d{1,6}(:\d\d){1,2}(\.\d{1,9})?", re.ASCII)
_TIME_OF_DAY = re.compile(r"(\d\d?)(?::(\d\d)(?::(\d\d))?)? ?([ap]m)?", re.ASCII)


def compare(left: CheckedExpression, sign: str, right: CheckedExpression) -> CheckedExpression:
    """`left sign right`. A year or a month compared with a date stands for all of its days."""
    if left.literal is not None and right.literal is None:
        left, sign, right = right, FLIPPED.get(sign, sign), left
    if "null" in (left.type, right.type) and "DISTINCT" not in sign:
        raise StepError("a comparison with NULL is never true; use IS NULL or IS NOT NULL")
    if left.type in MOMENTS and "DISTINCT" not in sign and (period := _period(right)):
        first, last = period
        if sign in FLIPPED:
            return compare(left, sign, first if sign in ("<", ">=") else last)
        inside = between(left, first, last)
        return inside if sign == "=" else negation(inside)
    left, right = aligned(*in_utc(left, right), ordered=sign in FLIPPED)
    return condition(f"{left.within(Binding.SUM)} {sign} {right.within(Binding.SUM)}", [left, right])


def between(term: CheckedExpression, low: CheckedExpression, high: CheckedExpression) -> CheckedExpression:
    if term.type in MOMENTS:
        low, high = (_period(low) or (low, low))[0], (_period(high) or (high, high))[1]
        term, low, high = in_utc(term, low, high)
    (first, low), (second, high) = aligned(term, low, ordered=True), aligned(term, high, ordered=True)
    if first.sql != second.sql:
        return connect([compare(first, ">=", low), compare(second, "<=", high)], "AND")
    bounds = f"{low.within(Binding.SUM)} AND {high.within(Binding.SUM)}"
    return condition(f"{first.within(Binding.SUM)} BETWEEN {bounds}", [first, low, high])


def among(term: CheckedExpression, choices: Sequence[CheckedExpression]) -> CheckedExpression:
    if not choices:
        raise StepError("IN needs a list of values in parentheses; to match another step's rows, use a semi join")
    if not (term.type in MOMENTS and any(map(_period, choices))):
        pairs = [aligned(term, choice) for choice in choices]
        if len({left.sql for left, _ in pairs}) == 1:
            listed = [right for _, right in pairs]
            sql = f"{pairs[0][0].within(Binding.SUM)} IN ({', '.join(right.sql for right in listed)})"
            return condition(sql, [term, *listed])
    return connect([compare(term, "=", choice) for choice in choices], "OR")


def like(
    term: CheckedExpression, operator: str, pattern: CheckedExpression, escape: CheckedExpression | None
) -> CheckedExpression:
    subject = as_text(term)
    if term.type in MOMENTS and re.match(r"\d{4}[-%]", str(pattern.literal)):
        subject = computed(f"CAST({term.sql} AS VARCHAR)", "text", [term])
    sql = f"{subject.within(Binding.ATOM)} {operator} {as_text(pattern).within(Binding.ATOM)}"
    return condition(f"{sql} ESCAPE {escape.within(Binding.ATOM)}" if escape else sql, [subject, pattern])


def connect(terms: Sequence[CheckedExpression], word: str) -> CheckedExpression:
    if len(terms) == 1:
        return terms[0]
    binding = Binding.AND if word == "AND" else Binding.OR
    return condition(f" {word} ".join(term.within(binding) for term in terms), terms, binding)


def negation(term: CheckedExpression) -> CheckedExpression:
    return condition(f"NOT {term.within(Binding.ATOM)}", [term], Binding.NOT)


def aligned(
    left: CheckedExpression, right: CheckedExpression, *, ordered: bool = False
) -> tuple[CheckedExpression, CheckedExpression]:
    """The two terms in types that compare. `ordered` is for < and >, where text cannot stand in for a value."""
    if left.type == right.type == "text":
        return _texts(left, right, ordered) if ordered else collated(*_texts(left, right, ordered))
    if left.is_clock and isinstance(right.literal, Decimal) and 0 < right.literal <= 24:
        raise StepError(f"{left.name} is a time of day; compare it with a time such as '17:00', or use hour()")
    if left.type == right.type or "null" in (left.type, right.type) or {left.type, right.type} <= set(NUMBERS):
        return left, right
    for first, second, swapped in ((left, right, False), (right, left, True)):
        if pair := _convert(first, second, ordered):
            return (pair[1], pair[0]) if swapped else pair
    text = next((term for term in (left, right) if term.type == "text" and term.literal is None), None)
    if text:
        advice = f"use number({text.name}), date_in({text.name}) or seconds({text.name}) to read the value in it"
    elif {left.type, right.type} & set(MOMENTS):
        advice = "write a date as '2024-01-31', or compare a part of it such as year() or month()"
    else:
        advice = "compare it with a value of its own type"
    raise StepError(f"cannot compare {left.name} ({left.type}) with {right.name} ({right.type}); {advice}")


def _texts(
    left: CheckedExpression, right: CheckedExpression, ordered: bool
) -> tuple[CheckedExpression, CheckedExpression]:
    if left.respelt and isinstance(right.literal, str) and not ordered:
        return left, _as_spelt(left.respelt, _stored_label(left, right))
    if right.respelt and isinstance(left.literal, str) and not ordered:
        return _as_spelt(right.respelt, _stored_label(right, left)), right
    return left, _through_lens(left, right) if left.lens else _stored_label(left, right)


def unified(terms: Sequence[CheckedExpression]) -> tuple[list[CheckedExpression], CheckedExpression]:
    """The branches of a CASE or coalesce in one type, and a term that describes whichever is taken."""
    typed = [term for term in terms if term.type != "null" and not isinstance(term.literal, str)]
    kinds = {term.type for term in typed}
    if kinds and kinds <= set(MOMENTS):
        terms = [(moment_literal(term.literal) if isinstance(term.literal, str) else None) or term for term in terms]
    kinds = {term.type for term in terms} - {"null"}
    if "interval" in kinds:
        raise StepError("an interval can only be added to a date or subtracted from one")
    if len(kinds) > 1 and kinds <= {*NUMBERS, "boolean"}:
        terms = [as_number(term, "a branch") for term in terms]
    elif len(kinds) > 1 and not kinds <= set(MOMENTS):
        terms = [term if term.type == "null" else as_text(term) for term in terms]
    present = [term for term in terms if term.type != "null"] or terms
    kind = max((term.type for term in present), key=lambda kind: (kind == "duration", kind in ("decimal", "datetime")))
    variable = [term for term in present if term.literal is None]
    units = {term.unit for term in variable}
    scales = [term.scale for term in present if term.scale is not None]
    scale = max(scales) if len(scales) == len(present) else None
    digits = max(term.digits - (term.scale or 0) for term in present) + (scale or 0)
    whichever = computed("", kind, terms, unit=units.pop() if len(units) == 1 else None, digits=digits, scale=scale)
    return list(terms), replace(
        whichever,
        is_label=bool(variable) and all(term.is_label for term in variable),
        from_percent=bool(variable) and all(term.from_percent for term in variable),
    )


def moment_literal(text: str) -> CheckedExpression | None:
    """A date or datetime in ISO 8601. Like a cell, it keeps the day and time as written, whatever its offset."""
    try:
        moment = datetime.fromisoformat(without_zone(text.strip()))
    except ValueError:
        return None
    if len(text.strip()) <= 10:
        return _date_literal(moment.date())
    return CheckedExpression(f"TIMESTAMP '{moment.replace(tzinfo=None)}'", "datetime")


def _date_literal(day: date) -> CheckedExpression:
    return CheckedExpression(f"DATE '{day}'", "date")


def _period(term: CheckedExpression) -> tuple[CheckedExpression, CheckedExpression] | None:
    """The first and last day of a literal such as 2024, '2024' or '2024-03'."""
    if not (match := _PERIOD.fullmatch(str(term.literal))):
        return None
    year, month = int(match[1]), int(match[2] or 12)
    after = date(year + month // 12, month % 12 + 1, 1)
    return _date_literal(date(year, month if match[2] else 1, 1)), _date_literal(after - timedelta(days=1))


def _through_lens(column: CheckedExpression, literal: CheckedExpression) -> CheckedExpression:
    """`lower(x) = 'Paris'` could never hold, so the literal is lowered too."""
    text = literal.literal
    if not isinstance(text, str):
        return literal
    if column.lens != "folded":
        return text_literal(text.lower() if column.lens == "lower" else text.upper()) if text.isascii() else literal
    is_folded = text.isascii() and text == " ".join(text.lower().split())
    return literal if is_folded else replace(literal, sql=cell_parts.folded(literal.sql))


def _stored_label(column: CheckedExpression, literal: CheckedExpression) -> CheckedExpression:
    """The coded value that a user's label stands for, such as 'S' for 'Shipped'."""
    if column.column is None or column.lens or not isinstance(literal.literal, str):
        return literal
    labels = column.column.definition.labels
    if literal.literal in labels or literal.literal in column.column.profile.examples:
        return literal
    codes = [code for code, label in labels.items() if label.casefold() == literal.literal.casefold()]
    return text_literal(codes[0]) if len(codes) == 1 else literal


def _convert(
    term: CheckedExpression, other: CheckedExpression, ordered: bool
) -> tuple[CheckedExpression, CheckedExpression] | None:
    if isinstance(other.literal, str):
        other = _stored_label(term, other)
        if value := _typed_literal(term, other):
            return aligned(term, value, ordered=ordered)
        # An odd cell, such as "DNF" among numbers, is found by its text.
        return (written(term), other) if term.text and term.type not in MOMENTS and not ordered else None
    if term.type == "datetime" and other.type == "date":
        return computed(f"CAST({term.sql} AS DATE)", "date", [term]), other
    if term.type == "duration" and other.type == "interval":
        return term, computed(f"epoch({other.sql})", "duration", [other], scale=None)
    if term.type == "integer" and term.unit == "days" and other.type == "interval":
        return term, computed(f"(epoch({other.sql}) / 86400)", "decimal", [other], scale=None)
    if term.type == "boolean" and other.type in NUMBERS:
        return as_number(term, "a comparison"), other
    if term.type != "text" or term.literal is not None or ordered:
        return None
    if other.type in NUMBERS:
        return computed(f"TRY_CAST({term.sql} AS DECIMAL(38, 9))", "decimal", [term], digits=38, scale=9), other
    if other.type == "boolean" or other.type in MOMENTS:
        target = {"boolean": "BOOLEAN", "date": "DATE", "datetime": "TIMESTAMP"}[other.type]
        return replace(rewritten(term, f"TRY_CAST({term.sql} AS {target})"), type=other.type), other
    return None


def _typed_literal(term: CheckedExpression, literal: CheckedExpression) -> CheckedExpression | None:
    text = str(literal.literal).strip()
    if term.type == "boolean":
        return boolean_literal(TRUTHS[text.lower()]) if text.lower() in TRUTHS else None
    if term.type in MOMENTS:
        return moment_literal(text)
    if term.is_clock and (time := _TIME_OF_DAY.fullmatch(text.lower())):
        hour = int(time[1]) % 12 + 12 * (time[4] == "pm") if time[4] else int(time[1])
        return number_literal(Decimal(3600 * hour + 60 * int(time[2] or 0) + int(time[3] or 0)))
    if term.type == "duration" and _CLOCK.fullmatch(text):
        first = int(term.hours_first and text.count(":") == 1 and "." not in text)
        return number_literal(sum((Decimal(p) * 60**n for n, p in enumerate(text.split(":")[::-1], first)), Decimal()))
    if term.type in NUMBERS:
        number = parse_number(text_literal(text.strip(term.unit or "").strip()))
        return None if number is None else number_literal(number)
    return None


def _as_spelt(respelt: Respelt, literal: CheckedExpression) -> CheckedExpression:
    """`canonical(x) = 'york'` could never hold, so the literal takes the usual spelling too."""
    key = spelling_key(str(literal.literal))
    if usual := respelt.dimension.spellings.get(key):
        return text_literal(usual)
    if not respelt.dimension.is_partial:
        return literal
    usual = f"(SELECT min({USUAL}) FROM {respelt.table} WHERE {key_sql(SPELLING)} = {string(key)})"
    return replace(literal, sql=f"coalesce({usual}, {literal.sql})")
