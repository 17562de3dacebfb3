"""The corrections that are about a job's tables, indexed so that a question meets only those that could apply."""

import logging
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakValueDictionary

from tabletrace.lexicon.words import stems
from tabletrace.plans.steps import Plan
from tabletrace.query.tree import Metric, Query
from tabletrace.query.walking import find, with_tables_renamed
from tabletrace.skills.corrections.correction import Correction, TaughtTable, Term
from tabletrace.skills.corrections.steps import on_tables
from tabletrace.skills.corrections.terms import with_terms
from tabletrace.skills.corrections.wording import Wording
from tabletrace.skills.skill import Skill
from tabletrace.tables.table import Table

logger = logging.getLogger(__name__)

_TABLE_SETS_KEPT = 4

Names = tuple[str, ...]
"""Those of the job's tables that a correction is about."""


@dataclass(eq=False)
class Stored:
    """One version of a correction, read once for all the jobs that meet it."""

    skill: Skill
    correction: Correction
    keys: tuple[Hashable, set[Hashable]] | None = None
    """The tables and the day for which `rejections` last indexed it, and the keys that it had."""


_in_use: WeakValueDictionary[int, Stored] = WeakValueDictionary()
"""By the identity of their skills, so that a list made from another reads none again."""


@dataclass(frozen=True, eq=False)
class Taught:
    """A correction, in the names that its tables have in this job. The job may lack some of them, and have others."""

    stored: Stored
    tables: dict[str, Table]
    """By their ids in the correction."""
    age: int
    """Its place among the job's corrections, from 0 for the newest."""

    @property
    def skill(self) -> Skill:
        return self.stored.skill

    @property
    def correction(self) -> Correction:
        return self.stored.correction

    @property
    def names(self) -> dict[str, str]:
        """A table that is absent gets a name that no other has, so that none stands in for it."""
        known = self.correction.tables
        return {old.name: self.tables[old.id].name if old.id in self.tables else f"{old.id} (absent)" for old in known}

    @property
    def plan(self) -> Plan:
        return on_tables(self.correction.plan, self.names, self.correction.tables[0].name)

    @property
    def query(self) -> Query | None:
        template = self.correction.template
        return with_tables_renamed(template.query, self.names) if template else None

    @property
    def term(self) -> Term | None:
        term = self.correction.term
        table = self.tables.get(term.table_id) if term else None
        return term.model_copy(update={"table_id": TaughtTable.of(table).id}) if term and table else None

    @property
    def is_same_data(self) -> bool:
        return all(old.content_hash == new.content_hash for old, new in self._pairs())

    @property
    def is_redefined(self) -> bool:
        """Whether the tables' definitions have changed what a query computes."""
        return any(old.definitions_hash not in (None, new.definitions_hash) for old, new in self._pairs())

    def _pairs(self) -> list[tuple[TaughtTable, TaughtTable]]:
        return [(old, TaughtTable.of(self.tables[old.id])) for old in self.correction.tables if old.id in self.tables]


class Postings:
    """The ages of some corrections, by any number of keys for each."""

    def __init__(self, entries: Iterable[tuple[Taught, Iterable[Hashable]]]) -> None:
        self._ages: defaultdict[Hashable, set[int]] = defaultdict(set)
        for taught, keys in entries:
            for key in keys:
                self._ages[key].add(taught.age)

    def under(self, keys: Iterable[Hashable]) -> set[int]:
        return set[int]().union(*(self._ages.get(key, ()) for key in keys))


