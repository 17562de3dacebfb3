"""Offsets from UTC. A time keeps its day and hour as written, and its offset says which instant that is."""

from collections.abc import Sequence

from tabletrace.tables.cells import CellStore
from tabletrace.tables.table import text_field

_PROBED_CELLS = 1_000
_AFTER_TIME = r"\d:\d\d(?::\d\d)?(?:\.\d+)?\s?(?:[ap]m)? ?([-+−a-z].*)?$"
_HOURS = {
    **{"z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "met": 1, "mest": 2},
    **{"eet": 2, "eest": 3, "msk": 3, "wat": 1, "cat": 2, "sast": 2, "eat": 3, "pkt": 5, "ist": 5.5, "ict": 7},
    **{"hkt": 8, "sgt": 8, "pht": 8, "awst": 8, "jst": 9, "kst": 9, "acst": 9.5, "acdt": 10.5, "aest": 10, "aedt": 11},
    **{"nzst": 12, "nzdt": 13, "brt": -3, "nst": -3.5, "ndt": -2.5, "ast": -4, "adt": -3, "est": -5, "edt": -4},
    **{"cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "akst": -9, "akdt": -8, "hst": -10},
}


def offset_sql(written: str) -> str:
    """SQL for the minutes by which a written time is ahead of UTC; null where it does not say."""
    zone = f"regexp_extract(lower({written}), '{_AFTER_TIME}', 1)"
    hours = rf"TRY_CAST(regexp_extract(replace({zone}, '−', '-'), '[-+]\d\d?') AS INTEGER)"
    minutes = rf"coalesce(TRY_CAST(regexp_extract({zone}, '[-+−](?:\d\d|\d:):?(\d\d)', 1) AS INTEGER), 0)"
    sizes = [round(60 * each) for each in _HOURS.values()]
    named = f"{sizes}[list_position({list(_HOURS)}, regexp_extract({zone}, '^[a-z]+'))]"
    return f"coalesce({hours} * 60 + CASE WHEN {hours} < 0 THEN -1 ELSE 1 END * {minutes}, {named})"


def usual_offsets(store: CellStore, columns: Sequence[int]) -> dict[int, int]:
    """The commonest offset of each column of times that states any; empty unless the table has several offsets."""
    found: dict[int, list[int]] = {}
    for index in columns:
        text = text_field(index)
        zone = f"regexp_extract(lower({text}), '{_AFTER_TIME}', 1)"
        early = f"(SELECT {text} FROM cells WHERE {text} IS NOT NULL LIMIT {_PROBED_CELLS})"
        if store.query(f"SELECT 1 FROM {early} WHERE {zone} <> '' LIMIT 1"):
            zones = f"(SELECT '0:00 ' || {zone} AS cell, count(*) AS n FROM cells GROUP BY 1)"
            counted = f"SELECT {offset_sql('cell')} AS minutes FROM {zones} GROUP BY 1 HAVING minutes IS NOT NULL"
            found[index] = [minutes for (minutes,) in store.query(f"{counted} ORDER BY sum(n) DESC, 1")]
    are_mixed = len({minutes for offsets in found.values() for minutes in offsets}) > 1
    return {index: offsets[0] for index, offsets in found.items() if offsets and are_mixed}
