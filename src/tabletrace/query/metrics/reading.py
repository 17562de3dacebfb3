"""Reading a model, as dbt's manifest or in our own form, and checking it against its tables."""

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import yaml
from pydantic import ValidationError

from tabletrace.plans.checking import checker
from tabletrace.plans.errors import StepError, unknown
from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Aggregate, Group, Select
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.aggregations import aggregate_sql
from tabletrace.query.metrics.compiling import new_writer, write_query
from tabletrace.query.metrics.formulas import Formulas, roots_of
from tabletrace.query.metrics.reach import METRIC_TIME, Item, Reach, Root
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.query.metrics.rows import Rows
from tabletrace.query.metrics.writing import Writer, column_sql, find_table
from tabletrace.semantics.dbt import from_manifest, is_manifest
from tabletrace.semantics.declared import (
    DeclaredModel,
    Metric,
    Model,
    ModelError,
    RefusedMetric,
    TimeSpine,
    Unsupported,
    described_error,
)
from tabletrace.tables.table import Table

MAX_LENGTH = 20_000_000
_MOST_ERRORS = 10
_MOST_NODES = 1_000_000


@dataclass(frozen=True)
class ReadModel:
    model: DeclaredModel
    unsupported: list[Unsupported]


def read_model(document: str | bytes | Mapping[str, Any], tables: Sequence[Table]) -> ReadModel:
    """A manifest's faults are listed, and its metrics that they touch are refused. In our own form they raise."""
    given = document if isinstance(document, Mapping) else _loaded(document)
    if is_manifest(given):
        model, unsupported = from_manifest(given)
        return ReadModel(_Check(model, tables, unsupported).sound_part(), unsupported)
    try:
        model = DeclaredModel.model_validate(given)
    except ValidationError as error:
        raise _error([described_error(each) for each in error.errors()]) from None
    _Check(model, tables, faults := list[Unsupported]()).sound_part()
    if faults:
        raise _error(faults)
    refused = ((name, metric) for name, metric in model.metrics.items() if isinstance(metric, RefusedMetric))
    return ReadModel(model, [Unsupported(place=f"metrics.{name}", reason=metric.refused) for name, metric in refused])


def sound_part(model: DeclaredModel, tables: Sequence[Table]) -> ReadModel:
    """What of a model fits these tables, and the places of the rest."""
    faults: list[Unsupported] = []
    return ReadModel(_Check(model, tables, faults).sound_part(), faults)


