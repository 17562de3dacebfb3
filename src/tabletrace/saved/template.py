"""What is stored of a saved question, and of one run of it. New fields need defaults."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from tabletrace.plans.steps import Filter, Plan
from tabletrace.query.analyses.tree import Analysis
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.query.periods import RelativeDay
from tabletrace.query.tree import Expression, Query
from tabletrace.question import Operation
from tabletrace.saved.values import Form, ParameterType
from tabletrace.tables.definitions import Definitions
from tabletrace.tables.table import ColumnType


class SavedError(Exception):
    """Has a stable code, and a detail that names the cause."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class Moving(_Stored):
    """How a default follows today. The literal is the day in that form, and then `suffix`, such as a time."""

    phrase: str
    day: RelativeDay
    form: Form = "date"
    suffix: str = ""


class Probe(_Stored):
    """A test of one table's rows against a parameter, which finds those that hold its value."""

    table: str
    test: Expression


class ParameterSpec(_Stored):
    name: str
    type: ParameterType
    default: list[str]
    """One value unless `many`."""
    many: bool = False
    column: str | None = None
    moving: Moving | None = None
    settable: bool = True
    """False for a moving day that a label depends on."""
    minimum: int | None = None
    maximum: int | None = None
    at_most: str | None = None
    """The parameter that ends the range which this one begins."""
    probe: Probe | None = None


class StepParameters(_Stored):
    expressions: dict[int, Expression] = {}
    """Those of a step's expressions that have parameters, by their place among them."""
    limit: str | None = None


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
    """A table as it was at saving. One that the plan does not read is kept only for its place in the job."""

    id: str
    name: str
    definitions: Definitions
    is_read: bool
    columns: list[SavedColumn] = []
    """Those that the plan reads."""
    series: list[Series] = []
    """Those that the plan reads to their end."""
    measures: list[str] = []
    """The measures of its definitions that are named."""
    brought: Definitions | None = None
    """What held for the question when it was moved to this table, and the table itself did not say."""


class _Answered(_Stored):
    tables: list[SavedTable]
    confidence: float
    calibrated: bool
    operation: Operation | None
    listings: list[Listing] = []
    query: Query | None = None
    """None where a model or a user wrote the plan."""
    analysis: Analysis | None = None
    """In its place, for a question about a model's metrics."""
    violations: list[str] | None = None
    """Those that the saved answer had. Any other stops a run, unless this is None, as for a user's own plan."""
    bypasses: list[str] | None = None
    """Likewise, how it went around its dataset's model."""


class Template(_Answered):
    format_version: Literal[2] = 2
    question: str
    wording: str
    """What its user said, which after a follow-up is several questions."""
    plan: Plan
    steps: list[StepParameters] = []
    """One for each step of the plan, where there is no query."""
    parameters: list[ParameterSpec]
    follows_measures: bool = True
    dataset_id: str | None = None
    """The dataset whose tables of those names it runs on, with its model as it is then."""
    metric_query: MetricQuery | None = None

    @property
    def read_tables(self) -> list[SavedTable]:
        return [table for table in self.tables if table.is_read]


class Lookup(_Stored):
    """A value that a caller gave, and that some cell must hold."""

    parameter: str
    value: str
    column: str | None
    rows: Filter | None


class Replay(_Answered):
    """A run's bound query, what the run checks before it trusts its plan, and what it adds to the result."""

    question: str = ""
    """As it was saved."""
    parameters: dict[str, JsonValue]
    lookups: list[Lookup]
    assumptions: list[str]
    today: date | None = None
