"""The names of a declared model, by their words."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, pairwise

from tabletrace.analytics.linking.phrases import stems_of
from tabletrace.lexicon.words import JOINERS, name_words, stem, stems, words
from tabletrace.query.analyses.outline import Outline
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.defining import names_of
from tabletrace.semantics.declared import DeclaredModel, Described
from tabletrace.tables.table import Table

Stems = tuple[str, ...]

_ASIDE = re.compile(r"\s*\(([^)]*)\)")
_OPENING = re.compile(
    r"[,.;:(]|\b(?:by(?=(?: \w+){0,2} (?:date|month|day)\b)"
    r"|which|that|who|where|when|whose|with|excluding|such|from \d)\b"
)
_OF_SOME = re.compile(
    r"(?:the )?(?:percent(?:age)?|share|fraction|proportion) of(?: [\w-]+){1,3} (?:that|which|who|whose|where|with)\b",
    re.IGNORECASE,
)
_ARTICLES = ("the", "a", "an")
_DENIAL = re.compile(
    r"\b(?:exclud\w+|leaves? out|left out|not|no|without|except|never|neither|before|less|minus|ignor\w+|use|unlike)\b"
    r"[^.;]*",
    re.IGNORECASE,
)
_PARTS = re.compile(r"(?:[\w-]+, )+(?:[\w-]+ ){1,2}and [\w-]+(?: [\w-]+s\b)?")
"""What a whole is made of. "Principal, interest and fees" does not make it another name for the principal."""


@dataclass(frozen=True)
class Entry:
    kind: str
    """`metric`, `measure`, `entity`, `dimension` or `time`."""
    model: str
    name: str
    """Empty for an entity that is its model's rows. Any other entity has no model of its own."""


@dataclass(frozen=True)
class Name:
    entry: Entry
    stems: Stems
    texts: tuple[str, ...]
    is_told: bool = False
    """Whether it is the opening of a description, such as "restaurant and bar takings"."""


