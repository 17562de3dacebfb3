"""What is grouped by, and which groups are kept: "by region", "monthly", "the top 2 products in each category"."""

import re
from dataclasses import replace

from tabletrace.analytics.constructs.filters import is_own_time
from tabletrace.analytics.counting import is_bad, is_lasting, is_money
from tabletrace.analytics.fields import field_for, name_dimension, reaches
from tabletrace.analytics.linking.catalog import Entry
from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.linking.phrases import phrases, stems_of
from tabletrace.analytics.parse import POINTING, RANKING, SPREADS, Parse, Placed, Unfit
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.query.analyses.describing import figure_name
from tabletrace.query.analyses.tree import Among, Defined, Field, Figure, Summary, Top, leaves
from tabletrace.query.walking import find

_GROUPING = ("by", "per", "each", "every", "across", "which", "what", "list", "name")
_OBLIQUE = ("for", "of", "from", "among", "by", "to", "across", "on", "in")
_PARTING = ("each", "per", "every")
_RELATING = frozenset({"the", "a", "that", "when", "in", "which", "they", "it", "was", "were", "first"})


def find_groupings(parse: Parse) -> None:
    for grain in parse.all("grain"):
        if (
            parse.word(grain.start - 1) == "all"
            and parse.text(grain) == "years"
            and parse.word(grain.start - 2) != "by"
        ):
            parse.take(grain)
        else:
            _by_time(parse, grain)
    for mention in reversed(parse.all("dimension", "entity")):
        is_over_all = parse.links.sentence.texts[max(mention.start - 2, 0) : mention.start] in (
            ["across", "all"],
            ["over", "all"],
        )
        if (
            _only_names_the_topic(parse, mention)
            or (is_over_all and mention.kind == "dimension")
            or _is_waived(parse, mention)
        ):
            parse.take(mention)
            parse.cost += 0.2
        if mention not in parse.left or (mention.kind == "entity" and not is_marked(parse, mention)):
            continue
        is_plain = is_marked(parse, mention)
        found = field_for(parse, mention, parse.roots)
        parse.cost += 0 if is_plain else 0.3
        is_a_heading = any(each.positions.start == mention.end for each in parse.figures) and len(parse.links.stems) < 7
        if not is_plain and (mention.cost > 0.1 or mention.options[0].missing or not is_a_heading):
            parse.cost += 0.15
            parse.doubts.append(f"It is a guess that {parse.quote(mention.positions)} asks for a breakdown.")
        cells = parse.links.dimensions.get((found.field.model, found.field.name))
        if not is_plain and mention.kind == "dimension" and cells and cells.kind != "text":
            raise Unfit
        # What "sold" best is no sales rep.
        is_a_verb = bool(mention.options[0].missing) and (parse.text(mention),) in phrases("deeds")
        if is_a_verb or (mention.kind == "entity" and mention.cost >= 0.3 and found.field.model in parse.roots):
            parse.doubt(mention)
        start = min(each.start for each in (mention, *found.qualifiers))
        # In "taught by the Mathematics department" it only says what the value is.
        before = (each.it for each in parse.where if each.positions.end == mention.start and is_plain)
        if not any(
            isinstance(e, Among) and e.field == replace(found.field, key=None) and len(e.values) == 1 for e in before
        ):
            parse.by.append(Placed(found.field, mention.positions | mention.positions.at(start)))
    for mention in parse.all("time"):
        is_a_date = parse.word(mention.end - 1) in ("date", "dates", "day", "month", "week", "at", "on")
        if (
            is_a_date
            and not _only_dates_the_period(parse, mention)
            and parse.lead(mention.start) in ("by", "per", "each")
            and not any(each.it.grain for each in parse.by)
        ):
            field = field_for(parse, mention, parse.roots).field
            finest = parse.outline.declared.models[field.model].dimensions[field.name].grain
            parse.by.append(Placed(_dated(parse, field, finest or "day"), mention.positions))
    if parse.take_all("trend") and not any(each.it.grain for each in parse.by):
        parse.by.append(Placed(Field(grain="month")))
    if (
        parse.word(parse.links.frame.opening) == "who"
        and parse.all(*RANKING)
        and all(parse.lead(e.positions.start) == "each" for e in parse.by)
    ):
        _by_person(parse)
    parse.by.sort(key=lambda each: each.positions.start)


def _only_dates_the_period(parse: Parse, time: Mention) -> bool:
    """In "revenue in May by ship date", it says which of the dates must be in May."""
    model, name = time.options[0].model, time.options[0].name
    is_another = not is_own_time(parse, Field(model, name)) or "(" in parse.links.sentence.gap(time.start - 1)
    return bool(parse.all("period")) and is_another and parse.lead(time.start) == "by" and not parse.all(*RANKING)


