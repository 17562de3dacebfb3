"""The changes to a table that stop a run: it must find all that it names, and leave out nothing new."""

from collections.abc import Iterator, Sequence

from tabletrace.plans.engine import Run
from tabletrace.plans.errors import nearest, shown
from tabletrace.plans.steps import Plan
from tabletrace.saved.series import newcomers
from tabletrace.saved.template import SavedColumn, SavedError, SavedTable
from tabletrace.tables.notes import listed
from tabletrace.tables.table import Column, Table

# The reader calls a column of prices integer on a day when all are whole, and one of times date when all are midnight.
_HARMLESS = {("integer", "decimal"), ("decimal", "integer"), ("datetime", "date")}


def check_columns(saved: Sequence[SavedTable], tables: Sequence[Table]) -> None:
    """Raises SavedError, naming each column or measure that has gone or changed. It reads no cells."""
    faults = [fault for known, table in zip(saved, tables, strict=False) for fault in _faults(known, table)]
    if faults:
        raise SavedError(faults[0][0], " ".join(detail for _, detail in faults[:10]))


def as_defined(saved: SavedTable, table: Table) -> SavedTable:
    """For a check that runs no plan: less the columns that may have been read only by a measure since redefined."""
    now = {measure.name: measure.expression for measure in table.definitions.measures}
    old = [each for each in saved.definitions.measures if now.get(each.name, each.expression) != each.expression]
    dropped = " ".join(each.expression for each in old).casefold()
    return saved.model_copy(update={"columns": [each for each in saved.columns if each.name.casefold() not in dropped]})


def _faults(saved: SavedTable, table: Table) -> Iterator[tuple[str, str]]:
    present = {column.name.casefold(): column for column in table.columns}
    where = f"version {table.version} of {shown(table.name)}"
    defined = {measure.name.casefold() for measure in table.definitions.measures}
    for name in (name for name in saved.measures if name.casefold() not in defined):
        yield "column_missing", f"The measure {shown(name)} is no longer defined for {shown(table.name)}."
    for column in saved.columns:
        if (found := present.get(column.name.casefold())) is None:
            known = {each.name.casefold() for each in saved.columns}
            close = nearest(column.name, (each.name for name, each in present.items() if name not in known))
            hint = f"; nearest: {', '.join(map(shown, close))}" if close else ""
            yield "column_missing", f"The column {shown(column.name)} is not in {where}{hint}."
        elif _has_changed(column, found):
            yield (
                "column_changed",
                f"The column {shown(column.name)} was {_kind(column)}, and is {_kind(found)} in {where}.",
            )
    for series in saved.series:
        if new := newcomers(series, table):
            detail = f"The plan reads columns such as {shown(series.columns[-1])}, and would leave out {listed(new)}"
            yield "column_changed", f"{detail} in {where}. Ask and save again."


def _has_changed(saved: SavedColumn, found: Column) -> bool:
    if saved.type != found.type and (saved.type, found.type) not in _HARMLESS:
        return True
    if (saved.grain, saved.hours_first) != (found.grain, found.hours_first):
        return True
    # A sign may come and go, but 12.5% is not 0.125, and a bound in dollars is not one in euros.
    return saved.unit != found.unit and ("%" in (saved.unit, found.unit) or bool(saved.unit and found.unit))


def _kind(column: SavedColumn | Column) -> str:
    if column.type == "duration":
        return f"duration in {'hours and minutes' if column.hours_first else 'minutes and seconds'}"
    return f"{column.type} in {column.unit}" if column.unit else column.grain or column.type


def check_hiding(run: Run, tables: Sequence[Table], plan: Plan, saved: Sequence[SavedTable]) -> None:
    """A new column can take over the name of a measure, or that of a joined table's column."""
    pairs = list(zip(saved, tables, strict=False))
    read = {(table.name, column.name.casefold()) for known, table in pairs for column in known.columns}
    names = {name for _, name in read} | {m.name.casefold() for known in saved for m in known.definitions.measures}
    rivals = {(t.name, c.name.casefold()) for _, t in pairs for c in t.columns if c.name.casefold() in names} - read
    for column in run.reach(plan).named if rivals else ():
        if (column.source.table.name, column.profile.name.casefold()) in rivals:
            raise SavedError(
                "column_changed",
                f"The new column {shown(column.profile.name)} of {shown(column.source.table.name)} hides the column "
                "or measure of that name which the plan used.",
            )
