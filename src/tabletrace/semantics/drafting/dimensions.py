"""A draft's dimensions: the columns that are neither measures, surrogate keys nor prose."""

from collections.abc import Iterator

from tabletrace.semantics.declared import Dimension, TimeGrain
from tabletrace.semantics.drafting.entities import column_of
from tabletrace.semantics.drafting.naming import (
    Words,
    column_label,
    definition_of,
    other_names,
    row_words,
    words_of,
)
from tabletrace.semantics.headers import header
from tabletrace.semantics.model import MeasureColumn, TableModel
from tabletrace.semantics.scanning import ScannedColumn, columns_of, identifier
from tabletrace.tables.table import Table

_MOST_CODES = 12
_FORMS = ("name", "description", "label", "title", "code")
"""How a value is given. "Country" alone means the first of these that a table has."""


def dimension_columns(table: Table, model: TableModel) -> Iterator[ScannedColumn]:
    measures = {measure.column for measure in model.measures if not is_code(table, measure)}
    for column in columns_of(table):
        if column.name not in measures and (column.profile.type != "text" or column.is_label or not column.filled):
            yield column


def is_code(table: Table, measure: MeasureColumn) -> bool:
    """Whether it is a few whole numbers that stand for kinds of things, as in `status` or `JobLevel`."""
    column = column_of(table, measure.column)
    is_guessed = measure.origin == "inferred" and measure.additivity == "additive" and not measure.is_money
    is_few = column.type == "integer" and not column.unit and column.distinct_count <= _MOST_CODES
    said = header(" ".join(words_of(column.name)))
    is_named = said.ends_with("attribute") or said.ends_with("coded") or said.is_identifier
    return is_guessed and is_few and is_named and said.words[-1] not in ("size", "plan")


def dimension_words(table: Table, column: ScannedColumn, *, is_alone: bool) -> Words:
    """Among several tables, a bare `name` is called after its own."""
    words = words_of(column.name)
    return (*row_words(table), *words) if words == ("name",) and not is_alone else words


def draft_dimension(table: Table, model: TableModel, column: ScannedColumn, words: Words) -> Dimension:
    said, label = definition_of(table, column.name), column_label(column.name, words)
    return Dimension(
        expr=cell_sql(model, column.name),
        grain=_grain(column) if column.profile.type in ("date", "datetime") else None,
        label=label,
        synonyms=other_names(label, *said.synonyms, _short_name(table, words), column.name),
        description=said.description,
    )


def cell_sql(model: TableModel, column: str) -> str:
    """In its usual spelling, and on every line of a document that states it once."""
    cell = f"canonical({identifier(column)})" if model.dimension(column) else identifier(column)
    document = model.document_of(column)
    return f"max({cell}) OVER (PARTITION BY {identifier(document.key)})" if document else cell


def _short_name(table: Table, words: Words) -> str:
    if len(words) < 2 or words[-1] not in _FORMS:
        return ""
    rivals = {words[:-1], *((*words[:-1], form) for form in _FORMS[: _FORMS.index(words[-1])])}
    return "" if any(words_of(column.name) in rivals for column in table.columns) else " ".join(words[:-1])


def _grain(column: ScannedColumn) -> TimeGrain:
    """By month where the cells name months, or where the header does and they are one first day for each."""
    profile = column.profile
    if profile.grain:
        return profile.grain
    first, last = profile.minimum or "", profile.maximum or ""
    if not (column.header.ends_with("month") and len(first) == len(last) == 10 and first[8:] == last[8:] == "01"):
        return "day"
    months = 12 * (int(last[:4]) - int(first[:4])) + int(last[5:7]) - int(first[5:7]) + 1
    return (
        "month" if 1 < profile.distinct_count <= months and all(c.endswith("-01") for c in profile.examples) else "day"
    )
