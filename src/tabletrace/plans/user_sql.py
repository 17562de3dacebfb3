"""The SQL that a user gets: the same steps, reading the tables by their own names.

It has to work on a table loaded from typed rows, and on one that DuckDB's `read_csv` made from the file. The two can
differ in a column's type, so each column is read through a conversion that accepts either. A column that the
file itself typed, as a workbook does, needs none.

The conversion is the one that best reproduces a column's first typed values. So the rows from a file can differ where
`read_csv` misreads its shape or encoding, a column mixes formats or has a spelling that no conversion covers, or a
total row has no label of its own. From typed rows they differ where the plan reads cells as they were written.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from tabletrace.plans.connection import Connection
from tabletrace.plans.live.connection import LiveConnection
from tabletrace.plans.relation import Relation, ancestry
from tabletrace.plans.sources import stored_rows, stored_text
from tabletrace.plans.sql import SelectItem, Subquery, pruned, quoted, readable, statement, string
from tabletrace.plans.terms import MONTH, Source, SourceColumn
from tabletrace.tables import cell_parts
from tabletrace.tables.kinds.kind import narrowed
from tabletrace.tables.table import ROW, value_field

_SAMPLE_ROWS = 20_000
_WORD = re.compile(r"(?i)(?!(true|false|yes|no|nan|inf|infinity|epoch)$)[^\W\d_][\w .'&-]+")
_DAYS = ["%m/%d/%Y", "%d/%m/%Y", "%m/%d/%y", "%d/%m/%y", "%d.%m.%Y", "%d.%m.%y", "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d"]
_NAMED_DAYS = ["%B %d, %Y", "%b %d, %Y", "%d %B %Y", "%d %b %Y", "%d-%b-%y", "%d-%b-%Y", "%B %d %Y", "%Y%m%d"]
_MONTHS = ["%Y-%m", "%Y/%m", "%m/%Y", "%B %Y", "%b %Y", "%b-%y", "%b-%Y"]
_CLOCKS = [" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]


def user_sql(connection: Connection, final: Relation) -> str:
    columns = ", ".join(
        _shown(field.term.sql, field.term.unit == MONTH and field.term.type == "date") for field in final.fields
    )
    ending = f"SELECT {columns} FROM {final.name}"
    if not final.in_order and connection.row_count(final) > 1:
        ending += f" ORDER BY {final.order_by}"
    relations = sorted(ancestry([final]), key=lambda relation: relation.source is None)
    queries = pruned([query for each in relations for query in (*each.preludes, each.query)], ending)
    if relations[0].live and isinstance(connection, LiveConnection):
        return connection.source_sql(statement(queries, ending))
    for place, relation in enumerate(relations):
        if relation.source:
            queries[place] = _table_query(connection, relation, relation.source, queries[place])
    return readable(queries, ending)


def _shown(name: str, is_month: bool) -> str:
    return f"strftime({name}, '%Y-%m') AS {name}" if is_month else name


def _table_query(connection: Connection, relation: Relation, source: Source, query: Subquery) -> Subquery:
    readings = {relation.row: "row_number() OVER () - 1"}
    wanted = {output.name for output in query.outputs}
    for index, field in enumerate(relation.fields):
        if field.term.sql in wanted:
            readings[field.term.sql] = _reading(connection, SourceColumn(source, index))
        if field.term.text:
            readings[field.term.text] = f"CAST({field.term.sql} AS VARCHAR)"
    outputs = [SelectItem(output.name, readings[output.name]) for output in query.outputs]
    return replace(query, outputs=outputs, source=quoted(source.table.name), clauses=_total_rows(connection, source))


def _reading(connection: Connection, column: SourceColumn) -> str:
    profile = column.profile
    name, target = quoted(profile.name), profile.sql_type
    text = f"CAST({name} AS VARCHAR)"
    if profile.type == "text":
        is_words = any(_WORD.fullmatch(example) for example in profile.examples)
        if profile.has_text:
            return _cleaned_text(connection, column, name if is_words else text)
        return name if is_words else text
    if profile.stored_typed and profile.type != "duration":
        # A file's fractions are doubles, whose sums and comparisons would differ from the exact ones.
        return f"CAST({name} AS {target})" if target.startswith("DECIMAL") else name
    if profile.plain and not profile.odd_count:
        return name if profile.type == "integer" and not profile.has_text else f"TRY_CAST({name} AS {target})"
    candidates = list(_conversions(column))
    counts = _misses(connection, column, candidates)
    if min(counts):
        narrowing = [candidate.replace("<cell>", narrowed("<cell>")) for candidate in candidates]
        candidates, counts = candidates + narrowing, counts + _misses(connection, column, narrowing)
    best = candidates[counts.index(min(counts))]
    if best == candidates[0] and profile.type != "duration":
        return best.replace("<cell>", name)
    typed = f"TRY_CAST({name} AS {target})"
    if profile.type == "duration":
        # `read_csv` takes "13:08" for a time of day, in a column of minutes and seconds too.
        clock = f"epoch(TRY_CAST({text} AS TIME))" + (" / 60" if _is_minutes(column) else "")
        typed = f"TRY_CAST(coalesce({clock}, TRY_CAST({text} AS DOUBLE)) AS {target})"
    # In a typed table the text of a number would be parsed twice, and 1.234 could become 1234.
    return f"CASE WHEN typeof({name}) = 'VARCHAR' THEN {best.replace('<cell>', text)} ELSE {typed} END"


def _misses(connection: Connection, column: SourceColumn, conversions: list[str]) -> list[int]:
    """For each conversion, the cells of a sample for which it does not give the reader's value."""
    table, written, value = column.source.table, stored_text(column), value_field(column.index)
    counts = ", ".join(
        f"count(*) FILTER (WHERE {each.replace('<cell>', written)} IS DISTINCT FROM {value})" for each in conversions
    )
    sample = f"{connection.table_name(table)} WHERE {ROW} < {_SAMPLE_ROWS}"
    return list(connection.fact(table, f"SELECT {counts} FROM {sample}")[0])


