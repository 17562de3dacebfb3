"""Database sources and their imports, in requests and replies."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, SecretStr, StringConstraints, model_validator

from tabletrace.resources import Resource
from tabletrace.result import Failure
from tabletrace.sources.addresses import SourceKind
from tabletrace.sources.catalogue import Selection
from tabletrace.store import imports, sources
from tabletrace.store.sealing import is_encrypted
from tabletrace_app.schemas.pages import Page
from tabletrace_app.schemas.tables import TableName

MAX_QUERY_CHARACTERS = 20_000
MAX_REFRESH_SECONDS = 366 * 86_400

Identifier = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
Url = Annotated[SecretStr, Field(max_length=2000, description="Never shown again. Its only option is `sslmode`.")]


class SourceRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"name": "shop", "url": "postgresql://reader:secret@db.example.com/shop"}]},
    )

    name: TableName
    url: Url


class SourcePatch(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"name": "warehouse"}]})

    name: TableName | None = None
    url: Url | None = None


class Source(Resource):
    name: str
    kind: SourceKind = Field(description="MariaDB counts as `mysql`.")
    location: str = Field(examples=["db.example.com:5432/shop"])
    encrypted: bool = Field(description="Whether its URL is stored under the operator's key.")
    created_at: datetime

    @classmethod
    def of(cls, source: sources.Source) -> Self:
        shown = {name: getattr(source, name) for name in ("id", "name", "kind", "location", "created_at")}
        return cls(**shown, encrypted=is_encrypted(source.sealed_url))


class SourcePage(Page[Source]):
    pass


class SourceTable(BaseModel):
    name: str
    kind: Literal["table", "view"]


class SourceTablePage(BaseModel):
    items: list[SourceTable] = Field(description="By name.")
    next_cursor: str | None = Field(description="Null on the last page.")
    schemas: list[str] = Field(description="Every schema of the source.")


class Schedule(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"refresh_seconds": 3600}]})

    refresh_seconds: int | None = Field(None, ge=1, le=MAX_REFRESH_SECONDS, description="Null for no schedule.")
    next_refresh_at: AwareDatetime | None = Field(
        None, description="The first turn, which sets the time of day. By default one period from now."
    )
    keep_versions: int | None = Field(
        imports.KEPT_VERSIONS,
        ge=1,
        le=100_000,
        description="How many old versions to keep, beside those that jobs used. Null keeps all.",
    )

    @model_validator(mode="after")
    def _starts_a_schedule(self) -> Self:
        if self.next_refresh_at is not None and self.refresh_seconds is None:
            raise ValueError("`next_refresh_at` needs `refresh_seconds`")
        if self.next_refresh_at is not None and not 2000 <= self.next_refresh_at.year < 3000:
            raise ValueError("`next_refresh_at` should be in the years 2000 to 2999")
        return self


class ImportRequest(Schedule):
    model_config = ConfigDict(json_schema_extra={"examples": [{"table": "orders", "refresh_seconds": 3600}]})

    table: Identifier | None = Field(None, description="A table or a view, in place of `query`.")
    schema_name: Identifier | None = Field(None, alias="schema", description="By default the connection's.")
    query: str | None = Field(None, min_length=1, max_length=MAX_QUERY_CHARACTERS, description="In the source's SQL.")
    name: TableName | None = Field(None, description="The new table's name. A query needs one.")

    @model_validator(mode="after")
    def _selects_one_thing(self) -> Self:
        if (self.table is None) == (self.query is None):
            raise ValueError("Give either `table` or `query`")
        if self.query is not None and (self.name is None or self.schema_name is not None):
            raise ValueError("A `query` needs a `name`, and takes no `schema`")
        return self

    def selection(self) -> Selection:
        return Selection(self.table, self.schema_name, self.query)


class Freshness(BaseModel):
    table_id: str
    refresh_seconds: int | None
    next_refresh_at: datetime | None
    refreshing: bool
    refreshed_at: datetime = Field(description="When the last import or refresh that succeeded ended.")
    failed_at: datetime | None
    error: Failure | None = Field(description="Why the last refresh failed. Null once one has succeeded.")

    @classmethod
    def of(cls, made: imports.Import) -> Self:
        return cls.model_validate(
            {**vars(made), "refreshing": made.is_refreshing, "table": made.source_table, "schema": made.source_schema}
        )


class Import(Freshness, Resource):
    source_id: str
    table: str | None
    schema_name: str | None = Field(alias="schema", description="Null for the connection's own.")
    query: str | None
    keep_versions: int | None
    created_at: datetime


class ImportPage(Page[Import]):
    pass
