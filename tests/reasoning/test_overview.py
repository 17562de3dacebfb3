"""What the prompt says of the tables."""

import pytest
from tests.scripted_model import decline, plan, step

DECLINE = plan(decline("everything"))


@pytest.fixture
def prompt(ask):
    return lambda question, tables: ask(question, [DECLINE], tables=tables, effort="fast")[1][0].messages[1]["content"]


def test_exact_cells_come_first_and_stop_words_match_nothing(prompt, make_table):
    titles = ["How Many More Times", "Many Rivers", "Jazz Hands", "Tracks of Tears", *(f"Song {n}" for n in range(70))]
    tracks = make_table("tracks", ["title", "genre_id"], [[title, n % 2 + 1] for n, title in enumerate(titles)])
    genres = make_table("genres", ["genre_id", "genre"], [[1, "Jazz"], [2, "Rock"]])
    cells = prompt("How many Jazz tracks", [tracks, genres]).partition("words of the question:\n")[2]
    assert cells.startswith("`genre` = 'Jazz' (1 row of genres)\n</data>")


def test_a_blank_is_shown_as_a_blank_however_it_was_written(prompt, make_table):
    table = make_table("staff", ["name", "team", "age"], [["Ada", "N/A", 30], ["Bo", "Ops", "n/a"], ["Cy", "Ops", 41]])
    text = prompt("who has no team", [table])
    assert '"team": [None, "Ops", "Ops"]' in text and '"age": [30, None, 41]' in text


@pytest.fixture(scope="module")
def warehouse(make_table):
    def named(name, *columns):
        return make_table(name, [f"{name}_id", *columns], [[n, *(f"{c} {n}" for c in columns)] for n in range(1, 4)])

    lookups = [named(name, f"{name}_note") for name in ("alpha", "bravo", "delta", "gamma", "sigma", "omega")]
    orders = make_table("orders", ["order_id", "store_id", "freight"], [[n, n % 3 + 1, n] for n in range(1, 10)])
    stores = make_table("store", ["store_id", "town_id"], [[n, n] for n in range(1, 4)])
    return [*lookups, orders, stores, named("town", "climate")]


def test_of_many_tables_those_that_matter_are_described_with_their_keys_and_grain(prompt, warehouse):
    text = prompt("freight by climate", warehouse)
    assert all(f'Table "{name}", ' in text for name in ("orders", "store", "town"))
    assert "One row for each `order_id`.\n`store_id` refers to `store_id` of `store` (many to one)." in text
    assert 'Table "omega": omega_id, omega_note' in text and "omega_note 1" not in text


def test_the_model_may_ask_to_see_more(ask, warehouse):
    script = [plan(step("describe", names=["omega", "sigma_note"])), DECLINE]
    _, (first, second) = ask("freight by climate", script, tables=warehouse, effort="fast")
    assert '"describe"' in first.text
    assert all(cell in second.messages[-1]["content"] for cell in ("omega_note 1", "sigma_note 1"))
