"""Mentions of a model's metrics, measures, entities and dimensions. Their words may come in any order, or in part."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tabletrace.analytics.linking.catalog import Catalog, Entry, Name
from tabletrace.analytics.linking.mention import Mention, Option
from tabletrace.analytics.linking.phrases import is_grammar, phrases, stems_of
from tabletrace.analytics.linking.senses import HINT, NEAR, Sense, senses_of
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.words import JOINERS, stem
from tabletrace.semantics.declared import SimpleMetric

MISSING = 0.45
"""For each word of a name that is not said."""
_MOST_COST = 1.25
_BARRIERS = frozenset({"and", "vs", "versus", "each", "or", "per", "against"})
_BASE_COSTS = {"measure": 0.2, "entity": 0.02, "dimension": 0.02, "time": 0.03}
_IMPLIED = {"metric": 0.25, "measure": 0.2, "dimension": 0.06, "time": 0.06}
"""For a word that only names the model, as "order" does in "order status"."""
_TOLD, _DESCRIBED = 0.25, 0.55
_MOST_OF_A_SPAN = 6

_Match = tuple[float, tuple[str, ...]]
"""A cost, and the stems that are missing."""


def name_mentions(sentence: Sentence, catalog: Catalog) -> list[Mention]:
    by_stem: dict[str, list[Sense]] = defaultdict(list)
    for sense in sorted(senses_of(sentence, catalog), key=lambda each: each.cost):
        by_stem[sense.stems[0]].append(sense)
    anchors = (each for each in by_stem if each not in stems_of("generic") or len(catalog.by_stem[each]) < 40)
    found: dict[tuple[str, Positions], dict[Entry, _Match]] = defaultdict(dict)
    for name in dict.fromkeys(name for each in anchors for name in catalog.by_stem[each]):
        for positions, cost, missing in _matches(name, by_stem, sentence, catalog):
            entries = found[name.entry.kind, positions]
            if catalog.is_drafted and _lacks_its_noun(name, missing, catalog):
                continue
            if name.is_told and not _says_most(name, missing):
                continue
            match = cost + _BASE_COSTS.get(name.entry.kind, 0) + _TOLD * name.is_told, () if name.is_told else missing
            entries[name.entry] = min(match, entries.get(name.entry, match))
    for at, text in enumerate(sentence.texts):
        is_idle = is_grammar([text]) or (text,) in phrases("filler") or (text,) in phrases("neutral") or len(text) < 4
        for metric in catalog.by_description.get(stem(text), ()) if not is_idle else ():
            entries = found["metric", Positions.at(at)]
            entries.setdefault(Entry("metric", "", metric), (_DESCRIBED, ()))
    for (kind, positions), entries in found.items():
        entities = found.get(("entity", positions), {}) if kind == "dimension" else {}
        for entry in [
            each for each in entries if each in catalog.namings and Entry("entity", each.model, "") in entities
        ]:
            if entities[Entry("entity", entry.model, "")][0] <= entries[entry][0]:
                del entries[entry]
    return [mention for key, entries in found.items() if entries for mention in _mentions(*key, entries)]


def _lacks_its_noun(name: Name, missing: tuple[str, ...], catalog: Catalog) -> bool:
    """ "Sales" are no count of sales reps."""
    nouns = [each for each in name.stems if each not in stems_of("generic")]
    is_a_count = name.entry.kind == "entity" or (
        name.entry.kind in ("metric", "measure") and "count" in catalog.words_of[name.entry]
    )
    return is_a_count and bool(nouns) and nouns[-1] in missing


def _says_most(name: Name, missing: tuple[str, ...]) -> bool:
    lacking = [each for each in missing if each not in JOINERS]
    return len(lacking) <= 1 and len([each for each in name.stems if each not in JOINERS]) - len(lacking) >= 2


def _mentions(kind: str, positions: Positions, entries: dict[Entry, _Match]) -> Iterator[Mention]:
    ranked = sorted(entries.items(), key=lambda each: each[1][0])
    if kind in ("metric", "measure"):
        for entry, (cost, missing) in ranked[:_MOST_OF_A_SPAN]:
            yield Mention(kind, positions, cost, entry.name, missing)
        return
    least = ranked[0][1][0]
    options = (Option(entry.model, entry.name, cost - least, missing=missing) for entry, (cost, missing) in ranked)
    yield Mention(kind, positions, least, options=tuple(options))


def cost_of_missing(word: str) -> float:
    if word in stems_of("decisive") or word.isdecimal():
        return 1.0
    if word in stems_of("generic") or len(word) == 1:
        return 0.13 if word in ("valu", "amount", "amt") else 0.03
    return 0.2 if word in stems_of("light") else MISSING


def _matches(
    name: Name, by_stem: dict[str, list[Sense]], sentence: Sentence, catalog: Catalog
) -> Iterator[tuple[Positions, float, tuple[str, ...]]]:
    """Each way to say the name's words, one after the other."""
    ways: list[tuple[int, Positions, float, tuple[str, ...], int, bool]] = [(0, NOWHERE, 0.0, (), -1, False)]
    implied, kind = catalog.implied(name.entry), name.entry.kind
    while ways:
        at, positions, cost, missing, last, is_anchored = ways.pop()
        if cost > _MOST_COST:
            continue
        if at == len(name.stems):
            is_a_phrase = len(positions) == positions.end - positions.start == 2 and "-" in sentence.gap(
                positions.end - 1
            )
            is_a_phrase = is_a_phrase or sentence.texts[positions.start : positions.end] == ["on", "time"]
            is_a_phrase = is_a_phrase or (len(positions) == 2 and not sentence.gap(positions.end - 1))
            if positions and (is_anchored or not missing or is_a_phrase):
                # "Orders" are entities, and no short name for the date of an order.
                is_an_entity = kind == "time" and missing and _is_a_plural_name(sentence, positions, catalog)
                cost += _gaps(positions, sentence) + 0.5 * bool(is_an_entity)
                yield from [(positions, cost, missing)] * (cost <= _MOST_COST)
            continue
        word = name.stems[at]
        lack = min(cost_of_missing(word), _IMPLIED[kind] if word in implied else 1)
        lack = 0.25 if kind == "dimension" and word in stems_of("identifying") else lack
        lack = 0.2 if kind in ("entity", "dimension") and word == "type" and word not in implied else lack
        lack = 1.0 if name.stems[at - 1 : at + 1] == ("on", "time") else lack
        lack = 0.2 if word in stems_of("target") and {"attain", "varianc"} & set(name.stems) else lack
        lack = min(lack, 0.25) if name.is_told and lack < 1 else lack
        ways.append((at + 1, positions, cost + lack, (*missing, word), last, is_anchored))
        fitting = [each for each in by_stem.get(word, ()) if name.stems[at : at + len(each.stems)] == each.stems]
        for sense in [each for each in fitting if not each.positions.overlaps(positions)][:4]:
            said = sentence.texts[sense.positions.start : sense.positions.end]
            if sense.cost == NEAR and kind in ("metric", "measure"):
                continue
            is_next = bool(positions) and sense.positions.start == positions.end
            if (word in JOINERS or name.stems[at - 1 : at] == ("on",)) and positions and not is_next:
                continue
            more = sense.cost or _inflection(said[0], name, name.texts[at], catalog)
            more += 0.04 * (sense.positions.start < last)
            more -= 0.15 * (word in ("to", "from") and is_next)
            more += 0.25 * (sense.cost >= HINT and _needs_its_name(name, catalog))
            anchors = is_anchored or len(sense.stems) > 1 or not _is_weak(word, said)
            step = at + len(sense.stems), positions | sense.positions, cost + more
            ways.append((*step, missing, sense.positions.start, anchors))


