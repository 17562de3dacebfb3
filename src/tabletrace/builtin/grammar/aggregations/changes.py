"""Aggregations that give, for each group, the change from one period to another."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from tabletrace.builtin.grammar.aggregations.aggregation import Aggregation, Parts
from tabletrace.builtin.grammar.aggregations.dimensions import dimensions_of
from tabletrace.builtin.grammar.aggregations.grouping import Grouping
from tabletrace.builtin.grammar.aggregations.pairs import DIFFERENCES, PERCENTS, Form, pairs
from tabletrace.builtin.grammar.conditions.condition import Condition
from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.scope import SUPERLATIVES
from tabletrace.builtin.grammar.support import Support
from tabletrace.builtin.grammar.top_n import top_ns
from tabletrace.tables.graph import Floats, Ints


@dataclass(frozen=True, eq=False)
class _Change(Measure):
    """A total or a count in one period, against the same in an earlier one."""

    sides: tuple[Condition, ...] = ()
    form: Form = DIFFERENCES[1]

    @property
    def shape(self) -> str:
        return self.form.name

    @property
    def name(self) -> str:
        return f"{self.form.name} in {super().name}"

    @property
    def unit(self) -> str | None:
        return self.form.unit

    def sql(self, part: str | None = None) -> str:
        a, b = (self.sql_where(side.sql) for side in self.sides)
        return self.form.sql.format(a=a, b=b)

    def by_group(self, rows: Ints, groups: Ints, count: int) -> Floats:
        a, b = (
            np.nan_to_num(self._by_group(rows[side.mask[rows]], groups[side.mask[rows]], count)) for side in self.sides
        )
        return np.array([self.form.compute(x, y) for x, y in zip(a.tolist(), b.tolist(), strict=True)], np.float64)


def changes_by_group(parts: Parts) -> Iterator[Aggregation]:
    """ "which region grew the most from 2023 to 2024", "change in sales by product, Q1 to Q2"."""
    scope = parts.scope
    cue, percent = scope.at("change", "fall"), scope.at("percent", "rate")
    timed = [pair for pair in pairs(parts) if pair.order][:1] if cue else []
    totals = (
        [m for m in parts.likeliest_measures(4) if m.function in ("sum", "count") and not m.part][:2] if timed else []
    )
    for pair, total, dimension in product(
        timed, totals, dimensions_of(scope, "ranked key", unnamed=1)[:2] if timed else ()
    ):
        sides = (pair.first, pair.second) if pair.order == "rising" else (pair.second, pair.first)
        for form in (DIFFERENCES[1], PERCENTS[0]):
            support = pair.support.joined(total.support).adding(covered=cue | percent.when(form.unit))
            grouping = Grouping(dimension, _Change(total.function, support, total.fields, None, sides, form))
            if scope.at("by"):
                yield from grouping.aggregation("breakdown", "arithmetic", Support(scope.at("by")))
            for top_n in top_ns(scope, "top", SUPERLATIVES):
                said = Support(features=(f"change|{top_n.descending}|{top_n.cue}|fall={bool(scope.at('fall'))}",))
                yield from replace(grouping, top_n=top_n, shows="labels").aggregation("top", "extremum", said)
