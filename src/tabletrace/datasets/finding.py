"""Finds the few tables of a dataset that a question is about. It looks words up, and reads no cells."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from tabletrace.datasets.joins import Joins
from tabletrace.datasets.vocabulary import Phrase, Strength, vocabulary
from tabletrace.lexicon.calendar import MONTHS, MONTHS_IN, WEEKDAYS
from tabletrace.lexicon.lists import cue_phrases, runs, time_phrases
from tabletrace.lexicon.words import Word, stem, words
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.tables.notes import listed
from tabletrace.tables.table import Table

MOST_TABLES = 8

_FAR = 100
_DATE_WORDS = (*MONTHS, *WEEKDAYS, *MONTHS_IN, "week", "day", "today", "yesterday", "period")
_DATE_STEMS = frozenset(stem(word.lower()) for word in _DATE_WORDS)


@dataclass(frozen=True)
class Found:
    names: list[str]
    """The table that the question is most about comes first."""
    doubt: str | None = None
    """Why these may be the wrong tables."""


@dataclass(frozen=True)
class _Mention:
    text: str
    places: range
    tables: dict[str, Strength]

    @property
    def strength(self) -> Strength:
        return max(self.tables.values())


class Finder:
    def __init__(self, model: DeclaredModel, tables: Sequence[Table]) -> None:
        self._vocabulary = vocabulary(model, tables)
        self._joins = Joins(tables)
        self._spines = {spine.table.casefold() for spine in model.time_spines}
        self._by_keys = sorted(self._joins.parents, key=lambda name: -len(self._joins.parents[name]))

    def find(self, question: str, kept: Sequence[str] = ()) -> Found:
        """The tables that the words name, and those on the paths between them. `kept` are taken in any case."""
        said = words(question)
        plain = _plain_places(said)
        mentions = self._mentions(question, said, plain)
        if not mentions and not kept:
            is_whole = len(self._by_keys) <= MOST_TABLES
            unnamed = "No word of the question names a table, a column or a metric of the dataset."
            return Found(self._by_keys[:MOST_TABLES], None if is_whole else unnamed)
        scores = Counter[str]()
        for mention in mentions:
            scores.update({name: strength * len(mention.places) for name, strength in mention.tables.items()})
        chosen, doubt, most = list(kept), None, len(kept) + MOST_TABLES
        for mention in sorted(mentions, key=lambda each: -each.strength):
            meant = self._meant(mention, chosen, scores)
            # The first table may have a way of its own: an order's region need not be that of its sales rep.
            paths = (self._joins.between(starts, name) for name in meant for starts in (chosen, chosen[:1]))
            wanted = [*meant, *(name for path in paths for name in path)]
            chosen = list(dict.fromkeys([*chosen, *wanted]))
            if len(chosen) > most and doubt is None:
                doubt = f"“{mention.text}” may be in {listed(meant)}, and a question reads at most {most} tables."
        if len(plain.union(*(mention.places for mention in mentions))) < len(said):
            # A word that names nothing may be a cell, such as a customer's name.
            chosen += [name for name in self._joins.ancestors(chosen) if name.casefold() not in self._spines]
        chosen = list(dict.fromkeys(chosen))
        return Found(chosen[:most], doubt)

    def around(self, names: Sequence[str]) -> list[str]:
        """Those tables, those that they lead to, and then the others that are joined to them, the nearest first."""
        return list(self._joins.ancestors(names) | self._joins.around(names))

    def _mentions(self, question: str, said: list[Word], plain: set[int]) -> list[_Mention]:
        """The longest phrases, in the question's order."""
        found = []
        for start, end, phrase in runs([word.stem for word in said]):
            tables = self._vocabulary.get(phrase, {})
            if tables := _when_plain(phrase, tables) if plain.issuperset(range(start, end)) else tables:
                found.append(_Mention(question[said[start].start : said[end - 1].end], range(start, end), tables))
        taken: set[int] = set()
        longest = []
        for mention in sorted(found, key=lambda each: (-len(each.places), -each.strength)):
            if taken.isdisjoint(mention.places):
                taken.update(mention.places)
                longest.append(mention)
        return sorted(longest, key=lambda each: each.places.start)

    def _meant(self, mention: _Mention, chosen: Sequence[str], scores: Counter[str]) -> list[str]:
        """All the tables that fit equally well, since choosing among them is the planner's work."""
        if mention.strength == Strength.METRIC:
            return [name for name, strength in mention.tables.items() if strength == Strength.METRIC]
        if not chosen:
            ranks = {name: (-scores[name], -strength, 0) for name, strength in mention.tables.items()}
        else:
            above, around = self._joins.ancestors(chosen), self._joins.around(chosen)
            ranks = {
                name: (name not in above and strength < Strength.TABLE, -strength, around.get(name, _FAR))
                for name, strength in mention.tables.items()
                if name in around or strength >= Strength.TABLE_WORD
            }
        best = min(ranks.values(), default=None)
        return [name for name, rank in ranks.items() if rank == best]


def _when_plain(phrase: Phrase, tables: dict[str, Strength]) -> dict[str, Strength]:
    """A word such as "minutes" or "rank" points faintly at a column of just that name, and "year" at none."""
    faint = [] if _DATE_STEMS.issuperset(phrase) else [name for name in tables if tables[name] == Strength.COLUMN]
    return dict.fromkeys(faint, Strength.COLUMN_WORD) | {
        n: each for n, each in tables.items() if each >= Strength.TABLE
    }


def _plain_places(said: list[Word]) -> set[int]:
    """Those of numbers, single letters, and the words of grammar and time."""
    texts = [word.text for word in said]
    plain = {place for place, word in enumerate(said) if word.is_number or len(word.text) == 1}
    plain |= {place for place, word in enumerate(said) if word.stem in _DATE_STEMS}
    for start, end, phrase in runs(texts):
        if phrase in cue_phrases() or any(phrase in each for each in time_phrases().values()):
            plain.update(range(start, end))
    return plain
