"""What is kept of a live table: its first rows, others from all over it, and one for each value of its dimensions.

Planners link words and try candidates on that sample. What needs the whole table is read within a budget of time.
"""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tabletrace.plans.errors import ExecutionError, Interrupted
from tabletrace.plans.live.dialect import Kind, Sql
from tabletrace.plans.live.tables import DIALECTS, among, reading, rows_of, shown
from tabletrace.plans.live.warehouse import Session, TextRow, Warehouse
from tabletrace.semantics.model import TableModel
from tabletrace.semantics.resolving import inferred_model
from tabletrace.settings import Settings
from tabletrace.sources.building import build_table
from tabletrace.sources.dialects.dialect import Family, RemoteColumn, Rows
from tabletrace.sources.errors import SourceError
from tabletrace.sources.staging import stage
from tabletrace.sources.watch import Watch
from tabletrace.tables.collation import Collation
from tabletrace.tables.grid import Upload
from tabletrace.tables.live import LiveColumn, LiveTable
from tabletrace.tables.notes import listed
from tabletrace.tables.options import NO_HINTS
from tabletrace.tables.table import Column, Note, Table

MOST_VALUES = 50_000
"""A column of text with no more values than this is a dimension, and the sample gets them all."""
_VARIED_SHARE = 0.7
"""A column with a value of its own in more of the sample's rows than this is not worth a look for all its values."""
_LISTED_VALUES = 5_000

_FAMILIES: dict[Kind, Family] = {
    **dict.fromkeys(("small", "integer", "wide"), "integer"),
    **dict.fromkeys(("timestamp", "instant"), "datetime"),
    **{"decimal": "decimal", "double": "double", "boolean": "boolean", "date": "date", "text": "text"},
}
_SPANS: dict[str, Family] = {"time": "clock", "interval": "duration"}
_ODD = frozenset({"nan", "infinity", "-infinity"})


@dataclass(frozen=True)
class Outline:
    """What a source's catalogue says of a table, which is all that its profile starts from."""

    name: str
    live: LiveTable
    collations: dict[int, Collation | None]
    notes: Sequence[Note] = ()


@dataclass(frozen=True)
class _Whole:
    """What one pass over all of a column finds."""

    null_count: int
    is_untidy: bool
    ends: tuple[str | None, str | None]


