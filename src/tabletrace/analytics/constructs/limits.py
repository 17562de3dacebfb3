"""Comparisons with a number: "over $5,000", "3 or more orders", "between 10 and 20 days"."""

from dataclasses import replace

from tabletrace.analytics.constructs.groupings import is_marked
from tabletrace.analytics.counting import figure_of, main_amount, says_unit
from tabletrace.analytics.fields import field_for
from tabletrace.analytics.linking.catalog import Entry
from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.linking.phrases import stems_of
from tabletrace.analytics.parse import HEADS, Limit, Parse, Placed, Unfit
from tabletrace.language.quantities import in_scale_of
from tabletrace.lexicon.words import stem
from tabletrace.query.analyses.describing import figure_name
from tabletrace.query.analyses.tree import (
    Amount,
    Bound,
    Defined,
    Elapsed,
    Field,
    Figure,
    Operand,
    Operator,
    Threshold,
    leaves,
)
from tabletrace.semantics.declared import DerivedMetric, RatioMetric

OPERATORS: dict[str, Operator] = {"over": ">", "under": "<", "at_least": ">=", "at_most": "<=", "exactly": "="}
_CLOSING: dict[str, Operator] = {"or_more": ">=", "or_less": "<="}
_DENIED: dict[Operator, Operator] = {">": "<=", "<": ">=", ">=": "<", "<=": ">", "=": "<>"}


def find_limits(parse: Parse) -> None:
    for number in parse.all("number"):
        if number not in parse.left or not number.quantity or number.quantity.form in ("ordinal", "clock"):
            continue
        cue = parse.before(number.start, tuple(OPERATORS))
        closing = parse.after(number.end, tuple(_CLOSING), (*HEADS, "entity", "grain", "dimension"))
        upper = parse.after(number.end + 1, ("number",)) if parse.lead(number.start) == "between" else None
        bounds: list[tuple[Operator, Mention]]
        if upper:
            bounds = [(">=", number), ("<=", upper)]
        elif closing or cue:
            bounds = [(_CLOSING[closing.kind] if closing else OPERATORS[cue.kind if cue else ""], number)]
        elif parse.links.sentence.gap(number.end).startswith("+"):
            bounds = [(">=", number)]
        elif _beside_a_dimension(parse, number) and (upper := _next_up(parse, number)):
            bounds = [(">=", number), ("<=", upper)]
        elif _beside_a_dimension(parse, number):
            bounds = [("=", number)]
        else:
            continue
        start, end = (cue or number).start, (upper or number).end
        parse.take(cue, closing, number, upper)
        denial = parse.before(start, ("not",)) if cue else None
        unit = parse.after(end, ("grain",), tuple(_CLOSING))
        unit = unit if unit and unit.start <= (closing or upper or number).end else None
        parse.take(unit, denial if denial and denial.end == start else None)
        times = parse.after(end, ("times",), tuple(_CLOSING))
        is_counted = times or parse.word(number.start) in ("once", "twice")
        of = None if is_counted else _operand(parse, start, unit.end if unit else end)
        parse.take(times)
        parse.take(of)
        for operator, each in bounds:
            assert each.quantity
            operator = _DENIED[operator] if denial and denial not in parse.left else operator
            is_money = bool(set(parse.links.sentence.gap(each.start)) & set("$€£") or parse.after(end, ("money",)))
            named = unit.name if unit else "%" if each.quantity.form == "percent" else "$" if is_money else None
            other = upper.quantity if upper and each is number else None
            bound = in_scale_of(each.quantity, other) if other else each.quantity
            parse.limits.append(Limit(operator, bound.value, of, number.positions, named))


def _next_up(parse: Parse, number: Mention) -> Mention | None:
    """The 10 of "9 or 10" and of "7 to 10"."""
    other, link = parse.after(number.end + 1, ("number",)), parse.word(number.end)
    if not (other and other.quantity and number.quantity and other.start == number.end + 1):
        return None
    return (
        other if link == "to" or (link in ("or", "and") and other.quantity.value == number.quantity.value + 1) else None
    )


def _beside_a_dimension(parse: Parse, number: Mention) -> bool:
    """As in "tier 2" and "5 star"."""
    near = (each for each in parse.all("dimension") if number.start == each.end or number.end == each.start)
    cells = (parse.links.dimensions.get((each.options[0].model, each.options[0].name)) for each in near)
    is_a_rank = parse.before(number.start, ("most", "least", "best", "worst")) is not None
    return not is_a_rank and any(each and each.kind == "number" for each in cells)


def _operand(parse: Parse, start: int, end: int) -> Mention | None:
    after = parse.after(end, (*HEADS, "entity", "dimension"), (*_CLOSING, "value", "distinct", "sum", "money"))
    if after and set(parse.between(end, after.start)) <= ({"in", "of"} if after.kind in HEADS else set()):
        return after
    return parse.before(start, (*HEADS, "dimension"), ("period", "not"))


