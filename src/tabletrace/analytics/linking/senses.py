"""The words of a model's names that a question's words may stand for: as typed, misspelt, shortened or reworded."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from tabletrace.analytics.linking.catalog import Catalog, Stems
from tabletrace.analytics.linking.phrases import alike, is_grammar, other_forms, phrases
from tabletrace.language.positions import Positions
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.lists import runs, thesaurus
from tabletrace.lexicon.vectors import vectors
from tabletrace.lexicon.words import stem, stems

_FORM, _SYNONYM, _SLIP, _SHORTENED, _KIN, _SAME_CONCEPT = 0.1, 0.14, 0.12, 0.2, 0.22, 0.3
HINT = 0.55
"""For a word that only points at a name, as "earn" does at revenue."""
NEAR = 0.54
"""For a word whose vector is near. That of "profit" is near revenue's, so it names no metric."""
_NEAR_IN_MEANING = 0.63


@dataclass(frozen=True)
class Sense:
    positions: Positions
    stems: Stems
    cost: float


def senses_of(sentence: Sentence, catalog: Catalog) -> list[Sense]:
    texts = sentence.texts
    capitals = (at for at in sentence.everything if sentence.quote(Positions.at(at)).removesuffix("s").isupper())
    shouted = {
        at
        for at in capitals
        if (stem(texts[at].removesuffix("s")),) not in catalog.whole and not sentence.text.isupper()
    }
    said = [stem(text) for text in texts]
    best: dict[tuple[Positions, Stems], float] = {}
    for start, end, run in runs(said):
        is_small = all((text,) in phrases("filler") for text in texts[start:end])
        found = [(run, 0.0)] if end == start + 1 else []
        if run == ("time",) and start:
            found += [((each,), _FORM) for each in ("day", "hour", "minut", "durat")]
        if is_small and end > start + 1:
            found += [(each, _KIN) for each in alike().get(run, ())]
        if end == start + 1 and start in shouted:
            found += [(each, _FORM) for each in catalog.initials.get(_initials(sentence, start), ())]
        if not is_small:
            found += _of_phrase(run, texts[start:end], catalog)
            found += _of_word(texts[start], catalog) if end == start + 1 else ()
        for meant, cost in found:
            if all(each in catalog.by_stem for each in meant):
                key = Positions.span(start, end), meant
                best[key] = min(cost, best.get(key, cost))
    return [Sense(*key, cost) for key, cost in best.items()]


def _initials(sentence: Sentence, at: int) -> str:
    """ "POs" are several of PO, and "SMS" is no plural."""
    return sentence.quote(Positions.at(at)).removesuffix("s").lower()


def respelt(text: str, known: list[str]) -> list[str]:
    """The nearest of some words, for one that is no word itself."""
    if len(text) < 4 or not text.isalpha() or vectors().knows(text):
        return []
    near = process.extract(text, known, scorer=OSA.distance, score_cutoff=1 + (len(text) > 7), limit=3)
    return [word for word, distance, _ in near if distance == near[0][1] and word[0] == text[0]]


def near_in_meaning(text: str, known: list[str]) -> list[str]:
    """The nearest of some words, where it is near enough to be another word for the same."""
    likeness = vectors().of(known) @ vectors().of([text])[0] if known else []
    return [known[int(np.argmax(likeness))]] if len(likeness) and max(likeness) >= _NEAR_IN_MEANING else []


