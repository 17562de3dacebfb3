"""What an analysis needs to know of a declared model: each figure's rows and kind, and the ways to a field."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Literal

from sqlglot import exp

from tabletrace.lexicon.words import stems
from tabletrace.plans.parsing import Node, bare
from tabletrace.query.analyses.tree import (
    Aggregate,
    Amount,
    Analysis,
    Calculation,
    Defined,
    Field,
    Figure,
    Leaf,
    Value,
    leaves,
    leaves_of,
)
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.formulas import inputs_of, metric_named, roots_of
from tabletrace.query.metrics.reach import Hop, Reach, Root
from tabletrace.query.metrics.templates import Reference, conjuncts, parsed, template
from tabletrace.query.walking import find
from tabletrace.semantics.declared import (
    CumulativeMetric,
    DeclaredModel,
    DerivedMetric,
    Measure,
    MeasureInput,
    SimpleMetric,
)

Path = tuple[Hop, ...]
Kind = Literal["count", "sum", "snapshot", "other"]
"""`other` is an average, an extreme, a ratio or anything else that does not add up."""


@dataclass(frozen=True)
class Test:
    """One of the conditions of a metric's filter."""

    sql: str
    names: frozenset[str]
    """The dimensions and columns that it reads."""
    values: frozenset[Value] | None = None
    """Where it tests one of them for some values, those."""
    is_denied: bool = False

    def admits(self, value: Value) -> bool:
        return self.values is None or (value in self.values) != self.is_denied


