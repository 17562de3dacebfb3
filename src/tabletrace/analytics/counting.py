"""The figure that a mention stands for. A defined metric is taken wherever it says the same."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tabletrace.analytics.fields import reaches
from tabletrace.analytics.linking.catalog import Entry
from tabletrace.analytics.linking.mention import Mention, Option
from tabletrace.analytics.linking.phrases import stems_of
from tabletrace.analytics.parse import A_GUESS, Parse, Unfit
from tabletrace.lexicon.lists import roles_of
from tabletrace.lexicon.words import name_words, stem, stems
from tabletrace.query.analyses.describing import figure_name
from tabletrace.query.analyses.outline import Outline
from tabletrace.query.analyses.tree import Aggregate, Amount, Defined, Field, Figure, Function, Leaf, Scope, leaves
from tabletrace.semantics.declared import RefusedMetric

_CURRENCY = re.compile(r"[$€£¥]|\b(dollars?|usd|euros?|eur|gbp|sterling|cents|pence|aud|cad|chf)\b", re.IGNORECASE)


def figure_of(parse: Parse, mention: Mention) -> Leaf:
    """A metric, a measure as it is declared, or the count of an entity."""
    outline = parse.outline
    if mention.kind == "entity":
        option = parse.choose(
            [(each.cost + 0.05 * (not _has_measures(outline, each)), each) for each in mention.options]
        )
        parse.cost += option.cost
        if mention.cost + option.cost > A_GUESS:
            parse.doubt(mention)
        if not option.name and any(each.snapshot for each in outline.declared.models[option.model].measures.values()):
            parse.cost += 0.6
            parse.doubts.append(f"This counts the rows of {option.model}, which repeat on each date.")
        return count_of(outline, option.model, option.name or None)
    if mention.kind == "metric":
        if isinstance(metric := outline.declared.metrics[mention.name], RefusedMetric):
            raise Unfit(f"The metric {mention.name} is not supported: {metric.refused}.")
        return Defined(mention.name)
    if mention.kind != "measure":
        raise Unfit
    model = outline.home(mention.name)
    twins = [name for name in outline.simple.get(model, ()) if outline.measure_of(Defined(name)) == mention.name]
    if usual := [name for name in twins if outline.is_usual(name)]:
        return Defined(usual[0])
    return replace(aggregate_of(outline, mention.name), like=_summed_alike(outline, model))


def aggregate_of(outline: Outline, name: str) -> Aggregate:
    """A measure as it is declared, without any metric's filter."""
    measure = outline.measure(name)
    function: Function = "sum" if measure.agg == "sum_boolean" else measure.agg
    return Aggregate(outline.home(name), function, Amount(name), measure.percentile)


def are_alike(parse: Parse, one: Figure, other: Figure) -> bool:
    """Whether they are in one unit, so that they can be added, or one be a share of the other."""
    units, counts = zip(*((parse.outline.unit(e), parse.outline.kind(e) == "count") for e in (one, other)), strict=True)
    if any(is_money(parse, money) and count for money, count in ((one, counts[1]), (other, counts[0]))):
        return False
    # A measure that no metric uses has no unit of its own.
    return units[0] == units[1] or any(
        isinstance(e, Aggregate) and not u and not c for e, u, c in zip((one, other), units, counts, strict=True)
    )


def _summed_alike(outline: Outline, model: str) -> str | None:
    """A total that leaves some rows out, such as bounced payments, if all the model's totals do."""
    totals = [name for name in outline.simple.get(model, ()) if outline.kind(Defined(name)) == "sum"]
    filters = {frozenset((t.names, t.values, t.is_denied) for t in outline.tests_of(name)) for name in totals}
    if len(filters) != 1 or outline.is_usual(totals[0]):
        return None
    tests = outline.tests_of(totals[0])
    return (
        totals[0] if tests and all(test.is_denied or [*(test.values or ())] in ([0], ["N"]) for test in tests) else None
    )


def _has_measures(outline: Outline, option: Option) -> bool:
    return bool(outline.declared.models[option.model].measures)


def counted_by(outline: Outline, metric: str) -> str | None:
    """The entity that a simple metric counts, or an empty name where it counts rows."""
    name = outline.measure_of(Defined(metric))
    if name is None or (measure := outline.measure(name)).snapshot:
        return None
    model, sql = outline.home(name), (measure.expr or name).strip().lower()
    if sql == "1" and measure.agg in ("sum", "count"):
        return ""
    entities = outline.declared.models[model].entities.items()
    entity = next((key for key, each in entities if (each.expr or key).lower() == sql), None)
    if entity == outline.key_of(model) and entity and measure.agg in ("count", "count_distinct"):
        return ""
    return entity if measure.agg == "count_distinct" else None


