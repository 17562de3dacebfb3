"""What comes out of each kind of database, and what cannot be done to it."""

import sqlite3
from contextlib import closing
from decimal import Decimal

import duckdb
import pytest

from tabletrace.sources.dialects.dialect import OWN_TABLES
from tabletrace.store.schema import metadata
from tabletrace.tables.errors import TableError
from tabletrace.tables.options import Limits
from tabletrace.tables.rows import read_rows

DIGITS = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10))


def counting(digits):
    """A query of 10 ** digits rows, which a server gives as it goes."""
    number = " + ".join(f"t{place}.d * {10**place}" for place in range(digits))
    return f"SELECT {number} AS n FROM " + " CROSS JOIN ".join(f"({DIGITS}) AS t{place}" for place in range(digits))


def columns(table):
    """For each column, its type and then its cells."""
    rows = read_rows(table, 0, 100)
    return {column.name: [column.type, *(row[place] for row in rows)] for place, column in enumerate(table.columns)}


def notes(table):
    return {note.code for note in table.schema.notes}


def refusal(source, folder, **what):
    with pytest.raises(TableError) as caught:
        source.read(folder, **what)
    return caught.value


def test_a_table_keeps_its_types_and_every_row(source, tmp_path):
    source.run(
        "CREATE TABLE ledger (id INTEGER PRIMARY KEY, label VARCHAR(20), code VARCHAR(9), amount DECIMAL(10,3), "
        "paid BOOLEAN, day DATE, never DECIMAL(5,2))",
        "INSERT INTO ledger VALUES (3, 'Total', '12', 3.234, NULL, NULL, NULL), "
        "(1, 'N/A', '34', 1.234, TRUE, '2024-02-01', NULL), (2, ' a,\"é\"\n☕', '56', 2, FALSE, '2024-12-31', NULL)",
    )

    assert columns(source.read(tmp_path, "LEDGER")) == {
        "id": ["integer", 1, 2, 3],
        "label": ["text", "N/A", 'a,"é"\n☕', "Total"],
        "code": ["text", "34", "56", "12"],
        "amount": ["decimal", 1.234, 2, 3.234],
        "paid": ["boolean", True, False, None],
        "day": ["date", "2024-02-01", "2024-12-31", None],
        "never": ["decimal", None, None, None],
    }


def test_an_empty_table_keeps_its_types(source, tmp_path):
    source.run("CREATE TABLE nobody (n INTEGER, amount DECIMAL(8,2), day DATE, paid BOOLEAN)")

    table = source.read(tmp_path, "nobody")

    assert columns(table) == {"n": ["integer"], "amount": ["decimal"], "day": ["date"], "paid": ["boolean"]}
    assert "no_rows" in notes(table)


@pytest.mark.parametrize("kind", ["postgresql", "mysql"])
def test_decimals_stay_exact(kind, request, tmp_path):
    source = request.getfixturevalue(kind)
    source.run(
        "CREATE TABLE wide (amount DECIMAL(34,10), huge DECIMAL(60,10))",
        f"INSERT INTO wide VALUES (123456789012345678901234.0000000001, {10**40}), (0.0000000002, 1)",
    )

    table = source.read(tmp_path, "wide")

    total = duckdb.sql(f"SELECT sum(c0) FROM read_parquet('{table.path}')").fetchall()[0][0]
    assert total == Decimal("123456789012345678901234.0000000003")
    assert [note.columns for note in table.schema.notes if note.code == "decimals_rounded"] == [["huge"]]


def test_postgresqls_own_types(postgresql, tmp_path):
    postgresql.set_zone("UTC")
    query = """
        SELECT timestamptz '2024-03-01 01:30+02' AS sent, date 'infinity' AS due, interval '-1 day -00:30:01.5' AS late,
            time '13:08' AS opens, (-1234.5)::numeric::money AS fee, 'ab'::char(5) AS padded, '\\x00'::bytea AS photo,
            '{1,2}'::int[] AS sizes, '{"a": 1}'::jsonb AS extra, 1e-30::float8 AS tiny, 'NaN'::numeric AS nan,
            '100%' AS share, 9223372036854775807 AS id, 2 AS id;
    """

    table = postgresql.read(tmp_path, query=query)

    assert columns(table) == {
        "sent": ["datetime", "2024-02-29T23:30:00"],
        "due": ["date", None],
        "late": ["duration", "-PT24H30M1.5S"],
        "opens": ["duration", "PT13H8M"],
        "fee": ["decimal", -1234.5],
        "padded": ["text", "ab"],
        "sizes": ["text", "{1,2}"],
        "extra": ["text", '{"a": 1}'],
        "tiny": ["decimal", 1e-30],
        "nan": ["decimal", None],
        "share": ["text", "100%"],
        "id": ["integer", "9223372036854775807"],
        "id 2": ["integer", 2],
    }
    assert notes(table) == {"times_in_source_zone", "odd_cells", "binary_columns_skipped", "columns_renamed"}


