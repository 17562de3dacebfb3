"""Words that could be read in another sense, or passed over. `None` stands for an answer that is withheld."""

import pytest
from tests.analytics import school
from tests.query.asking import table_of

from tabletrace.datasets.contents import Contents
from tabletrace.query.metrics.reading import read_model

ROWS = school.tables()
PAID = [each for each in ROWS["payments"] if not each["is_bounced"]]


@pytest.fixture(scope="module")
def contents(tmp_path_factory):
    folder = tmp_path_factory.mktemp("school")
    tables = [table_of(folder, name, [*each[0]], [[*row.values()] for row in each]) for name, each in ROWS.items()]
    return Contents("ds_school", 1, read_model(school.MODEL, tables).model, tables)


@pytest.fixture(scope="module")
def result(ask, contents):
    return lambda text: ask(text, contents)


@pytest.fixture(scope="module")
def reading(result):
    return lambda text: found.understood_as if (found := result(text)).outcome == "answered" else None


def test_a_name_of_the_model_is_no_cue(reading):
    assert reading("revenue on the night shift in May") == "Revenue where shift is Night in May 2025"


def test_our_own_verb_is_no_value_with_its_stem(reading):
    assert reading("how many pieces did we turn in May") == "Pieces made in May 2025"
    assert reading("pieces made in turning") == "Pieces made where workshop is Turning"


def test_an_event_is_no_class_with_its_stem(reading):
    assert reading("headcount that graduated") is None
    assert reading("graduate headcount") == "Headcount where level is Graduate"


def test_a_metric_that_only_its_description_names_is_a_guess(result):
    assert "It is a guess what “glazed” means" in result("how many were glazed in May").answer


def test_a_part_that_a_description_lists_is_no_name_for_the_whole(reading):
    assert reading("materials revenue in May") is None


def test_a_share_of_some_rows_is_not_the_metric_that_is_described_as_another(reading):
    assert reading("what percent of payment attempts were Private") == (
        "Payment attempts where basis is Private as a percentage of payment attempts"
    )


def test_many_small_guesses_are_withheld_though_each_alone_is_served(result):
    assert result("revenue that we brought in for May").outcome == "answered"
    text = "revenue that the team managed, handled, logged, booked and brought in for May"
    assert "several guesses" in result(text).answer


def test_an_entity_in_the_plural_is_not_a_class_of_it(reading):
    assert reading("top 2 tools by revenue") == "Top 2 tool name by revenue"
    assert reading("tool mix of revenue") == "Share of revenue by tool name"


def test_a_value_is_not_taken_apart(reading):
    assert reading("revenue by workshop for Fall 2025") == "Revenue by workshop where term name is Fall 2025"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("revenue in the Business workshop", "Revenue where workshop is Business"),
        ("need-based revenue", "Revenue where basis is Need-based grant"),
        ("revenue for 2024-25", "Revenue where academic year is 2024-25"),
        ("signups by year and level", "Signups by year and level"),
    ],
)
def test_small_words_that_are_typed_as_a_name_are_one(reading, text, expected):
    assert reading(text) == expected


@pytest.mark.parametrize(
    ("text", "term"),
    [("revenue this fall", "Fall 2025"), ("revenue last fall", "Fall 2024"), ("revenue last semester", "Spring 2025")],
)
def test_a_term_is_counted_from_today(reading, text, term):
    assert reading(text) == f"Revenue where term name is {term}"


@pytest.mark.parametrize(
    "text",
    [
        "revenue for this tool",
        "revenue from students who own their home",
        "Turning revenue in May and in Weaving in June",
        "revenue for January of each year",
    ],
)
def test_words_that_narrow_the_rows_are_not_passed_over(reading, text):
    assert reading(text) is None


def test_a_level_by_term_is_read_on_each_terms_own_date(result):
    assert result("headcount by term").values == ["Fall 2024", 20, "Fall 2025", 30, "Spring 2025", 45]
    assert result("headcount by academic year").values == ["2024-25", 45, "2025-26", 30]
    assert result("headcount growth from Fall 2024 to Fall 2025").values == [50]


def test_a_levels_peak_is_its_highest_total(result):
    assert result("peak headcount").values == [45]


def test_a_state_in_a_snapshot_is_that_of_the_last_date(result):
    assert result("how many students are barred").values == [6]


