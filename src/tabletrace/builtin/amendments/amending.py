"""Applies the first amendment that fits."""

from tabletrace.builtin.amendments.arithmetic import with_operand
from tabletrace.builtin.amendments.kinds import rows_not_kinds
from tabletrace.builtin.amendments.memberships import denied_once, over_all_rows
from tabletrace.builtin.amendments.pairs import both_figures
from tabletrace.builtin.amendments.regrouping import as_a_trend, by_period_first, counted_not_grouped, side_by_side
from tabletrace.builtin.amendments.snapshots import latest_not_highest, on_one_date
from tabletrace.builtin.amendments.totals import against_the_average_total, by_the_verbs_figure
from tabletrace.builtin.grammar.candidates import Candidate

_AMENDMENTS = (
    over_all_rows,
    denied_once,
    both_figures,
    counted_not_grouped,
    rows_not_kinds,
    by_the_verbs_figure,
    against_the_average_total,
    with_operand,
    side_by_side,
    as_a_trend,
    by_period_first,
    on_one_date,
    latest_not_highest,
)


def amended(candidate: Candidate) -> Candidate:
    """The candidate itself where none fits. An amendment states what it did as an assumption."""
    return next((found for amend in _AMENDMENTS if (found := amend(candidate))), candidate)
