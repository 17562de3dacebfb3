"""Generated clients are made from the document, so it must be whole and plainly named."""

import pytest
from jsonschema import Draft202012Validator

from tabletrace.settings import Settings
from tabletrace.store.store import Store
from tabletrace_app.gateway import create_gateway


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    settings = Settings(data_dir=tmp_path_factory.mktemp("data"))
    store = Store(settings)
    yield create_gateway(settings, store).openapi()
    store.close()


@pytest.fixture(scope="module")
def operations(document):
    paths = document["paths"]
    return {
        f"{spec['operationId']} {method.upper()} {path}": spec for path in paths for method, spec in paths[path].items()
    }


def faults(document, schema, example):
    validator = Draft202012Validator({**schema, "components": document["components"]})
    return [error.message for error in validator.iter_errors(example)]


def test_no_two_routes_share_an_operation_id(operations):
    assert len({name.split()[0] for name in operations}) == len(operations)


def test_no_two_models_share_a_name(document):
    """FastAPI would tell them apart by their modules' paths, which a generated client's types would then bear."""
    assert [name for name in document["components"]["schemas"] if not name.isalnum()] == []


def test_every_list_is_read_a_page_at_a_time(document, operations):
    whole = set()
    for spec in operations.values():
        reply = spec["responses"].get("200", {}).get("content", {}).get("application/json", {}).get("schema", {})
        fields = document["components"]["schemas"].get(reply.get("$ref", "").rpartition("/")[2], {}).get("properties")
        taken = {each["name"] for each in spec.get("parameters", ())}
        if "items" in (fields or ()) and not ("next_cursor" in fields and taken >= {"limit", "cursor"}):
            whole.add(spec["operationId"])
    assert whole == {"get_batch_result", "list_misses", "suggest_questions", "suggest_metric_queries"}


def test_every_json_body_has_an_example_and_every_example_fits_its_schema(document, operations):
    schemas = document["components"]["schemas"]
    for name, spec in operations.items():
        if body := spec.get("requestBody"):
            schema = body["content"]["application/json"]["schema"]
            assert schemas[schema.get("anyOf", [schema])[0]["$ref"].rpartition("/")[2]].get("examples"), name
    for name, schema in schemas.items():
        for example in schema.get("examples", ()):
            assert faults(document, schema, example) == [], name


def test_every_error_is_described_as_a_problem(document, operations):
    assert "HTTPValidationError" not in document["components"]["schemas"]
    for name, spec in operations.items():
        errors = {int(status): reply for status, reply in spec["responses"].items() if status >= "400"}
        assert "/v1/" not in name or errors.keys() >= {401, 403, 422, 429, 503}, name
        for status, reply in errors.items() if "/v1/" in name else ():
            [(media_type, content)] = reply["content"].items()
            assert (media_type, content["example"]["status"]) == ("application/problem+json", status), name
            assert faults(document, content["schema"], content["example"]) == [], name


@pytest.mark.parametrize(
    ("schema", "code"), [("Problem", "table_in_use"), ("Failure", "too_many_attempts"), ("Note", "odd_cells")]
)
def test_a_stable_code_is_explained_where_it_stands(document, schema, code):
    assert f"- `{code}`: " in document["components"]["schemas"][schema]["properties"]["code"]["description"]
