"""What is measured: metrics, aggregates of a measure, counts of entities and the time between two dates."""

import re
from dataclasses import replace

from tabletrace.analytics.constructs.edits import plain
from tabletrace.analytics.constructs.limits import find_elapsed
from tabletrace.analytics.counting import (
    count_of,
    counted_by,
    figure_of,
    is_lasting,
    is_money,
    is_usual,
    main_amount,
    says_unit,
)
from tabletrace.analytics.fields import field_for, reaches
from tabletrace.analytics.linking.catalog import Entry
from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.linking.phrases import phrases, stems_of
from tabletrace.analytics.parse import CHANGES, HEADS, RANKING, Parse, Placed, Unfit
from tabletrace.language.positions import Positions
from tabletrace.lexicon.words import stems
from tabletrace.query.analyses.describing import figure_name
from tabletrace.query.analyses.tree import (
    Aggregate,
    Amount,
    Defined,
    Elapsed,
    Field,
    Figure,
    Function,
    Leaf,
    Operand,
    Summary,
)
from tabletrace.query.metrics.formulas import inputs_of
from tabletrace.semantics.declared import RatioMetric

MODIFIERS = ("value", "period", "grain", "distinct", "not", "now", "before", "entity", "weighted", "running")
_STATISTICS = ("average", "median", "percentile")
_GROUPING = ("by", "per", "each", "every", "which", "across")
_MANY = 50


def find_figures(parse: Parse) -> None:
    if parse.figures:
        return
    _elapsed(parse)
    weights = [parse.before(cue.start, HEADS) for cue in parse.all("weighted") if parse.text(cue) == "weighted"]
    for mention in sorted(
        [*parse.all(*HEADS), *_counted_entities(parse)], key=lambda each: (each in weights, each.start)
    ):
        if mention in parse.left:
            parse.take(mention)
            figure = _aggregated(parse, mention, figure_of(parse, mention))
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
        _implied(parse)
    for cue in parse.take_all("count", "sum", "money", "distinct"):
        after = (each for each in parse.figures if each.positions.end > cue.start)
        parse.cost += _mismatch(parse, cue, next(after, parse.figures[-1]).it)
    asks_for_money = _has_a_bare_sign(parse) or any(each.kind == "money" for each in parse.cover)
    is_of_a_limit = any(each.unit == "$" for each in parse.limits)
    if asks_for_money and not is_of_a_limit and not any(is_money(parse, each.it) for each in parse.figures):
        parse.cost += 0.6
        parse.doubts.append("The question asks for an amount of money, and this is not known to be one.")


def _has_a_bare_sign(parse: Parse) -> bool:
    """As in "closed won $ ytd"."""
    return bool(re.search(r"[$€£](?! ?[\d.])", parse.links.sentence.text))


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


def _counted_entities(parse: Parse) -> list[Mention]:
    """Those after "how many", in a list of figures, or the first that is neither grouped by nor qualifies another."""
    entities, found = parse.all("entity"), []
    for cue in parse.all("count"):
        run = parse.after(cue.end, ("entity", *HEADS), MODIFIERS)
        while run and (further := parse.after(run.end, ("entity", *HEADS), ("value",))):
            if parse.between(run.end, further.start) or _is_a_verb(parse, further):
                break
            run = further
        before = next((each for each in entities if each.end == cue.start), None)
        found += [each for each in [before or run] if each and each.kind == "entity"]
    free = [each for each in entities if each not in found and not _is_grouped(parse, each)]
    heads = [*parse.all(*HEADS), *found]
    for entity in free if heads else ():
        ends = [(h.end, entity.start) if h.start < entity.start else (entity.end, h.start) for h in heads]
        is_listed = any(end - start <= 2 and _joins(parse, start, end) for start, end in ends if start <= end)
        if is_listed and parse.outline.declared.models[entity.options[0].model].measures:
            found.append(entity)
    if heads or parse.figures:
        return found
    ranked = (parse.after(cue.end, ("entity",), MODIFIERS[:-3]) for cue in parse.all("most", "least"))
    others = len(parse.all("entity", "dimension", "grain")) > 1
    free = [*(each for each in ranked if each and others and parse.lead(each.start, ("value",)) in _MOST), *free]
    if parse.all(*RANKING, "sorted"):
        free = [*(each for each in entities[1:] if parse.lead(each.start, ("value",)) == "by"), *free]
    # In "customer tickets" the last noun is what is counted.
    heads = [each for each in free if not any(o.start == each.end and not _is_a_verb(parse, o) for o in free)]
    heads = [each for each in heads if not (parse.earlier and not _is_a_fact(parse, each))]
    return heads[:1]


_MOST = ("most", "fewest", "least")


