"""Writes a candidate as the steps of a plan."""

from collections.abc import Iterable, Sequence

from tabletrace.builtin.grammar.conditions.condition import Condition, Relation
from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.rows import Move
from tabletrace.builtin.grammar.sql import LOOKED_UP
from tabletrace.builtin.grammar.top_n import TopN
from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Aggregate, Derive, Filter, Group, Join, JoinKey, Order, Rank, Select, Shift, Step
from tabletrace.views.fields import COLUMN_MARK, Attribute, Field, Link
from tabletrace.views.joined import JoinedView

_LONGEST_NAME = 100


class Writer:
    def __init__(self, view: JoinedView, attributes: Iterable[Attribute], steps: list[Step] | None = None) -> None:
        """Starts from the view's table, joined to the tables that hold these attributes."""
        self.view, self.steps = view, [] if steps is None else steps
        self.current = view.source
        """The table or step that the next step reads."""
        self._names = {a.index: a.name for a in view.attributes if not a.path}
        self._taken = {name.lower() for name in self._names.values()}
        self._attributes = list(attributes)
        if view.unpivot:
            self.add(view.unpivot)
        for link in dict.fromkeys(link for a in self._attributes if a in view.attributes for link in a.path):
            self._join(link)
        self._start = self.current

    def add(self, step: Step) -> None:
        follows = self.current == f"s{len(self.steps)}"
        self.steps.append(step if follows else step.model_copy(update={"source": self.current}))
        self.current = f"s{len(self.steps)}"

    def _join(self, link: Link) -> None:
        table = link.parent_graph.table.name
        child = next(a for a in self.view.attributes if a.profile is link.child)
        key = JoinKey(left=self._names[child.index], right=link.parent.name)
        self.add(Join(right=table, on=[key], kind="inner" if link.complete else "left"))
        for attribute in (a for a in self.view.attributes if a.graph is link.parent_graph):
            name = f"{table}.{attribute.name}" if attribute.name.lower() in self._taken else attribute.name
            self._names[attribute.index] = name
            self._taken.add(name.lower())

    def sql(self, text: str) -> str:
        return COLUMN_MARK.sub(lambda mark: quoted(self._names[int(mark[1])]), text)

    def fresh(self, name: str) -> str:
        """A name that no column has yet."""
        name = name[:_LONGEST_NAME]
        name = next(n for n in (name, *(f"{name} {i}" for i in range(2, 999))) if n.lower() not in self._taken)
        self._taken.add(name.lower())
        return name

    def column(self, field: Field) -> str:
        """The name of a column that holds the field, derived now if it has to be."""
        if mark := COLUMN_MARK.fullmatch(field.sql):
            return self._names[int(mark[1])]
        return self.derive(field.name, field.sql, field.unit)

    def derive(self, name: str, sql: str, unit: str | None = None) -> str:
        name = self.fresh(name)
        self.add(Derive(name=name, expression=self.sql(sql), unit=unit))
        return name

    def condition(self, condition: Condition) -> str:
        """A condition's SQL, after the steps for the value that it compares with."""
        if not (lookup := condition.lookup):
            return self.sql(condition.sql)
        resume, self.current = self.current, self._start
        self.keep([lookup.where] if lookup.where else [])
        self.add(Group(aggregates=[Aggregate(name=lookup.name, expression=self.sql(lookup.aggregate))]))
        value, self.current = f"value({self.current})", resume
        return self.sql(condition.sql.replace(LOOKED_UP, value))

    def keep(self, conditions: Sequence[Condition]) -> None:
        if tests := [self.condition(condition) for condition in conditions if not condition.relation]:
            self.where(" AND ".join(tests))
        for relation in (condition.relation for condition in conditions if condition.relation):
            self._relate(relation)

    def where(self, sql: str) -> None:
        self.add(Filter(condition=self.sql(sql)))

    def _relate(self, relation: Relation) -> None:
        child = Writer(relation.view, [relation.child, *self._attributes], self.steps)
        child.keep(relation.where)
        key = JoinKey(left=self.column(relation.parent.value), right=child.column(relation.child.value))
        self.add(Join(right=child.current, on=[key], kind="semi" if relation.kind == "semi" else "anti"))

    def move(self, move: Move) -> None:
        if move.top_n is None:
            self.add(Shift(direction="after" if move.kind == "after" else "before"))
        elif move.field and len(move.field.attributes) > 1:
            self.rank(quoted(self.column(move.field)), move.top_n)
        else:
            self.rank(move.field.sql if move.field else "_row", move.top_n)

    def rank(self, sql: str, top_n: TopN) -> None:
        order = Order(expression=self.sql(sql), descending=top_n.descending)
        self.add(Rank(by=[order], limit=top_n.limit, offset=top_n.offset))

    def group(self, keys: Sequence[str], measures: Sequence[Measure], suffix: str = "") -> list[str]:
        """Aggregates, and gives the names of the figures."""
        aggregates = [
            Aggregate(
                name=self.fresh(measure.name + suffix),
                expression=self.sql(measure.sql(self.condition(measure.part) if measure.part else None)),
                unit=measure.unit,
            )
            for measure in measures
        ]
        self.add(Group(keys=list(keys), aggregates=aggregates))
        return [aggregate.name for aggregate in aggregates]

    def aggregate(self, name: str, sql: str, unit: str | None = None) -> str:
        name = self.fresh(name)
        self.add(Group(aggregates=[Aggregate(name=name, expression=self.sql(sql), unit=unit)]))
        return name

    def select(self, columns: Sequence[str], distinct: bool = False) -> None:
        self.add(Select(columns=list(columns), distinct=distinct))

    def conclude(self, name: str, sql: str) -> None:
        """Ends with the value of an expression."""
        self.select([self.derive(name, sql)])
