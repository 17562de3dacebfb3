"""SkillTGR's evidence subgraph: the rows that a plan reached, as (row, column, value) triples. Blocking."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tabletrace.lexicon.words import stems
from tabletrace.llm.tokens import estimate_tokens
from tabletrace.plans.results import Execution
from tabletrace.reasoning.agreement import same_text
from tabletrace.reasoning.quoting import literal, name, one_line
from tabletrace.reasoning.step_parts import made_columns
from tabletrace.reasoning.step_text import moves_of
from tabletrace.reasoning.table_text import describe_heading, rows_text
from tabletrace.tables.rows import read_written_rows
from tabletrace.tables.table import Table
from tabletrace.trace import TracedStep, Trajectory, Triple

_MOST_TABLES = 8
_MOST_ROWS = 12
_MOST_COLUMNS = 12
_LISTED_COLUMNS = 40
_FIGURE_ROWS = 10
_RESULT_COLUMNS = 5
_CELL_CHARACTERS = 60
_ROW_NAME = re.compile(r"(?:t([1-9]\d{0,3})\.)?r(\d{1,12})")


@dataclass(frozen=True)
class Subgraph:
    text: str
    rows: list[str]
    columns: list[str]


def subgraph_of(
    question: str, tables: Sequence[Table], trajectory: Trajectory, execution: Execution, tokens: int
) -> Subgraph:
    """The chain, its figures, and as many triples as fit.

    A row comes with columns that the plan did not read, since those are what show a condition left out.
    """
    shown = [tables[place] for place in _reached(tables, execution)] if tables[_MOST_TABLES:] else tables
    headings = [_heading(table, question, tokens // (4 * len(shown))) for table in shown]
    figures = () if trajectory.query else _figures(trajectory.steps)
    lines = [*headings, "Chain:", *moves_of(trajectory), *figures, *_result(execution)]
    triples = triples_of(question, tables, execution, tokens - estimate_tokens("\n".join(lines)))
    return replace(triples, text="\n".join([*lines, triples.text]))


def triples_of(
    question: str, tables: Sequence[Table], execution: Execution, tokens: int, columns_shown: int = _MOST_COLUMNS
) -> Subgraph:
    """The evidence of an answer, as far as it fits."""
    reached = _reached(tables, execution)
    rows: list[str] = []
    columns: list[str] = []
    triples = []
    for place, (numbers, read) in reached.items():
        table, share = tables[place], tokens // len(reached)
        shown = _columns(question, table, read, max(columns_shown, len(read)))
        columns += [table.columns[index].name for index in shown]
        for number in numbers[:_MOST_ROWS]:
            row = f"t{place + 1}.r{number}" if place else f"r{number}"
            [cells] = read_written_rows(table, number, 1)
            line = " ".join(
                f"({row}, {name(table.columns[i].name)}, {literal(cells[i] or '', _CELL_CHARACTERS)})" for i in shown
            )
            if (share := share - estimate_tokens(line)) < 0:
                break
            rows.append(row)
            triples.append(line)
    heading = f"Triples of {len(rows)} of the {execution.evidence.row_count:,} rows that it reached:"
    return Subgraph("\n".join([heading, *triples]), rows, columns)


def is_in_table(triple: Triple, tables: Sequence[Table]) -> bool:
    """Reads the cell from the table itself, so that a triple is not judged by what the prompt showed."""
    named = _ROW_NAME.fullmatch(triple.row.strip())
    if not named or (place := int(named[1] or 1) - 1) >= len(tables):
        return False
    columns = [column.name.casefold() for column in tables[place].columns]
    column = triple.column.strip("`").casefold()
    if column not in columns or not (rows := read_written_rows(tables[place], int(named[2]), 1)):
        return False
    cell = rows[0][columns.index(column)] or ""
    return any(same_text(triple.value, text) for text in (cell, one_line(cell, _CELL_CHARACTERS)))


def _heading(table: Table, question: str, tokens: int) -> str:
    names = ", ".join(name(one_line(column.name, _CELL_CHARACTERS)) for column in table.columns[:_LISTED_COLUMNS])
    more = ", …" if len(table.columns) > _LISTED_COLUMNS else ""
    return f"{describe_heading(table, question, tokens)}\nColumns: {names}{more}"


def _figures(steps: Sequence[TracedStep]) -> Iterator[str]:
    """The last state before the result that has a computed column. A model cannot be relied on to add or count."""
    made = {column for traced in steps for column in made_columns(traced.step)}
    for number, traced in reversed(list(enumerate(steps[:-1], 1))):
        if (preview := traced.preview) and made & set(preview.columns):
            places = sorted(range(len(preview.columns)), key=lambda at: preview.columns[at] not in made)[:5]
            yield f"Figures of s{number}:"
            for row in preview.rows[:_FIGURE_ROWS]:
                yield ", ".join(f"{name(preview.columns[at])} = {literal(row[at] or '')}" for at in sorted(places))
            return


def _result(execution: Execution) -> Iterator[str]:
    yield f"Result, {rows_text(execution.row_count)}:"
    columns = [column.name for column in execution.columns[:_RESULT_COLUMNS]]
    for row in execution.rows[:_FIGURE_ROWS]:
        cells = zip(columns, row, strict=False)
        yield ", ".join(f"{name(column)} = {literal('' if cell is None else str(cell))}" for column, cell in cells)


def _reached(tables: Sequence[Table], execution: Execution) -> dict[int, tuple[list[int], set[str]]]:
    """By each table's place, the rows of the evidence in its order, and the columns that the plan read."""
    rows: dict[int, list[int]] = defaultdict(list)
    read: dict[int, set[str]] = defaultdict(set)
    for cell in execution.evidence.cells:
        # Tables that were never stored have no id, and are told apart by their columns.
        owners = (
            place
            for place, table in enumerate(tables)
            if (table.id, table.version) == (cell.table_id, cell.version)
            and 0 <= cell.row < table.schema.row_count + table.schema.total_row_count
            and any(column.name == cell.column for column in table.columns)
        )
        if (place := next(owners, None)) is not None:
            rows[place].append(cell.row)
            read[place].add(cell.column)
    return {place: (list(dict.fromkeys(rows[place])), read[place]) for place in sorted(rows)}


def _columns(question: str, table: Table, read: set[str], most: int) -> list[int]:
    asked = set(stems(question))
    names = [column.name for column in table.columns]
    by_need = sorted(range(len(names)), key=lambda at: (names[at] not in read, asked.isdisjoint(stems(names[at]))))
    return sorted(by_need[: min(most, _MOST_COLUMNS)])
