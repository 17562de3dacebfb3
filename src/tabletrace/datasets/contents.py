"""A dataset's tables and model at one moment, with what is worked out from them once for all its questions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from tabletrace.datasets.finding import Finder
from tabletrace.plans.steps import Plan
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

    def compile(self, query: MetricQuery) -> tuple[Plan, list[Table]]:
        """The plan, and the tables that it reads. Raises QueryError."""
        compiled = compile_metric_query(query, self.model, self.tables)
        return compiled.plan, [self._stored[name] for name in compiled.tables]
