"""The entities of a draft: each table's own key, the keys that lead to other tables, and their roles."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tabletrace.semantics.declared import MAX_MODELS, Entity
from tabletrace.semantics.drafting.naming import (
    UniqueNames,
    as_label,
    definition_of,
    key_words,
    other_names,
    row_words,
    sentences,
)
from tabletrace.semantics.headers import header
from tabletrace.semantics.model import Relationship, SemanticModel
from tabletrace.semantics.scanning import identifier
from tabletrace.semantics.spellings import key_sql
from tabletrace.tables.table import Column, Table


@dataclass(frozen=True)
class ForeignEntity:
    """A key to another table, as an entity of the table that has it."""

    entity: str
    key: Relationship
    is_default: bool
    """Whether it is the only key to that table, or the evident one of several."""


@dataclass
class TableEntities:
    entities: dict[str, Entity] = field(default_factory=dict)
    links: list[ForeignEntity] = field(default_factory=list)
    roles: dict[str, Entity] = field(default_factory=dict)
    """The primary entities of its further models."""
    columns: set[str] = field(default_factory=set)
    """Those that the entities are made of."""
    row: str = ""
    """The entity that its dimensions are named after."""


class Entities:
    """Models join on entities of one name, so a name is shared only by the two ends of a key."""

    def __init__(self, semantics: SemanticModel, dimension_names: Iterable[str], notes: list[str]) -> None:
        self._semantics, self._names, self._notes = semantics, UniqueNames(dimension_names), notes
        self.of = {name: TableEntities() for name in semantics.tables}
        self._own: dict[tuple[str, str], str] = {}
        self._models = len(semantics.tables)
        keys = list(filter(self._is_sound, semantics.relationships))
        self._folded = {(k.parent, k.references) for k in keys if k.ignores_case and not k.follows_collation}
        between: dict[tuple[str, str], list[Relationship]] = defaultdict(list)
        for key in keys:
            between[key.table, key.parent].append(key)
            self._own_key(key.parent, key.references)
        for name, model in semantics.models.items():
            if len(model.grain.key) == 1 and model.grain.kind != "series" and not self.of[name].row:
                self._own_key(name, model.grain.key[0])
        for group in between.values():
            self._link(group)
        for name, found in self.of.items():
            words = row_words(semantics.tables[name])
            found.row = found.row or self._names.fresh(words, (*words, "row"))

    def _is_sound(self, key: Relationship) -> bool:
        if key.conflicts or key.has_duplicates:
            self._notes.append(
                f"{key.table} is not joined to {key.parent}, which has several rows for one {key.references}."
            )
        return not (key.conflicts or key.has_duplicates)

    def _own_key(self, table: str, column: str) -> None:
        if (table, column) in self._own:
            return
        found, source = self.of[table], self._semantics.tables[table]
        words = key_words(column) if found.row else row_words(source)
        name = self._own[table, column] = self._names.fresh(words, (*words, "key"))
        found.entities[name] = Entity(
            type="unique" if found.row else "primary",
            expr=self._sql(table, column, identifier(column)),
            label=as_label(words) or None,
            description=definition_of(source, column).description,
        )
        found.row = found.row or name
        found.columns.add(column)

    def _sql(self, parent: str, references: str, cell: str) -> str:
        return key_sql(cell) if (parent, references) in self._folded else cell

    def _link(self, keys: Sequence[Relationship]) -> None:
        """The keys from one table to one other."""
        tables, default = self._semantics.tables, self._default(keys)
        child, parent = tables[keys[0].table], tables[keys[0].parent]
        for key in keys:
            words, name = key_words(key.column), self._own[key.parent, key.references]
            if len(keys) > 1 and (not self._is_plain(key) or name in self.of[key.table].entities):
                if self._models >= MAX_MODELS:
                    self._notes.append(f"{key.table}.{key.column} is not joined: a model has {MAX_MODELS:,} roles.")
                    continue
                name = self._role(key)
            said, label = definition_of(child, key.column), as_label(words) or as_label(row_words(parent))
            why = f"Its name and values match {key.parent}.{key.references}." if key.origin == "inferred" else None
            chosen = f"Taken as the usual role of {key.parent}." if len(keys) > 1 and key is default else None
            role = " ".join(word for word in words if word not in row_words(parent))
            self.of[key.table].entities[name] = Entity(
                expr=self._sql(key.parent, key.references, _as_its_parent(key, child, parent)),
                default=bool(chosen),
                label=label,
                synonyms=other_names(label, *said.synonyms, role if len(keys) > 1 else ""),
                description=sentences(said.description, why, chosen),
            )
            self.of[key.table].links.append(ForeignEntity(name, key, key is default))
            self.of[key.table].columns.add(key.column)

    def _role(self, key: Relationship) -> str:
        """Tables that have a key of the same name share its role."""
        words, roles = key_words(key.column), self.of[key.parent].roles
        role = Entity(
            type="primary",
            expr=self._sql(key.parent, key.references, identifier(key.references)),
            label=as_label(words) or None,
        )
        taken = self.of[key.table].entities
        if known := next((name for name, each in roles.items() if each == role and name not in taken), None):
            return known
        roles[name := self._names.fresh(words, (*words, *row_words(self._semantics.tables[key.parent])))] = role
        self._models += 1
        return name

    def _is_plain(self, key: Relationship) -> bool:
        """Whether its name says no more than the parent's does."""
        return key_words(key.column) in (key_words(key.references), row_words(self._semantics.tables[key.parent]))

    def _default(self, keys: Sequence[Relationship]) -> Relationship | None:
        declared = [key for key in keys if key.origin in ("declared", "taught")][:1]
        usual = [key for key in keys if header(" ".join(key_words(key.column))).has("usual role")]
        choices = (keys, declared, list(filter(self._is_plain, keys)), usual)
        return next((each[0] for each in choices if len(each) == 1), None)


def column_of(table: Table, name: str) -> Column:
    return next(column for column in table.columns if column.name == name)


def _as_its_parent(key: Relationship, child: Table, parent: Table) -> str:
    """SQL for the key in the type that the parent has it in."""
    types = column_of(child, key.column).type, column_of(parent, key.references).type
    cast = {("integer", "text"): "VARCHAR", ("text", "integer"): "BIGINT"}.get(types)
    return f"CAST({identifier(key.column)} AS {cast})" if cast else identifier(key.column)
