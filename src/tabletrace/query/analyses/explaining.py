"""An analysis that asks why a figure changed."""

from collections.abc import Sequence
from dataclasses import replace

from tabletrace.query.analyses.describing import during_words, figure_name
from tabletrace.query.analyses.lowering import Lowering
from tabletrace.query.analyses.outline import Outline
from tabletrace.query.analyses.tree import Analysis, Calculation, Field
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.contributions import Change, explain_change
from tabletrace.query.metrics.contributions.explaining import RowsOf
from tabletrace.query.metrics.formulas import roots_of
from tabletrace.query.metrics.templates import Reference
from tabletrace.query.walking import find
from tabletrace.tables.table import Table


def explain(analysis: Analysis, outline: Outline, tables: Sequence[Table], rows_of: RowsOf) -> Change:
    """Raises QueryError. It runs a plan for each dimension that the figure reaches."""
    figure, reach = analysis.figures[0], Lowering(outline)
    if isinstance(figure, Calculation) or not (analysis.period and analysis.why_since) or len(analysis.by) > 1:
        raise QueryError("A change is explained for one metric, from one period to another, by one dimension.")
    metric = reach.metric(figure, list(find(analysis, Field)))
    root = roots_of(reach, metric)[0]

    def named(hole: object) -> str:
        assert isinstance(hole, Reference)
        return f"{{{{ Dimension('{reach.name(hole, root)}') }}}}"

    where = [reach.test(each).filled(named) for each in (*analysis.where, *figure.scope.where)]
    by = next((reach.name(reach.reference(replace(each, key=None)), root) for each in analysis.by), None)
    periods = analysis.period, analysis.why_since
    return explain_change(reach.declared, tables, metric, where, *periods, rows_of, analysis.direction, by)


def change_in_words(analysis: Analysis, outline: Outline, change: Change) -> str:
    assert analysis.period and analysis.why_since
    name = figure_name(analysis.figures[0], outline)
    verb = "fell" if change.after < change.before else "rose" if change.after > change.before else "went"
    before, after = (
        f"{value:,.2f}".removesuffix(".00") + "%" * (change.unit == "%") for value in (change.before, change.after)
    )
    moved = f"{name[:1].upper()}{name[1:]} {verb} from {before} {during_words(analysis.why_since)}"
    moved += f" to {after} {during_words(analysis.period)}"
    if change.finding == "explained":
        cause = change.contributions[0]
        return f"{moved}. {change.label} {cause.value} accounts for {cause.share:.0f}% of the change."
    if change.finding == "nothing_stands_out":
        return f"{moved}. No one value of the {len(change.tried)} dimensions that were tried stands out."
    return f"{moved}{', which is not what the question says' * (change.finding == 'contrary')}."
