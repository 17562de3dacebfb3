"""When two queries that agree on a sample can be taken to agree on the whole table."""

from collections.abc import Hashable
from dataclasses import replace

from tabletrace.query import tree
from tabletrace.query.comparisons import CHOICE
from tabletrace.query.walking import find
from tabletrace.views.joined import JoinedView
from tabletrace.views.preview import TESTS, Preview, Values


def grounds(preview: Preview, view: JoinedView, query: tree.Query) -> Hashable:
    """What two queries must share, beside their values on a sample, to give one answer on the whole table.

    On a sample, two rankings may happen to have one winner, and no order may happen to have two rows.
    """
    counted = (view.attribute_of(a.of) for a in find(query, tree.Aggregate) if a.function == "distinct" and a.of)
    repeating = frozenset(each.expression for each in counted if each and not each.profile.unique)
    verdicts = frozenset(m.expression for m in (*query.measures, query.summary) if m and _is_a_verdict(m, query))
    figures: Values = ()
    if query.top and query.limit:
        ranked = replace(query, shows="measures") if query.measures else replace(query, columns=(query.top.by,))
        figures = preview.of(ranked)
    return repeating, verdicts, query.having, frozenset(round(f, 6) for f in figures if isinstance(f, float))


def _is_a_verdict(measure: tree.Output, query: tree.Query) -> bool:
    form = query.comparison.form if query.comparison else ""
    return isinstance(measure.expression, TESTS) or form == CHOICE or form.startswith("is ")
