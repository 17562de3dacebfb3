"""Datasets and their semantic models, in requests and replies."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, RootModel, model_validator

from tabletrace.datasets.calendar import Calendar
from tabletrace.datasets.contents import MAX_TABLES
from tabletrace.datasets.suggesting import MetricSuggestion
from tabletrace.resources import Resource
from tabletrace.result import Failure
from tabletrace.semantics.declared import Unsupported
from tabletrace.store import dataset_models, datasets
from tabletrace_app.schemas.jobs import Id
from tabletrace_app.schemas.model_effects import ModelEffects
from tabletrace_app.schemas.pages import Page
from tabletrace_app.schemas.saved_questions import Name
from tabletrace_app.schemas.sources import MAX_REFRESH_SECONDS, Identifier

Members = Annotated[list[Id], Field(min_length=1, max_length=MAX_TABLES)]


class DatasetPatch(Calendar):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"fiscal_year_start": 2}]})

    name: Name | None = None
    table_ids: Members | None = Field(None, description="All its tables. A workbook's other sheets come along.")
    refresh_seconds: int | None = Field(
        None, ge=1, le=MAX_REFRESH_SECONDS, description="For the tables that it imports. Null for no schedule."
    )


class DatasetRequest(DatasetPatch):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"name": "shop", "table_ids": ["tbl_…"], "fiscal_year_start": 2, "time_zone": "UTC"},
                {"name": "shop", "source_id": "src_…", "schema": "public", "mode": "import"},
            ]
        }
    )

    name: Name
    source_id: Id | None = Field(None, description="In place of `table_ids`. It needs an admin's key.")
    schema_name: Identifier | None = Field(None, alias="schema", description="By default the connection's.")
    tables: list[Identifier] | None = Field(
        None, min_length=1, max_length=MAX_TABLES, description="By default all the schema's tables and views."
    )
    mode: Literal["import", "live"] = Field(
        "import", description="With `live` the rows stay in the source, which runs every plan."
    )

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.table_ids is None) == (self.source_id is None):
            raise ValueError("Give either `table_ids` or `source_id`")
        if self.source_id is None and (self.schema_name or self.tables or self.refresh_seconds or self.mode == "live"):
            raise ValueError("`schema`, `tables`, `refresh_seconds` and a live `mode` need a `source_id`")
        return self


class DatasetTable(BaseModel):
    id: str
    name: str = Field(description="What the model and plans call it: its name when it joined.")


class Dataset(Calendar, Resource):
    name: str
    tables: list[DatasetTable]
    model_version: int
    source_id: str | None = Field(None, description="Null, like the fields of refreshing, if it imported nothing.")
    mode: Literal["import", "live"] | None = None
    refresh_seconds: int | None = None
    next_refresh_at: datetime | None = None
    refreshed_at: datetime | None = None
    error: Failure | None = Field(None, description="Why the last refresh failed. Null once one has succeeded.")
    created_at: datetime
    updated_at: datetime

    @classmethod
    def of(cls, dataset: datasets.Dataset) -> Self:
        imported = vars(dataset.imported) if dataset.imported else {}
        mode = "live" if dataset.is_live else "import" if imported else None
        tables = [vars(each) for each in dataset.tables]
        return cls.model_validate(
            {**imported, **vars(dataset), **dict(dataset.calendar), "tables": tables, "mode": mode}
        )


class DatasetPage(Page[Dataset]):
    pass


class ModelDocument(RootModel[dict[str, JsonValue]]):
    """A semantic model in Tabletrace's own form. A request may also hold dbt's semantic_manifest.json.

    It may have 20 million characters. Any fault rejects our own form, where a manifest's are listed as `unsupported`.
    """

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "models": {
                        "orders": {
                            "time": "order_date",
                            "entities": {"order": {"type": "primary", "expr": "order_id"}},
                            "dimensions": {"order_date": {"grain": "day"}},
                            "measures": {"amount": "revenue"},
                        }
                    },
                    "metrics": {"sales": "amount"},
                }
            ]
        }
    )


class ModelVersion(Calendar):
    version: int
    unsupported: list[Unsupported] = Field(description="What its dbt manifest held that is not honoured.")
    restored_from: int | None = Field(description="For a rollback, the version that it went back to.")
    key_id: str | None = Field(description="The API key that made it.")
    created_at: datetime

    @classmethod
    def of(cls, version: dataset_models.ModelVersion) -> Self:
        return cls.model_validate({**vars(version), **vars(version.content), **dict(version.content.calendar)})


class ModelVersionPage(BaseModel):
    items: list[ModelVersion] = Field(description="Newest first.")
    next_cursor: str | None = Field(description="Null on the last page.")


class ModelReport(BaseModel):
    version: int = Field(description="The version that is now in force.")
    changed: bool = Field(description="False where the model was that already. For a dry run, whether it differs.")
    metrics: list[str] = Field(description="Those that can be asked for.")
    unsupported: list[Unsupported] = Field(description="What is not honoured. A metric among them is refused.")
    effects: ModelEffects | None = Field(
        None, description="For a dry run, what applying it would change.", exclude_if=lambda effects: effects is None
    )


class MetricSuggestionPage(BaseModel):
    items: list[MetricSuggestion]
    next_cursor: None = Field(description="There is one page.")
