"""All the mentions of one question, and the cheapest ways to cover its words with them."""

import heapq
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from tabletrace.analytics.linking.calendars import season_mentions
from tabletrace.analytics.linking.catalog import Catalog
from tabletrace.analytics.linking.cells import Dimensions
from tabletrace.analytics.linking.framing import Frame, framed
from tabletrace.analytics.linking.mention import Mention, Option
from tabletrace.analytics.linking.names import name_mentions
from tabletrace.analytics.linking.phrases import GRAINS, cues, phrases
from tabletrace.analytics.linking.times import period_mentions
from tabletrace.analytics.linking.values import are_listed, is_typed_as_a_name, lifetime_dates, unended, value_mentions
from tabletrace.language.periods.reader import calendar_words
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.quantities import Quantity, find_quantities
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.calendar import WEEKDAYS
from tabletrace.lexicon.lists import runs
from tabletrace.lexicon.words import stem

EACH_MENTION = 0.1
"""So that one long name is cheaper than two short ones."""
NEUTRAL = 0.28
_SKIPPED = 0.6
_BEAM = 160
_FIGURES = r"(?:totals?|amounts?|figures?|numbers?|counts?|values?|rates?|percentages?|scores?|averages?|volumes?)"
_QUANTILES = {("upper", "quartile"): 75, ("third", "quartile"): 75, ("top", "quartile"): 75, ("top", "decile"): 90}
_QUANTILES |= {
    ("lower", "quartile"): 25,
    ("first", "quartile"): 25,
    ("bottom", "quartile"): 25,
    ("bottom", "decile"): 10,
}
_MOVE = r"(?:drop|decline|fall|dip|decrease|increase|rise|jump|spike|growth|change)"
_SOURCE = re.compile(
    rf"\bwhere\b.*\b{_MOVE}\b.*\b((?:come|came|coming) from)\b"
    rf"|\b(drove|caused|explains|is behind|was behind|(?:contributed|contributes)(?: the)?(?: most)? to"
    rf"|account(?:s|ed) for(?: most of)?)(?: most of)? the(?: \w+){{0,3}} {_MOVE}\b"
)
_ORDERED = re.compile(r"\b(\w{3,}est|best|worst|most|least|top)(?: \w+){0,2} (?:first|on top|at the top)(?= please|$)")
_WITH_FIGURES = re.compile(
    rf"\b(?:and|with|including|plus|showing|include|show) (?:(?:show|give|list|include|tell)(?: me)? )?"
    rf"(?:(?:the|their|its|each ones|actual) )*{_FIGURES}(?: for each(?: one)?)?(?: too| please)?$"
    r"|\band (?:by )?(?:how (?:much|many|big|high|low|long)|what)(?: (?:was|were|is|are|did|does|do|have|has|had|each"
    rf"|it|its|that|they|their|there|the|those|one|{_FIGURES}))*$"
)


