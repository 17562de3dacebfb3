"""An analysis in plain words."""

from dataclasses import replace
from functools import partial

from tabletrace.lexicon.calendar import WEEKDAYS
from tabletrace.plans.wording import listed
from tabletrace.query.analyses.outline import Outline
from tabletrace.query.analyses.tree import (
    ALL_TIME,
    Aggregate,
    Among,
    Amount,
    Analysis,
    Bound,
    Calculation,
    Defined,
    During,
    Field,
    Figure,
    Operand,
    Predicate,
    Scope,
    Threshold,
    Top,
    Value,
    leaves_of,
)
from tabletrace.query.describing import period_name
from tabletrace.query.metrics.defining import spoken
from tabletrace.query.periods import Period
from tabletrace.query.walking import rewritten
from tabletrace.semantics.declared import Described

_OPERATORS = {"=": "", "<>": "not ", "<": "under ", "<=": "at most ", ">": "over ", ">=": "at least "}
_FUNCTIONS = {"sum": "total", "min": "lowest", "max": "highest", "count_distinct": "number of", "count": "number of"}
_OPERATIONS = {
    "sum": "{} plus {}",
    "difference": "{} minus {}",
    "ratio": "{} per {}",
    "percentage": "{} as a percentage of {}",
    "growth": "growth of {} over {}",
}
_GRAINS = {"extract_month": "month of the year", "extract_quarter": "quarter of the year"}


def describe(analysis: Analysis, outline: Outline) -> str:
    """Such as "Top 3 region by revenue where segment is enterprise in 2025"."""
    it = analysis
    if it.period and not it.why_since and any(leaf.scope.period for leaf in leaves_of(it)):
        it = replace(rewritten(it, partial(_dated, it.period)), period=None)
    subject = listed([figure_name(figure, outline) for figure in it.figures])
    rows = _rows(Scope(it.where, it.period), outline)
    if it.why_since:
        return f"Why {subject}{rows} changed from {period_name(it.why_since).removeprefix('from ')}"
    if transform := it.transform:
        lead = {"share": "share of", "running": "running total of"}.get(transform.function)
        grain = next((each.grain for each in it.by if each.grain), "period")
        moving = f"{transform.size}-{grain} moving {'average' if transform.function == 'moving' else 'total'} of"
        subject = f"{lead or moving} {subject}"
    tests = [_threshold(each, outline, " is" * (it.shows == "verdict")) for each in it.having]
    having, by = f" with {listed(tests)}" * bool(tests), list(it.by)
    if summary := it.summary:
        by, over = [each for each in by if each not in summary.over], _fields(list(summary.over), outline)
        if summary.function == "count":
            subject, having = f"number of {over}{having}", ""
        elif summary.function == "share":
            subject, having = (
                f"percentage of {over} with {listed(tests[: summary.base])} that have {listed(tests[summary.base :])}",
                "",
            )
        else:
            among = f"the {_top(it.top)} " if it.top and not by else "each "
            subject = f"{_FUNCTIONS.get(summary.function, summary.function)} {subject} of {among}{over}"
    if it.shows == "verdict":
        text = f"whether {listed(tests)}{rows}"
    elif it.top and it.top.limit and by:
        ranked = _fields([each for each in by if each not in it.top.within], outline)
        within = f" in each {_fields(list(it.top.within), outline)}" * bool(it.top.within)
        text = f"{_top(it.top)} {ranked}{within} by {subject}{having}{rows}"
    elif it.top and it.shows == "labels":
        text = f"{_fields(by, outline)} ranked by {subject}{having}{rows}"
    elif it.shows == "labels":
        text = f"each {_fields(by, outline)}{having}{rows}"
    else:
        text = f"{subject}{f' by {_fields(by, outline)}' * bool(by)}{having}{rows}"
    return text[:1].upper() + text[1:]


def _threshold(it: Threshold, outline: Outline, verb: str) -> str:
    figure, operator = it.figure, _OPERATORS[it.operator]
    if isinstance(figure, Calculation) and figure.operation == "difference" and not it.value:
        return f"{figure_name(figure.left, outline)}{verb} {operator}{figure_name(figure.right, outline)}"
    if not verb and not it.value and it.operator in ("=", ">"):
        return f"{'no' if it.operator == '=' else 'some'} {figure_name(figure, outline)}"
    return f"{figure_name(figure, outline)}{verb} {operator}{_number(it.value)}"


def _dated(period: Period, node: object) -> Scope | None:
    """Beside a figure of another period, each says its own."""
    return replace(node, period=node.period or period) if isinstance(node, Scope) else None


def _top(top: Top) -> str:
    size = f" {top.limit}" * (top.limit != 1) + f" after the first {top.offset}" * bool(top.offset)
    return ("top" if top.descending else "bottom") + size


