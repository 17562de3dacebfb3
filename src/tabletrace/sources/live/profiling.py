"""What is kept of a live table: a sample, on which planners link words and try candidates, and its inferred model."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tabletrace.plans.errors import Interrupted
from tabletrace.plans.live.dialect import Kind
from tabletrace.plans.live.tables import DIALECTS, reading
from tabletrace.plans.live.warehouse import TextRow, Warehouse
from tabletrace.semantics.inference.panels import find_panel, periods, thing_labels
from tabletrace.semantics.inference.snapshots import is_level
from tabletrace.semantics.model import MeasureColumn, TableModel
from tabletrace.semantics.resolving import inferred_model
from tabletrace.semantics.scanning import Scan, columns_of, connected
from tabletrace.settings import Settings
from tabletrace.sources.building import build_table
from tabletrace.sources.dialects.dialect import Family, RemoteColumn, Rows
from tabletrace.sources.live.confirming import Confirmer, SampledPanel
from tabletrace.sources.live.sampling import LEAST_CLUSTERS, Sampler, Whole
from tabletrace.sources.staging import stage
from tabletrace.sources.watch import Watch
from tabletrace.tables.collation import Collation
from tabletrace.tables.grid import Upload
from tabletrace.tables.live import LiveTable
from tabletrace.tables.notes import NO_ROWS, listed
from tabletrace.tables.options import NO_HINTS
from tabletrace.tables.table import Column, Note, Table

_FAMILIES: dict[Kind, Family] = {
    **dict.fromkeys(("small", "integer", "wide"), "integer"),
    **dict.fromkeys(("timestamp", "instant"), "datetime"),
    **{"decimal": "decimal", "double": "double", "boolean": "boolean", "date": "date", "text": "text"},
}
_SPANS: dict[str, Family] = {"time": "clock", "interval": "duration"}
_NEVER_SEEN = Note(
    code=NO_ROWS.code,
    message="The table had no rows when it was profiled. If it has some now, refresh it to learn what they mean.",
    affects_answers=True,
    withholds="totals",
)


@dataclass(frozen=True)
class Outline:
    """What a source's catalogue says of a table, which is all that its profile starts from."""

    name: str
    live: LiveTable
    collations: dict[int, Collation | None]
    notes: Sequence[Note] = ()


@dataclass(frozen=True)
class _Part:
    """Rows that belong together."""

    rows: Sequence[TextRow]
    fixed: Sequence[str] = ()
    """The labels that have one value here, and others elsewhere."""


