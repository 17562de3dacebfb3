"""What differs between engines, as data. A further engine is one more module that fills in a `Dialect`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from sqlglot import exp

from tabletrace.plans.errors import StepError

Kind = Literal[
    "null",
    "boolean",
    "small",
    "integer",
    "wide",
    "decimal",
    "double",
    "date",
    "timestamp",
    "instant",
    "month",
    "text",
    "stored text",
    "other",
]
"""A value's type. `small` has 32 bits, `integer` 64 and `wide` more. An `instant` is a timestamp with a zone.

A `month` is its first day, which is written as text only where it is read. `stored text` is trimmed only there.
"""

WHOLE: tuple[Kind, ...] = ("small", "integer", "wide")
NUMERIC: tuple[Kind, ...] = (*WHOLE, "decimal", "double")

_HOLE = re.compile(r"\$([0-9a-z*])")


@dataclass(frozen=True)
class Sql:
    """A translated expression."""

    text: str
    kind: Kind
    is_atom: bool = True
    literal: str | None = None
    instant: str | None = None
    """For a timestamp in UTC, the instant that it was read from."""
    stored: str | None = None
    """For trimmed text, the cell that it was read from."""
    floor: "tuple[str, Sql] | None" = None
    """For the first day of a period, the period's unit and the time that falls in it."""
    month: "Sql | None" = None
    """For a month as text, its first day, which is quicker to group by."""
    spans: "tuple[tuple[Sql, str], ...]" = ()
    """For an interval, its amounts and their units."""

    @property
    def atom(self) -> str:
        return self.text if self.is_atom else f"({self.text})"


@dataclass(frozen=True)
class Dialect:
    title: str
    name: str
    """sqlglot's, which writes its names, literals, operators and orderings."""
    templates: Mapping[str, str]
    """By the name of a DuckDB function or of an operation, SQL that gives what DuckDB does. What has none is refused.

    `name kind` is for a first argument of that kind, and `name/3` for three arguments. `$0` is the first argument,
    and `$*` all of them. In an aggregate, `$d` is its DISTINCT, `$o` its ORDER BY, and `$f` its FILTER or its window.
    """
    types: Mapping[str, tuple[Kind, str]]
    """By a column's type, its kind and the SQL that reads it. `""` is for every other type."""
    time_formats: Mapping[str, str]
    """By a directive of strftime, the pattern for the template `strftime`."""
    pattern: Callable[[str], str | None]
    """A regular expression of RE2 in the engine's syntax, if it can be had."""
    longest_name: int
    """In bytes."""
    lacks: frozenset[str] = frozenset()
    """The syntax that it has none for, as it is called in a refusal."""

    def refusal(self, what: str) -> StepError:
        return StepError(f"{what} is not available on a live {self.title} dataset; an imported dataset has it")

    def require(self, syntax: str) -> None:
        if syntax in self.lacks:
            raise self.refusal(syntax)

    def template(self, name: str, *arguments: Sql) -> str:
        kind = arguments[0].kind if arguments else ""
        for key in (f"{name}/{len(arguments)} {kind}", f"{name} {kind}", f"{name}/{len(arguments)}", name):
            if key in self.templates:
                return self.templates[key]
        raise self.refusal(name if " " in name else f"{name}()")

    def write(self, name: str, kind: Kind, *arguments: Sql, **clauses: str) -> Sql:
        return Sql(filled(self.template(name, *arguments), *arguments, **clauses), kind)

    def string(self, text: str) -> Sql:
        return Sql(exp.Literal.string(text).sql(self.name), "text", literal=text)

    def quoted(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.name)


def filled(template: str, *arguments: Sql, **clauses: str) -> str:
    """In one pass, so that nothing in an argument is taken for a hole."""

    def fill(hole: re.Match[str]) -> str:
        if not hole[1].isdigit():
            return ", ".join(each.text for each in arguments) if hole[1] == "*" else clauses.get(hole[1], "")
        before, after = template[: hole.start()], template[hole.end() :]
        stands_alone = before.endswith(("(", ", ", "$d")) and after.startswith((")", ",", " AS "))
        return arguments[int(hole[1])].text if stands_alone else arguments[int(hole[1])].atom

    return _HOLE.sub(fill, template)


def _same(names: str) -> dict[str, str]:
    return {name: f"{name}($*)" for name in names.split()}


def _of_doubles(names: str, count: int = 1) -> dict[str, str]:
    arguments = ", ".join(f"CAST(${place} AS DOUBLE PRECISION)" for place in range(count))
    return {name: f"{name}($d{arguments})$f" for name in names.split()}


