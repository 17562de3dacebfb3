"""The first state of a plan: a table's data rows, its total rows, or the days of a span."""

import re
from dataclasses import replace

from tabletrace.plans.errors import StepError
from tabletrace.plans.relation import GroupLineage, Origin, Relation, RelationColumn, SortKey, integer_key
from tabletrace.plans.sql import Names, SelectItem, Subquery, quoted
from tabletrace.plans.terms import MOMENTS, CheckedExpression, Source, SourceColumn
from tabletrace.semantics.model import TableModel
from tabletrace.tables.table import ROW, Column, text_field, value_field

MAX_DAYS = 100_000
_DECIMAL = re.compile(r"DECIMAL\((\d+), ?(\d+)\)")


def stored_rows(source: Source) -> str:
    """The condition that tells a source's rows from the others in its stored table."""
    schema = source.table.schema
    return f"{ROW} {'>=' if source.totals else '<'} {schema.row_count}" if schema.total_row_count else "TRUE"


def stored_text(column: SourceColumn) -> str:
    """The SQL of a stored column's cells as they were written."""
    table = column.source.table
    return f"CAST({value_field(column.index)} AS VARCHAR)" if table.live else table.written_field(column.index)


def column_term(origin: SourceColumn, row: str, text: str | None = None) -> CheckedExpression:
    """A table's column, given the hidden columns with its row ids and its written cells."""
    column = origin.profile
    digits, scale = _precision(column, origin.source.totals)
    return CheckedExpression(
        quoted(column.name),
        column.type,
        column.grain or origin.definition.unit or column.unit,
        digits=digits,
        scale=scale,
        is_label=_holds_years(column),
        is_clock=column.is_clock,
        hours_first=column.hours_first,
        is_cell=True,
        text=text,
        has_odd=_has_text(origin) and (column.odd_count > 0 or origin.source.totals),
        usual_offset=column.usual_offset,
        column=origin,
        sources=frozenset({origin}),
        amounts=frozenset({origin}),
        grain=frozenset({row}),
    )


def read_source(source: Source, name: str, stored: str, model: TableModel) -> Relation:
    columns = source.table.columns
    money = {measure.column for measure in model.measures if measure.is_money}
    names = Names(quoted(column.name) for column in columns)
    row = names.fresh(ROW)
    fields, outputs, texts = [], [], []
    for index, column in enumerate(columns):
        text = names.fresh(f"{column.name} as written") if _has_text(SourceColumn(source, index)) else None
        term = column_term(SourceColumn(source, index), row, text)
        fields.append(RelationColumn(column.name, replace(term, is_money=True) if column.name in money else term))
        outputs.append(SelectItem(term.sql, value_field(index)))
        texts += [SelectItem(text, text_field(index))] if text else []
    relation = Relation(
        Subquery(name, [*outputs, SelectItem(row, ROW), *texts], stored, f"WHERE {stored_rows(source)}"),
        tuple(fields),
        row,
        order=(SortKey(row),),
        origins=(Origin(row, source),),
        unique=(frozenset({row}),),
        tables=(source,),
        size=source.row_count,
        source=source,
        row_count=source.row_count,
    )
    return _as_live(relation, source, names) if source.table.live else relation


def _has_text(column: SourceColumn) -> bool:
    return column.profile.has_text and not column.source.table.live


def _as_live(relation: Relation, source: Source, names: Names) -> Relation:
    """Its rows are in the order of their key, as an import's are, and with no key in that of all their cells."""
    table, row = source.table, relation.row
    assert table.live is not None
    cells = [SelectItem(names.fresh(f"{each.name} as stored"), value_field(n)) for n, each in enumerate(table.columns)]
    key = [cells[place] for place in table.live.key] or cells
    if integer_key(table) is None:
        id = f"row_number() OVER (ORDER BY {', '.join(cell.sql for cell in key)})"
        order = tuple(SortKey(cell.name) for cell in key)
    else:
        id, order = key[0].sql, relation.order
    outputs = [*relation.query.outputs[: len(cells)], SelectItem(row, id), *cells]
    return replace(
        relation,
        query=replace(relation.query, outputs=outputs),
        order=order,
        origins=(Origin(row, source, cells=tuple(cell.name for cell in cells)),),
        size=table.live.row_count,
        in_order=False,
        row_count=None,
    )


def days_of(span: Relation, name: str) -> Relation:
    """A time spine: a row for each day from the earliest date in a state to the latest. It rests on no table's rows."""
    dates = ", ".join(f"CAST({field.term.sql} AS DATE)" for field in span.fields if field.term.type in MOMENTS)
    if not dates:
        raise StepError(f"{span.name} has no dates, so it has no days")
    ends = f"(SELECT min(least({dates})) AS low, max(greatest({dates})) AS high FROM {span.name})"
    too_many = f"error('a span may have at most {MAX_DAYS:,} days')"
    places = f"unnest(range(CASE WHEN high - low >= {MAX_DAYS} THEN {too_many} ELSE high - low + 1 END))"
    day, row = quoted("day"), quoted(ROW)
    outputs = [SelectItem(day, "low + CAST(place AS INTEGER)"), SelectItem(row, "place")]
    days = Relation(
        Subquery(name, outputs, f"(SELECT low, {places} AS place FROM {ends})"),
        (RelationColumn("day", CheckedExpression(day, "date", grain=frozenset({row}))),),
        row,
        order=(SortKey(row),),
        origins=(),
        unique=(frozenset({row}),),
        tables=span.tables,
        size=MAX_DAYS,
        in_order=False,
        inputs=(span,),
        grouping=GroupLineage((SelectItem(day, day),), row, reads_rows=False),
    )
    days.origins = (Origin(row, days),)
    return days


def _precision(column: Column, totals: bool) -> tuple[int, int | None]:
    if decimal := _DECIMAL.fullmatch(column.sql_type):
        return int(decimal[1]), int(decimal[2])
    if column.sql_type == "DOUBLE":
        return 17, None
    if column.type == "integer" and column.minimum and column.maximum and not totals:
        return min(19, max(len(column.minimum), len(column.maximum))), 0
    return 19, 0


def _holds_years(column: Column) -> bool:
    return column.type == "integer" and re.search(r"(?i)\b(year|season)\b", column.name) is not None
