"""Whether a plan that was written on a dataset's tables may have gone around its model."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp

from tabletrace.plans.aggregates import AGGREGATES, AggregateCall
from tabletrace.plans.checking import checker
from tabletrace.plans.errors import StepError
from tabletrace.plans.parsing import Node, bare
from tabletrace.plans.relation import Relation, ancestry, main_line
from tabletrace.plans.steps import Filter, Plan
from tabletrace.plans.terms import MOMENTS, Source, SourceColumn
from tabletrace.plans.wording import listed
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.compiling import new_writer
from tabletrace.query.metrics.defining import (
    column_named,
    date_column,
    measure_name,
    models_by_table,
    names_of,
    scaled_column,
    spoken,
)
from tabletrace.query.metrics.formulas import Formulas, roots_of
from tabletrace.query.metrics.lookups import conjuncts
from tabletrace.query.metrics.mentions import Question
from tabletrace.query.metrics.reach import Reach, Root
from tabletrace.query.metrics.roles import Join, Roles
from tabletrace.query.metrics.rows import Rows
from tabletrace.query.metrics.templates import parsed, written
from tabletrace.semantics.declared import (
    ConversionMetric,
    DeclaredModel,
    Measure,
    MeasureInput,
    RefusedMetric,
    SimpleMetric,
)
from tabletrace.tables.table import Table

_FUNCTIONS = {"average": "avg", "count_distinct": "count", "percentile": "quantile_cont", "sum_boolean": "count_if"}
_Test = tuple[str, frozenset[tuple[str, str]]]
"""A condition that a row must meet, and the tables and columns that its step reads."""


@dataclass(frozen=True)
class Review:
    doubts: tuple[str, ...]
    """Each is a reason to withhold the answer."""
    metrics: tuple[str, ...]
    """Those that the plan computes."""
    filters: tuple[str, ...] = ()
    """Those of the model that it goes without."""

    @property
    def bypasses(self) -> list[str]:
        """What a user accepts who confirms or saves the plan. Under a later model it may do more."""
        return [*self.doubts, *self.filters]


def review_plan(question: str, plan: Plan, model: DeclaredModel, tables: Sequence[Table]) -> Review:
    """`tables` are as `defined_tables` gives them. It reads no cells."""
    if not model.models:
        return Review((), ())
    try:
        return _Review(Question(question), plan, model, tables).result()
    except (StepError, QueryError) as error:
        return Review((f"The plan could not be checked against the dataset's model: {error}.",), ())


def _end(column: SourceColumn) -> tuple[str, str]:
    return column.source.table.name, column.profile.name


def _normal(test: Node) -> str:
    if isinstance(test, exp.EQ) and isinstance(test.expression, exp.Boolean):
        return "NOT " * (not test.expression.this) + _normal(bare(test.this))
    if isinstance(test, exp.Not) and isinstance(inner := bare(test.this), exp.EQ):
        return written(exp.NEQ(this=inner.this.copy(), expression=inner.expression.copy()))
    return written(test)


def _tests(relation: Relation, call: AggregateCall | None = None) -> set[_Test]:
    """What the rows that a state has, or that one of its calls takes, are known to meet."""
    found = [(call.only.sql, relation)] if call and call.only else []
    sides = [each.inputs[1] for each in main_line(relation) if each.query.clauses.startswith("JOIN ")]
    for each in (each for start in (relation, *sides) for each in main_line(start)):
        if each.query.clauses.startswith("WHERE ") and not each.source:
            found.append((each.query.clauses.removeprefix("WHERE "), each))
    tests: set[_Test] = set()
    for sql, step in found:
        with suppress(QueryError):
            tests |= {(_normal(test), frozenset(map(_end, step.reads))) for test in conjuncts(parsed(sql))}
    return tests


class _Review:
    def __init__(self, question: Question, plan: Plan, model: DeclaredModel, tables: Sequence[Table]) -> None:
        self._question, self._model, self._tables = question, model, tables
        self._reach, self._compiler = Reach(model), checker(tables)
        self._final = self._compiler.compile(plan.steps)[-1]
        self._relations = ancestry([self._final])
        self._homes = models_by_table(model, [each.source.table for each in self._relations if each.source])
        self._mentions = question.mentions(model)
        self._used: dict[str, None] = {}
        self._unmet: list[str] = []
        self._measured: dict[str, None] = {}
        """The tables whose rows are counted or listed, and not only looked up."""

    def result(self) -> Review:
        unfiltered = list(self._unfiltered())
        doubts = [
            *self._uncomputed(),
            *unfiltered,
            *self._misdated(),
            *Roles(self._question, self._reach, self._homes, self._joins()).doubts(self._starts()),
            *self._other_calendar(),
        ]
        return Review(tuple(dict.fromkeys(doubts)), tuple(self._used), tuple(dict.fromkeys(self._unmet)))

    def _joins(self) -> set[Join]:
        pairs = (pair for relation in self._relations for pair in relation.joined_on)
        return {frozenset((_end(a.column), _end(b.column))) for a, b in pairs if a.column and b.column}

    def _starts(self) -> list[str]:
        return [name for table in self._measured for name in self._models_of(table)]

    def _models_of(self, table: str) -> list[str]:
        return [name for name, home in self._homes.items() if home.name == table]

    def _uncomputed(self) -> Iterator[str]:
        aggregates = any(relation.calls for relation in self._relations)
        for mention in self._mentions:
            if set(mention.metrics) & set(self._used) or (mention.is_a_thing and (self._used or not aggregates)):
                continue
            name = mention.metrics[0]
            if isinstance(metric := self._model.metrics[name], RefusedMetric):
                yield f"The question names the metric {name}, which is not supported: {metric.refused}."
            else:
                self._unmet += metric.filter
                yield f"The question names the metric {name}, and this does not compute it as the model defines it."

    def _unfiltered(self) -> Iterator[str]:
        """Also notes the metrics that are used."""
        for relation in self._relations:
            for call in (call for call in relation.calls if call.name in AGGREGATES):
                rows = self._sources(relation.inputs[0])
                columns = {column for term in call.arguments for column in term.sources if column.source in rows}
                for source in [s for s in rows if any(c.source is s for c in columns)] or self._counted(
                    relation.inputs[0]
                ):
                    self._measured[source.table.name] = None
                    if not self._is_a_metric(call, rows):
                        yield from self._check(source.table, relation, call)
            if relation.grouping and relation.grouping.reads_rows and not relation.calls:
                yield from self._listed(relation.inputs[0])
            if re.match("SEMI JOIN|ANTI JOIN", relation.query.clauses) and len(relation.inputs) > 1:
                yield from self._listed(relation.inputs[1])
            for earlier in relation.values:
                yield from self._listed(earlier)
        yield from self._listed(self._final)

    def _sources(self, relation: Relation) -> list[Source]:
        return [origin.parent for origin in relation.origins if isinstance(origin.parent, Source)]

    def _listed(self, relation: Relation) -> Iterator[str]:
        for source in self._counted(relation):
            self._measured[source.table.name] = None
            yield from self._check(source.table, relation, None)

    def _counted(self, relation: Relation) -> list[Source]:
        """Of the tables that it has rows of, those that no other of them leads to."""
        sources = self._sources(relation)
        reached = {
            self._homes[path[-1].model].name
            for source in sources
            for name in self._models_of(source.table.name)
            for path in self._reach.paths(name)
            if path and path[-1].model in self._homes and self._homes[path[-1].model] is not source.table
        }
        return [source for source in sources if source.table.name not in reached] or sources

    def _is_a_metric(self, call: AggregateCall, rows: Sequence[Source]) -> bool:
        for table in (source.table for source in rows if call.measures):
            names = [m for m in call.measures if any(m == each.name for each in table.definitions.measures)]
            if found := next((name for name in self._model.metrics if measure_name(name, table) in names), None):
                self._used[found] = None
                return True
        return False

    def _check(self, table: Table, relation: Relation, call: AggregateCall | None) -> Iterator[str]:
        """The rows must pass the default filter, and that of some metric which measures the same."""
        tests = _tests(relation, call)
        verb = (
            "lists the rows"
            if not call
            else "counts the rows"
            if call.name.startswith("count")
            else "aggregates a column"
        )
        for name in self._models_of(table.name):
            model, root = self._model.models[name], Root(name, self._model.models[name].time)
            if not self._is_met(model.filter, root, tests):
                self._unmet += model.filter
                yield f"This {verb} of {table.name} without the filter that the model gives all its measures."
                continue
            inputs = [
                (key, metric.base if isinstance(metric, ConversionMetric) else metric)
                for key, metric in self._model.metrics.items()
                if isinstance(metric, MeasureInput | ConversionMetric)
            ]
            own = {key: given for key, given in inputs if given.measure in model.measures}
            alike = {
                key: given
                for key, given in own.items()
                if call and _measures_alike(table, given.measure, model.measures[given.measure], call)
            }
            met = [key for key, given in (alike or own).items() if self._is_met(given.filter, root, tests)]
            if own and not met:
                self._unmet += [sql for given in (alike or own).values() for sql in given.filter]
                metrics = listed(list(alike or own)[:3], "or")
                yield f"This {verb} of {table.name} without the filter of a metric such as {metrics}."
            for key in met if call and alike else ():
                if self._is_exact(table, key, own[key], call) and any(key in m.metrics for m in self._mentions):
                    self._used[key] = None

    def _is_exact(self, table: Table, name: str, given: MeasureInput, call: AggregateCall | None) -> bool:
        """Whether a call on a column is a metric. The engine sees to it that a snapshot is read on one date."""
        _, measure = self._reach.measure(given.measure)
        if not call or not isinstance(self._model.metrics[name], SimpleMetric):
            return False
        if _counts_rows(table, given.measure, measure) and not measure.snapshot:
            return call.name == "count" and not call.arguments
        scaled = scaled_column(table, given.measure, measure)
        same = call.name == _FUNCTIONS.get(measure.agg, measure.agg) and measure.agg != "percentile"
        if not (scaled and same and call.arguments) or call.distinct != (measure.agg == "count_distinct"):
            return False
        node = bare(parsed(call.arguments[0].sql))
        if isinstance(node, exp.Mul | exp.Div) and node.expression.is_number:
            factor = float(node.expression.to_py())
            is_column = isinstance(node.this.this if isinstance(node.this, exp.Cast) else node.this, exp.Column)
            return is_column and (factor if isinstance(node, exp.Mul) else 1 / factor) == scaled[1]
        return isinstance(node, exp.Column) and call.arguments[0].is_cell and scaled[1] == 1

    def _is_met(self, filters: Sequence[str], root: Root, tests: set[_Test]) -> bool:
        if not filters:
            return True
        writer = new_writer(self._reach, self._tables)
        try:
            rows, formulas = Rows.of(writer, root), Formulas(writer)
            rows.keep([rows.condition(formulas.bound(each, root)) for each in formulas.filters(filters, [root])])
            if not isinstance(writer.steps[0], Filter) or len(writer.steps) > 1:
                return False
            wanted = _tests(self._compiler.compile(writer.steps)[-1])
        except (QueryError, StepError):
            return False
        return bool(wanted) and all(any(sql == s and reads <= r for s, r in tests) for sql, reads in wanted)

    def _misdated(self) -> Iterator[str]:
        """A metric goes by its own time dimension, unless the question names another."""
        dates = {_end(c) for relation in self._relations for c in relation.reads if c.profile.type in MOMENTS}
        for name in self._used if dates else ():
            [root, *_] = roots_of(self._reach, name)
            table, model = self._homes[root.model], self._model.models[root.model]
            own = {(table.name, date_column(table, model, root.time))}
            for measure in table.definitions.measures:
                if measure.name == measure_name(name, table):
                    own |= {(table.name, column.name) for column in parsed(measure.expression).find_all(exp.Column)}
            for other, column in sorted(dates - own) if root.time else ():
                if not self._question.names(self._date_names(other, column)):
                    time = spoken(root.time or "")
                    yield f"The metric {name} is dated by {time}, and this goes by {column} of {other}."

    def _date_names(self, table: str, column: str) -> Iterator[str]:
        for model in self._models_of(table):
            for name, dimension in self._model.models[model].dimensions.items():
                if (found := column_named(self._homes[model], name, dimension.expr)) and found.name == column:
                    yield from names_of(re.sub("_(at|on|date|time)$", "", name), dimension)

    def _other_calendar(self) -> Iterator[str]:
        """Plans on the tables alone know no time zone, and start their weeks on Monday."""
        if self._model.shifts_times and any(c.profile.type == "datetime" for r in self._relations for c in r.reads):
            zone, stored = self._model.time_zone, self._model.stored_time_zone
            yield f"The model counts days in {zone}, and this counts them in {stored}."
        if self._model.week_start != "monday" and self._question.names(["week", "weekly", "wtd", "wow"]):
            yield f"The model's weeks start on {self._model.week_start.capitalize()}, and these start on Monday."


def _counts_rows(table: Table, name: str, measure: Measure) -> bool:
    column = column_named(table, name, measure.expr)
    is_whole = bool(column and not column.null_count)
    return (measure.agg in ("sum", "count") and measure.expr == "1") or (measure.agg == "count" and is_whole)


def _measures_alike(table: Table, name: str, measure: Measure, call: AggregateCall) -> bool:
    if not call.arguments or (call.name == "count" and not call.distinct):
        return _counts_rows(table, name, measure)
    named = {column.name.casefold() for column in parsed(measure.expr or f'"{name}"').find_all(exp.Column)}
    return named == {column.profile.name.casefold() for term in call.arguments for column in term.sources}
