"""What is stored of a saved question, and of one run of it. New fields need defaults."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from tabletrace.plans.steps import Filter, Plan
from tabletrace.question import Operation
from tabletrace.saved.days import Form, RelativeDay
from tabletrace.tables.definitions import Definitions
from tabletrace.tables.table import ColumnType

ParameterType = Literal["text", "integer", "decimal", "boolean", "date", "datetime", "month"]


class SavedError(Exception):
    """Has a stable code, and a detail that names the cause."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class Place(_Stored):
    """Where a literal stands: characters of one of a step's expressions, or with no expression a rank's limit."""

    step: int
    expression: int | None = None
    start: int = 0
    end: int = 0
    quoted: bool = False


class Moving(_Stored):
    """How a default follows today. The literal is the day in that form, and then `suffix`, such as a time."""

    phrase: str
    day: RelativeDay
    form: Form
    suffix: str = ""


class Probe(_Stored):
    """A condition on one table, less its literal, which finds the rows that hold a value."""

    table: str
    before: str
    after: str = ""


class Parameter(_Stored):
    name: str
    type: ParameterType
    default: list[str]
    """As the plan wrote them; one value unless `many`."""
    places: list[Place]
    many: bool = False
    column: str | None = None
    moving: Moving | None = None
    settable: bool = True
    """False for a moving day that a label of the plan depends on."""
    minimum: int | None = None
    maximum: int | None = None
    at_most: str | None = None
    """The parameter that ends the range which this one begins."""
    probe: Probe | None = None


class SavedColumn(_Stored):
    name: str
    type: ColumnType
    unit: str | None = None
    grain: Literal["month"] | None = None
    hours_first: bool = False


class Series(_Stored):
    """The columns whose names fit a pattern of words, in which some stand for any number or any month."""

    pattern: list[str]
    columns: list[str]


class Listing(_Stored):
    """Cells that the plan lists, and a condition on their table for others that would belong among them."""

    table: str
    column: str
    values: list[str]
    omitted: str


class SavedTable(_Stored):
    """A table as the plan knows it. One that the plan does not read is kept only for its place in the job."""

    id: str
    name: str
    definitions: Definitions
    is_read: bool
    columns: list[SavedColumn] = []
    """Those that the plan reads."""
    series: list[Series] = []
    """Those that the plan reads to their end."""


class Template(_Stored):
    format_version: Literal[1] = 1
    question: str
    wording: str
    """What its user said, which after a follow-up is several questions."""
    plan: Plan
    parameters: list[Parameter]
    tables: list[SavedTable]
    confidence: float
    calibrated: bool
    operation: Operation | None
    listings: list[Listing] = []

    @property
    def read_tables(self) -> list[SavedTable]:
        return [table for table in self.tables if table.is_read]


class Lookup(_Stored):
    """A value that a caller gave, and that some cell must hold."""

    parameter: str
    value: str
    column: str | None
    rows: Filter | None


class Replay(_Stored):
    """What a run checks before it trusts its plan, and what it adds to the result."""

    parameters: dict[str, JsonValue]
    tables: list[SavedTable]
    lookups: list[Lookup]
    assumptions: list[str]
    confidence: float
    calibrated: bool
    operation: Operation | None
    listings: list[Listing] = []
