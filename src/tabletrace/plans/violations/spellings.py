"""Grouping, counting or filtering that tells apart the spellings of one value."""

from collections.abc import Iterator, Mapping, Sequence

from tabletrace.plans.collating import collation_of
from tabletrace.plans.connection import Connection
from tabletrace.plans.relation import Relation
from tabletrace.plans.results import Violation
from tabletrace.plans.sql import quoted, string
from tabletrace.plans.terms import CheckedExpression, Source, SourceColumn
from tabletrace.plans.violations.tracing import Traced, Use, in_some_group, uses_in
from tabletrace.semantics.model import DimensionColumn, TableModel
from tabletrace.semantics.spellings import key_sql, spelling_key


def check_spellings(
    connection: Connection, relation: Relation, models: Mapping[Source, TableModel]
) -> Iterator[Violation]:
    def dimension_of(column: SourceColumn | None) -> DimensionColumn | None:
        return models[column.source].dimension(column.profile.name) if column else None

    keys = [key.sql for key in relation.grouping.keys] if relation.grouping else []
    keys += [term.sql for term in relation.partition]
    fields = (
        [field.term for field in relation.inputs[0].fields if _is_as_written(field.term)] if relation.inputs else []
    )
    telling = [use for use in uses_in(relation) if use.function == "distinct count" and _is_as_written(use.term)]
    telling += [Use("group", term, relation, [k for k in keys if k != term.sql]) for term in fields if term.sql in keys]
    for use in telling:
        if dimension := dimension_of(use.term.column):
            rows = Traced(relation.inputs[0].name, use.term.sql, use.term.sql, relation.inputs)
            if in_some_group(connection, use, rows, f"min({rows.low}) <> max({rows.low})", _value(dimension, rows.low)):
                yield _violation(dimension, "counts them as different values")
    for term in fields if relation.mentions else ():
        named = [m.value for m in relation.mentions if m.column == term.column and m.lens is None and not m.is_respelt]
        named = [] if collation_of(term.column) else named
        if named and (dimension := dimension_of(term.column)) and _misses(connection, relation, term, dimension, named):
            yield _violation(dimension, "matches only some of them")


def _is_as_written(term: CheckedExpression) -> bool:
    return term.type == "text" and term.column is not None and not term.lens and not term.respelt


def _value(dimension: DimensionColumn, cell: str) -> str:
    """SQL that is equal for all spellings of a value."""
    whens = " ".join(
        f"WHEN {string(key)} THEN {string(spelling_key(usual))}" for key, usual in dimension.declared.items()
    )
    return f"CASE {key_sql(cell)} {whens} ELSE {key_sql(cell)} END" if whens else key_sql(cell)


def _misses(
    connection: Connection,
    relation: Relation,
    term: CheckedExpression,
    dimension: DimensionColumn,
    named: Sequence[str],
) -> bool:
    """Whether a row spells a named value in a way that the step does not name."""
    wanted = [cell for cell in named if dimension.is_partial or spelling_key(cell) in dimension.spellings]
    if not wanted:
        return False
    before, values = relation.inputs[0], ", ".join(_value(dimension, string(cell)) for cell in wanted)
    others = f"SELECT DISTINCT {term.sql} FROM {before.name} WHERE {term.sql} NOT IN ({', '.join(map(string, named))})"
    return bool(
        connection.select(f"SELECT 1 FROM ({others}) WHERE {_value(dimension, term.sql)} IN ({values}) LIMIT 1", before)
    )


def _violation(dimension: DimensionColumn, fault: str) -> Violation:
    return Violation(
        f"{dimension.column} spells one value in several ways, and this {fault}. "
        f"Use canonical({quoted(dimension.column)})."
    )
