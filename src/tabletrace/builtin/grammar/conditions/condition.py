"""A condition: the rows that it keeps, the SQL that keeps them, and what speaks for it."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tabletrace.builtin.grammar.support import Support
from tabletrace.language.periods.period import Period
from tabletrace.tables.graph import Mask
from tabletrace.views.fields import Attribute, Value
from tabletrace.views.joined import JoinedView

COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq, ">": operator.gt, "<": operator.lt, ">=": operator.ge, "<=": operator.le,
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Lookup:
    """A single value that a condition compares with, computed by steps of its own."""

    aggregate: str
    name: str
    where: "Condition | None" = None


@dataclass(frozen=True, eq=False)
class Relation:
    """Rows that have, or lack, a matching row in a table that refers to theirs."""

    view: JoinedView
    child: Attribute
    parent: Attribute
    where: "tuple[Condition, ...]"
    kind: str


@dataclass(frozen=True, eq=False)
class Condition:
    kind: str
    sql: str
    mask: Mask
    attribute: Attribute
    support: Support
    label: Value | None = None
    """What to call its rows, where it picks out one thing that can be set against another."""
    period: Period | None = None
    lookup: Lookup | None = None
    relation: Relation | None = None

    @property
    def is_plain(self) -> bool:
        return not (self.lookup or self.relation)
