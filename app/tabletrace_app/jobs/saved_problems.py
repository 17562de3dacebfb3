"""Why a saved question cannot run, as far as that shows without reading a cell. Blocking."""

from tabletrace.analytics.catalogs import catalog_of
from tabletrace.datasets.contents import Contents
from tabletrace.query.analyses.outline import check_names
from tabletrace.query.errors import QueryError
from tabletrace.result import Failure
from tabletrace.saved.changes import as_defined, check_columns
from tabletrace.saved.template import SavedError
from tabletrace.store.errors import NotFound
from tabletrace.store.saved_questions import SavedQuestion
from tabletrace.store.store import Store
from tabletrace_app.jobs.saved_tables import as_modelled, versions_for
from tabletrace_app.jobs.scoping import compiled
from tabletrace_app.problems import Refusal


def refuse_rejected_origin(store: Store, saved: SavedQuestion) -> None:
    """That answer was all that vouched for the reading, so its rejection holds for every parameter and caller."""
    if store.feedback.rejected([saved.job_id]):
        detail = "The answer that it was saved from has been marked as wrong. Repair it, or withdraw the feedback."
        raise Refusal(409, "answer_rejected", detail)


def problem_of(store: Store, workspace: str, saved: SavedQuestion, dataset: Contents | None = None) -> Failure | None:
    """`dataset` stands in for its own, to see what a change to that would do."""
    template = saved.template
    try:
        refuse_rejected_origin(store, saved)
        if template.dataset_id and dataset is None:
            dataset = store.datasets.contents(workspace, template.dataset_id)
        if dataset and template.analysis and dataset.model.models:
            check_names(template.analysis, catalog_of(dataset.model).outline)
            template = as_modelled(template, dataset)
        if dataset and template.metric_query:
            compiled(dataset, template.metric_query)
        else:
            tables = store.cache.described(versions_for(store, workspace, template, dataset, None))
            check_columns([as_defined(*pair) for pair in zip(template.read_tables, tables, strict=True)], tables)
    except QueryError as error:
        return Failure(code="model_changed", detail=str(error))
    except (Refusal, NotFound, SavedError) as error:
        is_gone = error.code == "dataset_not_found"
        return Failure(code=error.code, detail="Its dataset has been deleted." if is_gone else error.detail)
    return None
