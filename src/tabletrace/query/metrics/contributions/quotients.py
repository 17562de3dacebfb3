"""A metric as a total, or as one total over another: the two forms whose change can be shared out among groups."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp

from tabletrace.plans.parsing import Node, bare, function_name
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.formulas import formula_template, inputs_of, metric_named
from tabletrace.query.metrics.reach import Reach
from tabletrace.query.metrics.templates import parsed, template
from tabletrace.semantics import declared
from tabletrace.semantics.declared import DeclaredModel, MetricInput

_Sum = Mapping[MetricInput, float]
"""Metrics that add up, each with what it is multiplied by."""
_ADDITIVE = ("sum", "count", "sum_boolean", "count_distinct")


@dataclass(frozen=True)
class Quotient:
    model: DeclaredModel
    """The model with a metric for each of `parts`, under names that no model may declare."""
    parts: tuple[str, ...]
    """The total, or the numerator and the denominator."""
    is_count: bool
    columns: frozenset[tuple[str, str]]
    """What its measures read: each a model and a column in lower case."""

    @property
    def is_ratio(self) -> bool:
        return len(self.parts) == 2


@dataclass(frozen=True)
class _Term:
    above: _Sum
    below: _Sum | None = None


def as_quotient(model: DeclaredModel, name: str) -> Quotient:
    """Raises QueryError for a metric of any other form. The metric must compile."""
    reader = _Reader(model, name)
    term = reader.metric(name, ())
    sums = {f"{name} in all": term.above}
    if term.below:
        sums = {f"{name} numerator": term.above, f"{name} denominator": term.below}
    for part, terms in sums.items():
        inputs = {f"part_{place}": each for place, each in enumerate(terms)}
        weighted = (
            f"{terms[each]:.15g} * " * (terms[each] != 1) + f"coalesce({key}, 0)" for key, each in inputs.items()
        )
        reader.metrics[part] = declared.DerivedMetric(expr=" + ".join(weighted), inputs=inputs)
    is_count = not term.below and list(term.above.values()) == [1] and reader.aggregations == {"count_distinct"}
    extended = model.model_copy(update={"models": reader.models, "metrics": reader.metrics})
    return Quotient(extended, tuple(sums), is_count, frozenset(reader.columns))


def columns_read(model: str, name: str, expr: str | None) -> set[tuple[str, str]]:
    return {(model, hole.lower()) for hole in template(expr or f'"{name}"').holes if isinstance(hole, str)}


def _times(terms: _Sum, factor: float) -> _Sum:
    return {each: weight * factor for each, weight in terms.items()}


def _plus(left: _Sum, right: _Sum) -> _Sum:
    return {each: left.get(each, 0) + right.get(each, 0) for each in {**left, **right}}


def _input(metric: str, filters: tuple[str, ...]) -> _Sum:
    return {MetricInput.model_construct(metric=metric, filter=filters): 1}


class _Reader:
    def __init__(self, model: DeclaredModel, name: str) -> None:
        self._model, self._reach, self._name = model, Reach(model), name
        self.models, self.metrics = dict(model.models), dict(model.metrics)
        self.aggregations: set[str] = set()
        self.columns: set[tuple[str, str]] = set()

    def _refused(self, reason: str) -> QueryError:
        return QueryError(f"A change in {self._name} cannot be shared out among groups, because {reason}.")

    def metric(self, name: str, filters: tuple[str, ...]) -> _Term:
        metric = metric_named(self._model, name)
        if isinstance(metric, declared.CumulativeMetric):
            raise self._refused(f"{name} accumulates over other periods")
        if isinstance(metric, declared.SimpleMetric):
            return self._simple(name, metric, filters)
        if isinstance(metric, declared.ConversionMetric):
            return self._conversion(name, metric, filters)
        inputs = inputs_of(metric)
        if any(each.offset or each.offset_to_grain for each in inputs.values()):
            raise self._refused(f"{name} compares periods itself")
        terms = {
            key: self.metric(each.metric, (*each.filter, *metric.filter, *filters)) for key, each in inputs.items()
        }
        term = self._read(parsed(formula_template(metric).filled(lambda hole: f'"{hole}"')), terms)
        if not isinstance(term, _Term):
            raise self._refused("it is a constant")
        return term

    def _simple(self, name: str, metric: declared.SimpleMetric, filters: tuple[str, ...]) -> _Term:
        root, measure = self._reach.measure(metric.measure)
        self.aggregations.add(measure.agg)
        self.columns |= columns_read(root.model, metric.measure, measure.expr)
        if measure.agg in _ADDITIVE:
            return _Term(_input(name, filters))
        if measure.agg != "average":
            raise self._refused(f"the {measure.agg} of all rows does not follow from those of the groups")
        for agg in ("sum", "count"):
            part, home = f"{agg} of {name}", self.models[root.model]
            own = measure.model_copy(update={"agg": agg, "expr": measure.expr or f'"{metric.measure}"'})
            self.models[root.model] = home.model_copy(update={"measures": {**home.measures, part: own}})
            self.metrics[part] = metric.model_copy(update={"measure": part, "fill_nulls_with": None})
        return _Term(_input(f"sum of {name}", filters), _input(f"count of {name}", filters))

    def _conversion(self, name: str, metric: declared.ConversionMetric, filters: tuple[str, ...]) -> _Term:
        converted, base = f"conversions of {name}", f"base of {name}"
        self.metrics[converted] = metric.model_copy(update={"calculation": "conversions"})
        self.metrics[base] = declared.SimpleMetric(
            measure=metric.base.measure, filter=(*metric.base.filter, *metric.filter)
        )
        is_rate = metric.calculation == "conversion_rate"
        return _Term(_input(converted, filters), _input(base, filters) if is_rate else None)

    def _read(self, node: Node, inputs: Mapping[str, _Term]) -> _Term | float:
        """Casts, rounding and guards against blanks and zeros are passed over."""
        node, call = bare(node), function_name(bare(node))
        if isinstance(node, exp.Column):
            return inputs[node.name.lower()]
        if isinstance(node, exp.Literal) and node.is_number:
            return float(node.name)
        if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.REAL_TYPES):
            return self._read(node.this, inputs)
        if isinstance(node, exp.Neg):
            return self._product(self._read(node.this, inputs), -1.0)
        is_guard = call in ("coalesce", "nullif") and [each.sql() for each in node.expressions[1:]] == ["0"]
        if is_guard or call in ("as_sql", "round"):
            return self._read(node.expressions[0], inputs)
        if not isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div):
            raise self._not_a_quotient()
        left, right = self._read(node.this, inputs), self._read(node.expression, inputs)
        if isinstance(node, exp.Add | exp.Sub):
            return self._sum(left, self._product(right, -1.0) if isinstance(node, exp.Sub) else right)
        if isinstance(node, exp.Mul):
            return self._product(left, right)
        if isinstance(right, float) and right:
            return self._product(left, 1 / right)
        if isinstance(left, _Term) and isinstance(right, _Term) and not (left.below or right.below):
            return _Term(left.above, right.above)
        raise self._not_a_quotient()

    def _product(self, left: _Term | float, right: _Term | float) -> _Term | float:
        if isinstance(right, float):
            return _Term(_times(left.above, right), left.below) if isinstance(left, _Term) else left * right
        if isinstance(left, float):
            return self._product(right, left)
        raise self._not_a_quotient()

    def _sum(self, left: _Term | float, right: _Term | float) -> _Term | float:
        if isinstance(left, float):
            return left + right if isinstance(right, float) else self._sum(right, left)
        if isinstance(right, float) and left.below:
            return _Term(_plus(left.above, _times(left.below, right)), left.below)
        if isinstance(right, _Term) and left.below == right.below:
            return _Term(_plus(left.above, right.above), left.below)
        raise self._not_a_quotient()

    def _not_a_quotient(self) -> QueryError:
        return self._refused("its formula is neither a sum of totals nor one such sum over another")
