"""Getting a dataset's drafted model, and applying it."""

import pytest
from tests.app.running import refused
from tests.app.test_datasets import CUSTOMERS, ORDERS
from typer.testing import CliRunner

from tabletrace.client import Client
from tabletrace_app.commands.datasets import datasets

pytestmark = pytest.mark.parametrize("module_database_url", ["sqlite"], indirect=True)

CALENDAR = b"day,fiscal year\n2025-01-31,2025\n2025-02-01,2026\n"


def test_a_dataset_with_no_model_gives_a_draft_that_is_applied_as_it_is(service, tmp_path):
    files = {"orders": ORDERS, "customers": CUSTOMERS, "calendar": CALENDAR}
    ids = [service.upload(content, f"{name}.csv")["id"] for name, content in files.items()]
    url = str(service.base_url)
    with Client(url) as client:
        dataset = client.create_dataset("shop", ids)
        path = f"/v1/datasets/{dataset.id}/semantic-model"
        shown = service.get(path)
        assert (shown.headers["tabletrace-draft"], shown.json()["fiscal_year_start"]) == ("true", 2)
        assert shown.json() == client.draft_semantic_model(dataset)
        assert "filter" not in client.draft_semantic_model(dataset, row_filters=False)["models"]["orders"]

        client.edit_dataset(dataset, fiscal_year_start=7)
        printed = CliRunner().invoke(datasets, ["draft", dataset.id, "--url", url]).output
        assert "fiscal_year_start" not in printed
        (tmp_path / "model.yml").write_text(printed)
        assert "amount" in client.put_semantic_model(dataset, tmp_path / "model.yml").metrics
        assert client.query_metrics(dataset, ["amount"], group_by=["segment"]).values == ["Retail", 14, "Trade", 25.5]
        assert "tabletrace-draft" not in service.get(path).headers
    refused(service.get("/v1/datasets/ds_none/semantic-model/draft"), 404)
