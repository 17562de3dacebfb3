"""Describes tables and states for a prompt, within a number of tokens that does not depend on their size."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pydantic import JsonValue

from tabletrace.language.linking.cells import LinkedCell
from tabletrace.lexicon.calendar import MONTH_NAMES
from tabletrace.llm.tokens import estimate_tokens
from tabletrace.plans.results import ResultColumn, State
from tabletrace.reasoning.quoting import inert, literal, name
from tabletrace.reasoning.tabrouge import tokenize
from tabletrace.semantics.describing import describe_key, describe_model
from tabletrace.semantics.model import Relationship, TableModel
from tabletrace.semantics.resolving import model_of
from tabletrace.tables.definitions import ColumnDefinition
from tabletrace.tables.formats import TableFormat, render
from tabletrace.tables.kinds.kind import BLANKS, BLANKS_IN_TEXT
from tabletrace.tables.table import Column, Table

WHOLE_TABLE_ROWS = 60
WHOLE_TABLE_CELLS = 600
_TYPED = ("integer", "decimal", "boolean", "date", "datetime")
_SAMPLE_ROWS = 2
_SAMPLE_COLUMNS = 10
_SAMPLE_TOKENS = 300
_MOST_SHOWN_COLUMNS = 40
_HIDDEN_NAME_TOKENS = 150
_CELL_CHARACTERS = 120
_SHORT_CELL_CHARACTERS = 40


@dataclass(frozen=True, eq=False)
class TableView:
    """A table, its first rows, and the cells that the question names."""

    table: Table
    first_rows: State
    linked: Sequence[LinkedCell]
    keys: Sequence[Relationship]
    relevance: Mapping[str, float]
    """By column, how far the question points at it."""


def filter_values(views: Iterable[TableView]) -> list[str]:
    """The cells that the question names, and that tell some rows from others."""
    return [cell.text for view in views for cell in view.linked if cell.row_count < view.table.schema.row_count]


def describe_table(
    view: TableView, question: str, format: TableFormat, tokens: int, whole_tokens: int, with_sample: bool
) -> tuple[str, bool]:
    """A table whole if it fits `whole_tokens`, or else a profile of its columns; and whether any went without one."""
    table, rows, model = view.table, view.first_rows, model_of(view.table)
    head = describe_heading(table, question, tokens // 2)
    facts = [*_grain(model), *map(_key, view.keys), *describe_model(model, name, literal)]
    # A fact that is left out becomes a wrong number, so facts may overrun the table's share.
    head = "\n".join([head, *fitting(facts, max(tokens // 2, whole_tokens // 4))])
    if len(rows.rows) == table.schema.row_count and not table.live:
        types = ", ".join(_typed(table, column) for column in table.columns)
        whole = f"{head}\n{types}\n{_render(rows, format, range(len(rows.columns)), len(rows.rows), _CELL_CHARACTERS)}"
        if estimate_tokens(whole) <= whole_tokens:
            return whole, False
    tokens = max(tokens - estimate_tokens(head), tokens // 2)
    ranked = sorted(table.columns, key=lambda column: -view.relevance[column.name])
    profile, is_cut = _profile(view, ranked, tokens)
    spare = (
        min(_SAMPLE_TOKENS, tokens - estimate_tokens(profile)) if with_sample and len(ranked) <= _SAMPLE_COLUMNS else 0
    )
    sample = describe_state(
        rows, format, spare, _SAMPLE_ROWS, [column.name for column in ranked[:12]], names_hidden=False
    )
    return f"{head}\n{profile}\n{sample}".rstrip(), is_cut


def describe_columns(table: Table, columns: Iterable[Column]) -> Iterator[str]:
    return (_column_line(table, column) for column in columns)


def as_typed(state: State, tables: Sequence[Table]) -> State:
    """Cells as a condition must write them: ISO dates, true and false, bare numbers, and a blank for "N/A"."""
    columns = {column.name: column for table in tables for column in table.columns if column.null_count}

    def shown(result: ResultColumn, cell: str | None, value: JsonValue) -> str | None:
        if result.type in _TYPED and value is not None:
            return value if isinstance(value, str) else json.dumps(value)
        header = result.name
        column = columns.get(header) or columns.get(header.partition(".")[2])
        if column is None or cell is None or (cell in column.examples and column.type == "text"):
            return cell
        is_blank = cell.strip() in (*BLANKS_IN_TEXT, "NA") if column.type == "text" else cell.strip().lower() in BLANKS
        return None if is_blank else cell

    rows = zip(state.rows, state.values, strict=True)
    return replace(state, rows=[list(map(shown, state.columns, cells, values)) for cells, values in rows])


def describe_heading(table: Table, question: str, tokens: int) -> str:
    """A table's name and size, and what users have said about it."""
    return "\n".join(fitting([_title(table), *_definitions(table, question)], tokens) or [_title(table)])