def _is_a_fact(parse: Parse, entity: Mention) -> bool:
    return bool(parse.outline.declared.models[entity.options[0].model].measures)


def _is_a_verb(parse: Parse, mention: Mention) -> bool:
    return parse.word(mention.start).endswith("ed")


def _joins(parse: Parse, start: int, end: int) -> bool:
    words = [parse.word(at) for at in range(start, end)]
    return set(words) <= {"and", "the", "vs", "versus"} and bool(words or "," in parse.between(start, end))


def _is_grouped(parse: Parse, entity: Mention) -> bool:
    ranking = parse.before(entity.start, (*RANKING, "sorted"), ("number", "value", "entity"))
    is_ranked = bool(ranking) and parse.lead(entity.start, ("value",)) not in _MOST
    qualifies = any(each.start == entity.end for each in parse.all("dimension", "time"))
    return is_ranked or qualifies or parse.lead(entity.start, ("value", "entity")) in _GROUPING


def _statistic(parse: Parse, position: int) -> tuple[Function | None, float | None]:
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


def _aggregated(parse: Parse, mention: Mention, leaf: Leaf) -> Figure:
    outline, (function, percentile) = parse.outline, _statistic(parse, mention.start)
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
    weight = _weight(parse)
    if not weight and (function is None or (function == own and function != "percentile")):
        return leaf
    if function == "average" and kind == "other" and not measure and not weight:
        return leaf
    if not measure or kind == "count" or (kind == "snapshot" and function not in ("min", "max")):
        raise Unfit
    if isinstance(weight, Amount) and outline.home(weight.measure) != outline.home(measure):
        raise Unfit
    like = (
        leaf.metric if isinstance(leaf, Defined) and not is_usual(outline, leaf.metric, outline.home(measure)) else None
    )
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
        return Placed(Field(grain=outline.declared.models[roots[0]].dimensions[outline.time_of(leaf) or ""].grain))
    return None


def _elapsed(parse: Parse) -> None:
    """ "average days from order to ship", "how long does it take to close a ticket"."""
    units = [each for each in parse.all("grain") if parse.text(each).endswith("s") and parse.lead(each.start) != "by"]
    cues = [*units[:1], *parse.all("elapsed")]
    if not cues or parse.all(*HEADS) or not (elapsed := find_elapsed(parse, units[0].name if units else "day")):
        return
    parse.take(*cues)
    positions = Positions.union(cue.positions for cue in cues)
    function, percentile = _statistic(parse, positions.start)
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


def _implied(parse: Parse) -> None:
    """Where no word names a figure: that of the earlier question, a limit's, or the obvious one."""
    outline, models = parse.outline, parse.outline.declared.models
    if parse.earlier:
        is_a_pair = len(parse.earlier.figures) == 2 and not parse.all("period", "before", "why")
        is_anew = parse.all("why", "before", "versus", "growth", "change") and not is_a_pair
        figures = dict.fromkeys(plain(each) if is_anew else each for each in parse.earlier.figures)
        parse.figures = [Placed(each) for each in figures]
        return
    if of := next((each.of for each in parse.limits if each.of and each.of.kind in HEADS), None):
        parse.figures.append(Placed(figure_of(parse, of), of.positions))
        return
    if _of_a_dimension(parse):
        return
    own = [m for m in parse.all("value", "time", "dimension") if models[m.options[0].model].measures]
    is_plural = bool(own) and own[0].kind != "dimension" and parse.text(own[0]).endswith("s")
    counted = (parse.after(cue.end, ("value",)) for cue in parse.all("count"))
    if kin := next((each for each in counted if each and each not in own and parse.text(each).endswith("s")), None):
        # "How many nurses", where that is a role of the staff.
        parse.cost += 0.3
        parse.figures.append(Placed(count_of(outline, parse.choose([(each.cost, each.model) for each in kin.options]))))
        return
    if _has_a_bare_sign(parse) or parse.all("money"):
        _amount_of_a_value(parse)
        return
    if own and (is_plural or parse.all("count", "share", "rate", "most", "least")):
        model = parse.choose([(each.cost, each.model) for each in own[0].options if models[each.model].measures])
        parse.cost += 0.3
        counts = [Defined(name) for name in outline.simple.get(model, ()) if outline.kind(Defined(name)) == "count"]
        whole = count_of(outline, model)
        is_the_only = len(counts) == 1 and whole not in counts and is_usual(outline, counts[0].metric, model)
        parse.figures.append(Placed(counts[0] if is_the_only else whole))
        return
    _main_amount(parse)


