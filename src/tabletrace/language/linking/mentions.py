"""Finds where a question names a column, a table or a measure."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from operator import mul

from tabletrace.language.linking.cell_index import near_spellings
from tabletrace.language.linking.function_words import FUNCTION_WORDS
from tabletrace.language.positions import Positions
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.lists import abbreviations, role_phrases, runs, spelt_out, thesaurus, units, word_families
from tabletrace.lexicon.opposites import are_opposed, denies
from tabletrace.lexicon.vectors import Matrix, vectors
from tabletrace.lexicon.words import JOINERS, name_words, stem, stems

_WEIGHTS = {"exact": 1.0, "typo": 0.9, "short": 0.75, "synonym": 0.75, "inside": 0.55, "hint": 0.45, "near": 0.4}
_WEIGHTS |= {"form": 0.7, "initial": 0.7}
_GENERIC_WEIGHT = 0.25
_TELLING_HEADS = frozenset(stems("status type level score amount amt value total"))
_PER_UNIT = (("unit", "price"), ("unit", "cost"))
_REACH = 2
_MOST_WORDS = 20
_NEAR = 0.5
_GLUED = re.compile(r"([a-z]+?)(name|id|type|date|code|number|num|time|price|count)")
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


def _unglued(word: str) -> tuple[str, ...]:
    """ "deptname" and "hiredate" are two words each, and "paid" and "update" are one."""
    glued = _GLUED.fullmatch(word)
    if not glued or (word,) in thesaurus().by_name or (vectors().knows(word) and len(word) > 3):
        return (word,)
    return glued.groups()


@lru_cache(maxsize=20_000)
def header_words(text: str) -> tuple[str, ...]:
    return tuple(part for word in name_words(text) for part in _unglued(word.text))


@lru_cache(maxsize=20_000)
def _name(text: str) -> _Name:
    found, outside = header_words(text)[:_MOST_WORDS], header_words(_BRACKETS.sub("", text))
    stemmed, in_full = tuple(map(stem, found)), tuple(map(stem, spelt_out(found)))
    # A header may be a survey's question, and may end in its unit.
    slight = FUNCTION_WORDS if len(found) > 3 else JOINERS
    # A Unit Price holds no number of units.
    per_unit = {(at, at + 1) for at, pair in enumerate(pairwise(in_full)) if pair in _PER_UNIT}
    generic = [
        word in slight
        or (at, at + 1) in per_unit
        or word not in outside
        or any("generic" in role_phrases().get((each[at],), ()) for each in (stemmed, in_full))
        or (at > 0 and (word in units() or (word == found[-1] and word.isalpha() and len(word) == 1)))
        for at, word in enumerate(found)
    ]
    weights = tuple(_GENERIC_WEIGHT if flag and not all(generic) else 1.0 for flag in generic)
    concepts = tuple(
        (concept, Positions.span(start, end))
        for start, end, run in dict.fromkeys((*runs(stemmed), *runs(in_full)))
        if (start, end) not in per_unit
        for concept in thesaurus().by_name.get(run, ())
    )
    return _Name(found, stemmed, weights, concepts)


def abbreviates(short: str, long: str) -> bool:
    """As "dept" does "department", "temp" does "temperature", and "cst" does "cost"."""
    if not 3 <= len(short) < len(long) or short[0] != long[0] or not short.isalpha():
        return False
    if len(short) == len(long) - 1:
        return short == long[0] + re.sub("[aeiou]", "", long[1:]) and not long.startswith(short)
    letters = iter(long)
    opens_alike = short[:2] == long[:2]
    is_of_consonants = set(short[1 + opens_alike :]).isdisjoint("aeiou")
    sparse = len(short) <= 5 and (is_of_consonants or (opens_alike and not vectors().knows(short)))
    return long.startswith(short) or (sparse and all(letter in letters for letter in short))


@lru_cache(maxsize=20_000)
def _meaning(word: str) -> Matrix:
    return vectors().of([word])[0]  # type: ignore[no-any-return]


def _are_initials(text: str) -> bool:
    """Whether a header's one or two letters could stand for any word. The "id" of Order ID is no "invalid"."""
    is_a_word = text in JOINERS or text in units() or text in abbreviations() or (stem(text),) in role_phrases()
    return len(text) < 3 and text.isalpha() and not (is_a_word and (len(text) == 2 or text in JOINERS))


