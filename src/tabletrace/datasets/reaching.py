"""The tables that an analysis of a question may read: those of the metrics that it names, and all that they reach."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from tabletrace.analytics.linking.catalog import Catalog
from tabletrace.analytics.linking.names import name_mentions
from tabletrace.language.sentence import MOST_WORDS, Sentence
from tabletrace.lexicon.words import words
from tabletrace.query.analyses.tree import Analysis, Defined, leaves_of
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.writing import find_table
from tabletrace.tables.table import Table

MOST_REACHED = 32

_SUBQUERY = re.compile(r"\bfrom\s+((?:\"[^\"]+\"|[\w.])+)", re.IGNORECASE)
_LEADING_METRICS = 3


def tables_for(catalog: Catalog, tables: Sequence[Table], question: str, earlier: Analysis | None) -> list[Table]:
    """It reads no cells. The likeliest come first, and a dataset of few tables gives them all."""
    if len(tables) <= MOST_REACHED:
        return list(tables)
    return reached(catalog, tables, [*_roots_of(catalog, earlier), *_named(catalog, question)])[:MOST_REACHED]


def tables_of(catalog: Catalog, tables: Sequence[Table], analysis: Analysis) -> list[Table]:
    return reached(catalog, tables, _roots_of(catalog, analysis))


def reached(catalog: Catalog, tables: Sequence[Table], roots: Iterable[str]) -> list[Table]:
    models, names = catalog.declared.models, dict[str, None]()
    for root in dict.fromkeys(roots):
        for name in (path[-1].model if path else root for path in catalog.outline.reach.paths(root)):
            model = models[name]
            exprs = [*(e.expr for e in model.dimensions.values()), *(e.expr for e in model.measures.values())]
            sqls = " ".join(filter(None, exprs))
            names |= dict.fromkeys([model.table or name, *(each.replace('"', "") for each in _SUBQUERY.findall(sqls))])
        names |= dict.fromkeys(spine.table for spine in catalog.declared.time_spines)
    by_name, found = {table.name: table for table in tables}, {}
    for name in names:
        with suppress(QueryError):
            table = by_name.get(name) or find_table(tables, name)
            found[table.name] = table
    return list(found.values())


def _roots_of(catalog: Catalog, analysis: Analysis | None) -> Iterator[str]:
    for leaf in leaves_of(analysis) if analysis else ():
        with suppress(QueryError):
            yield from (root for root in catalog.outline.roots(leaf) if root in catalog.declared.models)


def _named(catalog: Catalog, question: str) -> Iterator[str]:
    """The models that its words point at, and then those of the first metrics, which "top customers" goes by."""
    mentions = name_mentions(Sentence(question), catalog) if len(words(question)) <= MOST_WORDS else []
    for mention in sorted(mentions, key=lambda each: each.cost - 0.1 * len(each.positions) + 0.3 * bool(each.options)):
        if mention.kind == "metric":
            yield from _roots_of(catalog, Analysis((Defined(mention.name),)))
        elif mention.kind == "measure":
            yield catalog.outline.home(mention.name)
        elif mention.kind == "entity":
            yield from (each.model for each in mention.options[:3])
    yield from list(catalog.outline.simple)[:_LEADING_METRICS]