_X, _Y = (f"CAST(${place} AS DOUBLE PRECISION)" for place in (0, 1))
_START = "(CASE WHEN $1 < 0 THEN length($0) + $1 + 1 ELSE $1 END)"
_FROM = f"(CASE WHEN {_START} < 1 THEN 1 ELSE {_START} END)"
_LENGTH = f"({_START} + $2 - {_FROM})"

_HEAD = "CAST(CAST($0 AS REAL) AS DOUBLE PRECISION)"
_SCALED = "($0 * power(10, $1))"
_ERROR = f"({_HEAD} * power(10, $1) - {_SCALED} + ($0 - {_HEAD}) * power(10, $1))"
"""What the product lost, exactly (Dekker, 1971). The double 2.675 is under that number, and times 100 it is 267.5."""

STANDARD: dict[str, str] = {
    **_same("abs floor ceil coalesce nullif length reverse replace strpos starts_with lpad rpad trim ltrim rtrim"),
    **{"trim/2": "trim(BOTH $1 FROM $0)", "ltrim/2": "trim(LEADING $1 FROM $0)"},
    **{"rtrim/2": "trim(TRAILING $1 FROM $0)", "contains": "(strpos($0, $1) > 0)"},
    "ends_with": "starts_with(reverse($0), reverse($1))",
    "substring/2": f"substr($0, {_FROM})",
    "substring/3": f"substr($0, {_FROM}, CASE WHEN {_LENGTH} < 0 THEN 0 ELSE {_LENGTH} END)",
    "plain substring": "substr($*)",
    "round/2 double": f"(sign($0) * CASE WHEN abs({_SCALED}) - floor(abs({_SCALED})) <> 0.5 THEN round(abs({_SCALED})) "
    f"WHEN sign($0) * {_ERROR} < 0 THEN floor(abs({_SCALED})) ELSE ceil(abs({_SCALED})) END / power(10, $1))",
    "trunc/2 double": f"(sign($0) * floor(abs({_SCALED})) / power(10, $1))",
    "sign": "CAST(sign($0) AS INTEGER)",
    **_of_doubles("cbrt exp stddev stddev_pop variance var_pop"),
    **_of_doubles("corr covar_samp covar_pop regr_slope regr_intercept", 2),
    "sqrt": f"sqrt(CASE WHEN $0 >= 0 THEN {_X} END)",
    "ln": f"ln(CASE WHEN $0 > 0 THEN {_X} END)",
    "log10": f"log10(CASE WHEN $0 > 0 THEN {_X} END)",
    "log/1": f"log10(CASE WHEN $0 > 0 THEN {_X} END)",
    "log2": f"(ln(CASE WHEN $0 > 0 THEN {_X} END) / ln(CAST(2 AS DOUBLE PRECISION)))",
    "log/2": f"(log10(CASE WHEN $1 > 0 THEN {_Y} END) / log10(CASE WHEN $0 > 0 AND $0 <> 1 THEN {_X} END))",
    "power": f"power(CASE WHEN $0 > 0 OR ($0 = 0 AND $1 >= 0) OR ($0 < 0 AND $1 = floor($1)) THEN {_X} END, {_Y})",
    "strlen": "octet_length($0)",
    "whole division": "($0 / $1)",
    "whole division wide": "CAST(($0 - $0 % $1) / $1 AS DECIMAL(38, 0))",
    "the remainder": "($0 % $1)",
    **{name: f"{name}($d$*)$f" for name in ("count", "sum", "min", "max", "bool_and", "bool_or")},
    **{name: f"{name}($*)$f" for name in ("rank", "dense_rank", "percent_rank", "cume_dist", "row_number", "ntile")},
    **{name: f"{name}($*)$f" for name in ("lag", "lead", "first_value", "last_value", "nth_value")},
    "as text": "CAST($0 AS VARCHAR)",
    "as small": "CAST($0 AS INTEGER)",
    "as integer": "CAST($0 AS BIGINT)",
    "as wide": "CAST($0 AS DECIMAL(38, 0))",
    "as double": "CAST($0 AS DOUBLE PRECISION)",
    "as decimal": "CAST($0 AS DECIMAL(38, $s))",
    "as date": "CAST($0 AS DATE)",
    "as boolean": "($0 <> 0)",
    "as boolean null": "CAST($0 AS BOOLEAN)",
    "as boolean text": "(CASE WHEN lower($0) IN ('true', 't', 'yes', 'y', '1') THEN TRUE "
    "WHEN lower($0) IN ('false', 'f', 'no', 'n', '0') THEN FALSE END)",
}
"""The templates that most engines share."""
