"""How a figure is aggregated: its average, median, percentile or extreme, its weight, and what it is spread over."""

from tabletrace.analytics.counting import (
    counted_by,
    figure_of,
)
from tabletrace.analytics.fields import field_for, reaches
from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.parse import CHANGES, HEADS, MODIFIERS, RANKING, Parse, Placed, Unfit
from tabletrace.query.analyses.tree import (
    Aggregate,
    Amount,
    Defined,
    Field,
    Figure,
    Function,
    Leaf,
    Operand,
    Summary,
)
from tabletrace.query.metrics.formulas import inputs_of
from tabletrace.semantics.declared import RatioMetric

_STATISTICS = ("average", "median", "percentile")
_MANY = 50


def take_statistic(parse: Parse, position: int) -> tuple[Function | None, float | None]:
    """Takes the cue before a figure, or one such as "on average" that stands apart."""
    cue = parse.before(position, _STATISTICS, (*MODIFIERS, "count", "sum", "number"))
    cue = cue or (None if parse.all(*HEADS) else parse.first(*_STATISTICS))
    cue = None if parse.transform and parse.transform.size > 1 else cue
    if cue is None:
        return None, None
    parse.take(cue)
    if cue.kind != "percentile":
        return ("average" if cue.kind == "average" else "median"), None
    if cue.quantity:
        return "percentile", cue.quantity.value / 100
    number = parse.before(cue.start, ("number",)) or parse.after(cue.end, ("number",))
    if not (number and number.quantity and 0 < number.quantity.value < 100):
        raise Unfit
    parse.take(number)
    return "percentile", number.quantity.value / 100


def aggregated(parse: Parse, mention: Mention, leaf: Leaf) -> Figure:
    outline, (function, percentile) = parse.outline, take_statistic(parse, mention.start)
    if _is_weighted_already(parse, leaf):
        return leaf
    if function in ("median", "percentile") or parse.all("weighted"):
        leaf = _of_each_row(parse, leaf)
    measure = outline.measure_of(leaf)
    kind, over = outline.kind(leaf), _spread_over(parse, mention, leaf, function)
    if over and function != "percentile":
        parse.by.append(over)
        parse.summary = Summary("median" if function == "median" else "average", (over.it,))
        return leaf
    own = outline.measure(measure).agg if measure else None
    is_spread = parse.after(mention.end, ("entity",)) and parse.word(mention.end) == "per"
    parse.cost += 0.3 * bool(function and is_spread and kind != "other" and not _is_of_its_rows(parse, mention, leaf))
    if function is None and measure and kind != "count":
        function = _extreme(parse, mention) or ("sum" if own == "average" and _is_totalled(parse, mention) else None)
    if function in ("min", "max") and kind == "snapshot" and _is_over_time(parse):
        parse.by.append(dates := _by_its_dates(parse, leaf))
        parse.summary = Summary(function, (dates.it,))
        return leaf
    weight = _weight(parse)
    if not weight and (function is None or (function == own and function != "percentile")):
        return leaf
    if function == "average" and kind == "other" and not measure and not weight:
        return leaf
    if not measure or kind == "count" or (kind == "snapshot" and function not in ("min", "max")):
        raise Unfit
    if isinstance(weight, Amount) and outline.home(weight.measure) != outline.home(measure):
        raise Unfit
    like = leaf.like if isinstance(leaf, Aggregate) else None if outline.is_usual(leaf.metric) else leaf.metric
    return Aggregate(outline.home(measure), function or "average", Amount(measure), percentile, weight, like)


def _is_weighted_already(parse: Parse, leaf: Leaf) -> bool:
    """A ratio is weighted by its denominator. Takes the words that say so."""
    inputs = inputs_of(parse.outline.declared.metrics[leaf.metric]) if isinstance(leaf, Defined) else {}
    if (
        not (cue := parse.first("weighted"))
        or parse.word(cue.end) == "by"
        or len(inputs) != 2
        or parse.outline.kind(leaf) != "other"
    ):
        return False
    by = parse.after(cue.end, HEADS) if parse.text(cue).endswith("by") else parse.before(cue.start, HEADS)
    if by and figure_of(parse, by) != Defined(list(inputs.values())[-1].metric):
        return False
    parse.take(cue, by)
    return True