def _by_person(parse: Parse) -> None:
    """ "Who sold the most?" ranks the people that the rows name."""
    outline, catalog, found = parse.outline, parse.links.catalog, []
    for path in (each for each in outline.reach.paths(parse.roots[0]) if 0 < len(each) < 3):
        words, name = catalog.words_of[Entry("entity", path[-1].model, "")], name_dimension(parse, path[-1].model)
        is_buying = bool(parse.says("bought", "spent", "spends", "buys", "paid", "ordered", "spend", "buy"))
        is_selling = bool({"sold", "sells", "closed", "sell"} & set(parse.links.sentence.texts))
        for kind, is_meant in (("clients", is_buying), ("workers", is_selling)):
            if name and words & stems_of(kind):
                is_meant = is_meant or any(
                    field.model == path[-1].model for each in parse.where for field in find(each.it, Field)
                )
                found.append((0.02 * len(path) - 0.3 * is_meant, Field(path[-1].model, name)))
    if not found:
        raise Unfit
    parse.cost += 0.2
    parse.by.append(Placed(parse.choose(found), Positions.at(parse.links.frame.opening)))


def _is_waived(parse: Parse, mention: Mention) -> bool:
    """ "any status" asks for nothing, unless a metric has a filter on it."""
    if mention.kind != "dimension" or parse.word(mention.start - 1) != "any" or parse.wants or parse.all("not"):
        return False
    metrics = (leaf.metric for each in parse.figures for leaf in leaves(each.it) if isinstance(leaf, Defined))
    tests = [
        *(test for name in metrics for test in parse.outline.tests_of(name)),
        *parse.outline.usual_tests(parse.roots[0]),
    ]
    return not any(each.name.lower() in test.names for each in mention.options for test in tests)


def _only_names_the_topic(parse: Parse, mention: Mention) -> bool:
    """As "payer" does in "payer mix by financial class"."""
    homes = {each.it.model for each in parse.by}
    is_before_the_figure = any(each.positions.start == mention.end for each in parse.figures)
    is_a_topic = parse.word(mention.end) == "mix" or (is_before_the_figure and not is_marked(parse, mention))
    return mention in parse.left and is_a_topic and any(each.model in homes for each in mention.options[:1])


def is_marked(parse: Parse, mention: Mention) -> bool:
    """Whether the words around it say that it is grouped by."""
    through = ("value", "entity", "number")
    if mention is parse.counted or _is_one_of(parse, mention.start, "each|which|every one|any"):
        return True
    lead = parse.lead(mention.start, () if mention.kind == "grain" else through)
    is_own = mention.kind == "entity" and mention.options[0].model in parse.roots
    is_spread = parse.word(mention.end) in SPREADS and not parse.says("by", "per", "each")
    if lead == "x" or (is_spread and mention.kind != "grain" and not is_own):
        return True
    # "Orders by customers who…" and "made by members" say who did it.
    is_an_agent = parse.word(mention.end) in ("who", "that", "whose") or parse.word(mention.start - 2) in (
        "were",
        "was",
        "are",
        "made",
        "placed",
    )
    if lead == "by" and mention.kind == "entity" and is_an_agent and parse.text(mention).endswith("s"):
        return False
    if (
        parse.before(mention.start, (*RANKING, "sorted"), (*through, "period"))
        or lead in _GROUPING[: 6 if is_own else None]
    ):
        return True
    # "The highest revenue month".
    figure = parse.figures[0].positions if parse.figures else NOWHERE
    if figure and figure.end == mention.start and not is_own and parse.before(figure.start, RANKING, ("number",)):
        return True
    if lead == "all" and parse.word(mention.start - 2) in ("list", "rank", "by"):
        return True
    if is_own:
        return False
    is_listed = lead in ("and", "then", "x") or "," in parse.links.sentence.gap(mention.start)
    groups = [
        each for each in parse.cover if each.kind in ("dimension", "entity", "grain") and each.start < mention.start
    ]
    if is_listed and any(parse.lead(each.start, through) in _GROUPING[:5] for each in groups):
        return True
    opens = not groups and all(each.positions.start > mention.start for each in parse.figures)
    return parse.word(mention.end) == "wise" or (opens and bool(parse.all(*RANKING, "sorted", "ascending")))


def _is_one_of(parse: Parse, start: int, leads: str) -> bool:
    """ "each of our three markets", "which of the plans"."""
    before = " ".join(parse.links.sentence.texts[max(start - 5, 0) : start])
    return bool(re.search(rf"\b({leads}) of(?: (our|the|my|these))?(?: \w+)?$", before))


