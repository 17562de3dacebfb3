"""When a result's data was read, and the warnings for data that is older than its user would think."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from tabletrace.plans.errors import shown
from tabletrace.result import DataRead, Result
from tabletrace.store.reads import plans_of, steps_read
from tabletrace.store.tables import TableVersion


def tables_read(result: Result, versions: Sequence[TableVersion]) -> list[TableVersion]:
    """Those that its plan reads. A result with no plan rests on them all."""
    plans = plans_of(result)
    read = [
        table
        for place, table in enumerate(versions)
        if any(steps_read(plan.steps, table.id, table.schema.name, place == 0) for plan in plans)
    ]
    return read or list(versions)


def with_age(result: Result, versions: Sequence[TableVersion]) -> Result:
    read = tables_read(result, versions)
    told = {
        "data_read_at": min(table.age_of_rows.read_at for table in read),
        "data": [data_read(table) for table in read],
    }
    warnings = [*age_warnings(read), *result.warnings]
    if result.plan is None and (profiled := [table.age.read_at for table in read if table.schema.live]):
        warnings.append(
            f"Words are matched with the values that the source had at {_when(min(profiled))}, and for a column with "
            "many values only with a sample. It may hold one that this does not know."
        )
    return result.model_copy(update=told | {"warnings": warnings})


def data_read(table: TableVersion) -> DataRead:
    return DataRead(table_id=table.id, name=table.schema.name, version=table.version, **vars(table.age_of_rows))


def age_warnings(versions: Sequence[TableVersion]) -> Iterator[str]:
    for table in versions:
        name, age = shown(table.schema.name), table.age_of_rows
        since = f"Its rows are those of {_when(age.read_at)}"
        if age.refresh_failed_at:
            yield f"The refresh of {name} failed at {_when(age.refresh_failed_at)}. {since}, and may be out of date."
        if age.left_behind:
            yield f"{name} was not in the same upload as the other sheets. {since}, and may cover another period."


def _when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
