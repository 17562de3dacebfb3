"""What a source says of its own tables."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import sqlalchemy as sa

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


def list_tables(inspector: sa.Inspector, schema: str | None) -> dict[str, Literal["table", "view"]]:
    if schema is not None and schema not in inspector.get_schema_names():
        raise SourceError("source_table_missing", f"The source has no schema '{schema}'.")
    tables, views = [*inspector.get_table_names(schema)], [*inspector.get_view_names(schema)]
    if inspector.dialect.name == "postgresql":
        tables += inspector.get_foreign_table_names(schema)  # type: ignore[attr-defined]
        views += inspector.get_materialized_view_names(schema)
    return {name: "view" if name in views else "table" for name in sorted(tables + views)}


def declare_table(inspector: sa.Inspector, table: str, schema: str | None) -> Declaration:
    default = inspector.default_schema_name or "main"
    schema = None if schema == default else schema
    known = list_tables(inspector, schema)
    name = _as_spelled(table, known)
    if name not in known:
        raise SourceError("source_table_missing", f"The source has no table '{table}' in '{schema or default}'.")

    keys: list[ForeignKey] = []
    notes = []
    for key in inspector.get_foreign_keys(name, schema) if known[name] == "table" else ():
        columns, parent = key["constrained_columns"], key["referred_table"]
        place = "" if key["referred_schema"] in (None, default) else key["referred_schema"] or ""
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

    mark = "`" if inspector.dialect.name == "mysql" else '"'

    def quoted(part: str) -> str:
        return mark + part.replace(mark, mark * 2) + mark

    query = f"SELECT * FROM {'.'.join(quoted(part) for part in (schema, name) if part)}"
    # Row order has meaning in a plan ("the first", "the next"), so it must not change between refreshes.
    if primary := inspector.get_pk_constraint(name, schema)["constrained_columns"]:
        query += f" ORDER BY {', '.join(map(quoted, primary))}"
    return Declaration(Selection(name, schema), query, keys, comment, comments, notes)


def _as_spelled(name: str, known: dict[str, Literal["table", "view"]]) -> str:
    alike = [each for each in known if each.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name
