"""What a reading's words cost: those that it guesses at, and those that no mention has."""

from collections.abc import Iterator

from tabletrace.analytics.linking.catalog import Entry
from tabletrace.analytics.linking.links import EACH_MENTION, NEUTRAL
from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.linking.names import MISSING, cost_of_missing
from tabletrace.analytics.linking.phrases import other_forms
from tabletrace.analytics.parse import HEADS, Parse
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.lexicon.words import JOINERS
from tabletrace.query.analyses.tree import Aggregate, Amount, Analysis, Defined, Field, leaves, leaves_of
from tabletrace.query.metrics.formulas import inputs_of
from tabletrace.query.walking import find

_NAMED, _DESCRIBED, _UNMATCHED = 0.22, 0.33, 1.2
_A_GUESS = 0.72
_SMALL_CUES = ("count", "sum", "share", "again", "over", "at_most", "fall", "rise", "why", "period")
"""Those whose words may all be small ones."""


def account(parse: Parse, analysis: Analysis) -> Positions:
    """Adds the costs and the doubts, and returns the words that nothing explains."""
    links, catalog = parse.links, parse.links.catalog
    figures, fields = set(_figure_entries(parse, analysis)), set(_field_entries(parse, analysis))
    around = {word for entry in fields for word in catalog.words_of.get(entry, ())}
    for mention in parse.cover:
        cost = mention.cost
        if mention.kind in HEADS:
            # "Revenue by product" may be the product revenue.
            implied = catalog.implied(Entry(mention.kind, "", mention.name))
            known = [w for w in mention.missing if (w in around or w in links.stems) and w not in implied]
            cost -= 0.33 * sum(cost_of_missing(word) == MISSING for word in known)
            rivals = (each for each in links.mentions if each.kind == "metric" and each.positions == mention.positions)
            if cost >= MISSING and any(each.cost < 0.1 for each in rivals):
                parse.doubts.append(f"{parse.quote(mention.positions)} is the name of another metric.")
        if mention.kind in ("thing", "measure") and _is_shadowed(parse, mention):
            parse.cost += 0.25
        if cost > _A_GUESS:
            parse.doubts.append(f"It is a guess what {parse.quote(mention.positions)} means.")
        parse.cost += cost + EACH_MENTION
    parse.cost += 0.08 * any(isinstance(leaf, Aggregate) for leaf in leaves_of(analysis))
    named = around | {word for entry in figures for word in catalog.words_of.get(entry, ())}
    told = [catalog.told(entry) for entry in figures | fields]
    unmatched, covered = NOWHERE, Positions.union(each.positions for each in parse.cover)
    passed = (each for each in links.mentions if each.kind in _SMALL_CUES and not each.positions.overlaps(covered))
    parse.cost += 0.25 * len({each.kind for each in passed if each.positions.within(links.filler)})
    for at in links.sentence.everything - covered - links.filler:
        forms = other_forms().get(links.stems[at], {links.stems[at]})
        is_weighty = any(at in each.positions and each.cost < 0.1 and each.kind != "time" for each in links.mentions)
        if _is_an_operation(parse, at):
            parse.cost += _UNMATCHED
            unmatched |= Positions.at(at)
        elif not named.isdisjoint(forms):
            parse.cost += _NAMED + 0.15 * is_weighty
        elif at in links.neutral:
            parse.cost += NEUTRAL + 0.2 * _is_named(parse, at)
        elif any(
            _pairs(parse, at) & pairs or (not is_weighty and not words.isdisjoint(forms)) for words, pairs in told
        ):
            parse.cost += _DESCRIBED + 0.2 * is_weighty
        else:
            parse.cost += _UNMATCHED
            unmatched |= Positions.at(at)
    return unmatched


def _is_shadowed(parse: Parse, mention: Mention) -> bool:
    """Whether it gives a figure that no metric defines, where its words are the name of a metric."""
    own = [leaf for each in parse.figures if each.positions.overlaps(mention.positions) for leaf in leaves(each.it)]
    rivals = (each for each in parse.links.mentions if each.kind == "metric" and each.positions == mention.positions)
    return any(each.cost < mention.cost + 0.1 and Defined(each.name) not in own for each in rivals) and bool(own)


def _is_named(parse: Parse, at: int) -> bool:
    return any(
        each.positions == Positions.at(at) and each.cost < 0.1 and each.kind in (*HEADS, "value")
        for each in parse.links.mentions
    )


def _is_an_operation(parse: Parse, at: int) -> bool:
    return any(at in each.positions and each.kind in ("not", "period", "number") for each in parse.links.mentions)


def _pairs(parse: Parse, at: int) -> set[tuple[str, ...]]:
    """The word with each of its neighbours."""
    stems = parse.links.stems
    before, after = ([each for each in side if each not in JOINERS] for side in (stems[:at], stems[at + 1 :]))
    return {(*before[-1:], stems[at]), (stems[at], *after[:1])}


def _figure_entries(parse: Parse, analysis: Analysis) -> Iterator[Entry]:
    outline = parse.outline
    measures = [each.measure for each in find(analysis, Amount)]
    for leaf in leaves_of(analysis):
        metrics = [leaf.metric] if isinstance(leaf, Defined) else []
        for name in metrics:
            metrics += [each.metric for each in inputs_of(outline.declared.metrics[name]).values()]
            measures += filter(None, [outline.measure_of(Defined(name))])
            yield Entry("metric", "", name)
        roots = outline.roots(leaf)
        yield from (Entry("thing", root, "") for root in roots)
        yield Entry("time", roots[0], outline.time_of(leaf) or "")
    yield from (Entry("measure", outline.home(name), name) for name in measures)


def _field_entries(parse: Parse, analysis: Analysis) -> Iterator[Entry]:
    for field in (each for each in find(analysis, Field) if each.model):
        yield from (Entry(kind, field.model, field.name) for kind in ("dimension", "time", "thing"))
        path = next(filter(None, (parse.outline.path(root, field) for root in parse.roots)), ())
        yield from (Entry("thing", hop.model, "") for hop in path)
