"""What the mentions of a reading cost, and which of them are only guesses."""

from tabletrace.analytics.counting import counted_by
from tabletrace.analytics.linking.catalog import Entry
from tabletrace.analytics.linking.mention import Mention, Option
from tabletrace.analytics.linking.names import MISSING, cost_of_missing
from tabletrace.analytics.linking.phrases import phrases, stems_of
from tabletrace.analytics.parse import A_GUESS, CHANGES, HEADS, Parse
from tabletrace.language.positions import Positions
from tabletrace.lexicon.words import stems
from tabletrace.query.analyses.tree import Defined, leaves

_A_GUESS_OF_A_DRAFT = 0.26
"""A draft has a metric for every column, so a loose word soon fits one by chance."""
_A_GUESS_OF_A_FIGURE = 0.51
"""Above this, no word of its name was said: one was only hinted at, or found in a description."""
_EVERYDAY_CUES = (*CHANGES, "again", "still", "retention", "repeat", "first", "running", "moving", "trend")
"""Those whose words a model may also use, as for a night shift or a returned parcel."""


def cost_of_broken_names(parse: Parse) -> float:
    """The "Fall 2026" that the data holds is no fall in 2026."""
    broken = [each for each in parse.links.mentions if _is_broken_up(parse, each)]
    for value in (each for each in broken if each.kind == "value"):
        if any(e.kind in (*CHANGES, "period") and e.positions.overlaps(value.positions) for e in parse.cover):
            parse.doubts.append(f"{parse.quote(value.positions)} is a value, which this takes apart.")
            return 0.9
    return 0.3 * any(each.kind != "period" for each in broken) + 0.15 * any(each.kind == "period" for each in broken)


def _is_broken_up(parse: Parse, name: Mention) -> bool:
    """Whether the words of a whole name or period, said in a row, went to other mentions or to none."""
    is_whole = name.kind in ("metric", "value", "period", "time") and name.cost < (
        0.05 if name.missing or name.kind != "metric" else 0.3
    )
    if not (is_whole and 1 < len(name.positions) == name.end - name.start):
        return False
    holding = [each for each in parse.cover if each.positions.overlaps(name.positions)]
    is_of_time = name.kind == "period" and any(each.kind != "period" for each in holding)
    return bool(holding) and not is_of_time and not any(name.positions.within(each.positions) for each in holding)


def cost_of_mention(parse: Parse, mention: Mention, around: set[str]) -> float:
    links, cost = parse.links, mention.cost
    rivals = [each for each in links.mentions if each.positions == mention.positions and each.cost < 0.1]
    if mention.kind in HEADS:
        # "Revenue by product" may be the product revenue.
        implied = links.catalog.implied(Entry(mention.kind, "", mention.name))
        known = [w for w in mention.missing if (w in around or w in links.stems) and w not in implied]
        cost -= 0.33 * sum(cost_of_missing(word) == MISSING for word in known)
        # "Shop spend" is the cost that is described as the shop's.
        told = links.catalog.told(Entry("metric", "", mention.name))[0] - set(links.stems[mention.start : mention.end])
        others = (
            links.sentence.everything - links.filler - links.neutral - Positions.union(e.positions for e in parse.cover)
        )
        cost -= 0.25 * (cost >= MISSING and any(links.stems[at] in told for at in others))
        # Another statistic takes the place of the one in its name.
        if "median" in mention.missing and any(each.kind in ("percentile", "average") for each in parse.cover):
            cost -= cost_of_missing("median")
        # Of the metrics that a state alone may name, as in "on-time by depot", the rate is meant.
        is_a_state = (
            any(each.kind == "value" for each in rivals)
            and cost < 0.6
            and not any(e.kind in ("count", "sum") for e in parse.cover)
        )
        cost -= 0.15 * bool(
            is_a_state
            and mention.missing
            and mention.kind == "metric"
            and parse.outline.unit(Defined(mention.name)) == "%"
        )
        if cost >= MISSING and any(each.kind == "metric" for each in rivals):
            parse.doubts.append(f"{parse.quote(mention.positions)} is the name of another metric.")
    if _is_a_guess(parse, mention, cost, rivals):
        parse.doubt(mention)
    cost += _cost_of_another_sense(parse, mention, rivals)
    # A follow-up has its figure already, so a loose word is less likely another.
    cost += 0.4 * bool(parse.earlier and mention.kind in HEADS and cost >= 0.3)
    if mention.kind == "value" and cost >= 0.3 and _is_part_of_another_name(parse, mention):
        parse.doubts.append(f"{parse.quote(mention.positions)} may be part of a name that the data lacks.")
    is_a_name = mention.kind in (*HEADS, "entity", "dimension", "time", "value")
    stronger = ("metric", "entity") if mention.kind == "metric" else ("metric", "entity", "value")
    # "Loan book" is the name of one metric, and only has the stems of "loans booked".
    cost += 0.1 * (
        mention.kind == "metric" and 0 < mention.cost < 0.1 and any(e.kind == "metric" and not e.cost for e in rivals)
    )
    # What was "activated" has a date of that name, and only shares a stem with what is active.
    if mention.kind == "metric" and cost >= 0.2 and parse.text(mention).endswith("ed"):
        dated = {option.model for each in rivals if each.kind == "time" for option in each.options if not option.cost}
        cost += 0.3 * bool(dated and dated.isdisjoint(parse.outline.models_of(mention.name)))
    is_overshadowed = (
        is_a_name
        and cost >= (0.05 if mention.kind == "dimension" else 0.2)
        and any(each.kind in stronger for each in rivals)
    )
    return cost + 0.25 * (is_overshadowed or (mention.kind in ("entity", "measure") and _is_shadowed(parse, mention)))