def _of_a_dimension(parse: Parse) -> bool:
    """ "how many cities", "average age", "how many bedrooms", "which depot has the most doors"."""
    for cue in parse.all("count"):
        counted = parse.after(cue.end, ("dimension",), ("distinct",))
        if (
            counted
            and counted.cost < 0.1
            and not parse.is_a_number(counted)
            and _is_its_head(parse, counted)
            and parse.text(counted).endswith("s")
        ):
            others = [each.options[0].model for each in parse.all("value", "entity")]
            options = [e for e in counted.options if all(parse.outline.paths_to(e.model, other) for other in others)]
            option = parse.choose([(each.cost + 0.15 * _is_a_role(parse, each.model), each) for each in options])
            parse.take(counted)
            figure = Aggregate(option.model, "count_distinct", Field(option.model, option.name))
            parse.figures.append(Placed(figure, counted.positions))
            return True
    for mention in filter(parse.is_a_number, parse.all("dimension")):
        is_totalled = parse.before(mention.start, ("count", "sum", "most", "least"), MODIFIERS)
        if parse.lead(mention.start) != "by" or parse.all(*RANKING):
            function, percentile = _statistic(parse, mention.start)
            is_a_metric = any(
                e.kind == "metric" and e.positions == mention.positions and e.cost < 0.3 for e in parse.links.mentions
            )
            if function or (is_totalled and parse.text(mention).endswith("s") and not is_a_metric):
                option = parse.choose(
                    [(each.cost + 0.15 * _is_a_role(parse, each.model), each) for each in mention.options]
                )
                parse.take(mention)
                figure = Aggregate(option.model, function or "sum", Field(option.model, option.name), percentile)
                parse.figures.append(Placed(figure, mention.positions))
                return True
    return False


def _is_its_head(parse: Parse, dimension: Mention) -> bool:
    """Whether it has the last word of the name: "transactions" are not transaction types."""
    return stems(dimension.options[0].name)[-1] not in set(dimension.options[0].missing) - stems_of("naming")


def _is_a_role(parse: Parse, model: str) -> bool:
    roles = parse.links.catalog.roles[parse.outline.declared.models[model].table or model]
    return model != roles[0]


def _amount_of_a_value(parse: Parse) -> None:
    """ "Closed won in dollars" is the sum of money whose own filter keeps that value."""
    outline = parse.outline
    said = {(each.name, value) for mention in parse.all("value") for each in mention.options for value in each.values}

    def keeps(metric: str) -> bool:
        tests = (each for each in outline.tests_of(metric) if each.values and not each.is_denied)
        return any((name, value) in said for each in tests for name in each.names for value in each.values or ())

    metrics = (Defined(name) for names in outline.simple.values() for name in names if keeps(name))
    parse.cost += 0.2
    parse.figures.append(
        Placed(parse.choose([(0, e) for e in metrics if outline.kind(e) == "sum" and is_money(parse, e)]))
    )


def _main_amount(parse: Parse) -> None:
    """ "Our top customers" and "what did Acme spend?" go by the first amount of money that reaches them."""
    outline, named = parse.outline, parse.all("entity", "dimension", "value")
    is_spent = any(
        (text,) in phrases("spending") and not text.startswith("cost") for text in parse.links.sentence.texts
    )
    is_ranked = parse.all("best", "worst", "most", "fastest") and (named or parse.all("grain"))
    if not (is_ranked or (is_spent and named and parse.word(parse.links.frame.opening) in ("how", "what", ""))):
        raise Unfit
    reaching = [model for model in outline.simple if all(reaches(parse, model, each) for each in named)]
    counts = (count_of(outline, model) for model in reaching if outline.declared.models[model].time)
    if any(parse.text(each) in ("busiest", "quietest") for each in parse.all("most", "least")) and (
        count := next((e for e in counts if isinstance(e, Defined)), None)
    ):
        parse.cost += 0.4
        parse.assumptions.append(f"Went by {figure_name(count, outline)}, since the question names no metric.")
        parse.figures.append(Placed(count))
        return
    if not (main := main_amount(parse, reaching)):
        raise Unfit
    parse.cost += 0.3 if is_spent else 0.5
    parse.assumptions.append(f"Went by {figure_name(main, outline)}, since the question names no metric.")
    words = parse.links.catalog.words_of[Entry("metric", "", getattr(main, "metric", ""))]
    is_plain = is_spent or {"top", "best", "biggest", "largest"} & set(parse.links.sentence.texts)
    is_the_only = (
        is_spent and sum(is_money(parse, Defined(name)) for model in reaching for name in outline.simple[model]) == 1
    )
    if not is_the_only and (words.isdisjoint({"revenu", "sale"}) or not is_plain or (is_spent and parse.says("we"))):
        parse.doubts.append("The question does not say which metric to go by.")
    parse.figures.append(Placed(main))
