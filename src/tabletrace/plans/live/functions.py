"""Scalar functions in a dialect. Most are one template, and the others are put together from several."""

import re
from collections.abc import Callable, Sequence

from tabletrace.plans.dates import PARTS
from tabletrace.plans.live import times
from tabletrace.plans.live.casts import cast, in_order, number, widest
from tabletrace.plans.live.dialect import WHOLE, Dialect, Kind, Sql

_SYNONYMS = {
    **{"ceiling": "ceil", "pow": "power", "len": "length", "char_length": "length", "substr": "substring"},
    **{"instr": "strpos", "prefix": "starts_with", "suffix": "ends_with", "datediff": "date_diff"},
    **{"datesub": "date_sub", "try_strptime": "strptime"},
}
_RESULTS: dict[Kind, str] = {
    "double": "sqrt cbrt exp ln log log10 log2 power",
    "small": "sign length strlen strpos",
    "boolean": "contains starts_with ends_with isfinite",
    "null": "error",
    "text": "lower upper trim ltrim rtrim reverse strip_accents md5 left right replace translate split_part lpad rpad",
}
_KINDS = {name: kind for kind, names in _RESULTS.items() for name in names.split()}
_ISO = {"%Y": ("", ""), "%m": ("-", "1"), "%d": ("-", "1"), "%H": (" ", "0"), "%M": (":", "00"), "%S": (":", "00")}
"""What stands before each part of a time, and for it if it is missing."""


def call(dialect: Dialect, name: str, arguments: Sequence[Sql]) -> Sql:
    name = _SYNONYMS.get(name, name)
    if name in PARTS:
        return times.part(dialect, name, arguments[0])
    if name in _BUILT:
        return _BUILT[name](dialect, name, arguments)
    if name not in _KINDS:
        raise dialect.refusal(f"{name}()")
    return dialect.write(name, _KINDS[name], *arguments)


def pattern(dialect: Dialect, given: Sql, options: Sequence[Sql] = (), form: str = "{}") -> Sql:
    flags = (options[0].literal if options else "") or ""
    if given.literal is None or (options and options[0].literal is None) or set(flags) - set("cgi"):
        raise dialect.refusal("a regular expression that is not written out, or has options other than i and g,")
    text = given.literal.removeprefix("(?i)")
    ignores_case = "i" in flags or text != given.literal
    if (written := dialect.pattern("(?i)" * ignores_case + form.format(text))) is None:
        raise dialect.refusal("a regular expression with a lazy quantifier, inner flags or a Unicode class")
    return dialect.string(written)


def like(dialect: Dialect, subject: Sql, wanted: Sql, escape: Sql | None, *, ignores_case: bool) -> Sql:
    if ignores_case:
        subject, wanted = (dialect.write("lower", "text", each) for each in (subject, wanted))
    name = "like escaped" if escape and "like escaped" in dialect.templates else "like pattern"
    return dialect.write(name, "boolean", subject, wanted, escape or dialect.string(""))


def _rounded(dialect: Dialect, name: str, arguments: Sequence[Sql]) -> Sql:
    value = arguments[0]
    if value.kind in WHOLE and name != "abs" and len(arguments) == 1:
        return value
    return dialect.write(name, "wide" if value.kind in WHOLE and name != "abs" else value.kind, *arguments)


def _either(dialect: Dialect, name: str, arguments: Sequence[Sql]) -> Sql:
    if len(arguments) == 1:
        return arguments[0]
    ordered = arguments if name == "coalesce" else [in_order(dialect, each) for each in arguments]
    return dialect.write(name, widest(arguments), *ordered)


def _nullif(dialect: Dialect, name: str, arguments: Sequence[Sql]) -> Sql:
    value, other = arguments
    if value.kind == "double" and other.literal == "nan":
        return dialect.write("unless NaN", "double", value)
    return dialect.write(name, value.kind, *arguments)


def _substring(dialect: Dialect, name: str, arguments: Sequence[Sql]) -> Sql:
    if len(arguments) > 2 and (arguments[2].literal or "").startswith("-"):
        raise dialect.refusal("substring() with a negative length")
    is_plain = all((each.literal or "0").isdigit() and int(each.literal or 0) for each in arguments[1:])
    return dialect.write("plain substring" if is_plain else name, "text", *arguments)


def _matches(dialect: Dialect, name: str, arguments: Sequence[Sql]) -> Sql:
    form = "^(?:{})$" if name == "regexp_full_match" else "{}"
    return dialect.write("regexp_matches", "boolean", arguments[0], pattern(dialect, arguments[1], arguments[2:], form))