def _by_time(parse: Parse, grain: Mention) -> None:
    """ "by signup year", "by month of delivery"."""
    if grain.name in ("hour", "minute"):
        raise Unfit
    said = parse.text(grain)
    date = next((each for each in parse.all("time") if each.end == grain.start), None)
    date = date or next(
        (each for each in parse.all("time") if each.start == grain.end + 1 and parse.word(grain.end) == "of"), None
    )
    date = date or _event_after(parse, grain)
    is_plain = (
        said.endswith(("ly", " end", " ends"))
        or "per " in said
        or any(each.it.grain == grain.name for each in parse.by)
        or " by " in said
        or said == "annual"
        or is_marked(parse, date or grain)
        or is_marked(parse, grain)
    )
    parse.cost += 0 if is_plain else 0.6
    if not is_plain:
        parse.doubts.append(f"It is a guess that {parse.quote(grain.positions)} asks for a series.")
    # In "this year" and "30 days" it is part of a period.
    is_a_part = any(each.period and grain.positions.within(each.positions) for each in parse.links.mentions)
    parse.cost += 0.6 * is_a_part
    parse.take(grain)
    field = field_for(parse, date, parse.roots).field if date else None
    parse.by.append(Placed(_dated(parse, field, grain.name), grain.positions))


def _event_after(parse: Parse, grain: Mention) -> Mention | None:
    """The date of another model that a clause gives it, as in "by the year that the member joined"."""
    date = parse.after(grain.end, ("time",), ("entity",))
    if not date or date.options[0].model in parse.roots or parse.after(date.end, ("period",)):
        return None
    return date if _RELATING.issuperset(parse.between(grain.end, date.start)) else None


def _dated(parse: Parse, field: Field | None, grain: str) -> Field:
    return Field(grain=grain) if field is None or is_own_time(parse, field) else replace(field, grain=grain)


def find_top(parse: Parse) -> None:
    cues, order = parse.all(*RANKING), parse.take_all("sorted", "ascending")
    groups = [each for each in parse.by if not parse.summary or each.it not in parse.summary.over]
    if cues and parse.shows == "labels" and not parse.having and not parse.figures[0].positions and not parse.earlier:
        raise Unfit
    if not cues:
        if order and not groups:
            raise Unfit
        if order and not parse.top:
            descending = all(each.kind != "ascending" for each in order)
            if side := next((parse.word(e.start) for e in order if parse.word(e.start) in ("best", "worst")), None):
                descending = (side == "best") != is_bad(parse, parse.figures[0].it)
            parse.top = Top(None, descending)
            is_bare = len(parse.figures) == 1 and not parse.take_all("with_figures") and not _shows_it(parse)
            parse.shows = "labels" if parse.text(order[0]) == "rank" and is_bare else parse.shows
        return
    cue, figure = cues[0], parse.figures[0].it
    descending = _is_descending(parse, cue, figure)
    if any(_is_descending(parse, each, figure) != descending for each in cues[1:]) and cue.kind != "most":
        raise Unfit
    descending = _is_descending(parse, cues[-1], figure)
    if cues[1:] and parse.text(cue) != "top":
        raise Unfit
    parse.take(*cues)
    if not groups:
        raise Unfit
    limit, offset = _places(parse, cue, groups)
    within = [each for each in groups if _is_a_partition(parse, each, groups, cue)]
    is_asked = parse.says("which", "who", "when") or any(
        each.positions.start < cue.start
        or (parse.between(cue.end, each.positions.start) == [] and each.positions.start - cue.end <= 2)
        for each in groups
        if each not in within and not parse.links.sentence.quote(each.positions or cue.positions).endswith("ly")
    )
    if len(within) == len(groups):
        raise Unfit
    if parse.top and parse.top.limit is None:
        descending = descending == parse.top.descending
    parse.top = Top(limit, descending, tuple(each.it for each in within), offset)
    parse.by = [*within, *(each for each in parse.by if each not in within)]
    has_figures = bool(parse.take_all("with_figures")) or len(parse.figures) > 1 or _shows_it(parse)
    parse.shows = "all" if has_figures else "labels" if is_asked or limit > 1 else "figures"
    # "The revenue of the top store".
    is_of_it = (
        parse.lead(cue.start) in ("by", "of", "for", "from") and 0 <= parse.figures[0].positions.start < cue.start
    )
    if (
        (parse.word(parse.links.frame.opening) == "how" or parse.says("worth") or (is_of_it and not parse.wants))
        and not within
        and not has_figures
        and not parse.says("which")
    ):
        parse.shows = "figures" if limit == 1 else "all"
    elif parse.shows == "figures" and not groups[0].it.grain:
        parse.doubts.append("It is not clear whether the highest group or each group's highest row is asked for.")
    if (
        parse.transform
        and parse.transform.function == "share"
        and not parse.says("which", "who")
        and (parse.says("what") or parse.lead(cue.start) in ("from", "to", "by", "do", "did", "of", "does"))
        and not (parse.says("each") or _shows_it(parse))
    ):
        parse.summary, parse.shows = Summary("sum", tuple(each.it for each in groups)), "all"


