"""The steps that open a query's rows: its table, the joins that its columns need, and its filters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Derive, Filter, Join, JoinKey, Order, Rank, Select, Shift, Step, Unpivot
from tabletrace.query import tree
from tabletrace.query.building import all_of
from tabletrace.query.errors import QueryError
from tabletrace.query.meaning import in_its_unit, is_converted
from tabletrace.query.paths import Path, measure_of, path_to, stored
from tabletrace.query.sql import operand, sql_of
from tabletrace.query.walking import columns_in, find, rewritten
from tabletrace.semantics.model import Relationship, SemanticModel

_LONGEST_NAME = 100


@dataclass
class Steps:
    """A plan that is being written."""

    model: SemanticModel
    compile: Callable[["Steps", tree.Query], tuple[str, list[str]]]
    """Adds the steps of another query, and gives its last state and that state's columns."""
    steps: list[Step] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    _scalars: dict[tree.Query, str] = field(default_factory=dict)

    def scalar(self, query: tree.Query) -> str:
        """The SQL for another query's single value, whose steps are written only once."""
        if query not in self._scalars:
            state, names = self.compile(self, query)
            self._scalars[query] = f"value({state})" if len(names) == 1 else f"value({state}, {quoted(names[-1])})"
        return self._scalars[query]

    def add(self, step: Step, source: str) -> str:
        follows = source == f"s{len(self.steps)}"
        self.steps.append(step if follows else step.model_copy(update={"source": source}))
        return f"s{len(self.steps)}"


class Chain:
    """The last step of a chain, and the columns that hold expressions there."""

    def __init__(self, plan: Steps, current: str, taken: Sequence[str] = ()) -> None:
        self.plan, self.current = plan, current
        self.names: dict[tree.Expression, str] = {}
        self.taken = {name.lower() for name in taken}

    def add(self, step: Step) -> None:
        self.current = self.plan.add(step, self.current)

    def resolve(self, node: tree.Expression) -> str | None:
        if isinstance(node, tree.Scalar):
            return self.plan.scalar(node.query)
        return quoted(self.names[node]) if node in self.names else None

    def sql(self, expression: tree.Expression) -> str:
        return sql_of(expression, self.resolve)

    def fresh(self, name: str, *others: str) -> str:
        """The first of these names that no column has yet."""
        options = (each[:_LONGEST_NAME] for each in (name, *others))
        numbered = (f"{name[:_LONGEST_NAME]} ({number})" for number in range(2, len(self.taken) + 3))
        name = next(each for each in chain(options, numbered) if each.strip() and each.lower() not in self.taken)
        self.taken.add(name.lower())
        return name

    def column(self, output: tree.Output) -> str:
        """The name of a column that holds the output, derived now if it has to be."""
        if output.expression not in self.names:
            sql, read = self.sql(output.expression), [column.name for column in columns_in(output)]
            name = self.fresh(
                output.name, *(f"{output.name} of {name}" for name in read[:1]), f"calculated {output.name}"
            )
            self.add(Derive(name=name, expression=sql, unit=output.unit))
            self.names[output.expression] = name
        return self.names[output.expression]

    def where(self, predicates: Sequence[tree.Expression]) -> None:
        if predicates:
            self.add(Filter(condition=self.sql(all_of(predicates))))

    def rank(self, top: tree.Top) -> None:
        order = Order(expression=self.sql(top.by.expression), descending=top.descending)
        self.add(Rank(by=[order, *[Order(expression="_row")] * top.cuts_ties], limit=top.limit, offset=top.offset))


