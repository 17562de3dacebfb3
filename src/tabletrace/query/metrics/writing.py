"""The plan of a metric query while it is being written."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from tabletrace.plans.compiler import MAX_STEPS
from tabletrace.plans.errors import unknown
from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Step
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.reach import Reach
from tabletrace.query.metrics.templates import Reference
from tabletrace.tables.table import Table

_PIECES = re.compile(r"""'[^']*'|"[^"]*"|[()]""")


def find_table(tables: Sequence[Table], name: str) -> Table:
    """By its name or id. One that was named after its schema too, as `shop.orders`, is also found as `orders`."""
    wanted = name.casefold()
    found = [table for table in tables if wanted in (table.name.casefold(), table.id.casefold())]
    found = found or [table for table in tables if table.name.casefold().rpartition(".")[2] == wanted]
    if len(found) > 1:
        raise QueryError(f"several tables are called {name}")
    if not found:
        raise QueryError(unknown("table", name, (table.name for table in tables)).message)
    return found[0]


def column_sql(sql: str, name: str) -> str:
    """An item of a `select`, or a key of a `group`."""
    return name if sql == quoted(name) else f"{unbracketed(sql)} AS {quoted(name)}"


def unbracketed(sql: str) -> str:
    """Drops the brackets that only keep SQL apart from an operator beside it."""
    if not sql.startswith("("):
        return sql
    depths = accumulate((piece == "(") - (piece == ")") for piece in _PIECES.findall(sql[:-1]))
    return sql[1:-1] if all(depths) else sql


class ColumnNames:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {name.casefold() for name in taken}

    def fresh(self, wanted: str) -> str:
        name, number = wanted, 1
        while name.casefold() in self._taken:
            number += 1
            name = f"{wanted} {number}"
        self._taken.add(name.casefold())
        return name


@dataclass
class Writer:
    reach: Reach
    tables: Sequence[Table]
    grouped: Callable[["Writer", str, Reference], str]
    """Adds the steps for a metric of each of an entity, and gives their state: the entity, and then the metric."""
    steps: list[Step] = field(default_factory=list)
    read: dict[str, Table] = field(default_factory=dict)
    open_metrics: list[str] = field(default_factory=list)
    """The metrics being written out, outermost first."""
    _asked: int = 0
    _states: dict[tuple[str, str], str] = field(default_factory=dict)

    def table(self, name: str) -> Table:
        table = find_table(self.tables, name)
        return self.read.setdefault(table.name, table)

    def add(self, step: Step, source: str) -> str:
        """The state after the step. One that is already there is not written twice."""
        key = (source, repr(step))
        if key not in self._states:
            follows = bool(self.steps) and source == f"s{len(self.steps)}"
            self.steps.append(step if follows else step.model_copy(update={"source": source}))
            self._states[key] = f"s{len(self.steps)}"
        self._asked += 1
        if len(self.steps) > MAX_STEPS or self._asked > 10 * MAX_STEPS:
            raise QueryError(f"the query needs more than {MAX_STEPS} steps; ask for fewer metrics at once")
        return self._states[key]