class Catalog:
    def __init__(self, declared: DeclaredModel, *, is_drafted: bool = False) -> None:
        self.declared, self.outline, self.is_drafted = declared, Outline(declared), is_drafted
        self.by_stem: dict[str, list[Name]] = defaultdict(list)
        self.synonyms: dict[Stems, set[Stems]] = defaultdict(set)
        """What the model itself says means the same."""
        self.initials: dict[str, set[Stems]] = defaultdict(set)
        self.spellings: dict[str, str] = {}
        """The stem of each word in a name."""
        self.whole: dict[Stems, set[str]] = {}
        """The kinds of what has each name."""
        self.words_of: dict[Entry, set[str]] = defaultdict(set)
        self.namings: set[Entry] = set()
        """The dimensions that only name their model's rows."""
        self.texts_of: dict[Entry, set[str]] = defaultdict(set)
        self.described: dict[Entry, list[str]] = defaultdict(list)
        self._homes = {name: model for model, names in self.outline.simple.items() for name in names}
        self.told, self.implied = cache(self._told), cache(self._implied)
        owners: dict[str, list[str]] = defaultdict(list)
        self.roles: dict[str, list[str]] = defaultdict(list)
        """By table, its models."""
        for model, each in declared.models.items():
            self.roles[each.table or model].append(model)
            for name in (name for name, entity in each.entities.items() if entity.type != "foreign"):
                owners[name].append(model)
        self._by_table = {table.casefold(): models for table, models in self.roles.items()}
        for entry, name, described in self._parts(owners):
            self._add(entry, name, described)

    def _parts(self, owners: dict[str, list[str]]) -> Iterator[tuple[Entry, str, Described]]:
        for name, metric in self.declared.metrics.items():
            yield Entry("metric", "", name), name, metric
        for model, each in self.declared.models.items():
            yield Entry("entity", model, ""), model, each
            if each.primary_entity:
                yield Entry("entity", model, ""), each.primary_entity, Described()
            for name, entity in each.entities.items():
                own = [owner for owner in owners.get(name, ()) if self.outline.key_of(owner) == name]
                for entry in [Entry("entity", owner, "") for owner in own] or [Entry("entity", model, name)]:
                    # dbt copies a model's synonyms onto each of its parts that has none.
                    yield entry, name, entity if entity.synonyms != each.synonyms else Described(label=entity.label)
            for name, dimension in each.dimensions.items():
                yield (entry := Entry("time" if dimension.grain else "dimension", model, name)), name, dimension
                if not dimension.grain and self._is_the_name_of(model, name):
                    # Those who call a shipper's name its customer call a shipper that too.
                    self.namings.add(entry)
                    yield Entry("entity", model, ""), model, Described(synonyms=dimension.synonyms)
            for name, measure in each.measures.items():
                yield Entry("measure", model, name), name, measure

    def _is_the_name_of(self, model: str, dimension: str) -> bool:
        own = self.declared.models[model]
        keys = (name for name, each in own.entities.items() if each.type != "foreign")
        said = set(stems(dimension.replace("_", " ")))
        rest = said - set(stems(" ".join([model, *keys]).replace("_", " ")))
        return rest <= stems_of("naming") and (bool(rest) or not own.measures)

    def _add(self, entry: Entry, name: str, described: Described) -> None:
        self.described[entry] += filter(None, [described.description])
        spelt = [text for each in names_of(name, described) for text in _without_asides(each)]
        names = {}
        for said in (split(text) for text in spelt for split in (name_words, words)):
            is_prefixed = entry.kind == "entity" and said[1:] and said[0].stem in stems_of("prefixes")
            self.texts_of[entry].update(word.text for word in said)
            if kept := said[1:] if is_prefixed else said:
                names[tuple(word.stem for word in kept)] = tuple(word.text for word in kept)
        opening = [each for each in words(_OPENING.split(described.description or "")[0]) if each.text not in _ARTICLES]
        # "Percent of applications that fund" is not every percentage of them.
        is_a_name = 1 < len(opening) <= 6 and not _OF_SOME.match(described.description or "")
        if entry.kind in ("metric", "dimension") and is_a_name and not self.is_drafted:
            told = Name(entry, tuple(each.stem for each in opening), tuple(each.text for each in opening), True)
            for each in set(told.stems) if told.stems not in names else ():
                self.by_stem[each].append(told)
        for key, texts in names.items():
            found = Name(entry, key, texts)
            self.words_of[entry].update(key)
            self.spellings.update(zip(texts, key, strict=True))
            for each in set(key):
                if found not in self.by_stem[each][-len(names) * 2 :]:
                    self.by_stem[each].append(found)
            self.whole.setdefault(key, set()).add(entry.kind)
            if entry.kind in ("metric", "entity"):
                self.synonyms[key].update(other for other in names if other != key and len(other) <= 2)
            for parts in (texts, [text for text in texts if text not in JOINERS]):
                # Nobody abbreviates a measure, whose name only the model's author sees.
                if len(parts) > 1 and entry.kind != "measure":
                    self.initials["".join(text[0] for text in parts)].add(key)

    def models_on(self, tables: Sequence[Table]) -> dict[str, Table]:
        """The table of each model that has one among these."""
        found: dict[str, Table] = {}
        for table in tables:
            name = table.name.casefold()
            for called in (name.rpartition(".")[2], table.id.casefold(), name):
                found |= dict.fromkeys(self._by_table.get(called, ()), table)
        return found

    def _implied(self, entry: Entry) -> set[str]:
        """The words for the rows that it is of."""
        model = entry.model or self._homes.get(entry.name, "")
        if not model:
            with suppress(QueryError):
                model = self.outline.models_of(entry.name)[0]
        own = self.words_of.get(Entry("entity", model, ""), set()) if entry.kind != "entity" else set()
        return own - stems_of("decisive") if entry.kind in ("metric", "measure") else own

    @cached_property
    def labelled(self) -> set[str]:
        """The words of the labels and descriptions, which unlike those of names are meant for people."""
        labels = (part.label or "" for _, _, part in self._parts({}))
        return {word.text for text in (*labels, *chain(*self.described.values())) for word in words(text)}

    @cached_property
    def parties(self) -> list[str]:
        """The models of customers, members and the like, which "those who" may mean."""
        clients = (
            name for name in self.declared.models if self.words_of[Entry("entity", name, "")] & stems_of("clients")
        )
        return [name for name in clients if self.outline.referring(name)]

    @cached_property
    def by_description(self) -> dict[str, list[str]]:
        """By a word that no name has, the few metrics that are described by it."""
        found: dict[str, list[str]] = defaultdict(list)
        for name in self.declared.metrics if not self.is_drafted else ():
            for each in self.told(Entry("metric", "", name))[0]:
                if all(other.entry.kind == "measure" or other.is_told for other in self.by_stem.get(each, ())):
                    found[each].append(name)
        return {word: names for word, names in found.items() if len(names) <= 2}

    def _told(self, entry: Entry) -> tuple[frozenset[str], frozenset[tuple[str, ...]]]:
        """The stems of what its descriptions say that it is, and every pair of neighbouring words in them."""
        text = ". ".join(self.described.get(entry, ()))
        parts = ([each for each in stems(part) if each not in JOINERS] for part in re.split(r"[,.;:]\s", text))
        return frozenset(stems(_PARTS.sub("", _DENIAL.sub("", text)))), frozenset(chain(*map(pairwise, parts)))


def _without_asides(name: str) -> list[str]:
    """ "Length of stay (LOS)" is called both. A unit in brackets is no name."""
    asides = [each for each in _ASIDE.findall(name) if each.isupper() and stem(each.lower()) not in stems_of("generic")]
    return [_ASIDE.sub("", name), *asides]
