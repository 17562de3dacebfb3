"""The steps that can repeat a row, join and unpivot, and the check that no aggregate then counts it twice."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from tabletrace.plans.aggregates import AGGREGATES, UNMOVED_BY_REPEATS, AggregateCall
from tabletrace.plans.comparisons import aligned, unified
from tabletrace.plans.connection import Connection
from tabletrace.plans.errors import StepError, shown
from tabletrace.plans.relation import (
    Origin,
    Relation,
    RelationColumn,
    SortKey,
    Unpivoted,
    check_distinct,
    main_line,
    new_field,
)
from tabletrace.plans.scope import Scope
from tabletrace.plans.sources import stored_rows
from tabletrace.plans.sql import Names, SelectItem, Subquery, kept, string
from tabletrace.plans.steps import Join, Unpivot
from tabletrace.plans.terms import Binding, CheckedExpression, written
from tabletrace.tables.table import Note, value_field

MAX_ROWS = 100_000_000
"""The most rows that a join or an unpivot may make."""
_EQUALITIES = {"=": "=", "is": "IS NOT DISTINCT FROM"}


def compile_join(step: Join, scope: Scope) -> Relation:
    left, context = scope.relation, scope.context
    other = context.relation(step.right)
    context.connection.accept(replace(left, inputs=(left, other), source=None))
    right, renamed = _renamed(other, left, context.name)
    right_scope = Scope(context, other)
    pairs, named = [], []
    for key in step.on:
        theirs = right_scope.column(key.right)
        if theirs is None:
            raise StepError(f"in {shown(step.right)}: {right_scope.missing(key.right).message}")
        if (mine := scope.column(key.left)) is None:
            raise scope.missing(key.left)
        named.append((mine.term, _moved(theirs.term, renamed)))
        pairs.append(aligned(*named[-1], ordered=key.comparison not in _EQUALITIES))
    scope.reads |= right_scope.reads
    signs = [_EQUALITIES.get(key.comparison, key.comparison) for key in step.on]
    on = " AND ".join(
        f" {sign} ".join(term.within(Binding.SUM) for term in pair) for sign, pair in zip(signs, pairs, strict=True)
    )
    kind = "" if step.kind == "inner" else f"{step.kind.upper()} "
    columns = left.columns() + (right.columns() if step.kind in ("inner", "left", "full") else [])
    query = Subquery(context.name, kept(columns), left.name, f"{kind}JOIN {right.name} ON {on}")
    equal = [place for place, key in enumerate(step.on) if key.comparison in _EQUALITIES]
    result = replace(
        left.follow(query),
        inputs=(left, right),
        in_order=False,
        joined_on=tuple(named[place] for place in equal),
        counts_pairs=left.counts_pairs or step.counts_pairs,
    )
    if step.kind == "anti":
        return result
    if step.kind == "semi":
        matched = Subquery(
            f"{context.name}_matched", kept(right.columns()), right.name, f"SEMI JOIN {left.name} ON {on}"
        )
        return replace(result, supports=(*left.supports, replace(right.follow(matched), inputs=(right, left))))

    unique = [left.unique[0] | right.unique[0]]
    size = left.size + right.size
    # One side with unique keys is enough to bound the result, and the smaller is the cheaper to check.
    for side in (1, 0) if right.size <= max(left.size, 100_000) else (0, 1):
        keys = [pairs[place][side].within(Binding.SUM) for place in equal]
        present = [f"{key} IS NOT NULL" for key, place in zip(keys, equal, strict=True) if signs[place] == "="]
        as_named = [named[place][side] for place in equal if named[place][side].sql == pairs[place][side].sql]
        is_key = side == 1 and _is_key(context.connection, right, as_named, is_present=len(present) == len(keys))
        if is_key or (keys and not _repeats(scope, (left, right)[side], keys, present or ["TRUE"])):
            if (side == 1 and step.kind == "left") or step.kind == "inner":
                unique = list((right, left)[side].unique)
            size = left.size if side == 1 and step.kind != "full" else size
            break
    else:
        size = left.size * right.size
        if step.is_on_equal_keys or size > MAX_ROWS:
            size = _joined_size(context.connection, left, right, pairs, signs)
        size += left.size
    one_each = tuple(unique) == left.unique
    return replace(
        result,
        fields=(*left.fields, *right.fields),
        order=left.order if one_each else (*left.order, *right.order),
        origins=(*left.origins, *right.origins),
        unique=tuple(unique),
        tables=tuple(dict.fromkeys((*left.tables, *right.tables))),
        supports=tuple(dict.fromkeys((*left.supports, *right.supports))),
        size=size,
        keeps_rows=one_each and step.kind == "left",
    )


def _renamed(right: Relation, left: Relation, step: str) -> tuple[Relation, dict[str, str]]:
    """The right side of a join, under names that the left does not use."""
    label = right.source.name if right.source else right.name
    taken = Names(output.name for output in left.query.outputs)
    names = Names([*(output.name for output in left.query.outputs), *right.columns()])
    renamed = {}
    for column in right.columns():
        plain = column[1:-1].replace('""', '"')
        renamed[column] = names.fresh(f"{label}.{plain}") if column in taken else column
    query = Subquery(f"{step}_right", [SelectItem(new, old) for old, new in renamed.items()], right.name)
    terms = [_moved(field.term, renamed) for field in right.fields]
    origins = [
        Origin(
            renamed[o.id],
            o.parent,
            o.unpivoted and replace(o.unpivoted, position=renamed[o.unpivoted.position]),
            tuple(renamed[cell] for cell in o.cells),
        )
        for o in right.origins
    ]
    moved = replace(
        right.follow(query),
        fields=tuple(RelationColumn(term.sql[1:-1].replace('""', '"'), term) for term in terms),
        row=renamed[right.row],
        order=tuple(SortKey(renamed[key.column], key.descending) for key in right.order),
        origins=tuple(origins),
        unique=tuple(frozenset(renamed[column] for column in known) for known in right.unique),
        keeps_rows=True,
    )
    return moved, renamed


def _moved(term: CheckedExpression, renamed: dict[str, str]) -> CheckedExpression:
    grain = frozenset(renamed[column] for column in term.grain)
    return replace(term, sql=renamed[term.sql], text=term.text and renamed[term.text], grain=grain)


def _is_key(connection: Connection, right: Relation, keys: Sequence[CheckedExpression], *, is_present: bool) -> bool:
    """Whether the right side is known to be unique: as the groups of these keys, or by a fact about its table."""
    other = right.inputs[0]
    if other.grouping:
        names = {mine.term.sql: theirs.term.sql for mine, theirs in zip(right.fields, other.fields, strict=True)}
        return {key.name for key in other.grouping.keys} <= {names.get(key.sql) for key in keys}
    if is_present and _is_declared_unique(right, keys):
        return True
    *steps, first = main_line(right)
    if not is_present or len(keys) != 1 or not all(each.keeps_rows and not each.calls for each in steps):
        return False
    [key] = keys
    if not (key.is_cell and key.column and key.column.source is first.source and key.grain == {right.origins[0].id}):
        return False
    source, cell = key.column.source, value_field(key.column.index)
    rows = f"{connection.table_name(source.table)} WHERE {stored_rows(source)} AND {cell} IS NOT NULL"
    repeated = f"SELECT 1 FROM {rows} GROUP BY {cell} HAVING count(*) > 1 LIMIT 1"
    return not key.lens and not key.respelt and not connection.fact(source.table, repeated)


def _is_declared_unique(relation: Relation, keys: Sequence[CheckedExpression]) -> bool:
    """Whether a constraint in a live table's source says so, which saves a query."""
    if (live := relation.live) is None or not relation.is_unique([id := relation.origins[0].id]):
        return False
    columns = (key.column for key in keys if key.is_cell and key.grain == {id} and not key.lens and not key.respelt)
    places = {column.index for column in columns if column and not live.columns[column.index].is_cleaned}
    # A window gives a row the cell of another.
    is_moved = any(each.calls for each in takewhile(lambda each: each.live, main_line(relation)))
    is_unique = any(live.columns[place].is_unique for place in places) or (bool(live.key) and set(live.key) <= places)
    return is_unique and not is_moved


