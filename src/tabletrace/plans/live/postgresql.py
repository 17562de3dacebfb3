"""PostgreSQL's SQL, from version 15."""

import re

from tabletrace.plans.live.dialect import STANDARD, Dialect, Kind
from tabletrace.tables.kinds.kind import SPACES

_DAY = r"'^\s*0*[1-9]\d{0,3}-(0?[1-9]|1[0-2])-(0?[1-9]|[12]\d|3[01])([ T].*)?$'"
_YEAR, _MONTH, _DAY_OF_MONTH = (f"CAST(regexp_substr($0, '[0-9]+', 1, {place}) AS INTEGER)" for place in (1, 2, 3))
_DATE = f"(make_date({_YEAR}, {_MONTH}, 1) + {_DAY_OF_MONTH} - 1)"
_IF_A_DAY = f"(CASE WHEN $0 ~ {_DAY} THEN CASE WHEN date_part('day', {_DATE}) = {_DAY_OF_MONTH} THEN {{}} END END)"
_CLOCK = r"regexp_substr($0, '(?<=[ T])([01]?\d|2[0-3]):[0-5]?\d(:[0-5]?\d(\.\d+)?)?')"
_SPACES = "U&'" + "".join(f"\\{ord(space):04X}" for space in SPACES) + "'"
_IS_PLAIN = "ascii($0) > 32 AND ascii(right($0, 1)) > 32 AND octet_length($0) = length($0)"
_CLEANED = f"nullif(normalize(translate(btrim($0, {_SPACES}), U&'\\00A0', ' '), NFC), '')"
_PARTS = {"dayofweek": "dow", "dayofyear": "doy"} | {
    part: part for part in ("year", "quarter", "month", "week", "day", "decade", "century", "isoyear", "isodow")
}

_TEMPLATES = STANDARD | {
    "in order": '$0 COLLATE "C"',
    "in UTC": "($0 AT TIME ZONE 'UTC')",
    "instant literal": "TIMESTAMPTZ '$t+00'",
    # Unlike IS NOT DISTINCT FROM, it can be hashed, so a join on it is not a nested loop.
    "same keys": "ARRAY[$0] = ARRAY[$1]",
    "numbers from zero": "LATERAL generate_series(0, $0 - 1)",
    "computed once": "MATERIALIZED ",
    "written out": "NOT MATERIALIZED ",
    "error": "CAST($0 || left(CAST(random() AS TEXT), 0) AS INTEGER)",
    # With random() in it, the groups would be made on one core.
    "error of a group": "CAST($0 || count(*) AS INTEGER)",
    "cleaned text": f"(CASE WHEN {_IS_PLAIN} THEN $0 ELSE {_CLEANED} END)",
    "may be padded": f"NOT ({_IS_PLAIN})",
    "opens plainly": "ascii($0) BETWEEN 33 AND 126",
    "is untidy": "($0 COLLATE \"C\" !~ '^[!-~]([ -~]*[!-~])?$')",
    "cleaned decimal": "(CASE WHEN abs($0) < 'Infinity' THEN $0 END)",
    "cleaned time": "(CASE WHEN isfinite($0) THEN $0 END)",
    "some rows": "(random() < $0)",
    "like pattern": "($0 LIKE $1 ESCAPE $2)",
    "lower": '(lower($0 COLLATE "und-x-icu") COLLATE "C")',
    "upper": "(upper(replace($0, 'ß', 'ẞ') COLLATE \"und-x-icu\") COLLATE \"C\")",
    "strip_accents": r"normalize(regexp_replace(normalize($0, NFD), '[\u0300-\u036f]', '', 'g'), NFC)",
    **{name: f"{name}($*)" for name in ("greatest", "least", "concat", "concat_ws", "md5", "translate")},
    **{name: f"{name}($*)" for name in ("left", "right", "round", "trunc")},
    "split_part": "(CASE WHEN $2 = 0 THEN left($0, 0) ELSE split_part($0, $1, $2) END)",
    "nth piece": "(CASE WHEN abs($2) <= cardinality(string_to_array($0, $1)) THEN split_part($0, $1, $2) END)",
    "nth match": 'regexp_substr($0 COLLATE "C", $1, 1, $2)',
    "list_position": "array_position(ARRAY[$l], CAST($0 AS TEXT))",
    "regexp_matches": '($0 COLLATE "C" ~ $1)',
    "regexp_extract": "coalesce(regexp_substr($0 COLLATE \"C\", $1, 1, 1, '', $2), left($0, 0))",
    "replace first": 'regexp_replace($0 COLLATE "C", $1, $2)',
    "replace all": "regexp_replace($0 COLLATE \"C\", $1, $2, 'g')",
    "group reference": "\\$n",
    # PostgreSQL rounds half a double to even.
    "round/1 double": "(CASE WHEN abs($0 - trunc($0)) = 0.5 THEN trunc($0) + sign($0) ELSE round($0) END)",
    "the remainder double": "($0 - $1 * trunc($0 / $1))",
    "isfinite": "(abs($0) < 'Infinity')",
    "unless NaN": "nullif($0, 'NaN')",
    "15 digits": "CAST($0 AS NUMERIC)",
    "as timestamp": "CAST($0 AS TIMESTAMP)",
    "as text double": r"regexp_replace(CAST($0 AS TEXT), '^-?\d+$', '\&.0')",
    "as decimal text": r"(CASE WHEN $0 ~ '^\s*[-+]?(\d{1,20}\.?\d*|\.\d+)([eE][-+]?\d)?\s*$' "
    "THEN round(CAST(btrim($0) AS NUMERIC), $s) END)",
    "as double text": r"(CASE WHEN $0 ~ '^\s*[-+]?(\d{1,99}\.?\d*|\.\d+)([eE][-+]?\d\d?)?\s*$' "
    "THEN CAST(btrim($0) AS DOUBLE PRECISION) END)",
    "as date text": _IF_A_DAY.replace("{}", _DATE),
    "as timestamp text": _IF_A_DAY.replace("{}", f"{_DATE} + coalesce(CAST({_CLOCK} AS TIME), TIME '00:00')"),
    **{name: f"CAST(date_part('{part}', $0) AS BIGINT)" for name, part in _PARTS.items()},
    **{part: f"CAST(floor(date_part('{part}', $0)) AS BIGINT)" for part in ("hour", "minute", "second")},
    "date_trunc": "date_trunc($0, $1)",
    "epoch": "date_part('epoch', $0)",
    "days between": "($1 - $0)",
    "seconds between": "date_part('epoch', $1 - $0)",
    "days later": "($0 + $1)",
    "time later": "($0 + $1 * INTERVAL '1 $u')",
    "change of zone": "(($0 AT TIME ZONE $1) AT TIME ZONE $2)",
    "strftime": "to_char($0, $1)",
    "text in a format": '"$t"',
    "avg": "CAST(avg($d$0)$f AS DOUBLE PRECISION)",
    "min boolean": "bool_and($0)$f",
    "max boolean": "bool_or($0)$f",
    "regr_r2": "regr_r2($*)$f",
    "first": "(array_agg($0$o)$f)[1]",
    "last": "(array_agg($0$o)$f)[count(*)$f]",
    "quantile_cont": "percentile_cont($1) WITHIN GROUP (ORDER BY $0)$f",
    "quantile_disc": "percentile_disc($1) WITHIN GROUP (ORDER BY $0)$f",
}

