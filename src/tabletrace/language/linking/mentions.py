"""Finds where a question names a column, a table or a measure."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

from tabletrace.language.linking.cell_index import near_spellings
from tabletrace.language.positions import Positions
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.lists import role_phrases, runs, thesaurus
from tabletrace.lexicon.opposites import denies
from tabletrace.lexicon.vectors import vectors
from tabletrace.lexicon.words import JOINERS, name_words, stems

_WEIGHTS = {"exact": 1.0, "typo": 0.9, "short": 0.75, "synonym": 0.75, "inside": 0.55, "hint": 0.45}
_GENERIC_WEIGHT = 0.25
_TELLING_HEADS = frozenset(stems("status type level score amount amt value total"))
_PER_UNIT = (("unit", "price"), ("unit", "cost"))
_REACH = 2
_BRACKETS = re.compile(r"\s*[(\[].*?[)\]]")


@dataclass(frozen=True, slots=True)
class Mention:
    positions: Positions
    score: float
    """From 0 to 1: how much of the name was said, and how closely."""
    extent: str
    """full, core (all but words such as "id" and "name") or part."""
    how: str
    """The loosest way in which one of its words was matched."""

    @property
    def start(self) -> int:
        return self.positions.start

    @property
    def end(self) -> int:
        return self.positions.end

    @property
    def quality(self) -> str:
        return f"{self.extent} {self.how}"


@dataclass(frozen=True)
class _Name:
    texts: tuple[str, ...]
    stems: tuple[str, ...]
    weights: tuple[float, ...]
    concepts: tuple[tuple[int, Positions], ...]
    """Each concept that some of the words name, with those words."""


@dataclass(frozen=True, slots=True)
class _Hit:
    positions: Positions
    name_words: Positions
    how: str


@lru_cache(maxsize=20_000)
def _name(text: str) -> _Name:
    found = name_words(text)[:12]
    outside = {word.text for word in name_words(_BRACKETS.sub("", text))}
    stemmed = tuple(word.stem for word in found)
    generic = [
        word.text in JOINERS or word.text not in outside or "generic" in role_phrases().get((word.stem,), ())
        for word in found
    ]
    weights = tuple(_GENERIC_WEIGHT if flag and not all(generic) else 1.0 for flag in generic)
    # A Unit Price holds no number of units.
    per_unit = {(at, at + 1) for at, pair in enumerate(pairwise(stemmed)) if pair in _PER_UNIT}
    concepts = tuple(
        (concept, Positions.span(start, end))
        for start, end, run in runs(stemmed)
        if (start, end) not in per_unit
        for concept in thesaurus().by_name.get(run, ())
    )
    return _Name(tuple(word.text for word in found), stemmed, weights, concepts)


def _abbreviates(short: str, long: str) -> bool:
    """As "dept" does "department", and "temp" does "temperature"."""
    if not 3 <= len(short) < len(long) - 1 or short[0] != long[0] or not short.isalpha():
        return False
    letters = iter(long)
    sparse = len(short) <= 5 and not set(short[2:]) & set("aeiou")
    return long.startswith(short) or (sparse and all(letter in letters for letter in short))


class MentionFinder:
    def __init__(self, sentence: Sentence, names: Sequence[str]) -> None:
        self.sentence = sentence
        self.stems = [word.stem for word in sentence.words]
        known = {stem for name in names for stem in _name(name).stems}
        heads = Counter(_name(name).stems[-1] for name in set(names) if _name(name).stems)
        self._own_heads = {stem for stem, count in heads.items() if count == 1} & _TELLING_HEADS
        """ "status" alone names Claim Status, where no other header ends in it."""
        self.known = Positions.of(at for at, stem in enumerate(self.stems) if stem in known)
        listed = Positions.of(at for at, stem in enumerate(self.stems) if (stem,) in thesaurus().by_name)
        self.unlisted = sentence.everything - (self.known | listed | sentence.common)
        """Words that are in no header and not in the thesaurus, which knows that a markup is no markdown."""
        self.concepts: dict[int, list[tuple[Positions, str]]] = defaultdict(list)
        for start, end, run in runs(self.stems):
            everyday = end - start == 1 and sentence.texts[start] in JOINERS
            for index, how in ((thesaurus().by_name, "synonym"), (thesaurus().by_hint, "hint")):
                for concept in () if everyday else index.get(run, ()):
                    self.concepts[concept].append((Positions.span(start, end), how))
        self._clause_starts = Positions.of(at for at in range(len(self.stems)) if set(sentence.gap(at)) & set(",;"))
        self._conjunctions = sentence.at("plus", "or")
        self._operators = sentence.at("than", "difference", "apart")
        self._ranking = sentence.at("first", "last", "max", "min", "extreme")
        self._word_hits: dict[str, list[tuple[Positions, str]]] = {}
        self._joined = {
            "".join(run): Positions.span(start, end) for start, end, run in runs(sentence.texts) if end - start > 1
        }
        self._initials = {
            "".join(word[0] for word in run): Positions.span(start, end)
            for start, end, run in runs(sentence.texts)
            if end - start > 2 and not Positions.span(start, end).overlaps(sentence.common)
        }

    def _hits_of_word(self, text: str, stem: str) -> Iterator[tuple[Positions, str]]:
        for at, said in enumerate(self.sentence.texts):
            if stem == self.stems[at] or text in (said, said + "s", said.replace("our", "or")) or said == text + "s":
                yield Positions.at(at), "exact"
            elif len(stem) > 3 and said.startswith((f"un{stem}", f"non{stem}")):
                yield Positions.at(at), "synonym"
            elif at in self.sentence.common or len(said) < 3 or denies(said, text) or denies(text, said):
                continue
            elif (
                said[0] == text[0]
                and at not in self.known | self.sentence.cued | self.sentence.real
                and (near_spellings(said, [text, text + "s"]))
            ):
                yield Positions.at(at), "typo"
            elif said == "net" and vectors().knows(text):
                continue  # It is a part of "netsales", but is not short for "network".
            elif _abbreviates(text, said) or _abbreviates(said, text) or (len(said) > 5 and said[:6] == text[:6]):
                yield Positions.at(at), "short"
            elif at in self.unlisted and vectors().are_kin(said, text):
                yield Positions.at(at), "synonym"
            elif (len(said) >= 4 and self.stems[at] in text and len(text) >= len(said) + 2) or (
                len(text) >= 4 and said.endswith(text)
            ):
                yield Positions.at(at), "inside"
        if text in self._joined:
            yield self._joined[text], "exact"
        if text in self._initials:
            yield self._initials[text], "short"

    def _hits(self, name: _Name) -> Iterator[_Hit]:
        for index, (text, stem) in enumerate(zip(name.texts, name.stems, strict=True)):
            if text not in self._word_hits:
                self._word_hits[text] = list(self._hits_of_word(text, stem))
            yield from (_Hit(positions, Positions.at(index), how) for positions, how in self._word_hits[text])
        for concept, named in name.concepts:
            for positions, how in self.concepts.get(concept, ()):
                # "when" points at a column called Date, but is no part of the name "order date".
                if positions - self.sentence.common or len(named) == len(name.texts):
                    yield _Hit(positions, named, how)
        if len(name.texts) > 1:
            whole = Positions.span(0, len(name.texts))
            initials = "".join(text[0] for text in name.texts)
            joined = {
                "".join(run): Positions.span(start, end) for start, end, run in runs(name.texts) if end - start > 1
            }
            for at, said in enumerate(self.sentence.texts):
                if said in joined:
                    yield _Hit(Positions.at(at), joined[said], "exact")
                elif said == initials and at not in self.sentence.cued:
                    yield _Hit(Positions.at(at), whole, "short")
            if initials in self._joined and len(self._joined[initials]) == len(initials):
                yield _Hit(self._joined[initials], whole, "short")

    def _adjoin(self, first: Positions, second: Positions, exact: bool) -> bool:
        """Whether two sets of words are close enough to be one name. Loose matches allow only small words between."""
        both = first | second
        between = Positions.span(both.start, both.end) - both
        if self._clause_starts.overlaps(Positions.span(both.start + 1, both.end)):
            return False
        if between.overlaps(self._operators if exact else self._operators | self._conjunctions):
            return False
        return len(between) <= _REACH and len(between - self.sentence.common) <= exact

    def _gather(self, name: _Name, seed: _Hit, hits: list[_Hit]) -> Mention:
        """The mention that grows from one hit by taking the best hits nearby."""
        taken, positions, said = [seed], seed.positions, seed.name_words
        for _ in range(len(name.texts) - 1):
            unsaid = (hit for hit in hits if not (hit.positions.overlaps(positions) or hit.name_words.overlaps(said)))
            # The "latest" of "the latest order" ranks, though it also hints at the date of Order Date.
            unsaid = (hit for hit in unsaid if hit.how != "hint" or not hit.positions.overlaps(self._ranking))
            near = (hit for hit in unsaid if self._adjoin(positions, hit.positions, seed.how == hit.how == "exact"))
            if not (hit := next(near, None)):
                break
            taken.append(hit)
            positions, said = positions | hit.positions, said | hit.name_words
        weights = [(w, next((h.how for h in taken if i in h.name_words), None)) for i, w in enumerate(name.weights)]
        score = sum(weight * _WEIGHTS[how] for weight, how in weights if how) / sum(name.weights)
        missing = [weight for weight, how in weights if not how]
        extent = "full" if not missing else "core" if max(missing) < 1 else "part"
        if extent == "part" and (head := weights[-1][1]) and name.stems[-1] in self._own_heads:
            score = max(score, 0.5 * _WEIGHTS[head])
        main = [how for weight, how in weights if how and weight == 1] or [hit.how for hit in taken]
        return Mention(positions, score, extent, min(main, key=_WEIGHTS.__getitem__))

    def find(self, text: str) -> list[Mention]:
        """The places that name something, best first."""
        name = _name(text)
        hits = sorted(
            set(self._hits(name)),
            key=lambda h: (-_WEIGHTS[h.how], -len(h.positions), h.positions, h.name_words, h.how),
        )
        seeds = [h for h in hits if len(name.texts) == 1 or self.sentence.quote(h.positions).lower() not in JOINERS]
        gathered = [self._gather(name, seed, hits) for seed in seeds[:10]]
        found: list[Mention] = []
        for mention in sorted(gathered, key=lambda m: (-m.score, -len(m.positions), m.end - m.start)):
            faint = mention.score < (0.1 if mention.how == "exact" else 0.2)
            faint = faint or (mention.extent == "part" and mention.positions.within(self.sentence.common))
            if not faint and not any(mention.positions.overlaps(other.positions) for other in found):
                # "share price" is one name for Price, though "price" alone matches it better.
                wider = (
                    m.positions
                    for m in gathered
                    if m.how == "synonym"
                    and m.extent == "full"
                    and mention.positions.within(m.positions)
                    and not (m.positions - mention.positions).overlaps(self.sentence.at("rate"))
                )
                found.append(replace(mention, positions=max(wider, key=len, default=mention.positions)))
        return found[:3]
