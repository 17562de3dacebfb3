"""Dates, times and intervals, built from the few operations on them that a dialect has."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta

from tabletrace.plans.live.casts import cast, literal, number
from tabletrace.plans.live.dialect import Dialect, Sql

_MONTHS = {"month": 1, "quarter": 3, "year": 12, "decade": 120}
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_SYNONYMS = {"dayofmonth": "day", "weekday": "dayofweek", "weekofyear": "week"}
_MONTH = "%Y-%m"
DIRECTIVE = re.compile(r"%-?.|[^%]+", re.S)


def part(dialect: Dialect, name: str, moment: Sql) -> Sql:
    if name == "yearweek":
        year, week = (part(dialect, each, moment).text for each in ("isoyear", "week"))
        return Sql(f"({year} * 100 + {week})", "integer")
    name = _SYNONYMS.get(name, name)
    return dialect.write(name, "integer", cast(dialect, moment, "timestamp") if name in _SECONDS else moment)


def truncated(dialect: Dialect, unit: str, moment: Sql) -> Sql:
    if unit == "day":
        return cast(dialect, cast(dialect, moment, "date"), "timestamp")
    if unit == "decade":
        years = Sql(f"({part(dialect, 'year', moment).text} % 10)", "integer")
        return later(dialect, truncated(dialect, "year", moment), [(years, "year")], "-")
    start = dialect.write("date_trunc", "timestamp", dialect.string(unit), cast(dialect, moment, "timestamp"))
    return replace(start, floor=(unit, moment))


def later(dialect: Dialect, moment: Sql, spans: Sequence[tuple[Sql, str]], sign: str) -> Sql:
    """Months come first, as they do in DuckDB."""
    moment = cast(dialect, moment, "timestamp")
    for amount, unit in sorted(spans, key=lambda span: span[1] not in _MONTHS):
        factor, unit = _plain(unit)
        factor *= -1 if sign == "-" else 1
        if amount.kind == "small" and amount.literal:
            amount = number(str(factor * int(amount.literal)))
        elif factor != 1:
            amount = Sql(f"({factor} * {amount.atom})", amount.kind)
        is_fraction = unit == "second" and "seconds later" in dialect.templates
        moment = dialect.write("seconds later" if is_fraction else "time later", "timestamp", moment, amount, u=unit)
    return moment


def interval(dialect: Dialect, spans: Sequence[tuple[Sql, str]]) -> str:
    """The bound of a window's frame."""
    (amount, unit), *others = spans
    if others or amount.literal is None:
        raise dialect.refusal("a frame whose interval has several units, or is not written out,")
    factor, unit = _plain(unit)
    return f"INTERVAL '{factor * int(amount.literal)}' {unit.upper()}"


def _plain(unit: str) -> tuple[int, str]:
    """The unit in one that every engine has."""
    return (_MONTHS[unit], "month") if unit in _MONTHS else (7, "day") if unit == "week" else (1, unit)


def epoch(dialect: Dialect, value: Sql) -> Sql:
    if value.kind == "double":
        return value
    if not value.spans:
        return dialect.write("epoch", "double", cast(dialect, value, "timestamp"))
    if any(unit in _MONTHS for _, unit in value.spans):
        raise dialect.refusal("the length in seconds of months or years")
    total = " + ".join(f"{cast(dialect, amount, 'double').text} * {_SECONDS[unit]}" for amount, unit in value.spans)
    return Sql(total, "double", is_atom=False)


def boundaries_between(dialect: Dialect, unit: str, start: Sql, end: Sql) -> Sql:
    """date_diff(). In DuckDB, weeks alone are counted whole."""
    if unit in ("day", "week"):
        days = dialect.write("days between", "integer", cast(dialect, start, "date"), cast(dialect, end, "date"))
        return days if unit == "day" else Sql(f"({days.text} / 7)", "integer")
    if unit in _SECONDS:
        return _whole_spans(dialect, unit, truncated(dialect, unit, start), truncated(dialect, unit, end))

    def place(moment: Sql) -> str:
        if unit in ("year", "decade"):
            return part(dialect, unit, moment).text
        return f"({part(dialect, 'year', moment).text} * {12 // _MONTHS[unit]} + {part(dialect, unit, moment).text})"

    return Sql(f"({place(end)} - {place(start)})", "integer")