def threshold_of(parse: Parse, limit: Limit, figure: Figure) -> Threshold:
    """A percentage that is compared with a fraction is scaled."""
    outline, leaf = parse.outline, next(leaves(figure))
    is_fraction = limit.unit == "%" and outline.unit(figure) != "%"
    if is_fraction and outline.kind(figure) != "other":
        raise Unfit
    metric = outline.declared.metrics[leaf.metric] if isinstance(leaf, Defined) else None
    if is_fraction and not isinstance(metric, RatioMetric):
        sql = metric.expr if isinstance(metric, DerivedMetric) else outline.measure(outline.measure_of(leaf) or "").expr
        is_fraction = "100" not in (sql or "")
        if is_fraction and not isinstance(metric, DerivedMetric):
            parse.doubts.append(
                f"It is not known whether {figure_name(figure, outline)} is a fraction or a percentage."
            )
    return Threshold(figure, limit.operator, limit.value / 100 if is_fraction else limit.value)


def apply_limits(parse: Parse) -> None:
    """A limit tests the groups where it is on a count, a ratio or the figure of a breakdown, and otherwise the rows."""
    outline = parse.outline
    for limit in parse.limits:
        figure = figure_of(parse, limit.of) if limit.of and limit.of.kind != "dimension" else None
        is_shown = any(each.it == figure for each in parse.figures)
        is_grouped = any(is_marked(parse, each) for each in parse.all("entity", "dimension", "grain"))
        if parse.wants == "verdict" and not is_grouped and (is_shown or not limit.of):
            parse.having.append(threshold_of(parse, limit, parse.figures[0].it))
            parse.shows = "verdict"
            continue
        # "Orders over $500" are those whose amount is.
        is_of_rows = limit.of and limit.of.start < limit.positions.start and (limit.unit or not is_grouped)
        if figure and outline.kind(figure) == "count" and is_of_rows and outline.roots(figure) == parse.roots[:1]:
            figure, limit = None, replace(limit, of=None)
        measure = figure and outline.measure_of(figure)
        is_of_groups = is_grouped and is_shown and limit.of and limit.of.kind != "measure"
        if figure and (not measure or outline.kind(figure) == "count" or is_of_groups):
            parse.having.append(threshold_of(parse, limit, figure))
        else:
            if measure and not all(outline.paths_to(root, outline.home(measure)) for root in parse.roots):
                raise Unfit
            operand = Amount(measure) if measure else _row_value(parse, limit)
            parse.where.append(Placed(Bound(operand, limit.operator, limit.value), limit.positions))
        if figure and limit.unit not in (None, "%", "$") and not says_unit(parse, figure, limit.unit or ""):
            parse.doubts.append(f"It is not known that {figure_name(figure, outline)} is in {limit.unit}s.")
    parse.limits = []


def _is_in(parse: Parse, measure: str, unit: str) -> bool:
    catalog, entry = parse.links.catalog, Entry("measure", parse.outline.home(measure), measure)
    return stem(unit) in catalog.words_of[entry] | catalog.told(entry)[0]


def _row_value(parse: Parse, limit: Limit) -> Operand:
    outline, root = parse.outline, parse.roots[0]
    if limit.of:
        field = field_for(parse, limit.of, parse.roots).field
        if parse.links.dimensions[field.model, field.name].kind != "number":
            raise Unfit
        return field
    if limit.unit == "%":
        raise Unfit
    if limit.unit and limit.unit != "$":
        if elapsed := find_elapsed(parse, limit.unit, root):
            return elapsed
        own = (name for name in outline.declared.models[root].measures if _is_in(parse, name, limit.unit))
        parse.cost += 0.2
        return Amount(parse.choose([(0, name) for name in own]))
    figure = parse.figures[0].it
    main = figure if outline.kind(figure) == "sum" and isinstance(figure, Defined) else main_amount(parse, [root])
    if not (measure := main and outline.measure_of(main)):
        raise Unfit
    parse.cost += 0.2 if limit.unit == "$" or limit.value >= 100 else 0.6
    said = f"Took {parse.quote(limit.positions)} as a limit on {figure_name(main, outline)}."
    (parse.assumptions if limit.unit == "$" or limit.value >= 100 else parse.doubts).append(said)
    return Amount(measure)


def find_elapsed(parse: Parse, unit: str, root: str | None = None) -> Elapsed | None:
    """The time between two of a model's dates, or from its own date to another. Takes their mentions."""
    times, models = parse.all("time")[:2], parse.outline.declared.models
    found = []
    for end in times[-1].options if times else ():
        if root not in (None, end.model):
            continue
        starts = [(each.cost, each.name) for each in times[0].options if each.model == end.model and times[1:]]
        dates = (parse.outline.time_of(leaf) for each in parse.figures[:1] for leaf in leaves(each.it) if root)
        own = next((each for each in dates if each != end.name), None) or models[end.model].time or ""
        for cost, start in starts if times[1:] else [(0.1, own)]:
            if start and start != end.name:
                found.append((cost + end.cost, (cost + end.cost, Field(end.model, start), Field(end.model, end.name))))
    if not found:
        return None
    cost, first, last = parse.choose(found)
    parse.cost += cost
    parse.take(*times)
    is_backwards = bool(times[1:]) and bool(
        {"after", "since", "from", "of"} & set(parse.between(times[0].end, times[1].start))
    )
    opens = [
        bool(parse.links.catalog.words_of[Entry("time", each.model, each.name)] & stems_of("opening"))
        for each in (first, last)
    ]
    is_backwards = opens == [False, True] or (is_backwards and opens != [True, False])
    return Elapsed(*((last, first) if is_backwards else (first, last)), unit)
