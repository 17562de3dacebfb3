"""A metric written out: a formula over aggregations, with the filters and offsets that reach each of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from tabletrace.plans.errors import shown, unknown
from tabletrace.plans.sql import quoted
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.aggregations import Aggregation, Attribution
from tabletrace.query.metrics.reach import Item, Reach, Root
from tabletrace.query.metrics.rows import Condition
from tabletrace.query.metrics.spines import Offset
from tabletrace.query.metrics.templates import Hole, Reference, Subquery, Template, template
from tabletrace.query.metrics.writing import Writer, find_table
from tabletrace.semantics import declared
from tabletrace.semantics.declared import DeclaredModel, MeasureInput, Metric, MetricInput

MAX_DEPTH = 20
MAX_INPUTS = 200


@dataclass(frozen=True)
class Measured:
    name: str = field(compare=False)
    aggregation: Aggregation


@dataclass(frozen=True)
class Calculated:
    name: str = field(compare=False)
    template: Template
    inputs: tuple[tuple[str, "Formula"], ...]


@dataclass(frozen=True)
class Shifted:
    """A calculation that is read at an offset. Filters on time then choose its periods, and not its rows."""

    name: str = field(compare=False)
    formula: "Formula"
    offset: Offset
    conditions: tuple[Condition, ...]


Formula = Measured | Calculated | Shifted


def metric_named(model: DeclaredModel, name: str) -> Metric:
    if name not in model.metrics:
        raise QueryError(unknown("metric", name, model.metrics).message)
    metric = model.metrics[name]
    if isinstance(metric, declared.RefusedMetric):
        raise QueryError(f"the metric {name} is not supported: {metric.refused}")
    return metric


def inputs_of(metric: Metric) -> dict[str, MetricInput]:
    """The metrics that it is calculated from, by their names in its formula."""
    if isinstance(metric, declared.RatioMetric):
        return {"numerator": metric.numerator, "denominator": metric.denominator}
    if not isinstance(metric, declared.DerivedMetric):
        return {}
    inputs = {name.lower(): each for name, each in metric.inputs.items()}
    for hole in template(metric.expr).holes:
        if not isinstance(hole, str):
            raise QueryError("the `expr` of a derived metric may only name metrics")
        inputs.setdefault(hole.lower(), MetricInput.model_construct(metric=hole.lower()))
    if not inputs:
        raise QueryError("the `expr` of a derived metric must name a metric")
    return inputs


def formula_template(metric: Metric) -> Template:
    return template(metric.expr if isinstance(metric, declared.DerivedMetric) else "numerator / denominator")


def roots_of(reach: Reach, name: str) -> list[Root]:
    """Of the rows that a query of it groups and filters. For a conversion those are its base events."""
    names, roots = [name], []
    for each in names:
        metric = metric_named(reach.declared, each)
        names += [m for m in dict.fromkeys(i.metric for i in inputs_of(metric).values()) if m not in names]
        if isinstance(metric, MeasureInput | declared.ConversionMetric):
            roots.append(reach.measure((metric if isinstance(metric, MeasureInput) else metric.base).measure)[0])
    if not roots:
        raise QueryError(f"the metric {name} is defined by itself")
    return list(dict.fromkeys(roots))


def measured_in(formula: Formula) -> Iterator[Measured]:
    if isinstance(formula, Measured):
        yield formula
    else:
        for part in [formula.formula] if isinstance(formula, Shifted) else dict(formula.inputs).values():
            yield from measured_in(part)


def _named(hole: str | Reference) -> Reference:
    return Reference(tuple(hole.lower().split("__"))) if isinstance(hole, str) else hole


@contextmanager
def opened(writer: Writer, name: str) -> Iterator[None]:
    if name in writer.open_metrics or len(writer.open_metrics) >= MAX_DEPTH:
        raise QueryError(f"the metric {name} is defined by itself, or through more than {MAX_DEPTH} others")
    writer.open_metrics.append(name)
    try:
        yield
    finally:
        writer.open_metrics.pop()


class Formulas:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._reach = writer, writer.reach
        self._count = 0

    def filters(self, texts: Sequence[str], roots: Sequence[Root]) -> tuple[Template, ...]:
        """With every name settled. A bare one is a dimension or an entity unless only a column of the rows has it."""

        def settled(hole: Hole) -> Hole:
            if isinstance(hole, str) and not all(self._is_column(hole, root) for root in roots):
                hole = _named(hole)
            return self._reach.settled(hole, roots) if isinstance(hole, Reference) else hole

        return tuple(replace(each, holes=tuple(map(settled, each.holes))) for each in map(template, texts))

    def where(self, texts: Sequence[str], roots: Sequence[Root], usual_grain: str) -> tuple[Template, ...]:
        """The filters of a query, which reach only what the model declares."""

        def settled(hole: Hole) -> Hole:
            if isinstance(hole, Subquery):
                raise QueryError("a query's filter cannot hold a subquery; use Metric(), or declare a dimension")
            return self._reach.settled(_named(hole), roots, usual_grain)

        return tuple(replace(each, holes=tuple(map(settled, each.holes))) for each in map(template, texts))

    def of(self, name: str, outer: tuple[Template, ...] = (), offset: Offset | None = None) -> Formula:
        self._count += 1
        if self._count > MAX_INPUTS:
            raise QueryError(f"written out, the metrics have more than {MAX_INPUTS} inputs")
        metric = metric_named(self._reach.declared, name)
        with opened(self._writer, name):
            roots = roots_of(self._reach, name)
            if isinstance(metric, declared.SimpleMetric):
                return Measured(name, replace(self._aggregation(metric, metric.filter, outer), offset=offset))
            filters = (*self.filters(metric.filter, roots), *outer)
            if isinstance(metric, declared.CumulativeMetric):
                aggregation = self._aggregation(metric, (), filters)
                return Measured(name, replace(aggregation, offset=offset, accumulation=metric.cumulative))
            of_time = [each for each in outer if offset and all(self.bound(each, root).is_of_time for root in roots)]
            filters = tuple(each for each in filters if each not in of_time)
            if isinstance(metric, declared.ConversionMetric):
                formula = self._conversion(name, metric, filters)
            else:
                inputs = [(alias, self._input(each, filters)) for alias, each in inputs_of(metric).items()]
                formula = Calculated(name, formula_template(metric), tuple(inputs))
            return (
                Shifted(name, formula, offset, tuple(self.bound(t, roots[0]) for t in of_time)) if offset else formula
            )

    def bound(self, found: Template, root: Root) -> Condition:
        def item(hole: Hole) -> Item | None:
            return self._reach.item(hole, root) if isinstance(hole, Reference) else None

        return Condition(found, tuple(map(item, found.holes)))

    def _is_column(self, name: str, root: Root) -> bool:
        model = self._reach.declared.models[root.model]
        if name.lower() in model.dimensions or name.lower() in model.entities:
            return False
        table = find_table(self._writer.tables, model.table or root.model)
        return any(column.name.casefold() == name.casefold() for column in table.columns)

    def _input(self, given: MetricInput, outer: tuple[Template, ...]) -> Formula:
        filters = self.filters(given.filter, roots_of(self._reach, given.metric)) if given.filter else ()
        return self.of(given.metric, (*filters, *outer), given.offset or given.offset_to_grain)

    def _aggregation(self, given: MeasureInput, own: Sequence[str], outer: Sequence[Template]) -> Aggregation:
        root, measure = self._reach.measure(given.measure)
        filters = self.filters((*self._reach.declared.models[root.model].filter, *own), [root])
        return Aggregation(
            root,
            measure if measure.expr else measure.model_copy(update={"expr": quoted(given.measure)}),
            tuple(self.bound(each, root) for each in filters),
            tuple(self.bound(each, root) for each in outer),
            given.fill_nulls_with,
            given.join_to_timespine,
        )

    def _conversion(self, name: str, metric: declared.ConversionMetric, outer: tuple[Template, ...]) -> Calculated:
        root, _ = self._reach.measure(metric.base.measure)
        base = self._aggregation(metric.base, (), (*outer, *self.filters(metric.base.filter, [root])))
        conversion = self._aggregation(metric.conversion, metric.conversion.filter, ())
        if base.measure.snapshot or conversion.measure.snapshot:
            raise QueryError(f"{shown(name)} counts events, so its measures cannot be snapshots")
        matches = ((metric.entity, metric.entity), *metric.constant_properties.items())
        conversion = replace(conversion, attribution=Attribution(base, matches, metric.window))
        inputs = (("base", Measured(f"{name} base", base)), ("converted", Measured(f"{name} converted", conversion)))
        return Calculated(
            name, template("converted" if metric.calculation == "conversions" else "converted / base"), inputs
        )
