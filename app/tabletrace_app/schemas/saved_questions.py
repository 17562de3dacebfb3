"""Saved questions in requests and replies."""

from datetime import date, datetime
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StringConstraints, model_validator

from tabletrace.plans.steps import Plan
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.question import Task
from tabletrace.resources import PinnedTable, Resource
from tabletrace.result import DataRead, Failure
from tabletrace.saved.binding import default_of, shown_value
from tabletrace.saved.template import ParameterSpec
from tabletrace.saved.values import ParameterType
from tabletrace.store import saved_questions as stored
from tabletrace_app.schemas.jobs import NULL_IS_EMPTY, Id, Metadata, TableIds, WebhookUrl
from tabletrace_app.schemas.pages import Page
from tabletrace_app.schemas.results import WholeResult

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]

TODAY = "The day from which relative dates are counted. By default the current one."


class SavedQuestionRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"job_id": "job_…", "name": "Freight last month"}]}
    )

    job_id: Id = Field(description="A job whose outcome is `answered`.")
    name: Name
    fixed_dates: bool = Field(False, description='Keeps the plan\'s dates as they are, even for "last month".')


class Elsewhere(BaseModel):
    """Where a saved question is to run, in place of what it was saved with."""

    table_ids: TableIds | None = None
    dataset_id: Id | None = Field(None, description="In place of `table_ids`. Its tables are matched by name.")

    @model_validator(mode="after")
    def _is_one_place(self) -> Self:
        if self.table_ids and self.dataset_id is not None:
            raise ValueError("Give either `table_ids` or `dataset_id`")
        return self


class SavedQuestionPatch(Elsewhere):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"name": "Monthly freight"}]})

    name: Name | None = None
    table_ids: Annotated[TableIds, Field(min_length=1)] | None = Field(
        None, description="Moves it to these tables, which are matched as for a run."
    )
    job_id: Id | None = Field(None, description="Saves this job's question in its place, to repair it.")

    @model_validator(mode="after")
    def _is_moved_or_replaced(self) -> Self:
        if self.job_id is not None and (self.table_ids or self.dataset_id is not None):
            raise ValueError("A `job_id` brings its own tables, so give no `table_ids` or `dataset_id`")
        return self


class RunOptions(BaseModel):
    """A run has no planner, so few of a job's options apply."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    today: date | None = Field(None, description=TODAY)
    timeout_seconds: float = Field(300, gt=0, le=86_400)


class RunRequest(Elsewhere):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"parameters": {"country": "France"}}]})

    table_ids: TableIds | None = Field(
        None,
        description="Tables in place of its own, matched by id, name, position and then siblings' names.",
    )
    parameters: Annotated[dict[str, JsonValue], NULL_IS_EMPTY] = Field(
        {}, description="Values by parameter name. One that is left out or null keeps its default."
    )
    today: date | None = Field(None, description="Short for `options.today`.")
    options: Annotated[RunOptions, NULL_IS_EMPTY] = RunOptions()
    webhook_url: WebhookUrl = None
    metadata: Metadata = Field({}, description="Yours; it is returned with the job.")


class Parameter(BaseModel):
    name: str
    type: ParameterType
    many: bool = Field(description="Whether it takes a list.")
    default: JsonValue = Field(description="For a relative date, its value today.")
    column: str | None = Field(description="The column that it is compared with, where there is just one.")
    relative: str | None = Field(description='For a default that moves with today, its words, such as "last month".')

    @classmethod
    def of(cls, parameter: ParameterSpec) -> Self:
        return cls(
            name=parameter.name,
            type=parameter.type,
            many=parameter.many,
            default=shown_value(parameter, default_of(parameter, date.today())),
            column=parameter.column,
            relative=parameter.moving.phrase if parameter.moving else None,
        )


class SavedQuestion(Resource):
    name: str
    question: str
    task: Task
    job_id: str = Field(description="The job that it was saved from, which may since have gone.")
    table_ids: list[str] = Field(description="The tables that its plan reads.")
    dataset_id: str | None = None
    metric_query: MetricQuery | None = None
    plan: Plan = Field(description="As it was saved.")
    parameters: list[Parameter]
    problem: Failure | None = Field(None, description="Why it cannot run, where that shows without reading a cell.")
    created_at: datetime
    updated_at: datetime

    @classmethod
    def of(cls, saved: stored.SavedQuestion, problem: Failure | None = None) -> Self:
        return cls(
            **{name: value for name, value in vars(saved).items() if name != "template"},
            problem=problem,
            question=saved.template.question,
            table_ids=[table.id for table in saved.template.read_tables],
            dataset_id=saved.template.dataset_id,
            metric_query=saved.template.metric_query,
            plan=saved.template.plan,
            parameters=[Parameter.of(each) for each in saved.template.parameters if each.settable],
        )


class SavedQuestionPage(Page[SavedQuestion]):
    pass


class SavedResult(WholeResult):
    answer: str
    values: list[JsonValue] | None = Field(description="As in a job's result; null where a job's would be cut.")
    parameters: dict[str, JsonValue] = Field(description="The value that each parameter had.")
    tables: list[PinnedTable]
    data_read_at: datetime | None = Field(None, description="The oldest `read_at` in `data`.")
    data: list[DataRead] = Field([], description="The tables that it read, and how old their rows are.")
    assumptions: list[str]
    warnings: list[str]