def count_of(outline: Outline, model: str, entity: str | None = None) -> Leaf:
    """How many rows a model has, or how many of an entity they name."""
    entity = None if entity == outline.key_of(model) else entity
    for name in outline.simple.get(model, ()):
        is_dated_alike = outline.time_of(Defined(name)) == outline.declared.models[model].time
        if counted_by(outline, name) == (entity or "") and is_dated_alike and outline.is_usual(name):
            return Defined(name)
    if entity:
        return Aggregate(model, "count_distinct", Field(model, entity, is_entity=True))
    return Aggregate(model)


def is_money(parse: Parse, figure: Figure) -> bool:
    outline = parse.outline
    if outline.kind(figure) == "count":
        return False
    if unit := outline.unit(figure):
        return bool(_CURRENCY.search(unit))
    named, told = _words(parse, figure)
    if outline.kind(figure) == "other" and named & {"day", "hour", "minut", "time"} and "per" not in named:
        return False
    measure = outline.measure_of(figure)
    sql = (outline.measure(measure).expr or "") if measure else ""
    if sql.strip() == "1" or (measure and outline.measure(measure).agg.startswith("count")):
        return False
    return bool(
        named & stems_of("monetary")
        or _CURRENCY.search(" ".join([*told, *named, *(word.text for word in name_words(sql))]))
    )


def main_amount(parse: Parse, models: list[str]) -> Leaf | None:
    """The first sum of money that is declared on some models' rows."""
    outline = parse.outline
    names = {name for model in models for name in outline.simple.get(model, ())}
    figures = (Defined(name) for name in outline.declared.metrics if name in names)
    return next((each for each in figures if outline.kind(each) == "sum" and is_money(parse, each)), None)


def _words(parse: Parse, figure: Figure) -> tuple[set[str], set[str]]:
    """The stems of the names of its first leaf, and those of its descriptions."""
    leaf, catalog = next(leaves(figure)), parse.links.catalog
    entries = [Entry("metric", "", leaf.metric)] if isinstance(leaf, Defined) else []
    if measure := parse.outline.measure_of(leaf):
        entries.append(Entry("measure", parse.outline.home(measure), measure))
        twins = (name for name in parse.outline.simple.get(entries[-1].model, ()) if isinstance(leaf, Aggregate))
        entries += [Entry("metric", "", name) for name in twins if parse.outline.measure_of(Defined(name)) == measure]
    named = {word for each in entries for word in catalog.words_of.get(each, ())}
    named |= set(stems(f"{figure_name(replace(leaf, scope=Scope()), parse.outline)} {parse.outline.unit(leaf) or ''}"))
    return named, {word for each in entries for word in catalog.told(each)[0]}


def says_unit(parse: Parse, figure: Figure, unit: str) -> bool:
    named, told = _words(parse, figure)
    short = {"minute": {"min", "mins"}, "hour": {"hr", "hrs"}}.get(unit, set())
    return bool({stem(unit), *short} & (named | (told if is_lasting(parse, figure) else set())))


def is_lasting(parse: Parse, figure: Figure) -> bool:
    """Whether it is a length of time."""
    leaf, (named, told) = next(leaves(figure)), _words(parse, figure)
    if parse.outline.unit(leaf) == "%" or parse.outline.kind(leaf) == "count" or is_money(parse, leaf):
        return False
    is_told = parse.outline.kind(leaf) == "other" and bool(told & {"minut", "hour", "day", "second"})
    return is_told or "lasting" in roles_of(sorted(named))


def is_a_cost(parse: Parse, figure: Figure) -> bool:
    named, told = _words(parse, figure)
    return is_money(parse, figure) and bool(named & stems_of("costly") or "cost" in told)


def is_bad(parse: Parse, figure: Figure) -> bool:
    """Whether less of it is better."""
    named, _ = _words(parse, figure)
    roles = roles_of(stems(figure_name(replace(next(leaves(figure)), scope=Scope()), parse.outline)))
    is_slow = is_lasting(parse, figure) and "good" not in roles and parse.outline.kind(next(leaves(figure))) == "other"
    return "bad" in roles or is_slow or bool(named & stems_of("unwanted"))


def is_referred_to(parse: Parse, model: str) -> bool:
    return bool(parse.outline.referring(model))


def usual_activity(parse: Parse, model: str, values: Sequence[Mention]) -> Leaf:
    """What a model's entities do, where no word says: what the model counts them by, or else its first count.

    It is of rows that have the `values`.
    """
    outline, options = parse.outline, []
    having = (other for other in outline.referring(model) if all(reaches(parse, other, each) for each in values))
    for place, other in enumerate(having):
        is_counted = any(counted_by(outline, name) == outline.key_of(model) for name in outline.simple[other])
        options.append((0.2 * min(place, 1) - 0.4 * is_counted, other))
    parse.cost += 0.35
    other = parse.choose(options)
    # The rows of a snapshot repeat on each date, and say what is so on the last.
    levels = (Defined(name) for name in outline.simple[other] if outline.kind(Defined(name)) == "snapshot")
    return (None if parse.says("ever") else next(levels, None)) or count_of(outline, other)
