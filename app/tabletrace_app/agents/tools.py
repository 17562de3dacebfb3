"""The tools. Each is its arguments, with the requests that it makes. A docstring is what an agent reads."""

from typing import Annotated, Any
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from tabletrace.client import AsyncClient
from tabletrace.query.metrics.request import MetricQuery
from tabletrace_app.agents.results import Json as Json
from tabletrace_app.agents.results import compact

_SECONDS = 120
_QUEUED_SECONDS = 30
_MOST_DATASETS = 20
_MOST_TABLES = 50

_DatasetId = Annotated[str | None, Field(max_length=100, description="Needed only if there are several.")]
_Search = Annotated[str | None, Field(max_length=200, description="Words to narrow a `truncated` list by.")]


class ToolFailed(Exception):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail


class _Brief(GenerateJsonSchema):
    """Without the titles and the nulls, which cost an agent tokens and tell it nothing."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])


class Tool(BaseModel):
    # A filter under a wrong name would otherwise be dropped, and the figure would be that of everything.
    model_config = ConfigDict(extra="forbid")

    @classmethod
    def input_schema(cls) -> Json:
        schema = cls.model_json_schema(schema_generator=_Brief)
        return {name: part for name, part in schema.items() if name not in ("title", "description")}

    async def call(self, client: AsyncClient) -> Json:
        raise NotImplementedError


class ListDatasets(Tool):
    """Lists the datasets with their metrics' names, and the tables that are in none."""

    search: _Search = None

    async def call(self, client: AsyncClient) -> Json:
        if own := await _token_dataset(client):
            return {"datasets": [_listed(await _catalog(client, own))]}
        found = {"q": self.search} if self.search else {}
        datasets = await client.request("GET", "/v1/datasets", params={"limit": _MOST_DATASETS, **found})
        tables = await client.request("GET", "/v1/tables", params={"limit": _MOST_TABLES, **found})
        members = {table["id"] for dataset in datasets["items"] for table in dataset["tables"]}
        listing = {
            "tables": [
                {"id": each["id"], "name": each["name"], "columns": [column["name"] for column in each["columns"]]}
                for each in tables["items"]
                if each["id"] not in members
            ],
            "truncated": bool(datasets["next_cursor"] or tables["next_cursor"]),
        }
        listed = [_listed(await _catalog(client, each["id"])) for each in datasets["items"]]
        return {"datasets": listed} | {name: part for name, part in listing.items() if part}


class DescribeDataset(Tool):
    """Gives a dataset's metrics, the dimensions that each is grouped and filtered by, their values, and its tables."""

    dataset_id: _DatasetId = None
    search: _Search = None

    async def call(self, client: AsyncClient) -> Json:
        return await _catalog(client, self.dataset_id or await _only_dataset(client), self.search)


class QueryMetrics(Tool, MetricQuery):
    """Computes a dataset's metrics exactly as they are defined. Prefer it to `ask`. A period is its first day."""

    dataset_id: _DatasetId = None

    async def call(self, client: AsyncClient) -> Json:
        query = self.model_dump(mode="json", exclude={"dataset_id"})
        return await _answer(client, dataset_id=self.dataset_id or await _only_dataset(client), metric_query=query)


class Ask(Tool):
    """Answers one question in English about a dataset or some tables. An unsure answer is withheld."""

    question: str | None = Field(None, description="Required, unless `alternative` is given.")
    dataset_id: _DatasetId = None
    table_ids: list[str] | None = Field(None, description="In place of a dataset.")
    follows: str | None = Field(None, description="An earlier `job_id`, for a follow-up such as 'and by month?'.")
    alternative: int | None = Field(None, description="With `follows`, runs that reading of a withheld answer.")

    async def call(self, client: AsyncClient) -> Json:
        given = self.model_dump(exclude_none=True)
        if not (self.dataset_id or self.table_ids or self.follows):
            given["dataset_id"] = await _only_dataset(client)
        return await _answer(client, **given)


TOOLS: dict[str, type[Tool]] = {
    "list_datasets": ListDatasets,
    "describe_dataset": DescribeDataset,
    "query_metrics": QueryMetrics,
    "ask": Ask,
}


async def _token_dataset(client: AsyncClient) -> str | None:
    dataset_id: str | None = (await client.request("GET", "/v1/me"))["dataset_id"]
    return dataset_id


async def _only_dataset(client: AsyncClient) -> str:
    if own := await _token_dataset(client):
        return own
    found = (await client.request("GET", "/v1/datasets", params={"limit": 2}))["items"]
    if len(found) != 1:
        count = "are several datasets" if found else "is no dataset"
        raise ToolFailed("dataset_required", f"There {count}. Call list_datasets, and give an id from it.")
    return str(found[0]["id"])


async def _catalog(client: AsyncClient, dataset_id: str, search: str | None = None) -> Json:
    # Anything else could lead to another route.
    if not dataset_id.startswith("ds_") or quote(dataset_id, safe="") != dataset_id:
        raise ToolFailed("dataset_not_found", "There is no such dataset. Give an `id` from list_datasets.")
    path = f"/v1/datasets/{dataset_id}/catalog"
    catalog: Json = await client.request("GET", path, params={"q": search} if search else None)
    return {name: part for name, part in catalog.items() if part or name == "metrics"}


def _listed(catalog: Json) -> Json:
    return {"id": catalog["id"], "name": catalog["name"], "metrics": [each["name"] for each in catalog["metrics"]]}


async def _answer(client: AsyncClient, **request: object) -> Json:
    body = {**request, "options": {"timeout_seconds": _SECONDS}}
    job = await client.request("POST", "/v1/jobs", json=body, params={"wait": _SECONDS + _QUEUED_SECONDS})
    if job["finished_at"] is None:
        await client.request("POST", f"/v1/jobs/{job['id']}/cancel")
        raise ToolFailed("timeout", "The service is too busy to answer now. Try again later.")
    if job["result"] is None:
        raise ToolFailed(**job["error"] or {"code": job["status"], "detail": f"The job was {job['status']}."})
    return compact(job)