class RowChain(Chain):
    """A table's rows, with the columns of the tables that their keys lead to."""

    def __init__(self, plan: Steps, source: tree.Source, needs: object, *, once: bool = False) -> None:
        """`needs` holds every expression that will be asked of it. With `once`, copies of a row are left out."""
        if source.table not in plan.model.tables:
            raise QueryError(f"The table {source.table} is not among this job's.")
        super().__init__(plan, f"{source.table} totals" if source.totals else source.table)
        self._model, self._table = plan.model, source.table
        self._joined: dict[Path, dict[str, str]] = {}
        own = self._open(self, source.table, once)
        if turned := source.unpivoted:
            self.add(
                Unpivot(columns=list(turned.columns), name_column=turned.name_column, value_column=turned.value_column)
            )
            own += [turned.name_column, turned.value_column]
        self._joined[()] = {name: self.fresh(name) if len(name) < _LONGEST_NAME else name for name in own}
        for column in columns_in(needs):
            self._bring(column)

    def _open(self, state: Chain, table: str, once: bool) -> list[str]:
        names = [column.name for column in self._model.tables[table].columns]
        if once:
            state.add(Select(columns=names, distinct=True))
        return names

    def _bring(self, column: tree.Column | tree.Metric) -> None:
        if (path := path_to(self._model, self._table, column)) is None:
            raise QueryError(f"The rows of {self._table} have no single {column.name}.")
        for length in range(1, len(path) + 1):
            if path[:length] not in self._joined:
                self._join(path[:length])
        if isinstance(column, tree.Metric):
            name = f"{column.table}.{column.name}" if path and column.name.lower() in self.taken else column.name
            self.names[column] = name
            self.taken.add(name.lower())
            return
        if column.name not in self._joined[path]:
            raise QueryError(f"The table {column.table} has no column {column.name}.")
        name = self._joined[path][column.name]
        self.names[replace(column, as_stored=True)] = name
        if column in self.names or is_converted(self._model, column):
            return
        self.names[column] = name
        meaning = self._model.models[column.table]
        if meaning.dimension(column.name):
            self.add(Derive(name=name, expression=f"canonical({quoted(name)})"))
        if not path and (document := meaning.document_of(column.name)):
            self.add(Derive(name=name, expression=f"max({quoted(name)}) OVER (PARTITION BY {quoted(document.key)})"))

    def _join(self, path: Path) -> None:
        link = path[-1]
        if link.conflicts:
            raise QueryError(_conflicting(link))
        parent = Chain(self.plan, link.parent)
        theirs = self._open(parent, link.parent, link.has_duplicates)
        left, right = self._joined[path[:-1]][link.column], link.references
        if link.ignores_case and not link.follows_collation:
            ours, key = self.fresh(f"{link.column} to match"), f"{link.references} to match in {link.parent}"
            self.add(Derive(name=ours, expression=f"folded(trim({quoted(left)}))"))
            parent.add(Derive(name=key, expression=f"folded(trim({quoted(right)}))"))
            left, right = ours, key
        elif parent.current == link.parent and any(other[-1].parent == link.parent for other in self._joined if other):
            parent.add(Select(columns=theirs))  # A second role's columns need a prefix of their own.
        self.add(
            Join(
                right=parent.current, on=[JoinKey(left=left, right=right)], kind="inner" if link.is_complete else "left"
            )
        )
        self._joined[path] = {
            name: f"{parent.current}.{name}" if name.lower() in self.taken else name for name in theirs
        }
        self.taken |= {name.lower() for name in self._joined[path].values()}

    def resolve(self, node: tree.Expression) -> str | None:
        if isinstance(node, tree.Column | tree.Metric) and node not in self.names:
            self._bring(node)
        if isinstance(node, tree.Column) and node not in self.names:
            unit = measure.unit if (measure := measure_of(self._model, node)) else None
            self.plan.assumptions.append(f"Converted {node.name} to {unit or 'its major unit'}.")
            return operand(in_its_unit(self._model, node), self.resolve)
        if isinstance(node, tree.Not) and node.keeps_blanks and not self.may_be_blank(node.predicate):
            return operand(replace(node, keeps_blanks=False), self.resolve).removeprefix("(").removesuffix(")")
        return super().resolve(node)

    def column(self, output: tree.Output) -> str:
        if isinstance(output.expression, tree.Metric):
            return self.names[output.expression]
        return super().column(output)

    def may_be_blank(self, expression: tree.Expression) -> bool:
        match expression:
            case tree.Column():
                profile, path = stored(self._model, expression), path_to(self._model, self._table, expression) or ()
                is_live = self._model.tables[expression.table].live is not None
                return not profile or is_live or profile.null_count > 0 or not all(link.is_complete for link in path)
            case tree.DatePart(_, subject) | tree.OneOf(subject) | tree.During(subject):
                return self.may_be_blank(subject)
            case tree.AnyOf(predicates) | tree.AllOf(predicates):
                return any(map(self.may_be_blank, predicates))
        return True

    def keep(self, query: tree.Query) -> None:
        """Narrows the rows to the query's."""
        if query.start:
            self.keep(query.start)
            self.order(query.start.top)
        related = [test for test in query.predicates if isinstance(_affirmed(test), tree.Among)]
        for nested in find(tuple(test for test in query.predicates if test not in related), tree.Among):
            self._mark(nested)
        self.where([test for test in query.predicates if test not in related])
        for test in related:
            among = _affirmed(test)
            assert isinstance(among, tree.Among)
            state, theirs = self.plan.compile(self.plan, among.query)
            ours = [self.column(tree.Output(name, each)) for name, each in zip(theirs, among.subjects, strict=False)]
            on = [JoinKey(left=left, right=right) for left, right in zip(ours, theirs, strict=False)]
            self.add(Join(right=state, on=on, kind="semi" if among is test else "anti"))
        if query.shift:
            self.add(Shift(direction=query.shift))

    def _mark(self, among: tree.Among) -> None:
        """Gives a test against another query a column, so that it can stand beside an "or"."""
        state, theirs = self.plan.compile(self.plan, replace(among.query, distinct=True))
        ours = [self.column(tree.Output(name, each)) for name, each in zip(theirs, among.subjects, strict=False)]
        on = [JoinKey(left=left, right=right) for left, right in zip(ours, theirs, strict=False)]
        self.add(Join(right=state, on=on, kind="left"))
        held = [f"{state}.{name}" if name.lower() in self.taken else name for name in theirs]
        self.taken |= {name.lower() for name in held}
        self.names[among] = self.fresh(f"in {among.query.source.table}")
        self.add(Derive(name=self.names[among], expression=f"{quoted(held[0])} IS NOT NULL"))

    def order(self, top: tree.Top | None) -> None:
        if top:
            if len(columns_in(top.by)) > 1:
                self.column(top.by)
            self.rank(top)


def own_expressions(query: tree.Query) -> object:
    """All that a query reads of its own rows."""

    def own(node: object) -> object:
        return tree.RowNumber() if isinstance(node, tree.Aggregate) and node.table else None

    return (query.start and own_expressions(query.start), *_parts(rewritten(query, own)))


def _parts(query: tree.Query) -> tuple[object, ...]:
    rows = (query.predicates, query.comparison, query.columns, query.dimensions)
    return (*rows, query.measures, query.having, query.top, query.summary)


def _affirmed(test: tree.Expression) -> tree.Expression:
    return test.predicate if isinstance(test, tree.Not) else test


def _conflicting(link: Relationship) -> str:
    keys = ", ".join(f"'{key}'" for key in link.conflicts)
    return (
        f"{link.parent} has rows that disagree for {link.references} {keys}, so a row of {link.table} cannot be "
        "matched to one of them. Keep one row for each."
    )
