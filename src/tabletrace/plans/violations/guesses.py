"""Answers that would change if the reader's guess about some cells were wrong, or if "c. 500" counted as 500."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tabletrace.plans.connection import Connection
from tabletrace.plans.errors import ExecutionError
from tabletrace.plans.evidence import used_columns
from tabletrace.plans.relation import Relation, ancestry
from tabletrace.plans.results import Violation
from tabletrace.plans.terms import NUMBERS, CheckedExpression, SourceColumn
from tabletrace.plans.violations.tracing import uses_in
from tabletrace.tables.other_readings import IN_TEXT, read_otherwise
from tabletrace.tables.table import Note, OtherReading, value_field

_Guesses = dict[SourceColumn, Note]
_DOUBTS: dict[OtherReading, str] = {
    "day_first": "order",
    "month_first": "order",
    "decimal_comma": "mark",
    "decimal_point": "mark",
    "unsigned": "sign",
    "hours_first": "time unit",
    **dict.fromkeys(IN_TEXT.values(), "odd cells"),
}


def check_guesses(connection: Connection, final: Relation, width: int) -> Iterator[Violation]:
    """Runs the plan again on the other reading. The answer is the first `width` columns of `final`."""
    # A file has one order of dates and one decimal mark, so its columns are right or wrong together.
    together: dict[tuple[str, str], _Guesses] = defaultdict(dict)
    for column in used_columns(final):
        table = column.source.table
        for note in table.schema.notes:
            if note.other_reading and column.profile.name in note.columns:
                doubt = _DOUBTS[note.other_reading]
                if _may_matter(doubt, column, final):
                    together[table.content_hash, doubt][column] = note
    for (_, doubt), guesses in together.items():
        cells = [_compared(field.term, doubt) for field in final.fields[:width]]
        try:
            is_same = _digest(connection, final, cells) == _digest(connection, _reread(final, guesses), cells)
        except ExecutionError:
            is_same = False
        if not is_same:
            yield from (Violation(note.message) for note in guesses.values())


def _may_matter(doubt: str, column: SourceColumn, final: Relation) -> bool:
    relations = ancestry([final])
    if doubt == "sign":
        # A total is a net figure on either convention. Only a ranking may mean the size.
        uses = {use.function for each in relations for use in uses_in(each) if column in use.term.sources}
        return not uses.isdisjoint({"rank", "min", "max"})
    # Where cells name groups, each odd one has a group of its own.
    return doubt != "odd cells" or not any(
        field.term.column == column and field.term.sql in {key.name for key in relation.grouping.keys}
        for relation in relations
        if relation.grouping
        for field in relation.fields
    )


def _compared(term: CheckedExpression, doubt: str) -> str:
    """Numbers are compared to 13 digits, since a sum of doubles varies with its order."""
    if term.text and (doubt in ("sign", "time unit") or (doubt == "odd cells" and term.has_odd)):
        # A cell that is itself the answer is shown as it was written.
        return term.text
    return f"printf('%.12e', CAST({term.sql} AS DOUBLE))" if term.type in NUMBERS else term.sql


def _digest(connection: Connection, final: Relation, cells: Sequence[str]) -> Sequence[object]:
    """Equal for equal answers."""
    place = f"row_number() OVER ({f'ORDER BY {final.order_by}' if final.order else ''})"
    rows = f"SELECT hash({place}, {', '.join(cells)}) AS digest FROM {final.name}"
    return connection.select(f"SELECT count(*), sum(digest) FROM ({rows})", final)


def _reread(final: Relation, guesses: _Guesses) -> Relation:
    """A copy of the relation and of all that it reads, with the other values in the guessed columns."""
    copies: dict[Relation, Relation] = {}
    for relation in ancestry([final]):
        others = {
            value_field(column.index): read_otherwise(
                note.other_reading, value_field(column.index), column.source.table.written_field(column.index)
            )
            for column, note in guesses.items()
            if column.source is relation.source and note.other_reading
        }
        if others or not copies.keys().isdisjoint(relation.inputs):
            outputs = [replace(output, sql=others.get(output.sql, output.sql)) for output in relation.query.outputs]
            inputs = tuple(copies.get(each, each) for each in relation.inputs)
            query = replace(relation.query, outputs=outputs)
            copies[relation] = replace(relation, query=query, inputs=inputs, stored=None, row_count=None)
    return copies.get(final, final)
