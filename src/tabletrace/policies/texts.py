"""Finds which texts are cells of a table. Apart from copying, this is all that policies read of a table's rows."""

from collections import defaultdict
from collections.abc import Callable, Collection

from tabletrace.semantics.scanning import connected, data_rows
from tabletrace.semantics.spellings import key_sql, spelling_key
from tabletrace.tables.database import literal
from tabletrace.tables.table import Table

_SEPARATOR = "\x1f"


def texts_by_column(table: Table, texts: Collection[str], names: Collection[str] | None = None) -> dict[str, set[str]]:
    """Those that each of the columns holds, or each with text, in any spelling that a filter would match."""
    places = [i for i, c in enumerate(table.columns) if (c.type == "text" if names is None else c.name in names)]
    if not texts or not places:
        return {}
    found: dict[str, set[str]] = {}
    spelt = _by_key(texts, spelling_key)
    with connected([table]) as connection:
        for place in places:
            column = table.columns[place]
            ways = [(key_sql("cell"), spelt)]
            if column.collation:
                ways.append((column.collation.key_sql("cell"), _by_key(texts, column.collation.key)))
            cells = f"SELECT DISTINCT {table.written_field(place)} AS cell {data_rows(table)}"
            for key, wanted in ways:
                # One literal is parsed far sooner than a list of thousands.
                listed = f"SELECT unnest(string_split({literal(_SEPARATOR.join(wanted))}, chr(31)))"
                for (held,) in connection.execute(f"SELECT {key} AS k FROM ({cells}) WHERE k IN ({listed})").fetchall():
                    found.setdefault(column.name, set()).update(wanted.get(held, ()))
    return found


def texts_held(table: Table, texts: Collection[str], names: Collection[str] | None = None) -> set[str]:
    return {text for held in texts_by_column(table, texts, names).values() for text in held}


def _by_key(texts: Collection[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for text in texts:
        if "\0" not in text:
            found[key(text)].append(text)
    return found