def _is_only_a_verb(said: str, concept: int) -> bool:
    """ "Shipped" has the stem of "shipping", and is no name for a charge."""
    return said.endswith("ed") and concept < thesaurus().first_value and said not in thesaurus().names[concept]


class MentionFinder:
    def __init__(self, sentence: Sentence, names: Sequence[str]) -> None:
        self.sentence = sentence
        self.stems = [word.stem for word in sentence.words]
        self._full_stems = [stem(word) for word in spelt_out(word.text for word in sentence.words)]
        known = {root for name in names for root in (*_name(name).stems, *map(stem, spelt_out(_name(name).texts)))}
        heads = Counter(_name(name).stems[-1] for name in set(names) if _name(name).stems)
        self._own_heads = {stem for stem, count in heads.items() if count == 1} & _TELLING_HEADS
        """ "status" alone names Claim Status, where no other header ends in it."""
        self.known = Positions.of(at for at, stem in enumerate(self.stems) if stem in known)
        whole = {_name(name).stems for name in names}
        self._whole_names = Positions.of(at for at, stem in enumerate(self.stems) if (stem,) in whole)
        listed = Positions.of(at for at, stem in enumerate(self.stems) if (stem,) in thesaurus().by_name)
        self.unlisted = sentence.everything - (self.known | listed | sentence.common)
        """Words that are in no header and not in the thesaurus, which knows that a markup is no markdown."""
        self.concepts: dict[int, list[tuple[Positions, str]]] = defaultdict(list)
        plain = ((at, at + 1, (stem(text),)) for at, text in enumerate(sentence.ungraded) if text != sentence.texts[at])
        for start, end, run in (*runs(self.stems), *plain):
            everyday = end - start == 1 and sentence.texts[start] in JOINERS
            for index, how in ((thesaurus().by_name, "synonym"), (thesaurus().by_hint, "hint")):
                for concept in () if everyday else index.get(run, ()):
                    is_a_verb = end - start == 1 and _is_only_a_verb(sentence.texts[start], concept)
                    self.concepts[concept].append((Positions.span(start, end), "hint" if is_a_verb else how))
        self._clause_starts = Positions.of(at for at in range(len(self.stems)) if set(sentence.gap(at)) & set(",;"))
        self._conjunctions = sentence.at("plus", "or")
        self._operators = sentence.at("than", "difference", "apart")
        self._ranking = sentence.at("first", "last", "max", "min", "extreme")
        self._word_hits: dict[str, list[tuple[Positions, str]]] = {}
        self._nearest: dict[str, float] = {}
        self.echoes: dict[str, float] = {}
        """For each name that was looked for, how much of it the question has anywhere, from 0 to 1."""
        self._joined = {
            "".join(run): Positions.span(start, end) for start, end, run in runs(sentence.texts) if end - start > 1
        }
        self._initials = {
            "".join(word[0] for word in run): Positions.span(start, end)
            for start, end, run in runs(sentence.texts)
            if end - start > 2 and not Positions.span(start, end).overlaps(sentence.common)
        }
        self._operations = sentence.at("count", "sum", "all")
        self._open = sentence.everything - (
            self.known | sentence.common | sentence.at("count", "sum", "average", "rows")
        )
        values = Positions.of(at for at, root in enumerate(self.stems) if thesaurus().is_a_value((root,)))
        self._loose = self._open - values - sentence.capitalised
        """Words that may stand for a header's word by their meaning alone. Japan is near Country, and is a value."""

    def _hits_of_word(self, text: str, root: str) -> Iterator[tuple[Positions, str]]:
        [in_full] = spelt_out([text])
        likeness = (self.sentence.meanings @ _meaning(in_full)).tolist()
        full_stem = stem(in_full)
        family = word_families().get(full_stem)
        self._nearest[text] = max((likeness[at] for at in self._open), default=0.0)
        for at, said in enumerate(self.sentence.texts):
            is_spelt_alike = text in (said, said + "s", said.replace("our", "or")) or said == text + "s"
            if root == self.stems[at] or full_stem == self._full_stems[at] or is_spelt_alike:
                yield Positions.at(at), "exact"
            elif len(root) > 3 and said.startswith((f"un{root}", f"non{root}")):
                yield Positions.at(at), "synonym"
            elif family and family == word_families().get(self.stems[at]):
                yield Positions.at(at), "form"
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
            elif (
                abbreviates(text, said + "s" * text.endswith("s"))
                or (at not in self._operations and abbreviates(said, text))
                or (len(said) > 5 and said[:6] == text[:6])
            ):
                yield Positions.at(at), "short"
            elif at in self.unlisted and vectors().are_kin(said, text):
                yield Positions.at(at), "synonym"
            elif (len(said) >= 4 and self.stems[at] in text and len(text) >= len(said) + 2) or (
                len(text) >= 4 and said.endswith(text)
            ):
                yield Positions.at(at), "inside"
            elif _are_initials(text) and said[0] == text[0] and text[-1] in said and at not in self.known:
                yield Positions.at(at), "initial"
            elif likeness[at] >= _NEAR and at in self._loose and len(in_full) > 2 and not are_opposed(said, text):
                yield Positions.at(at), "near"
        if text in self._joined:
            yield self._joined[text], "exact"
        if text in self._initials:
            yield self._initials[text], "short"

    def _hits(self, name: _Name) -> Iterator[_Hit]:
        for index, (text, root) in enumerate(zip(name.texts, name.stems, strict=True)):
            if text not in self._word_hits:
                self._word_hits[text] = list(self._hits_of_word(text, root))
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

    def _stands_apart(self, hit: _Hit) -> bool:
        """Whether it only hints at a name's word, and has a job of its own.

        The "latest" of "the latest order" ranks, and the "paid" of "paid invoice" names Paid and not Invoice Total.
        """
        return hit.how in ("hint", "near") and hit.positions.overlaps(self._ranking | self._whole_names)

    def _gather(self, name: _Name, seed: _Hit, hits: list[_Hit]) -> Mention:
        """The mention that grows from one hit by taking the best hits nearby."""
        taken, positions, said = [seed], seed.positions, seed.name_words
        for _ in range(len(name.texts) - 1):
            unsaid = (hit for hit in hits if not (hit.positions.overlaps(positions) or hit.name_words.overlaps(said)))
            unsaid = (hit for hit in unsaid if not self._stands_apart(hit))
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

    def _echo(self, name: _Name, hits: Sequence[_Hit]) -> float:
        heard = [self._nearest[text] for text in name.texts]
        for hit in (hit for hit in hits if hit.how != "initial"):
            for index in hit.name_words:
                heard[index] = max(heard[index], _WEIGHTS[hit.how])
        return sum(map(mul, heard, name.weights)) / (sum(name.weights) or 1)

    def find(self, text: str) -> list[Mention]:
        """The places that name something, best first."""
        name = _name(text)
        hits = sorted(
            set(self._hits(name)),
            key=lambda h: (-_WEIGHTS[h.how], -len(h.positions), h.positions, h.name_words, h.how),
        )
        self.echoes[text] = self._echo(name, hits)
        seeds = [h for h in hits if len(name.texts) == 1 or self.sentence.quote(h.positions).lower() not in JOINERS]
        # The T of "t_min" may be any word's, until it stands beside the rest.
        seeds = [h for h in seeds if h.how != "initial"]
        gathered = [self._gather(name, seed, [] if self._stands_apart(seed) else hits) for seed in seeds[:10]]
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