def profile(outline: Outline, warehouse: Warehouse, folder: Path, settings: Settings, watch: Watch) -> Table:
    """Writes the sample's file in `folder`. Its passes over the whole table leave most of the time to others."""
    seconds = min(settings.source_profile_seconds, watch.seconds_left / 3)
    folder.mkdir(parents=True, exist_ok=True)
    most = min(settings.source_sample_rows, warehouse.max_rows - 1)
    with warehouse.session(watch.check) as session, watch.cutting(session.cancel):
        reader = _Reader(outline.live, session, watch, time.monotonic() + seconds)
        first = reader.rows(f"LIMIT {most + 1}")
        if len(first) <= most:
            live, rows, wholes = reader.as_whole(first), first, None
        else:
            live, rows, wholes = reader.as_sampled(first := first[: (most + 1) // 2], most // 2)
    table = _built(outline, live, rows, folder / "sample", settings)
    model, notes = inferred_model(table), []
    if live.is_sampled:
        model = _merged(model, inferred_model(_built(outline, live, first, folder / "first", settings)))
        notes = list(_notes(live, table, model))
    columns = list(map(_with_range, table.columns, wholes)) if wholes else table.columns
    schema = table.schema.model_copy(update={"columns": columns, "live": live, "notes": [*table.schema.notes, *notes]})
    # Caches know a table by its hash, and this is not the table that its file alone would be.
    content_hash = hashlib.sha256(f"{table.content_hash} {live.model_dump_json()}".encode()).hexdigest()
    return Table(schema, table.path, content_hash, inferred=model.model_dump(mode="json", exclude_defaults=True))


class _Reader:
    def __init__(self, live: LiveTable, session: Session, watch: Watch, deadline: float) -> None:
        self._live, self._session, self._watch, self._deadline = live, session, watch, deadline
        self._dialect = dialect = DIALECTS[live.engine]
        self._from = f"FROM {rows_of(live)}"
        self._cells = [reading(dialect, column.model_copy(update={"is_cleaned": False})) for column in live.columns]
        self._shown = [shown(dialect, cell) for cell in self._cells]

    def rows(self, clauses: str) -> list[TextRow]:
        return self._query(f"SELECT {', '.join(self._shown)} {self._from} {clauses}", None)

    def as_whole(self, rows: Sequence[TextRow]) -> LiveTable:
        """A small table is cheap to read as an import does, whatever its cells will be."""
        columns = [
            self._column(n, rows, is_untidy=cell.kind == "text" and not column.is_unique, has_all_values=True)
            for n, (column, cell) in enumerate(zip(self._live.columns, self._cells, strict=True))
        ]
        changes = {"columns": tuple(columns), "row_count": len(rows), "is_counted": True, "is_sampled": False}
        return self._live.model_copy(update=changes)

    def as_sampled(self, first: list[TextRow], more: int) -> tuple[LiveTable, list[TextRow], list[_Whole] | None]:
        rows, known = list(first), set(first)
        count, wholes, complete = len(first), None, set[int]()

        def add(sql: str) -> None:
            found = [row for row in self._query(sql, self._deadline) if row not in known]
            rows.extend(found)
            known.update(found)

        with suppress(Interrupted):
            count, wholes = self._scan()
            chance = self._dialect.write("some rows", "boolean", Sql(f"{0.9 * more / max(count, 1):.6e}", "double"))
            add(f"SELECT {', '.join(self._shown)} {self._from} WHERE {chance.text} LIMIT {more}")
            variety = [len({row[place] for row in rows}) for place in range(len(self._cells))]
            is_varied = [count > MOST_VALUES and n > max(MOST_VALUES / 10, _VARIED_SHARE * len(rows)) for n in variety]
            # Time may run out, so the columns with the fewest values come first.
            for place in sorted(range(len(variety)), key=variety.__getitem__):
                cell = self._cells[place]
                if cell.kind in ("date", "timestamp", "instant"):
                    wanted = set(wholes[place].ends)
                elif cell.kind == "text" and not is_varied[place]:
                    values = f"SELECT DISTINCT {cell.text} {self._from} LIMIT {MOST_VALUES + 1}"
                    if len(wanted := {value for (value,) in self._query(values, self._deadline)}) > MOST_VALUES:
                        continue
                else:
                    continue
                missing = sorted(filter(None, wanted - {row[place] for row in rows}))
                for start in range(0, len(missing), _LISTED_VALUES):
                    add(self._one_of_each(cell, missing[start : start + _LISTED_VALUES]))
                complete |= {place} if cell.kind == "text" else set()
        columns = [
            self._column(n, rows, is_untidy=bool(wholes and wholes[n].is_untidy), has_all_values=n in complete)
            for n in range(len(self._cells))
        ]
        if wholes:
            columns = [
                c.model_copy(update={"null_count": max(c.null_count, w.null_count)})
                for c, w in zip(columns, wholes, strict=True)
            ]
        changes = {"columns": tuple(columns), "row_count": count, "is_counted": bool(wholes), "is_sampled": True}
        return self._live.model_copy(update=changes), rows, wholes

    def _scan(self) -> tuple[int, list[_Whole]]:
        items = []
        for cell in self._cells:
            items.append(f"count({cell.text})")
            if cell.kind == "text":
                items += [f"count(*) FILTER (WHERE {self._dialect.write('is untidy', 'boolean', cell).text})", "NULL"]
            elif cell.kind == "boolean":
                items += ["NULL", "NULL"]
            else:
                items += [shown(self._dialect, Sql(f"{end}({cell.text})", cell.kind)) for end in ("min", "max")]
        [(count, *found)] = self._query(f"SELECT count(*), {', '.join(items)} {self._from}", self._deadline)
        wholes = []
        for cell, filled, low, high in zip(self._cells, found[::3], found[1::3], found[2::3], strict=True):
            is_untidy = low != "0" if cell.kind == "text" else _is_odd(low) or _is_odd(high)
            ends = (None, None) if cell.kind == "text" or is_untidy else (low, high)
            wholes.append(_Whole(int(count or 0) - int(filled or 0), is_untidy, ends))
        return int(count or 0), wholes

    def _one_of_each(self, cell: Sql, values: Sequence[str]) -> str:
        names = [f"c{place}" for place in range(len(self._shown))]
        items = ", ".join(f"{item} AS {name}" for item, name in zip(self._shown, names, strict=True))
        numbered = f"SELECT {items}, row_number() OVER (PARTITION BY {cell.text}) AS n {self._from}"
        return (
            f"SELECT {', '.join(names)} FROM ({numbered} WHERE {among(self._dialect, cell, values)}) AS t WHERE n = 1"
        )

    def _column(self, place: int, rows: Sequence[TextRow], *, is_untidy: bool, has_all_values: bool) -> LiveColumn:
        cells, is_text = [row[place] for row in rows], self._cells[place].kind == "text"
        is_odd: Callable[[str | None], bool] = _is_untidy if is_text else _is_odd
        blanks = sum(not (cell or "").strip() or (not is_text and _is_odd(cell)) for cell in cells)
        found = {"is_cleaned": is_untidy or any(map(is_odd, cells)), "has_all_values": has_all_values}
        return self._live.columns[place].model_copy(update=found | {"null_count": blanks})

    def _query(self, sql: str, deadline: float | None) -> list[TextRow]:
        """Raises `Interrupted` at the deadline. With none, the source is too slow where the watch has ended."""
        seconds = None if deadline is None else deadline - time.monotonic()
        try:
            with closing(self._session.rows(sql, seconds)) as batches:
                return [tuple(row) for batch in batches for row in batch]
        except Interrupted:
            self._watch.check()
            raise
        except ExecutionError as error:
            raise SourceError("source_query_failed", error.message) from None


def _is_odd(cell: str | None) -> bool:
    return (cell or "").lower() in _ODD


def _is_untidy(cell: str | None) -> bool:
    """Whether an import may store it otherwise."""
    return cell is not None and not (cell and cell.isascii() and cell == cell.strip())


def _built(outline: Outline, live: LiveTable, rows: Sequence[TextRow], folder: Path, settings: Settings) -> Table:
    dialect = DIALECTS[live.engine]
    families = [_SPANS.get(each.type) or _FAMILIES[reading(dialect, each).kind] for each in live.columns]
    left = (tuple(map(_as_imported, families, row)) for row in rows) if {*_SPANS.values()} & {*families} else iter(rows)
    fields = [RemoteColumn(each.name, family) for each, family in zip(live.columns, families, strict=True)]
    folder.mkdir(exist_ok=True)
    path, limits = folder / "rows", settings.upload
    staged = stage(Rows(fields, lambda count: list(islice(left, count))), path, limits, Watch(limits.max_seconds))
    upload = Upload(path, outline.name, folder, NO_HINTS, limits, time.monotonic() + limits.max_seconds)
    return build_table(staged, outline.collations, outline.name, outline.notes, upload)


def _as_imported(family: Family, cell: str | None) -> str | None:
    """A length of time is read in seconds, and an import takes it as a clock."""
    if cell is None or family not in _SPANS.values():
        return cell
    whole, point, fraction = cell.removeprefix("-").partition(".")
    minutes, seconds = divmod(int(whole or 0), 60)
    fraction = f"{point}{fraction}".rstrip("0").removesuffix(".")
    return f"{'-' * cell.startswith('-')}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}{fraction}"


def _with_range(column: Column, whole: _Whole) -> Column:
    """With the whole table's range, by which the engine sizes its arithmetic."""
    if column.type not in ("integer", "decimal") or None in whole.ends:
        return column
    return column.model_copy(update={"minimum": whole.ends[0], "maximum": whole.ends[1]})


def _merged(mixed: TableModel, first: TableModel) -> TableModel:
    """Rows from all over show every currency and spelling. Only consecutive ones show an order's lines, or a panel."""
    measures = []
    for measure in mixed.measures:
        other = first.measure(measure.column)
        if other and measure.additivity == "additive" and other.additivity in ("snapshot", "repeated"):
            measure = other.model_copy(update={"unit_column": measure.unit_column, "sign_column": measure.sign_column})
        measures.append(measure)
    known = {entity.key for entity in mixed.entities}
    return mixed.model_copy(
        update={
            "measures": measures,
            "grain": first.grain if first.grain.kind in ("line", "series") else mixed.grain,
            "entities": [*mixed.entities, *(entity for entity in first.entities if entity.key not in known)],
            "dimensions": [each.model_copy(update={"is_partial": True}) for each in mixed.dimensions],
        }
    )


def _notes(live: LiveTable, table: Table, model: TableModel) -> Iterator[Note]:
    sample = f"a sample of {table.schema.row_count:,} rows"
    if not live.is_counted:
        message = f"The table took too long to scan, so its size, its ranges and its values are those of {sample}."
        yield Note(code="profile_incomplete", message=message)
    yield Note(code="meaning_from_sample", message=f"What its rows and columns mean was inferred from {sample}.")
    for measure in model.measures:
        if measure.additivity in ("snapshot", "repeated"):
            kind = "a snapshot" if measure.additivity == "snapshot" else f"repeated for each {measure.entity}"
            message = f"That {listed([measure.column])} is {kind} was inferred from {sample}, not from the whole table."
            yield Note(code="meaning_from_sample", message=message, columns=[measure.column], affects_answers=True)
