"""From a report to the table that it was made from: one row for each record, with all of its labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tabletrace.tables.grid import Row
from tabletrace.tables.notes import counted, listed
from tabletrace.tables.reports.bare_rows import bare_rows, continuations, page_furniture
from tabletrace.tables.reports.body import Body, Flags
from tabletrace.tables.reports.headings import Headed, find_sections
from tabletrace.tables.reports.levels import Level, leaf_default, levels_of
from tabletrace.tables.reports.parents import Parents, find_parents
from tabletrace.tables.reports.rewriting import Flat, Rewrite, rewritten, unchanged
from tabletrace.tables.reports.sections import by_level
from tabletrace.tables.reports.totals import Total, Totals, find_totals
from tabletrace.tables.reports.written_once import WrittenOnce, find_written_once
from tabletrace.tables.table import Note, Withheld

_MOST_LEVELS = 8
_EITHER_WAY = "Upload it again with the hint flatten=true if so, or flatten=false if not."


@dataclass(frozen=True)
class _Rows:
    """The rows of a report that are no data."""

    totals: Totals
    headed: Headed
    parents: Parents
    summaries: list[Total]
    """Totals, parents and results, in order."""
    headings: list[int]
    bare: dict[int, Row]

    def data_of(self, body: Body) -> Flags:
        return ~body.flags([*self.headings, *(total.row for total in self.summaries)])


def flatten(body: Body, titles: Sequence[Row], repeats_header: bool, hint: bool | None) -> tuple[Flat, list[Note]]:
    if hint is False or not body.size:
        totals = find_totals(body, [])
        notes = list(_notes_on_totals(totals.found, Totals([], totals.doubtful, [])))
        return unchanged(body, [total.row for total in totals.found]), notes
    rows = _sorted_out(body, titles, repeats_header, insist=bool(hint))
    is_data = rows.data_of(body)
    nested = by_level([*rows.headed.sections, *rows.parents.sections])[:_MOST_LEVELS]
    stairs = _stairs(body, is_data) if nested else []
    levels = levels_of(body, nested, is_data, titles, stairs)
    once = WrittenOnce() if stairs else find_written_once(body, is_data, rows.totals.found, insist=bool(hint))
    carried = [each for each in once.carried if not {level.column for level in levels} & set(each.columns)]
    total_rows = [total.row for total in rows.summaries]
    if levels or carried or rows.headings:
        flat = rewritten(body, Rewrite(levels, carried, stairs, rows.headings, total_rows, leaf_default(titles)))
    else:
        flat = unchanged(body, total_rows)
    filled_in = [body.header[index] for each in carried for index in each.columns]
    return flat, [
        *_notes_on_totals(rows.summaries, rows.totals),
        *_notes_on_labels(levels, len(rows.headings), filled_in),
        *_doubts(rows, flat.names_of(body.figures), flat.names_of(once.doubtful)),
        *_notes_on_continuations([] if stairs else continuations(body, rows.bare, is_data)),
    ]


def _sorted_out(body: Body, titles: Sequence[Row], repeats_header: bool, insist: bool) -> _Rows:
    bare = bare_rows(body)
    totals = find_totals(body, bare)
    total_rows = {total.row for total in totals.found}
    furniture = page_furniture(bare, titles) - total_rows
    others = {row: cells for row, cells in bare.items() if row not in furniture and row not in total_rows}
    headed = find_sections(body, others, totals.found, titles if repeats_header else [], insist)
    dropped = {*headed.headings, *furniture}
    summaries = {total.row: total for total in (*totals.found, *headed.results)}
    parents = find_parents(body, ~body.flags([*dropped, *summaries]), totals.found, insist)
    if parents.found:
        # Only without the parents can a total of all be seen to add up.
        totals = find_totals(body, [*bare, *(total.row for total in parents.found)])
        summaries |= {total.row: total for total in (*totals.found, *parents.found) if total.row not in dropped}
        of_all = find_parents(body, ~body.flags([*dropped, *summaries]), [], insist=False).found
        summaries |= {total.row: total for total in of_all if len(of_all) == 1}
    return _Rows(totals, headed, parents, [summaries[row] for row in sorted(summaries)], sorted(dropped), bare)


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


def _notes_on_totals(summaries: Sequence[Total], totals: Totals) -> Iterator[Note]:
    if summaries:
        labels = listed(total.label or "no label" for total in summaries)
        message = f"Set aside {counted(len(summaries), 'total row')} ({labels}), so that nothing is counted twice."
        yield Note(code="total_rows_set_aside", message=message)
    if totals.doubtful:
        message = f"Rows labelled {listed(totals.doubtful)} do not add up the rows beside them, so they count as data."
        message += " Delete them if they are totals, or else give the hint flatten=false." * bool(totals.unexplained)
        withholds: Withheld | None = "totals" if totals.unexplained else None
        yield Note(code="possible_total_rows", message=message, affects_answers=True, withholds=withholds)


def _notes_on_labels(levels: Sequence[Level], headings: int, filled_in: Sequence[str]) -> Iterator[Note]:
    if levels:
        examples = listed(section.label for section in levels[0].sections)
        names = listed(level.name for level in levels)
        message = f"The rows were in sections, such as {examples}. Each row now has its section in {names}."
        yield Note(code="sections_flattened", message=message)
    elif headings:
        yield Note(code="page_headings_skipped", message=f"Skipped {counted(headings, 'page heading')}.")
    if filled_in:
        message = (
            f"Labels such as those under {listed(filled_in)} were written once for several rows, and were repeated on "
            "each; amounts were kept once. If a blank there means unknown, give the hint flatten=false."
        )
        yield Note(code="labels_filled_down", message=message)


def _notes_on_continuations(lines: Sequence[str]) -> Iterator[Note]:
    if lines:
        message = (
            f"Rows such as {listed(lines)} have no first cell and no figures, and may continue the row above. "
            "Put each record on one line, or give the hint flatten=false if they are rows of their own."
        )
        yield Note(code="possible_continuations", message=message, affects_answers=True, withholds="counts")


def _doubts(rows: _Rows, figures: list[str], gapped: list[str]) -> Iterator[Note]:
    def doubt(code: str, cause: str, columns: list[str], withholds: Withheld) -> Note:
        message = f"{cause} {_EITHER_WAY}"
        return Note(code=code, message=message, columns=columns, affects_answers=True, withholds=withholds)

    if labels := listed(rows.parents.doubtful):
        cause = f"Rows such as {labels} may be subtotals of the rows beside them."
        yield doubt("possible_parent_rows", cause, figures, "totals")
    if labels := listed(rows.headed.doubtful):
        yield doubt("possible_headings", f"Rows such as {labels} have no figures, and may be headings.", [], "counts")
    if gapped:
        yield doubt(
            "possible_labels_once", f"A blank under {listed(gapped)} may stand for the label above it.", gapped, "all"
        )
