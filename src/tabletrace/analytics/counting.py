"""The figure that a mention stands for. A defined metric is taken wherever it says the same."""

import re

from tabletrace.analytics.linking.catalog import Entry
from tabletrace.analytics.linking.mention import Mention, Option
from tabletrace.analytics.parse import Parse, Unfit
from tabletrace.query.analyses.outline import Outline
from tabletrace.query.analyses.tree import Aggregate, Amount, Defined, Field, Figure, Function, Leaf
from tabletrace.semantics.declared import RefusedMetric

_MONEY = re.compile(r"[$€£¥]|\b(dollars?|usd|euros?|eur|gbp|sterling|cents|aud|cad|chf|revenue)\b", re.IGNORECASE)


def figure_of(parse: Parse, mention: Mention) -> Leaf:
    """A metric, a measure as it is declared, or the count of a thing."""
    outline = parse.outline
    if mention.kind == "thing":
        option = parse.choose(
            [(each.cost + 0.05 * (not _has_measures(outline, each)), each) for each in mention.options]
        )
        parse.cost += option.cost
        return count_of(outline, option.model, option.name or None)
    if mention.kind == "metric":
        if isinstance(metric := outline.declared.metrics[mention.name], RefusedMetric):
            raise Unfit(f"The metric {mention.name} is not supported: {metric.refused}.")
        return Defined(mention.name)
    if mention.kind != "measure":
        raise Unfit
    model, measure = outline.home(mention.name), outline.measure(mention.name)
    twins = [name for name in outline.simple.get(model, ()) if outline.measure_of(Defined(name)) == mention.name]
    if usual := [name for name in twins if is_usual(outline, name, model)]:
        return Defined(usual[0])
    function: Function = "sum" if measure.agg == "sum_boolean" else measure.agg
    return Aggregate(model, function, Amount(mention.name), measure.percentile)


def _has_measures(outline: Outline, option: Option) -> bool:
    return bool(outline.declared.models[option.model].measures)


def is_usual(outline: Outline, metric: str, model: str) -> bool:
    """Whether it has no filter but those that the model's metrics share."""
    usual = {(test.names, test.values, test.is_denied) for test in outline.usual_tests(model)}
    return {(test.names, test.values, test.is_denied) for test in outline.tests_of(metric)} == usual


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
        if counted_by(outline, name) == (entity or "") and is_dated_alike and is_usual(outline, name, model):
            return Defined(name)
    if entity:
        return Aggregate(model, "count_distinct", Field(model, entity, is_entity=True))
    return Aggregate(model)


def is_money(parse: Parse, figure: Figure) -> bool:
    outline, described = parse.outline, parse.links.catalog.described
    if outline.kind(figure) == "count":
        return False
    if unit := outline.unit(figure):
        return bool(_MONEY.search(unit))
    texts = (
        [figure.metric, *described.get(Entry("metric", "", figure.metric), ())] if isinstance(figure, Defined) else []
    )
    if measure := outline.measure_of(figure):
        texts += [outline.measure(measure).description or "", outline.measure(measure).expr or ""]
    return bool(_MONEY.search(" ".join(texts).replace("_", " ")))


def main_amount(parse: Parse, models: list[str]) -> Leaf | None:
    """The first sum of money that is declared on some models' rows."""
    outline = parse.outline
    names = {name for model in models for name in outline.simple.get(model, ())}
    figures = (Defined(name) for name in outline.declared.metrics if name in names)
    return next((each for each in figures if outline.kind(each) == "sum" and is_money(parse, each)), None)