def _extracted(dialect: Dialect, name: str, arguments: Sequence[Sql]) -> Sql:
    group = arguments[2] if len(arguments) > 2 else number("0")
    return dialect.write(name, "text", arguments[0], pattern(dialect, arguments[1], arguments[3:]), group)


def _replaced(dialect: Dialect, name: str, arguments: Sequence[Sql]) -> Sql:
    text, wanted, new, *options = arguments
    if re.search(r"\$|\\(?![1-9])", new.literal or ""):
        raise dialect.refusal("a replacement with $, or with \\ before anything but a group's number,")
    written = re.sub(r"\\(\d)", lambda m: dialect.write("group reference", "text", n=m[1]).text, new.literal or "")
    is_global = bool(options) and "g" in (options[0].literal or "")
    if not is_global and "replace first" not in dialect.templates:
        raise dialect.refusal("regexp_replace() without the option g")
    replacing = "replace all" if is_global else "replace first"
    return dialect.write(replacing, "text", text, pattern(dialect, wanted, options), dialect.string(written))


def _fingerprint(dialect: Dialect, name: str, arguments: Sequence[Sql]) -> Sql:
    """hash(), which is only ever compared with itself."""
    texts = (f"coalesce('=' || {cast(dialect, each, 'text').atom}, '')" for each in arguments)
    return Sql(" || chr(31) || ".join(texts), "text", is_atom=False)


def _concatenated(dialect: Dialect, name: str, arguments: Sequence[Sql]) -> Sql:
    return dialect.write(name, "text", *(cast(dialect, each, "text") for each in arguments))


def _unit(argument: Sql) -> str:
    assert argument.literal is not None
    return argument.literal


def _parsed_time(dialect: Dialect, name: str, arguments: Sequence[Sql]) -> Sql:
    """strptime(), by putting the numbers in ISO's order."""
    pieces = times.DIRECTIVE.findall(_unit(arguments[1]))
    directives = [piece for piece in pieces if piece.startswith("%")]
    if "%Y" not in directives or not set(directives) <= _ISO.keys():
        raise dialect.refusal("strptime() with any but %Y and the directives %m, %d, %H, %M and %S")
    digits = {piece: r"(\d{4})" if piece == "%Y" else r"(\d\d?)" for piece in directives}
    layout = dialect.string(f"^{''.join(digits.get(piece) or re.escape(piece) for piece in pieces)}$")
    iso = "".join(
        before + (f"\\{directives.index(piece) + 1}" if piece in directives else missing)
        for piece, (before, missing) in _ISO.items()
    )
    text = _replaced(dialect, name, [arguments[0], layout, dialect.string(iso), dialect.string("g")])
    fits = _matches(dialect, name, [arguments[0], layout])
    return Sql(f"CASE WHEN {fits.text} THEN {cast(dialect, text, 'timestamp').text} END", "timestamp")


def _made_date(dialect: Dialect, name: str, arguments: Sequence[Sql]) -> Sql:
    parts = " || '-' || ".join(cast(dialect, each, "text").atom for each in arguments)
    return cast(dialect, Sql(parts, "text", is_atom=False), "date")


_BUILT: dict[str, Callable[[Dialect, str, Sequence[Sql]], Sql]] = {
    **dict.fromkeys(("abs", "floor", "ceil", "round", "trunc"), _rounded),
    **dict.fromkeys(("coalesce", "greatest", "least"), _either),
    **dict.fromkeys(("regexp_matches", "regexp_full_match"), _matches),
    **dict.fromkeys(("concat", "concat_ws"), _concatenated),
    "nullif": _nullif,
    "substring": _substring,
    "regexp_extract": _extracted,
    "regexp_replace": _replaced,
    "strptime": _parsed_time,
    "hash": _fingerprint,
    "make_date": _made_date,
    "printf": lambda dialect, _, given: dialect.write("15 digits", "decimal", given[1]),
    "to_seconds": lambda dialect, _, given: Sql("", "other", spans=((given[0], "second"),)),
    "epoch": lambda dialect, _, given: times.epoch(dialect, given[0]),
    "last_day": lambda dialect, _, given: times.last_day(dialect, given[0]),
    "dayname": lambda dialect, _, given: times.formatted(dialect, given[0], "%A"),
    "monthname": lambda dialect, _, given: times.formatted(dialect, given[0], "%B"),
    "strftime": lambda dialect, _, given: times.formatted(dialect, given[0], _unit(given[1])),
    "date_trunc": lambda dialect, _, given: times.truncated(dialect, _unit(given[0]), given[1]),
    "date_diff": lambda dialect, _, given: times.boundaries_between(dialect, _unit(given[0]), *given[1:]),
    "date_sub": lambda dialect, _, given: times.whole_between(dialect, _unit(given[0]), *given[1:]),
}