def describe_state(
    state: State, format: TableFormat, tokens: int, rows: int, keep: Collection[str], *, names_hidden: bool = True
) -> str:
    """The first rows of a state. To fit, it gives up long cells, most rows, and then the columns not in `keep`."""
    every = list(range(len(state.columns)))
    kept = [place for place in every if state.columns[place].name in keep]
    narrow = sorted([*kept, *(place for place in every if place not in kept)][: min(max(len(kept), 4), 12)])
    rows = min(rows, len(state.rows))
    shapes = []
    if len(every) <= _MOST_SHOWN_COLUMNS:
        shapes += [(every, rows, _CELL_CHARACTERS)]
        shapes += [(every, min(rows, count), _SHORT_CELL_CHARACTERS) for count in (rows, 5, 3)]
    shapes += [(narrow, min(rows, count), _SHORT_CELL_CHARACTERS) for count in (rows, 5, 2, 1)]
    for places, count, characters in shapes:
        text = _render(state, format, places, count, characters)
        left_out = [(state.row_count - count, "rows"), (len(every) - len(places), "columns")]
        if more := " and ".join(f"{number:,} more {what}" for number, what in left_out if number):
            text += f"\n({more})"
        if (spare := tokens - estimate_tokens(text)) >= 0:
            # Columns that a join renamed come first, since the model cannot know them from the tables.
            hidden = sorted((state.columns[place].name for place in every if place not in places), key=_is_plain)
            named = fitting(map(name, hidden), min(spare - 5, _HIDDEN_NAME_TOKENS)) if names_hidden else []
            return f"{text}\nNot shown: {', '.join(named)}" if named else text
    return ""


