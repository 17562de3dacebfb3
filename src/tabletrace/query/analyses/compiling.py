"""From an analysis to its plan: the metric compiler gives the groups, and further steps compare and rank them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from tabletrace.lexicon.calendar import MONTHS_IN, WEEKDAYS
from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Aggregate, Derive, Filter, Group, Order, Plan, Rank, Select, Step
from tabletrace.query.analyses.describing import field_name, figure_name
from tabletrace.query.analyses.lowering import Lowering
from tabletrace.query.analyses.outline import Outline
from tabletrace.query.analyses.tree import (
    ALL_TIME,
    Analysis,
    Calculation,
    Defined,
    During,
    Field,
    Figure,
    Leaf,
    Summary,
    Transform,
    leaves_of,
)
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.compiling import Combination, new_writer, side_by_side
from tabletrace.query.metrics.formulas import Formulas, roots_of
from tabletrace.query.metrics.reach import METRIC_TIME, coarsest, fineness
from tabletrace.query.metrics.spines import Span
from tabletrace.query.metrics.templates import Reference
from tabletrace.query.metrics.times import widened
from tabletrace.query.metrics.writing import ColumnNames, column_sql
from tabletrace.query.periods import Period
from tabletrace.query.sql import during
from tabletrace.query.walking import find
from tabletrace.semantics.declared import TIME_GRAINS, Window
from tabletrace.tables.table import Table

_OLDEST_SNAPSHOT = timedelta(92)
"""On one day, a level is that of the latest snapshot until then, unless that is older."""
_FUNCTIONS = {"average": "avg"}


@dataclass(frozen=True)
class CompiledAnalysis:
    plan: Plan
    tables: tuple[str, ...]
    """The names of those that the plan reads."""


def compile_analysis(analysis: Analysis, outline: Outline, tables: Sequence[Table], today: date) -> CompiledAnalysis:
    """Raises QueryError where the model has no answer to it. It reads no cells."""
    try:
        return _Steps(analysis, outline, tables, today).write()
    except QueryError as error:
        message = str(error).removesuffix(".")
        raise QueryError(f"{message[:1].upper()}{message[1:]}.") from None


def shifted(period: Period, count: int, grain: str) -> Period:
    """Some days, weeks, months, quarters or years later."""
    months = MONTHS_IN.get(grain.removeprefix("fiscal_"), 0)
    return period.shifted(months=count * months, days=0 if months else count * (7 if grain == "week" else 1))


def previous(period: Period) -> Period:
    """The one of the same length that ends the day before it begins."""
    assert period.first and period.last
    if period.months:
        return period.shifted(months=-period.months)
    return period.shifted(days=(period.first - period.last).days - 1)


def grain_of(period: Period) -> str | None:
    """The unit of the calendar that a period is exactly one of."""
    if not (period.first and period.last):
        return None
    if period.months and (period.first.month - 1) % period.months == 0:
        return {1: "month", 3: "quarter", 12: "year"}.get(period.months)
    return {0: "day", 6: "week"}.get((period.last - period.first).days)


def _is_a_share(figure: Figure) -> bool:
    return isinstance(figure, Calculation) and figure.operation == "percentage"


class _Steps:
    def __init__(self, analysis: Analysis, outline: Outline, tables: Sequence[Table], today: date) -> None:
        self._it, self._outline, self._today = analysis, outline, today
        self._reach = Lowering(outline)
        self._writer = new_writer(self._reach, tables)
        self._names = ColumnNames()
        self._keys = {field: self._names.fresh(field_name(field, outline)) for field in self._with_hidden_keys()}
        self._columns: dict[Figure, str] = {}
        self._state = ""

    def _with_hidden_keys(self) -> list[Field]:
        found = []
        for field in self._it.by:
            if field.grain == "fiscal_quarter":
                found.append(replace(field, grain="fiscal_year"))
            found.append(field)
            if field.key:
                found.append(Field(field.model, field.key, field.via, is_entity=True))
        return list(dict.fromkeys(found))

    def write(self) -> CompiledAnalysis:
        it = self._it
        self._groups()
        figures = [self._column(figure) for figure in it.figures]
        if self._keys and any(leaf.scope.offset for leaf in leaves_of(it)):
            self._then(Filter(condition=f"{quoted(figures[0])} IS NOT NULL"))
        if it.transform:
            figures[0] = self._transformed(it.transform, figures[0])
        tests = [f"{self._sql(each.figure, as_zero=True)} {each.operator} {each.value:.15g}" for each in it.having]
        if it.shows == "verdict":
            verdict = column_sql(f"as_sql({' AND '.join(tests)})", name := self._names.fresh("answer"))
            self._then(Select(columns=[verdict, *figures]))
            self._then(Select(columns=[name], beside=figures))
            return CompiledAnalysis(Plan(steps=self._writer.steps), tuple(self._writer.read))
        counted = tests[it.summary.base :] if it.summary and it.summary.function == "share" else []
        if kept := tests[: len(tests) - len(counted)]:
            self._then(Filter(condition=" AND ".join(kept)))
        ranks_first = it.summary is not None and set(it.summary.over) == set(it.by)
        if ranks_first:
            self._rank(figures[0])
        if it.summary:
            figures = self._summed_up(it.summary, figures, counted)
        if not ranks_first:
            self._rank(figures[0])
        self._show(figures)
        return CompiledAnalysis(Plan(steps=self._writer.steps), tuple(self._writer.read))

    def _then(self, step: Step) -> None:
        self._state = self._writer.add(step, self._state)

    def _groups(self) -> None:
        """A column for each leaf. Those of one period are aggregated together."""
        it, together = self._it, dict[tuple[Period, str | None, bool], list[Leaf]]()
        period = it.period or ALL_TIME
        if it.transform and it.transform.size > 1 and period.first:
            period = replace(period, first=shifted(period, 1 - it.transform.size, self._time().grain or "day").first)
        for leaf in leaves_of(it):
            self._columns[leaf] = self._names.fresh(figure_name(leaf, self._outline))
            timing = self._outline.timing(leaf.metric) if isinstance(leaf, Defined) else None
            own = leaf.scope.period or period
            if own.first and own.first == own.last and not timing and self._outline.is_of_snapshots(leaf):
                own = Period(own.first - _OLDEST_SNAPSHOT, own.last) if all(each.model for each in it.by) else own
            is_by_date = any(each.is_period for each in it.by) and self._outline.is_of_snapshots(leaf)
            together.setdefault((own, timing, is_by_date), []).append(leaf)
        states = [(self._aggregated(each, *key), [self._columns[e] for e in each]) for key, each in together.items()]
        self._state, _ = side_by_side(self._writer, list(self._keys.values()), states)

    def _aggregated(self, leaves: Sequence[Leaf], period: Period, timing: str | None, is_by_date: bool) -> str:
        reach, formulas, it = self._reach, Formulas(self._writer), self._it
        named = [*it.by, *find((it.where, *(figure for figure in it.figures if _is_a_share(figure))), Field)]
        metrics = {leaf: reach.metric(leaf, named) for leaf in leaves}
        roots = list(dict.fromkeys(root for metric in metrics.values() for root in roots_of(reach, metric)))
        keys = {name: reach.settled(reach.reference(field), roots) for field, name in self._keys.items()}
        grains = sorted((field.grain or "day" for field in self._keys if not field.model), key=fineness)
        if timing and not grains:
            if timing == "cumulative":
                period = Period(day := min(period.last or self._today, self._today), day)
            if not (grain := grain_of(period)):
                raise QueryError("a metric that compares periods needs one day, week, month, quarter or year")
            grains = [coarsest(grain, *map(reach.grain_of, roots))]
            keys[self._names.fresh("period")] = Reference((METRIC_TIME, grains[0]))
        elif is_by_date and not grains:
            keys[self._names.fresh("period")] = Reference((METRIC_TIME, coarsest(*map(reach.grain_of, roots))))
        days = None
        if period != ALL_TIME:
            is_moved = grains and grains[0] in TIME_GRAINS and (timing or any(each.scope.offset for each in leaves))
            grain = grains[0] if is_moved else coarsest(*map(reach.grain_of, roots))
            days = widened(period.first, period.last, grain, reach.declared)
        outputs, shared = {}, [*map(reach.test, it.where)]
        for leaf, metric in metrics.items():
            offset = leaf.scope.offset and Window(count=leaf.scope.offset[0], grain=leaf.scope.offset[1])
            outputs[self._columns[leaf]] = formulas.of(metric, (*shared, *map(reach.test, leaf.scope.where)), offset)
        units = {self._columns[leaf]: self._outline.unit(leaf) for leaf in leaves}
        span = Span(tuple(roots), days, grains[0] if grains else None)
        state = Combination(self._writer, keys, outputs, span, units).write()
        if len(keys) > len(self._keys):
            order = f"ORDER BY {quoted([*keys][-1])}"
            sqls = {name: f"max({quoted(name)})" if timing else f"last({quoted(name)} {order})" for name in outputs}
            kept = [Aggregate(name=name, expression=sql, unit=units[name]) for name, sql in sqls.items()]
            state = self._writer.add(Group(keys=list(self._keys.values()), aggregates=kept), state)
        return state

    def _sql(self, figure: Figure, *, as_zero: bool = False) -> str:
        """With `as_zero`, a total of no rows is 0."""
        if not isinstance(figure, Calculation):
            column = quoted(self._columns[figure])
            return f"coalesce({column}, 0)" if as_zero and self._outline.kind(figure) != "other" else column
        is_linear = figure.operation in ("sum", "difference")
        # In a series, and in a period that has no rows at all, a blank is more likely missing data than nothing.
        as_zero = bool(self._keys) and not any(leaf.scope.offset for leaf in leaves_of(Analysis((figure,))))
        left = self._sql(figure.left, as_zero=as_zero or figure.operation == "percentage")
        right = self._sql(figure.right, as_zero=as_zero and is_linear)
        if is_linear:
            return f"({left} {'+' if figure.operation == 'sum' else '-'} {right})"
        top = f"({left} - {right})" if figure.operation == "growth" else left
        bottom = f"abs({right})" if figure.operation == "growth" else right
        return f"as_sql({'100.0 * ' * (figure.operation != 'ratio')}{top} / {bottom})"

    def _column(self, figure: Figure) -> str:
        if isinstance(figure, Calculation) and figure not in self._columns:
            name = self._columns[figure] = self._names.fresh(figure_name(figure, self._outline))
            self._then(Derive(name=name, expression=self._sql(figure), unit=self._outline.unit(figure)))
        return self._columns[figure]

    def _time(self) -> Field:
        if not (times := [field for field in self._it.by if field.grain]):
            raise QueryError("a running total or a moving average needs a series")
        return times[-1]

    def _transformed(self, transform: Transform, figure: str) -> str:
        times = [quoted(name) for field, name in self._keys.items() if field.grain]
        others = [quoted(name) for field, name in self._keys.items() if not field.grain]
        value, unit = quoted(figure), self._outline.unit(self._it.figures[0])
        if transform.function == "share":
            apart = [quoted(self._keys[field]) for field in self._it.top.within] if self._it.top else []
            apart = apart or (times if others else [])
            partition = f"PARTITION BY {', '.join(apart)}" * bool(apart)
            name, sql, unit = f"share of {figure}", f"as_sql(100.0 * {value} / sum({value}) OVER ({partition}))", "%"
        else:
            grain, order = self._time().grain, f"PARTITION BY {', '.join(others)} " * bool(others) + "ORDER BY "
            if transform.function == "running":
                name, sql = f"running total of {figure}", f"sum({value}) OVER ({order}{', '.join(times)})"
            else:
                # By the count of periods, since one with no rows is missing from the groups.
                place = f"date_diff('{grain}', DATE '1970-01-05', {times[-1]})"
                frame = f"RANGE BETWEEN {transform.size - 1} PRECEDING AND CURRENT ROW"
                function = "avg" if transform.function == "moving" else "sum"
                name = f"moving {'average' if function == 'avg' else 'total'} of {figure}"
                sql = f"{function}({value}) OVER ({order}{place} {frame})"
        self._then(Derive(name=(name := self._names.fresh(name)), expression=sql, unit=unit))
        period, time = self._it.period, self._time() if transform.size > 1 else None
        if time and period and period.first:
            if time.grain not in TIME_GRAINS:
                raise QueryError("a moving average in a period is by days, weeks, months, quarters or years")
            first = widened(period.first, None, time.grain, self._outline.declared)
            self._then(Filter(condition=during(quoted(self._keys[time]), first)))
        return name

    def _summed_up(self, summary: Summary, figures: Sequence[str], counted: Sequence[str]) -> list[str]:
        gone = [self._keys[field] for field in summary.over]
        self._then(Filter(condition=" AND ".join(f"{quoted(name)} IS NOT NULL" for name in gone)))
        kept = replace(self._it, by=tuple(field for field in self._it.by if field not in summary.over))
        self._it = kept
        self._keys = {field: self._keys[field] for field in self._with_hidden_keys()}
        made: list[tuple[str, str, str | None]]
        if summary.function == "count":
            made = [(f"count of {gone[0]}", "count(*)", None)]
        elif summary.function == "share":
            made = [(f"share of {gone[0]}", f"as_sql(100.0 * count_if({' AND '.join(counted)}) / count(*))", "%")]
        else:
            function = _FUNCTIONS.get(summary.function, summary.function)
            made = [(f"{summary.function} {name}", f"{function}({quoted(name)})", None) for name in figures]
        aggregates = [Aggregate(name=self._names.fresh(name), expression=sql, unit=unit) for name, sql, unit in made]
        self._then(Group(keys=list(self._keys.values()), aggregates=aggregates))
        return [each.name for each in aggregates]

    def _rank(self, figure: str) -> None:
        top, keys = self._it.top, self._keys
        if top is None:
            if keys and not self._it.summary:
                self._then(Rank(by=[Order(expression=f"as_sql({quoted(name)})") for name in keys.values()]))
            return
        if top.limit:
            self._then(Filter(condition=" AND ".join(f"{quoted(name)} IS NOT NULL" for name in keys.values())))
        apart = [*top.within, *(replace(f, grain="fiscal_year") for f in top.within if f.grain == "fiscal_quarter")]
        order = [Order(expression=quoted(figure), descending=top.descending)]
        self._then(Rank(by=order, limit=top.limit, offset=top.offset, partition=[keys[field] for field in apart]))

    def _show(self, figures: Sequence[str]) -> None:
        it = self._it
        labels = {name: sql for field in it.by for name, sql in self._labels(field).items()}
        counts = {self._columns[each] for each in it.figures if self._outline.kind(each) == "count"}
        shown = [column_sql(f"coalesce({quoted(n)}, 0)", n) if n in counts else n for n in dict.fromkeys(figures)]
        self._then(Select(columns=[*(column_sql(sql, name) if sql else name for name, sql in labels.items()), *shown]))
        if it.shows != "all" and labels:
            sides = [*labels], list(dict.fromkeys(figures))
            asked, beside = sides if it.shows == "labels" else sides[::-1]
            self._then(Select(columns=asked, beside=beside))

    def _labels(self, field: Field) -> dict[str, str | None]:
        """Each with any SQL. A month is YYYY-MM. A quarter is 1 to 4, after its year where there may be several."""
        name = self._keys[field]
        own = (each.period for each in find(self._it.where, During) if each.field.name == field.name)
        key, period = quoted(name), next(own, None) if field.model else self._it.period
        if field.grain in ("month", "year"):
            return {name: f"date_trunc('month', {key})" if field.grain == "month" else f"year({key})"}
        if field.grain == "weekday":
            names = " ".join(f"WHEN {number} THEN '{day}'" for number, day in enumerate(WEEKDAYS, 1))
            return {name: f"CASE {key} {names} END"}
        if field.grain not in ("quarter", "fiscal_quarter"):
            return {name: None}
        is_fiscal = field.grain == "fiscal_quarter"
        opening = (self._outline.declared.fiscal_year_start or 1) if is_fiscal else 1
        days = (period.first, period.last) if period else (None,)
        years = {day and day.year - (day.month < opening) for day in days}
        whole = replace(field, grain="fiscal_year" if is_fiscal else "year")
        year = {self._keys[whole]: None} if is_fiscal else {field_name(whole, self._outline): f"year({key})"}
        has_year = whole not in self._it.by and (len(years) > 1 or None in years)
        return {**(year if has_year else {}), name: None if is_fiscal else f"quarter({key})"}
