"""Arithmetic that keeps money exact, carries units, scales percentages and never divides by zero."""

from dataclasses import replace
from decimal import Decimal

from tabletrace.plans.errors import StepError
from tabletrace.plans.terms import (
    MOMENTS,
    NUMBERS,
    Binding,
    CheckedExpression,
    TermType,
    as_number,
    computed,
    in_utc,
    number_literal,
    rewritten,
)

_MAX_SCALE = 20
"""A product with more decimals becomes a double, since 38 digits would leave too few before the point."""
_HUNDREDTH = Decimal("0.01")


def add(left: CheckedExpression, right: CheckedExpression, sign: str) -> CheckedExpression:
    """`left + right` or `left - right`."""
    if {left.type, right.type} & {"date", "datetime", "interval"}:
        return _add_to_moment(left, right, sign)
    left, right = as_number(left, f"'{sign}'"), as_number(right, f"'{sign}'")
    # `1 - discount` is a factor, whereas `discount - 1` is a point less.
    if sign == "+" and left.unit == "%" and right.literal == 1:
        left, right = right, left
    if (left.literal == 1 or left.is_factor) and right.unit == "%":
        return replace(add(left, _fraction(right), sign), unit=None, is_factor=True)
    scale = None if left.scale is None or right.scale is None else max(left.scale, right.scale)
    digits = max(term.digits - (term.scale or 0) for term in (left, right)) + (scale or 0) + 1
    first = _widened(left) if digits > 18 and scale is not None else left
    sql = f"{first.within(Binding.SUM)} {sign} {right.within(Binding.PRODUCT)}"
    units = {term.unit for term in (left, right) if term.literal is None}
    if "%" not in units:
        units.discard(None)
    unit = units.pop() if len(units) == 1 else None
    kind = _kind(left, right)
    total = computed(sql, kind, [left, right], unit=unit, binding=Binding.SUM, digits=digits, scale=scale)
    return replace(
        total,
        is_label=left.is_label and right.literal is not None,
        is_count=left.is_count and right.is_count,
        is_difference=sign == "-",
        is_ratio=all(term.is_ratio or term.literal == 1 for term in (left, right)) and left.literal != right.literal,
    )


def multiply(left: CheckedExpression, right: CheckedExpression) -> CheckedExpression:
    left, right = as_number(left, "'*'"), as_number(right, "'*'")
    for factor, other in ((left, right), (right, left)):
        if factor.literal == _HUNDREDTH and (other.from_percent or other.unit == "%"):
            return divide(other, number_literal(Decimal(100)))
        if factor.literal in (1, -1) and other.unit == "%":
            return replace(_product(left, right), unit="%")
    operands = [_fraction(term) if term.unit == "%" else term for term in (left, right)]
    product = _product(*operands)
    units = [term.unit for term in operands if term.unit]
    hundred = 100 in (left.literal, right.literal)
    other = right if left.literal == 100 else left
    unit = units[0] if len(units) == 1 else None
    if hundred and (other.unit == "%" or other.is_ratio):
        unit = "%"
    return replace(
        product,
        unit=unit,
        from_percent=not hundred and any(term.unit == "%" or term.from_percent for term in (left, right)),
        hundredfold=hundred and unit != "%",
        is_count=hundred and other.is_count,
    )


def divide(left: CheckedExpression, right: CheckedExpression) -> CheckedExpression:
    left, right = as_number(left, "'/'"), as_number(right, "'/'")
    if right.literal == 100 and left.unit == "%":
        return _fraction(left)
    if right.literal == 100 and left.from_percent:
        # The author of `price * discount / 100` scaled the percentage too, and once is enough.
        return replace(left, from_percent=False)
    if right.unit == "%" and left.unit != "%":
        right = _fraction(right)
    sql = f"{left.within(Binding.PRODUCT)} / {_divisor(right)}"
    same_quantity = left.unit == right.unit and bool(right.sources) and left.sources >= right.sources
    like_by_like = left.is_count if right.is_count else same_quantity
    # Dividing by a literal is how units are converted, so the old unit would mislead.
    keeps_unit = right.literal is None and right.unit is None and right.type != "duration"
    kind: TermType = "duration" if left.type == "duration" and keeps_unit else "decimal"
    unit = "%" if left.hundredfold and like_by_like else left.unit if keeps_unit else None
    quotient = computed(sql, kind, [left, right], unit=unit, binding=Binding.PRODUCT, scale=None)
    amounts = frozenset() if right.literal is None else left.amounts
    is_money = left.is_money and not right.is_money
    return replace(quotient, is_ratio=like_by_like and not left.hundredfold, is_money=is_money, amounts=amounts)


