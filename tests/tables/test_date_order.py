"""Dates that can be read both ways follow the signs in the rest of the table."""

import pytest
from tests.tables.files import read


def dated(*cells, header="Date"):
    return f"{header},Amount\n" + "".join(f"{cell},{n + 3}\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (dated("01/02/2024", "05/03/2024", header="Date (DD/MM/YYYY)"), "2024-02-01"),
        (dated("01/02/2024", "05/03/2024", header="Date (mm/dd/yy)"), "2024-01-02"),
        (dated("Thu 01/02/2024", "Tue 05/03/2024"), "2024-02-01"),
        (dated("01/02/2024", "01/03/2024", header="Month"), "2024-02-01"),
        (dated("01/11/2023", "01/12/2023", "01/01/2024"), "2023-11-01"),
        (dated("01/04/2024", "01/07/2024", "01/10/2024"), "2024-04-01"),
        (dated(*(f"01/{month:02}/2024" for month in range(12, 0, -1))), "2024-12-01"),
        (dated(*(f"{day:02}/03/2024" for day in (4, 5, 6, 7, 8, 11, 12))), "2024-03-04"),
        (dated("09/01/2024", "03/02/2024", "11/02/2024", "02/03/2024", "07/04/2024"), "2024-01-09"),
        (dated("01/09/2024", "02/03/2024", "02/11/2024", "03/02/2024", "04/07/2024"), "2024-01-09"),
        ("Date,Due\n01/02/2024,25/06/2024\n05/03/2024,26/09/2024\n", "2024-02-01"),
        ("Date,Due\n01/02/2024,06/25/2024\n05/03/2024,09/26/2024\n", "2024-01-02"),
        ("Date,Logged\n01/02/2024,2024-02-03\n05/09/2024,2024-09-06\n", "2024-02-01"),
        ("Date,Day,Amount\n01/02/2024,Thursday,1\n05/03/2024,Tuesday,2\n", "2024-02-01"),
        ("Date,Month,Amount\n01/02/2024,Feb,1\n05/03/2024,Mar,2\n", "2024-02-01"),
        ("Date,Month,Amount\n01/02/2024,2,1\n05/03/2024,3,2\n", "2024-02-01"),
        ("Date,Qtr,Amount\n01/08/2024,Q3,1\n05/03/2024,Q1,2\n", "2024-08-01"),
        ("Date;Amount\n01/02/2024;1,50\n05/03/2024;2,25\n", "2024-02-01"),
        ("Date,Amount\n01/09/2025,£5\n01/10/2025,£6\n01/11/2025,£7\n", "2025-09-01"),
    ],
)
def test_a_sign_in_the_table_settles_the_order(tmp_path, text, first):
    seen = read(tmp_path, text)
    assert seen.rows[0][0] == first
    assert "since" in seen.notes["date_order_inferred"].message
    assert not any(note.affects_answers for note in seen.notes.values())


@pytest.mark.parametrize(
    "text",
    [
        dated("01/01/2024", "01/02/2024", "01/03/2024"),
        dated(*(f"05/{month:02}/2024" for month in range(1, 10))),
        dated("01/02/2024", "01/05/2024", "01/09/2024"),
        dated("09/01/2024", "03/02/2024", "02/03/2024"),
        "Date;Amount\n01/02/2024;1.50\n05/03/2024;2.25\n",
        "Date,Amount\n01/02/2024,£5\n05/03/2024,£6\n",
        "Date,Birth Month\n01/02/2024,June\n05/03/2024,March\n",
    ],
)
def test_a_weak_sign_leaves_it_a_guess(tmp_path, text):
    assert read(tmp_path, text).notes["date_order_assumed"].other_reading


def test_a_column_that_shows_nothing_follows_one_that_does(tmp_path):
    seen = read(tmp_path, "Month,Paid\n01/02/2024,05/08/2024\n01/03/2024,05/08/2024\n")
    assert seen.rows[0] == ["2024-02-01", "2024-08-05"] and "date_order_assumed" not in seen.notes
