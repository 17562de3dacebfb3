"""From a plan, whoever wrote it, to its outline."""

from dataclasses import dataclass, replace

from sqlglot import exp

from tabletrace.follow_ups.formulas import GROUP_FIGURE, Formulas, attribute_in, conjuncts, is_column, renamed, text_of
from tabletrace.follow_ups.outline import Cut, Having, Match, Outline, Part, Shows, Unclear
from tabletrace.plans.errors import StepError
from tabletrace.plans.parsing import Node, bare, column_name, function_name, parse
from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Derive, Filter, Group, Join, Plan, Rank, Select, Step, Unpivot
from tabletrace.reasoning.step_parts import source_number, state_number
from tabletrace.views.joined import JoinedView


def outline_of(plan: Plan, formulas: Formulas) -> Outline:
    """Raises Unclear for a plan with a step that outlines lack, or a column that the tables no longer have."""
    try:
        return _Lifter(plan, formulas).state(len(plan.steps)).finished()
    except StepError as error:
        raise Unclear(error.message) from None


@dataclass(frozen=True)
class _State:
    outline: Outline
    names: dict[str, Part]
    """The state's columns, by their names in lower case."""

    def find(self, name: str) -> Part:
        if part := self.names.get(name.lower()) or self.names.get(name.strip('"`').lower()):
            return part
        raise Unclear(f"It uses the column {name}, which the tables lack.")

    def finished(self) -> Outline:
        outline = self.outline
        if not (outline.figures or outline.columns):
            outline = replace(outline, columns=tuple(dict.fromkeys(self.names.values())))
        # These tests belong to the key or the column, and must not outlive it.
        shown = outline.keys if outline.picks or outline.summary or outline.shows == "labels" else ()
        shown = outline.columns if len(outline.columns) == 1 and not outline.limit else shown
        guards = {text_of(parse(f"{sql} IS NOT NULL")) for part in shown for sql in (part.sql, f"text({part.sql})")}
        return replace(outline, filters=tuple(test for test in outline.filters if test not in guards))


