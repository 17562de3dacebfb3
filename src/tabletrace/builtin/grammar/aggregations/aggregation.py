"""An aggregation: how a candidate turns its rows into an answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.row_measures import RowMeasure
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.support import Support, in_turn
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.query.tree import Query
from tabletrace.question import Operation
from tabletrace.views.attributes import Attribute

# The row sets that an aggregation can follow, as bits.
WHOLE, FILTERED, SINGLED, SEVERAL, SORTED = 1, 2, 4, 8, 16
"""Every row; rows that meet conditions; the best, first or next row; the top k rows; rows in an order."""
UNMOVED = WHOLE | FILTERED
ANY_ROWS = UNMOVED | SINGLED | SEVERAL | SORTED


@dataclass(frozen=True, eq=False)
class Aggregation:
    family: str
    shape: str
    """The family with what tells its members apart, such as the aggregate function."""
    operation: Operation
    support: Support
    query: Query
    """What it asks of all the view's rows. A candidate narrows that to its own."""
    follows: int = UNMOVED
    subject: Attribute | None = None
    """The column that the answer is read from or grouped by."""


def _kind_of_share(share: Measure) -> tuple[str, Positions]:
    return share.function, share.part.support.anchors if share.part else NOWHERE


@dataclass(frozen=True)
class Parts:
    """What the aggregations of one view are built from."""

    scope: Scope
    conditions: Sequence[Condition]
    terms: Sequence[RowMeasure]
    measures: Sequence[Measure]

    def query(self, **parts: Any) -> Query:
        return Query(self.scope.view.source, **parts)

    def likeliest_measures(self, most: int) -> list[Measure]:
        """Measures of several columns explain more words, so they are given places of their own."""
        ranked = self.scope.likeliest(self.measures)
        compound = [m for m in ranked if not m.part and len(m.support.uses) > 1]
        compound.sort(key=lambda measure: not measure.support.settles)
        simple = [m for m in ranked if not m.part and m not in compound]
        shares = in_turn([m for m in ranked if m.part], _kind_of_share)
        # A count explains no word where groups are ranked by their size.
        counts = [m for m in simple[most:] if m.function == "count"]
        return self.scope.likeliest([*simple[:most], *counts, *compound[: most // 2], *shares[: most - 2]])
