"""The plans that set a metric's two periods side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Aggregate, Derive, Filter, Group, Join, JoinKey, Order, Plan, Rank, Select
from tabletrace.query.metrics.compiling import new_writer, write_query
from tabletrace.query.metrics.contributions.dimensions import Candidate
from tabletrace.query.metrics.contributions.quotients import Quotient
from tabletrace.query.metrics.reach import METRIC_TIME, Reach
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.query.metrics.writing import ColumnNames, Writer, column_sql
from tabletrace.query.periods import Period
from tabletrace.tables.table import Table

MAX_CONTRIBUTIONS = 5
_WHEN = ("before", "after")


@dataclass(frozen=True)
class Comparison:
    metric: str
    unit: str | None
    quotient: Quotient
    tables: Sequence[Table]
    where: Sequence[str]
    periods: tuple[Period, Period]
    """The earlier first."""

    @cached_property
    def reach(self) -> Reach:
        return Reach(self.quotient.model)

    def writer(self) -> Writer:
        return new_writer(self.reach, self.tables)

    def parts_by(self, writer: Writer, period: Period, keys: Sequence[str]) -> str:
        """The state with the keys, and then the quotient's parts."""
        query = MetricQuery(
            metrics=list(self.quotient.parts),
            group_by=list(keys),
            where=list(self.where),
            start_time=period.first,
            end_time=period.last,
        )
        write_query(writer, query)
        return f"s{len(writer.steps)}"

    def moments(self, dimension: str, *, by_day: bool) -> Writer:
        """For each value and period: the parts, and `by_day` the sums of their squares and products over the days."""
        writer, parts = self.writer(), [f"CAST({quoted(part)} AS DOUBLE)" for part in self.quotient.parts]
        terms = [*parts, *(" * ".join(pair) for pair in combinations_with_replacement(parts, 2) if by_day)]
        states, names = [], []
        for when, period in zip(_WHEN, self.periods, strict=True):
            state = self.parts_by(writer, period, [dimension, *[METRIC_TIME] * by_day])
            sums = [Aggregate(name=f"{when} {at}", expression=f"as_sql(sum({term}))") for at, term in enumerate(terms)]
            states.append(writer.add(Group(keys=[dimension], aggregates=sums), state))
            names += [each.name for each in sums]
        _side_by_side(writer, states, dimension, names)
        return writer

    def totals(self) -> Plan:
        """One row: the metric before and after, and its change."""
        writer, name, figures = self.writer(), self.metric, []
        for period in self.periods:
            state = self.parts_by(writer, period, [])
            figures.append(" / ".join(f"value({state}, {quoted(part)})" for part in self.quotient.parts))
        sqls = {f"{name} before": figures[0], f"{name} after": figures[1], "change": f"{figures[1]} - {figures[0]}"}
        columns = [Aggregate(name=key, expression=f"as_sql({sql})", unit=self.unit) for key, sql in sqls.items()]
        writer.add(Group(aggregates=columns), state)
        return Plan(steps=writer.steps)

    def contributions(self, by: Candidate, *, has_fallen: bool) -> Plan:
        """Its answer is the value that contributes most. Beside it stand the largest contributions."""
        writer, states, columns = self.writer(), [], list[str]()
        for when, period in zip(_WHEN, self.periods, strict=True):
            state = self.parts_by(writer, period, [by.name])
            own = {f"{part} {when}": quoted(part) for part in self.quotient.parts}
            states.append(writer.add(Select(columns=[by.name, *(column_sql(s, n) for n, s in own.items())]), state))
            columns += own
        state = _side_by_side(writer, states, by.name, columns)
        names = [quoted(name) for name in columns]
        figures = self._of_ratio(*names) if self.quotient.is_ratio else self._of_total(*names)
        taken = ColumnNames([by.name, *columns, *figures, "share of the change"])
        for name, sql in figures.items():
            state = writer.add(Derive(name=name, expression=f"as_sql({sql})", unit=self.unit), state)
        share = "as_sql(100 * contribution / sum(contribution) OVER ())"
        state = writer.add(Derive(name="share of the change", expression=share, unit="%"), state)
        order = [Order(expression="contribution", descending=not has_fallen), Order(expression=quoted(by.name))]
        state = writer.add(Rank(by=order), state)
        cause = taken.fresh("main cause")
        state = writer.add(Derive(name=cause, expression=f"first_value({quoted(by.name)}) OVER ()"), state)
        state = writer.add(Filter(condition=f"row_number() OVER () <= {MAX_CONTRIBUTIONS}"), state)
        label = by.name if by.label.casefold() == by.name else taken.fresh(by.label)
        shown = [*figures, "share of the change"]
        writer.add(Select(columns=[cause], beside=[column_sql(quoted(by.name), label), *shown], distinct=True), state)
        return Plan(steps=writer.steps)

    def _of_total(self, before: str, after: str) -> dict[str, str]:
        return {f"{self.metric} before": before, f"{self.metric} after": after, "contribution": f"{after} - {before}"}

    def _of_ratio(self, above0: str, below0: str, above1: str, below1: str) -> dict[str, str]:
        """With w a value's share of the denominator, r its ratio, R the whole's, and means over the two periods:

        contribution = Δ(w·r) - mean(R)·Δw, of which rate = mean(w)·Δr and mix = (mean(r) - mean(R))·Δw.
        The contributions add up to ΔR. A value that only one period has is all mix.
        """
        all0, all1 = (f"sum({each}) OVER ()" for each in (below0, below1))
        mean = f"(sum({above0}) OVER () / {all0} + sum({above1}) OVER () / {all1}) / 2"
        rates = f"{above0} / {below0}", f"{above1} / {below1}"
        return {
            f"{self.metric} before": rates[0],
            f"{self.metric} after": rates[1],
            "contribution": f"({above1} - {mean} * {below1}) / {all1} - ({above0} - {mean} * {below0}) / {all0}",
            "from its rate": f"coalesce(({below0} / {all0} + {below1} / {all1}) / 2 * ({rates[1]} - {rates[0]}), 0)",
            "from the mix": 'contribution - "from its rate"',
        }


def _side_by_side(writer: Writer, states: Sequence[str], key: str, columns: Sequence[str]) -> str:
    """A value that one period lacks has zeros there."""
    before, after = states
    state = writer.add(Join(right=after, on=[JoinKey(left=key, right=key, comparison="is")], kind="full"), before)
    value = column_sql(f"coalesce({quoted(key)}, {quoted(f'{after}.{key}')})", key)
    filled = (column_sql(f"coalesce({quoted(name)}, 0)", name) for name in columns)
    return writer.add(Select(columns=[value, *filled]), state)