def _error(faults: Sequence[Unsupported]) -> ModelError:
    more = [f"and {len(faults) - _MOST_ERRORS:,} more"] * (len(faults) > _MOST_ERRORS)
    return ModelError("\n".join([*(f"{fault.place}: {fault.reason}" for fault in faults[:_MOST_ERRORS]), *more]))


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """YAML would keep only the last of two metrics with one name."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key.value, str) and key.value in seen:
                raise ModelError(f"line {key.start_mark.line + 1}: {key.value[:100]} is given twice")
            seen.add(key.value if isinstance(key.value, str) else None)
        return super().construct_mapping(node, deep)

    def construct_document(self, node: yaml.Node) -> Any:
        """Aliases can make a short text stand for a huge one."""
        sizes: dict[int, float] = {}

        def size(each: yaml.Node) -> float:
            if id(each) not in sizes:
                sizes[id(each)] = math.inf
                entries = [] if isinstance(each, yaml.ScalarNode) else each.value
                sizes[id(each)] = 1 + sum(size(part) for e in entries for part in (e if isinstance(e, tuple) else [e]))
            return sizes[id(each)]

        if size(node) > _MOST_NODES:
            raise ModelError(f"with its aliases written out, the model has more than {_MOST_NODES:,} parts")
        return super().construct_document(node)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ModelError(f"{key[:100]} is given twice")
            seen.add(key)
    return found


def _loaded(text: str | bytes) -> Mapping[str, Any]:
    if len(text) > MAX_LENGTH:
        raise ModelError(f"a model may have at most {MAX_LENGTH:,} characters")
    try:
        try:
            given = json.loads(text, object_pairs_hook=_unique)
        except (json.JSONDecodeError, UnicodeDecodeError):
            given = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ModelError(f"{line}this is neither JSON nor YAML: {error.problem}") from None
    except ModelError:
        raise
    except (yaml.YAMLError, RecursionError, ValueError):
        raise ModelError("this is neither JSON nor YAML in UTF-8") from None
    if not isinstance(given, dict):
        raise ModelError("a model is an object, with `models` and `metrics`")
    return given


class _Check:
    """Compiles each part of a model, and has the engine check the steps."""

    def __init__(self, model: DeclaredModel, tables: Sequence[Table], faults: list[Unsupported]) -> None:
        self._model, self._tables, self._faults = model, tables, faults
        self._reach, self._compiler = Reach(model), checker(tables)
        self._measures: dict[str, str] = {}

    def sound_part(self) -> DeclaredModel:
        spines = tuple(s for s in self._model.time_spines if self._passes("time_spines", partial(self._spine, s)))
        models = {name: kept for name, each in self._model.models.items() if (kept := self._sound_model(name, each))}
        sound = self._model.model_copy(update={"models": models, "time_spines": spines})
        self._reach = Reach(sound)
        for name, model in models.items():
            if model.filter:
                self._passes(f"models.{name}.filter", partial(self._filter, Root(name, model.time), model))
        return sound.model_copy(update={"metrics": {n: self._sound_metric(n, m) for n, m in sound.metrics.items()}})

    @contextmanager
    def _noting(self, place: str) -> Iterator[None]:
        try:
            yield
        except (QueryError, StepError) as error:
            self._faults.append(Unsupported(place=place, reason=str(error)))

    def _passes(self, place: str, write: Callable[[Writer], object]) -> bool:
        with self._noting(place):
            write(writer := new_writer(self._reach, self._tables))
            self._compiler.compile(writer.steps)
            return True
        return False

    def _spine(self, spine: TimeSpine, writer: Writer) -> None:
        rows = Rows.of_table(writer, spine.table)
        sqls = [
            f"year({rows.expression(quoted(spine.column))})",
            *map(rows.expression, map(quoted, spine.grains.values())),
        ]
        rows.then(Select(columns=[column_sql(sql, f"column {place}") for place, sql in enumerate(sqls)]))

    def _sound_model(self, name: str, model: Model) -> Model | None:
        def kept(part: str, check: Callable[[str, str, Writer], None]) -> dict[str, Any]:
            entries = getattr(model, part).items()
            return {k: v for k, v in entries if self._passes(f"models.{name}.{part}.{k}", partial(check, name, k))}

        with self._noting(f"models.{name}"):
            find_table(self._tables, model.table or name)
            bounds = sorted(each.validity for each in model.dimensions.values() if each.validity)
            if bounds and (bounds != ["end", "start"] or model.measures):
                raise QueryError("a slowly changing dimension has one `validity: start`, one `end`, and no measures")
            entities, dimensions = kept("entities", self._entity), kept("dimensions", self._dimension)
            for key, dimension in model.dimensions.items():
                if key not in dimensions and (dimension.validity or dimension.is_partition):
                    raise QueryError(f"its joins depend on the dimension {key}, which is not supported")
            sound = model.model_copy(update={"entities": entities, "dimensions": dimensions})
            if not model.measures:
                _check_time(sound, model.time)
            return sound.model_copy(update={"measures": kept("measures", partial(self._measure, sound))})
        return None

    def _entity(self, model: str, name: str, writer: Writer) -> None:
        rows = Rows.of(writer, Root(model))
        rows.then(Select(columns=[column_sql(rows.sql(Item("entity", name)), "key")]))

    def _dimension(self, model: str, name: str, writer: Writer) -> None:
        rows = Rows.of(writer, Root(model))
        item = Item("dimension", name, grain=self._model.models[model].dimensions[name].grain)
        rows.then(Select(columns=[column_sql(rows.sql(item), "key")]))

    def _measure(self, sound: Model, model: str, name: str, writer: Writer) -> None:
        if (other := self._measures.setdefault(name, model)) != model:
            raise QueryError(f"{other} has a measure of this name too")
        measure, rows = sound.measures[name], Rows.of(writer, Root(model))
        _check_time(sound, measure.time or sound.time)
        if measure.snapshot:
            _check_time(sound, measure.snapshot.dimension)
            for entity in set(measure.snapshot.per) - set(sound.entities):
                raise QueryError(unknown("entity", entity, sound.entities).message)
        sql = aggregate_sql(measure, rows.expression(measure.expr or quoted(name)))
        rows.then(Group(aggregates=[Aggregate(name="value", expression=sql)]))

    def _filter(self, root: Root, model: Model, writer: Writer) -> None:
        rows, formulas = Rows.of(writer, root), Formulas(writer)
        rows.keep([rows.condition(formulas.bound(each, root)) for each in formulas.filters(model.filter, [root])])

    def _sound_metric(self, name: str, metric: Metric) -> Metric:
        def write(writer: Writer) -> None:
            is_dated = all(root.time for root in roots_of(self._reach, name))
            write_query(writer, MetricQuery(metrics=[name], group_by=[METRIC_TIME] * is_dated))

        if isinstance(metric, RefusedMetric) or self._passes(f"metrics.{name}", write):
            return metric
        reason = self._faults[-1].reason
        for fault in self._faults:
            if ".measures." in fault.place and f"no measure '{fault.place.rpartition('.')[2]}'" in reason:
                reason = f"its measure is not supported: {fault.reason}"
                self._faults[-1] = Unsupported(place=f"metrics.{name}", reason=reason)
        return RefusedMetric(
            label=metric.label, description=metric.description, synonyms=metric.synonyms, refused=reason
        )


def _check_time(model: Model, name: str | None) -> None:
    times = [key for key, dimension in model.dimensions.items() if dimension.grain]
    if name and name not in times:
        raise QueryError(unknown("time dimension", name, times).message)
