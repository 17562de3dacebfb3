"""What a source says of its own tables."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

import sqlalchemy as sa

from tabletrace.sources.dialects.dialect import Dialect
from tabletrace.sources.errors import SourceError
from tabletrace.tables.table import Note

ForeignKey = tuple[str, str, str, str]
"""A column, then the schema ('' for the default one), the table and the column that it refers to."""

# A type that SQLAlchemy does not know is of no concern, since types are taken from the rows' own description.
warnings.filterwarnings("ignore", "Did not recognize type", sa.exc.SAWarning)


@dataclass(frozen=True)
class Selection:
    """What to import: a table, or else a query."""

    table: str | None = None
    schema: str | None = None
    query: str | None = None


@dataclass(frozen=True)
class Declaration:
    selection: Selection
    """With a table's name as the source spells it, and no schema if it is the default one."""
    query: str
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    comment: str | None = None
    column_comments: dict[str, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    key: list[str] = field(default_factory=list)
    """The columns of a table's primary key."""
    mark: str = '"'
    """What the source quotes a name with."""

    def quoted(self, name: str) -> str:
        return self.mark + name.replace(self.mark, self.mark * 2) + self.mark

    def reading(self, columns: Sequence[str] | None) -> str:
        """A query for some columns of its table, or for all."""
        name = ".".join(self.quoted(part) for part in (self.selection.schema, self.selection.table) if part)
        return f"SELECT {', '.join(map(self.quoted, columns)) if columns else '*'} FROM {name}"


def list_tables(inspector: sa.Inspector, schema: str | None) -> dict[str, Literal["table", "view"]]:
    if schema is not None and schema not in inspector.get_schema_names():
        raise SourceError("source_table_missing", f"The source has no schema '{schema}'.")
    if schema is None and inspector.dialect.name == "trino" and not inspector.default_schema_name:
        raise SourceError("source_table_missing", "Name a `schema`, since the source's URL has none after its catalog.")
    tables, views = [*inspector.get_table_names(schema)], [*inspector.get_view_names(schema)]
    if inspector.dialect.name == "postgresql":
        tables += inspector.get_foreign_table_names(schema)  # type: ignore[attr-defined]
        views += inspector.get_materialized_view_names(schema)
    return {name: "view" if name in views else "table" for name in sorted(tables + views)}


def readable_tables(dialect: Dialect, schema: str | None) -> list[str]:
    """Those of which the account may read some column."""
    names = list_tables(sa.inspect(dialect.connection), schema)
    return [name for name in names if dialect.granted(schema, name) != []]


def declare_table(dialect: Dialect, inspector: sa.Inspector, table: str, schema: str | None) -> Declaration:
    default = inspector.default_schema_name or "main"
    schema = None if schema == default else schema
    known = list_tables(inspector, schema)
    name = _as_spelled(table, known)
    if name not in known:
        raise SourceError("source_table_missing", f"The source has no table '{table}' in '{schema or default}'.")
    if (granted := dialect.granted(schema, name)) == []:
        raise SourceError("source_query_failed", f"The account has no permission to read any column of '{name}'.")
    mark = "`" if inspector.dialect.name == "mysql" else '"'
    declared = Declaration(Selection(name, schema), "", mark=mark)
    # MySQL describes a table only to an account that may read all of it.
    if not (granted and inspector.dialect.name == "mysql"):
        declared = _described(declared, inspector, known)
    if granted:
        message = "Left out the columns that the source's account may not read."
        key = declared.key if set(declared.key) <= set(granted) else []
        declared = replace(
            declared, key=key, notes=[*declared.notes, Note(code="columns_not_granted", message=message)]
        )
    # Row order has meaning in a plan ("the first", "the next"), so it must not change between refreshes.
    order = f" ORDER BY {', '.join(map(declared.quoted, declared.key))}" if declared.key else ""
    return replace(declared, query=declared.reading(granted) + order)


def _described(
    declared: Declaration, inspector: sa.Inspector, known: dict[str, Literal["table", "view"]]
) -> Declaration:
    name, schema, default = declared.selection.table or "", declared.selection.schema, inspector.default_schema_name
    keys: list[ForeignKey] = []
    notes = []
    for key in inspector.get_foreign_keys(name, schema) if known[name] == "table" else ():
        columns, parent = key["constrained_columns"], key["referred_table"]
        place = "" if key["referred_schema"] in (None, default or "main") else key["referred_schema"] or ""
        if len(columns) == len(key["referred_columns"]) == 1:
            parent = _as_spelled(parent, known) if place == (schema or "") else parent
            keys.append((columns[0], place, parent, key["referred_columns"][0]))
        else:
            message = f"The foreign key from {', '.join(columns)} to {parent} was left out: a key has one column."
            notes.append(Note(code="foreign_key_skipped", message=message))

    comment = None
    with suppress(NotImplementedError):
        comment = inspector.get_table_comment(name, schema)["text"] if known[name] == "table" else None
    comments = {each["name"]: text for each in inspector.get_columns(name, schema) if (text := each.get("comment"))}

    primary = inspector.get_pk_constraint(name, schema)["constrained_columns"]
    return replace(declared, foreign_keys=keys, comment=comment, column_comments=comments, notes=notes, key=primary)


def _as_spelled(name: str, known: dict[str, Literal["table", "view"]]) -> str:
    alike = [each for each in known if each.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name
