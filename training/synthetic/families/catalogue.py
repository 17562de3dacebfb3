"""Every family, with how often it is asked."""

from collections.abc import Callable
from dataclasses import dataclass

from training.synthetic.families import (
    aggregates,
    breakdowns,
    comparisons,
    lookups,
    rankings,
    relations,
    verdicts,
    wide,
)
from training.synthetic.scene import CaseOutline, Scene


@dataclass(frozen=True)
class Family:
    draft: Callable[[Scene], CaseOutline]
    kind: str
    weight: float
    is_everyday: bool = False

    @property
    def name(self) -> str:
        return f"{self.draft.__module__.rpartition('.')[2]}.{self.draft.__name__}"


# A family that suits few tables has a high weight, since most tables pass it over.
FAMILIES = (
    Family(lookups.lookup, "lookup", 11, True),
    Family(lookups.lookup_two, "lookup", 0.6),
    Family(lookups.grid_cell, "lookup", 12, True),
    Family(lookups.whole_row, "lookup", 1.5),
    Family(lookups.end_row, "lookup", 2.5),
    Family(lookups.whole_rows, "list", 0.4),
    Family(lookups.list_rows, "list", 3.2, True),
    Family(lookups.list_with_attribute, "list", 0.6),
    Family(lookups.list_values, "list", 1.6, True),
    Family(aggregates.count, "count", 11, True),
    Family(aggregates.count_special, "count", 3.5),
    Family(aggregates.distinct_count, "count", 2.2, True),
    Family(aggregates.total, "aggregate", 8, True),
    Family(aggregates.subject_figure, "aggregate", 3.5, True),
    Family(aggregates.units_of_thing, "aggregate", 14, True),
    Family(aggregates.average, "aggregate", 6, True),
    Family(aggregates.median, "aggregate", 1),
    Family(aggregates.extreme_value, "aggregate", 3, True),
    Family(aggregates.spread, "aggregate", 0.4),
    Family(aggregates.two_figures, "aggregate", 0.3),
    Family(aggregates.days_between, "date", 11),
    Family(aggregates.average_per_group, "nested", 1.6),
    Family(aggregates.best_group_figure, "nested", 0.8),
    Family(aggregates.leader_figure, "nested", 0.5),
    Family(aggregates.flag_rate, "ratio", 3),
    Family(aggregates.ratio_of_totals, "ratio", 3),
    Family(rankings.top_row, "ranking", 6, True),
    Family(rankings.top_row_attribute, "ranking", 2.2),
    Family(rankings.top_rows, "ranking", 2.2, True),
    Family(rankings.top_rows_figure, "nested", 0.4),
    Family(rankings.nth_row, "ranking", 0.8),
    Family(rankings.latest, "date", 2.5),
    Family(rankings.latest_row, "date", 3.5),
    Family(rankings.top_group, "ranking", 9, True),
    Family(rankings.top_large_group, "nested", 2.5),
    Family(rankings.top_groups, "ranking", 3.5, True),
    Family(rankings.nth_group, "ranking", 1),
    Family(rankings.grid_top, "ranking", 9, True),
    Family(breakdowns.breakdown, "breakdown", 7, True),
    Family(breakdowns.distinct_by_group, "breakdown", 2, True),
    Family(breakdowns.breakdown_two_keys, "breakdown", 1.2),
    Family(breakdowns.breakdown_two_figures, "breakdown", 0.4),
    Family(breakdowns.sorted_breakdown, "breakdown", 0.7),
    Family(breakdowns.leader_of_each, "nested", 0.7),
    Family(breakdowns.groups_meeting, "nested", 2.4),
    Family(breakdowns.groups_above_average, "nested", 0.4),
    Family(breakdowns.groups_against_yardstick, "nested", 25),
    Family(breakdowns.groups_without, "nested", 1),
    Family(breakdowns.share_of_rows, "ratio", 2.5),
    Family(breakdowns.share_of_amount, "ratio", 2),
    Family(breakdowns.share_by_group, "ratio", 0.5),
    Family(comparisons.which_of_two, "comparison", 3, True),
    Family(comparisons.is_higher, "yes-no", 1.6, True),
    Family(comparisons.difference, "comparison", 2.4),
    Family(comparisons.ratio_of_two, "ratio", 0.8),
    Family(comparisons.side_by_side, "comparison", 0.5),
    Family(comparisons.flag_contrast, "comparison", 2),
    Family(comparisons.growth, "growth", 5),
    Family(comparisons.fastest_growing, "growth", 1),
    Family(verdicts.figure_holds, "yes-no", 2.6, True),
    Family(verdicts.cell_holds, "yes-no", 2.6, True),
    Family(verdicts.any_row, "yes-no", 0.9, True),
    Family(verdicts.every_row, "yes-no", 0.4),
    Family(verdicts.leads, "yes-no", 1.2),
    Family(verdicts.comparison_claim, "yes-no", 1.1),
    Family(relations.with_children, "join", 5),
    Family(relations.without_children, "join", 10),
    Family(wide.cell, "lookup", 16, True),
    Family(wide.change, "growth", 14),
    Family(wide.across, "aggregate", 12),
    Family(wide.best_column, "ranking", 5),
    Family(wide.biggest_mover, "growth", 6),
)
