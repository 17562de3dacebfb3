"""Imports, asks, saves, refreshes, exports, and serves two regional managers. The service is at TABLETRACE_URL."""

import argparse
from pathlib import Path

import shop
from dashboard import Dashboard

from tabletrace.client import Client

TILES = {
    "freight": "What is the total freight for orders to Germany?",
    "categories": "What is the total revenue by category?",
}
MANAGERS = {"north": ["Germany", "Netherlands", "Poland", "Sweden"], "south": ["France", "Italy", "Spain"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database_url", help="a PostgreSQL database in which to make the schema `coffee`")
    parser.add_argument("folder", type=Path, help="where to put the exports")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)

    shop.create(arguments.database_url)
    with Client() as client:
        dashboard = Dashboard(client, arguments.database_url, "coffee")
        for name, question in TILES.items():
            result = dashboard.add_tile(name, question)
            print(question, *result.explanation, result.answer, sep="\n  ")

        (country,) = dashboard.tiles["freight"].parameters
        print("With a parameter:", dashboard.show("freight", {country.name: "France"}).answer)

        shop.take_an_order(arguments.database_url)
        dashboard.refresh()
        print("After a new order:", dashboard.show("freight").answer)

        for suffix in ("csv", "xlsx", "parquet"):
            print("Exported", dashboard.export("categories", arguments.folder / f"categories.{suffix}"))

        for manager, countries in MANAGERS.items():
            with Client(key=dashboard.token_for(manager, countries)) as theirs:
                print(f"Tile for {manager}:", theirs.whole_table(dashboard.tiles["categories"]).rows)
                print(f"Question of {manager}:", theirs.ask(dashboard.dataset, "What is the total revenue?").answer)
                print(f"Markup for {manager}:", theirs.ask(dashboard.dataset, "What is the markup?").answer)


if __name__ == "__main__":
    main()
