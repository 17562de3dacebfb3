"""What the OpenAPI document needs beyond what the routes declare."""

import tomllib
from importlib.resources import files
from typing import Any

from tabletrace.store.events import JobStep
from tabletrace_app.access.roles import required_role
from tabletrace_app.access.tokens import opening
from tabletrace_app.problems import Problem, documented
from tabletrace_app.schemas.batches import BatchExport
from tabletrace_app.schemas.examples import EXAMPLES
from tabletrace_app.schemas.jobs import JobState
from tabletrace_app.schemas.results import WholeResult
from tabletrace_app.schemas.saved_questions import SavedResult

CODES: dict[str, dict[str, dict[str, str]]] = tomllib.loads(
    files("tabletrace_app").joinpath("codes.toml").read_text(encoding="utf-8")
)
"""What each stable code means, by its schema and then by its HTTP status or its subject."""

_WRITTEN_BY_ROUTES = (Problem, WholeResult, SavedResult, BatchExport, JobState, JobStep)
_SCHEME = {"type": "http", "scheme": "bearer", "description": "An API key. None is needed until one has been made."}
_TOKEN_SCHEME = {"type": "http", "scheme": "bearer", "description": "A token, to which its dataset's policies apply."}


def complete(document: dict[str, Any]) -> dict[str, Any]:
    """Adds the schemas of the bodies that routes write themselves, examples, codes, and `x-role`."""
    components = document["components"]
    for model in _WRITTEN_BY_ROUTES:
        schema = model.model_json_schema(ref_template="#/components/schemas/{model}", mode="serialization")
        for name, part in {**schema.pop("$defs", {}), model.__name__: schema}.items():
            components["schemas"].setdefault(name, part)
    for name, schema in components["schemas"].items():
        # FastAPI gives a model two schemas where its requests and its replies differ.
        model_name = name.removesuffix("-Input").removesuffix("-Output")
        if examples := EXAMPLES.get(model_name):
            schema.setdefault("examples", examples)
        if groups := CODES.get(model_name):
            schema["properties"]["code"]["description"] = _listed(groups)
    components["securitySchemes"] = {"key": _SCHEME, "token": _TOKEN_SCHEME}
    refusals = {str(status): reply for status, reply in documented(401, 429).items()}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            if (role := required_role(method.upper(), path)) is not None:
                schemes = ["key"] if opening(method.upper(), path) is None else ["key", "token"]
                security: list[dict[str, list[str]]] = [{scheme: []} for scheme in schemes]
                operation |= {"x-role": role, "security": security, "responses": operation["responses"] | refusals}
    return document


def _listed(groups: dict[str, dict[str, str]]) -> str:
    """In Markdown. It is no `enum`, since a generated client would then refuse the codes of a later release."""
    sections = (
        f"**{title}**\n\n" + "\n".join(f"- `{code}`: {meaning}" for code, meaning in codes.items())
        for title, codes in groups.items()
    )
    return "\n\n".join(["Stable, for programs. A later release may add more.", *sections])
