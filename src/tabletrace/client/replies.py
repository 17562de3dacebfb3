"""What the service sends back. Fields and codes that a later service adds are kept, and never refused."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tabletrace.client import frames
from tabletrace.client.errors import NoWholeTable


class _Reply(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)


class Column(_Reply):
    name: str
    type: str
    unit: str | None = None


class Note(_Reply):
    code: str
    message: str


class Failure(_Reply):
    code: str
    detail: str


class BrokenDefinition(_Reply):
    field: str
    name: str | None = None
    detail: str


class Breakage(_Reply):
    kind: str
    id: str
    name: str
    detail: str


class SheetChange(_Reply):
    table_id: str
    name: str
    status: str
    version: int
    columns: list[dict[str, Any]] = []
    broken: list[Breakage] = []


class Table(_Reply):
    id: str
    name: str
    version: int
    row_count: int
    columns: list[Column]
    siblings: list[str] = []
    notes: list[Note] = []
    definitions: dict[str, Any] = {}
    broken_definitions: list[BrokenDefinition] = []
    revision: int | None = None
    read_at: datetime | None = None
    changes: list[SheetChange] = Field([], description="After a new version or a rollback, what it did to each sheet.")


class TableVersion(_Reply):
    version: int
    row_count: int
    origin: str | None = None
    read_at: datetime


class Dependents(_Reply):
    saved_questions: list[dict[str, Any]]
    keys: list[dict[str, Any]]
    correction_ids: list[str]
    job_count: int
    datasets: list[dict[str, Any]] = []
    import_id: str | None = None


class PinnedTable(_Reply):
    id: str
    version: int


class ResultTable(_Reply):
    columns: list[Column]
    rows: list[list[Any]]
    row_count: int
    truncated: bool = False

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame`."""
        return frames.to_pandas(self._whole_columns())

    def to_polars(self) -> Any:
        """A `polars.DataFrame`."""
        return frames.to_polars(self._whole_columns())

    def _whole_columns(self) -> list[frames.Cells]:
        # A frame has nowhere to say that it was cut, and its sums would be wrong.
        if self.truncated:
            raise NoWholeTable(
                f"The result holds {len(self.rows):,} of its {self.row_count:,} rows. "
                "`client.whole_table(result)` fetches them all."
            )
        return [
            frames.typed(column.name, column.type, [row[place] for row in self.rows])
            for place, column in enumerate(self.columns)
        ]


class Alternative(_Reply):
    reading: str | None = None
    answer: str
    values: list[Any]
    confidence: float
    explanation: list[str] = []
    plan: dict[str, Any]


class Result(_Reply):
    job_id: str = ""
    tables: list[PinnedTable] = []
    outcome: str = Field(description="`answered`, `unanswerable` or `ambiguous`.")
    answer: str
    values: list[Any] = []
    display: list[str] = []
    table: ResultTable | None = None
    confidence: float
    planner: str
    understood_as: str | None = None
    metrics: list[str] = []
    plan: dict[str, Any] | None = None
    explanation: list[str] = []
    sql: str | None = None
    chart: dict[str, Any] | None = None
    evidence: dict[str, Any] = {}
    assumptions: list[str] = []
    warnings: list[str] = []
    data_read_at: datetime | None = None
    alternatives: list[Alternative] = []

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame`. Raises `NoWholeTable` unless the question was answered and no row was cut."""
        return self._answered_table().to_pandas()

    def to_polars(self) -> Any:
        """A `polars.DataFrame`. Raises `NoWholeTable` unless the question was answered and no row was cut."""
        return self._answered_table().to_polars()

    def _answered_table(self) -> ResultTable:
        if self.outcome != "answered" or self.table is None:
            raise NoWholeTable(f"The outcome is '{self.outcome}': {self.answer}")
        return self.table


class Usage(_Reply):
    model_calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0


class Job(_Reply):
    id: str
    status: str
    question: str
    tables: list[PinnedTable] = []
    dataset_id: str | None = None
    model_version: int | None = None
    metadata: dict[str, Any] = {}
    created_at: datetime
    finished_at: datetime | None = None
    error: Failure | None = None
    usage: Usage
    result: Result | None = None
    verdict: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _result_stands_for_it(cls, job: Any) -> Any:
        if isinstance(job, dict) and isinstance(job.get("result"), dict):
            return job | {"result": job["result"] | {"job_id": job.get("id"), "tables": job.get("tables", [])}}
        return job


class Feedback(_Reply):
    job_id: str
    correct: bool
    found: bool = False
    detail: str = ""
    term: dict[str, Any] | None = None


class Parameter(_Reply):
    name: str
    type: str
    many: bool = False
    default: Any = None
    column: str | None = None
    relative: str | None = None


class SavedQuestion(_Reply):
    id: str
    name: str
    question: str
    table_ids: list[str] = []
    dataset_id: str | None = None
    parameters: list[Parameter] = []
    problem: Failure | None = None


class Source(_Reply):
    id: str
    name: str
    kind: str
    location: str


class Import(_Reply):
    id: str
    source_id: str
    table_id: str
    refresh_seconds: int | None = None
    next_refresh_at: datetime | None = None
    keep_versions: int | None = None
    refreshed_at: datetime
    error: Failure | None = None


class DatasetTable(_Reply):
    id: str
    name: str


class Dataset(_Reply):
    id: str
    name: str
    tables: list[DatasetTable]
    model_version: int
    fiscal_year_start: int | None = None
    time_zone: str | None = None
    source_id: str | None = None
    mode: str | None = None
    refreshed_at: datetime | None = None


class Unsupported(_Reply):
    place: str
    reason: str


class ModelReport(_Reply):
    version: int
    changed: bool
    metrics: list[str]
    unsupported: list[Unsupported]
    effects: dict[str, Any] | None = Field(None, description="For a dry run, what applying it would change.")


class ModelVersion(_Reply):
    version: int
    restored_from: int | None = None
    created_at: datetime
