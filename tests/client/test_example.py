import ast
import csv
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import openpyxl
from tests.app.running import serving
from tests.sources.databases import Database

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_bi_backend_shows_what_postgresql_itself_computes(postgres_url, tmp_path):
    shop = Database("postgresql", postgres_url)
    with serving(tmp_path / "data", **shop.allowed) as service:
        environment = {**os.environ, "TABLETRACE_URL": str(service.base_url), "TABLETRACE_API_KEY": ""}
        command = [sys.executable, EXAMPLES / "bi_backend" / "main.py", postgres_url, tmp_path]
        ended = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stderr

    freight = dict(shop.run("SELECT ship_country, sum(freight) FROM coffee.orders GROUP BY 1"))
    lines = {line.partition(":")[0].strip(): line for line in ended.stdout.splitlines()}
    assert f"{freight['Germany'] - 40:,}" in ended.stdout
    assert f"{freight['France']:,}" in lines["With a parameter"]
    assert f"{freight['Germany']:,}" in lines["After a new order"]

    revenue = shop.run(
        "SELECT category, sum(revenue) FROM coffee.orders JOIN coffee.products USING (product_id) GROUP BY 1"
    )
    with (tmp_path / "categories.csv").open(encoding="utf-8-sig") as file:
        assert {name: Decimal(total) for name, total in list(csv.reader(file))[1:]} == dict(revenue)
    assert openpyxl.load_workbook(tmp_path / "categories.xlsx").active.max_row == len(revenue) + 1

    for manager, test in {"north": "NOT IN", "south": "IN"}.items():
        theirs = shop.run(
            "SELECT category, sum(revenue) FROM coffee.orders JOIN coffee.products USING (product_id) "
            f"JOIN coffee.customers USING (customer_id) WHERE country {test} ('France', 'Italy', 'Spain') GROUP BY 1"
        )
        tile = ast.literal_eval(lines[f"Tile for {manager}"].partition(": ")[2])
        assert dict(tile) == {name: float(total) for name, total in theirs}
        assert f"{sum(total for _, total in theirs):,}" in lines[f"Question of {manager}"]
        assert lines[f"Markup for {manager}"].endswith("it needs data that this token may not see.")