def rows_text(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def _is_plain(column: str) -> bool:
    return "." not in column


def _render(state: State, format: TableFormat, places: Sequence[int], rows: int, characters: int) -> str:
    cells = [[(cell := row[place]) and inert(cell, characters) for place in places] for row in state.rows[:rows]]
    columns = [inert(state.columns[place].name) for place in places]
    return render(format, columns, cells, state.row_ids[:rows] or None)


def fitting(lines: Iterable[str], tokens: int) -> list[str]:
    """As many of the first lines as fit."""
    kept = []
    for line in lines:
        tokens -= estimate_tokens(line) + 1
        if tokens < 0:
            break
        kept.append(line)
    return kept


def _title(table: Table) -> str:
    about = [inert(text, 200) for text in (table.schema.caption, table.definitions.description) if text]
    title = f'Table "{inert(table.name)}", {rows_text(table.schema.whole_row_count)}' + "".join(
        f". {text}" for text in about
    )
    if table.schema.total_row_count:
        title += f'. Its total rows are set aside, in the source "{inert(table.name)} totals"'
    return title


def _definitions(table: Table, question: str) -> Iterator[str]:
    """What users have said about the table; first what bears on the question, in case not all of it fits."""
    said = table.definitions
    if said.synonyms:
        yield f"A row is a {inert(' or '.join(said.synonyms))}."
    if said.default_date_column:
        yield f"Periods refer to {name(said.default_date_column)} unless another date is named."
    if said.fiscal_year_start:
        yield f"The fiscal year starts in {MONTH_NAMES[said.fiscal_year_start - 1]}."
    lines = [
        f"Measure {inert(' or '.join([measure.name, *measure.synonyms]))} = {inert(measure.expression, 1000)}"
        + "".join(f"; {inert(text)}" for text in (measure.unit, measure.description) if text)
        for measure in said.measures
    ]
    lines += [f"{name(column)}: {text}" for column, meaning in said.columns.items() if (text := _meaning(meaning))]
    asked = set(tokenize(question))
    yield from sorted(lines, key=lambda line: -len(asked.intersection(tokenize(line))))


def _meaning(definition: ColumnDefinition) -> str:
    synonyms = f"also called {', '.join(definition.synonyms)}" if definition.synonyms else None
    labels = ", ".join(f"{literal(code)} means {label}" for code, label in definition.labels.items())
    return "; ".join(inert(text, 600) for text in (definition.description, synonyms, labels) if text)


def _grain(model: TableModel) -> Iterator[str]:
    if model.grain.key and model.grain.kind != "series":
        yield f"One row for each {', '.join(map(name, model.grain.key))}."


def _key(key: Relationship) -> str:
    cardinality = key.cardinality.replace("_", " ") + ("" if key.is_complete else "; some rows have no match")
    return f"{describe_key(key, name, literal).removesuffix('.')} ({cardinality})."


def _profile(view: TableView, ranked: Sequence[Column], tokens: int) -> tuple[str, bool]:
    """A line for every column if they fit. If not, lines for the most relevant, and the bare names of the others."""
    table, keys = view.table, {key.column for key in view.keys}
    wanted = [column for column in ranked if column.name not in keys or view.relevance[column.name] >= 1]
    names_tokens = min(sum(estimate_tokens(name(column.name)) + 1 for column in wanted), tokens * 2 // 3)
    lines = fitting(describe_columns(table, wanted), tokens)
    if len(lines) < len(wanted):
        lines = fitting(lines, tokens - names_tokens * 2 // 3)
    places = {column.name: place for place, column in enumerate(table.columns)}
    parts = [line for _, line in sorted(zip((places[c.name] for c in wanted), lines, strict=False))]
    others = wanted[len(lines) :]
    if named := fitting((name(column.name) for column in others), max(names_tokens, _HIDDEN_NAME_TOKENS)):
        parts.append(f"Other columns: {', '.join(named)}")
    if len(others) > len(named):
        parts.append(f"({len(others) - len(named):,} more columns are not shown)")
    return "\n".join(parts), bool(others)


def _typed(table: Table, column: Column) -> str:
    unit = table.definitions.columns.get(column.name, ColumnDefinition()).unit or column.unit
    kind = "time of day" if column.is_clock else "duration in seconds" if column.type == "duration" else column.type
    text = f"{name(column.name)} {kind}"
    text += f" in {inert(unit, 20)}" if unit else ""
    return text + (
        f" (null in {rows_text(column.odd_count)} of other text; text() reads those)" if column.odd_count else ""
    )


def _column_line(table: Table, column: Column) -> str:
    facts = []
    is_listed = 0 < column.distinct_count <= len(column.examples)
    if column.type != "text" and column.minimum and column.maximum and not column.is_clock:
        facts.append(f"{inert(column.minimum, 30)} to {inert(column.maximum, 30)}")
    elif is_listed:
        facts.append(", ".join(literal(cell, _SHORT_CELL_CHARACTERS) for cell in column.examples))
    elif column.examples:
        examples = ", ".join(literal(cell, _SHORT_CELL_CHARACTERS) for cell in column.examples[:2])
        facts.append(f"{column.distinct_count:,} values such as {examples}")
    notes = (note for note in table.schema.notes if note.code == "odd_cells" and column.name in note.columns)
    facts += (inert(note.message, 160) for note in notes)
    if column.null_count:
        facts.append(f"{column.null_count:,} blank")
    return f"{_typed(table, column)}: {'; '.join(facts)}"
