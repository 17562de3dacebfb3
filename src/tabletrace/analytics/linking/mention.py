"""Some words of a question, and one thing that they may stand for.

Every choice in a reading has a cost: 0 is certain, and about 1 is a guess. The cheapest reading wins.
"""

from dataclasses import dataclass

from tabletrace.language.positions import Positions
from tabletrace.language.quantities import Quantity
from tabletrace.query.analyses.tree import Value
from tabletrace.query.periods import Period


@dataclass(frozen=True)
class Option:
    """A model, one of its dimensions or entities, or some values of a dimension."""

    model: str
    name: str = ""
    cost: float = 0.0
    values: tuple[Value, ...] = ()
    missing: tuple[str, ...] = ()
    """The stems of its name that were not said."""
    is_denied: bool = False
    """For a word such as "unpaid", which denies the value."""


@dataclass(frozen=True, eq=False)
class Mention:
    kind: str
    """`metric`, `measure`, `entity`, `dimension`, `time`, `value`, `period`, `number`, `grain`, or that of a cue."""
    positions: Positions
    cost: float = 0.0
    name: str = ""
    """Of a metric, a measure or a grain."""
    missing: tuple[str, ...] = ()
    options: tuple[Option, ...] = ()
    """For an entity, a dimension, a time or a value. Which is meant depends on the rows that the question is about."""
    period: Period | None = None
    ends: tuple[Period, ...] = ()
    """Of a period that runs from one to another, or since one."""
    quantity: Quantity | None = None
    note: str | None = None
    """How the words were taken, where that is not plain."""
    is_unclear: bool = False

    @property
    def start(self) -> int:
        return self.positions.start

    @property
    def end(self) -> int:
        return self.positions.end
