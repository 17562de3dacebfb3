"""Joined views: a table's rows, with the columns of every table that its keys lead to.

Keys only ever lead to one row, so no view repeats a row of its table and no total over it counts one twice.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tabletrace.plans.steps import Unpivot
from tabletrace.tables.graph import CellNodes, Ints, TableGraph, graph_of, totals_graph_of
from tabletrace.tables.table import Column, Table
from tabletrace.views.fields import Attribute, Link
from tabletrace.views.keys import Profiled, find_links
from tabletrace.views.measures import with_measures
from tabletrace.views.period_headers import period_header
from tabletrace.views.profile import NUMERIC_TYPES, Profile, profile_columns

_LONGEST_PATH = 3
_LONG_ROWS = 50
_UNPIVOTED_ROWS = 200_000


@dataclass(eq=False)
class JoinedView:
    graph: TableGraph
    source: str
    attributes: list[Attribute]
    form: str = "table"
    """table, totals (the rows that the reader set aside) or unpivoted."""
    unpivot: Unpivot | None = None

    @cached_property
    def everything(self) -> Ints:
        return np.arange(self.graph.row_count)

    @property
    def is_long(self) -> bool:
        """Whether it has more rows than people read through, so that their order is seldom what is asked about."""
        return self.graph.row_count > _LONG_ROWS

    @cached_property
    def is_series(self) -> bool:
        """Whether its rows are the figures of periods rather than events: a row a day, or a day and a place."""
        own = [attribute for attribute in self.attributes if not attribute.path]
        dated = next((a for a in own[:3] if a.day and a.profile.nodes.column.type != "datetime"), None)
        if dated is None or any(a.kind in ("id", "code", "name") and a.profile.unique for a in own):
            return False
        counts = dated.profile.nodes.counts
        return len(counts) > 5 and bool(np.mean(counts == np.median(counts)) > 0.8)

    @cached_property
    def sampled(self) -> bool:
        return any(attribute.graph.sampled for attribute in self.attributes)


def _label(profiles: list[Profile]) -> Profile | None:
    """The column that says which row this is."""
    names = [p for p in profiles if p.kind in ("name", "numbered name") and "identifier" not in p.roles]
    called = [
        p for p in profiles if "name" in p.roles and (p in names or p.kind == "category") and "descript" not in p.stems
    ]
    texts = [p for p in profiles if p.kind in ("code", "name", "numbered name", "category", "long")]
    return next(iter([p for p in called if p.unique] or names or called or texts), None)


def _parent_rows(link: Link, child_edges: Ints) -> Ints:
    parent = link.parent.nodes
    row_of = {parent.texts[node].lower(): row for row, node in enumerate(parent.edges.tolist()) if node >= 0}
    return np.array([*(row_of.get(text.lower(), -1) for text in link.child.nodes.texts), -1], np.intp)[child_edges]


def _view(profiled: Profiled, tables: Sequence[Profiled], links: dict[TableGraph, list[Link]]) -> JoinedView:
    graph, profiles_of = profiled[0], dict([*tables, profiled])
    attributes: list[Attribute] = []
    seen = {graph}
    waiting: list[tuple[TableGraph, Ints, tuple[Link, ...]]] = [(graph, np.arange(graph.row_count), ())]
    for reached, rows, path in waiting:
        label, shared = _label(profiles_of[reached]), any(link.child.nodes.counts.max(initial=0) > 1 for link in path)
        for profile in profiles_of[reached]:
            edges = np.append(profile.nodes.edges, -1)[rows]
            attributes.append(Attribute(len(attributes), profile, reached, edges, path, profile is label, shared))
        for link in links.get(reached, []) if len(path) < _LONGEST_PATH else []:
            if link.parent_graph not in seen:
                seen.add(link.parent_graph)
                child_edges = np.append(link.child.nodes.edges, -1)[rows]
                waiting.append((link.parent_graph, _parent_rows(link, child_edges), (*path, link)))
    return JoinedView(graph, graph.table.name, attributes)


def _period_columns(graph: TableGraph) -> list[CellNodes]:
    """The largest set of number columns whose headers differ only in a month, quarter or year."""
    groups: dict[tuple[str, str], list[CellNodes]] = {}
    for nodes in graph.columns[: len(graph.table.columns)]:
        if nodes.column.type in NUMERIC_TYPES and (header := period_header(nodes.column.name)):
            groups.setdefault((header.grain, header.subject.lower()), []).append(nodes)
    return max(groups.values(), key=len, default=[])


def _unpivoted(graph: TableGraph) -> Iterator[JoinedView]:
    periods = _period_columns(graph)
    if len(periods) < 3 or len(periods) * graph.row_count > _UNPIVOTED_ROWS:
        return
    kept = [nodes for nodes in graph.columns[: len(graph.table.columns)] if nodes not in periods]
    taken = {nodes.column.name.lower() for nodes in graph.columns}
    header = period_header(periods[0].column.name)
    assert header
    names = [header.grain, header.subject if len(header.subject) > 2 else "value"]
    period_name, value_name = (
        next(n for n in (name, f"{name} 2", f"{name} 3") if n.lower() not in taken) for name in names
    )
    headers = [nodes.column.name for nodes in periods] * graph.row_count
    cells = [
        (nodes.texts[node], nodes.values[node]) if (node := nodes.edges[row]) >= 0 else (None, None)
        for row in range(graph.row_count)
        for nodes in periods
    ]
    value = Column(name=value_name, type="decimal", unit=periods[0].column.unit)
    columns = [
        *(CellNodes(n.column, np.repeat(n.edges, len(periods)), n.texts, n.values, n.complete) for n in kept),
        CellNodes.of(Column(name=period_name, type="text"), headers, headers),
        CellNodes.of(value, (text for text, _ in cells), (number for _, number in cells)),
    ]
    long = TableGraph(graph.table, columns, len(headers), graph.sampled)
    view = _view((long, profile_columns(columns)), [], {})
    for attribute in view.attributes[:-1]:
        attribute.is_repeated = True
    view.form, view.attributes[-1].profile.kind = "unpivoted", "period value"
    view.unpivot = Unpivot(columns=headers[: len(periods)], name_column=period_name, value_column=value_name)
    yield view


def _profiled(table: Table) -> Profiled:
    graph, aggregates = with_measures(graph_of(table))
    profiles = profile_columns(graph.columns)
    periods = _period_columns(graph)
    for profile in (profile for profile in profiles if len(periods) >= 3 and profile.nodes in periods):
        profile.kind = "period amount"
    for profile in profiles[len(table.columns) :]:
        profile.is_measure, profile.is_aggregate = True, profile.nodes in aggregates
    return graph, profiles


def views_of(tables: Sequence[Table]) -> list[JoinedView]:
    profiled = [_profiled(table) for table in tables]
    links = find_links(profiled)
    views = [_view(table, profiled, links) for table in profiled]
    for graph, _ in profiled:
        views.extend(_unpivoted(graph))
        if graph.table.schema.total_row_count:
            totals = totals_graph_of(graph.table)
            view = _view((totals, profile_columns(totals.columns)), [], {})
            view.form, view.source = "totals", f"{graph.table.name} totals"
            views.append(view)
    return views
