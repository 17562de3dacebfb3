"""The dimensions by which a change is broken down."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tabletrace.plans.errors import shown
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.contributions.quotients import columns_read
from tabletrace.query.metrics.defining import column_named, spoken
from tabletrace.query.metrics.reach import Item, Reach, Root
from tabletrace.query.metrics.templates import Reference, reference_to
from tabletrace.query.metrics.writing import find_table
from tabletrace.semantics.headers import header
from tabletrace.tables.table import Table

MAX_DIMENSIONS = 60
MAX_VALUES = 10_000


@dataclass(frozen=True)
class Candidate:
    name: str
    """As a query groups by it."""
    label: str
    columns: frozenset[tuple[str, str]]
    """What it is made of, as in `Quotient.columns`."""
    obscurity: tuple[bool, bool, int, bool]
    """Of dimensions that split the rows alike, the lowest is named: a name before a code, and a near one first."""


def candidates(reach: Reach, roots: Sequence[Root], tables: Sequence[Table]) -> list[Candidate]:
    """Those that all the roots reach, the nearest first. Keys, times and columns of one value are not among them."""
    found: dict[tuple[Item, ...], Candidate] = {}
    for root in roots:
        for links, item in reach.items(root.model):
            if item.kind == "dimension" and (items := _on_each(reach, Reference((*links, item.name)), roots)):
                for candidate in () if items in found else _candidate(reach, root, links, item, tables):
                    found[items] = candidate
    return sorted(found.values(), key=lambda each: each.obscurity[2:])


def named(reach: Reach, roots: Sequence[Root], name: str) -> Candidate:
    """Raises QueryError unless it is a dimension or an entity that all the roots reach."""
    reference = reach.settled(reference_to(name), roots)
    item, *_ = (reach.item(reference, root) for root in roots)
    if item.grain:
        raise QueryError(f"A change from one period to another cannot be shared out by the time {shown(name)}.")
    model = reach.declared.models[item.path[-1].model if item.path else roots[0].model]
    said = model.entities[item.name] if item.kind == "entity" else model.dimensions[item.name]
    return Candidate(str(reference), said.label or spoken(item.name), frozenset(), (False, False, 0, False))


def _on_each(reach: Reach, reference: Reference, roots: Sequence[Root]) -> tuple[Item, ...]:
    try:
        settled = reach.settled(reference, roots)
        return tuple(reach.item(settled, root) for root in roots)
    except QueryError:
        return ()


def _candidate(
    reach: Reach, root: Root, links: tuple[str, ...], item: Item, tables: Sequence[Table]
) -> Iterator[Candidate]:
    home = item.path[-1].model if item.path else root.model
    model, said = reach.declared.models[home], header(item.name)
    dimension = model.dimensions[item.name]
    if dimension.grain or (said.subject and said.only("calendar", "year", "fiscal")):
        return
    try:
        column = column_named(find_table(tables, model.table or home), item.name, dimension.expr)
    except QueryError:
        return
    if column and column.distinct_count + bool(column.null_count) < 2:
        return
    label = dimension.label or spoken(item.name)
    ways = [path for path in reach.paths(root.model) if path and _table(reach, path[-1].model) == _table(reach, home)]
    if item.path and any(path != item.path and len(path) <= len(item.path) for path in ways):
        label += f" ({', '.join(spoken(hop.entity) for hop in item.path)})"
    is_code = said.is_identifier or said.has("contact", "token") or "email" in said.words
    is_flag = bool(column and column.type != "text")
    obscurity = (is_flag, is_code, len(item.path), not reach.is_default(root.model, item.path))
    yield Candidate(
        "__".join((*links, item.name)), label, frozenset(columns_read(home, item.name, dimension.expr)), obscurity
    )


def _table(reach: Reach, model: str) -> str:
    return reach.declared.models[model].table or model
