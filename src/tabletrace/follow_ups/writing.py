"""From an outline to a plan."""

from collections.abc import Iterator

from tabletrace.follow_ups.formulas import Formulas, all_of, attribute_in, is_column, renamed
from tabletrace.follow_ups.outline import Outline, Part, Unclear
from tabletrace.follow_ups.scaffold import Writer
from tabletrace.plans.parsing import parse
from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Aggregate, Filter, Group, Join, JoinKey, Order, Plan, Rank, Step


def plan_of(outline: Outline, formulas: Formulas) -> Plan:
    steps: list[Step] = []
    _OutlineWriter(outline, formulas, steps).write()
    return Plan(steps=steps)


def formulas_of(outline: Outline) -> Iterator[str]:
    """All the SQL that reads the outline's own rows."""
    yield from formulas_of(outline.start) if outline.start else ()
    yield from outline.filters
    matched = (column for match in outline.matches for column in match.columns)
    tested = (having.figure for having in outline.havings)
    ordered = [outline.cut.by] if outline.cut else []
    yield from (p.sql for p in (*matched, *outline.keys, *outline.figures, *tested, *ordered, *outline.columns))


class _OutlineWriter:
    def __init__(self, outline: Outline, formulas: Formulas, steps: list[Step]) -> None:
        self._outline, self._formulas, self._steps = outline, formulas, steps
        used = formulas.columns_in(*formulas_of(outline))
        if lacking := sorted(profile.name for profile in used if not attribute_in(outline.view, profile)):
            raise Unclear(f"The rows of {outline.view.source} have no single {lacking[0]}.")
        self._attributes = {a.profile: a for a in outline.view.attributes if a.profile in used}
        self._writer = Writer(outline.view, self._attributes.values(), steps)

    def write(self) -> tuple[str, list[str]]:
        """Gives the last state and its columns."""
        outline = self._outline
        self._keep(outline)
        if outline.figures:
            names = self._measure()
        else:
            self._order_rows(outline)
            names = [self._column(part) for part in outline.columns]
            self._writer.select(names, outline.distinct)
        return self._writer.current, names

    def _marked(self, sql: str) -> str:
        def rename(name: str) -> str:
            if other := self._formulas.values.get(name):
                return f"value({_OutlineWriter(other, self._formulas, self._steps).write()[0]})"
            return self._attributes[self._formulas.profiles[name]].sql if name in self._formulas.profiles else name

        return renamed(sql, rename)

    def _column(self, part: Part) -> str:
        node = parse(part.sql)
        if is_column(node) and node.name in self._formulas.profiles:
            return self._writer.column(self._attributes[self._formulas.profiles[node.name]].value)
        return self._writer.derive(part.name, self._marked(part.sql), part.unit)

    def _keep(self, outline: Outline) -> None:
        if outline.start:
            self._keep(outline.start)
            self._order_rows(outline.start)
        if outline.filters:
            self._writer.where(self._marked(all_of(outline.filters)))
        for match in outline.matches:
            state, theirs = _OutlineWriter(match.other, self._formulas, self._steps).write()
            on = [
                JoinKey(left=self._column(ours), right=right) for ours, right in zip(match.columns, theirs, strict=True)
            ]
            self._writer.add(Join(right=state, on=on, kind=match.kind))

    def _order_rows(self, outline: Outline) -> None:
        if cut := outline.cut:
            order = Order(expression=self._writer.sql(self._marked(cut.by.sql)), descending=cut.descending)
            self._writer.add(Rank(by=[order], limit=cut.limit, offset=cut.offset))

    def _can_be_blank(self, key: Part) -> bool:
        attributes = (self._attributes[profile] for profile in self._formulas.columns_in(key.sql))
        return any(a.profile.nodes.column.null_count or (a.edges < 0).any() for a in attributes)

    def _measure(self) -> list[str]:
        outline, writer, cut = self._outline, self._writer, self._outline.cut
        names = {key.sql: self._column(key) for key in outline.keys}
        keys = list(names.values())
        # A blank is a row of a breakdown, but is neither a winner nor one of the things counted.
        tests = [f"{quoted(names[key.sql])} IS NOT NULL" for key in outline.keys if self._can_be_blank(key)]
        if tests and (outline.picks or outline.summary or outline.shows == "labels"):
            writer.where(" AND ".join(tests))
        aggregates = []
        for figure in (*outline.figures, *(h.figure for h in outline.havings), *([cut.by] if cut else [])):
            if figure.sql not in names:
                names[figure.sql], sql = writer.fresh(figure.name), writer.sql(self._marked(figure.sql))
                aggregates.append(Aggregate(name=names[figure.sql], expression=sql, unit=figure.unit))
        writer.add(Group(keys=keys, aggregates=aggregates))
        state = [*keys, *(aggregate.name for aggregate in aggregates)]
        figures = [names[figure.sql] for figure in outline.figures]
        if outline.shows == "shares":
            share = f"100 * {quoted(figures[0])} / sum({quoted(figures[0])}) OVER ()"
            figures = [writer.derive("share", share, "%")]
            state += figures
        for having in outline.havings:
            writer.add(Filter(condition=self._about(having.test, names[having.figure.sql])))
        if cut:
            order = Order(expression=quoted(names[cut.by.sql]), descending=cut.descending)
            writer.add(Rank(by=[order], limit=cut.limit, offset=cut.offset))
        if outline.summary:
            name = "groups" if "*" in outline.summary else f"overall {figures[0]}"
            return [writer.aggregate(name, self._about(outline.summary, figures[0]))]
        labels = [names[key.sql] for key in outline.keys if not key.is_hidden]
        shown = labels if outline.shows == "labels" else figures if outline.shows == "figures" else labels + figures
        if shown != state:
            writer.select(shown)
        return shown

    def _about(self, sql: str, figure: str) -> str:
        return renamed(sql, lambda name: quoted(figure) if name == "x" else self._marked(f'"{name}"'))
