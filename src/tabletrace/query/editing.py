"""Changes to a query that both lifting and follow-ups make."""

from dataclasses import replace

from tabletrace.query.building import COUNT
from tabletrace.query.paths import conformed
from tabletrace.query.tree import Among, Column, Output, Query, Source
from tabletrace.semantics.model import SemanticModel


def among_its_picks(query: Query, *, settled: bool = False) -> Query:
    """The same result, with the choice made first, so that later changes apply to what was chosen."""
    if not (query.picks or query.shift):
        return query
    order = query.top and replace(query.top, limit=None, offset=0)
    if not query.measures:
        start = replace(query, columns=(), distinct=False)
        return Query(query.source, start, columns=query.columns, distinct=query.distinct, top=order)
    if not query.dimensions:
        return query
    chosen = replace(query, shows="labels", transform=None, summary=None)
    among = Among(tuple(dimension.expression for dimension in query.dimensions), chosen, settled)
    return replace(query, predicates=(*query.predicates, among), having=(), top=order)


def on_rows_of(model: SemanticModel, query: Query, source: Source) -> Query | None:
    """A count of another table's rows, with the same filters and groups; None where those rows have no such columns."""
    predicates, dimensions = query.predicates, query.dimensions
    if query.start or (query.picks and not query.measures):
        links = (link for link in model.parents_of(source.table) if link.parent == query.source.table)
        if not (link := next(links, None)):
            return None
        key = Column(link.parent, link.references)
        picked = Query(query.source, query.start, predicates, query.shift, (Output(key.name, key),))
        predicates = (Among((key,), picked if query.measures else replace(picked, top=query.top), True),)
    if (moved := conformed(model, (predicates, dimensions, query.comparison), source.table)) is None:
        return None
    counted = Query(source, None, moved[0], dimensions=moved[1], measures=(COUNT,), comparison=moved[2])
    if not query.measures:
        return counted
    return None if query.having else replace(counted, top=query.top, shows=query.shows, transform=query.transform)
