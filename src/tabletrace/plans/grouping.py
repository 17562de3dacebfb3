"""The steps that merge rows: group, and select with distinct."""

from collections.abc import Sequence
from dataclasses import replace

from tabletrace.plans.aggregates import AggregateCall, tie_check
from tabletrace.plans.arithmetic import in_unit
from tabletrace.plans.comparisons import connect
from tabletrace.plans.errors import StepError
from tabletrace.plans.expressions import compile_columns, compile_expression
from tabletrace.plans.relation import (
    NO_ROWS,
    Check,
    GroupLineage,
    Relation,
    RelationColumn,
    SortKey,
    check_distinct,
    new_field,
)
from tabletrace.plans.scope import Scope
from tabletrace.plans.sql import Names, SelectItem, Subquery, kept
from tabletrace.plans.steps import Group
from tabletrace.plans.terms import Binding, CheckedExpression, sort_key
from tabletrace.plans.wording import listed
from tabletrace.tables.table import ROW

_AGGREGATE_WORDS = {
    "sum": "total",
    "avg": "average",
    "median": "median",
    "min": "lowest",
    "max": "highest",
    "count": "count of",
}


class _Groups:
    """The query of a step that merges rows, while it is being put together."""

    def __init__(self, scope: Scope, keys: Sequence[RelationColumn], aggregate_names: Sequence[str] = ()) -> None:
        before = scope.relation
        if scope.has_window:
            raise StepError("a window cannot be a key; derive it first")
        check_distinct([*(key.name for key in keys), *aggregate_names])
        self.scope = scope
        self.names: Names = before.names(*(key.name for key in keys), *aggregate_names)
        self.row = self.names.fresh(f"{scope.context.name}{ROW}")
        self.fields: list[RelationColumn] = []
        self.outputs: list[SelectItem] = []
        self.keys: list[SelectItem] = []
        self.sort_keys: list[str] = []
        self.checks: list[Check] = []
        for key in keys:
            self._add_key(key)

    def add(self, name: str, term: CheckedExpression) -> None:
        field, outputs = new_field(name, replace(term, grain=frozenset({self.row}), weight=1), self.names)
        self.fields.append(field)
        self.outputs += outputs

    def hide(self, name: str, sql: str) -> str:
        self.outputs.append(SelectItem(self.names.fresh(name), sql))
        return self.outputs[-1].name

    def _add_key(self, key: RelationColumn) -> None:
        term = key.term
        if term.literal is not None or term.type == "null":
            raise StepError(f"cannot group by the constant {term.name}; put a column's name in double quotes")
        first_text = term.text and f"arg_min({term.text}, {self.scope.relation.row})"
        self.add(key.name, replace(term, text=first_text))
        self.keys.append(SelectItem(self.fields[-1].term.sql, term.sql))
        self.sort_keys.append(sort_key(replace(term, text=None)))
        if any(source.has_blanks for source in term.sources):
            blank = f"{term.text if term.has_odd and term.text else term.within(Binding.SUM)} IS NULL"
            message = f"A blank, in {{rows}}, is counted as one value of {key.name}."
            self.checks.append(Check(self.hide("check", f"count(*) FILTER (WHERE {blank})"), "blank_key", message))
        if odd := odd_text(term):
            self.keys.append(SelectItem(self.hide(f"{key.name} if odd", odd), odd))
            self.sort_keys.append(odd)

    @property
    def in_key_order(self) -> str:
        return f"row_number() OVER (ORDER BY {', '.join(self.sort_keys)}) - 1"

    def _carried(self, grouping: GroupLineage) -> tuple[GroupLineage, tuple[str, ...]]:
        """The `cells` of the groups' origin, with the grouping that has their lowest key."""
        before = self.scope.relation
        if not grouping.reads_rows or not any(source.table.live for source in before.tables):
            return grouping, ()
        if before.live and not before.origins[0].is_costly:
            only = f" FILTER (WHERE {grouping.condition})" if grouping.condition else ""
            grouping = replace(grouping, lowest=self.hide("lowest key", f"min({before.row}){only}"))
        size = grouping.used or grouping.size
        return grouping, (size, grouping.lowest or size, *(self.hide("group key", key.sql) for key in self.keys))

    def relation(self, position: str, grouping: GroupLineage, source: Subquery | None = None) -> Relation:
        before = self.scope.relation
        grouping, carried = self._carried(grouping)
        clauses = f"GROUP BY {', '.join(key.sql for key in self.keys)}" if self.keys else ""
        outputs = [*self.outputs, SelectItem(self.row, position)]
        query = Subquery(self.scope.context.name, outputs, source.name if source else before.name, clauses)
        return replace(
            before.follow(query),
            fields=tuple(self.fields),
            row=self.row,
            order=(SortKey(self.row),),
            origins=(),
            unique=(frozenset({self.row}),),
            in_order=False,
            grouping=replace(grouping, checks=(*self.checks, *grouping.checks), carried=carried),
            preludes=(source,) if source else (),
        )


def odd_text(key: CheckedExpression) -> str | None:
    """A second key for a column with odd cells: "DNF" and "DSQ" are both null, and still two groups."""
    return f"CASE WHEN {key.sql} IS NULL THEN {key.text} END" if key.text and key.has_odd else None