_TYPES: dict[str, tuple[Kind, str]] = {
    **dict.fromkeys(("int2", "int4"), ("small", "$0")),
    **dict.fromkeys(("text", "varchar"), ("text", "$0")),
    **dict.fromkeys(("time", "interval"), ("decimal", "extract(EPOCH FROM $0)")),
    "int8": ("integer", "$0"),
    "oid": ("integer", "CAST($0 AS BIGINT)"),
    "numeric": ("decimal", "$0"),
    "whole decimal": ("wide", "$0"),
    "money": ("decimal", "CAST($0 AS NUMERIC)"),
    "float4": ("double", "CAST(CAST($0 AS TEXT) AS DOUBLE PRECISION)"),
    "float8": ("double", "$0"),
    "bool": ("boolean", "$0"),
    "date": ("date", "$0"),
    "timestamp": ("timestamp", "$0"),
    "timestamptz": ("instant", "$0"),
    "": ("text", "CAST($0 AS TEXT)"),
}

_TIME_FORMATS = {
    **{"%Y": "YYYY", "%y": "YY", "%m": "MM", "%-m": "FMMM", "%d": "DD", "%-d": "FMDD", "%j": "DDD"},
    **{"%B": "FMMonth", "%b": "Mon", "%A": "FMDay", "%a": "Dy", "%G": "IYYY", "%V": "IW", "%u": "ID"},
    **{"%H": "HH24", "%I": "HH12", "%M": "MI", "%S": "SS", "%p": "AM"},
}


def _pattern(pattern: str) -> str | None:
    """PostgreSQL takes the longest match where RE2 takes the first, so it cannot have a lazy quantifier."""
    plain = re.sub(r"\\x\{\w+\}|\\[^pPQCz]", "x", pattern)
    if re.search(r"\\|[*+?}]\?|(?<!^)\(\?[^:]|^\(\?(?!:|i\))", plain):
        return None
    escapes = {r"\b": r"\y", r"\B": r"\Y"}
    return re.sub(
        r"\\x\{([0-9a-fA-F]{1,4})\}|\\.", lambda m: rf"\u{m[1]:0>4}" if m[1] else escapes.get(m[0], m[0]), pattern
    )


POSTGRESQL = Dialect(
    "PostgreSQL",
    "postgres",
    _TEMPLATES,
    _TYPES,
    _TIME_FORMATS,
    _pattern,
    longest_name=63,
    lacks=frozenset({"IGNORE NULLS", "a quantile over a window", "a full join with no equal keys"}),
)