@dataclass(frozen=True)
class Links:
    sentence: Sentence
    catalog: Catalog
    dimensions: Dimensions
    today: date
    mentions: Sequence[Mention]
    frame: Frame

    @classmethod
    def of(cls, sentence: Sentence, catalog: Catalog, dimensions: Dimensions, today: date) -> "Links":
        named, quantities = name_mentions(sentence, catalog), find_quantities(sentence)
        mentions = [
            *named,
            *value_mentions(sentence, dimensions, named),
            *period_mentions(sentence, quantities, today, catalog.declared.fiscal_year_start or 1),
            *(Mention("number", each.positions, 0.1 * (each.form == "year"), quantity=each) for each in quantities),
            *season_mentions(sentence, dimensions, today),
            *unended(sentence, catalog),
            *lifetime_dates(sentence, catalog),
            *_cues(sentence),
            *_patterns(sentence, quantities, tuple(map(Option, catalog.parties))),
        ]
        frame, kept = framed(sentence, mentions, today)
        return cls(sentence, catalog, dimensions, today, kept, frame)

    @cached_property
    def stems(self) -> list[str]:
        return [stem(text) for text in self.sentence.texts]

    @cached_property
    def filler(self) -> Positions:
        listed = phrases("filler")
        found = Positions.union(Positions.span(*ends) for *ends, run in runs(self.sentence.texts) if run in listed)
        shouted = (each.positions for each in self.mentions if each.kind == "value" and len(each.positions) == 1)
        found -= Positions.union(each for each in shouted if self.sentence.quote(each).isupper())
        values = [each.positions for each in self.mentions if each.kind == "value" and each.cost < 0.4]
        found -= Positions.union(
            e for e in values if len(e) == 1 and any(are_listed(self.sentence, e, o) for o in values)
        )
        found -= Positions.union(each for each in values if is_typed_as_a_name(self.sentence, each))
        names = (each for each in self.mentions if each.kind in ("dimension", "entity") and each.cost < 0.1)
        grouped = (
            each for each in names if self.sentence.word(each.start - 1) in ("by", "and", "per", "each", "which")
        )
        return (
            found - Positions.union(each.positions for each in grouped if len(each.positions) == 1)
            | self.frame.background
        )

    @cached_property
    def neutral(self) -> Positions:
        listed = phrases("neutral") | phrases("spending")
        return Positions.of(at for at, text in enumerate(self.sentence.texts) if (text,) in listed)

    def covers(self) -> list[tuple[Mention, ...]]:
        """Sets of mentions that share no word, the cheapest first, each in the order of the question."""
        starting: dict[int, list[Mention]] = {}
        for mention in self.mentions:
            starting.setdefault(mention.start, []).append(mention)
        skips = [
            0 if at in self.filler else NEUTRAL if at in self.neutral else _SKIPPED for at in range(len(self.stems))
        ]
        # A cover is charged for every word at the start, and a mention takes back the charge for its own.
        gains = {m: m.cost + EACH_MENTION - sum(skips[at] for at in m.positions) for m in self.mentions}
        beam: list[tuple[float, Positions, tuple[Mention, ...]]] = [(0.0, NOWHERE, ())]
        for at in sorted(starting):
            grown = [
                (cost + gains[mention], taken | mention.positions, (*chosen, mention))
                for cost, taken, chosen in beam
                if at not in taken
                for mention in starting[at]
                if not taken.overlaps(mention.positions)
            ]
            beam = heapq.nsmallest(_BEAM * 2, [*beam, *grown], key=lambda each: each[0])
        return [chosen for _, _, chosen in beam[:_BEAM]]


def _cues(sentence: Sentence) -> Iterator[Mention]:
    for start, end, run in dict.fromkeys((*runs(sentence.texts), *runs(calendar_words(sentence)))):
        for kind in cues().get(run, ()):
            positions = Positions.span(start, end)
            if run in (("least",), ("most",)) and (sentence.word(start - 1) == "at" or sentence.word(end) == "recent"):
                continue
            if kind == "why" and sentence.word(start - 1) in ("by", "each", "per", "top", "common", "which"):
                continue
            if kind in GRAINS:
                yield Mention("grain", positions, name=kind)
            elif kind.endswith("_before"):
                yield Mention("before", positions, name=kind.removesuffix("_before"))
            else:
                yield Mention(kind, positions)


def _patterns(sentence: Sentence, quantities: list[Quantity], parties: tuple[Option, ...]) -> Iterator[Mention]:
    """Cues and numbers that no list of phrases holds."""
    if match := _WITH_FIGURES.search(joined := " ".join(sentence.texts)):
        yield Mention("with_figures", sentence.everything.since(len(joined[: match.start()].split())))
    if match := _SOURCE.search(joined):
        start = len(joined[: match.start(match.lastindex or 0)].split())
        yield Mention("why", Positions.span(start, start + len(match[match.lastindex or 0].split())))
    for match in _ORDERED.finditer(joined):
        start = len(joined[: match.start()].split())
        is_least = "least" in cues().get((match[1],), ())
        yield Mention("ascending" if is_least else "sorted", Positions.span(start, start + len(match[0].split())))
    for at, text in enumerate(sentence.texts):
        if count := {"once": 1, "twice": 2}.get(text):
            yield Mention("number", Positions.at(at), quantity=Quantity(count, at, at + 1, "spelt"))
        if share := _QUANTILES.get((sentence.word(at - 1), text)):
            yield Mention("percentile", Positions.span(at - 1, at + 1), quantity=Quantity(share, at, at + 1, "percent"))
        if text in ("those", "people", "folks") and sentence.word(at + 1) in ("who", "that") and parties:
            yield Mention("entity", Positions.at(at), 0.15, options=parties)
        if (day := text.removesuffix("s").capitalize()) in WEEKDAYS:
            yield Mention("day_name", Positions.at(at), name=day)
    for each in (each for each in quantities if each.is_count and sentence.word(each.end).endswith("s")):
        if sentence.word(each.start - 1) in ("previous", "prior", "preceding"):
            yield Mention("before", Positions.span(each.start - 1, each.end + 1), name="period", quantity=each)
        elif sentence.word(each.end + 1) in ("before", "prior", "earlier"):
            yield Mention("before", Positions.span(each.start, each.end + 2), name="period", quantity=each)