def compile_group(step: Group, scope: Scope) -> Relation:
    keys = compile_columns(step.keys, scope)
    for aggregate in step.aggregates:
        scope.relation.check_new_name(aggregate.name)
    groups = _Groups(scope, keys, [aggregate.name for aggregate in step.aggregates])
    scope.keys = [key.term for key in keys]
    for aggregate in step.aggregates:
        term = compile_expression(aggregate.expression, scope)
        groups.add(aggregate.name, in_unit(term, aggregate.unit))
    if not scope.calls and not keys:
        # Arithmetic on earlier steps' values: SQL would give it once for every row.
        single = groups.relation("0", GroupLineage((), groups.hide("rows", "0"), reads_rows=False))
        return replace(single, query=replace(single.query, source="(VALUES (0))"))
    grouping = GroupLineage(tuple(groups.keys), groups.hide("rows", "count(*)"), checks=_checks(groups, scope.calls))
    if scope.calls and all(call.only for call in scope.calls):
        used = connect(list({call.only.sql: call.only for call in scope.calls if call.only}.values()), "OR").sql
        column = groups.hide("rows used", f"count(*) FILTER (WHERE {used})")
        grouping = replace(grouping, condition=used, used=column)
    return groups.relation(groups.in_key_order if keys else "0", grouping)


def distinct_rows(fields: Sequence[RelationColumn], scope: Scope) -> Relation:
    """One row for each combination of values, where it first appears."""
    before = scope.relation
    groups = _Groups(scope, fields)
    grouping = GroupLineage(tuple(groups.keys), groups.hide("rows", "count(*)"))
    if before.is_unordered:
        return groups.relation(groups.in_key_order, grouping)
    if before.order == (SortKey(before.row),):
        return groups.relation(f"min({before.row})", grouping)
    place = SelectItem(groups.names.fresh("place"), f"row_number() OVER (ORDER BY {before.order_by}) - 1")
    numbered = Subquery(f"{scope.context.name}_numbered", [*kept(before.columns()), place], before.name)
    return groups.relation(f"min({place.name})", grouping, numbered)


def _checks(groups: _Groups, calls: Sequence[AggregateCall]) -> tuple[Check, ...]:
    """Warnings about what the aggregates passed over, counted in the same scan as the aggregates themselves."""
    wanted: dict[tuple[str, str], str] = {}
    leaving: dict[str, list[AggregateCall]] = {}
    for call in calls:
        if tie := tie_check(call):
            message = f"Several values tie in {call.name}(), and the first is shown."
            wanted["tie", f"CAST({tie} AS INTEGER)"] = message
        if call.only:
            message = "No rows meet the condition of one of the figures."
            wanted[NO_ROWS, f"count(*) FILTER (WHERE {call.only.sql})"] = message
        if not call.arguments or call.name in ("count_if", "first", "last"):
            continue
        term = call.arguments[1 if call.name.startswith("arg_") else 0]
        if not term.sources or (call.name == "count" and not call.distinct and not term.has_odd):
            continue
        # A CASE with no ELSE leaves rows out on purpose.
        if term.sql.startswith("CASE") and " ELSE " not in term.sql:
            continue
        # Each further aggregate slows a source's scan by about a tenth.
        is_own = groups.scope.relation.live and term.grain == {groups.scope.relation.row} and "nullif" not in term.sql
        if is_own and not any(source.has_blanks or source.profile.type == "text" for source in term.sources):
            continue
        missing = f"{term.within(Binding.SUM)} IS NULL"
        if call.name == "count" and term.text and not call.distinct:
            missing += f" AND {term.text} IS NOT NULL"
        if call.only:
            missing += f" AND {call.only.within(Binding.AND)}"
        leaving.setdefault(missing, []).append(call)
        names = " or ".join(_columns(term))
        problem = "is blank" if term.is_cell and not term.has_odd else "is blank or gives no usable value"
        wanted["cells_ignored", f"count(*) FILTER (WHERE {missing})"] = (
            f"Left out {{rows}} where {names} {problem}{_from_which(leaving[missing], calls)}."
        )
    return tuple(Check(groups.hide("check", sql), code, message) for (code, sql), message in wanted.items())


def _columns(*terms: CheckedExpression) -> list[str]:
    return sorted({source.profile.name for term in terms for source in term.sources})


def _from_which(leaving: Sequence[AggregateCall], calls: Sequence[AggregateCall]) -> str:
    """Each aggregate passes over its own blanks, so one sum of a ratio can hold a row that the other lacks."""
    columns = set(_columns(*leaving[0].arguments))
    keeping = [call for call in calls if call not in leaving and not columns & set(_columns(*call.operands))]
    return f" from {_aggregates_in_words(leaving)}" + (
        f", but not from {_aggregates_in_words(keeping)}" if keeping else ""
    )


def _aggregates_in_words(calls: Sequence[AggregateCall]) -> str:
    def in_words(call: AggregateCall) -> str:
        columns = listed(_columns(*call.arguments))
        return f"the {_AGGREGATE_WORDS.get(call.name, 'figure for')} {columns}" if columns else "the count of rows"

    return listed(list(dict.fromkeys(map(in_words, calls))))
