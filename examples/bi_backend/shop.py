"""Stands in for a company's own database: puts the example tables in a schema `coffee` of a PostgreSQL database."""

import sys
from pathlib import Path

import psycopg

_FILES = Path(__file__).parents[1]
_TABLES = """
    CREATE SCHEMA coffee;
    CREATE TABLE coffee.customers (
        customer_id text PRIMARY KEY, customer text, segment text, city text, country text, customer_since date);
    CREATE TABLE coffee.products (
        product_id text PRIMARY KEY, product text, category text, list_price numeric(8, 2), unit_cost numeric(8, 2));
    CREATE TABLE coffee.orders (
        order_id integer PRIMARY KEY, order_date date,
        customer_id text REFERENCES coffee.customers, product_id text REFERENCES coffee.products,
        ship_country text, channel text, quantity integer,
        unit_price numeric(8, 2), revenue numeric(10, 2), freight numeric(8, 2), status text);
"""


def create(url: str) -> None:
    """Fails, and changes nothing, if the database has such a schema already."""
    with psycopg.connect(url) as database:
        database.execute(_TABLES)
        for table in ("customers", "products", "orders"):
            with database.cursor().copy(f"COPY coffee.{table} FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write((_FILES / f"{table}.csv").read_bytes())


def take_an_order(url: str) -> None:
    with psycopg.connect(url) as database:
        database.execute(
            "INSERT INTO coffee.orders SELECT max(order_id) + 1, max(order_date), 'C101', 'P11', 'Germany', 'Web', "
            "100, 18.50, 1850.00, 40.00, 'Delivered' FROM coffee.orders"
        )


if __name__ == "__main__":
    create(sys.argv[1])