class _Lifter:
    def __init__(self, plan: Plan, formulas: Formulas) -> None:
        self._steps, self._formulas = plan.steps, formulas
        self._states: list[_State] = []

    def state(self, number: int) -> _State:
        while len(self._states) < number:
            step, read = self._steps[len(self._states)], source_number(self._steps, len(self._states) + 1)
            self._states.append(self._after(self._states[read - 1] if read else self._table(step.source), step))
        return self._states[number - 1]

    def _read(self, source: str) -> _State:
        number = state_number(source)
        return self._states[number - 1] if number and number <= len(self._states) else self._table(source)

    def _table(self, source: str | None) -> _State:
        for view in self._formulas.views:
            if source is None or source.lower() in (view.source.lower(), view.graph.table.id.lower()):
                return _State(Outline(view), self._own(view))
        raise Unclear(f"It uses the table {source}, which is not among this job's.")

    def _own(self, view: JoinedView) -> dict[str, Part]:
        return {a.name.lower(): self._formulas.column(a.profile) for a in view.attributes if not a.path}

    def _after(self, state: _State, step: Step) -> _State:
        if isinstance(step, Group) and (contrast := self._contrast(state, step)):
            return contrast
        if state.outline.summary and not isinstance(step, Select):
            raise Unclear("It goes on after summing up its groups.")
        match step:
            case Filter():
                return self._filter(state, step)
            case Derive():
                return self._derive(state, step)
            case Group():
                return self._group(state, step)
            case Rank():
                order = step.by[0]
                cut = Cut(self._part(state, order.expression), order.descending, step.limit, step.offset)
                return replace(state, outline=replace(state.outline.among_its_picks(), cut=cut))
            case Select():
                return self._select(state, step)
            case Join() if not state.outline.figures:
                return self._match(state, step) if step.kind in ("semi", "anti") else self._join(state, step)
            case Unpivot() if state.outline == Outline(state.outline.view):
                return self._unpivot(state, step)
        raise Unclear(f"Its {step.operator} step cannot be carried over.")

    def _part(self, state: _State, expression: str) -> Part:
        """An expression with its derived columns and aggregates written out."""
        if expression.strip().lower() in state.names:
            return state.find(expression.strip())
        tree = bare(parse(expression))
        if is_column(tree) and tree.name.lower() != "_row":
            return state.find(column_name(tree))

        def written_out(node: Node) -> Node:
            if function_name(node) == "value" and node.expressions:
                other = self._read(node.expressions[0].name)
                if len(node.expressions) > 1:
                    other = self._select(other, Select(columns=[node.expressions[1].name]))
                return parse(self._formulas.value(other.finished())).copy()
            if not is_column(node) or node.name.lower() == "_row":
                return node
            inner = parse(state.find(column_name(node)).sql).copy()
            return exp.paren(inner) if isinstance(inner, exp.Binary | exp.Predicate | exp.Not) else inner

        sql = text_of(tree.transform(written_out))
        return Part(self._formulas.name_of(sql), sql)

    def _plain(self, state: _State, expression: str) -> Part:
        """A window's value depends on the rows around it, which an edit would change unnoticed."""
        part = self._part(state, expression)
        if parse(part.sql).find(exp.Window):
            raise Unclear("It compares each row with the rows around it.")
        return part

    def _filter(self, state: _State, step: Filter) -> _State:
        outline = state.outline.among_its_picks() if state.outline.limit else state.outline
        is_name = step.condition.strip().lower() in state.names
        for test in [quoted(step.condition.strip())] if is_name else conjuncts(parse(step.condition)):
            values = {n for call in parse(test).walk() if function_name(call) == "value" for n in call.walk()}
            read = {column_name(n) for n in parse(test).walk() if is_column(n) and n not in values}
            parts = {state.find(name) for name in read if outline.figures}
            if not outline.figures or parts <= set(outline.keys):
                outline = replace(outline, filters=(*outline.filters, *conjuncts(parse(self._plain(state, test).sql))))
            elif len(parts) == 1 and outline.keys and outline.shows != "shares":
                about = replace(state, names={name.lower(): Part(name, GROUP_FIGURE) for name in read})
                outline = replace(outline, havings=(*outline.havings, Having(parts.pop(), self._part(about, test).sql)))
            else:
                raise Unclear("It tests several figures at once.")
        return replace(state, outline=outline)

    def _derive(self, state: _State, step: Derive) -> _State:
        outline = state.outline
        figure = next((f for f in outline.figures if _is_share(step.expression, f.name)), None)
        if figure and not outline.picks:
            return _State(
                replace(outline, figures=(figure,), shows="shares"), {**state.names, step.name.lower(): figure}
            )
        part = Part(step.name, self._plain(state, step.expression).sql, step.unit)
        if outline.figures:
            outline = replace(outline, figures=(*outline.figures, part))
        elif outline.columns:
            outline = replace(outline, columns=(*outline.columns, part))
        return _State(outline, {**state.names, step.name.lower(): part})

    def _contrast(self, state: _State, step: Group) -> _State | None:
        if step.keys or not all(function_name(n) != "count" for a in step.aggregates for n in _nodes(a.expression)):
            return None
        if not all(any(function_name(n) == "value" for n in _nodes(a.expression)) for a in step.aggregates):
            return None
        figures = tuple(Part(a.name, self._part(state, a.expression).sql, a.unit) for a in step.aggregates)
        outline = Outline(state.outline.view, figures=figures)
        return _State(outline, {f.name.lower(): f for f in figures}) if self._formulas.is_contrast(outline) else None

    def _group(self, state: _State, step: Group) -> _State:
        outline = state.outline
        if outline.figures:
            return self._summary(state, step)
        keys = tuple(state.find(key) for key in step.keys)
        figures = tuple(Part(a.name, self._plain(state, a.expression).sql, a.unit) for a in step.aggregates)
        if outline.distinct:
            if keys or len(outline.columns) > 1 or [figure.sql.lower() for figure in figures] != ["count(*)"]:
                raise Unclear("It measures a list without repeats.")
            figures = (replace(figures[0], sql=f"count(DISTINCT {outline.columns[0].sql})"),)
        outline = replace(outline.among_its_picks(), cut=None, keys=keys, figures=figures, columns=(), distinct=False)
        names = dict(zip((key.lower() for key in step.keys), keys, strict=True))
        return _State(outline, names | {figure.name.lower(): figure for figure in figures})

    def _summary(self, state: _State, step: Group) -> _State:
        aggregate, outline = step.aggregates[0], state.outline
        read = {state.find(column_name(node)) for node in _nodes(aggregate.expression) if is_column(node)}
        if step.keys or len(step.aggregates) > 1 or len(read) > 1 or read & set(outline.keys):
            raise Unclear("It groups its groups again.")
        summary = renamed(aggregate.expression, lambda _: GROUP_FIGURE)
        outline = replace(outline, figures=tuple(read) or outline.figures[:1], summary=summary, shows="both")
        return _State(outline, {aggregate.name.lower(): Part(aggregate.name, summary)})

    def _select(self, state: _State, step: Select) -> _State:
        outline, parts = state.outline, tuple(state.find(name) for name in step.columns)
        if outline.summary:
            return state
        if not outline.figures:
            return replace(state, outline=replace(outline, columns=parts, distinct=step.distinct))
        figures = tuple(part for part in parts if part not in outline.keys)
        shows: Shows = "labels" if not figures else "figures" if figures == parts and outline.keys else "both"
        keys = tuple(replace(key, is_hidden=shows != "figures" and key not in parts) for key in outline.keys)
        ranked = [outline.cut.by] if outline.cut and outline.cut.by not in outline.keys else outline.figures
        shows = "shares" if outline.shows == "shares" and figures else shows
        return replace(state, outline=replace(outline, keys=keys, figures=figures or (ranked[0],), shows=shows))

    def _match(self, state: _State, step: Join) -> _State:
        other = self._select(self._read(step.right), Select(columns=[key.right for key in step.on])).finished()
        ours = tuple(state.find(key.left) for key in step.on)
        outline = state.outline.among_its_picks()
        match = Match(ours, other, "semi" if step.kind == "semi" else "anti")
        return replace(state, outline=replace(outline, matches=(*outline.matches, match)))

    def _join(self, state: _State, step: Join) -> _State:
        """A join along a key only brings columns into view. From one row to many, it moves to the other frame."""
        outline, other = state.outline, self._read(step.right)
        ends = self._formulas.columns_in(state.find(step.on[0].left).sql, other.find(step.on[0].right).sql)
        theirs, is_inner = other.outline, step.kind == "inner"
        is_plain = theirs == Outline(theirs.view, filters=theirs.filters if is_inner else ()) and len(step.on) == 1
        for view in (outline.view, *([theirs.view] if is_inner and not outline.limit and not outline.start else [])):
            links = (link for a in view.attributes for link in a.path if {link.child, link.parent} == ends)
            has_both = all(attribute_in(view, side.view.attributes[0].profile) for side in (outline, theirs))
            if is_plain and has_both and (link := next(links, None)):
                found = f"{self._formulas.column(link.parent).sql} IS NOT NULL"
                filters = (*theirs.filters, *([text_of(parse(found))] if is_inner and not link.complete else []))
                outline = outline.among_its_picks() if filters else outline
                prefixed = {f"{p}.{n}".lower(): part for n, part in other.names.items() for p in _prefixes(step, other)}
                names = {**other.names, **prefixed, **state.names}
                return _State(replace(outline, view=view, filters=(*outline.filters, *filters)), names)
        raise Unclear(f"Its join with {step.right} follows no key that is known.")

    def _unpivot(self, state: _State, step: Unpivot) -> _State:
        for view in self._formulas.views:
            is_same = view.unpivot and view.unpivot.columns == step.columns
            if is_same and view.graph.table is state.outline.view.graph.table:
                name, value = (self._formulas.column(attribute.profile) for attribute in view.attributes[-2:])
                names = {**self._own(view), step.name_column.lower(): name, step.value_column.lower(): value}
                return _State(Outline(view), names)
        raise Unclear("It turns only some of the table's periods into rows.")


def _prefixes(step: Join, other: _State) -> set[str]:
    return {step.right, other.outline.view.source}


def _nodes(expression: str) -> list[Node]:
    try:
        return list(parse(expression).walk())
    except StepError:  # the bare name of a measure, which need not parse
        return []


def _is_share(expression: str, figure: str) -> bool:
    plain, name = "".join(expression.lower().split()).replace('"', ""), "".join(figure.lower().split())
    return plain.replace("100.0", "100") in (f"100*{name}/sum({name})over()", f"{name}*100/sum({name})over()")
