"""The tables that a saved question runs on: its own, a dataset's, or others in their place. Blocking."""

from collections.abc import Sequence
from dataclasses import replace

from tabletrace.datasets.contents import Contents
from tabletrace.plans.errors import shown
from tabletrace.saved.changes import as_defined, check_columns
from tabletrace.saved.matching import definitions_for, moved, stand_ins
from tabletrace.saved.metric_queries import held
from tabletrace.saved.template import Template
from tabletrace.store.errors import NotFound
from tabletrace.store.store import Store
from tabletrace.store.tables import TableVersion, no_table
from tabletrace.tables.table import Table
from tabletrace_app.jobs.corrections import with_taught
from tabletrace_app.jobs.scoping import compiled
from tabletrace_app.problems import Refusal
from tabletrace_app.schemas.saved_questions import Elsewhere


def dataset_of(store: Store, workspace: str, template: Template, given: Elsewhere) -> Contents | None:
    if template.dataset_id and given.table_ids:
        raise Refusal(422, "tables_not_matched", "table_ids: It was saved on a dataset, so give a `dataset_id`.")
    dataset_id = given.dataset_id or template.dataset_id
    return store.datasets.contents(workspace, dataset_id) if dataset_id else None


def as_modelled(template: Template, dataset: Contents | None) -> Template:
    """An analysis reads whichever tables its dataset's model now leads it to."""
    if not (template.analysis and dataset and dataset.model.models):
        return template
    return template.model_copy(update={"tables": held(dataset.read_by(template.analysis)) or template.tables})


def versions_for(
    store: Store, workspace: str, template: Template, dataset: Contents | None, given: Sequence[str] | None
) -> list[TableVersion]:
    """The tables of a run, under the names that they were saved with, and with the definitions that hold for it."""
    known, describe = template.read_tables, store.cache.described
    found = store.tables.latest(workspace, table_ids := [table.id for table in known])
    originals = {table.id: table for table in describe(list(found.values()))}
    if dataset:
        if lacking := next((table for table in known if table.name not in dataset.defined), None):
            detail = f"Dataset '{dataset.dataset_id}' has no table {shown(lacking.name)}, which the question reads."
            raise Refusal(409, "tables_not_matched", detail)
        members = latest_as(store, workspace, [dataset.defined[table.name] for table in known])
        found, table_ids = {each.id: each for each in members}, [each.id for each in members]
    elif given:
        named = [store.tables.get(workspace, table_id) for table_id in given]
        others = [each for table in named for each in table.siblings if each not in given]
        siblings = store.tables.latest(workspace, others)
        found = siblings | {table.content.id: table.content for table in named}
        table_ids = stand_ins(template, describe([each.content for each in named]), describe(list(siblings.values())))
    elif gone := next((table for table in known if table.id not in found), None):
        detail = f"The saved question's table '{gone.name}' ({gone.id}) has been deleted."
        raise NotFound("table_deleted", f"{detail} Move it to another with `table_ids`, or give those to a run.")
    chosen = [found[table_id] for table_id in table_ids]
    stand_ins_as_saved = [
        replace(table, id=saved.id, definitions=defined)
        for saved, table, defined in zip(
            known, describe(chosen), definitions_for(template, describe(chosen), originals), strict=True
        )
    ]
    taught = with_taught(store, workspace, stand_ins_as_saved, "", template.query)
    return [
        replace(version.called(table.name), definitions=now.definitions)
        for table, version, now in zip(known, chosen, taught, strict=True)
    ]


def latest_as(store: Store, workspace: str, tables: Sequence[Table]) -> list[TableVersion]:
    """Their latest versions, with the names and the definitions that they have here."""
    latest = store.tables.latest(workspace, [table.id for table in tables])
    if gone := next((table for table in tables if table.id not in latest), None):
        raise no_table(gone.id)
    return [replace(latest[table.id].called(table.name), definitions=table.definitions) for table in tables]


def moved_to(store: Store, workspace: str, template: Template, given: Elsewhere) -> Template:
    dataset = dataset_of(store, workspace, template, given)
    if dataset and template.metric_query:
        plan, read = compiled(dataset, template.metric_query)
        return template.model_copy(update={"dataset_id": dataset.dataset_id, "plan": plan, "tables": held(read)})
    tables = store.cache.described(versions_for(store, workspace, template, dataset, given.table_ids))
    latest = store.tables.latest(workspace, [table.id for table in tables])
    if gone := next((table for table in tables if table.id not in latest), None):
        raise no_table(gone.id)
    check_columns([as_defined(saved, table) for saved, table in zip(template.read_tables, tables, strict=True)], tables)
    own = {table.id: table.definitions for table in (dataset.defined.values() if dataset else latest.values())}
    return moved(template, tables, own).model_copy(update={"dataset_id": dataset and dataset.dataset_id})
