"""What a user has said about a table. Definitions belong to the table, so they outlive its versions."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Additivity = Literal["additive", "snapshot", "repeated", "ratio", "non_additive"]
Factor = Annotated[float, Field(gt=0, allow_inf_nan=False)]

_MEASURE_FACTS = {
    *("additivity", "date", "per", "newest_first", "is_opening", "entity", "parts"),
    *("scale", "is_money", "unit_column", "sign_column"),
}


def _optional(description: str, default: object = None) -> Any:
    """A field that is left out of JSON until it is set."""
    return Field(default, description=description, exclude_if=lambda value: value == default)


class _Definition(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class RatioParts(_Definition):
    """The columns that a rate is worked out from: `scale * (numerator - less) / denominator`."""

    numerator: str
    denominator: str
    scale: float = Field(1, gt=0, allow_inf_nan=False)
    less: str | None = Field(None, description="Taken from the numerator first, as the cost is in a margin.")


class UnitColumn(_Definition):
    """The column that names each row's currency or unit."""

    column: str
    factors: dict[str, Factor] = Field(
        {}, description="By cell, what converts a number to the measure's `unit`. Empty where nothing does."
    )


class SignColumn(_Definition):
    """The column that marks unsigned amounts as debits or credits."""

    column: str
    negative: list[str] = Field(description="The cells that mark an amount to take away.")


class ColumnDefinition(_Definition):
    """What is left out stays as it was inferred, and `false` switches an inference off."""

    description: str | None = None
    synonyms: list[str] = Field([], description="Other names for the column.")
    labels: dict[str, str] = Field({}, description="What coded values mean, by the value as written.")
    unit: str | None = Field(None, description="Replaces the unit that was read from the file.")
    is_measure: bool | None = _optional("Whether its numbers measure something, as ids and codes do not.")
    additivity: Additivity | None = _optional("How it adds up.")
    date: str | None = _optional("For a snapshot, the column that dates it. By default the table's default date.")
    per: list[str] | Literal[False] | None = _optional("For a snapshot, what is each read on its own last row.")
    newest_first: bool | None = _optional("With `per`, whether the later of two rows of one date comes first.")
    is_opening: bool | None = _optional("Whether a snapshot is read on the first date rather than the last.")
    entity: str | list[str] | None = _optional("For a repeated measure, the key column or columns of its owner.")
    parts: RatioParts | None = _optional("For a ratio, the columns that it is worked out from.")
    scale: Factor | None = _optional("What the cells are multiplied by, such as 0.01 for cents.")
    is_money: bool | None = _optional("Whether figures made from it are shown with two decimals.")
    unit_column: UnitColumn | Literal[False] | None = _optional("The column that names its currency or unit.")
    sign_column: SignColumn | Literal[False] | None = _optional("The column that marks it as a debit or a credit.")
    spellings: dict[str, str] | bool | None = _optional(
        "Whether values that differ only in case or spacing are one. An object gives more, by value."
    )

    def measure_facts(self) -> dict[str, Any]:
        """What it says about the column as a measure."""
        return self.model_dump(include=_MEASURE_FACTS)

    def implied_additivity(self) -> Additivity | None:
        if self.date or isinstance(self.per, list):
            return "snapshot"
        return "repeated" if self.entity else "ratio" if self.parts else None

    def named_columns(self) -> list[str]:
        """The other columns that it refers to."""
        parts = [self.parts.numerator, self.parts.denominator, self.parts.less] if self.parts else []
        marks = [each.column for each in (self.unit_column, self.sign_column) if each]
        owners = self.entity if isinstance(self.entity, list) else [self.entity]
        return [name for name in (self.date, *owners, *(self.per or []), *parts, *marks) if name]


class Measure(_Definition):
    name: str
    expression: str = Field(description="Per row (`price * quantity`) or over rows (`sum(profit) / sum(sales)`).")
    description: str | None = None
    synonyms: list[str] = []
    unit: str | None = None
    origin: Literal["declared", "taught"] = _optional("`taught` where it was learnt from feedback.", "declared")


class Key(_Definition):
    """A column whose values identify rows of another table."""

    column: str
    table: str = Field(description="The other table's id or name.")
    references: str = Field(description="The column of the other table.")
    origin: Literal["declared", "taught", "catalogue"] = _optional("`catalogue` where a source stated it.", "declared")


class GrainDefinition(_Definition):
    kind: Literal["entity", "event", "line", "series"]
    key: list[str] = Field([], description="The columns that tell the rows apart.")


class EntityDefinition(_Definition):
    name: str = Field(min_length=1, description="What one is called, such as `order`.")
    key: str = Field(description="The column that identifies one.")
    is_document: bool = Field(False, description="Whether the rows are its lines.")


class Definitions(_Definition):
    description: str | None = None
    synonyms: list[str] = Field([], description="What a row is called, such as 'deal'.")
    columns: dict[str, ColumnDefinition] = {}
    measures: list[Measure] = []
    keys: list[Key] = []
    default_date_column: str | None = None
    fiscal_year_start: int | None = Field(None, ge=1, le=12, description="The month that opens the fiscal year.")
    use_fiscal_columns: bool | None = _optional("`false` where columns were wrongly taken for a fiscal calendar.")
    grain: GrainDefinition | None = _optional("What one row is.")
    entities: list[EntityDefinition] | None = _optional(
        "The things that have several rows, in place of those inferred."
    )
    quantity_column: str | Literal[False] | None = _optional("The measure that counts the items of a row.")
    item_column: str | Literal[False] | None = _optional("The column that names those items.")
    unrelated_tables: list[str] = _optional("Ids or names of tables to which no key is to be inferred.", [])

    def beyond(self, other: "Definitions") -> "Definitions":
        """What it says about the columns, measures, keys and other facts on which the other is silent."""
        columns, measures = (
            {name.casefold() for name in each} for each in (other.columns, (m.name for m in other.measures))
        )
        keyed = {key.column.casefold() for key in other.keys}
        entries = {
            "columns": {name: each for name, each in self.columns.items() if name.casefold() not in columns},
            "measures": [each for each in self.measures if each.name.casefold() not in measures],
            "keys": [key for key in self.keys if key.column.casefold() not in keyed],
        }
        stated = other.model_dump(exclude_defaults=True)
        return Definitions.model_validate({name: value for name, value in self if name not in stated} | entries)

    def over(self, other: "Definitions") -> "Definitions":
        """With what the other says where this is silent."""
        rest = other.beyond(self)
        entries = {
            "columns": rest.columns | self.columns,
            "measures": [*self.measures, *rest.measures],
            "keys": [*self.keys, *rest.keys],
        }
        return self.model_copy(
            update={name: getattr(rest, name) for name in rest.model_dump(exclude_defaults=True)} | entries
        )
