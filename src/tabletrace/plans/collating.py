"""Imported text is equal where its source takes it for equal."""

from dataclasses import replace

from tabletrace.plans.sql import string
from tabletrace.plans.terms import Binding, CheckedExpression, SourceColumn
from tabletrace.semantics.collations import key_collation
from tabletrace.semantics.resolving import semantic_model
from tabletrace.tables.collation import Collation


def collation_of(column: SourceColumn | None) -> Collation | None:
    """The one under which a column is compared with a literal."""
    return column.profile.collation if column and column.definition.spellings is not False else None


def collated(left: CheckedExpression, right: CheckedExpression) -> tuple[CheckedExpression, CheckedExpression]:
    """Two texts as the keys that a test of equality compares."""
    one, other = (None if term.lens else term.column for term in (left, right))
    if one and other:
        collation = _between(one, other)
    elif (collation := collation_of(one or other)) and left.literal is right.literal is None:
        collation = collation.shared_with(None)
    if collation is None:
        return left, right

    def key(term: CheckedExpression) -> CheckedExpression:
        if isinstance(term.literal, str) and term.sql == string(term.literal):
            return replace(term, sql=string(collation.key(term.literal)))
        sql = collation.key_sql(term.sql)
        return replace(term, sql=sql, binding=Binding.ATOM, weight=4 * term.weight + 4)

    return key(left), key(right)


def _between(one: SourceColumn, other: SourceColumn) -> Collation | None:
    mine, theirs = one.profile.collation, other.profile.collation
    if mine and theirs and mine.ignores_case == theirs.ignores_case:
        return mine.shared_with(theirs)
    tables = {each.source.table.name: each.source.table for each in (one, other)}
    for key in semantic_model([tables[name] for name in sorted(tables)]).relationships if mine or theirs else ():
        for child, parent in ((one, other), (other, one)):
            ends = (child.source.table.name, child.profile.name, parent.profile.name)
            if ends == (key.table, key.column, key.references):
                return key_collation(child.profile, parent.profile)
    return None