def _repeats(scope: Scope, relation: Relation, keys: Sequence[str], conditions: Sequence[str]) -> bool:
    """Whether two rows that meet the conditions have the same keys."""
    rows = f"{relation.name} WHERE {' AND '.join(conditions)}"
    final = f"SELECT 1 FROM {rows} GROUP BY {', '.join(keys)} HAVING count(*) > 1 LIMIT 1"
    return bool(scope.context.connection.select(final, relation, *scope.values))


def _joined_size(
    connection: Connection,
    left: Relation,
    right: Relation,
    pairs: list[tuple[CheckedExpression, CheckedExpression]],
    signs: Sequence[str],
) -> int:
    sides = [
        f"(SELECT {', '.join(f'{pair[side].sql} AS k{n}' for n, pair in enumerate(pairs))}, count(*) AS n "
        f"FROM {relation.name} GROUP BY ALL)"
        for side, relation in enumerate((left, right))
    ]
    on = " AND ".join(f"l.k{n} {sign} r.k{n}" for n, sign in enumerate(signs))
    [(size,)] = connection.select(f"SELECT sum(l.n * r.n) FROM {sides[0]} l JOIN {sides[1]} r ON {on}", left, right)
    if (size or 0) > MAX_ROWS:
        raise StepError(
            f"the keys repeat on both sides, so the join would make {size:,} rows, and the limit is {MAX_ROWS:,}; "
            "use a semi join, or group one side first"
        )
    return int(size or 0)


