"""From a plan, whoever wrote it, to the query that it stands for."""

import re
from dataclasses import dataclass, replace

from tabletrace.plans import steps
from tabletrace.plans.aliases import Aliased, aliased
from tabletrace.plans.definitions import is_aggregate_measure
from tabletrace.plans.errors import DefinitionError, StepError
from tabletrace.query.building import COUNT, MEASURED, ROWS, all_of, conjuncts
from tabletrace.query.describing import name_of
from tabletrace.query.editing import among_its_picks
from tabletrace.query.errors import QueryError
from tabletrace.query.meaning import is_converted
from tabletrace.query.parsing import Parser
from tabletrace.query.paths import paths_from, stored
from tabletrace.query.tree import (
    Aggregate,
    Among,
    Arithmetic,
    Call,
    Column,
    DatePart,
    Expression,
    GroupAverage,
    IsBlank,
    Measured,
    Metric,
    Not,
    Opaque,
    Output,
    Query,
    RowNumber,
    Scalar,
    Source,
    Top,
    Unpivoted,
)
from tabletrace.query.walking import aggregates_in, columns_in, find, rewritten
from tabletrace.semantics.model import SemanticModel


def lift(plan: steps.Plan, model: SemanticModel) -> Query:
    """Raises QueryError for a plan that no query stands for, or with a column that the tables lack."""
    lifter = _Lifter(model)
    try:
        for step in plan.steps:
            lifter.take(step)
    except (StepError, DefinitionError) as error:
        raise QueryError(str(error)) from None
    return lifter.states[-1].finished()


@dataclass(frozen=True)
class _State:
    query: Query
    names: dict[str, Output]
    """The state's columns, by their names in lower case."""

    def find(self, name: str) -> Output:
        if output := self.names.get(name.strip().lower()) or self.names.get(name.strip('"` ').lower()):
            return output
        raise QueryError(f"It uses the column {name}, which the tables lack.")

    def computed(self, item: str) -> Aliased | None:
        """The expression and the name in an item of `keys` or `columns`, unless it is one of the state's columns."""
        return None if item.strip().lower() in self.names else aliased(item)

    def changed(self, **parts: object) -> "_State":
        return replace(self, query=replace(self.query, **parts))  # type: ignore[arg-type]

    def finished(self) -> Query:
        query = self.query
        if not (query.measures or query.columns):
            query = replace(
                query,
                columns=tuple(o for o in dict.fromkeys(self.names.values()) if not isinstance(o.expression, Metric)),
            )
        # The compiler adds these tests itself, and they must not outlive their dimension or column.
        shown = query.dimensions if query.picks or query.summary or query.shows == "labels" else ()
        shown = query.columns if len(query.columns) == 1 and not query.limit else shown
        guards = {Not(IsBlank(each)) for o in shown for each in (o.expression, Call("text", (o.expression,)))}
        return replace(query, predicates=tuple(test for test in query.predicates if test not in guards))


