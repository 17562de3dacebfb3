"""The keys along which a rule on one table confines others."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from pydantic import BaseModel, ConfigDict

from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.defining import defined_tables, models_by_table
from tabletrace.query.metrics.lookups import lookup_of, table_of
from tabletrace.query.metrics.reach import Reach
from tabletrace.query.metrics.templates import Subquery, template
from tabletrace.query.metrics.writing import find_table
from tabletrace.semantics.declared import DeclaredModel, Dimension, Entity, Measure, Model
from tabletrace.semantics.relationships import is_named
from tabletrace.semantics.resolving import semantic_model
from tabletrace.tables.table import Table


class Link(BaseModel):
    """A key from each row of a table to its parent. An end that is not one column holds its SQL, and leads nowhere."""

    model_config = ConfigDict(frozen=True)

    table: str
    column: str
    parent: str
    references: str
    ignores_case: bool = False

    @property
    def ends(self) -> tuple[str, ...]:
        return self.table, self.column.casefold(), self.parent, self.references.casefold()


def distinct(links: Iterable[Link]) -> list[Link]:
    """The first of those with the same ends, and none from a table to itself."""
    found: dict[tuple[str, ...], Link] = {}
    for link in links:
        if link.table != link.parent:
            found.setdefault(link.ends, link)
    return list(found.values())


def declared_links(model: DeclaredModel, tables: Sequence[Table]) -> Iterator[Link]:
    """Those of the model's entities and subqueries, and of the tables' own definitions. It reads no cells."""
    reach, homes = Reach(model), models_by_table(model, tables)
    for name, table in homes.items():
        for [hop] in (path for path in reach.paths(name) if len(path) == 1 and path[0].model in homes):
            column, references = (_key(model.models[each], hop.entity) for each in (name, hop.model))
            yield Link(table=table.name, column=column, parent=homes[hop.model].name, references=references)
        yield from _looked_up(model.models[name], table, tables)
    for table in tables:
        for key in table.definitions.keys:
            for parent in (each for each in tables if is_named(each, key.table)):
                yield Link(table=table.name, column=key.column, parent=parent.name, references=key.references)


def present_links(model: DeclaredModel, tables: Sequence[Table]) -> list[Link]:
    """The declared ones, and those that the planners infer. The tables must be open.

    A table with declared measures has only its declared keys: without one it is closed, which is safer than a guess.
    """
    measured = measured_tables(model, tables)
    found = [
        Link(**each.model_dump(include=set(Link.model_fields)))
        for each in semantic_model(defined_tables(model, tables)).relationships
        if each.origin != "inferred" or each.table not in measured
    ]
    return distinct([*found, *declared_links(model, tables)])


def measured_tables(model: DeclaredModel, tables: Sequence[Table]) -> set[str]:
    return {table.name for name, table in models_by_table(model, tables).items() if model.models[name].measures}


def default_roles(model: DeclaredModel, tables: Sequence[Table]) -> set[tuple[str, str]]:
    """The table and the column, in lower case, of each entity that is marked as the default."""
    return {
        (table.name, _key(model.models[name], entity).casefold())
        for name, table in models_by_table(model, tables).items()
        for entity, declared in model.models[name].entities.items()
        if declared.default
    }


def _column(sql: str) -> str:
    return template(sql).name or sql


def _key(model: Model, entity: str) -> str:
    return _column(expr) if (expr := model.entities[entity].expr) else entity


def _looked_up(model: Model, table: Table, tables: Sequence[Table]) -> Iterator[Link]:
    """A subquery that reads one row is a key. One that aggregates reads children, which are confined themselves."""
    parts: tuple[Entity | Dimension | Measure, ...] = (
        *model.entities.values(),
        *model.dimensions.values(),
        *model.measures.values(),
    )
    for sql in (*(part.expr for part in parts if part.expr), *model.filter):
        with suppress(QueryError):
            for hole in (each for each in template(sql).holes if isinstance(each, Subquery)):
                parent = find_table(tables, table_of(hole.sql))
                lookup = lookup_of(hole.sql, tuple(column.name.casefold() for column in parent.columns))
                if lookup.keys and not lookup.aggregate:
                    column, references = (", ".join(map(_column, end)) for end in zip(*lookup.keys, strict=True))
                    yield Link(table=table.name, column=column, parent=parent.name, references=references)
