"""Text that a database takes for equal joins, matches and groups here as it does there."""

import random

import pytest
from tests.app.running import serving
from tests.sources.asking import answer, imported

from tabletrace.tables.database import light_connection, literal

# By database: the type of the parent's key, that of the child's, and three spellings of the key AbC-é1.
KEYS = {
    "postgresql": ("citext", "citext", ["AbC-é1", "abc-é1", "aBC-é1"]),
    "mysql": ("VARCHAR(9) COLLATE utf8mb4_general_ci",) * 2 + (["AbC-é1", "abc-E1 ", "aBC-É1"],),
    "sqlite": ("TEXT COLLATE NOCASE", "TEXT", ["AbC-é1", "abc-é1", "aBC-é1"]),
}
TOTAL = {"operator": "group", "aggregates": [{"name": "total", "expression": "sum(amount)"}]}


@pytest.fixture(scope="module")
def service(source, tmp_path_factory):
    parent, child, (first, second, third) = KEYS[source.kind]
    source.run(
        "CREATE EXTENSION IF NOT EXISTS citext" if source.kind == "postgresql" else "SELECT 1",
        f"CREATE TABLE customers (code {parent} PRIMARY KEY, city VARCHAR(9))",
        f"CREATE TABLE orders (id INT PRIMARY KEY, customer_code {child}, amount INT, "
        "FOREIGN KEY (customer_code) REFERENCES customers (code))",
        f"INSERT INTO customers VALUES ('{first}', 'Oslo'), ('XyZ-2', 'Bern'), ('QrS-3', 'Rome')",
        f"INSERT INTO orders VALUES (1, '{first}', 10), (2, '{second}', 5), (3, '{third}', 15), (4, 'xyz-2', 20)",
    )
    with serving(tmp_path_factory.mktemp("data"), **source.allowed) as client:
        yield client


@pytest.fixture(params=["catalogue", "inferred", "declared"])
def tables(request, service, source):
    orders, customers = (
        imported(service, source, table=name)
        if request.param == "catalogue"
        else imported(service, source, query=f"SELECT * FROM {name}; -- all", name=name)
        for name in ("orders", "customers")
    )
    if request.param == "declared":
        keys = [{"column": "customer_code", "table": customers, "references": "code"}]
        assert service.patch(f"/v1/tables/{orders}", json={"keys": keys}).status_code == 200
    return orders, customers


def test_keys_join_as_in_the_source(service, tables):
    assert answer(service, "What is the total amount of orders from customers in Oslo?", *tables) == [30]
    assert answer(service, "Which customers have no orders?", *tables) in (["QrS-3"], ["Rome"])
    on = [{"left": "customer_code", "right": "code"}]
    join = {"operator": "join", "source": "orders", "right": "customers", "on": on}
    plan = {"steps": [join, {"operator": "filter", "condition": "city = 'Oslo'"}, TOTAL]}
    assert answer(service, "How much?", *tables, plan=plan) == [30]


def test_equal_cells_are_one_value(service, source):
    parent, _, spellings = KEYS[source.kind]
    rows = ", ".join(f"('{code}', 10)" for code in [*spellings, "XyZ-2"])
    source.run(f"CREATE TABLE uses (voucher_code {parent}, amount INT)", f"INSERT INTO uses VALUES {rows}")
    table = imported(service, source, table="uses")
    plan = {"steps": [{"operator": "filter", "condition": "voucher_code IN ('ABC-é1')"}, TOTAL]}

    result = service.run(table, plan=plan)["result"]

    assert (result["values"], result["warnings"]) == ([30], [])
    plan["steps"][0]["condition"] = "voucher_code = 'XÿZ-2'"
    assert service.run(table, plan=plan)["result"]["outcome"] == "unanswerable"
    assert answer(service, "How many different voucher codes are there?", table) == [2]
    assert answer(service, "What is the total amount for voucher code abc-é1?", table) == [30]