def _of_each_row(parse: Parse, leaf: Leaf) -> Leaf:
    """The median order value is that of the revenue, where the average is the revenue over the count of its rows."""
    outline = parse.outline
    metric = outline.declared.metrics[leaf.metric] if isinstance(leaf, Defined) else None
    if not isinstance(metric, RatioMetric) or metric.numerator.filter or len(outline.roots(leaf)) > 1:
        return leaf
    return Defined(metric.numerator.metric) if counted_by(outline, metric.denominator.metric) == "" else leaf


def _is_of_its_rows(parse: Parse, mention: Mention, leaf: Leaf) -> bool:
    entity = parse.after(mention.end, ("entity",))
    return bool(entity and entity.options[0].model in parse.outline.roots(leaf))


def _is_totalled(parse: Parse, mention: Mention) -> bool:
    cue = parse.before(mention.start, ("sum",), MODIFIERS)
    return cue is not None and parse.text(cue) != "how much"


def _extreme(parse: Parse, mention: Mention) -> Function | None:
    """The largest of single rows, where nothing is there to be ranked."""
    cue = parse.before(mention.start, ("most", "least"), ("value", "entity", "distinct"))
    others = [each for each in parse.all("dimension", "grain", "entity") if not 0 <= mention.start - each.end <= 0]
    ranked = [each for each in others if each.kind == "grain" or each.start <= mention.end]
    if (
        cue is None
        or ranked
        or parse.all("sum")
        or parse.says("who", "which", "when")
        or parse.all("number", "why", *CHANGES)
    ):
        return None
    parse.take(cue)
    return "max" if cue.kind == "most" else "min"


def _weight(parse: Parse) -> Operand | None:
    if not (cues := parse.take_all("weighted")):
        return None
    by = (
        parse.after(cues[-1].end, HEADS) if parse.text(cues[-1]).endswith("by") else parse.before(cues[-1].start, HEADS)
    )
    if not (by and (measure := parse.outline.measure_of(figure_of(parse, by)))):
        raise Unfit
    parse.take(by)
    return Amount(measure)


def _spread_over(parse: Parse, mention: Mention, leaf: Leaf, function: Function | None) -> Placed[Field] | None:
    """What a total is averaged over: the months of "average monthly revenue", or the customers of "per customer"."""
    outline = parse.outline
    kind, roots = outline.kind(leaf), outline.roots(leaf)
    if kind == "other":
        return None
    each = (
        m
        for m in parse.all("grain", "entity", "dimension")
        if m.start > mention.start and parse.word(m.start - 1) in ("per", "a")
    )
    unit = parse.before(mention.start, ("grain",), MODIFIERS) if function else None
    unit = unit if unit and parse.text(unit).endswith(("ly", "annual")) else next(each, None)
    if function and unit and unit.kind == "grain":
        parse.take(unit)
        return Placed(Field(grain=unit.name), unit.positions)
    if function and unit and unit.kind == "dimension" and (kind == "count" or parse.before(mention.start, ("sum",))):
        return Placed(field_for(parse, unit, roots).field, unit.positions)
    if unit and unit.kind == "entity" and unit.options[0].model not in roots and reaches(parse, roots[0], unit):
        sizes = (cells.rows for (model, _), cells in parse.links.dimensions.items() if model == unit.options[0].model)
        is_ranked = any(cue.start < mention.start for cue in parse.all(*RANKING)) and parse.all("number")
        if function or (next(sizes, _MANY) >= _MANY and not is_ranked):
            return Placed(field_for(parse, unit, roots, as_key=True).field, unit.positions)
    if function and kind == "snapshot":
        return _by_its_dates(parse, leaf)
    return None


def _by_its_dates(parse: Parse, leaf: Leaf) -> Placed[Field]:
    dimensions = parse.outline.declared.models[parse.outline.roots(leaf)[0]].dimensions
    return Placed(Field(grain=dimensions[parse.outline.time_of(leaf) or ""].grain))


def _is_over_time(parse: Parse) -> bool:
    """A level's peak is its highest total on any date. Its "highest" may also be that of one row."""
    is_a_peak = any(parse.text(each).startswith("peak") for each in parse.cover)
    return not parse.says("single", "individual") and parse.choose([(0, True), (0.3 * is_a_peak, False)])
