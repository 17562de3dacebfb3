"""SQL that reads a live table's rows and cells as an import would have stored them."""

from collections.abc import Iterable
from dataclasses import replace

from tabletrace.plans.live.casts import literal
from tabletrace.plans.live.dialect import NUMERIC, Dialect, Sql, filled
from tabletrace.plans.live.padding import are_tidy, keeps_among, trimmed
from tabletrace.plans.live.postgresql import POSTGRESQL
from tabletrace.plans.live.statements import expression
from tabletrace.plans.live.trino import TRINO
from tabletrace.tables.live import CELL, Among, AnyOf, Blank, Condition, LiveColumn, LiveEngine, LiveTable

DIALECTS: dict[LiveEngine, Dialect] = {"postgresql": POSTGRESQL, "trino": TRINO}


def reading(dialect: Dialect, column: LiveColumn, qualifier: str = "", sql: str = CELL) -> Sql:
    """A cell, or an expression of it."""
    if sql != CELL:
        return expression(dialect, sql, {CELL: reading(dialect, column, qualifier)})
    kind, template = dialect.types.get(column.type, dialect.types[""])
    cell = Sql(filled(template, Sql(qualifier + dialect.quoted(column.name), kind)), kind)
    if column.has_own_collation:
        cell = Sql(f"({dialect.write('in order', kind, cell).text})", kind)
    if not column.is_cleaned:
        return cell
    cleaning = "cleaned text" if kind == "text" else "cleaned decimal" if kind in NUMERIC else "cleaned time"
    return dialect.write(cleaning, kind, cell)


def as_stored(dialect: Dialect, column: LiveColumn, qualifier: str = "") -> Sql:
    """A cell for a statement, which trims text only where that can matter."""
    cell = reading(dialect, column, qualifier)
    may_be_padded = cell.kind == "text" and not column.is_cleaned and column.type != "uuid"
    return replace(cell, kind="stored text") if may_be_padded else cell


def shown(dialect: Dialect, cell: Sql) -> str:
    """For a result, in which an instant is in UTC."""
    return dialect.write("in UTC", "timestamp", cell).text if cell.kind == "instant" else cell.text


def among(dialect: Dialect, cell: Sql, values: Iterable[str]) -> str:
    listed = ", ".join(found.text for value in values if (found := literal(dialect, value, cell.kind)))
    return f"{cell.atom} IN ({listed})" if listed else "FALSE"


def rows_of(table: LiveTable, *, is_fenced: bool = False) -> str:
    """What follows FROM. A fence keeps the source from computing anything of a row before it has met the conditions."""
    dialect = DIALECTS[table.engine]
    if not table.conditions:
        return _name(dialect, table)
    columns = ", ".join(dialect.quoted(column.name) for column in table.columns)
    fence = f" LIMIT {2**62}" * is_fenced
    return f"(SELECT {columns} FROM {_name(dialect, table)} AS t0 WHERE {_all(dialect, table, 0)}{fence}) AS confined"


def _name(dialect: Dialect, table: LiveTable) -> str:
    return ".".join(map(dialect.quoted, table.path))


def _all(dialect: Dialect, table: LiveTable, depth: int) -> str:
    return " AND ".join(_test(dialect, condition, depth) for condition in table.conditions) or "TRUE"


def _test(dialect: Dialect, condition: Condition, depth: int) -> str:
    """Columns are qualified, or one that a parent has lost would silently be taken from its child."""
    if isinstance(condition, AnyOf):
        return f"({' OR '.join(_test(dialect, each, depth) for each in condition.conditions) or 'FALSE'})"
    if isinstance(condition, Blank):
        return f"{reading(dialect, condition.column, f't{depth}.').atom} IS {'NOT ' * (not condition.is_blank)}NULL"
    cell = reading(dialect, condition.column, f"t{depth}.", condition.sql)
    if isinstance(condition, Among):
        stored, values = as_stored(dialect, condition.column, f"t{depth}."), list(map(dialect.string, condition.values))
        is_plain = condition.sql == CELL and stored.kind == "stored text" and "\0" not in "".join(condition.values)
        if is_plain and values and are_tidy(values):
            return keeps_among(dialect, trimmed(dialect, stored), values)
        return among(dialect, cell, condition.values)
    parent, key = condition.parent, reading(dialect, condition.references, f"t{depth + 1}.", condition.key_sql)
    keys, test = f"SELECT {key.text} FROM {_name(dialect, parent)} AS t{depth + 1}", _all(dialect, parent, depth + 1)
    if condition.references.is_unique and not condition.references.is_cleaned and condition.key_sql == CELL:
        return f"{cell.atom} IN ({keys} WHERE {test})"
    return f"{cell.atom} IN ({keys} GROUP BY 1 HAVING bool_and(coalesce({test}, FALSE)))"