def whole_division(left: CheckedExpression, right: CheckedExpression, sign: str) -> CheckedExpression:
    """`left // right` or `left % right`."""
    left, right = as_number(left, f"'{sign}'"), as_number(right, f"'{sign}'")
    sql = f"{left.within(Binding.PRODUCT)} {sign} {_divisor(right)}"
    if left.type == right.type == "integer":
        whole = computed(sql, "integer", [left, right], binding=Binding.PRODUCT, digits=left.digits)
        return replace(whole, is_label=left.is_label)
    if sign == "//":
        # On anything but integers, DuckDB's `//` is plain division.
        return computed(f"trunc({sql})", "decimal", [left, right], scale=None)
    scale = None if left.scale is None or right.scale is None else max(left.scale, right.scale)
    return computed(sql, "decimal", [left, right], binding=Binding.PRODUCT, digits=38, scale=scale)


def negate(term: CheckedExpression) -> CheckedExpression:
    term = as_number(term, "'-'")
    if isinstance(term.literal, Decimal):
        return number_literal(term.literal.copy_negate())
    return rewritten(term, f"-{term.within(Binding.ATOM)}", Binding.SIGN)


def in_unit(term: CheckedExpression, unit: str | None) -> CheckedExpression:
    """The term with the unit that its step gives it, if any."""
    if not unit or term.type not in NUMBERS:
        return term
    if unit == "%" and term.is_ratio and " * " not in term.sql:
        raise StepError("this is a fraction of 1, and a percentage runs to 100; multiply it by 100, or give no unit")
    return replace(term, unit=unit)


def _kind(left: CheckedExpression, right: CheckedExpression) -> TermType:
    kinds = {left.type, right.type}
    return "duration" if "duration" in kinds else "decimal" if "decimal" in kinds else "integer"


def _divisor(term: CheckedExpression) -> str:
    return term.within(Binding.SIGN) if term.literal else f"nullif({term.sql}, 0)"


def _fraction(percentage: CheckedExpression) -> CheckedExpression:
    return _product(percentage, number_literal(_HUNDREDTH))


def _widened(term: CheckedExpression) -> CheckedExpression:
    """The term in 128 bits. DuckDB keeps arithmetic on small types in 64, and fails where that overflows."""
    if term.digits > 19 or term.type == "null":
        return term
    wide = "HUGEINT" if term.type == "integer" else f"DECIMAL(38, {term.scale})"
    return rewritten(term, f"CAST({term.sql} AS {wide})")


def _product(left: CheckedExpression, right: CheckedExpression) -> CheckedExpression:
    scale = None if left.scale is None or right.scale is None else left.scale + right.scale
    digits = left.digits + right.digits
    first = left
    if scale is not None and scale > _MAX_SCALE:
        first, scale = rewritten(left, f"CAST({left.sql} AS DOUBLE)"), None
    elif scale is not None and digits > 18:
        first = _widened(left)
    elif scale == 0 and digits > 9 and left.type == "integer" and not (left.is_cell or right.is_cell):
        first = rewritten(left, f"CAST({left.sql} AS BIGINT)")
    sql = f"{first.within(Binding.PRODUCT)} * {right.within(Binding.SIGN)}"
    kind = _kind(left, right)
    if kind == "duration" and (left.type == right.type or left.unit or right.unit):
        kind = "decimal"
    return computed(sql, kind, [left, right], binding=Binding.PRODUCT, digits=digits, scale=scale)


def _add_to_moment(left: CheckedExpression, right: CheckedExpression, sign: str) -> CheckedExpression:
    if sign == "+" and right.type in MOMENTS:
        left, right = right, left
    operands = [left, right]
    start = left.within(Binding.SUM)
    if left.type in MOMENTS and right.type in MOMENTS and sign == "-":
        difference = f"{start} - {right.within(Binding.PRODUCT)}"
        if left.type == right.type == "date":
            return computed(difference, "integer", operands, unit="days", binding=Binding.SUM, digits=8)
        end, start = (term.sql for term in in_utc(left, right))
        seconds = f"epoch(CAST({end} AS TIMESTAMP) - CAST({start} AS TIMESTAMP))"
        return computed(seconds, "duration", operands, scale=None)
    if left.type in MOMENTS and right.type == "interval":
        sql = f"{start} {sign} {right.sql}"
        if left.type == "date" and right.unit == "days":
            return computed(f"CAST({sql} AS DATE)", "date", operands)
        return computed(sql, "datetime", operands, binding=Binding.SUM)
    if left.type in MOMENTS and right.type == "duration":
        return computed(f"{start} {sign} to_seconds({right.sql})", "datetime", operands, binding=Binding.SUM)
    if left.type == "date" and right.type == "integer":
        return computed(f"{start} {sign} CAST({right.sql} AS INTEGER)", "date", operands, binding=Binding.SUM)
    if left.type == "duration" and right.type == "interval":
        return add(left, computed(f"epoch({right.sql})", "duration", [right], scale=None), sign)
    raise StepError(
        f"cannot compute {left.type} {sign} {right.type}; add an interval such as INTERVAL 7 DAY to a date, "
        "subtract two dates, or write a date as DATE '2024-01-31'"
    )