def _cost_of_another_sense(parse: Parse, mention: Mention, rivals: list[Mention]) -> float:
    """A model's own word is less likely a cue, and "products" is no short name for product families."""
    if mention.kind in _EVERYDAY_CUES:
        return 0.4 * any(each.kind in ("metric", "entity", "dimension", "value") for each in rivals)
    if mention.kind == "metric" and mention.missing and _is_not_of_the_entity(parse, mention, rivals):
        parse.doubt(mention)
        return 0.3
    if mention.kind == "value" and mention.options[0].missing and parse.text(mention).endswith("s"):
        return 0.2 * any(each.kind == "metric" for each in rivals)
    if mention.kind == "dimension" and parse.text(mention).endswith("s"):
        noun = stems(mention.options[0].name.replace("_", " "))[-1]
        option = mention.options[0]
        is_another = any(each.kind == "entity" for each in rivals)
        is_weighty = mention.cost >= MISSING and noun in option.missing and cost_of_missing(noun) == MISSING
        if is_weighty or (is_another and not _ends_with(parse, option, parse.links.stems[mention.end - 1])):
            parse.doubt(mention)
            return 0.3
    return 0


def _ends_with(parse: Parse, dimension: Option, noun: str) -> bool:
    """Whether one of its names has that noun last, as "billing country" does."""
    entry = Entry("dimension", dimension.model, dimension.name)
    names = (each.stems for each in parse.links.catalog.by_stem.get(noun, ()) if each.entry == entry)
    return any([word for word in each if word not in stems_of("naming")][-1:] == [noun] for each in names)


def _is_not_of_the_entity(parse: Parse, metric: Mention, rivals: list[Mention]) -> bool:
    """ "Tickets" are not just the open tickets, and "courses" are not the course registrations."""
    outline, links = parse.outline, parse.links
    models = {each.options[0].model for each in rivals if each.kind == "entity" and not each.options[0].name}
    dates = Positions.union(each.positions for each in parse.cover if each.kind == "time")
    said = {links.stems[at] for at in links.sentence.everything - dates}
    is_weighty = any(cost_of_missing(word) >= MISSING and word not in said for word in metric.missing)
    if not (models and is_weighty and outline.measure_of(figure := Defined(metric.name))):
        return False
    if outline.kind(figure) != "count":
        return False
    if (root := outline.roots(figure)[0]) in models:
        return not outline.is_usual(metric.name)
    is_distinct = counted_by(outline, metric.name) in {outline.key_of(model) for model in models}
    return not is_distinct and any(
        word in links.catalog.words_of[Entry("entity", root, "")] for word in metric.missing[-1:]
    )


def _is_a_guess(parse: Parse, mention: Mention, cost: float, rivals: list[Mention]) -> bool:
    links, before = parse.links, mention.start - 1
    if mention.kind == "value":
        return cost > A_GUESS
    if cost > (_A_GUESS_OF_A_DRAFT if links.catalog.is_drafted else A_GUESS):
        return True
    if mention.kind not in HEADS:
        # The "revenue" that names a metric is no loose word for the "sales" of "sales order".
        metrics = (each.positions for each in links.mentions if each.kind == "metric" and not each.cost)
        return (
            mention.kind == "entity"
            and cost >= 0.2
            and any(each != mention.positions and each.within(mention.positions) for each in metrics)
        )
    # "Loaded miles" are not the empty miles, nor is Chicago short for a charge.
    is_passed = before >= 0 and before not in links.filler and not any(before in e.positions for e in parse.cover)
    is_another_kind = is_passed and (parse.word(before),) not in phrases("epithets") and cost >= MISSING
    is_a_name = mention.start in links.sentence.capitalised and any(each.kind == "value" for each in rivals)
    return cost > _A_GUESS_OF_A_FIGURE or is_another_kind or (is_a_name and cost > 0.4)


def _is_part_of_another_name(parse: Parse, value: Mention) -> bool:
    """As "Pelican" is of "Pelican Air", where the data has Pelican Jet."""
    sentence = parse.links.sentence
    is_joined = (
        value.end in sentence.capitalised and sentence.gap(value.end) == " " and value.start in sentence.capitalised
    )
    return is_joined and not any(each.start == value.end and each.cost < 0.1 for each in parse.cover)


def _is_shadowed(parse: Parse, mention: Mention) -> bool:
    """Whether it gives a figure that no metric defines, where its words are the name of a metric."""
    own = [leaf for each in parse.figures if each.positions.overlaps(mention.positions) for leaf in leaves(each.it)]
    rivals = (each for each in parse.links.mentions if each.kind == "metric" and each.positions == mention.positions)
    return any(each.cost < mention.cost + 0.1 and Defined(each.name) not in own for each in rivals) and bool(own)
