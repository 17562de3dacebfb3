"""What a caller can tell the reader, and how much the reader will take."""

from pydantic import BaseModel, ConfigDict, Field

from tabletrace.tables.errors import TableTooLarge

_MB = 1024**2
_GB = 1024**3


class Hints(BaseModel):
    """Each hint replaces one of the reader's own decisions."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str | None = Field(None, description="The table's name. By default, the file's or the sheet's.")
    caption: str | None = Field(None, description="What the table is about. By default, the title above its header.")
    delimiter: str | None = Field(None, description="One character, or `tab`, `comma`, `semicolon`, `pipe`, `space`.")
    encoding: str | None = Field(None, description="A text encoding, such as `cp1252` or `shift_jis`.")
    header_row: int | None = Field(None, ge=0, description="The row that holds the header, from 1; 0 for no header.")
    sheet: str | None = Field(None, description="Read only this sheet: its name, or its position from 1.")
    locale: str | None = Field(None, description="Settles the decimal mark and the order of dates: `de`, `en-GB`.")
    day_first: bool | None = Field(None, description="Whether 01/02/2024 is the first of February.")
    transpose: bool | None = Field(None, description="Whether the table lies on its side, its header in a column.")
    flatten: bool | None = Field(None, description="Whether it is a report, with sections or labels written once.")


class Limits(BaseModel):
    """Past any of these, reading stops with an error that names it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    max_bytes: int = Field(2 * _GB, gt=0, description="The size of a file.")
    max_decompressed_bytes: int = Field(4 * _GB, gt=0, description="What a compressed file or workbook unpacks to.")
    max_rows: int = Field(10_000_000, gt=0, description="The rows of a table.")
    max_columns: int = Field(2_000, gt=0, description="The columns of a table.")
    max_sheets: int = Field(200, gt=0, description="The tables in one file.")
    max_cell_characters: int = Field(1_000_000, gt=0, description="The length of a cell.")
    max_json_depth: int = Field(32, gt=0, description="How deeply JSON may nest.")
    max_memory_bytes: int = Field(3 * _GB, ge=256 * _MB, description="The memory for reading one file.")
    max_seconds: float = Field(600, gt=0, le=86_400, description="The time for reading one file.")

    def check_rows(self, count: int) -> None:
        if count > self.max_rows:
            raise TableTooLarge("too_many_rows", f"The table has more than {self.max_rows:,} rows, which is the limit.")

    def check_columns(self, count: int) -> None:
        if count > self.max_columns:
            detail = f"The table has {count:,} columns; the limit is {self.max_columns:,}."
            raise TableTooLarge("too_many_columns", detail)

    def check_cell(self, length: int) -> None:
        if length > self.max_cell_characters:
            detail = f"A cell is longer than {self.max_cell_characters:,} characters, which is the limit."
            raise TableTooLarge("cell_too_large", detail)

    def row_too_long(self, line: int, longest: int) -> TableTooLarge:
        detail = f"The row at line {line:,} is longer than {longest:,} characters, or a quote in it is never closed."
        return TableTooLarge("cell_too_large", detail)

    def check_decompressed(self, size: int) -> None:
        if size > self.max_decompressed_bytes:
            detail = f"The file unpacks to more than {self.max_decompressed_bytes:,} bytes, which is the limit."
            raise TableTooLarge("decompressed_too_large", detail)

    def check_sheets(self, count: int) -> None:
        if count > self.max_sheets:
            raise TableTooLarge("too_many_sheets", f"The file has {count:,} tables; the limit is {self.max_sheets:,}.")


NO_HINTS = Hints()
DEFAULT_LIMITS = Limits()
