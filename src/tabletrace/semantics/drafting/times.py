"""What dates a table's rows where no date column of its own does, and the fiscal year."""

from tabletrace.lexicon.calendar import MONTHS
from tabletrace.semantics.declared import Dimension
from tabletrace.semantics.drafting.entities import ForeignEntity, column_of
from tabletrace.semantics.drafting.naming import as_label, key_words, row_words, words_of
from tabletrace.semantics.headers import header
from tabletrace.semantics.model import SemanticModel, TableModel
from tabletrace.semantics.scanning import columns_of, identifier
from tabletrace.tables.table import Table


def is_document(semantics: SemanticModel, table: str) -> bool:
    """Whether its rows are orders or the like, to which other tables' rows belong."""
    return header(" ".join(row_words(semantics.tables[table]))).is_headed_by("document", "heading")


def borrowed_time(semantics: SemanticModel, table: Table, links: list[ForeignEntity]) -> Dimension | None:
    """The day of its key to a calendar, or that of the document whose lines it has."""
    time = semantics.models[table.name].time
    if time.default_date and (table.definitions.default_date_column or not header(time.default_date).has("later date")):
        return None
    if own := _own_time(semantics, table, links):
        return own
    is_line = header(" ".join(row_words(table))).has("per line", "line")
    for key in (link.key for link in links if link.is_default and is_document(semantics, link.key.parent)):
        parent = semantics.tables[key.parent]
        date = semantics.models[key.parent].time.default_date
        theirs = _of_column(parent, date) if date else _of_date_key(parent)
        if theirs and (is_line or not time.default_date):
            why = f"The rows of {table.name} take the date of their row in {key.parent}."
            sql = _looked_up(theirs.expr or "", key.parent, key.references, key.column)
            return theirs.model_copy(update={"expr": sql, "description": why})
    return None


def _own_time(semantics: SemanticModel, table: Table, links: list[ForeignEntity]) -> Dimension | None:
    if semantics.models[table.name].time.default_date:
        return None
    calendars = [link for link in links if header(" ".join(row_words(semantics.tables[link.key.parent]))).only("day")]
    for link in sorted(calendars, key=lambda link: (not link.is_default, header(link.key.column).has("later date"))):
        key = link.key
        if date := semantics.models[key.parent].time.default_date:
            return Dimension(
                expr=_looked_up(identifier(date), key.parent, key.references, key.column),
                grain="day",
                label=as_label(key_words(key.column)) or "Date",
                description=f"The day in {key.parent} that {key.column} leads to.",
            )
    return _of_date_key(table) or _of_year_and_month(table)


def _looked_up(sql: str, parent: str, references: str, column: str) -> str:
    return (
        f"(SELECT {sql} FROM {identifier(parent)} AS parent "
        f"WHERE parent.{identifier(references)} = own.{identifier(column)})"
    )


def _of_column(table: Table, name: str) -> Dimension:
    return Dimension(expr=identifier(name), grain=column_of(table, name).grain or "day", label=as_label(words_of(name)))


def _of_date_key(table: Table) -> Dimension | None:
    """From whole numbers such as 20240131."""
    for column in sorted(columns_of(table), key=lambda column: column.header.has("later date")):
        is_named = "date" in words_of(column.name) and column.profile.type == "integer"
        if is_named and 19000101 <= column.bounds[0] <= column.bounds[1] <= 21001231:
            return Dimension(
                expr=f"date(strptime(CAST({identifier(column.name)} AS VARCHAR), '%Y%m%d'))",
                grain="day",
                label=as_label(key_words(column.name)),
                description=f"{column.name}, read as a year, a month and a day.",
            )
    return None


def _of_year_and_month(table: Table) -> Dimension | None:
    columns = {words_of(column.name): column for column in columns_of(table)}
    year, month = columns.get(("year",)), columns.get(("month",))
    if not (year and year.is_year and month) or ("day",) in columns:
        return None
    cells = [cell.lower().rstrip(".") for cell in month.profile.examples]
    is_number = month.profile.type == "integer" and 1 <= month.bounds[0] <= month.bounds[1] <= 12
    if not is_number and not (month.profile.distinct_count <= len(cells) and all(cell in MONTHS for cell in cells)):
        return None
    number = identifier(month.name) if is_number else f"month_in({identifier(month.name)})"
    return Dimension(
        expr=f"make_date({identifier(year.name)}, {number}, 1)",
        grain="month",
        label="Period",
        description=f"The month that {year.name} and {month.name} name.",
    )


def fiscal_year_start(semantics: SemanticModel) -> int | None:
    """That of the tables' definitions, or else of their fiscal columns, where they agree."""
    tables = semantics.tables
    declared = {table.definitions.fiscal_year_start for table in tables.values()} - {None}
    starts = declared or {_stated_start(tables[name], model) for name, model in semantics.models.items()} - {None}
    return starts.pop() if len(starts) == 1 else None


def _stated_start(table: Table, model: TableModel) -> int | None:
    """A model calls a fiscal year after the year in which it ends, so columns that do otherwise give none."""
    time = model.time
    last = column_of(table, time.default_date).maximum if time.default_date else None
    if not (time.fiscal_year_start and time.fiscal_columns and last):
        return None
    ends_in = int(last[:4]) + (1 < time.fiscal_year_start <= int(last[5:7]))
    return time.fiscal_year_start if max(time.fiscal_columns.years.values()) == ends_in else None
