"""The definitions that feedback taught, and that a later version of their table has broken."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tabletrace.lexicon.words import stems
from tabletrace.plans.definitions import Misfit
from tabletrace.plans.errors import DefinitionError
from tabletrace.skills.corrections.correction import Term
from tabletrace.skills.corrections.taught import taught_about
from tabletrace.skills.corrections.terms import is_overruled, with_term, with_terms
from tabletrace.skills.skill import Skill
from tabletrace.tables.definitions import Measure
from tabletrace.tables.table import Table


@dataclass(frozen=True)
class BrokenTerm:
    table: Table
    term: Term
    skill_id: str
    cause: str

    @property
    def misfit(self) -> Misfit:
        detail = f"what feedback taught about {self.term.subject} (skill {self.skill_id}): {self.cause}"
        if not self.term.phrase:
            return Misfit("default_date_column", None, self.term.column, detail)
        return Misfit(
            "measures", self.term.phrase, Measure(name=self.term.phrase, expression=self.term.meaning), detail
        )


def broken_terms(tables: Sequence[Table], skills: Sequence[Skill], words: str | None = None) -> Iterator[BrokenTerm]:
    """Those that the words say, or with None all of them. One that has been taught again since does not count."""
    teachings = taught_about(tables, skills)
    if words is None:
        said = {term: each for each in teachings.by_age if (term := each.term)}
    else:
        said = teachings.terms_in(words, [])
    seen = {(term.table_id, stems(term.phrase)) for term in with_terms(tables, list(said))[1]}
    for term, taught in said.items():
        table = next(table for table in tables if table.id == term.table_id)
        if (subject := (term.table_id, stems(term.phrase))) not in seen and not is_overruled(term, table):
            seen.add(subject)
            try:
                with_term(table, term)
            except DefinitionError as error:
                yield BrokenTerm(table, term, taught.skill.id, str(error))
