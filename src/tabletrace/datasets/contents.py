"""A dataset's tables and model at one moment, with what is worked out from them once for all its questions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from tabletrace.analytics.catalogs import catalog_of
from tabletrace.datasets.finding import Finder
from tabletrace.datasets.reaching import MOST_REACHED, tables_for, tables_of
from tabletrace.plans.steps import Plan
from tabletrace.query.analyses.tree import Analysis
from tabletrace.query.metrics.compiling import compile_metric_query
from tabletrace.query.metrics.defining import defined_tables
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.tables.table import Table

MAX_TABLES = 500


@dataclass(frozen=True)
class Contents:
    dataset_id: str
    model_version: int
    model: DeclaredModel
    tables: Sequence[Table]
    """Under their names in the dataset. Their files may not be on disk."""

    @cached_property
    def defined(self) -> dict[str, Table]:
        """By name, the tables with the model as their definitions, which is how the planners read it."""
        return {table.name: table for table in defined_tables(self.model, self.tables)}

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.model, list(self.defined.values()))

    @cached_property
    def _stored(self) -> dict[str, Table]:
        return {table.name: table for table in self.tables}

    def beside(self, named: Sequence[str], question: str, earlier: Analysis | None) -> list[Table]:
        """The further tables that an analysis of a question may read."""
        if self.model.models:
            found = tables_for(catalog_of(self.model), list(self._stored.values()), question, earlier)
        else:
            near = self._stored if len(self._stored) <= MOST_REACHED else self.finder.around(named)[:MOST_REACHED]
            found = [self._stored[name] for name in near]
        return [table for table in found if table.name not in named]

    def read_by(self, analysis: Analysis) -> list[Table]:
        """Those that an analysis of the declared model may read."""
        return tables_of(catalog_of(self.model), list(self.tables), analysis)

    def compile(self, query: MetricQuery) -> tuple[Plan, list[Table]]:
        """The plan, and the tables that it reads. Raises QueryError."""
        compiled = compile_metric_query(query, self.model, self.tables)
        return compiled.plan, [self._stored[name] for name in compiled.tables]
