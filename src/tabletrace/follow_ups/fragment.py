"""A follow-up's words: what they name in the tables, and how they lean on the question before."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from importlib.resources import files

from tabletrace.language.linking.schema import SchemaLinking
from tabletrace.language.linking.tokens import classify
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.lexicon.lists import runs
from tabletrace.lexicon.words import words
from tabletrace.question import Question
from tabletrace.views.joined import JoinedView

_OPENING_AND = re.compile(r"^\W*(?:(?:ok|okay|thanks|great)\W+)?and\b(?=\W+\w)", re.IGNORECASE)
_WIDENING = ("everything", "always", "others")
_OPERATIONS = (
    "max", "min", "extreme", "average", "median", "deviation", "percent", "share", "ratio", "not", "more", "less",
    "comparative", "difference", "change", "fall", "first", "last", "before", "after", "count", "distinct", "missing",
    "negative", "zero", "at_least", "at_most", "weekend", "streak", "since", "until", "running", "staying",
)  # fmt: skip


@cache
def _cues() -> dict[tuple[str, ...], list[str]]:
    found = defaultdict(list)
    for line in files(__package__).joinpath("cues.txt").read_text(encoding="utf-8").splitlines():
        cue, _, phrases = line.partition(": ")
        for phrase in () if line.startswith("#") else phrases.split(", "):
            found[tuple(word.text for word in words(phrase))].append(cue)
    return dict(found)


class Fragment:
    def __init__(self, question: Question, views: Sequence[JoinedView]) -> None:
        # The built-in planner would read the "and under" of "and under 5?" as it does in "5 and under".
        text, self._goes_on = _OPENING_AND.subn("", question.text)
        self.linking = linking = SchemaLinking(replace(question, text=text), views)
        self.sentence = sentence = linking.sentence
        self.tokens = classify(linking)
        links = [link for link in linking.best_cells.values() if linking.strength(link) >= 0.5]
        whole = Positions.union(link.positions for link in links if (link.extent, link.spelling) == ("whole", "exact"))
        self.periods = Positions.union(period.positions for period in linking.periods)
        tables = [m for found in linking.table_mentions.values() for m in found if m.extent != "part"]
        # The rows of a table with a Rental ID are "rentals", whatever the table is called.
        ids = (found for p, found in linking.columns.items() if p.unique and p.kind in ("id", "code"))
        tables += [m for found in ids for m in found if m.quality == "core exact"]
        # "Revenue" is the column, though it may also stand for a table of sales.
        amounts = (m for p, found in linking.columns.items() if p.kind in ("amount", "count") for m in found)
        self.amounts = Positions.union(m.positions for m in amounts if m.quality == "full exact")
        self.tables = Positions.union(m.positions for m in tables) - sentence.common - self.amounts
        spelt_out = Positions.union(m.positions for m in linking.all_mentions if m.quality == "full exact")
        self._phrases: dict[str, list[Positions]] = defaultdict(list)
        for start, end, run in runs(sentence.texts):
            phrase = Positions.span(start, end)
            for cue in _cues().get(run, ()) if phrase - whole - self.periods else ():
                is_summing = run in (("add",), ("adding",)) and "up" in sentence.texts[end : end + 3]
                if run == ("drop",) and {"did", "does", "it", "they"}.intersection(sentence.texts[:start]):
                    continue  # "How much did it drop?" leaves nothing out.
                if cue == "chat" or not (
                    phrase.within(spelt_out) and cue not in ("time", "things", "events", "figures")
                ):
                    self._phrases["chat" if is_summing else cue].append(phrase)
        headers = {stem for profile in linking.columns for stem in profile.stems}
        self.values = Positions.of(at for at in whole if linking.stems[at] not in headers)
        """The words that can only be cells."""
        self.cells = whole | Positions.union(link.positions for link in links) - self.says(*self._phrases)

    def phrases(self, *cues: str) -> list[Positions]:
        return [phrase for cue in cues for phrase in self._phrases.get(cue, ())]

    def says(self, *cues: str) -> Positions:
        """The positions of a follow-up's own cues. Those of any question are the sentence's."""
        return Positions.union(self.phrases(*cues))

    def word(self, *texts: str) -> Positions:
        return Positions.of(at for at, text in enumerate(self.sentence.texts) if text in texts)

    def quote(self, positions: Positions) -> str:
        return ", ".join(f'"{self.sentence.quote(phrase)}"' for phrase in self.sentence.phrases(positions))

    @cached_property
    def dropped(self) -> Positions:
        """The words after "instead of", or the X of "swap X for Y", which name what is to go."""
        sentence, size = self.sentence, len(self.tokens)
        starts = [phrase.end for phrase in self.phrases("replaces")]
        for at in self.word("not"):
            is_last = at and "," in sentence.gap(at) and not (self.cells | self.periods).since(at)
            is_first = not at and not sentence.at("or", "plus") and ", " in sentence.text
            starts += [at + 1] * bool(is_last or is_first)  # "freight, not revenue" and "not Germany, France"
        ends = [*(at for at in range(size) if set(sentence.gap(at)) & set(",;:?")), size]
        found = Positions.union(Positions.span(at - 1, next((e for e in ends if e > at), size)) for at in starts)
        for at in self.word("swap", "switch", "replace", "change") - self.word("from").shifted(-1):
            swapped = Positions.span(at, max(self.word("for", "with", "to").since(at).start, at))
            found |= swapped.when(
                swapped.overlaps(self.cells | self.periods) and at + 1 not in self.word("in", "between")
            )
        return found

    @cached_property
    def pronouns(self) -> Positions:
        """Words that point at the earlier answer. In "orders that shipped", "that" points at the orders."""
        sentence, found = self.sentence, NOWHERE
        nouns = (self.linking.named | self.tables | self.cells) - sentence.common
        for phrase in self.phrases("refers", "among"):
            at, is_last = phrase.start, phrase.end == len(self.tokens)
            word, before = sentence.word(at), sentence.word(at - 1)
            if word == "there":
                is_idle = before in ("is", "are", "was", "were") or not is_last
            elif word == "that":
                is_idle = at - 1 in nouns and not is_last
            else:
                is_an_object = before in ("of", "in", "for", "is", "was", "are", "were")
                is_idle = word in ("its", "their") and bool(nouns.before(at)) and not is_an_object
            found |= phrase.when(not is_idle)
        return found

    @property
    def _during(self) -> Positions:
        """The "over" of "over the last year"."""
        periods = self.periods | self.word("the") & self.periods.shifted(-1)
        return self.word("over", "within") & periods.shifted(-1)

    @property
    def leans_back(self) -> bool:
        return bool(self._goes_on or self.pronouns or self.says("echoes") or 0 in self.says("opens"))

    @cached_property
    def telling(self) -> Positions:
        """The words that must be explained whatever the earlier question said."""
        numbers = Positions.union(q.positions for q in self.linking.quantities) - self.word("one")
        operations = self.sentence.at(*_OPERATIONS) - self.says("chat", "replaces", "among") - self.linking.named
        # "Filter" and "take" are idle words, so a lost "out" would turn a filter round.
        harmless = self.word("break", "broken", "work", "split", "it", "that", "came", "comes", "find").shifted(1)
        operations |= self.says("excludes") | self.word("out") - harmless - self.word("of").shifted(-1)
        operations = operations - self.word("per") | self.word("no") - self.says("chat")
        operations -= self._during
        operations |= self.word("but") & (self.says("everything") | self.word("anyone", "anybody")).shifted(1)
        operations |= self.word("up", "down") & self.word("from", "on").shifted(-1)
        operations -= self.word("no").when(self.sentence.gap(1).strip()) & Positions.at(0)
        operations |= self.says("compares") | (self.says("sorts") | self.word("or")) - self.linking.named
        return (self.cells | self.periods | numbers | operations) - self.dropped - self.linking.waived

    @cached_property
    def idle(self) -> Positions:
        """The words that need no explaining."""
        sentence, chat = self.sentence, self.says("chat")
        filler = sentence.at("filler", "wh", "asks", "rows", "verb", "plus", "or", "aside") | sentence.common
        filler |= chat | self.says("refers", "echoes", "among", "swaps", "narrows", "adds", "splits")
        # The "wait" of "average wait" is no small talk where a header has it.
        in_headers = Positions.union(m.positions for m in self.linking.all_mentions if m.how == "exact")
        named = self.linking.named - sentence.common - chat
        named |= in_headers & chat & sentence.at("average", "median", "sum", "max", "min").shifted(1)
        filler |= self._during
        spelt_out = Positions.union(m.positions for m in self.linking.all_mentions if m.quality == "full exact")
        leads = self.word("by", "per", "which", "each", "many", "the") | self.word("and").when(self.word("by"))
        named |= spelt_out & chat & leads.shifted(1)
        filler -= named | self.says(*_WIDENING, "excludes")
        filler |= self.says("everything") & self.word("but", "except").shifted(-1)
        return (filler | self.says("replaces") | self.dropped | self.linking.waived) - self.telling
