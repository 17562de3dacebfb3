"""From a model's query to an analysis. Every refusal says what to write instead."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from tabletrace.plans.errors import shown, unknown
from tabletrace.query.analyses.compiling import shifted
from tabletrace.query.analyses.tree import (
    Aggregate,
    Among,
    Amount,
    Analysis,
    Bound,
    Calculation,
    Defined,
    During,
    Elapsed,
    Field,
    Figure,
    Leaf,
    Predicate,
    Scope,
    Summary,
    Threshold,
    Top,
    Transform,
    Value,
)
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.formulas import metric_named, roots_of
from tabletrace.query.metrics.reach import METRIC_TIME, Item, Root, fineness
from tabletrace.query.metrics.templates import reference_to
from tabletrace.query.periods import Period
from tabletrace.reasoning.queries.reply import Condition, QueryReply, Scoped
from tabletrace.reasoning.queries.view import DatasetView
from tabletrace.semantics.declared import TIME_GRAINS


def analysis_of(query: QueryReply, dataset: DatasetView) -> Analysis:
    """Raises QueryError."""
    return _Reader(query, dataset).analysis()


class _Reader:
    def __init__(self, query: QueryReply, dataset: DatasetView) -> None:
        self._query, self._dataset, self._reach = query, dataset, dataset.outline.reach
        metrics = [*query.metrics, *(each.metric for each in query.having if each.metric)]
        self._roots = self._roots_of(metrics)
        self._by = tuple(dict.fromkeys(map(self._grouping, query.group_by)))
        self._period = self._days(query.start_time, query.end_time)
        is_a_series = any(not field.model for field in self._by)
        self._compares_periods = not is_a_series and any(e.offset or e.start_time or e.end_time for e in metrics)
        """Each metric then has a period of its own, and the query has none."""

    def analysis(self) -> Analysis:
        query, by = self._query, self._by
        figures, transform = self._calculated([self._figure(each) for each in query.metrics])
        if not by and (query.top or query.having or query.summary or transform):
            raise QueryError("top, having, summary, a share and a series are about groups, so give a group_by")
        if transform and any(each.metric is None for each in query.having):
            raise QueryError(f"having cannot test a {query.calculate}, so name the metric that it tests")
        if (transform and query.summary) or (query.summary == "share" and len(query.having) < 2):
            raise QueryError(
                'for a percentage of groups, give "summary":"share" and two tests in having; '
                "no summary goes with a share or a series in calculate"
            )
        having = (
            Threshold(self._figure(e.metric) if e.metric else figures[0], e.operator, e.value) for e in query.having
        )
        top = None
        if query.top:
            within = tuple(map(self._grouping, query.top.within))
            if not set(within) < set(by):
                raise QueryError("group_by must have all that is in `within`, and also what is ranked")
            top = Top(query.top.limit, query.top.descending, within)
        return Analysis(
            figures,
            by,
            tuple(self._predicate(each, self._roots) for each in query.where),
            None if self._compares_periods else self._period,
            transform,
            tuple(having),
            Summary(query.summary, by) if query.summary else None,
            top,
            "all" if query.summary or not by else query.answer or ("labels" if top and top.limit else "all"),
        )

    def _roots_of(self, metrics: Sequence[Scoped]) -> list[Root]:
        dataset, names = self._dataset, [each.metric.lower() for each in metrics]
        for name in names:
            if name in dataset.declared.metrics:
                metric_named(dataset.declared, name)
            if name not in dataset.metrics:
                raise QueryError(unknown("metric", name, dataset.metrics).message)
        return list(dict.fromkeys(root for name in names for root in roots_of(self._reach, name)))

    def _calculated(self, figures: Sequence[Figure]) -> tuple[tuple[Figure, ...], Transform | None]:
        match self._query.calculate:
            case None:
                return tuple(figures), None
            case "share":
                return tuple(figures), Transform("share")
            case "running_total":
                return tuple(figures), Transform("running")
            case "moving_average":
                if not self._query.periods:
                    raise QueryError("a moving_average needs `periods`")
                return tuple(figures), Transform("moving", self._query.periods)
            case operation:
                if len(figures) != 2:
                    raise QueryError(f"a {operation} is of exactly two metrics, the later or the part first")
                return (Calculation(operation, figures[0], figures[1]),), None

    def _figure(self, given: Scoped) -> Leaf:
        name, roots = given.metric.lower(), self._roots_of([given])
        scope = Scope(tuple(self._predicate(each, roots) for each in given.where), *self._times(given))
        if not (given.statistic or given.days_between):
            return Defined(name, scope)
        outline, model = self._dataset.outline, roots[0].model
        measure, kind = outline.measure_of(Defined(name)), outline.kind(Defined(name))
        if not given.statistic or not measure or kind == "snapshot" or (kind == "count" and not given.days_between):
            raise QueryError("a statistic is of the single rows of a plain amount, or of their days_between")
        ends = [replace(self._field(each, roots, is_own=True), grain=None) for each in given.days_between]
        dimensions = outline.declared.models[model].dimensions
        is_timed = all(e.model == model and not e.is_entity and dimensions[e.name].grain for e in ends)
        if len(ends) not in (0, 2) or not is_timed:
            raise QueryError(f"days_between takes two time dimensions of {model}")
        operand = Elapsed(ends[0], ends[1]) if ends else Amount(measure)
        return Aggregate(model, given.statistic, operand, like=name, scope=scope)

    def _times(self, given: Scoped) -> tuple[Period | None, tuple[int, str] | None]:
        """A metric's own period, and its offset in a series."""
        period, offset = self._days(given.start_time, given.end_time), given.offset
        if offset and fineness(offset.grain) not in range(fineness("day"), len(TIME_GRAINS)):
            raise QueryError('an offset is in days, weeks, months, quarters or years, such as "1 year"')
        if not self._compares_periods:
            return period, (offset.count, offset.grain) if offset else None
        period = period or self._period
        if offset is None:
            return period, None
        if period is None:
            raise QueryError("an offset needs start_time and end_time, or metric_time in group_by")
        try:
            return shifted(period, -offset.count, offset.grain), None
        except (ValueError, OverflowError):
            raise QueryError("the offset leads out of the calendar") from None

    def _days(self, first: date | None, last: date | None) -> Period | None:
        """Where the question names those very days, its period, so that "last month" moves on in a saved question."""
        if first and last and first > last:
            raise QueryError("start_time is after end_time")
        named = (each.period for each in self._dataset.mentions("period") if each.period)
        own = next((each for each in named if (each.first, each.last) == (first, last)), Period(first, last))
        return own if first or last else None

    def _grouping(self, name: str) -> Field:
        """Two customers of one name stay two groups."""
        field = self._field(name, self._roots)
        cells = self._dataset.cells(field.model, field.name)
        has_namesakes = "name" in field.name and cells.kind == "text" and cells.has_namesakes
        return replace(field, key=self._dataset.outline.key_of(field.model)) if has_namesakes else field

    def _field(self, name: str, roots: Sequence[Root], *, is_own: bool = False) -> Field:
        """As the first rows that know the name reach it. The compiler finds the way of the others, or refuses.

        With `is_own`, the time that dates the rows keeps its own name.
        """
        reference = self._reach.settled(reference_to(name.replace("__weekday", "__extract_dow")), roots)
        errors = []
        for root in roots:
            try:
                item = self._reach.item(reference, root)
            except QueryError as error:
                errors.append(str(error).removesuffix(", or declare a default role"))
            else:
                is_shared = not is_own and (reference.parts[0] == METRIC_TIME or len(roots) == 1)
                return self._reached(item, root, is_shared)
        raise QueryError(f"{errors[0]}{self._other_metrics(name)}")

    def _reached(self, item: Item, root: Root, is_shared: bool) -> Field:
        grain = "weekday" if item.grain == "extract_dow" else item.grain
        if item.metric:
            raise QueryError("to test a metric of each entity, group by that entity and use having")
        if item.kind == "time":
            return Field(grain=grain) if is_shared else Field(root.model, root.time or "", grain=grain)
        model = item.path[-1].model if item.path else root.model
        paths = self._dataset.outline.paths_to(root.model, model)
        # A table with a model for each role has one path to each, and the query's words must still say which.
        twins = {name for names in self._dataset.links.catalog.roles.values() if names[1:] for name in names}
        roles = tuple(hop.entity for hop in item.path if hop.model in twins or any(hop not in e for e in paths))
        return Field(model, item.name, roles, grain, item.kind == "entity")

    def _other_metrics(self, name: str) -> str:
        """Revenue of orders has no product, where that of their lines has."""
        wanted, dataset = name.lower().rpartition("__")[2], self._dataset
        if any(any(self._reach.items(root.model, wanted)) for root in self._roots):
            return ""
        reaching = {root for root in dataset.homes if any(self._reach.items(root, wanted))}
        others = [metric for metric, roots in dataset.metrics.items() if reaching.issuperset(roots)]
        return f". Metrics that have {wanted}: {', '.join(others[:6])}" if others else ""

    def _predicate(self, given: Condition, roots: Sequence[Root]) -> Predicate:
        field, operator, values = self._field(given.dimension, roots), given.operator, given.values
        is_a_date = field.grain in TIME_GRAINS
        if operator in ("=", "<>") and not (is_a_date and values):
            cells = self._dataset.cells(field.model, field.name)
            if cells.kind == "flag" and values:
                return Among(field, (cells.true,), _is_set(given, cells.true) == (operator == "<>"))
            return Among(field, tuple(self._value(each, field, given.dimension) for each in values), operator == "<>")
        if len(values) != 1 or (is_a_date and operator == "<>"):
            raise QueryError(f"compare {shown(given.dimension)} with one value; a range is two conditions")
        if not is_a_date:
            return Bound(field, operator, _number(values[0], given.dimension))
        try:
            day = date.fromisoformat(str(values[0]))
            period = Period(day, day).bounding(operator)
        except (ValueError, OverflowError):
            raise QueryError(f"compare {shown(given.dimension)} with a day, such as '2024-03-31'") from None
        return During(field if field.model else Field(), period)

    def _value(self, value: Value, field: Field, name: str) -> Value:
        """A value that no row has would give a count of 0, or leave nothing out."""
        cells = self._dataset.cells(field.model, field.name)
        if field.grain or cells.kind == "number":
            return value if isinstance(value, str) and not field.grain else _number(value, name)
        known = cells.values
        if value in known:
            return value
        if len(alike := [each for each in known if each.casefold() == str(value).casefold()]) == 1:
            return alike[0]
        if not self._dataset.knows_all_values(field.model, field.name):
            return value
        raise QueryError(f"{name} has {unknown('value', str(value), known).message}")


def _is_set(given: Condition, true: Value) -> bool:
    said = {str(each).casefold() for each in given.values}
    if said <= {"true", str(true).casefold()} or said <= {"false", "0", "n", "no"}:
        return not said.isdisjoint({"true", str(true).casefold()})
    raise QueryError(f"{shown(given.dimension)} is a flag, so compare it with true or false")


def _number(value: Value, name: str) -> float:
    if isinstance(value, str | bool) or abs(value) >= 10**15:
        raise QueryError(f"compare {shown(name)} with a number of at most 15 digits, without quotes")
    return value
