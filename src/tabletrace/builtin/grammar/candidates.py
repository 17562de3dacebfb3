"""A candidate: some rows, and what is asked of them."""

from dataclasses import dataclass
from functools import cached_property

from tabletrace.builtin.grammar.aggregations.aggregation import Aggregation
from tabletrace.builtin.grammar.grain import at_its_grain
from tabletrace.builtin.grammar.rows import Rows
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.support import Support
from tabletrace.language.positions import Positions
from tabletrace.query.tree import Query
from tabletrace.question import Operation
from tabletrace.views.preview import Values


@dataclass(eq=False)
class Candidate:
    scope: Scope
    rows: Rows
    aggregation: Aggregation

    @property
    def covered(self) -> Positions:
        return self.scope.support.covered | self.rows.support.covered | self.aggregation.support.covered

    @cached_property
    def _at_its_grain(self) -> tuple[Query, list[str], bool]:
        by_rows = self.rows.narrowing(self.aggregation.query)
        query, notes = at_its_grain(self.scope, self.rows, self.aggregation, by_rows)
        return query, notes, query is by_rows

    @property
    def query(self) -> Query:
        return self._at_its_grain[0]

    @property
    def notes_on_grain(self) -> list[str]:
        return self._at_its_grain[1]

    @cached_property
    def support(self) -> Support:
        return self.scope.support.joined(self.rows.support).joined(self.aggregation.support)

    @cached_property
    def values(self) -> Values:
        """The answer on the rows that the planner holds; only DuckDB's answer is ever returned."""
        top = (self.query.start or self.query).top
        if (self._at_its_grain[2] and not (top and top.cuts_ties)) or self.rows.stands_in:
            return self.scope.preview.values(self.aggregation.query, self.rows.indexes, self.rows.memo)
        return self.scope.preview.of(self.query)

    @property
    def operation(self) -> Operation:
        picks = (
            self.rows.move
            and self.rows.move.top_n
            and self.rows.move.top_n.limit
            and self.aggregation.operation == "lookup"
        )
        return "extremum" if picks else self.aggregation.operation
