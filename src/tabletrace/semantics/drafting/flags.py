"""Flags that mark rows which nobody means to count, such as `is_deleted` and `is_test`."""

from dataclasses import dataclass

from tabletrace.semantics.drafting.naming import in_singular, row_words, words_of
from tabletrace.semantics.headers import phrases
from tabletrace.semantics.scanning import ScannedColumn
from tabletrace.tables.table import Table


@dataclass(frozen=True)
class Flag:
    column: str
    test: str
    """The condition that a row which counts meets, with `{}` for the flag."""

    def filter(self, dimension: str) -> str:
        return self.test.format(f"{{{{ Dimension('{dimension}') }}}}")


def flag_of(table: Table, column: ScannedColumn) -> Flag | None:
    """`is_test` and `test_order` in a table of orders are flags. `test_passed` is not, nor one that most rows have."""
    words, profile = in_singular(words_of(column.name)), column.profile
    telling = [word for word in words if word not in phrases("flag word")]
    if len(telling) > 1:
        telling = [word for word in telling if word not in row_words(table)]
    if len(telling) != 1 or telling[0] not in phrases("excluded row") or telling[0] in row_words(table):
        return None
    is_usually_set = column.is_date or "".join(profile.examples[:1]).lower() in phrases("true cell")
    if is_usually_set and 2 * column.filled > column.rows:
        return None
    if profile.type == "boolean":
        return Flag(column.name, "NOT coalesce({}, false)")
    if profile.type == "integer" and 0 <= column.bounds[0] <= column.bounds[1] <= 1:
        return Flag(column.name, "coalesce({}, 0) = 0")
    return Flag(column.name, "{} IS NULL") if column.is_date and telling[0].endswith("ed") else None