def _is_a_plural_name(sentence: Sentence, positions: Positions, catalog: Catalog) -> bool:
    said = sentence.word(positions.end - 1)
    return said.endswith("s") and bool(catalog.whole.get((stem(said),), set()) & {"metric", "entity"})


def _needs_its_name(name: Name, catalog: Catalog) -> bool:
    """A loose word may point at an amount, as "earn" does. It does not make "profit" a margin, or "staff" the reps."""
    if name.entry.kind != "metric":
        return name.entry.kind == "entity"
    return not isinstance(catalog.declared.metrics[name.entry.name], SimpleMetric)


def _inflection(said: str, name: Name, written: str, catalog: Catalog) -> float:
    """ "Opened" is not "open" where the model has both words."""
    if said.removesuffix("s") == written.removesuffix("s") or said in catalog.texts_of[name.entry]:
        return 0.0
    # The stemmer makes one word of "active" and "activated".
    if stem(said) == stem(written) and sum(each.endswith(("ive", "ives")) for each in (said, written)) == 1:
        return 2 * MISSING
    # "Output is running" says nothing of production runs.
    if said.endswith("ing") and (said,) in phrases("neutral") and name.texts[1:] and written == name.texts[-1]:
        return MISSING
    is_its_own_word = said in catalog.spellings and said in (f"{written}ed", f"{written}d")
    return 0.35 if is_its_own_word and name.entry.kind != "time" else 0.04


def _is_weak(word: str, said: Sequence[str]) -> bool:
    """Such a word names nothing by itself, unless it is a whole name."""
    is_small = tuple(said) in phrases("filler") or (is_grammar(said) and word not in stems_of("light"))
    return is_small or len(word) == 1 or (word in stems_of("generic") and word not in ("type", "valu", "amount"))


def _gaps(positions: Positions, sentence: Sentence) -> float:
    between = Positions.span(positions.start, positions.end) - positions
    cost = 0.05 * max(len(between) - 3, 0) + 0.3 * any(
        "," in sentence.gap(at) for at in range(positions.start + 1, positions.end)
    )
    for at in between:
        text = sentence.texts[at]
        cost += 0.8 if text == "by" else 0.4 if text in _BARRIERS else 0.01 if (text,) in phrases("filler") else 0.06
    return cost
