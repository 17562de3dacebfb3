"""The steps that keep each row what it is: filter, derive, select, rank and shift."""

from collections.abc import Sequence
from dataclasses import replace

from tabletrace.plans.arithmetic import in_unit
from tabletrace.plans.errors import StepError
from tabletrace.plans.expressions import compile_columns, compile_expression
from tabletrace.plans.grouping import distinct_rows, odd_text
from tabletrace.plans.relation import Origin, Relation, RelationColumn, SortKey, check_distinct, new_field, no_row_order
from tabletrace.plans.scope import Scope
from tabletrace.plans.sql import SelectItem, Subquery, kept
from tabletrace.plans.steps import Derive, Filter, Rank, Select, Shift
from tabletrace.plans.terms import CheckedExpression, Source, as_condition, check_orderable, sort_key
from tabletrace.tables.table import ROW

_FAR = 10**12
"""More rows than any state has. Larger distances and limits mean the same, and would overflow."""


def compile_filter(step: Filter, scope: Scope) -> Relation:
    before = scope.relation
    test = as_condition(compile_expression(step.condition, scope), "a filter")
    clause = f"{'QUALIFY' if scope.has_window else 'WHERE'} {test.sql}"
    return before.follow(Subquery(scope.context.name, kept(before.columns()), before.name, clause))


def compile_derive(step: Derive, scope: Scope) -> Relation:
    """A name that is in use replaces its column."""
    before = scope.relation
    before.check_new_name(step.name)
    term = compile_expression(step.expression, scope)
    field, outputs = new_field(step.name, in_unit(term, step.unit), before.names(step.name))
    fields = [field if old.name.casefold() == step.name.casefold() else old for old in before.fields]
    return _with_fields(scope, fields if field in fields else [*fields, field], outputs)


def compile_select(step: Select, scope: Scope) -> Relation:
    before = scope.relation
    chosen = compile_columns([*step.columns, *step.beside], scope)
    if step.distinct:
        return distinct_rows(chosen, scope)
    names = before.names(*(field.name for field in chosen))
    fields, outputs = [], []
    for field in chosen:
        if before.find(field.name) is not field and (field.name, field.term.sql) != (ROW, before.row):
            before.check_new_name(field.name)
            field, computing = new_field(field.name, field.term, names)
            outputs += computing
        fields.append(field)
    return _with_fields(scope, fields, outputs)


def _with_fields(scope: Scope, fields: Sequence[RelationColumn], new: Sequence[SelectItem]) -> Relation:
    before = scope.relation
    check_distinct(field.name for field in fields)
    computed = {output.name: output for output in new}
    names = dict.fromkeys([*(field.term.sql for field in fields), *before.hidden(fields)])
    outputs = [computed.get(name, SelectItem(name, name)) for name in names]
    query = Subquery(scope.context.name, outputs, before.name)
    return replace(before.follow(query), fields=tuple(fields), keeps_rows=True)


def compile_rank(step: Rank, scope: Scope) -> Relation:
    """Keeps the rows whose keys equal those of a wanted place, which is every row that ties with one."""
    before, name = scope.relation, scope.context.name
    names = before.names()
    keys, terms, outputs = [], [], kept(before.columns())
    for order in step.by:
        term = _rank_key(order.expression, "rank", scope)
        check_orderable(term)
        terms.append(term)
        sql = sort_key(term)
        if term.is_double:
            # Equal figures can differ in a double's last bits; rounding keeps them tied.
            sql = f"CAST(printf('%.14e', {sql}) AS DOUBLE)" if before.size <= 100_000 and not term.is_cell else sql
        keys.append(SortKey(names.fresh(f"{name} key"), order.descending))
        outputs.append(SelectItem(keys[-1].column, sql))
    partition = tuple(_rank_key(each, "partition", scope) for each in step.partition)
    groups = []
    for term in partition:
        # The sort key puts months in the calendar's order, but need not tell all values apart.
        for sql in dict.fromkeys(filter(None, (sort_key(term), term.sql, odd_text(term)))):
            groups.append(SortKey(names.fresh(f"{name} group")))
            outputs.append(SelectItem(groups[-1].column, sql))
    ranked = Subquery(name, outputs, before.name)
    result = replace(before.follow(ranked), order=(*groups, *keys, *before.order), in_order=False, keeps_rows=True)
    if step.limit is None and not step.offset:
        return result
    keyed = replace(ranked, name=f"{name}_keyed")
    present = f"WHERE {keys[0].column} IS NOT NULL " if step.limit else ""
    wanted = present + _wanted_places(step, keys, groups)
    places = Subquery(f"{name}_places", kept(key.column for key in (*groups, *keys)), keyed.name, wanted)
    matches = " AND ".join(
        f"{keyed.name}.{key.column} {'=' if present and key is keys[0] else 'IS NOT DISTINCT FROM'} "
        f"{places.name}.{key.column}"
        for key in (*groups, *keys)
    )
    query = Subquery(name, kept(output.name for output in outputs), keyed.name, f"SEMI JOIN {places.name} ON {matches}")
    return replace(
        result,
        query=query,
        preludes=(keyed, places),
        keeps_rows=False,
        ranked_by=None if scope.has_window else terms[0],
        partition=() if scope.has_window else partition,
    )


def _rank_key(expression: str, verb: str, scope: Scope) -> CheckedExpression:
    found = scope.column(expression)
    term = found.term if found else compile_expression(expression, scope)
    if term.literal is not None or term.type in ("null", "interval"):
        raise StepError(f"cannot {verb} by the constant {term.name}; put a column's name in double quotes")
    return term


def _wanted_places(step: Rank, keys: Sequence[SortKey], groups: Sequence[SortKey]) -> str:
    """The clauses that keep one row for each wanted place, in each group if there are groups."""
    ordering = f"ORDER BY {', '.join(map(str, keys))}"
    limit, offset = min(step.limit or 0, _FAR), min(step.offset, _FAR)
    if not groups:
        return ordering + f" LIMIT {limit}" * bool(limit) + f" OFFSET {offset}" * bool(offset)
    place = f"row_number() OVER (PARTITION BY {', '.join(map(str, groups))} {ordering})"
    return f"QUALIFY {place} " + (f"BETWEEN {offset + 1} AND {offset + limit}" if limit else f"> {offset}")


def compile_shift(step: Shift, scope: Scope) -> Relation:
    before = scope.relation
    origin: Origin = before.origins[0]
    if not isinstance(origin.parent, Source):
        raise StepError("shift needs rows of a table, and these are groups; use lag() or lead() in a derive step")
    if origin.live:
        raise no_row_order("shift")
    table = scope.context.table(origin.parent)
    after = step.direction == "after"
    if step.distance is None:
        edge = f"(SELECT {'max' if after else 'min'}({origin.id}) FROM {before.name})"
        test = f"{table.row} {'>' if after else '<'} {edge}"
    else:
        test = (
            f"{table.row} IN (SELECT {origin.id} {'+' if after else '-'} {min(step.distance, _FAR)} FROM {before.name})"
        )
    query = Subquery(scope.context.name, kept(table.columns()), table.name, f"WHERE {test}")
    return replace(table.follow(query), inputs=(table, before), supports=(before,), in_order=False)
