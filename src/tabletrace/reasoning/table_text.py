"""Describes tables and states for a prompt, within a number of tokens that does not depend on their size."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from tabletrace.language.linking.cells import LinkedCell
from tabletrace.lexicon.calendar import MONTH_NAMES
from tabletrace.llm.tokens import estimate_tokens
from tabletrace.plans.results import State
from tabletrace.reasoning.quoting import inert, literal, name
from tabletrace.reasoning.tabrouge import tokenize
from tabletrace.semantics.describing import describe_key, describe_model
from tabletrace.semantics.model import Relationship
from tabletrace.semantics.resolving import model_of
from tabletrace.tables.definitions import ColumnDefinition
from tabletrace.tables.formats import TableFormat, render
from tabletrace.tables.table import Column, Table

WHOLE_TABLE_ROWS = 60
WHOLE_TABLE_CELLS = 600
_WHOLE_TABLE_TOKENS = 2000
_SAMPLE_ROWS = 3
_SAMPLE_TOKENS = 500
_MOST_SHOWN_COLUMNS = 40
_HIDDEN_NAME_TOKENS = 150
_CELL_CHARACTERS = 120
_SHORT_CELL_CHARACTERS = 40


@dataclass(frozen=True)
class TableView:
    """A table, its first rows, and the cells that the question names."""

    table: Table
    first_rows: State
    linked: Sequence[LinkedCell]
    keys: Sequence[Relationship] = ()


def describe_table(view: TableView, question: str, format: TableFormat, tokens: int) -> str:
    """A small table whole; any other as a profile of its columns and a few rows."""
    table, rows = view.table, view.first_rows
    head = describe_heading(table, question, tokens // 3)
    facts = [*(describe_key(key, name, literal) for key in view.keys), *describe_model(model_of(table), name, literal)]
    head = "\n".join([head, *_fitting(facts, tokens // 4)])
    tokens -= estimate_tokens(head)
    if len(rows.rows) == table.schema.row_count:
        types = ", ".join(_typed(table, column) for column in table.columns)
        whole = f"{types}\n{_render(rows, format, range(len(rows.columns)), len(rows.rows), _CELL_CHARACTERS)}"
        if estimate_tokens(whole) <= min(tokens, _WHOLE_TABLE_TOKENS):
            return f"{head}\n{whole}"
    ranked = _by_relevance(view, question)
    profile = _profile(table, ranked, tokens * 4 // 5)
    spare = min(_SAMPLE_TOKENS, tokens - estimate_tokens(profile))
    sample = describe_state(
        rows, format, spare, _SAMPLE_ROWS, [column.name for column in ranked[:12]], names_hidden=False
    )
    return f"{head}\n{profile}\n{sample}".rstrip()


def describe_heading(table: Table, question: str, tokens: int) -> str:
    """A table's name and size, and what users have said about it."""
    return "\n".join(_fitting([_title(table), *_definitions(table, question)], tokens) or [_title(table)])


def describe_links(views: Sequence[TableView], tokens: int) -> list[str]:
    lines = (
        f"{name(cell.column)} = {literal(cell.text, _CELL_CHARACTERS)} ({rows_text(cell.row_count)}"
        + (f" of {inert(view.table.name)})" if len(views) > 1 else ")")
        for view in views
        for cell in view.linked
    )
    return _fitting(lines, tokens)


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
            named = _fitting(map(name, hidden), min(spare - 5, _HIDDEN_NAME_TOKENS)) if names_hidden else []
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


def _fitting(lines: Iterable[str], tokens: int) -> list[str]:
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
    title = f'Table "{inert(table.name)}", {rows_text(table.schema.row_count)}' + "".join(f". {text}" for text in about)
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


def _by_relevance(view: TableView, question: str) -> list[Column]:
    asked = {word[:5] if word.isalpha() else word for word in tokenize(question)}
    linked = {cell.column for cell in view.linked}

    def relevance(column: Column) -> float:
        said = view.table.definitions.columns.get(column.name, ColumnDefinition())
        names = [{w[:5] if w.isalpha() else w for w in tokenize(text)} for text in (column.name, *said.synonyms)]
        return max(len(words & asked) / (len(words) or 1) for words in names) + (column.name in linked)

    return sorted(view.table.columns, key=relevance, reverse=True)


def _profile(table: Table, ranked: Sequence[Column], tokens: int) -> str:
    """A line for every column if they fit. If not, lines for the most relevant, and the bare names of more."""
    lines = _fitting((_column_line(table, column) for column in ranked), tokens)
    if len(lines) < len(ranked):
        lines = _fitting(lines, tokens // 2)
    places = {column.name: place for place, column in enumerate(table.columns)}
    text = "\n".join(line for _, line in sorted(zip((places[c.name] for c in ranked), lines, strict=False)))
    others = ranked[len(lines) :]
    if named := _fitting((name(column.name) for column in others), tokens // 2 - 15):
        text += f"\nOther columns: {', '.join(named)}"
    if len(others) > len(named):
        text += f"\n({len(others) - len(named):,} more columns are not shown)"
    return text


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
        examples = ", ".join(literal(cell, _SHORT_CELL_CHARACTERS) for cell in column.examples[:3])
        facts.append(f"{column.distinct_count:,} values such as {examples}")
    notes = (note for note in table.schema.notes if note.code == "odd_cells" and column.name in note.columns)
    facts += (inert(note.message, 160) for note in notes)
    if column.null_count:
        facts.append(f"{column.null_count:,} blank")
    return f"{_typed(table, column)}: {'; '.join(facts)}"
