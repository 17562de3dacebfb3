"""The steps that measure a query's rows. Each table is aggregated on its own rows before it meets another."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from tabletrace.plans import steps
from tabletrace.plans.sql import quoted
from tabletrace.query.building import COUNT, all_of, call
from tabletrace.query.describing import name_of, words_for
from tabletrace.query.errors import QueryError
from tabletrace.query.meaning import Once, as_totalled, counted_once, is_converted, up_to_period_end
from tabletrace.query.paths import conformed, measure_of, paths_from, stored
from tabletrace.query.rows import Chain, RowChain, Steps, own_expressions
from tabletrace.query.tree import (
    Aggregate,
    Column,
    DatePart,
    During,
    Expression,
    IsBlank,
    Metric,
    Not,
    Opaque,
    Output,
    Query,
    Source,
)
from tabletrace.query.walking import aggregates_in, find, rewritten


def grouped(plan: Steps, query: Query, outputs: Sequence[Output]) -> Chain:
    """A row for each group, with its dimensions and these outputs."""
    leaves = aggregates_in(tuple(outputs))
    tables = list(dict.fromkeys(leaf.table for leaf in leaves if isinstance(leaf, Aggregate) and leaf.table))
    if not tables:
        return _one_table(plan, query, outputs)
    named = {output.expression: output for output in outputs}

    def of(table: str | None) -> list[Output]:
        own = (leaf for leaf in leaves if (leaf.table if isinstance(leaf, Aggregate) else None) == table)
        return [named.get(leaf) or Output(name_of(leaf), leaf) for leaf in own]

    state = _one_table(plan, query, of(None) or [COUNT])
    for table in tables:
        _meet(state, query, table, of(table))
    for output in outputs:
        state.column(output)
    return state


def _one_table(plan: Steps, query: Query, outputs: Sequence[Output], *, once: bool = False) -> Chain:
    model = plan.model
    query = up_to_period_end(model, query, aggregates_in(tuple(outputs)))

    def totalled(node: object) -> object:
        if not isinstance(node, Aggregate):
            return node if isinstance(node, Query) else None
        expression, note = as_totalled(model, node, query)
        plan.assumptions += filter(None, [note])
        return expression

    meant = [rewritten(output.expression, totalled) for output in outputs]
    rules = {
        leaf: counted_once(model, leaf, query) if isinstance(leaf, Aggregate) else None
        for leaf in aggregates_in(tuple(meant))
    }
    rows = RowChain(plan, query.source, (own_expressions(query), tuple(meant)), once=once)
    rows.keep(query)
    keys = [rows.column(dimension) for dimension in query.dimensions]
    if query.picks or query.summary or query.shows == "labels":
        # A blank is a row of a breakdown, but is neither a winner nor one of the things counted.
        rows.where([Not(IsBlank(d.expression)) for d in query.keys if rows.may_be_blank(d.expression)])
    narrowed = _count_once(rows, rules)
    sqls = [rows.sql(rewritten(each, narrowed.get)) for each in meant]
    state = Chain(plan, rows.current, keys)
    state.names = {dimension.expression: key for dimension, key in zip(query.dimensions, keys, strict=True)}
    aggregates = []
    for output, sql in zip(outputs, sqls, strict=True):
        state.names[output.expression] = name = state.fresh(output.name, words_for(output.expression))
        aggregates.append(steps.Aggregate(name=name, expression=sql, unit=output.unit or _unit(plan, output)))
    state.add(steps.Group(keys=list(dict.fromkeys(keys)), aggregates=aggregates))
    return state


def _unit(plan: Steps, output: Output) -> str | None:
    """The unit of a measure that the compiler works out anew, which the engine cannot tell."""
    total = output.expression
    if not isinstance(total, Aggregate) or total.function in ("count", "distinct"):
        return None
    measure = measure_of(plan.model, total.of)
    return measure.unit if measure and (measure.parts or is_converted(plan.model, total.of)) else None


def _count_once(rows: RowChain, rules: dict[Aggregate | Metric, Once | None]) -> dict[object, object]:
    """Drops the rows that no aggregate may count, or else marks them, and gives the aggregates that heed the marks."""
    distinct = list(dict.fromkeys(rules.values()))
    rows.plan.assumptions += [rule.note for rule in distinct if rule]
    if len(distinct) == 1 and (rule := distinct[0]):
        if rule.top:
            rows.rank(rule.top)
        else:
            rows.column(Output(rule.name, rule.test))
            rows.where([rule.test])
        return {}
    narrowed: dict[object, object] = {}
    for leaf, rule in rules.items():
        if rule and isinstance(leaf, Aggregate):
            rows.column(Output(rule.name, rule.test))
            narrowed[leaf] = replace(leaf, where=all_of(filter(None, (leaf.where, rule.test))))
    return narrowed


def _splits_a_month(plan: Steps, node: Expression) -> bool:
    """Whether it asks for days or weeks of a column of months."""
    if not any((profile := stored(plan.model, c)) and profile.grain == "month" for c in find(node, Column)):
        return False
    bounds = ((test.period.first, test.period.last) for test in find(node, During))
    splits_a_month = any(
        (first and first.day != 1) or (last and (last + timedelta(1)).day != 1) for first, last in bounds
    )
    return splits_a_month or any(part.grain in ("day", "week", "weekday") for part in find(node, DatePart))


def _on_table(plan: Steps, query: Query, table: str) -> Query:
    """The query's dimensions and predicates on the rows of another table."""
    model = plan.model
    if query.start or query.shift:
        raise QueryError(f"The chosen rows of {query.source.table} have no counterpart in {table}.")
    if (dimensions := conformed(model, query.dimensions, table)) is None:
        raise QueryError(f"{table} is not kept by {' and '.join(dimension.name for dimension in query.dimensions)}.")
    predicates = []
    for predicate in query.predicates:
        if theirs := conformed(model, predicate, table):
            predicates.append(theirs)
        elif (table, None) in paths_from(model, query.source.table):
            plan.doubts.append(f"Only {query.source.table}, and not {table}, was narrowed to {words_for(predicate)}.")
        else:
            raise QueryError(f"{table} cannot be narrowed to {words_for(predicate)}.")
    if finer := next(
        (each for each in (*(d.expression for d in dimensions), *predicates) if _splits_a_month(plan, each)), None
    ):
        raise QueryError(f"{table} is kept by month, and has no figure for {words_for(finer)}.")
    return Query(
        Source(table), predicates=tuple(predicates), dimensions=dimensions, shows="labels" if query.picks else "both"
    )


