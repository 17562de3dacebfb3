"""`canonical(x)`: a text column's usual spelling, looked up in a query over the whole column."""

from dataclasses import replace

from tabletrace.plans.connection import Connection
from tabletrace.plans.errors import StepError
from tabletrace.plans.relation import Relation, SortKey
from tabletrace.plans.sql import Names, SelectItem, Subquery, string
from tabletrace.plans.steps import Derive
from tabletrace.plans.terms import SPELLING, USUAL, Binding, CheckedExpression, Respelt, SourceColumn
from tabletrace.semantics.model import DimensionColumn
from tabletrace.semantics.spellings import key_sql, preference_sql

_MOST_WRITTEN_OUT = 500


def spelling_table(table: Relation, column: SourceColumn, dimension: DimensionColumn, name: str) -> Relation:
    """Each spelling in a column, beside the usual one of its value."""
    cell = table.fields[column.index].term.sql
    key = key_sql(cell)
    usual = f"first({cell}) OVER (PARTITION BY {key} ORDER BY {preference_sql(cell, 'count(*)')})"
    if dimension.declared:
        whens = " ".join(f"WHEN {string(each)} THEN {string(spelt)}" for each, spelt in dimension.declared.items())
        usual = f"CASE {key} {whens} ELSE {usual} END"
    query = Subquery(name, [SelectItem(SPELLING, cell), SelectItem(USUAL, usual)], table.name, f"GROUP BY {cell}")
    return Relation(query, (), SPELLING, (SortKey(SPELLING),), (), (), (), table.size, inputs=(table,), is_lookup=True)


def _looked_up(term: CheckedExpression, spellings: Relation) -> str:
    # Under names of its own, since the column may itself be called "spelling".
    names = Names([term.sql])
    spelling, usual = names.fresh("as written"), names.fresh("usual")
    rows = f"(SELECT {SPELLING} AS {spelling}, {USUAL} AS {usual} FROM {spellings.name})"
    return f"(SELECT {usual} FROM {rows} WHERE {spelling} = {term.within(Binding.SUM)})"


def _written_out(term: CheckedExpression, spellings: Relation, connection: Connection) -> str:
    """For a live table, whose source would run a subquery once for each row."""
    unusual = f"SELECT {SPELLING}, {USUAL} FROM {spellings.name} WHERE {SPELLING} <> {USUAL} ORDER BY {SPELLING}"
    if len(pairs := connection.select(f"{unusual} LIMIT {_MOST_WRITTEN_OUT + 1}", spellings)) > _MOST_WRITTEN_OUT:
        raise StepError(f"canonical() of a live table's column takes at most {_MOST_WRITTEN_OUT} unusual spellings")
    whens = " ".join(f"WHEN {string(spelling)} THEN {string(usual)}" for spelling, usual in pairs)
    return f"CASE {term.sql} {whens} ELSE {term.sql} END" if pairs else term.within(Binding.ATOM)


def canonical(
    term: CheckedExpression, spellings: Relation, dimension: DimensionColumn, connection: Connection
) -> CheckedExpression:
    return replace(
        term,
        sql=_written_out(term, spellings, connection) if spellings.inputs[0].live else _looked_up(term, spellings),
        binding=Binding.ATOM,
        text=None,
        respelt=Respelt(dimension, spellings.name),
        weight=term.weight + 3,
    )


def is_respelling(step: Derive, relation: Relation) -> bool:
    """Whether a step does no more than give a column its usual spellings, under the same name."""
    old = relation.inputs[0].find(step.name)
    is_call = step.expression.lstrip().lower().startswith("canonical(")
    return is_call and old is not None and relation.field(step.name).term.column == old.term.column is not None