def test_mysqls_own_types(mysql, tmp_path):
    mysql.run(
        "SET sql_mode = ''",
        "CREATE TABLE `odd``% name` (sent TIMESTAMP, due DATE, late TIME, big BIGINT UNSIGNED, flag BIT(1), "
        "level TINYINT(1), size ENUM('S', 'L'), made YEAR, photo BLOB, extra JSON)",
        "INSERT INTO `odd``% name` VALUES ('2024-03-01 01:30', '0000-00-00', '-100:30:00', 18446744073709551615, 1, "
        "3, 'L', 2024, 'x', '[1]')",
    )

    assert columns(mysql.read(tmp_path, "odd`% name")) == {
        "sent": ["datetime", "2024-03-01T01:30:00"],
        "due": ["date", None],
        "late": ["duration", "-PT100H30M"],
        "big": ["decimal", "18446744073709551615"],
        "flag": ["boolean", True],
        "level": ["integer", 3],
        "size": ["text", "L"],
        "made": ["integer", 2024],
        "extra": ["text", "[1]"],
    }


def test_mysql_shortens_no_cell_without_a_word(mysql, tmp_path):
    mysql.run("CREATE TABLE floats (loose FLOAT, fixed FLOAT(9, 2))", "INSERT INTO floats VALUES (12345.67, 12345.67)")

    table = mysql.read(tmp_path, "floats")
    [[longest]] = read_rows(mysql.read(tmp_path, query="SELECT length(group_concat(repeat('x', 2000000)))"), 0, 1)

    assert columns(table) == {"loose": ["decimal", 12345.7], "fixed": ["decimal", 12345.67]}
    assert [note.columns for note in table.schema.notes if note.code == "decimals_rounded"] == [["loose"]]
    assert longest == 2_000_000


def test_a_sqlite_column_with_no_number_in_it_is_text_whatever_its_type(sqlite, tmp_path):
    sqlite.run("CREATE TABLE places (at POINT, code NUMERIC)", "INSERT INTO places VALUES ('(1, 2)', 'A7')")

    assert columns(sqlite.read(tmp_path, "places")) == {"at": ["text", "(1, 2)"], "code": ["text", "A7"]}


def test_sqlites_cells_settle_what_its_types_leave_open(sqlite, tmp_path):
    sqlite.run(
        'CREATE TABLE "odd"" name" (n INTEGER, half INTEGER, day TEXT, seen, epoch DATETIME, mixed)',
        """INSERT INTO "odd"" name" VALUES (1, 1, '2024-01-02', '2024-01-02T03:04:05Z', 1700000000, 1),
            ('lost', 2.5, NULL, '2024-01-03 00:00', 1700000001, 'a')""",
    )

    table = sqlite.read(tmp_path, 'odd" name')

    assert columns(table) == {
        "n": ["integer", 1, None],
        "half": ["decimal", 1, 2.5],
        "day": ["date", "2024-01-02", None],
        "seen": ["datetime", "2024-01-02T03:04:05", "2024-01-03T00:00:00"],
        "epoch": ["integer", 1700000000, 1700000001],
        "mixed": ["text", "1", "a"],
    }
    assert [note.columns for note in table.schema.notes if note.code == "odd_cells"] == [["n"]]


def test_a_binary_cell_does_not_drop_its_column(sqlite, tmp_path):
    sqlite.run(
        "CREATE TABLE scans (city TEXT, bytes TEXT, n INTEGER, photo BLOB, junk TEXT)",
        """INSERT INTO scans VALUES ('Oslo', CAST('é' AS BLOB), 1, x'ffd8', x'00'),
            (x'ff00', CAST('b' AS BLOB), x'00', CAST('GIF' AS BLOB), NULL),
            (CAST('Bern' AS BLOB), NULL, 3, '', NULL)""",
    )

    table = sqlite.read(tmp_path, "scans")
    queried = sqlite.read(tmp_path, query="SELECT city FROM scans WHERE rowid < 3")

    assert columns(table) == {
        "city": ["text", "Oslo", None, "Bern"],
        "bytes": ["text", "é", "b", None],
        "n": ["integer", 1, None, 3],
    }
    warned = [note.columns for note in table.schema.notes if note.affects_answers]
    assert warned == [["city"], ["n"]] and "'photo', 'junk'" in table.schema.notes[0].message
    assert columns(queried) == {"city": ["text", "Oslo", None]}


def test_many_rows_arrive_whole_and_in_order(source, tmp_path):
    table = source.read(tmp_path, query=f"-- all\n/* of them */ {counting(4)} ORDER BY n")

    assert [n for (n,) in read_rows(table, 0, 20_000)] == list(range(10_000))


@pytest.mark.parametrize(
    ("limit", "code"), [({"max_rows": 50}, "too_many_rows"), ({"max_bytes": 500}, "file_too_large")]
)
def test_a_limit_stops_a_result_that_could_never_be_held(source, tmp_path, limit, code):
    assert refusal(source, tmp_path, query=counting(12), upload=Limits(**limit)).code == code


