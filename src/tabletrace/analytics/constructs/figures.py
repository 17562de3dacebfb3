"""What is measured: metrics, aggregates of a measure, counts of entities and the time between two dates."""

from dataclasses import replace

from tabletrace.analytics.constructs.counted import counted_entities
from tabletrace.analytics.constructs.implied import has_a_bare_sign, imply_figure
from tabletrace.analytics.constructs.limits import find_elapsed
from tabletrace.analytics.constructs.statistics import aggregated, take_statistic
from tabletrace.analytics.counting import (
    figure_of,
    is_lasting,
    is_money,
    main_amount,
    says_unit,
)
from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.parse import CHANGES, HEADS, RANKING, Parse, Placed
from tabletrace.language.positions import Positions
from tabletrace.query.analyses.describing import figure_name
from tabletrace.query.analyses.tree import (
    Aggregate,
    Amount,
    Defined,
    Elapsed,
    Figure,
    Leaf,
)


def find_figures(parse: Parse) -> None:
    if parse.figures:
        return
    _elapsed(parse)
    weights = [parse.before(cue.start, HEADS) for cue in parse.all("weighted") if parse.text(cue) == "weighted"]
    for mention in sorted(
        [*parse.all(*HEADS), *counted_entities(parse)], key=lambda each: (each in weights, each.start)
    ):
        if mention in parse.left:
            parse.take(mention)
            figure = aggregated(parse, mention, _valued(parse, mention, figure_of(parse, mention)))
            is_bare = (
                mention.kind == "entity" and not parse.all("count", "share", "rate", *RANKING) and not parse.limits
            )
            if is_bare and not parse.text(mention).endswith("s"):
                parse.cost += 0.4
                parse.doubts.append(f"It is a guess that {parse.quote(mention.positions)} asks for a count.")
            if any(each.it == figure for each in parse.figures):
                parse.cost += 0.1
                continue
            parse.figures.append(Placed(figure, mention.positions))
    if not parse.figures:
        imply_figure(parse)
    for cue in parse.take_all("count", "sum", "money", "distinct"):
        after = (each for each in parse.figures if each.positions.end > cue.start)
        parse.cost += _mismatch(parse, cue, next(after, parse.figures[-1]).it)
    asks_for_money = has_a_bare_sign(parse) or any(each.kind == "money" for each in parse.cover)
    is_of_a_limit = any(each.unit == "$" for each in parse.limits)
    if asks_for_money and not is_of_a_limit and not any(is_money(parse, each.it) for each in parse.figures):
        parse.cost += 0.6
        parse.doubts.append("The question asks for an amount of money, and this is not known to be one.")


def _valued(parse: Parse, mention: Mention, leaf: Leaf) -> Leaf:
    """ "The dollar value of bounced payments" is the amount of the rows that this count counts."""
    outline, cue = parse.outline, parse.before(mention.start, ("money", "sum"), ("value",))
    is_asked = cue and (cue.kind == "money" or parse.text(cue).endswith(("value of", "worth of")))
    if not (is_asked and isinstance(leaf, Defined) and outline.kind(leaf) == "count" and outline.measure_of(leaf)):
        return leaf
    model = outline.roots(leaf)[0]
    main = main_amount(parse, [model])
    if not (main and outline.adds_up(leaf) and outline.time_of(main) == outline.time_of(leaf)):
        return leaf
    if outline.is_usual(leaf.metric) or mention.kind != "metric":
        return leaf
    parse.cost += 0.15
    parse.assumptions.append(f"Took the amount that {figure_name(main, outline)} adds up.")
    return Aggregate(model, "sum", Amount(outline.measure_of(main) or ""), like=leaf.metric)


def _mismatch(parse: Parse, cue: Mention, figure: Figure) -> float:
    """ "How many" asks for no money, and "how much" for no count."""
    kind, said = parse.outline.kind(figure), parse.text(cue)
    if cue.kind == "count":
        is_loose = kind == "other" and parse.outline.unit(figure) != "%"
        if parse.all("money", "absolute") or any(each.kind == "money" for each in parse.cover):
            return 0
        if is_money(parse, figure) and parse.text(cue) == "how many":
            parse.doubts.append("The question asks how many, and this is an amount of money.")
        is_its_unit = (
            parse.outline.measure_of(figure) is None
            or bool(parse.summary)
            or says_unit(parse, figure, parse.word(cue.end))
        )
        if (
            kind == "other"
            and parse.text(cue) == "how many"
            and not (is_its_unit or is_lasting(parse, figure) or parse.all(*CHANGES))
        ):
            parse.doubts.append("The question asks how many, and this is no count.")
        return 0.8 if is_money(parse, figure) else 0.15 if is_loose else 0.8 * (kind == "other")
    if cue.kind == "distinct":
        return 0.9 * (kind != "count")
    if cue.kind == "money":
        return 0.9 * (not is_money(parse, figure))
    if kind == "count":
        is_changed = bool(parse.all(*CHANGES, "versus", "over", "under", "share"))
        parse.doubts += ["The question asks how much, and this is a count."] * (
            said == "how much" and not is_changed and parse.word(cue.end) != "of"
        )
        return 0.8 if "value" in said or "worth" in said else 0.3 * (said == "how much")
    return 0.3 * (kind == "other" and said != "how much")


def _elapsed(parse: Parse) -> None:
    """ "average days from order to ship", "how long does it take to close a ticket"."""
    units = [each for each in parse.all("grain") if parse.text(each).endswith("s") and parse.lead(each.start) != "by"]
    cues = [*units[:1], *parse.all("elapsed")]
    if not cues or parse.all(*HEADS) or not (elapsed := find_elapsed(parse, units[0].name if units else "day")):
        return
    parse.take(*cues)
    positions = Positions.union(cue.positions for cue in cues)
    function, percentile = take_statistic(parse, positions.start)
    extreme = None if function or parse.says("which", "who") else parse.first("most", "least")
    parse.take(extreme, *parse.all("count"))
    function = function or (("max" if extreme.kind == "most" else "min") if extreme else "average")
    figure = Aggregate(elapsed.start.model, function, elapsed, percentile)
    parse.figures.append(Placed(_defined_like(parse, figure, elapsed), positions))


def _defined_like(parse: Parse, figure: Aggregate, elapsed: Elapsed) -> Leaf:
    """A metric of the time between the same two dates has its own filters and its own date."""
    outline, model = parse.outline, parse.outline.declared.models[figure.model]
    ends = [(model.dimensions[each.name].expr or each.name).lower() for each in (elapsed.start, elapsed.end)]
    for name in outline.simple.get(figure.model, ()):
        measure = outline.measure_of(Defined(name)) or ""
        declared = outline.measure(measure)
        if all(each in (declared.expr or "").lower() for each in ends) and says_unit(
            parse, Defined(name), elapsed.unit
        ):
            is_same = (declared.agg, declared.percentile) == (figure.function, figure.percentile)
            return Defined(name) if is_same else replace(figure, operand=Amount(measure), like=name)
    return figure
