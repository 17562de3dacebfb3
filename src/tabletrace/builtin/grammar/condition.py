"""A condition: a predicate, the rows that it keeps, and what speaks for it."""

from dataclasses import dataclass

from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.support import Support
from tabletrace.language.periods.period import PeriodMention
from tabletrace.query.tree import Aggregate, Compare, Expression, Function, OneOf, Output, Query, Scalar, Value
from tabletrace.query.walking import columns_in
from tabletrace.tables.graph import FEW_ROWS, Mask
from tabletrace.views.attributes import Attribute, Cell, Link

MIDDLES: tuple[Function, ...] = ("average", "median")
_NOT_PLAIN = ("listed", "than row", "same", "average", "semi", "anti", "either semi")


@dataclass(frozen=True, eq=False)
class Condition:
    kind: str
    predicate: Expression
    mask: Mask
    attribute: Attribute
    support: Support
    label: Cell | None = None
    """What to call its rows, where it picks out one thing that can be set against another."""
    period: PeriodMention | None = None
    reference: "Condition | None" = None
    """The rows that it measures the others against."""
    link: Link | None = None
    """The key by which rows of another table refer to those that it keeps."""

    @classmethod
    def of(
        cls,
        scope: Scope,
        kind: str,
        predicate: Expression,
        attribute: Attribute,
        support: Support,
        label: Cell | None = None,
    ) -> "Condition":
        return cls(kind, predicate, scope.preview.mask(predicate), attribute, support, label)

    @property
    def is_plain(self) -> bool:
        """Whether each row decides it by its own cells."""
        return self.kind not in _NOT_PLAIN

    @property
    def is_all_in_the_sample(self) -> bool:
        """Whether every row that meets it is known to be held: those of a rare value, or beyond a rare threshold."""
        attribute, test = self.attribute, self.predicate
        if not self.is_plain or attribute.path or self.mask.sum() >= FEW_ROWS or len(set(columns_in(test))) > 1:
            return False
        if attribute.name in attribute.graph.stratified:
            return True
        if (
            not attribute.is_numeric
            or attribute.profile.is_defined
            or (attribute.measure and attribute.measure.unit_column)
        ):
            return False
        if isinstance(test, Compare):
            return test.left == attribute.expression and isinstance(test.right, Value)
        low, high = attribute.profile.limits
        return tests_its_cells(self) and isinstance(self.label, float) and not low <= self.label <= high


def looked_up(scope: Scope, function: Function, of: Output, where: Condition | None = None) -> Scalar:
    """A single value to compare with."""
    measure = Output(f"{function} {of.name}", Aggregate(function, of.expression))
    return Scalar(Query(scope.view.source, predicates=(where.predicate,) if where else (), measures=(measure,)))


def tests_its_cells(condition: Condition) -> bool:
    """Whether it lists values of its column, and not of a part of the cells."""
    return isinstance(condition.predicate, OneOf) and condition.predicate.subject == condition.attribute.expression
