"""A dataset's model as one question sees it: the metrics that its tables can give, and what its words name."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from tabletrace.analytics.catalogs import catalog_of
from tabletrace.analytics.linking.cells import Cells, dimensions_of
from tabletrace.analytics.linking.links import Links
from tabletrace.analytics.linking.mention import Mention
from tabletrace.language.sentence import MOST_WORDS, Sentence
from tabletrace.lexicon.words import words
from tabletrace.plans.engine import Run
from tabletrace.query.analyses.outline import Outline
from tabletrace.query.errors import QueryError
from tabletrace.question import Question
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.tables.table import Table

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class DatasetView:
    question: Question
    links: Links
    """Of the question, after any that it follows."""
    tables: Sequence[Table]
    """All that the job may read, and not only those that the prompt shows."""

    @property
    def declared(self) -> DeclaredModel:
        return self.links.catalog.declared

    @property
    def outline(self) -> Outline:
        return self.links.catalog.outline

    @cached_property
    def homes(self) -> dict[str, Table]:
        """By model, its table."""
        return self.links.catalog.models_on(self.tables)

    @cached_property
    def metrics(self) -> dict[str, list[str]]:
        """Those that can be queried, each with the models whose rows it is over."""
        found = {}
        for name in self.declared.metrics:
            with suppress(QueryError):
                found[name] = self.outline.models_of(name)
        return {name: roots for name, roots in found.items() if all(root in self.homes for root in roots)}

    @property
    def takes_queries(self) -> bool:
        """A query gives figures, where a claim needs a verdict."""
        return bool(self.metrics) and self.question.task == "answer"

    def mentions(self, *kinds: str) -> list[Mention]:
        """The likeliest first: cheap, and of many words."""
        found = (each for each in self.links.mentions if each.kind in kinds)
        return sorted(found, key=lambda each: each.cost - 0.1 * len(each.positions))

    def cells(self, model: str, dimension: str) -> Cells:
        return self.links.dimensions.get((model, dimension), Cells())

    def knows_all_values(self, model: str, dimension: str) -> bool:
        """Never of a live table, which may have gained one since its profile."""
        cells = self.cells(model, dimension)
        return model in self.homes and not self.homes[model].live and 0 < len(cells.values) == cells.count


def view_dataset(run: Run, question: Question, declared: DeclaredModel, tables: Sequence[Table]) -> DatasetView:
    """Blocking."""
    catalog = catalog_of(declared)
    dimensions = dimensions_of(catalog, tables, run)
    text = f"{question.earlier.question} {question.text}" if question.earlier else question.text
    text = text[: rest[0].start] if (rest := words(text)[MOST_WORDS:]) else text
    try:
        links = Links.of(Sentence(text), catalog, dimensions, question.today)
    except Exception:
        # The model can choose among the metrics by itself, so a fault in linking must not end its job.
        logger.exception("linking.crashed")
        links = Links.of(Sentence(""), catalog, dimensions, question.today)
    return DatasetView(question, links, tables)
