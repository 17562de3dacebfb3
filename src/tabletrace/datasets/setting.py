"""What a question on a dataset has besides the tables that its words name."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tabletrace.semantics.declared import DeclaredModel
from tabletrace.tables.table import Table


@dataclass(frozen=True)
class InDataset:
    model: DeclaredModel
    doubt: str | None = None
    """Why the named tables may be the wrong ones."""
    beside: Sequence[Table] = ()
    """Further tables that its metrics reach. Only an analysis reads them, so no prompt grows with them."""
    hidden_names: Collection[str] = ()
    """What a token's tables and model lack. No planner is told them."""
