"""A table: what is known about its columns, and the Parquet file that holds its cells."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from tabletrace.tables.collation import Collation
from tabletrace.tables.definitions import Definitions
from tabletrace.tables.live import LiveTable

ColumnType = Literal["text", "integer", "decimal", "boolean", "date", "datetime", "duration"]
Withheld = Literal["counts", "totals", "all"]
OtherReading = Literal[
    "day_first",
    "month_first",
    "decimal_comma",
    "decimal_point",
    "number_in_text",
    "date_in_text",
    "time_in_text",
    "unsigned",
    "hours_first",
]

ROW = "_row"
"""The column that numbers the rows from zero. Total rows come after the last data row."""

MAX_CAPTION = 2_000


def value_field(index: int) -> str:
    """The stored column with a column's typed values; null where a cell is blank or does not fit the type."""
    return f"c{index}"


def text_field(index: int) -> str:
    """The stored column with a column's cells as they were written; null where a cell is empty."""
    return f"t{index}"


def numbered(file: str, row: str = ROW, fields: str = "COLUMNS('^[ct]')") -> str:
    """SQL for the rows of a table's file, given SQL for its path. A row's number is its place in the file.

    On a wide file, a query that names its `fields` is planned far sooner.
    """
    return f"(SELECT file_row_number AS {row}, {fields} FROM read_parquet({file}, hive_partitioning = false))"


class Note(BaseModel):
    """Something that the reader decided or skipped."""

    model_config = ConfigDict(frozen=True)

    code: str
    message: str
    columns: list[str] = Field([], description="The columns that it concerns; empty for the table as a whole.")
    affects_answers: bool = Field(
        False, description="Whether a result that uses those columns repeats it as a warning."
    )
    withholds: Withheld | None = Field(
        None,
        description="Set where the layout is ambiguous. The answers that are withheld: counts of rows, those and any "
        "figure over several rows of the columns, or all that use the columns.",
    )
    other_reading: OtherReading | None = Field(
        None,
        description="Set where the cells may mean this instead. An answer that it would change is withheld.",
        exclude_if=lambda value: value is None,
    )
    rows: list[list[str]] = Field([], description="The first of the rows that it set aside, as they were written.")


class Column(BaseModel):
    """A column and its profile, taken over the data rows."""

    model_config = ConfigDict(frozen=True)

    name: str = Field(description="Unique in its table without regard to case, on one line, and never blank.")
    type: ColumnType
    unit: str | None = None
    null_count: int = 0
    header: str = Field("", description="The header as it was written.")
    sql_type: str = Field("VARCHAR", description="The DuckDB type of the typed values. A duration is in seconds.")
    odd_count: int = Field(0, description="Cells that hold something which does not fit the type.")
    distinct_count: int = Field(0, description="May be an estimate on tables of more than 100,000 rows.")
    minimum: str | None = None
    maximum: str | None = None
    examples: list[str] = Field([], description="Frequent cells as written; all of them when there are at most 12.")
    is_code: bool = Field(False, description="Digits kept as text, such as postcodes and long ids.")
    plain: bool = Field(True, description="Whether a plain SQL cast of every written cell gives its typed value.")
    stored_typed: bool = Field(False, description="Whether the file held the cells as numbers or dates, not as text.")
    has_text: bool = Field(False, description="Whether the written cells differ from the typed values cast to text.")
    grain: Literal["month"] | None = Field(None, description="Set on dates that name a month; each is stored as day 1.")
    is_clock: bool = Field(False, description="A duration that is a time of day, in seconds since midnight.")
    hours_first: bool = Field(False, description="A duration in which 3:45 is hours and minutes.")
    usual_offset: int | None = Field(
        None,
        description="Set where the table's times have several offsets: the column's commonest, in minutes from UTC.",
        exclude_if=lambda value: value is None,
    )
    collation: Collation | None = Field(
        None, description="Set on text whose source ignores case or accents.", exclude_if=lambda value: value is None
    )


class Schema(BaseModel):
    """All that is known about one version of a table without opening its cells."""

    model_config = ConfigDict(frozen=True)

    format_version: Literal[1] = 1
    name: str
    caption: str | None = None
    workbook: str | None = Field(None, description="The name of its file, where that held several tables.")
    columns: list[Column]
    row_count: int = Field(description="Data rows; total rows are not among them.")
    total_row_count: int = Field(0, description="Total and subtotal rows, stored after the data rows.")
    notes: list[Note] = []
    live: LiveTable | None = Field(
        None,
        description="Set where the rows stay in a source. The counts and examples above are then those of its sample.",
        exclude_if=lambda value: value is None,
    )

    @property
    def whole_row_count(self) -> int:
        """For a live table, as of its profile."""
        return self.live.row_count if self.live else self.row_count

    def null_count(self, index: int) -> int:
        """Of a column, over the same rows."""
        return (self.live.columns if self.live else self.columns)[index].null_count


@dataclass(frozen=True)
class Table:
    """One immutable version of a table, on local disk.

    The file has `value_field(i)` for each column, and `text_field(i)` for each column that `has_text`. Read it with
    `numbered`, which adds `ROW`.
    """

    schema: Schema
    path: Path
    content_hash: str
    id: str = ""
    version: int = 1
    definitions: Definitions = field(default_factory=Definitions)
    inferred: dict[str, JsonValue] | None = field(default=None, compare=False, repr=False)
    """The semantic model that was inferred from its cells and stored with it, as JSON."""

    @property
    def name(self) -> str:
        return self.schema.name

    @property
    def columns(self) -> list[Column]:
        return self.schema.columns

    @property
    def live(self) -> LiveTable | None:
        return self.schema.live

    @property
    def is_sampled(self) -> bool:
        """Whether it is live, and its file lacks some of its rows."""
        return self.live is not None and self.live.is_sampled

    @property
    def sample(self) -> "Table":
        """The rows of its file as a table of their own, for trying out a plan whose figures nobody is shown."""
        return replace(self, schema=self.schema.model_copy(update={"live": None})) if self.live else self

    @property
    def fields(self) -> list[str]:
        """Those of its file that hold anything."""
        texts = (text_field(index) for index, column in enumerate(self.columns) if column.has_text)
        return [*map(value_field, range(len(self.columns))), *texts]

    def written_field(self, index: int) -> str:
        """SQL on the file for a column's cells as they were written."""
        return text_field(index) if self.columns[index].has_text else f"CAST({value_field(index)} AS VARCHAR)"
