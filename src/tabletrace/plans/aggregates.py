"""Functions over many rows: aggregates, and those that only a window may call."""

from dataclasses import dataclass, replace
from decimal import Decimal

from tabletrace.plans.comparisons import connect, unified
from tabletrace.plans.errors import StepError
from tabletrace.plans.functions import check_arity
from tabletrace.plans.terms import (
    MOMENTS,
    Binding,
    CheckedExpression,
    as_condition,
    as_number,
    check_orderable,
    computed,
    condition,
    in_utc,
    rewritten,
    unitless,
    whole_literal,
)

SYNONYMS = {
    **{"mean": "avg", "average": "avg", "countif": "count_if", "any_value": "first", "arbitrary": "first"},
    **{"argmax": "arg_max", "max_by": "arg_max", "argmin": "arg_min", "min_by": "arg_min", "every": "bool_and"},
    **{"quantile": "quantile_disc", "percentile_cont": "quantile_cont", "percentile_disc": "quantile_disc"},
    **{"stddev_samp": "stddev", "stdev": "stddev", "var_samp": "variance"},
}
_SPREADS = ("stddev", "stddev_pop", "variance", "var_pop")
_PAIRS = ("corr", "covar_samp", "covar_pop", "regr_slope", "regr_intercept", "regr_r2")
_PICKS = ("min", "max", "arg_min", "arg_max", "first", "last", "mode")
AGGREGATES = frozenset(
    {"count", "count_if", "sum", "avg", "product", "median", "quantile_cont", "quantile_disc", "bool_and", "bool_or"}
    | {*_SPREADS, *_PAIRS, *_PICKS}
)
UNMOVED_BY_REPEATS = frozenset({*_PICKS, "bool_and", "bool_or"} - {"mode"})
RANKINGS = frozenset({"rank", "dense_rank", "percent_rank", "cume_dist"})
WINDOW_FUNCTIONS = RANKINGS | {"row_number", "ntile", "lag", "lead", "first_value", "last_value", "nth_value"}


@dataclass(frozen=True)
class AggregateCall:
    """One call of an aggregate or a window function."""

    name: str
    arguments: tuple[CheckedExpression, ...]
    order: str
    """The rows' order, for functions whose result depends on it."""
    distinct: bool = False
    only: CheckedExpression | None = None
    """The condition of its FILTER."""
    over: str = ""
    """Its window, from ` OVER`."""
    partition: tuple[str, ...] = ()
    ignore_nulls: bool = False
    ranked_by: CheckedExpression | None = None
    """For a rank or a row number, the first key of its window's order."""
    measures: tuple[str, ...] = ()
    """The named measures that it is a part of, outermost first."""

    def sql(self, function: str, inside: str, also: CheckedExpression | None = None) -> str:
        conditions = [term for term in (self.only, also) if term]
        only = f" FILTER (WHERE {connect(conditions, 'AND').sql})" if conditions else ""
        return f"{function}({'DISTINCT ' * self.distinct}{inside}){only}{self.over}"

    @property
    def operands(self) -> list[CheckedExpression]:
        return [*self.arguments, *([self.only] if self.only else [])]


def aggregate(call: AggregateCall) -> CheckedExpression:
    if call.name in ("count", "count_if"):
        return _count(call)
    two = call.name in ("arg_min", "arg_max", "quantile_cont", "quantile_disc", *_PAIRS)
    if call.name in ("min", "max") and len(call.arguments) > 1:
        raise StepError(f"{call.name}() takes 1 argument; to compare columns within a row, use least() or greatest()")
    check_arity(call.name, len(call.arguments), 1 + two, 1 + two)
    if call.name.endswith(("min", "max")):
        check_orderable(call.arguments[-1])
    if call.name in _PICKS:
        return _pick(replace(call, distinct=False))
    if call.name in ("bool_and", "bool_or"):
        test = as_condition(call.arguments[0], f"{call.name}()")
        return condition(call.sql(call.name, test.sql), call.operands, Binding.ATOM)
    if call.name == "median" or call.name.startswith("quantile"):
        return _quantile(call)
    numbers = [as_number(term, f"{call.name}()") for term in call.arguments]
    first = numbers[0]
    # fsum and favg add with compensation, so a million doubles lose no digits that are shown.
    function = f"f{call.name}" if call.name in ("sum", "avg") and first.is_double else call.name
    sql = call.sql(function, ", ".join(number.sql for number in numbers))
    if call.name in (*_PAIRS, "product"):
        return unitless(computed(f"nullif({sql}, 'nan')", "decimal", numbers, scale=None))
    if call.name in ("variance", "var_pop"):
        return unitless(computed(sql, "decimal", numbers, scale=None))
    of_rows = call.arguments[0].type == "boolean" or first.is_count
    if call.name == "sum":
        return replace(rewritten(first, sql), digits=38, is_label=False, is_count=of_rows, is_ratio=False)
    mean = computed(sql, "duration" if first.type == "duration" else "decimal", numbers, unit=first.unit, scale=None)
    is_rate = call.name == "avg" and (call.arguments[0].type == "boolean" or first.is_ratio)
    return replace(
        mean, from_percent=first.from_percent, is_ratio=is_rate, is_clock=first.is_clock and call.name == "avg"
    )


