"""Readings that account for every word and still make little sense. They are ruled out, or doubted."""

from dataclasses import replace

from tabletrace.analytics.counting import count_of
from tabletrace.analytics.fields import is_its_name
from tabletrace.analytics.linking.phrases import phrases, stems_of
from tabletrace.analytics.parse import RANKING, Parse, Unfit
from tabletrace.query.analyses.tree import Aggregate, Among, leaves


def check_count(parse: Parse) -> None:
    """Things are counted only where the words ask for that, and never one thing by its own name."""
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
    thing = next((each for each in parse.cover if each.kind == "thing" and each.positions == figure.positions), None)
    if "count" in said or parse.earlier:
        return
    sized = (
        each for each in parse.cover if each.kind in RANKING and tuple(parse.text(each).split()) in phrases("sized")
    )
    is_one = not figure.positions or (
        len(figure.positions) == 1 and not parse.word(figure.positions.start).endswith("s")
    )
    is_sized = is_one and any(not figure.positions or each.end == figure.positions.start for each in sized)
    is_of_money = thing is not None and parse.links.stems[thing.end - 1] in stems_of("monetary") | {"sale"}
    is_drafted = parse.links.catalog.is_drafted
    is_of_things = thing is not None or not figure.positions or is_drafted
    is_bare = is_of_things and not (parse.by or parse.period or said & {"share", "rate", "now"})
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
