"""From a report to the table that it was made from: one row for each record, with all of its labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tabletrace.tables.cells import is_empty, written
from tabletrace.tables.grid import Row, raw_field
from tabletrace.tables.kinds.kind import trimmed
from tabletrace.tables.notes import counted, listed
from tabletrace.tables.reports.body import Body, Flags
from tabletrace.tables.reports.headings import bare_rows, find_sections, page_furniture
from tabletrace.tables.reports.levels import Level, leaf_default, leaf_name, levels_of
from tabletrace.tables.reports.parents import find_parents
from tabletrace.tables.reports.sections import by_level
from tabletrace.tables.reports.totals import Total, Totals, find_totals
from tabletrace.tables.reports.written_once import Carried, find_written_once
from tabletrace.tables.table import Note

_MOST_LEVELS = 8
_EITHER_WAY = "Upload it again with the hint flatten=true if so, or flatten=false if not."


@dataclass
class Flat:
    total_rows: list[int]
    """Positions among the rows that remain."""
    header: Row
    origins: list[int | None]
    """For each column, the report's column whose cells it has unchanged, if any."""
    relation: str | None = None
    """The cells as `raw_field` columns. None when they stay as they are."""
    notes: list[Note] = field(default_factory=list)
    """Each names its columns by their positions in `header`, since they have no names yet."""


def flatten(body: Body, titles: Sequence[Row], repeats_header: bool, hint: bool | None) -> Flat:
    bare = bare_rows(body) if hint is not False else {}
    furniture = page_furniture(bare, titles)
    totals = find_totals(body, bare)
    flat = Flat([total.row for total in totals.found], body.header, list(range(len(body.header))))
    if hint is False or not body.size:
        flat.notes = _notes_on_totals(totals.found, Totals([], totals.doubtful, []))
        return flat
    insist = bool(hint)
    bare = {row: cells for row, cells in bare.items() if row not in furniture}
    headed = find_sections(body, bare, totals.found, titles if repeats_header else [], insist)
    headed.headings = sorted({*headed.headings, *furniture} - {total.row for total in totals.found})
    summaries = [*totals.found, *headed.results]
    is_data = ~body.flags([*headed.headings, *(total.row for total in summaries)])
    parents = find_parents(body, is_data, totals.found, insist)
    if parents.found:
        # Only without the parents can a total of all be seen to add up.
        totals = find_totals(body, [*bare, *(total.row for total in parents.found)])
        summaries = list({total.row: total for total in (*totals.found, *summaries, *parents.found)}.values())
        is_data &= ~body.flags(total.row for total in summaries)
        of_all = find_parents(body, is_data, [], insist=False).found
        summaries += of_all * (len(of_all) == 1)
        is_data &= ~body.flags(total.row for total in summaries)
    nested = by_level([*headed.sections, *parents.sections])[:_MOST_LEVELS]
    stairs = _stairs(body, is_data) if nested else []
    levels = levels_of(body, nested, is_data, titles, stairs)
    once = find_written_once(body, is_data, totals.found, insist) if not stairs else None
    carried = [each for each in (once.carried if once else []) if not {lv.column for lv in levels} & set(each.columns)]

    flat.total_rows = sorted(total.row for total in summaries)
    flat.notes = _notes_on_totals(sorted(summaries, key=lambda total: total.row), totals)
    if levels or carried or headed.headings:
        _rewrite(flat, body, levels, carried, stairs, headed.headings, leaf_default(titles))
    figures = [str(flat.origins.index(index)) for index in body.figures if index in flat.origins]
    if parents.doubtful:
        message = f"Rows such as {listed(parents.doubtful)} may be subtotals of the rows beside them. {_EITHER_WAY}"
        flat.notes.append(_doubt("possible_parent_rows", message, figures, "totals"))
    if headed.doubtful:
        message = f"Rows such as {listed(headed.doubtful)} have no figures, and may be headings. {_EITHER_WAY}"
        flat.notes.append(_doubt("possible_headings", message, [], "counts"))
    if once and (doubtful := [index for index in once.doubtful if index in flat.origins]):
        names = listed(body.header[index] for index in doubtful)
        message = f"A blank under {names} may stand for the label above it. {_EITHER_WAY}"
        flat.notes.append(
            _doubt("possible_labels_once", message, [str(flat.origins.index(i)) for i in doubtful], "all")
        )
    return flat


def _doubt(code: str, message: str, columns: list[str], withholds: str) -> Note:
    return Note.model_validate(
        {"code": code, "message": message, "columns": columns, "affects_answers": True, "withholds": withholds}
    )


def _notes_on_totals(summaries: Sequence[Total], totals: Totals) -> list[Note]:
    notes = []
    if summaries:
        labels = listed(total.label or "no label" for total in summaries)
        message = f"Set aside {counted(len(summaries), 'total row')} ({labels}), so that nothing is counted twice."
        notes.append(Note(code="total_rows_set_aside", message=message))
    if totals.doubtful:
        message = f"Rows labelled {listed(totals.doubtful)} do not add up the rows beside them, so they count as data."
        message += " Delete them if they are totals, or else give the hint flatten=false." * bool(totals.unexplained)
        withholds = "totals" if totals.unexplained else None
        notes.append(Note(code="possible_total_rows", message=message, affects_answers=True, withholds=withholds))
    return notes


