"""A follow-up's words: what they name in the tables, and how they lean on the question before."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.resources import files

from tabletrace.builtin.grammar.scope import Scope
from tabletrace.follow_ups.filters import negated
from tabletrace.follow_ups.formulas import Formulas, attribute_in
from tabletrace.follow_ups.outline import Outline
from tabletrace.language.linking.schema import SchemaLinking
from tabletrace.language.linking.tokens import classify
from tabletrace.language.positions import Positions
from tabletrace.lexicon.lists import runs
from tabletrace.lexicon.words import each_of, first_of, span, stems, union, words
from tabletrace.question import Question
from tabletrace.views.fields import Attribute
from tabletrace.views.profile import Profile

# The order in which edits are applied.
WIDEN, FILTER, FIGURE, KEY, CUT, SHOW = range(6)

_OPENING_AND = re.compile(r"^\W*(?:(?:ok|okay|thanks|great)\W+)?and\b(?=\W+\w)", re.IGNORECASE)
_WIDENING = ("everything", "everywhere", "always", "others")
_GRAINS = ("year", "quarter", "month", "week", "day", "weekday", "hour")
_OPERATIONS = (
    "max", "min", "extreme", "average", "median", "deviation", "percent", "share", "ratio", "not", "more", "less",
    "comparative", "difference", "change", "fall", "first", "last", "before", "after", "count", "distinct", "missing",
    "negative", "zero", "at_least", "at_most", "weekend", "streak", "since", "until",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Edit:
    """One change that some of a follow-up's words ask for. `apply` raises Unclear where it does not fit."""

    stage: int
    takes: int
    """The words that no other edit may take."""
    apply: Callable[[Outline], Outline]
    cost: float = 0.0
    """How far-fetched it is. Leaving a telling word unexplained costs 1."""
    covers: int = 0
    """Further words that it explains."""
    assumptions: tuple[str, ...] = ()
    crosses: bool = False
    """Whether it is a filter on another table than the outline's."""


@cache
def _cues() -> dict[tuple[str, ...], list[str]]:
    found = defaultdict(list)
    for line in files(__package__).joinpath("cues.txt").read_text(encoding="utf-8").splitlines():
        cue, _, phrases = line.partition(": ")
        for phrase in () if line.startswith("#") else phrases.split(", "):
            found[tuple(word.text for word in words(phrase))].append(cue)
    return dict(found)


def has_cue(text: str, cue: str) -> bool:
    return any(cue in _cues().get(run, ()) for _, _, run in runs([word.text for word in words(text)]))


