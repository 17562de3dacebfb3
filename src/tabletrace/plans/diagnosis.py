"""What a user should be warned of, and whether an empty or blank result leaves the question unanswerable."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from tabletrace.plans.cells import Cell
from tabletrace.plans.collating import collation_of
from tabletrace.plans.connection import Connection
from tabletrace.plans.errors import shown
from tabletrace.plans.evidence import used_columns
from tabletrace.plans.explanation import Narrator
from tabletrace.plans.relation import NO_ROWS, NamedValue, Relation, ancestry
from tabletrace.plans.sources import stored_rows, stored_text
from tabletrace.plans.sql import string
from tabletrace.plans.steps import Filter, Rank
from tabletrace.plans.terms import Binding, Source, SourceColumn
from tabletrace.plans.wording import listed
from tabletrace.tables import cell_parts
from tabletrace.tables.notes import counted
from tabletrace.tables.table import Note, value_field


@dataclass
class Diagnosis:
    notes: list[Note] = field(default_factory=list)
    absent: str | None = None
    """Names something that the plan needs and the table lacks."""
    no_rows: str | None = None
    """Names a condition that no row meets."""

    def unanswerable(self, final: Relation, rows: Sequence[Sequence[Cell]]) -> str | None:
        """Why these rows are no answer. A count of no rows is one, and so is "no"."""
        values = [cell.value for row in rows for cell in row]
        if values and all(isinstance(value, bool) for value in values):
            return None
        if self.absent:
            return self.absent
        if not values:
            return self.no_rows or "No rows match."
        if len(rows) == 1 and None in values and self.no_rows and final.fields[values.index(None)].term.sources:
            return self.no_rows
        if final.row_count == len(rows) and all(value is None for value in values):
            names = listed([field.name for field in final.fields])
            if all(field.term.is_cell for field in final.fields):
                return (
                    self.no_rows
                    or f"{names} is blank in the {'row that matches' if len(rows) == 1 else 'rows that match'}."
                )
            return self.no_rows or f"There is no value for {names}: the cells are blank, or it divides by zero."
        return None


def diagnose(connection: Connection, narrator: Narrator, relations: Sequence[Relation]) -> Diagnosis:
    """What the steps that made some relations have to report. The last of them is the result."""
    result = Diagnosis()
    # A group knows how many rows it read, which saves counting them.
    group_notes = {relation: _group_notes(connection, relation) for relation in relations if relation.grouping}
    may_be_empty = any(relation.row_count == 0 for relation in relations)
    for relation in relations:
        step = narrator.step(relation)
        if isinstance(step, Filter) or (relation.row_count is None and step and not relation.keeps_rows):
            connection.known_rows(relation, may_be_empty=may_be_empty)
        _find_absent(connection, relation, isinstance(step, Filter), result)
        if isinstance(step, Rank) and not relation.keeps_rows:
            result.notes += [*_tie_notes(connection, relation, step), *_blank_partition_notes(connection, relation)]
        result.notes += [*relation.notes, *group_notes.get(relation, ())]
    final = relations[-1]
    result.no_rows = narrator.why_empty(final) if any(each.row_count == 0 for each in relations) else None
    if result.no_rows:
        if not result.absent:
            result.notes.append(Note(code=NO_ROWS, message=result.no_rows))
        if any(narrator.step(each) and _lacks_value(connection, each) for each in relations):
            result.absent = result.absent or result.no_rows
    result.no_rows = result.no_rows or next(
        (n.message for n in result.notes if n.code in (NO_ROWS, "no_such_value")), None
    )
    result.notes = list({note.message: note for note in result.notes}.values())
    return result


def reader_notes(final: Relation) -> list[Note]:
    """What the reader said about the tables and the columns that a result uses."""
    used = {(column.source.table.content_hash, column.profile.name) for column in used_columns(final)}
    tables = {each.source.table.content_hash: each.source.table for each in ancestry([final]) if each.source}
    return [
        note
        for content_hash, table in tables.items()
        for note in table.schema.notes
        if note.affects_answers and (not note.columns or any((content_hash, name) in used for name in note.columns))
    ]


def _group_notes(connection: Connection, relation: Relation) -> list[Note]:
    grouping, before = relation.grouping, relation.inputs[0]
    assert grouping is not None
    if not grouping.reads_rows or (before.row_count is not None and not grouping.checks):
        return []
    size, *counts = connection.totals(relation)
    before.row_count = size
    while before.keeps_rows:
        before = before.inputs[0]
        before.row_count = size
    return [
        Note(code=check.code, message=check.message.replace("{rows}", counted(count), 1))
        for check, count in zip(grouping.checks, counts, strict=True)
        if size and bool(count) != (check.code == NO_ROWS)
    ]


def _tie_notes(connection: Connection, relation: Relation, step: Rank) -> list[Note]:
    rows = connection.row_count(relation)
    places = step.limit or rows
    if (step.offset or step.partition) and rows > 1:
        # Counting the places would have the source rank the rows again, only for a note.
        if not connection.is_at_hand(relation.inputs[0]):
            return []
        unstored = replace(relation, stored=None)
        [(places,)] = connection.select(f"SELECT count(*) FROM {relation.preludes[-1].name}", unstored)
    if rows <= places:
        return []
    return [Note(code="tie", message=f"A tie at the cut keeps {counted(rows)} for {counted(places, 'place')}.")]


def _blank_partition_notes(connection: Connection, relation: Relation) -> Iterator[Note]:
    for term in relation.partition:
        if names := sorted(source.profile.name for source in term.sources if source.has_blanks):
            blank = f"{term.text if term.has_odd and term.text else term.within(Binding.SUM)} IS NULL"
            found = f"SELECT 1 FROM {relation.name} WHERE {blank} LIMIT 1"
            if connection.select(found, relation, *relation.inputs[1:]):
                yield Note(
                    code="blank_key", message=f"Rows where {listed(names, 'or')} is blank are ranked as one group."
                )


def _lacks_value(connection: Connection, relation: Relation) -> bool:
    """Whether a step found nothing because it compared with the value of a step that had none."""
    if relation.row_count != 0:
        return False
    for earlier in relation.values:
        present = " AND ".join(f"{each.term.sql} IS NOT NULL" for each in earlier.fields if not each.term.is_cell)
        if not connection.select(f"SELECT 1 FROM {earlier.name} WHERE {present or 'TRUE'} LIMIT 1", earlier):
            return True
    return False


def _find_absent(connection: Connection, relation: Relation, is_filter: bool, result: Diagnosis) -> None:
    # Rows that passed a filter are proof that the values which it requires exist.
    proven = is_filter and relation.row_count != 0
    missing = [m for m in relation.mentions if not (proven and m.required) and not _is_held(connection, m)]
    for mention in missing[:5]:
        name = mention.column.profile.name
        close = _closest(connection, mention)
        hint = f"; nearest: {', '.join(map(shown, close))}" if close else ""
        source = mention.column.source
        if source.table.schema.total_row_count and not source.totals:
            totals = SourceColumn(Source(source.table, totals=True), mention.column.index)
            if _is_held(connection, replace(mention, column=totals)):
                hint = f"; that is a total row, which is in {shown(totals.source.name)}"
        message = f"No cell of {name} is {shown(mention.value)}{hint}."
        result.notes.append(Note(code="no_such_value", message=message, columns=[name]))
        choices = [other for other in relation.mentions if other.column == mention.column]
        none_exist = len(choices) > 1 and relation.row_count == 0 and all(other in missing for other in choices)
        if none_exist or (mention.required and (is_filter or relation.grouping)):
            result.absent = result.absent or message


def _is_held(connection: Connection, mention: NamedValue) -> bool:
    column, source = mention.column, mention.column.source
    if not (mention.lens or source.totals or column.profile.has_text) and mention.value in column.profile.examples:
        return True
    cell, value = value_field(column.index), string(mention.value)
    if mention.lens == "number":
        cell, value = (f"TRY_CAST({each} AS DECIMAL(38, 9))" for each in (cell, value))
    elif mention.lens == "folded":
        cell, value = cell_parts.folded(stored_text(column)), cell_parts.folded(value)
    elif mention.lens:
        cell = f"{mention.lens}({cell})"
    elif collation := collation_of(column):
        cell, value = collation.key_sql(cell), string(collation.key(mention.value))
    rows = f"{connection.table_name(source.table)} WHERE {stored_rows(source)}"
    return bool(connection.fact(source.table, f"SELECT 1 FROM {rows} AND {cell} = {value} LIMIT 1"))


def _closest(connection: Connection, mention: NamedValue) -> list[str]:
    source = mention.column.source
    rows = f"{connection.table_name(source.table)} WHERE {stored_rows(source)}"
    return connection.closest(source.table, value_field(mention.column.index), mention.value, rows)
