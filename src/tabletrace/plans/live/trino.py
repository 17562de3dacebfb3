"""Trino's SQL."""

from tabletrace.plans.live.dialect import STANDARD, Dialect, Kind
from tabletrace.tables.kinds.kind import SPACES

_SPACES = "U&'" + "".join(f"\\{ord(space):04X}" for space in SPACES) + "'"
_PRESENT = "filter(ARRAY[$*], item -> item IS NOT NULL)"
_SORTED = "array_sort(array_agg($0)$f)"
_PLACE = "((count($0)$f - 1) * CAST($1 AS DOUBLE))"
_BELOW, _ABOVE = (
    f"CAST(element_at({_SORTED}, greatest(CAST({end}({_PLACE}) AS BIGINT) + 1, 1)) AS DOUBLE)"
    for end in ("floor", "ceil")
)
_EVEN = "(CASE WHEN abs($0 - truncate($0)) = 0.5 THEN 2 * round($0 / 2) ELSE $0 END)"
_PARTS = {"isoyear": "year_of_week", "isodow": "day_of_week", "dayofyear": "day_of_year"} | {
    part: part for part in ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
}

_TEMPLATES = STANDARD | {
    "in order": "$0",
    "in UTC": "CAST($0 AT TIME ZONE 'UTC' AS TIMESTAMP(6))",
    "instant literal": "TIMESTAMP '$t UTC'",
    "same keys": "$0 IS NOT DISTINCT FROM $1",
    "numbers from zero": "UNNEST(sequence(0, $0 - 1))",
    "computed once": "",
    "written out": "",
    **dict.fromkeys(("error", "error of a group"), "fail($0)"),
    "cleaned text": f"nullif(normalize(replace(trim(BOTH {_SPACES} FROM $0), U&'\\00A0', ' '), NFC), '')",
    **dict.fromkeys(("is untidy", "may be padded"), r"(NOT regexp_like($0, '\A[!-~]([ -~]*[!-~])?\z'))"),
    "opens plainly": "$0 BETWEEN '!' AND '~'",
    "cleaned decimal": "(CASE WHEN is_finite($0) THEN $0 END)",
    "cleaned time": "$0",
    "some rows": "(random() < $0)",
    "like pattern": "($0 LIKE $1)",
    "like escaped": "($0 LIKE $1 ESCAPE $2)",
    **{name: f"{name}($*)" for name in ("lower", "concat_ws", "translate", "round")},
    "upper": "upper(replace($0, 'ß', 'ẞ'))",
    "strlen": "length(to_utf8($0))",
    "strip_accents": r"normalize(regexp_replace(normalize($0, NFD), '\p{M}'), NFC)",
    "greatest": f"array_max({_PRESENT})",
    "least": f"array_min({_PRESENT})",
    "concat": "concat_ws('', $*)",
    "md5": "lower(to_hex(md5(to_utf8($0))))",
    "left": "substr($0, 1, CASE WHEN $1 < 0 THEN length($0) + $1 ELSE $1 END)",
    "right": "substr($0, CASE WHEN $1 < 0 THEN 1 - $1 ELSE greatest(length($0) - $1, 0) + 1 END)",
    "split_part": "(CASE WHEN $2 IS NOT NULL THEN "
    "coalesce(element_at(split($0, $1), nullif($2, 0)), substr($0, 1, 0)) END)",
    "nth piece": "element_at(split($0, $1), $2)",
    "nth match": "element_at(regexp_extract_all($0, $1), $2)",
    "list_position": "nullif(array_position(ARRAY[$l], $0), 0)",
    "regexp_matches": "regexp_like($0, $1)",
    "regexp_extract": "coalesce(regexp_extract($0, $1, $2), substr($0, 1, 0))",
    "replace all": "regexp_replace($0, $1, $2)",
    "group reference": "$$n",
    "trunc/1": "truncate($0)",
    "trunc/2": "truncate(CAST($0 AS DECIMAL(38, 10)), $1)",
    "isfinite": "is_finite($0)",
    "unless NaN": "(CASE WHEN NOT is_nan($0) THEN $0 END)",
    "15 digits": "CAST(format('%.14e', coalesce($0, 0)) AS DOUBLE) + 0 * $0",
    "as timestamp": "CAST($0 AS TIMESTAMP(6))",
    "as small double": f"CAST({_EVEN} AS INTEGER)",
    "as integer double": f"CAST({_EVEN} AS BIGINT)",
    "as text double": "(CASE WHEN $0 = truncate($0) THEN format('%.1f', $0) "
    "ELSE rtrim(CAST(CAST(CAST($0 AS VARCHAR) AS DECIMAL(38, 20)) AS VARCHAR), '0') END)",
    "as text timestamp": r"regexp_replace(CAST(CAST($0 AS TIMESTAMP(6)) AS VARCHAR), '\.?0{1,6}$')",
    "as decimal text": "TRY_CAST(trim($0) AS DECIMAL(38, $s))",
    "as double text": "TRY_CAST(trim($0) AS DOUBLE)",
    "as date text": r"TRY_CAST(regexp_extract($0, '^\s*(\d{1,4}-\d\d?-\d\d?)([ T].*)?$', 1) AS DATE)",
    "as timestamp text": "TRY_CAST(replace(trim($0), 'T', ' ') AS TIMESTAMP(6))",
    **{name: f"{part}($0)" for name, part in _PARTS.items()},
    **{"dayofweek": "(day_of_week($0) % 7)", "decade": "(year($0) / 10)", "century": "((year($0) + 99) / 100)"},
    "date_trunc": "date_trunc($0, $1)",
    "epoch": "to_unixtime(with_timezone($0, 'UTC'))",
    "days between": "date_diff('day', $0, $1)",
    "seconds between": "(date_diff('millisecond', $0, $1) / 1e3)",
    "days later": "date_add('day', $1, $0)",
    "time later": "date_add('$u', $1, $0)",
    # date_add() takes an amount of only 32 bits.
    "seconds later": "date_add('millisecond', CAST(1000 * $1 AS BIGINT) % 86400000, "
    "date_add('day', CAST(1000 * $1 AS BIGINT) / 86400000, $0))",
    "change of zone": "CAST(at_timezone(with_timezone($0, $1), $2) AS TIMESTAMP(6))",
    "strftime": "date_format($0, $1)",
    "text in a format": "$t",
    # The average of decimals would be rounded to their scale.
    "avg": "(CAST(sum($d$0)$f AS DOUBLE) / count($d$0)$f)",
    "first": "element_at(array_agg($0$o)$f, 1)",
    "last": "element_at(array_agg($0$o)$f, -1)",
    # Trino's own percentiles are approximate. A sorted array has its nulls last.
    "quantile_cont": f"({_BELOW} + ({_PLACE} - floor({_PLACE})) * ({_ABOVE} - {_BELOW}))",
    "quantile_disc": f"element_at({_SORTED}, greatest(CAST(ceil(count($0)$f * $1) AS BIGINT), 1))",
}

