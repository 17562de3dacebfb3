"""The semantic model: what a table's rows and columns mean, and how tables are related."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from tabletrace.tables.definitions import Additivity as Additivity
from tabletrace.tables.definitions import RatioParts as RatioParts
from tabletrace.tables.definitions import SignColumn as SignColumn
from tabletrace.tables.definitions import UnitColumn as UnitColumn
from tabletrace.tables.table import Table

Origin = Literal["declared", "taught", "catalogue", "inferred"]
"""Where a fact came from. The first of these that has it wins."""


class _Fact(BaseModel):
    model_config = ConfigDict(frozen=True)

    origin: Origin = "inferred"


class Grain(_Fact):
    """What one row is."""

    kind: Literal["entity", "event", "line", "series"] = Field(
        "event",
        description="`entity`: a named thing, such as a product. `event`: something that happened. `line`: a line of "
        "an order or another document. `series`: the figures of a period, perhaps for each of several things.",
    )
    key: list[str] = Field([], description="The columns that tell the rows apart, where some do.")


class Entity(_Fact):
    """A thing that has several rows, as an order has on order lines."""

    name: str = Field(description="What one is called, such as `order`.")
    key: str = Field(description="The column that identifies one.")
    is_document: bool = Field(False, description="Whether the rows are its lines, as of an order and not a customer.")
    stated_once: list[str] = Field([], description="Columns that are filled on only one line of each document.")


class RestatedPeriod(BaseModel):
    """The period for which a repeated measure is set, as a target is for each month."""

    model_config = ConfigDict(frozen=True)

    columns: list[str] = Field(description="A date, or columns such as Year and Month.")
    grain: Literal["year", "quarter", "month"] | None = Field(None, description="For a date, the length of the period.")


class MeasureColumn(_Fact):
    """A column of numbers, and how it adds up."""

    column: str
    additivity: Additivity = Field(
        "additive",
        description="`snapshot`: stated anew on each date, like a balance. `repeated`: belongs to `entity`, and stands "
        "on each of its rows. `ratio`: worked out from `parts`. `non_additive`: a price, a rating or the like.",
    )
    date: str | None = Field(None, description="For a snapshot, the column that dates it, if any does.")
    year: str | None = Field(None, description="Where `date` names only a month, quarter or week, the year's column.")
    date_order: str | None = Field(
        None, description='A plan\'s expression that puts those dates in order, such as `month_in("Month")`.'
    )
    is_opening: bool = Field(False, description="Whether a snapshot opens its period, and is read on the first date.")
    per: list[str] | None = Field(
        None,
        description="For a snapshot that is not stated for everything on every date, such as a running balance: the "
        "columns that identify what it is a balance of. Each is then read on its own last row.",
    )
    newest_first: bool = Field(False, description="With `per`, whether the later of two rows of one date comes first.")
    entity: str | list[str] | None = Field(
        None, description="For a repeated measure, the key column of what it belongs to, or several that are one key."
    )
    period: RestatedPeriod | None = Field(None, description="For a repeated measure that is set anew for each period.")
    parts: RatioParts | None = None
    unit: str | None = Field(None, description="After `scale` and any `factors` are applied.")
    scale: float = Field(1, description="What the cells are multiplied by, such as 0.01 for cents.")
    is_money: bool = False
    unit_column: UnitColumn | None = None
    sign_column: SignColumn | None = None

    @property
    def entity_columns(self) -> list[str]:
        return [self.entity] if isinstance(self.entity, str) else self.entity or []

    def owner(self, name: Callable[[str], str] = str) -> str:
        """In words, what a repeated measure belongs to, such as "Region and month of Date"."""
        grain = f"{self.period.grain} of " if self.period and self.period.grain else ""
        times = [grain + name(column) for column in self.period.columns] if self.period else []
        return " and ".join([*map(name, self.entity_columns), *times])


class DimensionColumn(_Fact):
    """A column of labels in which one value is spelt in several ways."""

    column: str
    spellings: dict[str, str] = Field(
        {}, description="By a value in lower case and with single spaces, its usual spelling. Only where there are two."
    )
    is_partial: bool = Field(False, description="Whether there are more than are listed. `canonical` knows them all.")
    declared: dict[str, str] = Field(
        {}, description="Those of `spellings` that definitions or the source's collation gave."
    )


class FiscalColumns(BaseModel):
    """A table's own fiscal calendar."""

    model_config = ConfigDict(frozen=True)

    year: str
    years: dict[str, int] = Field(description="By cell, the year that it is called by, such as 2025 for `FY25`.")
    quarter: str | None = None
    quarters: dict[str, int] = {}


class Time(_Fact):
    default_date: str | None = None
    fiscal_year_start: int | None = None
    fiscal_columns: FiscalColumns | None = None


class TableModel(BaseModel):
    """What one version of a table means."""

    model_config = ConfigDict(frozen=True)

    grain: Grain = Grain()
    entities: list[Entity] = []
    measures: list[MeasureColumn] = []
    dimensions: list[DimensionColumn] = []
    quantity: str | None = Field(None, description="The measure that counts the items of a row, such as Units.")
    item: str | None = Field(None, description="The column that names what `quantity` counts, such as Product.")
    time: Time = Time()

    def measure(self, column: str) -> MeasureColumn | None:
        return next((measure for measure in self.measures if measure.column == column), None)

    def document_of(self, column: str) -> Entity | None:
        """The document of a label that stands on only one of its lines, and holds for them all."""
        documents = (entity for entity in self.entities if column in entity.stated_once)
        return None if self.measure(column) else next(documents, None)

    def dimension(self, column: str) -> DimensionColumn | None:
        return next((dimension for dimension in self.dimensions if dimension.column == column), None)


class Relationship(_Fact):
    """A key by which each row of one table has at most one row of another."""

    table: str
    column: str
    parent: str
    references: str
    cardinality: Literal["many_to_one", "one_to_one"] = "many_to_one"
    is_complete: bool = Field(True, description="Whether every row finds its parent.")
    has_duplicates: bool = Field(False, description="Whether the parent has rows that are exact copies of others.")
    conflicts: tuple[str, ...] = Field((), description="The first keys whose rows in the parent disagree, if any do.")
    ignores_case: bool = Field(False, description="Whether some keys match only without regard to case and spaces.")
    follows_collation: bool = Field(False, description="Whether every join matches the keys as their source does.")


@dataclass(frozen=True)
class SemanticModel:
    """The models of the tables of one job, by the tables' names."""

    tables: dict[str, Table]
    models: dict[str, TableModel]
    relationships: tuple[Relationship, ...] = ()
    """Of several between two tables, such as bill-to and ship-to, the first is the default."""

    def parents_of(self, table: str) -> Iterator[Relationship]:
        return (relationship for relationship in self.relationships if relationship.table == table)