class Teachings:
    """Any number of jobs on the same tables may share one."""

    def __init__(self, tables: Sequence[Table], newest_first: Iterable[Stored]) -> None:
        self.tables = list(tables)
        self.by_age: list[Taught] = []
        self.indexes: dict[Hashable, Postings] = {}
        """Those that `rejections` builds."""
        for stored in newest_first:
            if present := {old.id: table for old in stored.correction.tables if (table := old.among(tables))}:
                self.by_age.append(Taught(stored, present, len(self.by_age)))
        self.confirmed = [each for each in self.by_age if each.correction.verdict == "confirmed"]
        self.rejected = [each for each in self.by_age if each.correction.verdict == "rejected"]

    @cached_property
    def table_sets(self) -> dict[Names, list[Table]]:
        """Each set of tables that a confirmed correction is about."""
        return {names_of(each): list(each.tables.values()) for each in self.confirmed}

    @cached_property
    def _by_wording(self) -> Postings:
        def keys(taught: Taught) -> Iterable[Hashable]:
            yield taught.correction.question
            if template := taught.correction.template:
                alike = (names_of(taught), template.wording.key)
                yield from [alike] * taught.correction.spreads
                yield from ((alike, key) for keys in _slot_keys(template.wording) for key in keys)

        return Postings((each, keys(each)) for each in self.confirmed)

    def like(self, text: str, wordings: dict[Names, Wording]) -> tuple[set[int], set[int]]:
        """The ages of the confirmed ones that may be of this very question, and of those that may spread to it."""
        same, siblings = self._by_wording.under([text]), set[int]()
        for names, wording in wordings.items():
            alike = (names, wording.key)
            same |= set.intersection(
                *(self._by_wording.under((alike, k) for k in keys) for keys in _slot_keys(wording))
            )
            siblings |= self._by_wording.under([alike])
        return same, siblings

    @cached_property
    def _by_term(self) -> Postings:
        newest = {each.term: each for each in reversed(self.by_age) if each.correction.term}
        return Postings((each, [term.phrase, stems(term.phrase)]) for term, each in newest.items() if term)

    def terms_in(self, words: str, names: Sequence[str]) -> dict[Term, Taught]:
        """The definitions that some words say, or that have one of some names. Newest first."""
        said = stems(words)
        runs = (said[at : at + size] for size in self._term_sizes for at in range(len(said)))
        taught = (self.by_age[age] for age in sorted(self._by_term.under([*names, *runs])))
        return {term: each for each in taught if (term := each.term)}

    @cached_property
    def _term_sizes(self) -> set[int]:
        return {len(stems(term.phrase)) for each in self.by_age if (term := each.correction.term)}


class Corrections(list[Skill]):
    """Skills with a correction, oldest first, that keep what jobs work out about them. Nobody may change the list."""

    def __init__(self, skills: Iterable[Skill] = ()) -> None:
        super().__init__(skills)
        self._stored = [each for skill in self if (each := _in_use.get(id(skill)) or _read(skill))]
        self._teachings: list[Teachings] = []

    def about(self, tables: Sequence[Table]) -> Teachings:
        found = next((each for each in self._teachings if each.tables == list(tables)), None)
        if found is None:
            found = Teachings(tables, reversed(self._stored))
            self._teachings = [found, *self._teachings[: _TABLE_SETS_KEPT - 1]]
        return found


def taught_about(tables: Sequence[Table], skills: Sequence[Skill]) -> Teachings:
    """From skills that come oldest first."""
    return (skills if isinstance(skills, Corrections) else Corrections(skills)).about(tables)


def defined(
    tables: Sequence[Table], taught: Teachings, words: str, query: Query | None = None
) -> tuple[list[Table], dict[Term, Taught]]:
    """The tables with the taught definitions that some words or a query name, and those definitions.

    The others are left out, so that a word which is merely like one is never taken for it.
    """
    said = taught.terms_in(words, [metric.name for metric in find(query, Metric, nested=True)])
    found, applied = with_terms(tables, list(said))
    return found, {term: said[term] for term in applied}


def names_of(taught: Taught) -> Names:
    return tuple(table.name for table in taught.tables.values())


def _slot_keys(wording: Wording) -> list[set[Hashable]]:
    return [slot.keys for slot in wording.slots] or [{None}]


def _read(skill: Skill) -> Stored | None:
    try:
        return _in_use.setdefault(id(skill), Stored(skill, Correction.model_validate(skill.correction)))
    except ValueError:
        logger.warning("correction.unreadable skill=%s", skill.id)
        return None