class _Lifter:
    def __init__(self, model: SemanticModel) -> None:
        self._model = model
        self.states: list[_State] = []

    def take(self, step: steps.Step) -> None:
        state = self._read(step.source) if step.source or not self.states else self.states[-1]
        if state.query.summary and not isinstance(step, steps.Select):
            raise QueryError("It goes on after summing up its groups.")
        self.states.append(getattr(self, f"_{step.operator}")(state, step))

    def _read(self, source: str | None) -> _State:
        if (number := re.fullmatch(r"[sS](\d{1,3})", source or "")) and 0 < int(number[1]) <= len(self.states):
            return self.states[int(number[1]) - 1]
        for name, table in self._model.tables.items():
            is_totals = (source or "").lower() == f"{name} totals".lower()
            if source is None or is_totals or source.lower() in (name.lower(), table.id.lower()):
                named = (Metric(name, m.name, is_aggregate_measure(table, m.name)) for m in table.definitions.measures)
                own = (Column(name, column.name) for column in table.columns)
                plain = (replace(each, as_stored=is_converted(self._model, each)) for each in own)
                columns: list[Metric | Column] = [*named, *plain]
                return _State(Query(Source(name, is_totals)), {c.name.lower(): Output(c.name, c) for c in columns})
        raise QueryError(f"It uses the table {source}, which is not among this job's.")

    def _is_a_date(self, subject: Expression) -> bool:
        profile = stored(self._model, subject) if isinstance(subject, Column) else None
        is_read = isinstance(subject, Call) and subject.function in ("date_in", "make_date")
        return is_read or (profile is not None and profile.type in ("date", "datetime"))

    def _earlier(self, source: str, column: str | None) -> Expression:
        other = self._read(source)
        return Scalar(self._select(other, steps.Select(columns=[column or list(other.names)[-1]])).finished())

    def _output(self, state: _State, sql: str, *, in_rows: bool = True) -> Output:
        if sql.strip().lower() in state.names and not sql.strip().isdigit():
            return state.find(sql)
        expression = Parser(lambda name: state.find(name).expression, self._earlier, self._is_a_date).expression(sql)
        for opaque in find(expression, Opaque):
            # A window's value depends on the rows around it, which a change to the query would alter unnoticed.
            if " OVER " in opaque.sql and in_rows:
                raise QueryError("It compares each row with the rows around it.")
        known = (output for output in state.names.values() if output.expression == expression)
        return next(known, None) or Output(name_of(expression), expression)

    def _of_groups(self, state: _State, sql: str) -> Expression:
        def averaged(node: object) -> object:
            is_average = isinstance(node, Opaque) and node.sql.lower() == "avg(x0) over ()"
            return GroupAverage(node.names[0].expression) if is_average and isinstance(node, Opaque) else None

        expression = rewritten(self._output(state, sql, in_rows=False).expression, averaged)
        if any(" OVER " in opaque.sql for opaque in find(expression, Opaque)):
            raise QueryError("It compares each group with the groups around it.")
        return expression

    def _filter(self, state: _State, step: steps.Filter) -> _State:
        query = among_its_picks(state.query) if state.query.limit or state.query.shift else state.query
        if not query.measures:
            tests = (*query.predicates, self._output(state, step.condition).expression)
            return replace(state, query=replace(query, predicates=conjuncts(all_of(tests))))
        if query.transform or not query.dimensions:
            raise QueryError("It tests a share, a running total or a single value.")
        for test in conjuncts(self._of_groups(state, step.condition)):
            if aggregates_in(test):
                query = replace(query, having=(*query.having, test))
            else:
                query = replace(query, predicates=(*query.predicates, test))
        return replace(state, query=query)

    def _derive(self, state: _State, step: steps.Derive) -> _State:
        query = state.query
        if query.dimensions and not query.picks and not query.transform:
            expression = self._output(state, step.expression, in_rows=False).expression
            for measure in query.measures:
                if transform := _transform_of(expression, measure, query):
                    changed = state.changed(measures=(measure,), transform=transform)
                    return replace(changed, names={**state.names, step.name.lower(): Output(step.name, Measured())})
        expression = (
            self._of_groups(state, step.expression)
            if query.measures
            else self._output(state, step.expression).expression
        )
        if any(find(expression, Measured)):
            raise QueryError("It goes on from a share or a running total.")
        output = Output(step.name, expression, step.unit)
        if query.measures:
            query = replace(query, measures=(*(each for each in query.measures if each.name != step.name), output))
        elif query.columns:
            query = replace(query, columns=(*(each for each in query.columns if each.name != step.name), output))
        return _State(query, {**state.names, step.name.lower(): output})

    def _group(self, state: _State, step: steps.Group) -> _State:
        query = state.query
        measures = tuple(Output(a.name, self._output(state, a.expression).expression, a.unit) for a in step.aggregates)
        named = {measure.name.lower(): measure for measure in measures}
        if not step.keys and not columns_in(measures) and not aggregates_in(measures) and any(find(measures, Scalar)):
            return _State(Query(query.source, measures=measures), named)
        if query.measures:
            if step.keys or len(measures) > 1 or not query.dimensions:
                raise QueryError("It groups its groups again.")
            first = query.measures[0].expression
            inner = rewritten(measures[0], lambda node: _within_aggregate(node, first))
            return _State(replace(query, summary=inner, shows="both"), named)
        keys = dict(self._dimension(state, key) for key in step.keys)
        dimensions = tuple(keys.values())
        if query.distinct:
            if dimensions or len(query.columns) > 1 or measures != (COUNT,):
                raise QueryError("It measures a list without repeats.")
            measures = (replace(measures[0], expression=Aggregate("distinct", query.columns[0].expression)),)
            named = {measures[0].name.lower(): measures[0]}
        query = replace(among_its_picks(query), top=None, columns=(), distinct=False)
        return _State(replace(query, dimensions=dimensions, measures=measures), keys | named)

    def _dimension(self, state: _State, key: str) -> tuple[str, Output]:
        """A key of a group, under the name by which later steps know it."""
        if not (computed := state.computed(key)):
            return key.lower() if key.lower() in state.names else key.strip('"').lower(), self._output(state, key)
        output = self._output(state, computed.expression)
        is_column = output in state.names.values()
        return computed.name.lower(), output if is_column else Output(computed.name, output.expression)

    def _rank(self, state: _State, step: steps.Rank) -> _State:
        if step.partition:
            raise QueryError("It ranks the rows of each group apart.")
        order, query = step.by[0], state.query
        by = self._output(state, order.expression)
        if query.transform == "running total" and by.expression == Measured():
            raise QueryError("It ranks by a running total.")
        by = MEASURED if query.measures and by == query.measures[0] else by
        return replace(
            state, query=replace(among_its_picks(query), top=Top(by, order.descending, step.limit, step.offset))
        )

    def _select(self, state: _State, step: steps.Select) -> _State:
        names = []
        for item in step.columns:
            if computed := state.computed(item):
                if state.query.summary:
                    raise QueryError("It goes on after summing up its groups.")
                state = self._with_column(state, computed, is_alone=len(step.columns) == 1)
            names.append(computed.name if computed else item)
        query = state.query
        outputs = tuple(state.names.get(name.lower()) or self._output(state, name) for name in names)
        if query.summary:
            return state
        if not query.measures:
            return state.changed(columns=outputs, distinct=step.distinct)
        shown = tuple(output for output in outputs if output not in query.dimensions)
        labels = tuple(output for output in outputs if output in query.dimensions)
        if labels and set(labels) != set(query.dimensions):
            raise QueryError("It shows only some of what it groups by.")
        if query.transform and shown not in ((), (MEASURED,)):
            raise QueryError("It shows a measure beside its share or running total.")
        top = query.top
        if shown and not query.transform and shown[0] != query.measures[0] and top and top.by == MEASURED:
            top = replace(top, by=query.measures[0])
        measures = query.measures if query.transform or not shown else shown
        if not shown and top and top.by != MEASURED and top.by not in query.dimensions:
            measures, top = (top.by,), replace(top, by=MEASURED)
        shows = "labels" if not shown else "both" if labels or not query.dimensions else "measures"
        return state.changed(measures=measures if shown else measures[:1], shows=shows, top=top)

    def _with_column(self, state: _State, computed: Aliased, *, is_alone: bool) -> _State:
        name = computed.name.lower()
        if name in state.names and not is_alone:
            # The step's other columns read the old one.
            raise QueryError(f"It gives the name {computed.name} to another column.")
        if renamed := state.names.get(computed.expression.strip('"').lower()):
            return replace(state, names={**state.names, name: renamed})
        return self._derive(state, steps.Derive(name=computed.name, expression=computed.expression))

    def _shift(self, state: _State, step: steps.Shift) -> _State:
        if step.distance != 1 or state.query.measures:
            raise QueryError("Its shift step cannot be carried over.")
        return replace(state, query=replace(among_its_picks(state.query), shift=step.direction, top=None))

    def _join(self, state: _State, step: steps.Join) -> _State:
        """A join along a key only brings columns into view. From one row to many, it moves to the other table."""
        query, other = state.query, self._read(step.right)
        if query.measures:
            raise QueryError("It joins its groups to other rows.")
        if not step.is_on_equal_keys:
            raise QueryError(f"Its join with {step.right} is not on equal keys.")
        ours = tuple(state.find(key.left).expression for key in step.on)
        if step.kind in ("semi", "anti"):
            among = Among(ours, self._select(other, steps.Select(columns=[key.right for key in step.on])).finished())
            query = among_its_picks(query)
            tests = (*query.predicates, among if step.kind == "semi" else Not(among))
            return replace(state, query=replace(query, predicates=tests))
        theirs, is_inner = other.query, step.kind == "inner"
        ends = {(c.table, c.name) for c in columns_in((ours, other.find(step.on[0].right)))}
        is_plain = theirs == Query(theirs.source, predicates=theirs.predicates if is_inner else ()) and len(ours) == 1
        sources = [query.source, *([theirs.source] if is_inner and not query.limit and not query.start else [])]
        for source in sources if is_plain and step.kind != "full" else ():
            paths = paths_from(self._model, source.table)
            links = (path[-1] for (_, role), path in paths.items() if path and not role)
            link = next((k for k in links if {(k.table, k.column), (k.parent, k.references)} == ends), None)
            if link and all((side.source.table, None) in paths for side in (query, theirs)):
                found = [Not(IsBlank(Column(link.parent, link.references)))] * (is_inner and not link.is_complete)
                query = among_its_picks(query) if theirs.predicates or found else query
                prefixes = (step.right, theirs.source.table)
                prefixed = {
                    f"{prefix}.{name}".lower(): each for name, each in other.names.items() for prefix in prefixes
                }
                query = replace(query, source=source, predicates=(*query.predicates, *theirs.predicates, *found))
                return _State(query, {**other.names, **prefixed, **state.names})
        raise QueryError(f"Its join with {step.right} follows no key that is known.")

    def _unpivot(self, state: _State, step: steps.Unpivot) -> _State:
        query, turned = state.query, [state.find(name) for name in step.columns]
        if query != Query(Source(query.source.table), predicates=query.predicates) or not all(
            isinstance(o.expression, Column) for o in turned
        ):
            raise QueryError("Its unpivot step cannot be carried over.")
        unpivoted = Unpivoted(tuple(output.name for output in turned), step.name_column, step.value_column)
        made = {
            name.lower(): Output(name, Column(query.source.table, name))
            for name in (step.name_column, step.value_column)
        }
        kept = {name: output for name, output in state.names.items() if output not in turned}
        return _State(replace(query, source=replace(query.source, unpivoted=unpivoted)), kept | made)


def _within_aggregate(node: object, measure: Expression) -> object:
    """Inside an aggregate over groups, the first measure is `Measured`."""
    if not isinstance(node, Aggregate):
        return None
    of, where = rewritten((node.of, node.where), lambda part: Measured() if part == measure else None)
    return node if node == ROWS else replace(node, of=of, where=where)


def _transform_of(expression: Expression, measure: Output, query: Query) -> str | None:
    total = Opaque("sum(x0) OVER ()", (Output("x0", measure.expression),))
    match expression:
        case Arithmetic("/", Arithmetic("*", left, right), whole) if whole == total:
            hundred = left if right == measure.expression else right
            is_a_share = measure.expression in (left, right) and getattr(hundred, "text", "") in ("100", "100.0")
            return "share" if is_a_share else None
        case Opaque(sql, names) if re.fullmatch(r"sum\(x0\) OVER \(ORDER BY x\d\)", sql):
            # Groups come in the order of their dimension, unless they were ranked.
            only, *others = (dimension.expression for dimension in query.dimensions)
            order = only if names[-1].expression == RowNumber() and not query.top else names[-1].expression
            in_time = order == only and not others and isinstance(only, DatePart | Column)
            return "running total" if names[0].expression == measure.expression and in_time else None
    return None