def compile_unpivot(step: Unpivot, scope: Scope) -> Relation:
    before = scope.relation
    turned = list({field.name: field for field in map(before.field, step.columns)}.values())
    others = [field for field in before.fields if field.name not in {each.name for each in turned}]
    for name in (step.name_column, step.value_column):
        before.check_new_name(name)
    check_distinct([*(field.name for field in others), step.name_column, step.value_column])
    if before.size * len(turned) > MAX_ROWS and scope.context.connection.row_count(before) * len(turned) > MAX_ROWS:
        raise StepError(f"an unpivot may make at most {MAX_ROWS:,} rows; filter or group first")
    names = before.names(step.name_column, step.value_column)
    position = names.fresh(f"{scope.context.name} column")
    terms = [field.term for field in turned]
    values, whichever = unified(terms)
    cells = all(term.is_cell for term in terms)

    def chosen(items: Sequence[str]) -> str:
        return f"CASE {position} {' '.join(f'WHEN {n} THEN {item}' for n, item in enumerate(items))} END"

    value = replace(
        whichever,
        sql=chosen([term.sql for term in values]),
        is_cell=cells,
        text=chosen([written(term).sql for term in terms]) if cells else None,
        has_odd=any(term.has_odd for term in terms),
        grain=whichever.grain | {position},
        weight=1,
    )
    label = CheckedExpression(chosen([string(field.name) for field in turned]), "text", grain=frozenset({position}))
    name_field, name_outputs = new_field(step.name_column, label, names)
    values_field, value_outputs = new_field(step.value_column, value, names)
    outputs = [
        *kept(field.term.sql for field in others),
        *name_outputs,
        *value_outputs,
        SelectItem(position, position),
        *kept(before.hidden([*others, *(replace(field, term=replace(field.term, text=None)) for field in turned)])),
    ]
    positions = f"CROSS JOIN range({len(turned)}) AS positions({position})"
    scope.reads |= whichever.sources
    unpivoted = Unpivoted(position, tuple(term.sources for term in terms))
    return replace(
        before.follow(Subquery(scope.context.name, outputs, before.name, positions)),
        fields=(*others, name_field, values_field),
        order=(*before.order, SortKey(position)),
        origins=tuple(replace(origin, unpivoted=unpivoted) for origin in before.origins),
        unique=tuple(known | {position} for known in before.unique),
        size=before.size * len(turned),
        in_order=False,
    )


def check_counted_once(scope: Scope) -> None:
    """Refuses an aggregate over values that a join or an unpivot has repeated. The data decides, not the keys."""
    relation = scope.relation
    for call in () if relation.counts_pairs else scope.calls:
        if call.name not in AGGREGATES or call.name in UNMOVED_BY_REPEATS or call.distinct:
            continue
        grain = frozenset().union(*(term.grain for term in call.arguments))
        if not grain:
            _check_row_count(scope, call)
        elif not relation.is_unique(grain) and _repeated_for(scope, call, grain):
            subject = call.arguments[0].name
            raise StepError(
                f"{call.name}({subject}) would count some rows more than once, because an earlier join or unpivot "
                "repeated them; filter with a semi join instead, group before joining, or count with "
                "count(*) or count(DISTINCT column)"
            )


def _repeated_for(scope: Scope, call: AggregateCall, grain: frozenset[str]) -> bool:
    keys = [*(key.sql for key in scope.keys or ()), *call.partition, *sorted(grain)]
    conditions = [f"{term.within(Binding.SUM)} IS NOT NULL" for term in call.arguments]
    # A left join leaves the ids of a missing row null.
    conditions.append(f"({' OR '.join(f'{column} IS NOT NULL' for column in sorted(grain))})")
    conditions += [call.only.within(Binding.AND)] if call.only else []
    return _repeats(scope, scope.relation, keys, conditions)


def _check_row_count(scope: Scope, call: AggregateCall) -> None:
    """A count of joined rows is a count of one side's rows, unless both sides repeat."""
    relation = scope.relation
    first, *others = relation.origins

    def repeated(origin: Origin) -> bool:
        ids = frozenset({origin.id, *([origin.unpivoted.position] if origin.unpivoted else [])})
        return not relation.is_unique(ids) and _repeated_for(scope, call, ids)

    if not others or not repeated(first):
        return
    counted = next((origin for origin in others if not repeated(origin)), None)
    if counted is None:
        raise StepError(
            f"{call.name}() would count rows more than once, because the join repeated rows of both sides; "
            "use a semi join, group one side first, or count with count(DISTINCT column)"
        )
    message = f"This counts rows of {counted.parent.name}; a row of {first.parent.name} can match several of them."
    scope.notes.append(Note(code="joined_rows_counted", message=message))
