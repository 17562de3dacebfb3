"""Joins on columns that are not the key between their tables, or to rows that contradict each other."""

from collections.abc import Iterator

from tabletrace.plans.connection import Connection
from tabletrace.plans.relation import Relation
from tabletrace.plans.results import Violation
from tabletrace.plans.terms import CheckedExpression, SourceColumn
from tabletrace.plans.wording import listed
from tabletrace.semantics.key_names import are_own_ids, key_columns
from tabletrace.semantics.model import Relationship, SemanticModel

_NAMED_KEYS = 5


def check_join(connection: Connection, relation: Relation, model: SemanticModel) -> Iterator[Violation]:
    pairs = [
        (left, right, left.column, right.column) for left, right in relation.joined_on if left.column and right.column
    ]
    known = [(pair, key) for pair in pairs for key in model.relationships if _ends(key) == {*map(_end, pair[2:])}]
    for (left, right, _, theirs), key in known:
        # A semi or an anti join takes no columns from the parent, so its rows cannot disagree.
        if key.conflicts and len(relation.origins) > len(relation.inputs[0].origins):
            sides = [(relation.inputs[0], left), (relation.inputs[1], right)]
            child, parent = sides if _end(theirs) == (key.parent, key.references) else sides[::-1]
            if keys := _conflicting(connection, *child, *parent):
                yield Violation(
                    f"{key.parent} has rows that disagree for the {key.references} {listed(keys)}, so this counts "
                    f"their rows of {key.table} more than once. Correct {key.parent}, or keep one row for each."
                )
    for _, _, mine, theirs in () if known else pairs:
        tables = {mine.source.table.name, theirs.source.table.name}
        keys_between = [key for key in model.relationships if {key.table, key.parent} == tables]
        joined = f"This joins {'.'.join(_end(mine))} to {'.'.join(_end(theirs))}"
        instead = "".join(f" Join {k.table}.{k.column} to {k.parent}.{k.references}." for k in keys_between[:1])
        # Totals of two tables may meet on anything that they share, such as a month.
        are_rows = {mine.source, theirs.source} <= {o.parent for each in relation.inputs[:2] for o in each.origins}
        if len(tables) == 2 and _are_own_ids(model, mine, theirs):
            yield Violation(f"{joined}, but each only numbers the rows of its own table.{instead}")
        elif are_rows and any(key.origin != "inferred" for key in keys_between):
            yield Violation(f"{joined}, which is not the key that was declared between them.{instead}")


def _end(column: SourceColumn) -> tuple[str, str]:
    return column.source.table.name, column.profile.name


def _ends(key: Relationship) -> set[tuple[str, str]]:
    return {(key.table, key.column), (key.parent, key.references)}


def _are_own_ids(model: SemanticModel, *columns: SourceColumn) -> bool:
    keys = [
        key
        for column in columns
        for key in key_columns(column.source.table, model.models[column.source.table.name])
        if key.name == column.profile.name
    ]
    return len(keys) == 2 and are_own_ids(*keys)


def _conflicting(
    connection: Connection, child: Relation, mine: CheckedExpression, parent: Relation, theirs: CheckedExpression
) -> list[str]:
    """The keys that the child has, and for which the parent still has different rows."""
    home = theirs.column and theirs.column.source
    row = ", ".join(field.term.sql for field in parent.fields if any(c.source is home for c in field.term.sources))
    key = f"CAST({theirs.sql} AS VARCHAR)"
    met = f"{key} IN (SELECT CAST({mine.sql} AS VARCHAR) FROM {child.name})"
    disagreeing = f"FROM {parent.name} WHERE {met} GROUP BY 1 HAVING count(DISTINCT hash({row})) > 1"
    return [
        key for (key,) in connection.select(f"SELECT {key} {disagreeing} ORDER BY 1 LIMIT {_NAMED_KEYS}", child, parent)
    ]