def whole_between(dialect: Dialect, unit: str, start: Sql, end: Sql) -> Sql:
    """date_sub(): the whole units. The last day of a month completes it, even from a later day of a longer one."""
    start, end = cast(dialect, start, "timestamp"), cast(dialect, end, "timestamp")
    if unit in _SECONDS:
        return _whole_spans(dialect, unit, start, end)

    def months(first: Sql, last: Sql) -> str:
        crossed = boundaries_between(dialect, "month", first, last)
        is_short = f"{later(dialect, first, [(crossed, 'month')], '+').text} > {last.atom}"
        return f"({crossed.text} - CASE WHEN {is_short} THEN 1 ELSE 0 END)"

    signed = f"CASE WHEN {start.atom} <= {end.atom} THEN {months(start, end)} ELSE -{months(end, start)} END"
    return Sql(f"({signed} / {_MONTHS[unit]})", "integer")


def _whole_spans(dialect: Dialect, unit: str, start: Sql, end: Sql) -> Sql:
    seconds = dialect.write("seconds between", "double", start, end)
    spans = Sql(f"{seconds.text} / {_SECONDS[unit]}", "double", is_atom=False)
    return cast(dialect, dialect.write("trunc", "double", spans), "integer")


def last_day(dialect: Dialect, moment: Sql) -> Sql:
    spans = [(number("1"), "month"), (number("-1"), "day")]
    return cast(dialect, later(dialect, truncated(dialect, "month", moment), spans, "+"), "date")


def formatted(dialect: Dialect, moment: Sql, layout: str) -> Sql:
    if layout == _MONTH:
        return month_text(dialect, truncated(dialect, "month", moment))
    return _written(dialect, moment, layout)


def month_text(dialect: Dialect, first_day: Sql) -> Sql:
    return replace(_written(dialect, first_day, _MONTH), month=first_day)


def _written(dialect: Dialect, moment: Sql, layout: str) -> Sql:
    pieces = []
    for piece in DIRECTIVE.findall(layout):
        if piece not in dialect.time_formats and re.search(r'[%"\\]', piece):
            raise dialect.refusal(f"{piece[:20]} in strftime()")
        pieces.append(dialect.time_formats.get(piece) or dialect.write("text in a format", "text", t=piece).text)
    return dialect.write("strftime", "text", cast(dialect, moment, "timestamp"), dialect.string("".join(pieces)))


def bounded(dialect: Dialect, value: Sql, sign: str, bound: Sql) -> str | None:
    """A comparison with a literal as one of the stored time itself, which can use an index or a partition."""
    if bound.literal is None or bound.kind not in ("date", "timestamp") or sign not in ("=", "<", "<=", ">", ">="):
        return None
    moment = datetime.fromisoformat(bound.literal)
    if value.instant:
        return f"{value.instant} {sign} {dialect.write('instant literal', 'instant', t=str(moment)).text}"
    if value.floor is None or (unit := value.floor[0]) not in ("day", "week", "month", "quarter", "year"):
        return None
    if not 1 < moment.year < 9999:
        return None
    start, end = _period(moment.date(), unit)
    first = start if datetime.combine(start, datetime.min.time()) == moment else end
    tests = {">=": [(">=", first)], "<": [("<", first)], ">": [(">=", end)], "<=": [("<", end)]}
    inner, written = value.floor[1], []
    for each, day in tests.get(sign, [(">=", first), ("<", end)]):
        edge = literal(dialect, str(day), inner.kind)
        assert edge is not None
        written.append(bounded(dialect, inner, each, edge) or f"{inner.atom} {each} {edge.text}")
    return written[0] if len(written) == 1 else f"({' AND '.join(written)})"


def _period(day: date, unit: str) -> tuple[date, date]:
    """The first day of the period that a day is in, and that of the next."""
    if unit not in _MONTHS:
        start = day - timedelta(day.weekday() * (unit == "week"))
        return start, start + timedelta(seconds=_SECONDS[unit])
    first = (12 * day.year + day.month - 1) // _MONTHS[unit] * _MONTHS[unit]
    start, end = (date(months // 12, months % 12 + 1, 1) for months in (first, first + _MONTHS[unit]))
    return start, end