class Outline:
    def __init__(self, declared: DeclaredModel) -> None:
        self.declared, self.reach = declared, Reach(declared)
        self.models_of, self.tests_of = cache(self._models_of), cache(self._tests_of)
        self.usual_tests, self.paths_to = cache(self._usual_tests), cache(self._paths_to)
        self._metric_kind, self.referring = cache(self._kind_of_metric), cache(self._referring)
        self.simple: dict[str, list[str]] = {}
        """By model, its simple metrics."""
        for name, metric in declared.metrics.items():
            if isinstance(metric, SimpleMetric):
                with suppress(QueryError):
                    self.simple.setdefault(self.home(metric.measure), []).append(name)

    def home(self, measure: str) -> str:
        return self.reach.measure(measure)[0].model

    def measure(self, name: str) -> Measure:
        return self.reach.measure(name)[1]

    def measure_of(self, leaf: Figure) -> str | None:
        """The one measure that it aggregates, if that is all that it does."""
        if isinstance(leaf, Aggregate):
            return leaf.operand.measure if isinstance(leaf.operand, Amount) else None
        metric = self.declared.metrics.get(leaf.metric) if isinstance(leaf, Defined) else None
        return metric.measure if isinstance(metric, SimpleMetric) else None

    def roots(self, figure: Figure) -> list[str]:
        """The models whose rows it is over. Raises QueryError for a metric that is refused."""
        each = (self.models_of(leaf.metric) if isinstance(leaf, Defined) else [leaf.model] for leaf in leaves(figure))
        return list(dict.fromkeys(model for models in each for model in models))

    def _models_of(self, metric: str) -> list[str]:
        return list(dict.fromkeys(root.model for root in roots_of(self.reach, metric)))

    def time_of(self, leaf: Leaf) -> str | None:
        """The dimension that dates the rows of its first model."""
        if isinstance(leaf, Defined):
            return roots_of(self.reach, leaf.metric)[0].time
        measure = self.measure_of(leaf) or (leaf.like and self.measure_of(Defined(leaf.like)))
        return self.reach.measure(measure)[0].time if measure else self.declared.models[leaf.model].time

    def kind(self, figure: Figure) -> Kind:
        if isinstance(figure, Defined):
            return self._metric_kind(figure.metric)
        if isinstance(figure, Calculation):
            return self.kind(figure.left) if figure.operation in ("sum", "difference") else "other"
        if figure.function != "sum":
            return "count" if figure.function.startswith("count") else "other"
        own = self.kind_of_measure(figure.operand.measure) if isinstance(figure.operand, Amount) else "sum"
        return "sum" if own == "other" else own

    def kind_of_measure(self, name: str) -> Kind:
        measure = self.measure(name)
        if measure.snapshot:
            return "snapshot"
        is_flag = bool(
            re.fullmatch(r"1|case\b.*\bthen 1( else 0)? end", " ".join((measure.expr or "").lower().split()))
        )
        if measure.agg in ("count", "count_distinct", "sum_boolean") or (measure.agg == "sum" and is_flag):
            return "count"
        return "sum" if measure.agg == "sum" else "other"

    def _kind_of_metric(self, name: str) -> Kind:
        metric = metric_named(self.declared, name)
        if isinstance(metric, MeasureInput):
            return self.kind_of_measure(metric.measure)
        if isinstance(metric, DerivedMetric) and "/" not in metric.expr and metric.unit != "%":
            return self._metric_kind(next(iter(inputs_of(metric).values())).metric)
        return "other"

    def adds_up(self, figure: Figure) -> bool:
        """Whether its groups add up to its total."""
        measure = self.measure_of(figure)
        is_distinct = isinstance(figure, Aggregate) and figure.function == "count_distinct"
        is_distinct |= bool(measure and isinstance(figure, Defined) and self.measure(measure).agg == "count_distinct")
        return self.kind(figure) != "other" and not is_distinct

    def unit(self, figure: Figure) -> str | None:
        if isinstance(figure, Defined):
            return self.declared.metrics[figure.metric].unit
        if isinstance(figure, Calculation):
            if figure.operation in ("percentage", "growth"):
                return "%"
            return None if figure.operation == "ratio" and self.unit(figure.right) else self.unit(figure.left)
        measure = None if figure.function.startswith("count") else self.measure_of(figure)
        twins = (name for name in self.simple.get(figure.model, ()) if self.measure_of(Defined(name)) == measure)
        return next((self.declared.metrics[name].unit for name in twins), None)

    def timing(self, metric: str) -> Literal["cumulative", "offset"] | None:
        """Why it has a value only for a period."""
        found = metric_named(self.declared, metric)
        if isinstance(found, CumulativeMetric):
            return "cumulative"
        inputs = inputs_of(found).values()
        if any(each.offset or each.offset_to_grain for each in inputs):
            return "offset"
        return next(filter(None, (self.timing(each.metric) for each in inputs)), None)

    def is_of_snapshots(self, leaf: Leaf) -> bool:
        """Whether all its measures are read on one date."""
        if (measure := self.measure_of(leaf)) or not isinstance(leaf, Defined):
            return bool(measure and self.measure(measure).snapshot)
        inputs = inputs_of(self.declared.metrics[leaf.metric]).values()
        return bool(inputs) and all(self.is_of_snapshots(Defined(each.metric)) for each in inputs)

    def is_all_time(self, metric: str) -> bool:
        """Whether it is a running total that never starts anew."""
        found = self.declared.metrics[metric]
        return isinstance(found, CumulativeMetric) and not (found.cumulative.window or found.cumulative.grain_to_date)

    def _tests_of(self, metric: str) -> tuple[Test, ...]:
        return tuple(_test(sql) for text in self.declared.metrics[metric].filter for sql in conjuncts(text))

    def _usual_tests(self, model: str) -> tuple[Test, ...]:
        """Those that most of a model's metrics have without saying so in their names, such as `NOT is_test`."""
        metrics, counts, found = self.simple.get(model, []), Counter[object](), {}
        for name in metrics:
            for test in self.tests_of(name):
                said = " ".join([*test.names, *(each for each in test.values or () if isinstance(each, str))])
                own = set(stems(said)) - {"is", *stems(model), *stems(" ".join(self.declared.models[model].entities))}
                if test.is_denied or own.isdisjoint(stems(name)):
                    key = (test.names, test.values, test.is_denied) if test.values else test.sql
                    counts[key] += 1
                    found[key] = test
        return tuple(test for key, test in found.items() if 2 * counts[key] > len(metrics))

    def is_usual(self, metric: str) -> bool:
        """Whether a simple metric has no filter but those that its model's metrics share."""
        tests = self.usual_tests(self.models_of(metric)[0]), self.tests_of(metric)
        usual, own = ({(test.names, test.values, test.is_denied) for test in each} for each in tests)
        return own == usual

    def _paths_to(self, root: str, model: str) -> list[Path]:
        return [path for path in self.reach.paths(root) if (path[-1].model if path else root) == model]

    def path(self, root: str, field: Field) -> Path | None:
        """The nearest by its roles, and of several the default. Rows that have no such roles take their own way."""
        paths = self.paths_to(root, field.model)
        if not paths and field.is_entity and field.name in self.declared.models[root].entities:
            return ()
        paths = [path for path in paths if set(field.via) <= {hop.entity for hop in path}] or paths
        return min(paths, key=lambda path: (len(path), not self.reach.is_default(root, path)), default=None)

    def namesake(self, root: str, field: Field) -> Field:
        """The field, or else the one of the same name that these rows reach: each fact table may have its `region`."""
        if self.path(root, field) is not None:
            return field
        item = self.reach.item(Reference((field.name,), "entity" if field.is_entity else "dimension"), Root(root))
        via = tuple(hop.entity for hop in item.path)
        return Field(item.path[-1].model if item.path else root, field.name, via, field.grain, field.is_entity)

    def _referring(self, model: str) -> list[str]:
        """The models with metrics whose rows each name one of its rows."""
        key = self.key_of(model)
        others = (name for name in self.simple if name != model)
        return [name for name in others if key in self.declared.models[name].entities and self.key_of(name) != key]

    def key_of(self, model: str) -> str | None:
        """The entity that a row of it is."""
        entities = self.declared.models[model].entities.items()
        kinds = ("primary", "natural", "unique")
        return next((name for kind in kinds for name, each in entities if each.type == kind), None)