def test_a_final_state_is_dated_by_the_closing_date_that_its_rows_have(result):
    dismissed = [each for each in ROWS["students"] if each["standing"] == "Dismissed"]
    assert result("how many students were dismissed in 2025").values == [
        sum(each["closed_on"].year == 2025 for each in dismissed)
    ]


def test_those_that_there_are_or_that_left_are_not_those_that_joined(reading):
    assert reading("how many students did we have in March") is None
    assert reading("how many students left in March") == "Signups where closed on is in March 2025"


def test_entities_are_counted_and_not_their_rows(result):
    students = {each["student_id"] for each in ROWS["payments"] if each["basis"] != "Private"}
    assert result("how many students got a need-based grant").values == [len(students)]


def test_an_entity_is_not_the_metric_of_some_of_its_rows(result):
    fixed = [each for each in ROWS["repairs"] if each["fixed_on"] and each["fixed_on"].year == 2025]
    assert result("repairs fixed in 2025").values == [len(fixed)]


def test_a_measure_leaves_out_what_all_the_totals_beside_it_do(result):
    assert result("total late fees").values == [sum(each["late_fee"] for each in PAID)]


def test_the_value_of_counted_rows_is_their_amount(result):
    bounced = sum(each["amount"] for each in ROWS["payments"] if each["is_bounced"])
    assert result("dollar value of bounced payments").values == [bounced]


def test_the_growth_of_a_metric_of_growth_is_that_metric(reading):
    assert reading("revenue yoy growth for August") == "Revenue yoy in August 2025"


def test_a_target_is_not_held_against_another_metric(result):
    assert "The target is for signups" in result("revenue vs target in May").answer
    assert result("signups vs target in January").outcome == "answered"


def test_up_is_a_direction_unless_it_belongs_to_a_verb(reading):
    assert " minus " in reading("how much is revenue up on last year")
    assert reading("break revenue down by shift") == "Revenue by shift"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "what share of Weaving revenue came from each shift",
            "Share of revenue by shift where workshop is Weaving",
        ),
        (
            "Of the graduate headcount, what percentage barred?",
            "Headcount where is barred is true as a percentage of headcount where level is Graduate",
        ),
    ],
)
def test_what_precedes_the_asking_is_the_whole_of_a_share(reading, text, expected):
    assert reading(text) == expected


def test_listed_values_are_one_group_unless_set_against_each_other(reading):
    assert reading("revenue off Turning and Weaving") == "Revenue where workshop is Turning or Weaving"
    assert reading("Turning revenue vs the rest") == (
        "Revenue where workshop is Turning and revenue where workshop is not Turning"
    )


def test_not_doing_it_in_a_period_is_no_blank_date(reading):
    assert reading("how many paying students in 2024 but not paid in 2025") is None


def test_a_grain_is_of_the_date_that_its_clause_names(reading):
    assert reading("2025 revenue split by year the student joined") == "Revenue by joined on year in 2025"


@pytest.mark.parametrize("text", ["how many relocations have we had since January 2025", "relocations by month"])
def test_a_reason_for_leaving_is_not_dated_by_the_start(result, text):
    assert "may go by closed on" in result(text).answer


def test_a_metric_of_growth_is_not_compared_again(result):
    assert "already compares two periods" in result("month over month revenue yoy in October").answer


def weavers(month):
    paid = (each for each in ROWS["payments"] if (each["paid_on"].year, each["paid_on"].month) == (2025, month))
    return {each["student_id"] for each in paid if each["workshop"] == "Weaving"}


def test_both_periods_are_not_one_range(result):
    both = result("how many students were charged in Weaving in both September and October")
    assert both.values == [len(weavers(9) & weavers(10))]
    assert "in both periods" in result("how many payment attempts in both September and October").answer


def test_entities_before_a_verb_are_no_name_of_their_rows(result):
    assert result("how many students were charged in Weaving in 2025").values == [
        len(set().union(*map(weavers, range(1, 13))))
    ]


def test_a_share_of_the_whole_that_opens_the_question_is_no_growth(result):
    text = "Out of all the payment attempts in Turning, what percent ended up Weaving?"
    assert "No row has both values of workshop" in result(text).answer


def test_a_limit_of_time_is_no_number_of_places(reading):
    assert reading("What percent of 2025 leads Private within 3 months?") is None


def test_a_small_word_in_a_list_of_values_is_a_value(reading):
    assert reading("revenue in business and weaving") == "Revenue where workshop is Business or Weaving"