def _stairs(body: Body, is_data: Flags) -> list[int]:
    """Leading columns with no header, in which a label stands further right the deeper it is."""
    columns = body.columns[:1]
    for index in body.columns[1:]:
        if body.header[index].strip() or index not in body.labels:
            break
        columns.append(index)
    if len(columns) < 2 or columns[0] not in body.labels:
        return []
    return columns if (body.filled(columns)[is_data].sum(axis=1) <= 1).all() else []


def _rewrite(
    flat: Flat,
    body: Body,
    levels: Sequence[Level],
    carried: Sequence[Carried],
    stairs: Sequence[int],
    headings: Sequence[int],
    leaf: str,
) -> None:
    store, width = body.store, len(body.header)
    own = [f"own.{raw_field(index)}" for index in range(width)]
    fields: dict[int, str] = dict(enumerate(own))
    names = dict(enumerate(body.header))
    joins = []
    for number, each in enumerate(carried):
        starts = store.staged(dict.fromkeys(each.starts.tolist(), ""))
        cells = ", ".join(raw_field(index) for index in each.columns)
        first = f"(SELECT position, {cells} FROM {starts} JOIN report ON here = position)"
        joins.append(f"ASOF LEFT JOIN {first} AS first{number} ON own.here >= first{number}.position")
        for index in each.columns:
            fields[index] = (
                f"coalesce({own[index]}, CASE WHEN NOT own.is_total THEN first{number}.{raw_field(index)} END)"
            )
    if stairs:
        fields = {index: sql for index, sql in fields.items() if index not in stairs[1:]}
        fields[stairs[0]] = f"coalesce({', '.join(own[index] for index in reversed(stairs))})"
    added: list[tuple[str, str]] = []
    for number, level in enumerate(levels):
        labels = {section.end: "" for section in level.sections}
        labels |= {section.start: section.label for section in level.sections}
        joins.append(f"ASOF LEFT JOIN {store.staged(labels)} AS level{number} ON own.here >= level{number}.position")
        label = f"nullif(level{number}.label, '')"
        if level.column is not None:
            fields[level.column], names[level.column] = f"coalesce({own[level.column]}, {label})", level.name
        else:
            added.append((level.name, label if level.shared is None else f"coalesce({label}, {own[level.shared]})"))
    labelled = {section.column for level in levels for section in level.sections}
    for index in (index for index in fields if index in labelled):
        fields[index] = trimmed(fields[index])
        names[index] = leaf_name(names[index], levels) or leaf
    # New columns follow those of outer levels, or else come first.
    place = max((list(fields).index(level.column) + 1 for level in levels if level.column is not None), default=0)
    columns = [(names[index], sql, index if sql == own[index] else None) for index, sql in fields.items()]
    columns[place:place] = [(name, sql, None) for name, sql in added]
    flat.header, flat.origins = [name for name, _, _ in columns], [origin for _, _, origin in columns]

    cells = ", ".join(f"CASE WHEN NOT {is_empty(i)} THEN {written(i)} END AS {raw_field(i)}" for i in range(width))
    outputs = ", ".join(f"{sql} AS {raw_field(index)}" for index, (_, sql, _) in enumerate(columns))
    dropped = store.staged(dict.fromkeys(headings, ""))
    is_total = f"rowid IN (SELECT position FROM {store.staged(dict.fromkeys(flat.total_rows, ''))})"
    store.query(
        f"CREATE TEMP TABLE flat AS WITH report AS (SELECT rowid AS here, {is_total} AS is_total, {cells} FROM cells) "
        f"SELECT {outputs} FROM report AS own {' '.join(joins)} "
        f"WHERE own.here NOT IN (SELECT position FROM {dropped}) ORDER BY own.here"
    )
    flat.relation = "flat"
    flat.total_rows = (np.array(flat.total_rows, np.int64) - np.searchsorted(headings, flat.total_rows)).tolist()
    if levels:
        examples = listed(section.label for section in levels[0].sections)
        columns_named = listed(level.name for level in levels)
        message = f"The rows were in sections, such as {examples}. Each row now has its section in {columns_named}."
        flat.notes.append(Note(code="sections_flattened", message=message))
    if headings and not levels:
        flat.notes.append(
            Note(code="page_headings_skipped", message=f"Skipped {counted(len(headings), 'page heading')}.")
        )
    if carried:
        filled_in = listed(body.header[index] for each in carried for index in each.columns)
        message = (
            f"Labels such as those under {filled_in} were written once for several rows, and were repeated on each; "
            "amounts were kept once. If a blank there means that the value is unknown, give the hint flatten=false."
        )
        flat.notes.append(Note(code="labels_filled_down", message=message))
