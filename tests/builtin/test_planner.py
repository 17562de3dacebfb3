"""The planner with its shipped weights, through the whole answering path."""

import asyncio
from dataclasses import replace

import duckdb
import pytest
from tests.builtin.shop import TODAY, tidy
from tests.in_memory import table_from_rows

from tabletrace.answering import Answerer
from tabletrace.options import Options
from tabletrace.question import Question
from tabletrace.tables.definitions import Definitions
from tabletrace.tables.reading import read_tables


@pytest.fixture(scope="module")
def ask(engine):
    answerer = Answerer(engine=engine)

    def ask(text, *tables, task="answer", **options):
        answer = asyncio.run(answerer.answer(Question(text, task, TODAY), tables, Options(**options)))
        assert answer.error is None
        return answer.result

    return ask


def defined(table, **definitions):
    return replace(table, definitions=Definitions(**definitions))


def test_a_plain_question_gets_a_confident_answer_with_no_remarks(ask, shop):
    result = ask("What is the total freight in the North region?", shop["orders"])
    assert (result.values, result.assumptions, result.warnings) == ([42.5], [], [])
    assert result.confidence >= 0.8


def test_a_comparison_is_summed_up_with_both_of_its_sides(ask, shop):
    result = ask("Which has more orders, North or South?", shop["orders"], min_confidence=0)
    assert result.values == ["tie"]
    assert "Region is North" in result.answer
    assert "Region is South), South if it is less" in result.answer


def test_a_month_in_words_names_a_header_in_digits(ask, tmp_path):
    rows = [["Ash", 10, 20, 30], ["Elm", 1, 25, 3]]
    table = table_from_rows("visits", ["club", "2025-01", "2025-02", "2025-03"], rows, tmp_path)
    assert ask("total visits in February 2025", table).values == [45]


def test_small_talk_gets_no_number(ask, shop):
    assert ask("hello", shop["orders"]).outcome == "unanswerable"


def test_a_claim_is_true_or_false(ask, shop):
    assert ask("The Wool Rug is in the Textiles category", shop["products"], task="verify").values == [True]
    assert ask("The Wool Rug is in the Lighting category", shop["products"], task="verify").values == [False]


@pytest.mark.parametrize(
    ("table", "text", "lacking"),
    [
        ("orders", "What is the total freight in the Midlands region?", "Midlands"),
        ("orders", "average customer satisfaction by region", "satisfaction"),
        ("orders", "freight on order 999", "999"),
        ("customers", "How many customers are in Austria?", "Austria"),
        ("products", "What is the list price of the Glass Vase?", "Glass Vase"),
    ],
)
def test_what_the_table_lacks_is_named_and_not_guessed(ask, shop, table, text, lacking):
    result = ask(text, shop[table])
    assert (result.outcome, result.values) == ("unanswerable", [])
    assert lacking in result.answer


def test_a_count_over_an_empty_period_is_zero_with_a_warning(ask, shop):
    result = ask("How many orders were placed in 2019?", shop["orders"])
    assert result.values == [0]
    assert result.warnings


def test_a_relative_date_and_the_date_column_are_stated(ask, shop):
    result = ask("total freight last month", shop["orders"])
    assert result.values == [31.5]
    assert any("2024-03-01 to 2024-03-31" in text for text in result.assumptions)
    assert any("orderDate" in text for text in result.assumptions)


def test_a_corrected_spelling_is_stated(ask, shop):
    result = ask("total stock of Furnitrue", shop["products"])
    assert result.values == [14]
    assert any("Furnitrue" in text and "Furniture" in text for text in result.assumptions)


def test_a_number_that_the_plan_leaves_out_is_named_and_costs_confidence(ask, shop):
    result = ask("How many customers are in Canada as of 2021?", shop["customers"])
    assert "2021" in " ".join([*result.warnings, result.answer])
    assert result.outcome != "answered" or result.confidence <= 0.6


def test_a_doubtful_answer_is_ambiguous_below_the_least_confidence(ask, shop):
    result = ask("freight North", shop["orders"], min_confidence=0.995)
    assert (result.outcome, result.values) == ("ambiguous", [])
    assert all(alternative.plan.steps for alternative in result.alternatives)
    assert result.alternatives


def test_the_same_question_gets_the_same_answer_from_a_new_planner(ask, shop):
    text, tables = "best channel in 2024", [shop["orders"]]
    again = asyncio.run(Answerer().answer(Question(text, today=TODAY), tables, Options())).result
    assert again == ask(text, *tables)


def test_a_join_counts_no_order_twice(ask, shop):
    tables = [shop[name] for name in ("orders", "lines", "products", "customers")]
    assert ask("total freight of orders that contain Furniture products", *tables).values == [82.5]


def test_a_question_past_the_word_limit_is_refused_with_the_limit(ask, shop):
    result = ask("total freight " + "please " * 70, shop["orders"])
    assert result.outcome == "unanswerable"
    assert "62 words" in result.answer


def test_quotes_in_cells_and_headers_stay_text(ask, tmp_path):
    rows = [["O'Neil; DROP TABLE t", 3], ["{a} \\ %", 4], ["Plain", 5]]
    table = table_from_rows("t", ['Shop "name"', "Sales {0}"], rows, tmp_path)
    assert ask("sales of O'Neil; DROP TABLE t", table).values == [3]
    assert ask("which shop has the lowest sales", table).values == ["O'Neil; DROP TABLE t"]


