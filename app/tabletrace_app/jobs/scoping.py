"""Gives a job on a dataset its tables, their definitions and the model's version. Blocking."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from tabletrace.datasets.contents import Contents
from tabletrace.datasets.results import in_words
from tabletrace.plans.steps import Plan
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.store.datasets import no_dataset
from tabletrace.store.jobs import Submission
from tabletrace.store.pins import Alias
from tabletrace.store.reads import steps_read
from tabletrace.store.store import Store
from tabletrace.store.views import View
from tabletrace.tables.table import Table
from tabletrace_app.access.callers import Caller
from tabletrace_app.problems import Refusal


def contents_for(store: Store, caller: Caller, dataset_id: str) -> Contents:
    """The dataset as the caller may see it."""
    if caller.viewer is None:
        return store.datasets.contents(caller.workspace, dataset_id)
    return view_for(store, caller, dataset_id).contents


def view_for(store: Store, caller: Caller, dataset_id: str) -> View:
    """The caller must be a token."""
    if caller.viewer is None or dataset_id != caller.viewer.dataset_id:
        raise no_dataset(dataset_id)
    view = store.policies.view(caller.workspace, caller.viewer)
    if not view.contents.tables:
        raise Refusal(403, "dataset_closed", "The dataset's policies leave this token no table. Ask an admin.")
    return view


def confined(view: View, caller: Caller, submission: Submission) -> Submission:
    """A token's submission, once it has its tables."""
    return replace(submission, viewer=caller.viewer, confinement=view.confinement_of(submission.table_ids))


def scoped(store: Store, caller: Caller, submissions: Sequence[Submission]) -> list[Submission]:
    """Those on one dataset all get the same version of its model. A token's are confined."""
    if caller.viewer:
        views = (view_for(store, caller, each.dataset_id or "") for each in submissions)
        return [confined(v, caller, on_dataset(v.contents, each)) for v, each in zip(views, submissions, strict=True)]
    contents = cache(partial(store.datasets.contents, caller.workspace))
    return [each if each.dataset_id is None else on_dataset(contents(each.dataset_id), each) for each in submissions]


def on_dataset(contents: Contents, submission: Submission) -> Submission:
    """Any `table_ids` are those of a job that it follows, which come first."""
    if not contents.tables:
        raise Refusal(409, "dataset_empty", f"All the tables of dataset '{contents.dataset_id}' have been deleted.")
    beside: list[Table] = []
    if query := submission.metric_query:
        plan, tables = compiled(contents, query)
        options = submission.options.model_copy(update={"learn": False})
        submission = replace(submission, question=in_words(query), plan=plan, options=options)
    else:
        names = {table.id: table.name for table in contents.tables} if submission.table_ids else {}
        kept = [names[table_id] for table_id in submission.table_ids if table_id in names]
        found = contents.finder.find(submission.question, kept)
        steps = submission.plan.steps if submission.plan else None
        read = [each.name for each in contents.tables if steps_read(steps, each.id, each.name, False)] if steps else []
        tables = [contents.defined[name] for name in dict.fromkeys([*found.names, *read])]
        earlier = submission.earlier.analysis if submission.earlier else None
        beside = contents.beside([table.name for table in tables], submission.question, earlier)
        submission = replace(submission, doubt=found.doubt)
    aliases = {table.id: Alias(table.name, table.definitions) for table in tables}
    aliases |= {table.id: Alias(table.name, table.definitions, is_named=False) for table in beside}
    return replace(submission, table_ids=list(aliases), aliases=aliases, model_version=contents.model_version)


def compiled(contents: Contents, query: MetricQuery) -> tuple[Plan, list[Table]]:
    try:
        return contents.compile(query)
    except QueryError as error:
        raise Refusal(422, "metric_query_refused", str(error)) from None
