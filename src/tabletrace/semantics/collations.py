"""What follows from the collations of imported columns: which keys match, and which cells are one value."""

from tabletrace.semantics.model import DimensionColumn, TableModel
from tabletrace.semantics.scanning import ScannedColumn, columns_of, connected, data_rows
from tabletrace.semantics.spellings import MOST_LISTED, preference_sql, spelling_key
from tabletrace.tables.collation import Collation
from tabletrace.tables.database import Connection
from tabletrace.tables.table import Column, Table


def key_collation(child: Column, parent: Column) -> Collation | None:
    """The parent's decides, as it does for a foreign key, since under it the parent's keys are unique."""
    if parent.collation is None or child.type != "text":
        return None
    is_alike = child.collation and child.collation.ignores_case == parent.collation.ignores_case
    return parent.collation.shared_with(child.collation if is_alike else None)


def with_collated_spellings(model: TableModel, table: Table) -> TableModel:
    """Cells that are equal in the source are one value, even in a column that looks like case-sensitive codes."""
    columns = [column for column in columns_of(table) if column.profile.collation and column.is_label]
    if not columns:
        return model
    dimensions = {dimension.column: dimension for dimension in model.dimensions}
    with connected([table]) as connection:
        for column in columns:
            if groups := _equal_cells(connection, table, column):
                dimensions[column.name] = _merged(model.dimension(column.name), column.name, groups)
    return model.model_copy(update={"dimensions": list(dimensions.values())})


def _equal_cells(connection: Connection, table: Table, column: ScannedColumn) -> list[list[str]]:
    """Each value that has several spellings, with the usual one first."""
    assert column.profile.collation
    groups = connection.execute(
        f"SELECT list(v ORDER BY {preference_sql('v', 'n')}) AS cells "
        f"FROM (SELECT {column.sql} AS v, count(*) AS n {data_rows(table)} GROUP BY 1) "
        f"GROUP BY {column.profile.collation.key_sql('v')} HAVING count(v) > 1 "
        f"ORDER BY sum(n) DESC, cells LIMIT {MOST_LISTED + 1}"
    )
    return [cells for (cells,) in groups.fetchall()]


def _merged(known: DimensionColumn | None, name: str, groups: list[list[str]]) -> DimensionColumn:
    spellings: dict[str, str] = {}
    declared: dict[str, str] = {}
    for cells in groups[:MOST_LISTED]:
        keys = dict.fromkeys(map(spelling_key, cells), cells[0])
        (declared if len(keys) > 1 else spellings).update(keys)
    spellings |= known.spellings if known else {}
    is_partial = len(groups) > MOST_LISTED or bool(known and known.is_partial)
    return DimensionColumn(
        origin="catalogue", column=name, spellings=spellings | declared, declared=declared, is_partial=is_partial
    )
