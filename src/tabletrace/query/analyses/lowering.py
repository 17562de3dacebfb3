"""An analysis's fields, predicates and aggregates as the metric compiler takes them.

What the model does not declare, such as the median of a measure, is added to a copy of it.
"""

from collections.abc import Sequence
from dataclasses import replace

from tabletrace.plans.errors import unknown
from tabletrace.plans.sql import quoted, string
from tabletrace.query.analyses.outline import Outline
from tabletrace.query.analyses.tree import (
    Aggregate,
    Among,
    Amount,
    Bound,
    Defined,
    During,
    Elapsed,
    Field,
    Lasts,
    Leaf,
    Operand,
    Predicate,
    Value,
)
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.reach import METRIC_TIME, Item, Reach, Root
from tabletrace.query.metrics.templates import Reference, Template
from tabletrace.query.sql import during
from tabletrace.query.walking import find
from tabletrace.semantics.declared import Dimension, Measure, MetricInput, RatioMetric, SimpleMetric

_SECONDS = {"second": 1, "minute": 60, "hour": 3600}
_DAYS = {"day": 1, "week": 7, "month": 30.4375, "year": 365.25}


class Lowering(Reach):
    """A reach in which a reference may stand for a field, which each root then finds by its own way."""

    def __init__(self, outline: Outline) -> None:
        declared = outline.declared
        vars(self).update(vars(outline.reach))
        self.declared = declared.model_copy(update={"models": {**declared.models}, "metrics": {**declared.metrics}})
        self._outline = outline
        self._fields: dict[Reference, Field] = {}
        self._measures = {**self._measures}

    def settled(self, reference: Reference, roots: Sequence[Root], usual_grain: str = "day") -> Reference:
        return reference if reference in self._fields else super().settled(reference, roots, usual_grain)

    def item(self, reference: Reference, root: Root) -> Item:
        if reference not in self._fields:
            return super().item(reference, root)
        field = self._outline.namesake(root.model, self._fields[reference])
        path = self._outline.path(root.model, field) or ()
        if field.is_entity:
            return Item("entity", field.name, path[:-1] if path and path[-1].entity == field.name else path)
        if not (own := self._dimension(field).grain):
            return Item("dimension", field.name, path)
        grain = self._checked(_grain(field) or own, own, Reference((field.name,)))
        is_own = not path and field.name == root.time
        return Item("time", grain=grain) if is_own else Item("dimension", field.name, path, grain)

    def reference(self, field: Field) -> Reference:
        if not field.model:
            return Reference((METRIC_TIME, *filter(None, [_grain(field)])))
        if field.model not in self.declared.models:
            raise QueryError(unknown("model", field.model, self.declared.models).message)
        reference = Reference((f"field {len(self._fields)}",))
        self._fields[reference] = field
        return reference

    def name(self, reference: Reference, root: Root) -> str:
        """What a metric query calls it."""
        item = self.item(reference, root)
        return "__".join(filter(None, (*(hop.entity for hop in item.path), item.name, item.grain)))

    def test(self, predicate: Predicate) -> Template:
        match predicate:
            case Among(field, (), is_denied):
                return self._about(field, f" IS {'NOT ' * is_denied}NULL")
            case Among(field, (False,), False):
                return self._about(field, "", "NOT ")
            case Among(field, (bool() as value,), is_denied):
                return self._about(field, ", false)", f"{'NOT ' * (value == is_denied)}coalesce(")
            case Among(field, values, False):
                return self._about(field, f" IN ({', '.join(map(_literal, values))})")
            case Among(field, values):
                return self._about(field, f" NOT IN ({', '.join(map(_literal, values))}), true)", "coalesce(")
            case During(field, period):
                return self._about(field, during("", period))
            case Bound(Field() as field, operator, value):
                return self._about(field, f" {operator} {_literal(value)}")
            case Bound(Amount() | Elapsed() as operand, operator, value):
                model = self._outline.home(operand.measure) if isinstance(operand, Amount) else operand.start.model
                return self._about(self._derived(model, self._sql(operand)), f" {operator} {_literal(value)}")
            case Lasts(Elapsed(start, end, unit), count):
                first, last = (f"CAST({self._sql(each)} AS DATE)" for each in (start, end))
                sql = f"{last} IS NULL OR {last} > {first} + INTERVAL {count} {unit.upper()}"
                return self._about(self._derived(start.model, sql), "")
        raise AssertionError(predicate)

    def metric(self, leaf: Leaf, named: Sequence[Field]) -> str:
        """Its name in the copy. An aggregate leaves out the usual filters on the fields that the analysis names."""
        if isinstance(leaf, Defined):
            return leaf.metric
        if leaf.model not in self.declared.models:
            raise QueryError(unknown("model", leaf.model, self.declared.models).message)
        names = {field.name for field in (*named, *find(leaf.scope, Field))}
        tests = self._outline.tests_of(leaf.like) if leaf.like else self._outline.usual_tests(leaf.model)
        filters = tuple(test.sql for test in tests if leaf.like or not test.names <= names)
        value = self._sql(leaf.operand) if leaf.operand else "1"
        if leaf.weight is None:
            return self._simple(leaf, value, filters)
        weight, total = self._sql(leaf.weight), replace(leaf, function="sum")
        top = self._simple(total, f"({value}) * ({weight})", filters)
        bottom = self._simple(total, f"CASE WHEN ({value}) IS NOT NULL THEN {weight} END", filters)
        name = f"{top}_weighted"
        self.declared.metrics[name] = RatioMetric(
            numerator=MetricInput(metric=top), denominator=MetricInput(metric=bottom)
        )
        return name

    def _simple(self, leaf: Aggregate, sql: str, filters: tuple[str, ...]) -> str:
        name = f"aggregate_{len(self._measures)}"
        while name in self.declared.metrics or name in self._measures:
            name += "_0"
        source = self._outline.measure_of(leaf)
        snapshot = self._outline.measure(source).snapshot if source else None
        time, own = self._outline.time_of(leaf), self.declared.models[leaf.model]
        measure = Measure(agg=leaf.function, expr=sql, time=time, percentile=leaf.percentile, snapshot=snapshot)
        self.declared.models[leaf.model] = own.model_copy(update={"measures": own.measures | {name: measure}})
        self._measures[name] = leaf.model
        self.declared.metrics[name] = SimpleMetric(measure=name, filter=filters)
        return name

    def _about(self, field: Field, after: str, before: str = "") -> Template:
        return Template((before, after), (self.reference(field),), compares=True)

    def _dimension(self, field: Field) -> Dimension:
        dimensions = self.declared.models[field.model].dimensions
        if field.name not in dimensions:
            raise QueryError(f"{field.model} has {unknown('dimension', field.name, dimensions).message}")
        return dimensions[field.name]

    def _derived(self, model: str, sql: str) -> Field:
        own = self.declared.models[model]
        name = f"row_value_{len(own.dimensions)}"
        self.declared.models[model] = own.model_copy(
            update={"dimensions": own.dimensions | {name: Dimension(expr=sql)}}
        )
        return Field(model, name)

    def _sql(self, operand: Operand) -> str:
        """On the columns of its own model's table."""
        if isinstance(operand, Amount):
            return self.measure(operand.measure)[1].expr or quoted(operand.measure)
        if isinstance(operand, Field):
            entities = self.declared.models[operand.model].entities
            part = (
                entities[operand.name] if operand.is_entity and operand.name in entities else self._dimension(operand)
            )
            return part.expr or quoted(operand.name)
        kind = "TIMESTAMP" if operand.unit in _SECONDS else "DATE"
        ends = ", ".join(f"CAST({self._sql(each)} AS {kind})" for each in (operand.start, operand.end))
        if operand.unit in _SECONDS:
            return f"date_diff('second', {ends}) / {_SECONDS[operand.unit]}"
        return f"date_diff('day', {ends})" + f" / {_DAYS[operand.unit]}" * (operand.unit != "day")


def _grain(field: Field) -> str | None:
    return "extract_dow" if field.grain == "weekday" else field.grain


def _literal(value: Value) -> str:
    return string(value) if isinstance(value, str) else f"{value:.15g}"
