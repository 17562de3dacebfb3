"""Withholds an answer that a broken definition would have had a say in.

The planners pass over a definition that does not fit its table. Without this check, a column in cents would be added
up as whole units from the day that it was renamed.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from tabletrace.caveats.taught import BrokenTerm
from tabletrace.lexicon.words import stems
from tabletrace.plans.definitions import Misfit, find_misfits
from tabletrace.plans.engine import Engine
from tabletrace.plans.errors import StepError, shown
from tabletrace.plans.terms import MOMENTS, NUMBERS
from tabletrace.result import Result
from tabletrace.semantics.relationships import is_named
from tabletrace.store.reads import plans_of
from tabletrace.tables.definitions import ColumnDefinition, EntityDefinition, Key, Measure
from tabletrace.tables.table import Column, Schema, Table

LastSchemaWith = Callable[[Table, str], Schema | None]

_WORDS_ALONE = {"description", "synonyms", "labels"}


def unless_bypassing(
    result: Result,
    tables: Sequence[Table],
    engine: Engine,
    question: str | None,
    last_schema_with: LastSchemaWith,
    taught: Sequence[BrokenTerm],
) -> Result:
    """Blocks. `question` is None for a saved query, whose columns were chosen while the definitions held."""

    def parents(key: Key) -> list[Schema] | None:
        return [table.schema for table in tables if is_named(table, key.table)] or None

    broken = [(table, misfit) for table in tables for misfit in find_misfits(table, table.definitions, parents)]
    broken += [(each.table, each.misfit) for each in taught]
    if not broken:
        return result
    reading = _Reading(tables, _columns_read(result, tables, engine), question, last_schema_with)
    for table, misfit in broken:
        if reading.bypasses(table, misfit):
            answer = f"This depends on a definition of {shown(table.name)} that no longer fits it: {misfit.detail}."
            kept = {"planner": result.planner, "understood_as": result.understood_as, "confidence": 1}
            return Result.model_validate(kept | {"outcome": "unanswerable", "answer": f"{answer} Repair or remove it."})
    warnings = [
        f"A definition of {shown(table.name)} no longer fits it, and was not applied: {misfit.detail}."
        for table, misfit in broken
        if table.id in reading.columns
    ]
    return result.model_copy(update={"warnings": [*result.warnings, *warnings[:3]]})


def _columns_read(result: Result, tables: Sequence[Table], engine: Engine) -> dict[str, list[Column]]:
    """By the id of each table that the best reading reads."""
    if not (plans := plans_of(result)):
        return {}
    with suppress(StepError), engine.open(tables) as run:
        reach = run.reach(plans[0])
        return {
            table.id: [column.profile for column in reach.columns if column.source.table.id == table.id]
            for table in reach.tables
        }
    return {table.id: table.columns for table in tables}


@dataclass(frozen=True)
class _Reading:
    tables: Sequence[Table]
    columns: dict[str, list[Column]]
    question: str | None
    last_schema_with: LastSchemaWith

    def bypasses(self, table: Table, misfit: Misfit) -> bool:
        read, name = self.columns.get(table.id), misfit.name or ""
        match misfit.entry:
            case Measure() as measure:
                # Another sheet may have a sound measure of the same name.
                others = (each for each in self.tables if each is not table and each.id in self.columns)
                is_elsewhere = any(m.name == name for each in others for m in each.definitions.measures)
                return self._says(name, *measure.synonyms) and (read is not None or not is_elsewhere)
            case ColumnDefinition() as said:
                return (read is not None or not self.columns) and self._bypasses_column(table, name, said)
            case Key() as key:
                parents = (each for each in self.tables if each is not table and is_named(each, key.table))
                return read is not None and any(parent.id in self.columns for parent in parents)
            case EntityDefinition() as entity:
                return read is not None and self._says(entity.name)
        if misfit.field == "default_date_column":
            dates = [column.name for column in read or () if column.type in MOMENTS]
            return self.question is not None and not all(map(self._says, dates))
        return any(self._successors_read(table, gone) for gone in misfit.lost)

    def _bypasses_column(self, table: Table, name: str, said: ColumnDefinition) -> bool:
        if any(column.name.casefold() == name.casefold() for column in table.columns):
            return any(column.name.casefold() == name.casefold() for column in self.columns.get(table.id, ()))
        present = [stems(column.name) for column in table.columns]
        if self._says(*(word for word in (*said.synonyms, *said.labels.values()) if stems(word) not in present)):
            return True
        if not said.model_dump(exclude_defaults=True).keys() - _WORDS_ALONE:
            return False
        successors = self._successors_read(table, name)
        return any(column.type in NUMBERS or not said.measure_facts() for column in successors)

    def _successors_read(self, table: Table, gone: str) -> list[Column]:
        """The columns that are read and that may be the lost one renamed: they came since, and have no definition."""
        if self.question is None or not (read := self.columns.get(table.id)):
            return []
        then = self.last_schema_with(table, gone)
        known = [*(column.name for column in (then.columns if then else ())), *table.definitions.columns]
        taken = {name.casefold() for name in known}
        return [column for column in read if column.name.casefold() not in taken]

    def _says(self, *phrases: str) -> bool:
        said = stems(self.question or "")
        wanted = [phrase for phrase in map(stems, phrases) if phrase]
        return any(said[start : start + len(phrase)] == phrase for phrase in wanted for start in range(len(said)))