def _is_minutes(column: SourceColumn) -> bool:
    return not column.profile.hours_first and all(example.count(":") == 1 for example in column.profile.examples)


def _conversions(column: SourceColumn) -> Iterator[str]:
    """Ways to get a typed value from a written `<cell>`, the simplest first."""
    profile = column.profile
    target = profile.sql_type
    yield f"TRY_CAST(<cell> AS {target})"
    if profile.type in ("integer", "decimal"):
        sign = r"CASE WHEN regexp_matches(<cell>, '^\D*[-−–(]|-$') THEN -1 ELSE 1 END"
        size = (
            r"CASE upper(regexp_extract(<cell>, '(?i)\d\s*([kmb])', 1)) "
            "WHEN 'K' THEN 1e3 WHEN 'M' THEN 1e6 WHEN 'B' THEN 1e9 ELSE 1 END"
        )
        for digits in (
            "regexp_replace(<cell>, '[^0-9.]', '', 'g')",
            "replace(regexp_replace(<cell>, '[^0-9,]', '', 'g'), ',', '.')",
            r"replace(regexp_extract(<cell>, '^\W{0,3}(\d[\d,]*\.?\d*)', 1), ',', '')",
            r"replace(regexp_extract(<cell>, '\d[\d,]*\.?\d*'), ',', '')",
        ):
            yield f"TRY_CAST({digits} AS {target})"
            yield f"TRY_CAST({digits} AS {target}) * {sign}"
            yield f"TRY_CAST(TRY_CAST({digits} AS DOUBLE) * {size} * {sign} AS {target})"
    elif profile.type == "boolean":
        yield (
            "CASE WHEN lower(trim(<cell>)) IN ('true', 'yes', 'y', 't', '1', 'on', '✓', '✔') THEN TRUE "
            "WHEN lower(trim(<cell>)) IN ('false', 'no', 'n', 'f', '0', 'off', '✗', '✘') THEN FALSE END"
        )
    elif profile.type == "duration":
        yield f"TRY_CAST({cell_parts.seconds_in('<cell>')} AS {target})"
        twelve_hours = "CAST(try_strptime(<cell>, ['%I:%M %p', '%I:%M:%S %p', '%I:%M%p']) AS TIME)"
        yield f"TRY_CAST(epoch(coalesce({twelve_hours}, TRY_CAST(<cell> AS TIME))) AS {target})"
        yield f"TRY_CAST(epoch(TRY_CAST(<cell> AS INTERVAL)) AS {target})"
    else:
        formats = _MONTHS if profile.grain else _DAYS + _NAMED_DAYS
        if profile.type == "datetime":
            # A cast would move a time with an offset to UTC.
            yield rf"TRY_CAST(regexp_replace(<cell>, '(:\d\d(?:\.\d+)?) ?[-+]\d\d(?::?\d\d)?$', '\1') AS {target})"
            formats = [day + clock for day in ("%Y-%m-%d", *_DAYS) for clock in _CLOCKS]
        groups = [f"[{', '.join(map(string, each))}]" for each in (_NAMED_DAYS + _MONTHS, formats)]
        for pattern in (*map(string, formats), *groups):
            yield f"CAST(try_strptime(<cell>, {pattern}) AS {target})"


def _cleaned_text(connection: Connection, column: SourceColumn, text: str) -> str:
    """Text without the padding and the spellings of a blank, such as "N/A", that the reader took out."""
    table, value, written = column.source.table, value_field(column.index), stored_text(column)
    changed = f"FROM {connection.table_name(table)} WHERE {written} IS DISTINCT FROM {value}"
    blank = f"CASE WHEN {value} IS NULL THEN trim({written}) END"
    spellings = [row[0] for row in connection.fact(table, f"SELECT DISTINCT {blank} {changed} ORDER BY 1 LIMIT 20")]
    text = f"trim({text})"
    blanks = [string(spelling) for spelling in spellings if spelling is not None]
    return f"CASE WHEN {text} NOT IN ({', '.join(blanks)}) THEN {text} END" if blanks else text


def _total_rows(connection: Connection, source: Source) -> str:
    """A clause that tells total rows by their label, where a column has labels that no data row has."""
    table = source.table
    if not table.schema.total_row_count:
        return ""
    stored = connection.table_name(table)
    totals, data = (stored_rows(Source(table, totals=each)) for each in (True, False))
    tests = []
    for index, column in enumerate(table.columns[:5]):
        cell = f"trim({stored_text(SourceColumn(source, index))})"
        found = connection.fact(
            table,
            f"SELECT {cell} FROM {stored} WHERE {totals} AND regexp_matches({cell}, '\\pL') "
            f"EXCEPT SELECT {cell} FROM {stored} WHERE {data} ORDER BY 1 LIMIT 200",
        )
        if found:
            labels = ", ".join(string(label) for (label,) in found)
            label = f"coalesce(trim(CAST({quoted(column.name)} AS VARCHAR)), '')"
            tests.append(f"{label} {'IN' if source.totals else 'NOT IN'} ({labels})")
    return f"WHERE {(' OR ' if source.totals else ' AND ').join(tests)}" if tests else ""
