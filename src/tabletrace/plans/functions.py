"""The scalar functions that an expression may call. None is random, reads the clock or can make text without bound."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Literal

from tabletrace.plans import arithmetic, dates
from tabletrace.plans.comparisons import aligned, unified
from tabletrace.plans.errors import StepError
from tabletrace.plans.terms import (
    MOMENTS,
    NUMBERS,
    Binding,
    CheckedExpression,
    TermType,
    as_number,
    as_text,
    computed,
    condition,
    rewritten,
    string_literal,
    unitless,
    whole_literal,
    written,
)
from tabletrace.tables import cell_parts

Build = Callable[[str, Sequence[CheckedExpression]], CheckedExpression]

_READ_NUMBER = "DECIMAL(38, 10)"
"""Numbers read out of text are made exact, so that 83.4 - 83.1 is 0.3."""


@dataclass(frozen=True)
class Function:
    fewest: int
    most: int
    build: Build


def call(name: str, terms: Sequence[CheckedExpression]) -> str:
    return f"{name}({', '.join(term.sql for term in terms)})"


def _plain(kinds: str, result: TermType, optional: int = 0) -> Function:
    """A function whose arguments are each text (t), a number (n) or a whole number (i)."""

    def build(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
        given = [_coerced(name, kind, term) for kind, term in zip(kinds, terms, strict=False)]
        if result == "boolean":
            return condition(call(name, given), given, Binding.ATOM)
        return unitless(computed(call(name, given), result, given, digits=9))

    return Function(len(kinds) - optional, len(kinds), build)


def _coerced(name: str, kind: str, term: CheckedExpression) -> CheckedExpression:
    if kind == "t":
        return as_text(term)
    number = as_number(term, f"{name}()")
    if kind == "i" and (number.literal is None or number.type != "integer"):
        return rewritten(number, f"CAST({number.sql} AS INTEGER)")
    return number


def _real(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    """A function with no answer for some numbers, such as the root of -1."""
    numbers = [as_number(term, f"{name}()") for term in terms]
    sql = call(name, numbers)
    return unitless(computed(f"CASE WHEN isfinite({sql}) THEN {sql} END", "decimal", numbers, scale=None))


def _rounded(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    number = as_number(terms[0], f"{name}()")
    if name == "abs":
        return rewritten(number, f"abs({number.sql})")
    places = whole_literal(terms[1], f"the second argument of {name}()") if len(terms) > 1 else 0
    sql = f"{name}({number.sql}, {places})" if len(terms) > 1 else f"{name}({number.sql})"
    if number.type == "integer" and places >= 0:
        return number
    scale = number.scale and min(number.scale, max(places, 0))
    return replace(rewritten(number, sql), scale=scale, is_money=number.is_money and places == 2)


def _either(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    branches, whichever = unified(terms)
    return replace(whichever, sql=call("coalesce" if name == "ifnull" else name, branches))


def _nullif(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    left, right = aligned(terms[0], terms[1])
    sql = call(name, [left, right])
    if left.sql != terms[0].sql:
        sql = f"CASE WHEN {sql} IS NOT NULL THEN {terms[0].sql} END"
    return replace(rewritten(terms[0], sql), weight=2 * left.weight + right.weight)


def concatenate(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    texts = [as_text(term) for term in terms]
    sql = " || ".join(text.within(Binding.ATOM) for text in texts) if name == "||" else call(name, texts)
    width = sum(text.width for text in texts) + (texts[0].width * len(texts) if name == "concat_ws" else 0)
    return replace(computed(sql, "text", texts, binding=Binding.SUM if name == "||" else Binding.ATOM), width=width)


def _replace(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    texts = [as_text(term) for term in terms]
    new = string_literal(terms[2], f"the replacement in {name}()")
    old = terms[1].literal
    if name == "replace":
        growth = ceil(len(new) / len(old)) if isinstance(old, str) and old else len(new)
    elif len(terms) > 3 and "g" in string_literal(terms[3], "the options of regexp_replace()"):
        growth = 1 + len(new)
    else:
        growth = 1 + new.count("\\") + len(new) // 100
    return replace(computed(call(name, texts), "text", texts), width=texts[0].width * max(growth, 1))


def _pad(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    length = whole_literal(terms[1], f"the length in {name}()")
    if not 0 <= length <= 100:
        raise StepError(f"the length in {name}() may be at most 100")
    texts = [as_text(terms[0]), terms[1], as_text(terms[2])]
    return computed(call(name, texts), "text", texts)


def _lens(lens: Literal["lower", "upper", "folded"]) -> Function:
    def build(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
        text = written(terms[0]) if lens == "folded" else as_text(terms[0])
        seen = computed(cell_parts.folded(text.sql) if lens == "folded" else call(lens, [text]), "text", [text])
        return replace(seen, column=terms[0].column, lens=lens) if terms[0].type == "text" else seen

    return Function(1, 1, build)


def _has(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    texts = [written(term) for term in terms]
    return condition(f"contains({', '.join(cell_parts.folded(text.sql) for text in texts)})", texts, Binding.ATOM)


def _part(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    place = whole_literal(terms[2], "the position in part()")
    if place == 0:
        raise StepError("the position in part() counts from 1, or from -1 at the end")
    texts = [written(terms[0]), as_text(terms[1])]
    pieces = f"string_split({texts[0].sql}, {texts[1].sql})[{place}]"
    return computed(rf"nullif(regexp_replace({pieces}, '^[\s\x{{a0}}]+|[\s\x{{a0}}]+$', '', 'g'), '')", "text", texts)


def _number(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    """number(x[, n]) and seconds(x). A cell that the reader has typed keeps the value that it was given."""
    term = terms[0]
    position = whole_literal(terms[1], "the position in number()") if len(terms) > 1 else 1
    if position == 0:
        raise StepError("the position in number() counts from 1")
    typed = position == 1 and (term.type in NUMBERS if name == "seconds" else term.type in ("integer", "decimal"))
    kind: TermType = "decimal"
    unit = "s" if name == "seconds" else term.unit if typed else None
    if typed and not term.has_odd:
        return replace(rewritten(term, term.sql, term.binding), type=term.type if name == "number" else kind, unit=unit)
    text = written(term).sql
    sql = cell_parts.seconds_in(text) if name == "seconds" else cell_parts.number_in(text, position)
    # Through text, because a cast straight from a large double makes up digits.
    sql = f"TRY_CAST(CAST({sql} AS VARCHAR) AS {_READ_NUMBER})"
    if typed:
        sql = f"coalesce(TRY_CAST({term.sql} AS {_READ_NUMBER}), {sql})"
    return computed(sql, kind, [term], unit=unit, digits=38, scale=10)


def _moment_in(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    term = terms[0]
    read, typed = {
        "year_in": (cell_parts.year_in, f"year({term.sql})"),
        "month_in": (cell_parts.month_in, f"month({term.sql})"),
        "date_in": (cell_parts.date_in, f"CAST({term.sql} AS DATE)"),
    }[name]
    sql = read(written(term).sql)
    if term.type in MOMENTS:
        sql = f"coalesce({typed}, {sql})" if term.has_odd else typed
    if name == "date_in":
        return computed(sql, "date", [term])
    return replace(computed(sql, "integer", [term], digits=4), is_label=True)


def _named(names: str, function: Function) -> dict[str, Function]:
    return dict.fromkeys(names.split(), function)


FUNCTIONS: dict[str, Function] = {
    **_named("abs floor ceil ceiling", Function(1, 1, _rounded)),
    **_named("round trunc", Function(1, 2, _rounded)),
    **_named("sqrt cbrt exp ln log10 log2", Function(1, 1, _real)),
    **_named("pow power", Function(2, 2, _real)),
    "log": Function(1, 2, _real),
    "sign": _plain("n", "integer"),
    **_named("coalesce ifnull greatest least", Function(1, 200, _either)),
    "nullif": Function(2, 2, _nullif),
    **_named("lower lcase", _lens("lower")),
    **_named("upper ucase", _lens("upper")),
    **_named("length len char_length", _plain("t", "integer")),
    **_named("trim ltrim rtrim", _plain("tt", "text", optional=1)),
    **_named("reverse strip_accents md5", _plain("t", "text")),
    **_named("left right", _plain("ti", "text")),
    **_named("substring substr", _plain("tii", "text", optional=1)),
    **_named("strpos instr", _plain("tt", "integer")),
    **_named("contains starts_with ends_with prefix suffix", _plain("tt", "boolean")),
    **_named("regexp_matches regexp_full_match", _plain("ttt", "boolean", optional=1)),
    "regexp_extract": _plain("ttit", "text", optional=2),
    "split_part": _plain("tti", "text"),
    "replace": Function(3, 3, _replace),
    "regexp_replace": Function(3, 4, _replace),
    **_named("concat concat_ws", Function(2, 50, concatenate)),
    **_named("lpad rpad", Function(3, 3, _pad)),
    **_named(" ".join(dates.PARTS), Function(1, 1, lambda name, terms: dates.part(name, terms[0]))),
    **_named("date_part datepart", Function(2, 2, dates.named_part)),
    **_named("date_trunc datetrunc", Function(2, 2, dates.truncate)),
    **_named("date_diff datediff date_sub datesub", Function(3, 3, dates.difference)),
    **_named("dayname monthname", Function(1, 1, dates.calendar_name)),
    **_named("date last_day", Function(1, 1, dates.day)),
    **_named("strptime try_strptime", Function(2, 2, dates.read)),
    "strftime": Function(2, 2, dates.write),
    "make_date": Function(3, 3, dates.make),
    "date_add": Function(2, 2, lambda name, terms: arithmetic.add(terms[0], terms[1], "+")),
    "in_zone": Function(3, 3, dates.in_zone),
    "epoch": Function(1, 1, dates.epoch),
    "text": Function(1, 1, lambda name, terms: written(terms[0])),
    "folded": _lens("folded"),
    "has": Function(2, 2, _has),
    "part": Function(3, 3, _part),
    "number": Function(1, 2, _number),
    "seconds": Function(1, 1, _number),
    **_named("year_in month_in date_in", Function(1, 1, _moment_in)),
}


def check_arity(name: str, count: int, fewest: int, most: int) -> None:
    if not fewest <= count <= most:
        wanted = str(fewest) if fewest == most else f"{fewest} to {most}"
        raise StepError(f"{name}() takes {wanted} argument{'s' * (most != 1)}, not {count}")


def apply(name: str, terms: Sequence[CheckedExpression]) -> CheckedExpression:
    function = FUNCTIONS[name]
    check_arity(name, len(terms), function.fewest, function.most)
    return function.build(name, terms)


def cast(term: CheckedExpression, target: str, parameters: Sequence[int]) -> CheckedExpression:
    """A cast to one of sqlglot's types. It gives null where a value does not fit."""
    if target in ("TEXT", "VARCHAR", "CHAR"):
        return term if term.type == "text" else computed(f"CAST({term.sql} AS VARCHAR)", "text", [term])
    if target in ("DATE", "TIMESTAMP", "TIMESTAMPNTZ", "TIMESTAMPTZ", "DATETIME"):
        return dates.cast(term, "date" if target == "DATE" else "datetime")
    if target == "BOOLEAN":
        return computed(f"TRY_CAST({term.sql} AS BOOLEAN)", "boolean", [term])
    if term.type in MOMENTS or term.type == "interval":
        raise StepError(f"cannot cast a value of type {term.type} to a number; use year() or date_diff()")
    if target in ("TINYINT", "SMALLINT", "INT", "BIGINT"):
        number = computed(f"TRY_CAST({term.sql} AS BIGINT)", "integer", [term], unit=term.unit)
    elif target in ("FLOAT", "DOUBLE") or (target == "DECIMAL" and not parameters):
        number = computed(f"TRY_CAST({term.sql} AS DOUBLE)", "decimal", [term], unit=term.unit, scale=None)
    elif target == "DECIMAL" and 0 <= (scale := parameters[1] if len(parameters) > 1 else 0) <= 18:
        # Always 38 digits: a narrower type would turn large values into nulls without a word.
        sql = f"TRY_CAST({term.sql} AS DECIMAL(38, {scale}))"
        number = computed(sql, "decimal", [term], unit=term.unit, digits=38, scale=scale)
    else:
        raise StepError("a cast may be to INTEGER, DECIMAL, DOUBLE, VARCHAR, BOOLEAN, DATE or TIMESTAMP")
    return replace(number, is_count=term.is_count, from_percent=term.from_percent, is_ratio=term.is_ratio)
