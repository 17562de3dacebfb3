"""The model in force: what was inferred, overruled by what was declared or taught."""

from collections.abc import Sequence

from tabletrace.semantics.model import SemanticModel, TableModel
from tabletrace.tables.table import Table


def model_of(table: Table) -> TableModel:
    return TableModel()


def semantic_model(tables: Sequence[Table]) -> SemanticModel:
    return SemanticModel({table.name: table for table in tables}, {table.name: model_of(table) for table in tables})
