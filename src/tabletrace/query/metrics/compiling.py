"""From a metric query to its plan. Each model's rows are aggregated alone, and only their groups are combined."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from tabletrace.plans.checking import checker
from tabletrace.plans.errors import StepError, shown, unknown
from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Derive, Filter, Group, Join, JoinKey, Order, Plan, Rank, Select
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.aggregations import Aggregation, Figure, write_alone, write_together
from tabletrace.query.metrics.formulas import (
    Calculated,
    Formula,
    Formulas,
    Measured,
    Shifted,
    measured_in,
    metric_named,
    opened,
    roots_of,
)
from tabletrace.query.metrics.reach import METRIC_TIME, Reach, Root, coarsest, fineness
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.query.metrics.spines import Keys, Span, by_finest_time, on_spine, splits_weeks, times_in
from tabletrace.query.metrics.templates import Reference, reference_to
from tabletrace.query.metrics.times import widened
from tabletrace.query.metrics.writing import ColumnNames, Writer, column_sql, unbracketed
from tabletrace.semantics.declared import TIME_GRAINS, DeclaredModel
from tabletrace.tables.table import Table


@dataclass(frozen=True)
class CompiledMetrics:
    plan: Plan
    metrics: tuple[str, ...]
    tables: tuple[str, ...]
    """The names of those that the plan reads."""


def compile_metric_query(query: MetricQuery, model: DeclaredModel, tables: Sequence[Table]) -> CompiledMetrics:
    """Raises QueryError where the model has no answer to it. It reads no cells."""
    writer = new_writer(Reach(model), tables)
    try:
        write_query(writer, query)
        # The model's own expressions were checked when it was read.
        if query.where:
            checker(list(writer.read.values())).compile(writer.steps)
    except (QueryError, StepError) as error:
        message = str(error)
        raise QueryError(f"{message[:1].upper()}{message[1:]}.") from None
    return CompiledMetrics(Plan(steps=writer.steps), tuple(name.lower() for name in query.metrics), tuple(writer.read))


def new_writer(reach: Reach, tables: Sequence[Table]) -> Writer:
    return Writer(reach, tables, _of_each_entity)


def write_query(writer: Writer, query: MetricQuery) -> None:
    reach, asked = writer.reach, [*query.group_by, *query.metrics]
    if twice := next((name for name in asked if [each.lower() for each in asked].count(name.lower()) > 1), None):
        raise QueryError(f"{shown(twice)} is asked for twice")
    metrics = {name: metric_named(reach.declared, name.lower()) for name in query.metrics}
    roots = list(dict.fromkeys(root for name in metrics for root in roots_of(reach, name.lower())))
    usual = max((metric.grain for metric in metrics.values() if metric.grain), key=fineness, default="day")
    keys = {name: reach.settled(reference_to(name), roots, usual) for name in query.group_by}
    if any(key.metric for key in keys.values()):
        raise QueryError("a metric can be filtered by, and not grouped by")
    formulas = Formulas(writer)
    where = formulas.where(query.where, roots, usual)
    outputs = {name: formulas.of(name.lower(), where) for name in metrics}
    units = {name: metric.unit for name, metric in metrics.items()}
    state = Combination(writer, keys, outputs, _span(reach, query, keys, roots), units).write()
    order = [_order(name, asked, keys) for name in query.order_by]
    last = writer.steps[int(state[1:]) - 1]
    if keys and (order or not isinstance(last, Group)):
        rest = (_order(name, asked, keys) for name in keys)
        order += [each for each in rest if all(each.expression != other.expression for other in order)]
        state = writer.add(Rank(by=order), state)
    if keys and query.limit:
        state = writer.add(Filter(condition=f"row_number() OVER () <= {query.limit}"), state)
    if state != f"s{len(writer.steps)}":
        writer.add(Select(columns=asked), state)


def _order(given: str, asked: Sequence[str], keys: Mapping[str, Reference]) -> Order:
    wanted = given.removeprefix("-").lower()
    found = [name for name in asked if name.lower() == wanted]
    found = found or [name for name in keys if name.lower().rpartition("__")[0] == wanted]
    if len(found) != 1:
        raise QueryError(f"order_by can only name what is asked for: {unknown('column', wanted, asked).message}")
    sql = f"as_sql({quoted(found[0])})" if found[0] in keys else quoted(found[0])
    return Order(expression=sql, descending=given.startswith("-"))


def _span(reach: Reach, query: MetricQuery, keys: Mapping[str, Reference], roots: Sequence[Root]) -> Span:
    grains = sorted(
        (key.parts[-1] for key in keys.values() if key.parts[0] == METRIC_TIME),
        key=lambda grain: (fineness(grain), grain),
    )
    period = None
    if query.start_time or query.end_time:
        finest = coarsest(*map(reach.grain_of, roots))
        standard: list[str] = [grain for grain in grains if grain in TIME_GRAINS]
        period = widened(query.start_time, query.end_time, min(standard or [finest], key=fineness), reach.declared)
    return Span(tuple(roots), period, grains[0] if grains else None)


def _of_each_entity(writer: Writer, metric: str, entity: Reference) -> str:
    roots = roots_of(writer.reach, metric)
    formula = Formulas(writer).of(metric)
    with opened(writer, metric):
        keys = {str(entity): writer.reach.settled(entity, roots)}
        return Combination(writer, keys, {metric: formula}, Span(tuple(roots), None, None), {}).write()


def side_by_side(
    writer: Writer, keys: Sequence[str], states: Sequence[tuple[str, Sequence[str]]]
) -> tuple[str, list[str]]:
    """Joins states that have the same keys, each given with its further columns. Returns the state and its columns."""
    (state, first), *others = states
    held = [*keys, *first]
    for other, names in others:
        if keys:
            on = [JoinKey(left=key, right=key, comparison="is") for key in keys]
            state = writer.add(Join(right=other, on=on, kind="full"), state)
            added = [column_sql(f"coalesce({quoted(key)}, {quoted(f'{other}.{key}')})", key) for key in keys]
            columns = [*added, *held[len(added) :], *names]
        else:
            columns = [*held, *(column_sql(f"value({other}, {quoted(name)})", name) for name in names)]
        state, held = writer.add(Select(columns=columns), state), [*held, *names]
    return state, held


def _parts_of(formula: Formula) -> Iterator[Measured | Shifted]:
    """Those that have rows of their own."""
    if isinstance(formula, Calculated):
        for _, part in formula.inputs:
            yield from _parts_of(part)
    else:
        yield formula


class Combination:
    """Some formulas by the same keys. Its state has the keys, and then a column for each formula."""

    def __init__(
        self,
        writer: Writer,
        keys: Mapping[str, Reference],
        outputs: Mapping[str, Formula],
        span: Span,
        units: Mapping[str, str | None],
    ) -> None:
        self._writer, self._keys, self._outputs, self._span, self._units = writer, keys, outputs, span, units
        self._names = ColumnNames([*keys, *outputs])
        self._figures: dict[Measured | Shifted, Figure] = {}
        for name, formula in outputs.items():
            if not isinstance(formula, Calculated) and formula not in self._figures:
                self._figures[formula] = Figure(name, units.get(name))
        for part in (part for formula in outputs.values() for part in _parts_of(formula)):
            if part not in self._figures:
                self._figures[part] = Figure(self._names.fresh(part.name))

    def write(self) -> str:
        sqls = {name: self._sql(formula) for name, formula in self._outputs.items()}
        writer = self._writer
        state, held = side_by_side(writer, list(self._keys), self._states())
        # A column that is filled in place goes last, since other formulas read it as it is.
        for name in sorted(sqls, key=lambda name: name in held):
            if sqls[name] != quoted(name):
                step = Derive(name=name, expression=unbracketed(sqls[name]), unit=self._units.get(name))
                state, held = writer.add(step, state), list(dict.fromkeys([*held, name]))
        wanted = [*self._keys, *self._outputs]
        return state if held == wanted else writer.add(Select(columns=wanted), state)

    def _sql(self, formula: Formula) -> str:
        if not isinstance(formula, Calculated):
            column = quoted(self._figures[formula].name)
            return column if (fill := _fill(formula)) is None else f"coalesce({column}, {fill})"
        inputs = dict(formula.inputs)
        sql = formula.template.filled(lambda hole: self._sql(inputs[str(hole).lower()]), as_sql=True)
        parts = list(dict.fromkeys(_parts_of(formula)))
        if not self._keys or len(parts) == len(self._figures) or _is_blank_without_rows(formula):
            return sql
        # It has no value in a group that only the query's other metrics have.
        for part in parts:
            figure = self._figures[part]
            figure.presence = figure.presence or self._names.fresh(f"rows of {figure.name}")
        present = " OR ".join(f"{quoted(self._figures[part].presence or '')} > 0" for part in parts)
        return f"CASE WHEN {present} THEN {sql} END"

    def _items(self, aggregation: Aggregation) -> Keys:
        root = aggregation.attribution.base.root if aggregation.attribution else aggregation.root
        return {name: self._writer.reach.item(key, root) for name, key in self._keys.items()}

    def _states(self) -> list[tuple[str, list[str]]]:
        """Each with the columns that follow its keys."""
        together: dict[Root, dict[Aggregation, Figure]] = {}
        states = []
        for part, figure in self._figures.items():
            if isinstance(part, Shifted):
                states.append((self._shifted(part, figure), [figure]))
            elif part.aggregation.is_plain(keys := self._items(part.aggregation)):
                together.setdefault(part.aggregation.root, {})[part.aggregation] = figure
            else:
                try:
                    states.append((write_alone(self._writer, part.aggregation, figure, keys, self._span), [figure]))
                except QueryError as error:
                    raise QueryError(f"for {part.name}, {error}") from None
        for figures in together.values():
            state = write_together(self._writer, figures, self._items(next(iter(figures))), self._span)
            states.append((state, list(figures.values())))
        return [(state, [n for f in figures for n in (f.name, f.presence) if n]) for state, figures in states]

    def _shifted(self, part: Shifted, figure: Figure) -> str:
        each = [self._items(measured.aggregation) for measured in measured_in(part)]
        keys = {
            name: item for name, item in each[0].items() if item.kind != "time" or all(e[name] == item for e in each)
        }
        if len(keys) < len(each[0]) or not any(item.grain in TIME_GRAINS for item in times_in(keys).values()):
            raise QueryError(
                f"the metric {part.name} is read at an offset, so group by metric_time at a grain of the calendar"
            )
        if splits_weeks(keys):
            raise QueryError(
                f"the metric {part.name} is read at an offset, so it cannot be grouped by week and by a longer period"
            )
        inner_keys = {name: self._keys[name] for name in by_finest_time(keys)}
        inner = Combination(self._writer, inner_keys, {figure.name: part.formula}, replace(self._span, period=None), {})
        state, values = inner.write(), [figure.name]
        state = on_spine(self._writer, state, keys, values, self._span, part.conditions, part.offset, keeps_all=False)
        if figure.presence:
            state = self._writer.add(Derive(name=figure.presence, expression="1"), state)
        return state


def _fill(formula: Formula) -> int | None:
    """What stands for a blank, even in a group that only other metrics have."""
    is_simple = isinstance(formula, Measured) and not formula.aggregation.accumulation
    return formula.aggregation.fill if isinstance(formula, Measured) and is_simple else None


def _is_blank_without_rows(formula: Formula) -> bool:
    if not isinstance(formula, Calculated):
        return _fill(formula) is None
    named = {str(hole).lower() for hole in formula.template.holes}
    inputs = (part for name, part in formula.inputs if name in named)
    return formula.template.keeps_blanks and any(map(_is_blank_without_rows, inputs))
