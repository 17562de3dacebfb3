"""Makes a template of an answered question."""

from collections.abc import Sequence
from datetime import date

from tabletrace.plans.engine import Run
from tabletrace.result import Result
from tabletrace.saved.listings import find_listings
from tabletrace.saved.literals import find_sites
from tabletrace.saved.parameters import find_parameters
from tabletrace.saved.relative import moving_dates
from tabletrace.saved.series import open_series
from tabletrace.saved.template import SavedColumn, SavedTable, Template
from tabletrace.tables.table import Table


def make_template(
    run: Run, tables: Sequence[Table], result: Result, question: str, wording: str, today: date | None
) -> Template:
    """Blocks. Raises SavedError and StepError.

    `today` is the day from which the dates in `wording` were counted; with None they stay as they are.
    """
    plan = result.plan
    assert plan is not None
    reach = run.reach(plan)
    sites = find_sites(plan)
    fiscal_start = next(filter(None, (table.definitions.fiscal_year_start for table in tables)), 1)
    names = [column.profile.name for column in reach.named]
    moving = moving_dates(sites, wording, today, fiscal_start, names) if today else {}
    saved = []
    for table in tables:
        read = {column.profile.name: column.profile for column in reach.columns if column.source.table is table}
        named = [column.profile.name for column in reach.named if column.source.table is table]
        saved.append(
            SavedTable(
                id=table.id,
                name=table.name,
                definitions=table.definitions,
                is_read=any(each is table for each in reach.tables),
                columns=[SavedColumn.model_validate(each, from_attributes=True) for each in read.values()],
                series=open_series(table, named, wording),
            )
        )
    return Template(
        question=question,
        wording=wording,
        plan=plan,
        parameters=find_parameters(plan, sites, moving, reach.named),
        tables=saved,
        confidence=result.confidence,
        calibrated=result.calibrated,
        operation=result.operation,
        listings=find_listings(run, sites, reach.named, wording),
    )