def tie_check(call: AggregateCall) -> str | None:
    """SQL that is true where the function had to choose among values that tie."""
    if call.name not in ("mode", "arg_min", "arg_max"):
        return None
    value = call.arguments[0].sql
    if call.name == "mode":
        ends = [call.sql("mode", f"{value} ORDER BY {value} {way}") for way in ("ASC", "DESC")]
    else:
        order, present = _by_second_argument(call)
        ends = [call.sql("first", f"{value} ORDER BY {order}, {value} {way}", present) for way in ("ASC", "DESC")]
    return " IS DISTINCT FROM ".join(ends)


def window_function(call: AggregateCall) -> CheckedExpression:
    name, arguments = call.name, call.arguments
    if name in RANKINGS or name in ("row_number", "ntile"):
        check_arity(name, len(arguments), name == "ntile", name == "ntile")
        inside = str(whole_literal(arguments[0], "the argument of ntile()")) if arguments else ""
        if name in ("percent_rank", "cume_dist"):
            return computed(call.sql(name, inside), "decimal", [], scale=None)
        return computed(call.sql(name, inside), "integer", [], digits=10)
    fewest, most = {"lag": (1, 3), "lead": (1, 3), "nth_value": (2, 2)}.get(name, (1, 1))
    check_arity(name, len(arguments), fewest, most)
    distance = f", {whole_literal(arguments[1], f'the second argument of {name}()')}" if len(arguments) > 1 else ""
    nulls = " IGNORE NULLS" * call.ignore_nulls
    if len(arguments) == 3:
        (value, default), whichever = unified([arguments[0], arguments[2]])
        return replace(whichever, sql=call.sql(name, f"{value.sql}{distance}, {default.sql}{nulls}"))
    value = arguments[0]
    if call.ignore_nulls:
        return rewritten(value, call.sql(name, f"{value.sql}{distance}{nulls}"))
    text = value.text and call.sql(name, f"{value.text}{distance}")
    return replace(value, sql=call.sql(name, f"{value.sql}{distance}"), text=text, binding=Binding.ATOM, literal=None)


def _present(term: CheckedExpression) -> CheckedExpression:
    return condition(f"{term.within(Binding.SUM)} IS NOT NULL", [term])


def _count(call: AggregateCall) -> CheckedExpression:
    if call.name == "count_if":
        check_arity(call.name, len(call.arguments), 1, 1)
        # DuckDB's own count_if gives null over no rows.
        sql = replace(call, distinct=False).sql("count", "*", as_condition(call.arguments[0], "count_if()"))
    elif len(call.arguments) > 1 and call.distinct:
        sql = call.sql("count", f"({', '.join(term.sql for term in call.arguments)})")
    else:
        check_arity(call.name, len(call.arguments), call.distinct, 1)
        sql = call.sql("count", call.arguments[0].sql if call.arguments else "*")
    return replace(unitless(computed(sql, "integer", call.arguments, digits=10)), is_count=True)


def _by_second_argument(call: AggregateCall) -> tuple[str, CheckedExpression]:
    key = call.arguments[1]
    if key.literal is not None or key.type == "null":
        raise StepError(f"the second argument of {call.name}() must be the column to compare")
    return f"{in_utc(key)[0].sql} {'DESC' if call.name == 'arg_max' else 'ASC'}", _present(key)


def _pick(call: AggregateCall) -> CheckedExpression:
    """An aggregate that gives one of its values. If that is a cell, it keeps the text that it was written in."""
    value = call.arguments[0]
    if call.name in ("min", "max"):
        by = in_utc(value)[0].sql
        sql = call.sql(call.name, by) if by == value.sql else call.sql(f"arg_{call.name}", f"{value.sql}, {by}")
        text = value.text and call.sql(f"arg_{call.name}", f"{value.text}, {by}")
    elif call.name == "mode":
        sql = call.sql("mode", f"{value.sql} ORDER BY {call.order}")
        # The most frequent spelling need not spell the most frequent value.
        if value.text:
            return rewritten(value, sql)
        text = None
    else:
        function, order, present = call.name, call.order, None
        if call.name.startswith("arg_"):
            key, present = _by_second_argument(call)
            function, order = "first", f"{key}, {order}"
        sql = call.sql(function, f"{value.sql} ORDER BY {order}", present)
        text = value.text and call.sql(function, f"{value.text} ORDER BY {order}", present)
    weight = sum(term.weight for term in call.operands)
    return replace(value, sql=sql, text=text, binding=Binding.ATOM, literal=None, weight=weight)


def _quantile(call: AggregateCall) -> CheckedExpression:
    value = call.arguments[0]
    share = ""
    if call.name != "median":
        fraction = call.arguments[1].literal
        if not isinstance(fraction, Decimal) or not 0 <= fraction <= 1:
            raise StepError(f"the second argument of {call.name}() must be a number from 0 to 1")
        share = f", {fraction:f}"
    if value.type in MOMENTS:
        return rewritten(value, call.sql("quantile_disc", f"{value.sql}{share or ', 0.5'}"))
    value = as_number(value, f"{call.name}()")
    if call.name == "quantile_disc":
        return rewritten(value, call.sql(call.name, f"{value.sql}{share}"))
    # Between two decimals DuckDB cuts the result to their scale: the median of 1.55 and 1.56 would be 1.55.
    inside = value.sql if value.type == "integer" or value.is_double else f"CAST({value.sql} AS DOUBLE)"
    kind = value.type if value.type == "duration" else "decimal"
    return computed(call.sql(call.name, inside + share), kind, [value], unit=value.unit, scale=None)
