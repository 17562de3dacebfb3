"""Mentions of the values of dimensions: whole, in part, misspelt or by another name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from tabletrace.analytics.linking.bands import band_options
from tabletrace.analytics.linking.catalog import Catalog, Entry
from tabletrace.analytics.linking.cells import Cells, Dimensions
from tabletrace.analytics.linking.mention import Mention, Option
from tabletrace.analytics.linking.phrases import alike, is_grammar, opposites, other_forms, phrases, stems_of
from tabletrace.analytics.linking.senses import respelt
from tabletrace.language.positions import Positions
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.lists import thesaurus
from tabletrace.lexicon.vectors import vectors
from tabletrace.lexicon.words import JOINERS, stem, stems, word_texts

_LONGEST = 8
_REWORDED, _PART = 0.15, 0.3
_MOST_SHARING = 6
_OPENING_WORDS = {("new",), ("old",), ("net",), ("total",), ("general",), ("free",), ("main",), ("real",)}
"""These open many names, and say something else by themselves."""
_OF_A_LIFETIME = frozenset(stems("join signup sign onboard left leave quit churn cancel lapse"))
_DENIALS_WITH_IN = ("inactive", "incomplete", "ineligible", "invalid", "involuntary", "indirect", "incorrect")


def value_mentions(sentence: Sentence, dimensions: Dimensions, named: list[Mention]) -> Iterator[Mention]:
    """`named` are the mentions of names. That of a flag also stands for its being set."""
    found: dict[Positions, list[Option]] = defaultdict(list)
    small: list[tuple[Positions, Option]] = []
    exact = Positions.union(each.positions for each in named if each.cost < 0.1)
    for positions, key, cost in _wordings(sentence, dimensions, exact):
        said = sentence.texts[positions.start : positions.end]
        is_small = all((text,) in phrases("filler") or text.isdecimal() for text in said)
        is_small = is_small and not is_typed_as_a_name(sentence, positions)
        is_idle = len(said) == 1 and tuple(said) in phrases("neutral") and positions.start not in sentence.capitalised
        may_be_part = not (is_small or is_idle) and not is_grammar(said) and key[-1] not in JOINERS
        is_a_name = any(m.positions == positions and m.cost < 0.1 and m.kind != "time" for m in named)
        for (model, name), cells in dimensions.items():
            if key in cells.by_stems and not _is_only_like_a_code(sentence, positions, cells.by_stems[key], cost):
                if not is_small or _is_shouted(sentence, positions) or (len(said) > 1 and not said[0].isdecimal()):
                    is_typed = _is_as_typed(said, cells.by_stems[key])
                    more = (0.3 if is_a_name else 0.15 * is_idle) * bool(cost or not is_typed)
                    more += 0.3 * (len(said) == 1 and len(said[0]) < 3 and not is_typed)
                    more += 0.6 * (not is_typed and _is_no_such_verb(sentence, positions, cells.by_stems[key]))
                    found[positions].append(Option(model, name, cost + more, tuple(cells.by_stems[key])))
                elif not cost and len(said[0]) > 3 and _is_as_typed(said, cells.by_stems[key]):
                    small.append((positions, Option(model, name, 0.0, tuple(cells.by_stems[key]))))
            elif may_be_part and not is_a_name and key[0] in cells.by_word:
                found[positions] += filter(None, [_in_part(key, cells, model, name, cost)])
    for positions, option in small:
        beside = (each for other in found if are_listed(sentence, positions, other) for each in found[other])
        if any((each.model, each.name) == (option.model, option.name) for each in beside):
            found[positions].append(option)
    for mention in (each for each in named if each.kind == "dimension"):
        for option in mention.options:
            if (flag := dimensions.get((option.model, option.name))) and flag.kind == "flag":
                cost = mention.cost + option.cost
                found[mention.positions].append(replace(option, cost=cost, values=(flag.true,)))
    for positions, option in (*_denials(sentence, dimensions, found), *band_options(sentence, dimensions)):
        found[positions].append(option)
    for positions, options in found.items():
        if options:
            least = min(option.cost for option in options)
            kept = sorted((replace(each, cost=each.cost - least) for each in options), key=lambda each: each.cost)
            yield Mention("value", positions, least + 0.02, options=tuple(kept))


def _denials(
    sentence: Sentence, dimensions: Dimensions, found: Mapping[Positions, list[Option]]
) -> Iterator[tuple[Positions, Option]]:
    """ "Unpaid" and "inactive", where the data has only "paid" and "active"."""
    for at, text in enumerate(sentence.texts):
        match = re.fullmatch(r"(?:un|in|non)(\w{4,})", text)
        if not match or any(each.cost < 0.1 for each in found.get(Positions.at(at), ())):
            continue
        key = (stem(match[1]),)
        for (model, name), cells in dimensions.items() if text[0] != "i" or text in _DENIALS_WITH_IN else ():
            if key in cells.by_stems:
                yield Positions.at(at), Option(model, name, _REWORDED, tuple(cells.by_stems[key]), is_denied=True)
            elif cells.kind == "flag" and set(stems(name)) - stems_of("generic") == set(key):
                yield Positions.at(at), Option(model, name, _REWORDED, (cells.false,))
    for at, text in enumerate(sentence.texts):
        if not any(each.cost < 0.1 for each in found.get(Positions.at(at), ())):
            yield from ((Positions.at(at), each) for each in _of_opposite_flags(stem(text), dimensions))


def unended(sentence: Sentence, catalog: Catalog) -> Iterator[Mention]:
    """ "Open" rows, where no value says so, are those with no date of closing."""
    for at in (at for at, text in enumerate(sentence.texts) if text in ("open", "unresolved")):
        names = (name.entry for word in ("close", "resolv") for name in catalog.by_stem.get(word, ()))
        if options := tuple(Option(each.model, each.name) for each in dict.fromkeys(names) if each.kind == "time"):
            yield Mention("value", Positions.at(at), 0.3, options=options)


def lifetime_dates(sentence: Sentence, catalog: Catalog) -> Iterator[Mention]:
    """Customers who "left" or "joined" did so on their own last or first date, whatever the model calls it."""
    for at, text in enumerate(sentence.texts):
        for kind in (each for each in ("opening", "ending") if stem(text) in stems_of(each) & _OF_A_LIFETIME):
            times = (
                (model, name)
                for model in catalog.parties
                for name, each in catalog.declared.models[model].dimensions.items()
                if each.grain
            )
            fitting = (each for each in times if catalog.words_of[Entry("time", *each)] & stems_of(kind))
            if options := tuple(Option(*each) for each in fitting):
                yield Mention("time", Positions.at(at), 0.25, options=options)


def _of_opposite_flags(word: str, dimensions: Dimensions) -> Iterator[Option]:
    for (model, name), cells in dimensions.items() if word in opposites() else ():
        said = [each for each in name.split("_") if each not in ("is", "has", "was", "flag", "ind", "yn")]
        if cells.kind == "flag" and stem("".join(said)) in opposites()[word]:
            yield Option(model, name, _REWORDED, (cells.false,))


def is_typed_as_a_name(sentence: Sentence, positions: Positions) -> bool:
    """As "Business", "need-based" and "2025-26" are, though their words are small ones."""
    if len(positions) > 1:
        return all(sentence.gap(at) in ("-", "/", "–") for at in positions.since(positions.start + 1))
    is_inside = positions.start in sentence.capitalised and sentence.gap(positions.start) == " "
    return is_inside and len(sentence.word(positions.start)) > 3 and len(sentence.capitalised) < len(sentence.words) - 1


def are_listed(sentence: Sentence, one: Positions, other: Positions) -> bool:
    """Whether they are neighbours in a list. Beside another value, even a small word such as "business" is one."""
    first, second = sorted((one, other), key=lambda each: each.start)
    if first.end == second.start:
        return "," in sentence.gap(second.start)
    return first.end + 1 == second.start and sentence.word(first.end) in ("and", "or", "vs", "versus")


def _is_no_such_verb(sentence: Sentence, positions: Positions, values: list[str]) -> bool:
    """After "we" comes a verb. It may name a state, as "cancel" does Cancelled, but "turn" is not the Turning shop."""
    is_a_verb = len(positions) == 1 and sentence.word(positions.start - 1) in ("we", "they", "i")
    return is_a_verb and any(value.lower().endswith("ing") for value in values)


def _is_as_typed(said: list[str], values: list[str]) -> bool:
    """Whether it is more than a word of the same stem, as "industry" is of "Industrial"."""
    singular = [text.removesuffix("s") for text in said]
    stored = ([text.removesuffix("s") for text in word_texts(value)] for value in values)
    return any(each == singular if len(each) == len(said) else each[-1:] == singular[-1:] for each in stored)


def _is_only_like_a_code(sentence: Sentence, positions: Positions, values: list[str], cost: float) -> bool:
    """ "Doing" is not the code DO, nor "or" the state."""
    said = sentence.word(positions.start).removesuffix("s")
    codes = [value.lower() for value in values if value.isupper() and len(value) <= 3]
    is_like = any(said.startswith(code) and said != code for code in codes)
    return is_like and not cost and len(positions) == 1 and len(said) - len(codes[0]) <= 3


def _is_shouted(sentence: Sentence, positions: Positions) -> bool:
    """ "US" and "IT" are values, where "us" and "it" are not, unless they follow "the"."""
    typed = sentence.quote(positions)
    is_capital = typed.isupper() and not sentence.text.isupper() and (len(typed) > 1 or positions.start > 0)
    return (is_capital and typed != "I") or (typed == "us" and sentence.word(positions.start - 1) == "the")


def _wordings(
    sentence: Sentence, dimensions: Dimensions, exact: Positions
) -> Iterator[tuple[Positions, tuple[str, ...], float]]:
    """Each run of words, as it stands and as it may have been meant."""
    said, concepts = [stem(text) for text in sentence.texts], thesaurus()
    others = [_other_stems(text, dimensions, at in exact) for at, text in enumerate(sentence.texts)]
    for start in range(len(said)):
        for end in range(start + 1, min(start + _LONGEST, len(said)) + 1):
            positions, run = Positions.span(start, end), tuple(said[start:end])
            yield positions, run, 0.0
            for at in range(start, end):
                for other in others[at]:
                    key = (*said[start:at], *other, *said[at + 1 : end])
                    yield positions, ("no", *key[2:]) if key[:2] == ("lack", "of") and key[2:] else key, _REWORDED
            if end - start == 2:
                yield positions, (stem("".join(sentence.texts[start:end])),), _REWORDED / 2
            if {"and", "of"} & set(run[1:-1]):
                yield positions, tuple(each for each in run if each not in ("and", "of")), 0.0
            if run[:2] == ("lack", "of") and run[2:]:
                yield positions, ("no", *run[2:]), 0.0
            for key in alike().get(run, ()):
                yield positions, key, _REWORDED + 0.05
            for concept in (each for each in concepts.by_name.get(run, ()) if each >= concepts.first_value):
                yield from ((positions, stems(name), _REWORDED + 0.1) for name in concepts.names[concept])


def _other_stems(text: str, dimensions: Dimensions, is_a_name: bool) -> list[tuple[str, ...]]:
    own, words = stem(text), vectors()
    found: list[tuple[str, ...]] = [(each,) for each in other_forms().get(own, ()) if each != own]
    is_known = is_a_name or (text,) in phrases("filler") or is_grammar([text])
    if is_known or any(own in each.by_word for each in dimensions.values()):
        return found
    is_word = words.knows(text)
    for cells in dimensions.values():
        if not is_word:
            found += [(cells.spellings[word],) for word in respelt(text, list(cells.spellings))]
        if cells.count <= 300:
            begun = (word for word in cells.spellings if word[:4] == text[:4])
            is_short = not is_word or len(text) > 7
            found += [(cells.spellings[w],) for w in begun if words.are_kin(text, w) or (is_short and _is_cut(text, w))]
            if not is_word or len(text) <= 3:
                found += [key for key in cells.by_stems if len(key) > 1 and text in _short_forms(key)]
    return list(dict.fromkeys(found))


def _is_cut(text: str, word: str) -> bool:
    """As "derm" is of "dermatology"."""
    short = text.removesuffix("s")
    return word.startswith(short) and len(word) > len(short) + 3 and (text,) not in phrases("neutral")


def _short_forms(key: tuple[str, ...]) -> tuple[str, str]:
    return "".join(each[0] for each in key if each not in JOINERS), re.sub(r"s$", "", "".join(key))


def _in_part(key: tuple[str, ...], cells: Cells, model: str, name: str, cost: float) -> Option | None:
    """ "Reno" for "Reno DC". Words that several values share may mean them all, but that is a guess."""
    holding = list(dict.fromkeys(whole for whole in cells.by_word[key[0]] if set(key) <= set(whole)))
    is_slight = len("".join(key)) < 2 or (key in _OPENING_WORDS and cells.count > 8) or set(key) <= set(stems(name))
    if not 0 < len(holding) <= _MOST_SHARING or cost > _REWORDED or is_slight:
        return None
    values = tuple(dict.fromkeys(value for whole in holding for value in cells.by_stems[whole]))
    missing = tuple(each for each in holding[0] if each not in key and each not in JOINERS)
    if {"non", "not", "no"} & set(missing):
        return None
    cost += _PART + 0.05 * len(missing) + 0.5 * (len(values) > 1) + 0.15 * (cells.count > 100 and len(key) == 1)
    return Option(model, name, cost, values)