def profile(outline: Outline, warehouse: Warehouse, folder: Path, settings: Settings, watch: Watch) -> Table:
    """Writes the sample's file in `folder`. Its passes over the whole table leave most of the time to others."""
    seconds = min(settings.source_profile_seconds, watch.seconds_left / 3)
    folder.mkdir(parents=True, exist_ok=True)
    most = min(settings.source_sample_rows, warehouse.max_rows - 1)
    with warehouse.session(watch.check) as session, watch.cutting(session.cancel):
        sampler = Sampler(outline.live, session, watch, time.monotonic() + seconds)
        first = sampler.rows(f"LIMIT {most + 1}")
        if len(first) <= most:
            live, rows, wholes = sampler.as_whole(first), first, None
        else:
            live, rows, wholes = sampler.as_sampled(first := first[: (most + 1) // 2], most // 2)
        table = _built(outline, live, rows, folder / "sample", settings)
        model, parts, is_finished = inferred_model(table), [_Part(first)] if live.is_sampled else [], False
        with suppress(Interrupted):
            for labels, dates in _clusterings(table) if wholes and model.measures else ():
                cluster = sampler.clusters(rows, [*labels, *dates], live.row_count, most)
                things = {tuple(row[place] for place in labels) for row in cluster}
                if len(things) >= LEAST_CLUSTERS:
                    is_fixed = len({thing[0] for thing in things}) == 1
                    parts.append(_Part(cluster, [table.columns[labels[0]].name] if is_fixed else []))
            is_finished = live.is_counted
        # The last rows to show a balance decide how it is read.
        deciding = (table, _Part(rows)) if _has_a_balance(model) else None
        for place, part in enumerate(parts):
            found = inferred_model(built := _built(outline, live, part.rows, folder / str(place), settings))
            model, deciding = _merged(model, found, part.fixed), (built, part) if _has_a_balance(found) else deciding
        confirmer = Confirmer(table, live, sampler.in_time)
        doubted = list(confirmer.unconfirmed(model, _panel(*deciding) if deciding else None)) if parts else []
    notes = [_NEVER_SEEN if note == NO_ROWS else note for note in table.schema.notes]
    notes += _notes(table, doubted, is_finished=is_finished) if live.is_sampled else ()
    columns = list(map(_with_range, table.columns, wholes)) if wholes else table.columns
    schema = table.schema.model_copy(update={"columns": columns, "live": live, "notes": notes})
    # Caches know a table by its hash, and this is not the table that its file alone would be.
    content_hash = hashlib.sha256(f"{table.content_hash} {live.model_dump_json()}".encode()).hexdigest()
    return Table(schema, table.path, content_hash, inferred=model.model_dump(mode="json", exclude_defaults=True))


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


def _with_range(column: Column, whole: Whole) -> Column:
    """With the whole table's range, by which the engine sizes its arithmetic."""
    if column.type not in ("integer", "decimal") or None in whole.ends:
        return column
    return column.model_copy(update={"minimum": whole.ends[0], "maximum": whole.ends[1]})


def _clusterings(table: Table) -> list[tuple[list[int], list[int]]]:
    """The places of a label whose values are worth reading whole and of the next, and that of any date.

    That is the likeliest holder of a balance, which comes last so as to decide, and the likeliest document.
    """
    with connected([table]) as connection:
        scan = Scan(table, connection)
        labels, dates = thing_labels(scan), [period.column.index for period in periods(scan)[:1]]
    finest = sorted(labels, key=lambda column: -column.profile.distinct_count)
    return [
        ([label.index, *[each.index for each in labels if each is not label][:1]], dates)
        for label in reversed(dict.fromkeys([*labels[:1], *finest[:1]]))
    ]


def _has_a_balance(model: TableModel) -> bool:
    return any(measure.additivity == "snapshot" for measure in model.measures)


def _panel(table: Table, part: _Part) -> SampledPanel | None:
    with connected([table]) as connection:
        panel = find_panel(Scan(table, connection))
    return SampledPanel(panel, part.fixed) if panel else None


def _merged(mixed: TableModel, part: TableModel, fixed: Sequence[str]) -> TableModel:
    """Rows from all over show every currency and spelling. Only rows that belong together show a document's lines, or
    a balance that is stated again.
    """
    measures = []
    for measure in mixed.measures:
        found = measure.additivity, (other := part.measure(measure.column)) and other.additivity
        if other and found in (("additive", "snapshot"), ("additive", "repeated"), ("snapshot", "snapshot")):
            kept = {"unit_column": measure.unit_column, "sign_column": measure.sign_column}
            measure = other.model_copy(update=kept | {"per": None if other.per is None else [*fixed, *other.per]})
        measures.append(measure)
    entities = {each.key: each for each in mixed.entities}
    entities |= {each.key: each for each in part.entities if each.is_document or each.key not in entities}
    grain = part.grain.model_copy(update={"key": part.grain.key and [*part.grain.key, *fixed]})
    return mixed.model_copy(
        update={
            "measures": measures,
            "grain": grain if grain.kind in ("line", "series") else mixed.grain,
            "entities": sorted(entities.values(), key=lambda entity: not entity.is_document),
            "dimensions": [each.model_copy(update={"is_partial": True}) for each in mixed.dimensions],
        }
    )


def _notes(table: Table, doubted: Sequence[MeasureColumn], *, is_finished: bool) -> Iterator[Note]:
    sample = f"a sample of {table.schema.row_count:,} rows"
    yield Note(code="meaning_from_sample", message=f"What its rows and columns mean was inferred from {sample}.")
    for measure in doubted:
        kind = "a balance" if measure.additivity == "snapshot" else f"repeated for each {measure.owner()}"
        message = f"In {sample}, {listed([measure.column])} is {kind}, which the whole table did not confirm. "
        yield _doubt("meaning_from_sample", message, measure.column)
    if is_finished:
        return
    message = f"The table took too long to scan, so its size, its ranges and its values may be those of {sample}."
    yield Note(code="profile_incomplete", message=message)
    for name in (each.name for each in columns_of(table) if each.is_measure and is_level(each)):
        message = f"{listed([name])} may be a balance, and the table took too long to scan to tell. "
        yield _doubt("profile_incomplete", message, name)


def _doubt(code: str, cause: str, column: str) -> Note:
    return Note(code=code, message=f"{cause}Give it a metric.", columns=[column], affects_answers=True, withholds="all")