def _of_phrase(run: Stems, texts: list[str], catalog: Catalog) -> Iterator[tuple[Stems, float]]:
    yield from ((each, _SYNONYM) for each in catalog.synonyms.get(run, ()))
    if len(run) == 2 and stem("".join(texts)) != run[0]:
        yield (stem("".join(texts)),), _FORM / 2
        yield (stem(run[0] + texts[1]),), _FORM / 2
    if len(run) > 2 and not any((each,) in phrases("filler") for each in (texts[0], texts[-1])):
        yield ("".join(text[0] for text in texts),), _SAME_CONCEPT
    # The model has said what its own names mean. But "products" only share a stem with its "production".
    single = texts[-1].removesuffix("s")
    is_named = run in catalog.whole and not catalog.spellings.keys().isdisjoint((texts[-1], single, f"{single}s"))
    if is_named and "metric" in catalog.whole[run]:
        return
    others = alike().get(run) or alike().get((stem("".join(texts)),), [])
    yield from ((each, _KIN + _SYNONYM * is_named) for each in others)
    concepts = thesaurus()
    for index, cost in ((concepts.by_name, _SAME_CONCEPT + _SYNONYM * is_named), (concepts.by_hint, HINT)):
        # "Profit" points at revenue only where it is not the name of something else.
        if index is concepts.by_name or run not in concepts.by_name:
            # The looser words of a state include its opposites.
            own = (each for each in index.get(run, ()) if index is concepts.by_name or each < concepts.first_value)
            found = (name for concept in own for name in _names_of(concept))
            yield from ((name, cost + _SAME_CONCEPT * (tuple(texts) in phrases("neutral"))) for name in found)


@cache
def _names_of(concept: int) -> list[Stems]:
    return [stems(name) for name in thesaurus().names[concept]]


def _of_word(text: str, catalog: Catalog) -> Iterator[tuple[Stems, float]]:
    own, words = stem(text), vectors()
    yield from (((each,), _FORM) for each in other_forms().get(own, ()))
    if any(not each.is_told for each in catalog.by_stem.get(own, ())) or not text.isalpha():
        # A label may spell out what a column's name cuts short, as "orig" does "origination".
        shortened = (word for word in catalog.spellings if 3 < len(word) < len(text) - 2 and text.startswith(word))
        yield from (
            ((catalog.spellings[word],), _SHORTENED)
            for word in shortened
            if stem(word) != own and word not in catalog.labelled
        )
        return
    is_word = words.knows(text)
    if text.endswith("s") and text[:-1] in catalog.spellings:
        yield (catalog.spellings[text[:-1]],), 0.0
    if is_word and not is_grammar([text]) and (text,) not in phrases("neutral"):
        yield from (((catalog.spellings[word],), NEAR) for word in near_in_meaning(text, list(catalog.spellings)))
    if not is_grammar([text]) and len(text) > 2 - (not is_word):
        yield from ((each, _SHORTENED) for each in catalog.initials.get(text, ()))
    for word in respelt(text, list(catalog.spellings)):
        yield (catalog.spellings[word],), _SLIP
        yield from ((each, _SLIP + _SYNONYM) for each in catalog.synonyms.get((catalog.spellings[word],), ()))
    short = text.removesuffix("s")
    for word, meant in catalog.spellings.items():
        if word[0] != text[0] or is_grammar([text]):
            continue
        if words.are_kin(text, word) or (len(word) > 4 and words.are_kin(word, text)):
            yield (meant,), _KIN
        elif len(short) >= 3 and len(word) > len(short) + 1 and (word.startswith(short) or not is_word):
            if _is_within(short, word):
                yield (meant,), _SHORTENED + _SAME_CONCEPT * (is_word and len(short) > 4)
        elif len(word) >= 3 and not (words.knows(word) or word in catalog.initials) and _is_within(word, text):
            yield (meant,), _SHORTENED
    for cut in range(2, len(text) - 1):
        if text[:cut] in catalog.spellings or stem(text[:cut]) in catalog.by_stem:
            yield (stem(text[:cut]), stem(text[cut:])), _FORM


def _is_within(short: str, word: str) -> bool:
    """Whether it opens the word, or is some of its letters with no more vowels, as "appt" is of "appointment"."""
    letters = iter(word)
    return word.startswith(short) or (not set(short[2:]) & set("aeiou") and all(each in letters for each in short))
