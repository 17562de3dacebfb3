"""The corrections that are about a job's tables, and the definitions that they give those tables."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from tabletrace.plans.steps import Plan
from tabletrace.query.tree import Metric, Query
from tabletrace.query.walking import find, with_tables_renamed
from tabletrace.skills.corrections.correction import Correction, TaughtTable, Term
from tabletrace.skills.corrections.steps import on_tables
from tabletrace.skills.corrections.terms import with_terms
from tabletrace.skills.skill import Skill
from tabletrace.tables.table import Table

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Taught:
    """A correction, in the names that its tables have in this job. The job may lack some of them, and have others."""

    skill: Skill
    correction: Correction
    tables: dict[str, Table]
    """By their ids in the correction."""

    @property
    def _names(self) -> dict[str, str]:
        """A table that is absent gets a name that no other has, so that none stands in for it."""
        known = self.correction.tables
        return {old.name: self.tables[old.id].name if old.id in self.tables else f"{old.id} (absent)" for old in known}

    @property
    def plan(self) -> Plan:
        return on_tables(self.correction.plan, self._names, self.correction.tables[0].name)

    @property
    def query(self) -> Query | None:
        template = self.correction.template
        return with_tables_renamed(template.query, self._names) if template else None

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


def taught_about(tables: Sequence[Table], skills: Sequence[Skill]) -> list[Taught]:
    """Newest first, from skills that come oldest first."""
    found = []
    for skill in reversed(skills):
        try:
            correction = Correction.model_validate(skill.correction)
        except ValueError:
            logger.warning("correction.unreadable skill=%s", skill.id)
            continue
        if present := {old.id: table for old in correction.tables if (table := old.among(tables))}:
            found.append(Taught(skill, correction, present))
    return found


def defined(
    tables: Sequence[Table], taught: Sequence[Taught], words: str, query: Query | None = None
) -> tuple[list[Table], dict[Term, Taught]]:
    """The tables with the taught definitions that some words or a query name, and those definitions.

    The others are left out, so that a word which is merely like one is never taken for it.
    """
    named = {metric.name for metric in find(query, Metric, nested=True)}
    said: dict[Term, Taught] = {}
    for each in taught:
        if (term := each.term) and (term.is_said(words) or term.phrase in named):
            said.setdefault(term, each)
    found, applied = with_terms(tables, list(said))
    return found, {term: said[term] for term in applied}