def test_a_time_is_compared_in_the_columns_unit_and_given_in_the_questions(ask, tmp_path):
    rows = [["A1", 45, "0:45:00"], ["B2", 150, "2:30:00"], ["C3", 200, "3:20:00"]]
    table = table_from_rows("calls", ["Call", "Wait (minutes)", "Duration"], rows, tmp_path)
    assert ask("how many calls have a wait over 2 hours", table).values == [2]
    assert ask("how many calls have a duration over 160 minutes", table).values == [1]
    result = ask("total wait in hours", table)
    assert result.values == [pytest.approx(395 / 60)]
    assert result.assumptions == ["Converted Wait (minutes) to hours."]


def test_a_figure_in_another_currency_is_flagged(ask, tmp_path):
    table = table_from_rows("fees", ["Client", "Fee (USD)"], [["Ash", 45], ["Elm", 150]], tmp_path)
    result = ask("total fee in euros", table)
    assert "euros" in " ".join([result.answer, *result.warnings])
    assert result.outcome != "answered" or result.confidence <= 0.6


def test_a_table_with_no_rows_has_none_to_count(ask, tmp_path):
    table = table_from_rows("t", ["Shop", "Sales"], [], tmp_path)
    assert ask("how many rows are there", table).values == [0]
    assert ask("which shop has the highest sales", table).outcome == "unanswerable"


def test_a_total_row_is_left_out_of_sums_and_can_be_asked_about(ask, tmp_path):
    rows = [["Ash", 3], ["Elm", 4], ["Fir", 5], ["Grand Total", 12]]
    table = table_from_rows("t", ["Shop", "Sales"], rows, tmp_path)
    assert ask("sum of sales", table).values == [12]
    assert ask("which shop has the highest sales", table).values == ["Fir"]
    assert ask("sales in the Grand Total row", table).values == [12]


def test_columns_with_meaningless_headers_are_found_by_their_values(ask, tmp_path):
    rows = [["Ash", "open"], ["Elm", "closed"], ["Fir", "closed"], ["Oak", "open"], ["Yew", "closed"]]
    assert ask("how many are closed", table_from_rows("t", ["col_0", "col_1"], rows, tmp_path)).values == [3]


def test_a_table_too_large_to_hold_is_answered_from_all_its_rows(ask, tmp_path):
    duckdb.sql(
        "SELECT 'T' || (100000 + i) AS ticket, CASE WHEN i = 777 THEN 'Atoll' ELSE ['North', 'South'][i % 2 + 1] END"
        " AS zone, i % 50 AS hours FROM range(120000) t(i)"
    ).write_csv(str(tmp_path / "tickets.csv"))
    (table,) = read_tables(tmp_path / "tickets.csv", tmp_path)
    assert ask("how many tickets in the North zone", table).values == [60000]
    assert ask("total hours in the Atoll zone", table).values == [27]
    assert ask("hours of ticket T219993", table).values == [43]
    assert ask("hours of ticket T919993", table).outcome == "unanswerable"


class TestDefinitions:
    def test_a_synonym_names_a_column(self, ask, shop):
        table = defined(shop["orders"], columns={"Freight": {"synonyms": ["zorb"]}})
        assert ask("total zorb in the North", table).values == [42.5]
        assert (
            ask("total zorb in the North", shop["orders"]).confidence < ask("total zorb in the North", table).confidence
        )

    def test_a_description_points_at_a_column(self, ask, shop):
        table = defined(shop["products"], columns={"Reorder Level": {"description": "The replenishment threshold"}})
        assert ask("replenishment threshold for the Wool Rug", table).values == [2]

    def test_a_label_names_a_coded_value(self, ask, shop):
        table = defined(shop["orders"], columns={"customer_id": {"labels": {"C2": "Birch Foods"}}})
        assert ask("total freight for Birch Foods", table).values == [51.25]

    def test_a_measure_per_row_is_summed(self, ask, shop):
        table = defined(shop["products"], measures=[{"name": "tied capital", "expression": '"List Price" * Stock'}])
        assert ask("total tied capital for Lighting", table).values == [552]
        assert ask("which product has the highest tied capital", table).values == ["Wool Rug"]

    def test_a_measure_over_rows_is_used_as_it_is(self, ask, shop):
        table = defined(
            shop["products"], measures=[{"name": "cover", "expression": 'sum(Stock) / sum("Reorder Level")'}]
        )
        assert tidy(ask("cover by category", table).values) == ["Furniture", 1.56, "Lighting", 2.1, "Textiles", 4.5]

    def test_the_default_date_column_takes_periods(self, ask, shop):
        table = defined(shop["orders"], default_date_column="shipDate")
        assert ask("total freight in 2023", table).values == [10.5]

    def test_the_fiscal_year_starts_when_the_user_says(self, ask, shop):
        table = defined(shop["orders"], fiscal_year_start=2)
        assert ask("total freight in FY2024", table).values == [42.5]
        assert ask("total freight by fiscal year", table).values == [2024, 42.5, 2025, 67.5]

    def test_a_declared_key_joins_what_no_name_would(self, ask, tmp_path):
        staff = table_from_rows(
            "staff", ["Name", "Slot", "Salary"], [["A", 2, 10], ["B", 2, 20], ["C", 1, 40]], tmp_path
        )
        sites = table_from_rows("sites", ["Number", "City"], [[1, "Lyon"], [2, "Oslo"]], tmp_path)
        staff = defined(staff, keys=[{"column": "Slot", "table": "sites", "references": "Number"}])
        assert ask("total salary in Oslo", staff, sites).values == [30]
