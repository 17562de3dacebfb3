"""Changes to a query that both lifting and follow-ups make."""

from dataclasses import replace

from tabletrace.query.tree import Among, Query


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
