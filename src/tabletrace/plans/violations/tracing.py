"""Finding what another cell holds, such as the date or the currency, in the table rows behind a value."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from tabletrace.plans.connection import Connection
from tabletrace.plans.relation import Relation
from tabletrace.plans.terms import NUMBERS, Binding, CheckedExpression, Source, SourceColumn
from tabletrace.tables.table import ROW, value_field


@dataclass(frozen=True)
class Trait:
    """Something about a row of a table, worked out from some of its columns."""

    columns: Sequence[str]
    sql: Callable[[Sequence[str]], str] = lambda cells: f"hash({', '.join(cells)})"


@dataclass(frozen=True)
class Traced:
    """A state's rows, each with the lowest and the highest trait among the table rows that its value comes from."""

    rows: str
    """What follows FROM."""
    low: str
    high: str
    relations: tuple[Relation, ...]


@dataclass(frozen=True)
class Use:
    """An aggregate, a window or a ranking that brings the values of several rows together."""

    function: str
    term: CheckedExpression
    relation: Relation
    """The step."""
    keys: Sequence[str] = ()
    only: CheckedExpression | None = None

    @property
    def counted(self) -> str:
        """The condition on the rows that have a part in the result."""
        is_summed = self.function == "sum" and self.term.type in NUMBERS
        test = f"{self.term.within(Binding.SUM)} {'<> 0' if is_summed else 'IS NOT NULL'}"
        return f"{test} AND {self.only.within(Binding.AND)}" if self.only else test


def uses_in(relation: Relation) -> Iterator[Use]:
    keys = [key.sql for key in relation.grouping.keys] if relation.grouping else []
    for call in relation.calls:
        compared = call.arguments[-1:] if call.name.startswith("arg_") else call.arguments[:1]
        for term in [call.ranked_by] if call.ranked_by else compared:
            name = "rank" if call.ranked_by else f"{'distinct ' * call.distinct}{call.name.removeprefix('arg_')}"
            yield Use(name, term, relation, [*keys, *call.partition], call.only)
    if relation.ranked_by:
        yield Use("rank", relation.ranked_by, relation, [term.sql for term in relation.partition])


def traced(
    connection: Connection, use: Use, column: SourceColumn, trait: Trait, through: Collection[str] = ()
) -> list[Traced]:
    """One for each way in which the use's values may come from the column, through earlier aggregates too."""
    step, before = use.relation, use.relation.inputs[0]
    names = before.names()
    id, low, high = (names.fresh(f"{step.name} traced {part}") for part in ("row", "low", "high"))
    for origin in (origin for origin in before.origins if origin.id in use.term.grain):
        if origin.parent is column.source:
            if cells := _at_hand(before, column.source, trait.columns, origin.id):
                return [Traced(before.name, trait.sql(cells), trait.sql(cells), step.inputs)]
            table = column.source.table
            places = {each.name: value_field(index) for index, each in enumerate(table.columns)}
            if origin.cells:
                carried = dict(zip((each.name for each in table.columns), origin.cells, strict=True))
                value = trait.sql([carried[name] for name in trait.columns])
                return [Traced(before.name, value, value, step.inputs)]
            value = trait.sql([places[name] for name in trait.columns])
            stored = f"SELECT {ROW} AS {id}, {value} AS {low} FROM {connection.table_name(table)}"
            return [Traced(f"{before.name} JOIN ({stored}) ON {id} = {origin.id}", low, low, step.inputs)]
        if isinstance(groups := origin.parent, Relation) and groups.grouping:
            earlier = [each for each in uses_in(groups) if column in each.term.sources and each.function != "count"]
            if not earlier or any(each.function not in through for each in earlier):
                continue
            copies = [names.fresh(f"{step.name} traced key") for _ in groups.grouping.keys]
            keys = list(zip(groups.grouping.keys, copies, strict=True))
            same = " AND ".join(f"{key.name} IS NOT DISTINCT FROM {copy}" for key, copy in keys) or "TRUE"
            found = []
            for each in earlier:
                for inner in traced(connection, each, column, trait, through):
                    outputs = "".join(f"{key.sql} AS {copy}, " for key, copy in keys)
                    ends = f"SELECT {outputs}min({inner.low}) AS {low}, max({inner.high}) AS {high} FROM {inner.rows}"
                    ends += f" WHERE {each.counted}{_group_by([key.sql for key, _ in keys])}"
                    rows = f"SELECT {groups.row} AS {id}, {low}, {high} FROM {groups.name} JOIN ({ends}) ON {same}"
                    read = (*step.inputs, groups, *inner.relations)
                    found.append(Traced(f"{before.name} JOIN ({rows}) ON {id} = {origin.id}", low, high, read))
            return found
    return []


def _at_hand(relation: Relation, source: Source, names: Sequence[str], row: str) -> list[str] | None:
    """The columns, where the state still has them as the table does."""
    terms = [field.term for name in names if (field := relation.find(name))]
    as_stored = [
        term.sql
        for term, name in zip(terms, names, strict=False)
        if term.column and term.column.source is source and term.column.profile.name == name
        if term.is_cell and term.grain == {row} and not term.respelt
    ]
    return as_stored if len(as_stored) == len(names) else None


def _group_by(keys: Sequence[str]) -> str:
    return f" GROUP BY {', '.join(keys)}" if keys else ""


def in_some_group(connection: Connection, use: Use, rows: Traced, having: str, *more_keys: str) -> bool:
    """Whether the rows that the use brings together meet a condition in any of its groups."""
    groups = f"FROM {rows.rows} WHERE {use.counted}{_group_by([*use.keys, *more_keys])}"
    return bool(connection.select(f"SELECT 1 {groups} HAVING {having} LIMIT 1", *rows.relations))


def mixes(connection: Connection, use: Use, column: SourceColumn, trait: Trait, through: Collection[str] = ()) -> bool:
    """Whether it brings together rows that differ in the trait."""
    ways = traced(connection, use, column, trait, through)
    differ = "count(*) > 1 AND min({0.low}) <> max({0.high})"
    return bool(ways) and all(in_some_group(connection, use, rows, differ.format(rows)) for rows in ways)


def meets_twice(connection: Connection, use: Use, column: SourceColumn, trait: Trait) -> bool:
    """Whether it brings together two rows that have the same trait."""
    ways = traced(connection, use, column, trait)
    twice = "count({0.low}) > count(DISTINCT {0.low})"
    return any(in_some_group(connection, use, rows, twice.format(rows)) for rows in ways)