def _meet(state: Chain, query: Query, table: str, outputs: Sequence[Output]) -> None:
    """Adds the aggregates of another table to the groups, and any groups that only it has."""
    plan, model = state.plan, state.plan.model
    theirs = _on_table(plan, query, table)
    own: dict[Output, Output] = {}
    for output in outputs:
        assert isinstance(output.expression, Aggregate)
        if (local := conformed(model, replace(output.expression, table=None), table)) is None:
            raise QueryError(f"{table} cannot be narrowed to the rows of {words_for(output.expression)}.")
        own[output] = replace(output, expression=local)
    has_copies = any(link.parent == table and link.has_duplicates for link in model.relationships)
    other = _one_table(plan, theirs, list(own.values()), once=has_copies)
    held = {name: f"{other.current}.{name}" if name.lower() in state.taken else name for name in other.names.values()}
    sqls = {
        name: quoted(held[name]) if query.dimensions else f"value({other.current}, {quoted(name)})" for name in held
    }
    if query.dimensions:
        pairs = [
            (state.names[a.expression], other.names[b.expression])
            for a, b in zip(query.dimensions, theirs.dimensions, strict=True)
        ]
        on = [steps.JoinKey(left=left, right=right) for left, right in pairs]
        state.add(steps.Join(right=other.current, on=on, kind="full"))
        state.taken |= {name.lower() for name in held.values()}
        for left, right in pairs:
            state.add(steps.Derive(name=left, expression=f"coalesce({quoted(left)}, {sqls[right]})"))
        for expression, name in list(state.names.items()):
            if _is_zero_without_rows(plan, expression, query.source.table):
                state.add(steps.Derive(name=name, expression=state.sql(call("coalesce", expression, 0))))
    for output, moved in own.items():
        name, is_zero = other.names[moved.expression], _is_zero_without_rows(plan, output.expression, table)
        if query.dimensions and held[name] == name and not is_zero:
            state.names[output.expression] = name
            continue
        target = name if query.dimensions and held[name] == name else state.fresh(name, f"{name} of {table}")
        state.add(
            steps.Derive(
                name=target, expression=f"coalesce({sqls[name]}, 0)" if is_zero else sqls[name], unit=output.unit
            )
        )
        state.names[output.expression] = target


def _is_zero_without_rows(plan: Steps, total: Expression, table: str) -> bool:
    """No refunds make 0, where a region with no row among the targets has no target."""
    is_a_total = isinstance(total, Aggregate) and total.function in ("sum", "count", "distinct")
    if not is_a_total or any(find(total, Opaque)) or (isinstance(total, Aggregate) and (total.table or table) != table):
        return False
    kind = plan.model.models[table].grain.kind
    comes_in_any_number = any(link.cardinality == "many_to_one" for link in plan.model.parents_of(table))
    return (kind in ("event", "line") or (kind == "entity" and comes_in_any_number)) and not any(
        link.parent == table and isinstance(total, Aggregate) and total.table for link in plan.model.relationships
    )