def test_the_limits_on_columns_and_cells_hold(sqlite, tmp_path):
    assert refusal(sqlite, tmp_path, query="SELECT 1, 2", upload=Limits(max_columns=1)).code == "too_many_columns"
    assert (
        refusal(sqlite, tmp_path, query="SELECT 'abc'", upload=Limits(max_cell_characters=2)).code == "cell_too_large"
    )


def test_a_slow_query_is_cut_off(source, tmp_path):
    slow = {"postgresql": "SELECT pg_sleep(600)", "mysql": "SELECT sleep(600)"}
    query = slow.get(source.kind, f"SELECT sum(n) FROM ({counting(12)})")

    assert refusal(source, tmp_path, query=query, source_timeout_seconds=0.2).code == "source_too_slow"


def test_the_sources_own_words_explain_a_bad_query(source, tmp_path):
    error = refusal(source, tmp_path, query="SELECT * FROM no_such_table")

    assert (error.code, "no_such_table" in error.detail) == ("source_query_failed", True)
    assert refusal(source, tmp_path, table="x; DROP TABLE y").code == "source_table_missing"


def test_no_query_writes_even_for_the_databases_owner(source, tmp_path):
    source.run("CREATE TABLE kept (n INTEGER)", "INSERT INTO kept VALUES (1)")
    target = tmp_path / "written"
    queries = [
        "DELETE FROM kept",
        "SELECT 1; DELETE FROM kept",
        "SELECT 1; COMMIT; DELETE FROM kept; COMMIT",
        "WITH gone AS (DELETE FROM kept RETURNING n) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM kept RETURNING n",
    ]
    if source.kind == "postgresql":
        source.run(
            "CREATE SEQUENCE tickets",
            "CREATE FUNCTION wipe(int) RETURNS int LANGUAGE sql AS 'DELETE FROM kept RETURNING n'",
            "CREATE VIEW wiping AS SELECT wipe(1)",
        )
        queries += ["SELECT * FROM wiping", "SELECT * INTO copied FROM kept", f"COPY kept TO '{target}'"]
    elif source.kind == "mysql":
        source.run("CREATE FUNCTION wipe() RETURNS INT DETERMINISTIC BEGIN DELETE FROM kept; RETURN 1; END")
        queries += ["SELECT wipe()", "SET STATEMENT tx_read_only = 0 FOR SELECT wipe()"]
    else:
        queries += [f"VACUUM INTO '{target}'", f"ATTACH '{target}' AS other", "PRAGMA query_only = OFF"]

    for query in queries:
        assert refusal(source, tmp_path, query=query).code in ("query_refused", "source_query_failed"), query

    assert source.run("SELECT n FROM kept") == [(1,)]
    assert not target.exists()


@pytest.mark.parametrize(
    ("kind", "query"),
    [
        ("postgresql", "SELECT set_config('transaction_read_only', NULL, true)"),
        ("postgresql", "SELECT lo_export(0, '{file}')"),
        ("postgresql", "SELECT pg_catalog . \"pg_read_file\" /* */ ('{file}')"),
        ("postgresql", "SELECT PG_READ_FILE -- \n ('{file}')"),
        ("postgresql", "SELECT ('{file}'::text).pg_read_file"),
        ("postgresql", "SELECT U&\"pg\\005fread_file\"('{file}')"),
        ("postgresql", "SELECT query_to_xml('SELECT ' || '1', true, true, '')"),
        ("mysql", "SELECT 1 INTO OUTFILE '{file}'"),
        ("mysql", "SELECT 1 INTO/**/DUMPFILE '{file}'"),
        ("mysql", "SELECT Load_File('{file}')"),
        ("mysql", "/*!50000 SET STATEMENT tx_read_only = 0 FOR */ SELECT 1"),
    ],
)
def test_what_a_read_only_transaction_would_allow_is_refused_unrun(kind, query, request, tmp_path):
    query = query.format(file=tmp_path / "file")

    assert refusal(request.getfixturevalue(kind), tmp_path, query=query).code == "query_refused"


def test_a_name_that_is_only_like_a_functions_is_no_call(postgresql, tmp_path):
    query = "SELECT t.system, 'nextval' AS setval, random() < 2 AS sure FROM (SELECT 1 AS system) AS t"

    assert read_rows(postgresql.read(tmp_path, query=query), 0, 1) == [[1, "nextval", True]]


def test_a_sqlite_file_that_is_being_written_can_be_read(sqlite, tmp_path):
    with closing(sqlite3.connect(sqlite.url.removeprefix("sqlite:///"))) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; CREATE TABLE live (n); INSERT INTO live VALUES (1)")
        writer.execute("INSERT INTO live VALUES (2)")

        assert columns(sqlite.read(tmp_path, "live")) == {"n": ["integer", 1]}


def test_the_tables_that_mark_the_services_own_database_are_in_it():
    assert set(OWN_TABLES) <= set(metadata.tables)
