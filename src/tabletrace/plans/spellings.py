"""`canonical(x)`: a text column's usual spelling, looked up in a query over the whole column."""

from dataclasses import replace

from tabletrace.plans.relation import Relation, SortKey
from tabletrace.plans.sql import Names, SelectItem, Subquery, string
from tabletrace.plans.steps import Derive
from tabletrace.plans.terms import SPELLING, USUAL, Binding, CheckedExpression, Respelt, SourceColumn
from tabletrace.semantics.model import DimensionColumn
from tabletrace.semantics.spellings import key_sql, preference_sql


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


def canonical(term: CheckedExpression, spellings: Relation, dimension: DimensionColumn) -> CheckedExpression:
    # Under names of its own, since the column may itself be called "spelling".
    names = Names([term.sql])
    spelling, usual = names.fresh("as written"), names.fresh("usual")
    rows = f"(SELECT {SPELLING} AS {spelling}, {USUAL} AS {usual} FROM {spellings.name})"
    sql = f"(SELECT {usual} FROM {rows} WHERE {spelling} = {term.within(Binding.SUM)})"
    return replace(
        term,
        sql=sql,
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
