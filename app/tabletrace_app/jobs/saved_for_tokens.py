"""A saved question as a token runs it. Its author saw everything, so it may name what is hidden. Blocking."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from pydantic import JsonValue

from tabletrace.analytics.catalogs import catalog_of
from tabletrace.plans.sql import string
from tabletrace.policies.hiding import UNAVAILABLE, mentions
from tabletrace.policies.masking import phrases
from tabletrace.query.analyses.outline import check_names
from tabletrace.query.errors import QueryError
from tabletrace.reasoning.step_parts import expressions, pieces
from tabletrace.saved.binding import Binding
from tabletrace.saved.template import Template
from tabletrace.store.saved_questions import SavedQuestion, no_saved_question
from tabletrace.store.store import Store
from tabletrace.store.views import View
from tabletrace_app.access.callers import Caller
from tabletrace_app.jobs.scoping import view_for
from tabletrace_app.problems import Refusal


def view_of_saved(store: Store, caller: Caller, saved: SavedQuestion) -> View | None:
    """None for a key. Refuses one that needs a hidden column, before any message could name it."""
    if caller.viewer is None:
        return None
    if saved.template.dataset_id != caller.viewer.dataset_id:
        raise no_saved_question(saved.id)
    view = view_for(store, caller, caller.viewer.dataset_id)
    if not _is_available(view, saved.template):
        raise _unavailable()
    return view


def without_hidden_values(
    view: View, saved: SavedQuestion, binding: Binding, given: Mapping[str, JsonValue]
) -> Binding:
    """A value of hidden rows must have been replaced by a parameter, and the words that named it are then left out."""
    template, own = saved.template, [*map(_texts_in, given.values())]
    hidden = view.hidden_texts(_stored_texts(template)) - {text for texts in own for text in texts}
    replay = binding.replay.model_copy(
        update={"assumptions": [each for each in binding.replay.assumptions if not mentions(each, hidden)]}
    )
    runs = (template.metric_query or binding.plan, replay.query, replay.analysis, replay.listings, replay.parameters)
    if mentions(repr(runs), {repr(text)[1:-1] for each in hidden for text in (each, string(each)[1:-1])}):
        raise _unavailable()
    words = f"{template.question} {template.wording}"
    if hidden or mentions(words, view.omissions.columns) or view.hidden_in_definitions(phrases(words)):
        words = f"Saved question {saved.id}"
        return replace(binding, question=words, wording=words, replay=replay)
    return binding


def _unavailable() -> Refusal:
    return Refusal(403, "saved_question_unavailable", f"The saved question cannot be run: {UNAVAILABLE}.")


def _is_available(view: View, template: Template) -> bool:
    if template.metric_query:
        try:
            return bool(view.outline.compile(template.metric_query))
        except QueryError:
            return False
    if template.analysis and view.outline.model.models:
        try:
            check_names(template.analysis, catalog_of(view.outline.model).outline)
        except QueryError:
            return False
        return True
    seen = {table.name: {column.name.casefold() for column in table.columns} for table in view.outline.tables}
    return all(
        table.name in seen and {column.name.casefold() for column in table.columns} <= seen[table.name]
        for table in template.read_tables
    )


def _stored_texts(template: Template) -> set[str]:
    """The literals that it was saved with. Those of a metric or a measure that it names are masked as it runs."""
    planned = [each for step in template.plan.steps for each in expressions(step)]
    sql = template.metric_query.where if template.metric_query else [] if template.analysis else planned
    defaults = (value for each in template.parameters if each.type == "text" for value in each.default)
    return {text for text in (*pieces(*sql).texts, *defaults) if text.strip()}


def _texts_in(value: JsonValue) -> Collection[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
