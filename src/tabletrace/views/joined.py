"""Joined views: a table's rows, with the columns of every table that its keys lead to.

Keys only ever lead to one row, so no view repeats a row of its table and no total over it counts one twice.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tabletrace.plans.terms import NUMBERS
from tabletrace.query.paths import paths_from
from tabletrace.query.tree import Column, Expression, Metric, Source, Unpivoted
from tabletrace.query.walking import columns_in
from tabletrace.semantics.model import SemanticModel, TableModel
from tabletrace.semantics.resolving import semantic_model
from tabletrace.tables import table as stored
from tabletrace.tables.graph import CellNodes, Ints, TableGraph, graph_of, totals_graph_of
from tabletrace.views.attributes import Attribute, Link, Variable
from tabletrace.views.meant import as_meant
from tabletrace.views.measures import with_measures
from tabletrace.views.period_headers import period_header
from tabletrace.views.profile import Profile, profile_columns

_LONG_ROWS = 50
_UNPIVOTED_CELLS = 10_000_000
_UNPIVOTED_ROWS = 200_000

_Profiled = tuple[TableGraph, list[Profile]]


@dataclass(eq=False)
class JoinedView:
    graph: TableGraph
    source: Source
    attributes: list[Attribute]
    model: SemanticModel
    _variables: dict[tuple[Expression, bool], Variable | None] = field(default_factory=dict)

    @property
    def form(self) -> str:
        """table, totals (the rows that the reader set aside) or unpivoted."""
        return "totals" if self.source.totals else "unpivoted" if self.source.unpivoted else "table"

    @property
    def meaning(self) -> TableModel:
        """The model of its own table."""
        return self.model.models[self.source.table]

    @cached_property
    def everything(self) -> Ints:
        return np.arange(self.graph.row_count)

    @property
    def is_long(self) -> bool:
        """Whether it has more rows than people read through, so that their order is seldom what is asked about."""
        return self.graph.row_count > _LONG_ROWS

    @property
    def is_series(self) -> bool:
        return self.meaning.grain.kind == "series"

    @cached_property
    def sampled(self) -> bool:
        return any(attribute.graph.sampled for attribute in self.attributes)

    @cached_property
    def _by_expression(self) -> dict[Expression, Attribute]:
        return {attribute.expression: attribute for attribute in self.attributes}

    def attribute_of(self, column: Expression) -> Attribute | None:
        if isinstance(column, Column) and column.as_stored:
            column = Column(column.table, column.name, column.role)
        return self._by_expression.get(column) if isinstance(column, Column | Metric) else None

    def variable(self, expression: Expression, *, numeric: bool = True) -> Variable | None:
        """The column, or the part of its cells, that an expression reads."""
        if (key := (expression, numeric)) not in self._variables:
            columns = columns_in(expression)
            attribute = self.attribute_of(columns[0]) if len(columns) == 1 else None
            expression = attribute.expression if attribute and isinstance(expression, Column) else expression
            if not (found := attribute and attribute.variable(expression, numeric=numeric)):
                return None  # Not kept, since views outlive questions and there is no end to their expressions.
            self._variables[key] = found
        return self._variables[key]


def _label(profiles: list[Profile]) -> Profile | None:
    """The column that says which row this is."""
    names = [p for p in profiles if p.kind in ("name", "numbered name") and "identifier" not in p.roles]
    called = [
        p for p in profiles if "name" in p.roles and (p in names or p.kind == "category") and "descript" not in p.stems
    ]
    texts = [p for p in profiles if p.kind in ("code", "name", "numbered name", "category", "long")]
    return next(iter([p for p in called if p.unique] or names or called or texts), None)


def _parent_rows(link: Link, child_edges: Ints) -> Ints:
    parent, child = link.parent, link.child
    are_numbers = all(each.nodes.column.type in NUMBERS for each in (parent, child))
    theirs, ours = (each.nodes.values if are_numbers else each.folded for each in (parent, child))
    row_of = {theirs[node]: row for row, node in enumerate(parent.nodes.edges.tolist()) if node >= 0}
    return np.array([*(row_of.get(key, -1) for key in ours), -1], np.intp)[child_edges]


def _view(model: SemanticModel, source: Source, own: _Profiled, tables: dict[str, _Profiled]) -> JoinedView:
    attributes: list[Attribute] = []
    reached: dict[object, tuple[tuple[Link, ...], Ints]] = {(): ((), np.arange(own[0].row_count))}
    paths = paths_from(model, source.table) if tables else {(source.table, None): ()}
    for (name, role), path in paths.items():
        graph, profiles = tables[name] if path else own
        if path:
            (before, rows), last = reached[_key(path[:-1])], path[-1]
            child = next(p for p in tables[last.table][1] if p.name == last.column)
            link = Link(last, child, next(p for p in profiles if p.name == last.references), graph)
            reached[_key(path)] = (*before, link), _parent_rows(link, np.append(child.nodes.edges, -1)[rows])
        links, rows = reached[_key(path)]
        label, shared = _label(profiles), any(each.cardinality == "many_to_one" for each in path)
        fiscal_start = model.models[name].time.fiscal_year_start or 1
        for profile in (profile for profile in profiles if not (role and profile.is_defined)):
            column = (
                Metric(name, profile.name, profile.is_aggregate)
                if profile.is_defined
                else Column(name, profile.name, role)
            )
            edges = np.append(profile.nodes.edges, -1)[rows]
            attributes.append(
                Attribute(len(attributes), column, profile, graph, edges, links, profile is label, shared, fiscal_start)
            )
    return JoinedView(own[0], source, attributes, model)


def _key(path: Sequence[object]) -> tuple[int, ...]:
    return tuple(map(id, path))


def _period_columns(graph: TableGraph) -> list[CellNodes]:
    """The largest set of number columns whose headers differ only in a month, quarter or year."""
    groups: dict[tuple[str, str], list[CellNodes]] = {}
    for nodes in graph.columns[: len(graph.table.columns)]:
        if nodes.column.type in NUMBERS and (header := period_header(nodes.column.name)):
            groups.setdefault((header.grain, header.subject.lower()), []).append(nodes)
    return max(groups.values(), key=len, default=[])


def _unpivoted(model: SemanticModel, graph: TableGraph) -> Iterator[JoinedView]:
    periods = _period_columns(graph)
    kept = [nodes for nodes in graph.columns[: len(graph.table.columns)] if nodes not in periods]
    if len(periods) < 3 or len(periods) * graph.row_count > min(_UNPIVOTED_ROWS, _UNPIVOTED_CELLS // (len(kept) + 2)):
        return
    taken = {nodes.column.name.lower() for nodes in graph.columns}
    header = period_header(periods[0].column.name)
    assert header
    names = [header.grain, header.subject if len(header.subject) > 2 else "value"]
    period_name, value_name = (
        next(n for n in (name, f"{name} by {header.grain}", f"listed {name}") if n.lower() not in taken)
        for name in names
    )
    headers = [nodes.column.name for nodes in periods] * graph.row_count
    cells = [
        (nodes.texts[node], nodes.values[node]) if (node := nodes.edges[row]) >= 0 else (None, None)
        for row in range(graph.row_count)
        for nodes in periods
    ]
    value = stored.Column(name=value_name, type="decimal", unit=periods[0].column.unit)
    columns = [
        *(CellNodes(n.column, np.repeat(n.edges, len(periods)), n.texts, n.values, n.complete) for n in kept),
        CellNodes.of(stored.Column(name=period_name, type="text"), headers, headers),
        CellNodes.of(value, (text for text, _ in cells), (number for _, number in cells)),
    ]
    long = TableGraph(graph.table, columns, len(headers), graph.sampled)
    source = Source(graph.table.name, unpivoted=Unpivoted(tuple(headers[: len(periods)]), period_name, value_name))
    view = _view(model, source, (long, profile_columns(columns)), {})
    for attribute in view.attributes[:-1]:
        attribute.is_repeated = True
    view.attributes[-1].profile.kind = "period value"
    yield view


def _graphs(model: SemanticModel) -> dict[str, TableGraph]:
    """The sample of a table has the rows that the held rows of other tables refer to."""
    graphs: dict[str, TableGraph] = {}
    # A table reaches more tables than any of its parents does, so it comes before them.
    for name in sorted(model.tables, key=lambda name: -len(paths_from(model, name))):
        wanted: dict[str, set[str]] = defaultdict(set)
        for link in (link for link in model.relationships if link.parent == name and link.table in graphs):
            keys = next(nodes for nodes in graphs[link.table].columns if nodes.column.name == link.column)
            wanted[link.references].update(keys.texts[node] for node in np.unique(keys.edges) if node >= 0)
        graphs[name] = graph_of(model.tables[name], wanted)
    return graphs


def _profiled(graph: TableGraph, meaning: TableModel) -> _Profiled:
    table = graph.table
    graph, aggregates = with_measures(as_meant(graph, meaning))
    profiles = profile_columns(graph.columns, meaning, table.schema.row_count if graph.sampled else None)
    periods = _period_columns(graph)
    for profile in (profile for profile in profiles if len(periods) >= 3 and profile.nodes in periods):
        profile.kind = "period amount"
    for profile in profiles[len(table.columns) :]:
        profile.is_defined, profile.is_aggregate = True, profile.nodes in aggregates
    return graph, profiles


def views_of(tables: Sequence[stored.Table]) -> list[JoinedView]:
    model = semantic_model(tables)
    graphs = _graphs(model)
    profiled = {table.name: _profiled(graphs[table.name], model.models[table.name]) for table in tables}
    views = [_view(model, Source(name), own, profiled) for name, own in profiled.items()]
    for name, (graph, _) in profiled.items():
        views.extend(_unpivoted(model, graph))
        if graph.table.schema.total_row_count:
            totals = totals_graph_of(graph.table)
            views.append(_view(model, Source(name, totals=True), (totals, profile_columns(totals.columns)), {}))
    return views