@pytest.mark.parametrize(
    ("kind", "type"),
    [
        *(
            ("mysql", f"VARCHAR(9) COLLATE utf8mb4_{name}")
            for name in ("general_ci", "unicode_ci", "turkish_ci", "bin")
        ),
        ("mysql", "VARCHAR(9) CHARACTER SET latin1"),
        ("postgresql", "text COLLATE blind"),
        ("postgresql", "text COLLATE unpunctuated"),
        ("postgresql", "text"),
        ("sqlite", "TEXT COLLATE NOCASE"),
        ("sqlite", "TEXT"),
    ],
)
def test_cells_have_one_key_just_where_the_source_takes_them_for_equal(request, tmp_path, kind, type):
    source, draw = request.getfixturevalue(kind), random.Random(0)
    letters = "aAåÅäeEéÉsSßiIyü" + ("" if "latin1" in type else "ıİиИйЙёе")
    words = sorted(
        {
            *letters,
            "ss",
            "aa",
            "a-a",
            "a.A",
            "a a",
            "a+a",
            "a'a",
            *("".join(draw.choices(letters, k=2)) for _ in range(300)),
        }
    )
    if kind == "postgresql":
        blind = "provider = icu, locale = 'und-u-ks-level1', deterministic = false"
        source.run(f"CREATE COLLATION IF NOT EXISTS blind ({blind})")
        source.run(
            f"CREATE COLLATION IF NOT EXISTS unpunctuated ({blind.replace('ks-level1', 'ka-shifted-ks-level2')})"
        )
    source.run(
        "DROP TABLE IF EXISTS words",
        f"CREATE TABLE words (n INT PRIMARY KEY, word {type})",
        f"INSERT INTO words VALUES {', '.join(f'({n}, {literal(word)})' for n, word in enumerate(words))}",
    )
    firsts = "SELECT min(n) OVER (PARTITION BY {}) FROM {} ORDER BY n".format

    table = source.read(tmp_path, "words")

    collation = table.columns[1].collation
    with light_connection() as connection:
        rows = f"(SELECT c0 AS n, c1 FROM read_parquet({literal(table.path)}))"
        ours = connection.execute(firsts(collation.key_sql("c1") if collation else "c1", rows)).fetchall()
    assert ours == source.run(firsts("word", "words"))
    keys = [collation.key(word) if collation else word for word in words]
    assert [(keys.index(key),) for key in keys] == ours
    assert (collation is None) == (type.lower() == "text" or type.endswith("bin"))


def test_keys_that_the_parent_tells_apart_stay_apart(sqlite, tmp_path):
    sqlite.run(
        "CREATE TABLE links (slug TEXT PRIMARY KEY, site TEXT)",
        "CREATE TABLE clicks (slug TEXT COLLATE NOCASE REFERENCES links (slug), amount INT)",
        "INSERT INTO links VALUES ('aB', 'Shop'), ('Ab', 'Blog')",
        "INSERT INTO clicks VALUES ('aB', 1), ('aB', 2), ('Ab', 40)",
    )
    join = {"operator": "join", "source": "clicks", "right": "links", "on": [{"left": "slug", "right": "slug"}]}
    plan = {"steps": [join, {"operator": "filter", "condition": "site = 'Blog'"}, TOTAL]}
    with serving(tmp_path, **sqlite.allowed) as service:
        tables = [imported(service, sqlite, table=name) for name in ("clicks", "links")]

        assert answer(service, "How much?", *tables, plan=plan) == [40]
        assert answer(service, "What is the total amount for the site Blog?", *tables) == [40]


def test_a_refresh_that_changes_only_the_collation_changes_the_content(sqlite, tmp_path):
    plain, blind = (sqlite.read(tmp_path, query=f"SELECT 'a' {how} AS code") for how in ("", "COLLATE NOCASE"))

    assert plain.content_hash != blind.content_hash