def check_names(analysis: Analysis, outline: Outline) -> None:
    """Raises QueryError where a model has lost what an analysis of an earlier version names."""
    models = outline.declared.models
    for leaf in leaves_of(analysis):
        if lacking := next((root for root in outline.roots(leaf) if root not in models), None):
            raise QueryError(f"The model no longer has {lacking}.")
    for each in find(analysis, Amount):
        outline.measure(each.measure)
    for name in (each.like for each in find(analysis, Aggregate) if each.like):
        metric_named(outline.declared, name)
    for field in (each for each in find(analysis, Field) if each.model):
        model = models.get(field.model)
        if model is None or field.name not in (model.entities if field.is_entity else model.dimensions):
            raise QueryError(f"The model no longer has {field.name} of {field.model}.")


def metrics_in(figures: Sequence[Leaf]) -> list[str]:
    return list(dict.fromkeys(leaf.metric for leaf in figures if isinstance(leaf, Defined)))


def _test(sql: str) -> Test:
    found = template(sql)
    holes = (each for each in found.holes if isinstance(each, str | Reference))
    names = frozenset(str(each).lower().rpartition("__")[2] for each in holes)
    node, is_denied = bare(parsed(found.filled(lambda _: "x").removeprefix("as_sql"))), False
    if isinstance(node, exp.Not):
        node, is_denied = bare(node.this), True
    if isinstance(node, exp.Column):
        return Test(sql, names, frozenset([True]), is_denied)
    if isinstance(node, exp.EQ | exp.NEQ | exp.In | exp.Is) and isinstance(bare(node.this), exp.Column):
        given = node.expressions if isinstance(node, exp.In) else [node.expression]
        if len(values := list(_literals(given))) == len(given):
            is_denied ^= isinstance(node, exp.NEQ)
            is_false = values[0] is False
            return Test(sql, names, frozenset([True] if is_false else values), is_denied != is_false)
    return Test(sql, names)


def _literals(nodes: Sequence[Node]) -> Iterator[Value]:
    for node in nodes:
        if isinstance(node, exp.Boolean):
            yield bool(node.this)
        elif isinstance(node, exp.Literal):
            yield node.name if node.is_string else float(node.name)