_TYPES: dict[str, tuple[Kind, str]] = {
    **dict.fromkeys(("tinyint", "smallint"), ("small", "CAST($0 AS INTEGER)")),
    **dict.fromkeys(("uuid", "ipaddress"), ("text", "CAST($0 AS VARCHAR)")),
    "integer": ("small", "$0"),
    "bigint": ("integer", "$0"),
    "decimal": ("decimal", "$0"),
    "whole decimal": ("wide", "$0"),
    "real": ("double", "CAST(CAST($0 AS VARCHAR) AS DOUBLE)"),
    "double": ("double", "$0"),
    "boolean": ("boolean", "$0"),
    "date": ("date", "$0"),
    "timestamp": ("timestamp", "$0"),
    "timestamp with time zone": ("instant", "$0"),
    "time": ("decimal", "CAST(date_diff('millisecond', TIME '00:00:00', $0) * 0.001 AS DECIMAL(18, 6))"),
    "varchar": ("text", "$0"),
    "char": ("text", "rtrim(CAST($0 AS VARCHAR))"),
    "": ("text", "json_format(CAST($0 AS JSON))"),
}

_TIME_FORMATS = {
    **{"%Y": "%Y", "%y": "%y", "%m": "%m", "%-m": "%c", "%d": "%d", "%-d": "%e", "%j": "%j"},
    **{"%B": "%M", "%b": "%b", "%A": "%W", "%a": "%a", "%G": "%x", "%V": "%v"},
    **{"%H": "%H", "%I": "%h", "%M": "%i", "%S": "%s", "%p": "%p"},
}

TRINO = Dialect("Trino", "trino", _TEMPLATES, _TYPES, _TIME_FORMATS, lambda pattern: pattern, longest_name=1000)