class Fragment:
    """Word positions are bits, as in the built-in planner."""

    def __init__(self, question: Question, formulas: Formulas) -> None:
        self.formulas, self.earlier_text = formulas, question.earlier.question if question.earlier else ""
        # The built-in planner would read the "and under" of "and under 5?" as it does in "5 and under".
        text, self._goes_on = _OPENING_AND.subn("", question.text)
        self.linking = linking = SchemaLinking(replace(question, text=text), formulas.views)
        self.sentence = linking.sentence
        self.tokens = classify(linking)
        links = [link for link in linking.best_cells.values() if linking.strength(link) >= 0.5]
        whole = union(link.positions for link in links if link.extent == "whole" and link.spelling == "exact")
        self.periods = union(period.positions for period in linking.periods)
        self.tables = union(m.positions for ms in linking.table_mentions.values() for m in ms if m.extent != "part")
        # The rows of a table with a Rental ID are "rentals", whatever the table is called.
        ids = (found for p, found in linking.columns.items() if p.unique and p.kind in ("id", "code"))
        self.tables |= union(m.positions for found in ids for m in found if m.quality == "core exact")
        self.tables &= ~self.sentence.common
        self._phrases: dict[str, list[int]] = defaultdict(list)
        for start, end, run in runs(self.sentence.texts):
            for cue in _cues().get(run, ()) if span(start, end) & ~(whole | self.periods) else ():
                is_summing = (
                    cue == "adds" and run in (("add",), ("adding",)) and "up" in self.sentence.texts[end : end + 3]
                )
                self._phrases["chat" if is_summing else cue].append(span(start, end))
        self.cells = whole | union(link.positions for link in links) & ~self.says(*self._phrases)
        self.bounds = [
            bound
            for bound in linking.bounds
            if not bound.cue & self.word("top", "first") and bound.quantity.form != "ordinal"
        ]
        """Without those of "top 3" and "ahead of the second", which compare no number here."""

    def phrases(self, *cues: str) -> list[int]:
        return [phrase for cue in cues for phrase in self._phrases.get(cue, ())]

    def says(self, *cues: str) -> int:
        return union(self.phrases(*cues))

    def word(self, *texts: str) -> int:
        return sum(1 << at for at, text in enumerate(self.sentence.texts) if text in texts)

    def naming(self, profile: Profile, least: float = 0.5) -> int:
        return union(mention.positions for mention in self.linking.columns[profile] if mention.score >= least)

    @cached_property
    def dropped(self) -> int:
        """The words after "instead of", which name what is to go."""
        starts = [phrase.bit_length() for phrase in self.phrases("replaces")]
        starts += [
            at + 1
            for at in each_of(self.word("not"))
            if at and "," in self.sentence.gap(at) and not (self.cells | self.periods) >> at
        ]
        if self.word("not") & 1 and not self.sentence.at("or", "plus") and re.search(r",\s", self.sentence.text):
            starts.append(1)  # "not Germany, France"
        found = 0
        for start in starts:
            ends = (at for at in range(start + 1, len(self.tokens)) if set(self.sentence.gap(at)) & set(",;:?"))
            found |= span(start, next(ends, len(self.tokens))) | 1 << start - 1
        return found

    @cached_property
    def pronouns(self) -> int:
        """Words that point at the earlier answer. In "orders that shipped", "that" points at the orders."""
        nouns = (self.linking.named | self.tables | self.cells) & ~self.sentence.common
        found = 0
        for phrase in self.phrases("refers", "among"):
            at = first_of(phrase)
            word, is_last = self.sentence.word(at), phrase.bit_length() == len(self.tokens)
            if word == "there":
                is_idle = self.sentence.word(at - 1) in ("is", "are", "was", "were") or not is_last
            elif word == "that":
                is_idle = bool(nouns << 1 & phrase) and not is_last
            else:
                is_idle = word in ("its", "their") and bool(nouns & int(phrase) - 1) and not self._is_object(at)
            found |= 0 if is_idle else phrase
        return found

    def _is_object(self, at: int) -> bool:
        return self.sentence.word(at - 1) in ("of", "in", "for", "is", "was", "are", "were")

    @property
    def leans_back(self) -> bool:
        return bool(self._goes_on or self.pronouns or self.says("opens") & 1)

    @cached_property
    def telling(self) -> int:
        """The words that must be explained whatever the earlier question said."""
        numbers = union(q.positions for q in self.linking.quantities) & ~self.word("one")
        operations = self.sentence.at(*_OPERATIONS) & ~self.says("chat", "replaces", "among") & ~self.linking.named
        # "Filter" and "take" are idle words, so a lost "out" would turn a filter round.
        operations |= self.says("excludes") | self.word("out") & ~(
            self.word("break", "broken", "work", "split", "it", "that", "came", "comes", "find") << 1
        ) & ~(self.word("of") >> 1)
        return (self.cells | self.periods | numbers | operations) & ~self.dropped

    @cached_property
    def idle(self) -> int:
        """The words that need no explaining."""
        filler = self.sentence.at("filler", "wh", "asks", "rows", "verb", "plus", "or", "aside") | self.sentence.common
        filler |= self.says("chat", "refers", "among", "swaps", "narrows", "adds", "splits")
        named = self.linking.named & ~self.sentence.common & ~self.says("chat")
        # The "wait" of "average wait" is no small talk where a header has it.
        in_headers = union(mention.positions for mention in self.linking.all_mentions if mention.how == "exact")
        named |= in_headers & self.says("chat") & self.sentence.at("average", "median", "sum", "max", "min") << 1
        filler &= ~self.says(*_WIDENING, "excludes")
        return (filler & ~named | self.says("replaces") | self.dropped) & ~self.telling

    @cached_property
    def echoes(self) -> int:
        """The words that only repeat the earlier question, or name a table."""
        said = set(stems(self.earlier_text))
        repeated = sum(1 << at for at, stem in enumerate(self.linking.stems) if stem in said)
        # The plural of a hyphenated cell, such as "walk-ins", is linked only as far as its hyphen.
        for at, link in self.linking.best_cells.items():
            rest = f"-{self.sentence.word(at + 1).removesuffix('s')}"
            if self.sentence.gap(at + 1) == "-" and all(text.lower().endswith(rest) for text in link.texts):
                repeated |= 1 << at + 1
        repeated |= self.says(*_WIDENING) | self.says("things") & (self.cells | self.periods | self.linking.named) << 1
        return (repeated | self.tables | self.linking.captioned | self.sentence.at("by", "sum")) & ~self.telling

    def quote(self, positions: int) -> str:
        return ", ".join(f'"{self.sentence.quote(phrase)}"' for phrase in self.sentence.phrases(Positions(positions)))


@dataclass(frozen=True)
class Setting:
    """What edits are proposed from: the words, seen from one frame, and the outline that they would change."""

    fragment: Fragment
    scope: Scope
    earlier: Outline

    @cached_property
    def keyed(self) -> int:
        """The words that name the earlier keys."""
        columns = self.formulas.columns_in(*(key.sql for key in self.earlier.keys))
        named = (
            self.fragment.naming(a.profile) | self.scope.table_words(a)
            for a in self.scope.attributes
            if a.profile in columns
        )
        grains = (self.scope.at(key.name) for key in self.earlier.keys if key.name in _GRAINS)
        return union([*named, *grains])

    @cached_property
    def measured(self) -> int:
        """The words that name the columns of the earlier figures."""
        columns = self.formulas.columns_in(*(figure.sql for figure in self.earlier.figures))
        return union(self.fragment.naming(column) for column in columns)

    def opposite(self, test: str) -> str:
        found = (attribute_in(self.scope.view, column) for column in self.formulas.columns_in(test))
        return negated(test, has_blanks=any(not a or a.path or a.profile.nodes.column.null_count for a in found))

    def is_the_usual_date(self, attribute: Attribute) -> bool:
        """Whether a period that names no column is about this one: the date in use, or else the first."""
        if self.scope.dates_in_use:
            return attribute.profile in self.scope.dates_in_use
        return attribute in self.scope.dates[:1]

    @property
    def formulas(self) -> Formulas:
        return self.fragment.formulas

    def names(self, attribute: Attribute) -> bool:
        """Whether the words name a column. A loose match does not count where its words have another use."""
        busy = self.fragment.telling | self.fragment.tables | self.fragment.idle | self.scope.at("by", "sum")
        verbs = self.scope.at("verb") & ~self.fragment.tables
        # "Orders" is the table, or its id, and not its order date.
        tables = 0 if attribute.is_label or attribute.kind in ("id", "code") else self.fragment.tables
        found = (m for m in self.scope.mentions[attribute] if m.positions & ~tables or m.quality == "full exact")
        return any(
            m.score >= 0.7 or (m.score >= 0.4 and m.positions & (~busy | verbs * (m.how == "exact"))) for m in found
        )