def _fields(fields: list[Field], outline: Outline) -> str:
    return listed([field_name(field, outline) for field in fields])


def _label(name: str, part: Described) -> str:
    """In lower case, but for an abbreviation."""
    label = part.label or spoken(name)
    return " ".join(word.lower() if word.istitle() else word for word in label.split())


def field_name(field: Field, outline: Outline) -> str:
    grain = _GRAINS.get(field.grain or "", spoken(field.grain or ""))
    if not field.model:
        return grain or "date"
    model = outline.declared.models[field.model]
    name = _label(field.name, (model.entities if field.is_entity else model.dimensions).get(field.name, Described()))
    roles = [spoken(role) for role in field.via if spoken(role) not in name.replace("-", " ").lower()]
    name = " ".join([*roles, name])
    return f"{name} {grain}" if grain else name


def figure_name(figure: Figure, outline: Outline) -> str:
    if isinstance(figure, Calculation):
        return _OPERATIONS[figure.operation].format(
            *(figure_name(side, outline) for side in (figure.left, figure.right))
        )
    if isinstance(figure, Defined):
        name = _label(figure.metric, outline.declared.metrics.get(figure.metric, Described()))
    else:
        name = _aggregate(figure, outline)
    return name + _rows(figure.scope, outline)


def _aggregate(it: Aggregate, outline: Outline) -> str:
    value = (
        _operand(it.operand, outline, it.like) if it.operand else _label(it.model, outline.declared.models[it.model])
    )
    function = _FUNCTIONS.get(it.function, it.function)
    if it.percentile is not None:
        function = f"percentile {100 * it.percentile:g} of"
    of = f" of {_label(it.model, outline.declared.models[it.model])}" * (it.function == "count_distinct")
    if it.like and it.function == "count_distinct":
        of = f" of {figure_name(Defined(it.like), outline)}"
    elif it.like and outline.measure_of(Defined(it.like)) != outline.measure_of(it) and isinstance(it.operand, Amount):
        value = _label(it.operand.measure, outline.measure(it.operand.measure))
        of = f" in the rows of {figure_name(Defined(it.like), outline)}"
    return f"{function} {value}{of}" + (f" weighted by {_operand(it.weight, outline)}" if it.weight else "")


def _operand(operand: Operand, outline: Outline, like: str | None = None) -> str:
    if isinstance(operand, Field):
        return field_name(operand, outline)
    if isinstance(operand, Amount):
        # A measure's own name is often a code, and its metric's is not.
        measure, twins = outline.measure(operand.measure), outline.simple.get(outline.home(operand.measure), ())
        twins = [name for name in twins if outline.measure_of(Defined(name)) == operand.measure]
        twin = like if like in twins else next(filter(outline.is_usual, twins), None)
        name = (
            figure_name(Defined(twin), outline)
            if twin and (twin == like or not measure.label)
            else _label(operand.measure, measure)
        )
        return name.removeprefix("average ").removeprefix("total ")
    return f"{operand.unit}s from {field_name(operand.start, outline)} to {field_name(operand.end, outline)}"


def _rows(scope: Scope, outline: Outline) -> str:
    where = f" where {' and '.join(_predicate(each, outline) for each in scope.where)}" * bool(scope.where)
    earlier = f" {scope.offset[0]} {scope.offset[1]}{'s' * (scope.offset[0] > 1)} earlier" if scope.offset else ""
    return where + (f" {during_words(scope.period)}" if scope.period else "") + earlier


def during_words(period: Period) -> str:
    if period == ALL_TIME:
        return "at any time"
    name = period_name(period)
    return name if name.startswith(("on ", "from ")) else f"in {name}"


def _predicate(predicate: Predicate, outline: Outline) -> str:
    if isinstance(predicate, Among):
        name, values, is_denied = field_name(predicate.field, outline), predicate.values, predicate.is_denied
        if predicate.field.grain == "weekday":
            values = tuple(WEEKDAYS[int(each) - 1] for each in values)
        if len(values) == 1 and isinstance(values[0], bool):
            return f"{name} is {'true' if values[0] != is_denied else 'false'}"
        return f"{name} is {'not ' * is_denied}{listed(list(map(_number, values)), 'or') if values else 'blank'}"
    if isinstance(predicate, Bound):
        return f"{_operand(predicate.operand, outline)} is {_OPERATORS[predicate.operator]}{_number(predicate.value)}"
    if isinstance(predicate, During):
        return f"{field_name(predicate.field, outline)} is {during_words(predicate.period)}"
    span = predicate.span
    start, end = field_name(span.start, outline), field_name(span.end, outline)
    return f"there is no {end} within {predicate.count} {span.unit}s of {start}"


def _number(value: Value) -> str:
    return value if isinstance(value, str) else f"{value:,.15g}"
