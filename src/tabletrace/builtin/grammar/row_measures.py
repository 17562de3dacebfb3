"""A row measure: a number for each row, read from one column or derived from several."""

from dataclasses import dataclass

from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.support import Support
from tabletrace.builtin.grammar.uses import support_for
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.query.tree import Expression
from tabletrace.views.attributes import Variable


@dataclass(frozen=True, eq=False)
class RowMeasure:
    field: Variable
    support: Support | None = None
    """None for a column, whose support depends on its role."""

    def support_as(self, scope: Scope, role: str, near: Positions = NOWHERE) -> Support:
        if self.support is None:
            return support_for(scope, role, self.field, near, unnamed_cost=0.3 if near else 0.6)
        return self.support.adding(f"{role}|{self.field.kind}", f"*{role}|{self.field.kind}")


def derived(
    scope: Scope, kind: str, name: str, expression: Expression, support: Support, unit: str | None = None
) -> RowMeasure:
    attributes = tuple(use.attribute for use in support.uses)
    return RowMeasure(
        Variable(name, expression, kind, attributes, kind, scope.preview.numbers(expression), unit=unit), support
    )
