"""Readings that account for every word and still make little sense. They are ruled out, or doubted."""

from dataclasses import replace
from itertools import count, pairwise

from tabletrace.analytics.counting import count_of
from tabletrace.analytics.fields import is_its_name
from tabletrace.analytics.linking.calendars import in_time_order
from tabletrace.analytics.linking.catalog import Entry
from tabletrace.analytics.linking.phrases import phrases, stems_of
from tabletrace.analytics.parse import HEADS, RANKING, Parse, Unfit
from tabletrace.language.positions import Positions
from tabletrace.query.analyses.tree import Aggregate, Among, Amount, Bound, Defined, Field, Leaf, leaves, leaves_of
from tabletrace.query.walking import find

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
    if parse.top and len(parse.by) == 1 and is_its_name(parse, root, parse.by[0].it):
        parse.doubts.append("This ranks single rows by a count of themselves.")
    _check_the_counted(parse, first, named)
    _check_a_base(parse)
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
    is_of_money |= not figure.positions and not stems_of("monetary").isdisjoint(parse.links.stems)
    is_drafted = parse.links.catalog.is_drafted
    is_of_entities = entity is not None or not figure.positions or is_drafted
    is_bare = is_of_entities and not (parse.by or parse.periods or said & {"share", "rate", "now"})
    # Only a declared model says that its rows are what matters, and not some amount on them.
    is_bare |= not figure.positions and (is_drafted or "sum" in said)
    if is_sized or is_of_money or is_bare:
        parse.cost += 0.3
        parse.doubts.append("It is a guess that the question asks for a count.")


def _check_the_counted(parse: Parse, figure: Leaf, named: list[Among]) -> None:
    """ "How many students" counts no rows of a ledger, and nobody asks how many products are called Aero Desk."""
    outline, links = parse.outline, parse.links
    if isinstance(figure, Aggregate) and isinstance(figure.operand, Field) and figure.operand.is_entity:
        owners = (name for name in outline.declared.models if outline.key_of(name) == figure.operand.name)
        if any(is_its_name(parse, owner, each.field) for owner in owners for each in named):
            raise Unfit
    cue = next((each for each in parse.cover if each.kind == "count"), None)
    if cue is None or parse.earlier:
        return
    modifiers = Positions.union(each.positions for each in parse.cover if each.kind in ("value", "distinct"))
    at = next(at for at in count(cue.end) if at not in modifiers)
    for noun in (each for each in links.mentions if each.kind == "entity" and each.start == at and each.cost < 0.1):
        # A name opens with the singular: "resident charges" are rows, and "residents charged" are people.
        said = parse.figures[0].positions
        if said and not (noun.positions.within(said) and parse.text(noun).endswith("s") and _counts_rows(parse)):
            continue
        if noun.options[0].model in links.catalog.parties and noun.options[0].model not in parse.roots:
            parse.cost += 0.5
            parse.doubts.append(f"The question asks how many {parse.text(noun)}, and this counts other rows.")


def _check_a_base(parse: Parse) -> None:
    """The customers that we have, or had in March, are not all that ever joined, nor those who joined in March."""
    outline, root, figure = parse.outline, parse.roots[0], parse.figures[0]
    entities = (each for each in parse.links.mentions if each.kind == "entity" and each.cost < 0.1)
    is_by_entity = any(each.positions == figure.positions for each in entities)
    if not (is_by_entity and root in parse.links.catalog.parties and _counts_rows(parse)):
        return
    is_a_state = parse.says("have", "had", "there") or any(each.kind == "now" for each in parse.cover)
    is_in_a_term = any(isinstance(each.it, Among) and in_time_order(each.it.values) for each in parse.where)
    if not (is_a_state or is_in_a_term) or parse.says("new") or any(each.kind == "time" for each in parse.cover):
        return
    levels = (Defined(name) for other in outline.referring(root) for name in outline.simple[other])
    said = parse.links.stems[figure.positions.end - 1]
    words = parse.links.catalog.words_of[Entry("entity", root, "")] - stems_of("generic") | {said}
    has_a_level = any(outline.kind(each) == "snapshot" and _has_a_noun(parse, each, words) for each in levels)
    is_ever = parse.says("ever") or any(each.kind == "sum" for each in parse.cover)
    if (parse.period and parse.period.first) or (has_a_level and not (is_ever or parse.period)):
        parse.cost += 0.5
        parse.doubts.append("This counts those that joined, where the question may mean those that there are.")


def _has_a_noun(parse: Parse, metric: Defined, words: set[str]) -> bool:
    names = (name for word in words for name in parse.links.catalog.by_stem.get(word, ()))
    return any(name.entry.name == metric.metric and name.stems[-1] in words for name in names)


def _counts_rows(parse: Parse) -> bool:
    first = next(leaves(parse.figures[0].it))
    whole = count_of(parse.outline, parse.roots[0])
    return replace(first, scope=whole.scope) == whole


def check_both(parse: Parse) -> None:
    """Those that did something "in both May and June" are not those of the two months together, nor of each."""
    is_of_both = any(
        each.period and "both" in (parse.lead(each.start), parse.word(each.start - 2)) for each in parse.cover
    )
    if (
        is_of_both
        and len(parse.periods) > 1
        and not parse.having
        and parse.outline.kind(parse.figures[0].it) == "count"
    ):
        parse.cost += 0.6
        parse.doubts.append("The question may ask for those that are in both periods, and this does not match them up.")


def check_roles(parse: Parse) -> None:
    """The countries that we "ship to" are not those that we bill, though "ship" may also name a date."""
    models, roles = parse.outline.declared.models, parse.links.catalog.roles
    used = {each.model for each in find(parse.analysis(), Field) if each.model}
    twins = {twin for model in used for twin in roles[models[model].table or model]} - used
    dates = Positions.union(each.positions for each in parse.cover if each.kind == "time")
    for role in (each for each in parse.links.mentions if each.kind == "entity" and each.positions.overlaps(dates)):
        is_said = len(role.positions) == role.end - role.start > 1 and role.cost < 0.5
        if is_said and {each.model for each in role.options if each.cost < 0.1} <= twins:
            parse.cost += 0.3
            parse.doubts.append(f"{parse.quote(role.positions)} names a role, and this goes by another.")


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
        and "and" not in parse.between(ranked[0].positions.end, ranked[-1].positions.start)
        and not parse.says("combination", "pair", "lane", "lanes")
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
    for one, other in pairwise(each for each in parse.cover if each.period):
        inside = [*Positions.union(each.positions for each in parse.where).since(one.end).before(other.start)]
        joints = (at for at in range(one.end, other.start) if parse.word(at) in ("and", "but", "vs", "versus", "than"))
        if (
            inside
            and any(at < inside[-1] for at in joints)
            and any(leaf.scope.period for leaf in leaves_of(parse.analysis()))
        ):
            parse.doubts.append("This has the same filters in both periods, where the question may give each its own.")
    is_yearly = any(each.it.grain in ("year", "fiscal_year") for each in parse.by)
    if is_yearly and any(each.name == "yearless" for each in parse.cover):
        parse.doubts.append("This takes the period in one year, where the question may mean it in each.")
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
