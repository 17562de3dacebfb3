"""Metric queries to begin with, made from a dataset's metrics and the dimensions that they reach."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from pydantic import Field

from tabletrace.datasets.contents import Contents
from tabletrace.datasets.vocabulary import measure_homes, metric_homes
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.semantics.declared import Described, Model
from tabletrace.suggestions.suggestion import Kind, Suggestion

_KINDS: tuple[Kind, ...] = ("total", "trend", "breakdown")
_MOST_GROUPS = 25
_MOST_TRIES = 200


class MetricSuggestion(Suggestion):
    metric_query: MetricQuery = Field(description="What to send in a job. `question` is its title.")


def suggest_metrics(contents: Contents, limit: int) -> list[MetricSuggestion]:
    """Only queries that compile. Blocks."""
    found: list[MetricSuggestion] = []
    for kind, title, query in islice(_drafts(contents), _MOST_TRIES):
        with suppress(QueryError):
            plan, _ = contents.compile(query)
            found.append(MetricSuggestion(question=title, kind=kind, plan=plan, metric_query=query))
        if len(found) == limit:
            break
    return found


def _drafts(contents: Contents) -> Iterator[tuple[Kind, str, MetricQuery]]:
    """The metrics in the model's order, with the kinds in turn, so that the first few differ in both."""
    model, homes = contents.model, measure_homes(contents.model)
    for turn in range(len(_KINDS)):
        for place, (name, metric) in enumerate(model.metrics.items()):
            kind, title = _KINDS[(place + turn) % len(_KINDS)], _title(name, metric)
            if kind == "total":
                yield kind, title, MetricQuery(metrics=[name])
            elif kind == "trend":
                by = ["metric_time__month"]
                yield kind, f"{title} by month", MetricQuery(metrics=[name], group_by=by, order_by=by)
            else:
                groupings = (each for home in metric_homes(model, name, homes) for each in _groupings(contents, home))
                for path, label in islice(groupings, 1):
                    query = MetricQuery(metrics=[name], group_by=[path], order_by=[f"-{name}"])
                    yield kind, f"{title} by {label.lower()}", query


def _title(name: str, thing: Described) -> str:
    return thing.label or name.replace("_", " ")


def _groupings(contents: Contents, home: str) -> Iterator[tuple[str, str]]:
    """The dimensions that are columns of a few texts, in a model or one key away, each with its title."""
    models = contents.model.models
    for entity in models[home].entities:
        for name, other in models.items():
            if entity in other.entities and other.entities[entity].type in ("primary", "unique"):
                for dimension in _small_dimensions(contents, other.table or name, other):
                    yield f"{entity}__{dimension}", _title(dimension, other.dimensions[dimension])


def _small_dimensions(contents: Contents, table_name: str, model: Model) -> list[str]:
    columns = (column for table in contents.tables if table.name == table_name for column in table.columns)
    small = {each.name for each in columns if each.type == "text" and 1 < each.distinct_count <= _MOST_GROUPS}
    return [name for name, each in model.dimensions.items() if (each.expr or name) in small]