def _shows_it(parse: Parse) -> bool:
    """ "the top 5 stores with their sales", "by sales, and show the sales"."""
    texts, figure = parse.links.sentence.texts, parse.figures[0].positions
    name = " ".join(texts[max(figure.end - 1, 0) : figure.end])
    after, around = " ".join(texts[figure.end :]), " ".join(texts[max(figure.start - 4, 0) :])
    is_repeated = bool(name) and bool(
        re.search(rf"\b(with|show|showing|including|and) (the )?(\w+ )?{re.escape(name)}\b", after)
    )
    return is_repeated or bool(re.search(r"\b(with|and|show|showing|including) (their|its|each ones?)\b", around))


def _places(parse: Parse, cue: Mention, groups: list[Placed[Field]]) -> tuple[int, int]:
    """How many places are kept, and how many are passed over first."""
    near = [parse.after(cue.end, ("number",)), parse.before(cue.start, ("number",))]
    near += [parse.before(each.positions.start, ("number",), ("value",)) for each in groups]
    number = next(filter(None, near), None)
    is_a_place = number and number.quantity and number.quantity.form == "ordinal" and number.end <= cue.start
    if number and number.quantity and (number.quantity.is_count or is_a_place):
        # "Within 21 days" is a limit, however idle its first word may be elsewhere.
        is_bounded = any(e.kind in ("at_most", "over", "under") and e.end == number.start for e in parse.links.mentions)
        if is_bounded and any(each.it.grain and each.positions.start == number.end for each in groups):
            raise Unfit
        parse.take(number)
        count = int(number.quantity.value)
        return (1, count - 1) if number.quantity.form == "ordinal" else (count, 0)
    last = parse.word(groups[0].positions.end - 1)
    if last.endswith("s") and not last.endswith(("ss", "us", "is")) and not any(map(parse.says, _PARTING)):
        parse.doubts.append("The question does not say how many are wanted, so this is the first 5.")
        return 5, 0
    return 1, 0


def _is_a_partition(parse: Parse, group: Placed[Field], groups: list[Placed[Field]], cue: Mention) -> bool:
    lead = parse.lead(group.positions.start)
    is_each = lead in _PARTING or _is_one_of(parse, group.positions.start, "each")
    return lead == "each" or (
        len(groups) > 1
        and (is_each or (lead in ("by", "within") and (group is not groups[0] or group.positions.start == 1)))
    )


def _is_descending(parse: Parse, cue: Mention, figure: Figure) -> bool:
    if cue.kind in ("most", "least"):
        if parse.text(cue) in ("longest", "shortest") and is_money(parse, figure):
            raise Unfit
        return cue.kind == "most"
    if cue.kind in ("best", "worst"):
        return (cue.kind == "best") != (is_bad(parse, figure) and parse.top is None)
    is_quick = (
        parse.top is not None
        or parse.word(cue.end) in ("selling", "moving")
        or "speed" in figure_name(figure, parse.outline)
    )
    if not is_quick and not is_lasting(parse, figure):
        raise Unfit
    return (cue.kind == "fastest") == is_quick


def _is_a_modifier(parse: Parse, entity: Mention) -> bool:
    return any(each.positions.start == entity.end for each in parse.figures) and not parse.text(entity).endswith("s")


def take_context(parse: Parse) -> None:
    """An entity that only says what the rows are, or what they belong to, as "orders" does in "revenue from orders"."""
    for entity in parse.all("entity"):
        # In "borrowers with a late payment", the entities are what is asked about.
        is_the_subject = (
            parse.word(entity.end) in ("with", "who", "having")
            and parse.lead(entity.start, ("distinct", "value")) not in _OBLIQUE
        )
        is_the_subject &= entity.options[0].model not in parse.roots and entity.end <= parse.figures[0].positions.start
        if parse.word(entity.start - 1) in POINTING or is_the_subject:
            raise Unfit
        own = [each.cost for each in entity.options if each.model in parse.roots]
        if own or all(reaches(parse, root, entity) for root in parse.roots):
            model = entity.options[0].model
            used = {
                field.model
                for field in (
                    *(each.it for each in parse.by),
                    *(getattr(each.it, "field", Field()) for each in parse.where),
                )
            }
            is_role = len(parse.links.catalog.roles.get(parse.outline.declared.models[model].table or model, ())) > 1
            # "How many customers did we bill?" is not about the bills.
            parse.cost += 0.5 * (
                parse.word(entity.start - 1) == "many" and not own and not _is_a_modifier(parse, entity)
            )
            parse.cost += min(own) + 0.03 if own else 0.05 if model in used else 0.6 if is_role else 0.3
            is_listed = "," in parse.links.sentence.gap(entity.start) or parse.word(entity.start - 1) == "and"
            parse.cost += 0.4 * is_listed
            parse.take(entity)
