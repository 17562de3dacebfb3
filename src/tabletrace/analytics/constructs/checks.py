"""Readings that account for every word and still make little sense. They are ruled out, or doubted."""

from dataclasses import replace
from itertools import pairwise

from tabletrace.analytics.counting import count_of
from tabletrace.analytics.fields import is_its_name
from tabletrace.analytics.linking.phrases import phrases, stems_of
from tabletrace.analytics.parse import HEADS, RANKING, Parse, Unfit
from tabletrace.query.analyses.tree import Aggregate, Among, Amount, Bound, leaves

_SIGNS = {"dollar": "$", "usd": "$", "eur": "€", "pound": "£", "gbp": "£"}


def check_count(parse: Parse) -> None:
    """Entities are counted only where the words ask for that, and never one entity by its own name."""
    figure = parse.figures[0]
    first, root = next(leaves(figure.it)), parse.roots[0]
    if parse.outline.kind(first) != "count" or parse.having:
        return
    named = [each.it for each in parse.where if isinstance(each.it, Among) and not each.it.is_denied]
    if parse.shows == "labels" and not parse.top:
        if any(each.field == group.it and len(each.values) == 1 for each in named for group in parse.by):
            raise Unfit
        return
    named += [each for each in first.scope.where if isinstance(each, Among)]
    fields = [*(each.field for each in named), *(each.it for each in parse.by)]
    if any(is_its_name(parse, root, each) for each in fields) and _counts_rows(parse):
        raise Unfit
    said = {each.kind for each in parse.cover}
    entity = next((each for each in parse.cover if each.kind == "entity" and each.positions == figure.positions), None)
    if "count" in said or parse.earlier:
        return
    sized = (
        each for each in parse.cover if each.kind in RANKING and tuple(parse.text(each).split()) in phrases("sized")
    )
    is_one = not figure.positions or (
        len(figure.positions) == 1 and not parse.word(figure.positions.start).endswith("s")
    )
    is_sized = is_one and any(not figure.positions or 0 <= figure.positions.start - each.end <= 1 for each in sized)
    is_of_money = entity is not None and parse.links.stems[entity.end - 1] in stems_of("monetary") | {"sale"}
    is_drafted = parse.links.catalog.is_drafted
    is_of_entities = entity is not None or not figure.positions or is_drafted
    is_bare = is_of_entities and not (parse.by or parse.period or said & {"share", "rate", "now"})
    # Only a declared model says that its rows are what matters, and not some amount on them.
    is_bare |= not figure.positions and (is_drafted or "sum" in said)
    if is_sized or is_of_money or is_bare:
        parse.cost += 0.3
        parse.doubts.append("It is a guess that the question asks for a count.")


def _counts_rows(parse: Parse) -> bool:
    first = next(leaves(parse.figures[0].it))
    whole = count_of(parse.outline, parse.roots[0])
    return replace(first, scope=whole.scope) == whole


def check_ranking(parse: Parse) -> None:
    """ "The most visited page" is no page's highest row, and "most often" ranks by a count."""
    figure = parse.figures[0].it
    is_extreme = isinstance(figure, Aggregate) and figure.function in ("min", "max")
    if is_extreme and any(parse.lead(each.positions.start) not in ("by", "per", "each", "and") for each in parse.by):
        raise Unfit
    after = parse.figures[0].positions.end
    has_a_noun = (
        after in parse.links.neutral
        and not parse.word(after).endswith("ed")
        and parse.word(after) not in ("value", "amount")
    )
    if (
        isinstance(first := next(leaves(figure)), Aggregate)
        and first.function in ("min", "max")
        and not parse.by
        and (has_a_noun or parse.says("with", "or") or first != figure)
    ):
        parse.doubts.append("This is the highest or lowest row, where the question may ask whose it is.")
    if parse.word(parse.links.frame.opening) == "who" and parse.by and all(each.it.grain for each in parse.by):
        raise Unfit
    if not (parse.top and parse.top.limit):
        return
    if any(parse.text(each).endswith(" often") for each in parse.cover) and parse.outline.kind(figure) != "count":
        parse.doubts.append("The question asks how often, and this is no count.")
    ranked = [each for each in parse.by if each.it not in parse.top.within and each.positions]
    if (
        len({each.it for each in ranked}) > 1
        and not parse.summary
        and not parse.says("and", "combination", "pair", "lane", "lanes")
    ):
        parse.cost += 0.2
        parse.doubts.append("It is not clear which of the groups are ranked.")


def check_figure(parse: Parse) -> None:
    """The figure must be what the question opens by asking for."""
    figure, outline = parse.figures[0], parse.outline
    kinds = {each.kind for each in parse.cover}
    if outline.kind(figure.it) != "count" and not (parse.having or parse.summary):
        for cue in (each for each in parse.cover if each.kind == "count" and each.start < figure.positions.start):
            nouns = (each for each in parse.cover if cue.end <= each.start < figure.positions.start)
            if any(each.kind == "entity" and parse.text(each).endswith("s") for each in nouns):
                parse.doubts.append("The question asks how many entities, and this is another figure.")
    rated = (each for each in parse.cover if each.kind == "rate" and each.start == figure.positions.end)
    if any(rated) and outline.kind(figure.it) != "other" and not parse.transform:
        parse.doubts.append("The question asks for a rate, and this is none.")
    periods = (each for each in parse.cover if each.period)
    if any(parse.between(one.end, other.start) in (["of"], ["of", "the"]) for one, other in pairwise(periods)):
        parse.doubts.append("This takes two periods, where the question may name a part of one.")
    bounded = {each.it.operand for each in parse.where if isinstance(each.it, Bound)}
    is_only_a_limit = Amount(outline.measure_of(figure.it) or "") in bounded
    if (
        is_only_a_limit
        and sum(each.kind in HEADS for each in parse.cover) == 1
        and not kinds & {"sum", "average"}
        and outline.kind(figure.it) != "count"
    ):
        parse.doubts.append("The question names the figure only in its limit.")
    is_latest = any(each.kind == "now" and parse.text(each) in ("latest", "most recent") for each in parse.cover)
    if is_latest and outline.kind(figure.it) != "snapshot" and not parse.period:
        parse.doubts.append("This is of all time, where the question asks for the latest.")
    is_of_totals = any(each.kind == "sum" and parse.text(each) == "total" for each in parse.cover)
    if (
        is_of_totals
        and isinstance(figure.it, Aggregate)
        and figure.it.function in ("median", "percentile")
        and figure.positions.start > 2
    ):
        parse.doubts.append("This is of single rows, where the question may mean totals.")
    unit = outline.unit(figure.it)
    for cue in (each for each in parse.cover if each.kind == "money"):
        signs = {sign for word, sign in _SIGNS.items() if word in parse.text(cue)}
        if signs and unit in _SIGNS.values() and unit not in signs:
            parse.doubts.append(f"The metric is in {unit}, and is not converted.")
