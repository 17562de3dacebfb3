"""Values that differ only in case or spacing, and which of them is the usual spelling."""

import re

from tabletrace.semantics.model import DimensionColumn
from tabletrace.semantics.scanning import Scan, ScannedColumn

MOST_LISTED = 20_000

_TOGETHER_ROWS = 20_000
_MIXED_CASE = re.compile(r"\S*[a-z]\S*[A-Z]\S*")


def spelling_key(text: str) -> str:
    """What all spellings of a value have in common. A letter is lowered on its own, as SQL lowers it."""
    lowered = text.lower() if text.isascii() else "".join(letter.lower()[0] for letter in text)
    return re.sub(r"[ \t\n\f\r\xa0]+", " ", lowered).strip(" ")


def key_sql(text: str) -> str:
    """`spelling_key` in SQL."""
    return rf"trim(regexp_replace(lower({text}), '[\s\x{{a0}}]+', ' ', 'g'))"


def preference_sql(text: str, rows: str) -> str:
    """An ORDER BY that puts the usual spelling first: the commonest, and then "York" before "YORK" and "york"."""
    return f"{rows} DESC, {text} = lower({text}), {text} = upper({text}), length({text}), {text}"


def find_spellings(scan: Scan) -> list[DimensionColumn]:
    columns = [c for c in scan.columns if c.is_label and c.profile.type == "text" and c.profile.distinct_count > 1]
    found = (_spellings(scan, column) for column in _suspects(scan, [c for c in columns if not c.profile.is_code]))
    return [dimension for dimension in found if dimension]


def _suspects(scan: Scan, columns: list[ScannedColumn]) -> list[ScannedColumn]:
    """The columns in which two values are alike without their case and spaces."""
    if not columns:
        return []
    if scan.rows <= _TOGETHER_ROWS:
        indexes, cells = (", ".join(each) for each in zip(*((str(c.index), c.sql) for c in columns), strict=True))
        values = f"SELECT DISTINCT unnest([{indexes}]) AS i, unnest([{cells}]) AS v FROM cells"
        found = {i for (i,) in scan.query(f"SELECT i FROM ({values}) GROUP BY i, {key_sql('v')} HAVING count(v) > 1")}
        return [column for column in columns if column.index in found]
    return [column for column in columns if _may_differ(scan, column)]


def _may_differ(scan: Scan, column: ScannedColumn) -> bool:
    """Spares a large column the pattern of `key_sql`, and one of ids that are all in one case the grouping too."""
    cell, is_untidy = column.sql, r"regexp_matches({0}, '  |[\t\n\f\r\x{{a0}}]')".format
    if 5 * column.profile.distinct_count > scan.rows:
        one_case = f"(bool_and({cell} = lower({cell})) OR bool_and({cell} = upper({cell})))"
        if scan.query(f"SELECT {one_case} AND NOT bool_or({is_untidy(cell)}) FROM cells")[0][0]:
            return False
    key = f"CASE WHEN {is_untidy('v')} THEN {key_sql('v')} ELSE lower(v) END"
    values = f"(SELECT DISTINCT {cell} AS v FROM cells) WHERE v IS NOT NULL"
    return bool(scan.query(f"SELECT count(v) > count(DISTINCT hash({key})) FROM {values}")[0][0])


def _spellings(scan: Scan, column: ScannedColumn) -> DimensionColumn | None:
    groups = scan.query(
        f"SELECT {key_sql('v')} AS k, list(v ORDER BY {preference_sql('v', 'n')}), sum(n) - max(n) "
        f"FROM (SELECT {column.sql} AS v, count(*) AS n FROM cells GROUP BY 1) "
        f"GROUP BY k HAVING count(v) > 1 ORDER BY sum(n) DESC, k LIMIT {MOST_LISTED + 1}"
    )
    if not groups or _is_case_sensitive(column, [group[1] for group in groups], sum(group[2] for group in groups)):
        return None
    spellings = {key: spelt[0] for key, spelt, _ in groups[:MOST_LISTED]}
    return DimensionColumn(column=column.name, spellings=spellings, is_partial=len(groups) > MOST_LISTED)


def _is_case_sensitive(column: ScannedColumn, groups: list[list[str]], unusual_rows: int) -> bool:
    """Whether it holds codes such as "aB3x" and "Ab3X", which nobody typed by a slip."""
    # In the notes on a race, "Q" and "q" are two ways to qualify.
    if column.header.has("remark") and all(len(group[0]) == 1 for group in groups):
        return True
    mixed = [[cell for cell in group if _MIXED_CASE.fullmatch(cell)] for group in groups]
    if column.is_identifier or column.header.has("token"):
        return any(mixed) or column.header.has("token") or 3 * unusual_rows > column.filled
    coded = [cells for cells in mixed if len(cells) > 1 or any(re.search(r"\d", cell) for cell in cells)]
    return 2 * len(coded) > len(groups)
