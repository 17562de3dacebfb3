import pytest
from pydantic import ValidationError
from tests.in_memory import table_from_rows

from tabletrace.skills.corrections.learning import Feedback
from tabletrace.skills.corrections.target import Target


def close_to(values):
    return pytest.approx(values, abs=0.006)


def plan_of(condition, figure="sum(freight)", name="total"):
    group = {"operator": "group", "aggregates": [{"name": name, "expression": figure}]}
    return {"steps": [{"operator": "filter", "condition": condition}, group]}


@pytest.mark.parametrize(
    ("question", "selected", "where"),
    [
        ("What is the average cushion in {}?", "avg(unit_price - unit_cost)", "year(order_date) = {}"),
        ("What was the recognised freight in {}?", "sum(freight)", "year(invoice_date) = {}"),
        ("What was the par in {}?", "median(unit_cost)", "year(order_date) = {}"),
        ("What was the firm freight in {}?", "sum(freight) FILTER (status <> 'Cancelled')", "year(order_date) = {}"),
        ("Show drag by channel in {}", "channel, sum(units * freight)", "year(order_date) = {} GROUP BY 1 ORDER BY 1"),
        (
            "What percentage of the juice in {} came from Web?",
            "100 * sum(units * unit_cost) FILTER (channel = 'Web') / sum(units * unit_cost)",
            "year(order_date) = {}",
        ),
    ],
)
def test_the_search_finds_what_an_unknown_word_stands_for(office, truth, question, selected, where):
    assert office.tell(question.format(2023), expected=truth(selected, where.format(2023))).trusted
    assert office.ask(question.format(2022)).values == close_to(truth(selected, where.format(2022)))


@pytest.mark.parametrize(
    ("question", "selected", "where"),
    [
        ("How many redballs were there in March {}?", "count(*)", "expedited AND order_date::text LIKE '{}-03%'"),
        (
            "Which customer had the least drag in {}?",
            "customer",
            "year(order_date) = {} GROUP BY 1 ORDER BY sum(unit_cost) LIMIT 1",
        ),
    ],
)
def test_a_find_that_could_be_luck_serves_only_its_own_question_and_data(
    office, truth, later_orders, question, selected, where
):
    expected = truth(selected, where.format(2023))
    learned = office.tell(question.format(2023), office.ask("How many orders are there?"), expected=expected)
    assert (learned.found, learned.trusted) == (True, False)
    again = office.ask(question.format(2023))
    assert again.values == expected
    assert "by chance" in again.warnings[-1]
    assert not office.tell(question.format(2023), correct=True).trusted
    assert office.ask(question.format(2022)).confirmed_skill is None
    assert office.ask(question.format(2023), [later_orders]).confirmed_skill is None


def test_two_readings_that_agree_only_here_are_not_trusted(office, tmp_path):
    rows = [["Oslo", 1200.17, 1200.17], ["Oslo", 310.42, 310.42], ["Rome", 77.1, 91.3], ["Rome", 18.2, 44.9]]
    office.tables = [table_from_rows("deals", ["city", "quoted", "agreed"], rows, tmp_path)]
    learned = office.tell("What is the pot for Oslo?", office.ask("How many deals are there?"), expected=[1510.59])
    assert (learned.found, learned.trusted) == (True, False)
    assert "different things" in learned.detail


def test_a_filter_on_another_table_is_refilled(office, truth, tmp_path):
    rows = [["North", "Imani"], ["South", "Joris"], ["East", "Joris"], ["West", "Keiko"]]
    office.tables = [*office.tables, table_from_rows("regions", ["region", "manager"], rows, tmp_path)]
    figure = "sum(units * unit_price)"
    assert office.tell("What is the GMV for Imani?", expected=truth(figure, "region = 'North'")).trusted
    assert office.ask("What is the GMV for Joris?").values == close_to(truth(figure, "region IN ('South', 'East')"))


def test_a_table_that_the_planner_only_samples_is_searched_whole(office, truth, read_orders):
    office.tables = [large := read_orders(20_500)]
    for question, figure in (("wheels bill", "sum(freight)"), ("GMV", "sum(units * unit_price)")):
        assert office.tell(
            f"What is the {question} for East?", expected=truth(figure, "region = 'East'", large)
        ).trusted
        assert office.ask(f"What is the {question} for West?").values == close_to(
            truth(figure, "region = 'West'", large)
        )


def test_values_that_no_plan_gives_or_no_time_to_look_teach_no_plan(office, truth):
    assert not office.tell("Who is the top dog?", expected=["Nobody Known"]).found
    late = office.tell("What is the juice?", expected=truth("sum(units * unit_cost)", "true"), seconds=0)
    assert (late.found, "seconds allowed" in late.detail) == (False, True)
    assert all(skill.polarity == "failed" for skill in office.skills)


@pytest.mark.parametrize(
    ("asked", "condition", "sibling", "where"),
    [
        ("in 2023", "invoice_date >= '2023-01-01' AND invoice_date < '2024-01-01'", "in May 2022", "'2022-05%'"),
        ("in March 2023", "year(invoice_date) = 2023 AND month(invoice_date) = 3", "in May 2022", "'2022-05%'"),
        ("in March 2023", "year(invoice_date) = 2023 AND month(invoice_date) = 3", "in 2022", "'2022%'"),
        ("in March 2023", "year(invoice_date) = 2023 AND monthname(invoice_date) = 'March'", "in May 2022", None),
        ("in 2023", "year(invoice_date) = 2023 OR year(order_date) = 2022", "in 2024", None),
        ("for North", "region LIKE 'Nor%'", "for South", None),
        ("over 10", "units > 10 AND freight > 10", "over 20", None),
    ],
)
def test_a_supplied_plan_spreads_only_as_far_as_its_literals_are_understood(
    office, truth, asked, condition, sibling, where
):
    learned = office.tell(f"What is the drag {asked}?", plan=plan_of(condition))
    assert office.ask(f"What is the drag {asked}?").values == learned.values != []
    result = office.ask(f"What is the drag {sibling}?")
    assert bool(result.confirmed_skill) == bool(where)
    if where:
        assert result.values == close_to(truth("sum(freight)", f"invoice_date::text LIKE {where}"))


def test_a_sibling_keeps_the_order_of_a_comparison_and_no_stale_name(office, truth):
    gap = "sum(freight) FILTER (WHERE region = '{}') - sum(freight) FILTER (WHERE region = '{}')"
    office.tell("North drag minus South", plan=plan_of("true", gap.format("North", "South"), "North less South"))
    result = office.ask("West drag minus North")
    assert result.values == close_to(truth(gap.format("West", "North"), "true"))
    assert "South" not in result.table.columns[0].name


def test_a_supplied_plan_is_run_before_it_is_accepted(office):
    assert "no column 'fright'" in office.tell("What is the drag?", plan=plan_of("true", "sum(fright)")).refusal
    assert "gives no answer" in office.tell("What is the drag?", plan=plan_of("region = 'Mars'")).detail
    assert "not give the expected" in office.tell("What is the drag?", plan=plan_of("true"), expected=[1]).detail
    assert all(skill.polarity == "failed" for skill in office.skills)


def test_confirming_an_answer_serves_its_siblings_unless_it_is_a_yes_or_no(office):
    assert office.tell("What is the total freight in the North?", correct=True).trusted
    assert office.ask("What is the total freight in the East?").confirmed_skill
    assert not office.tell("Is any freight over 80?", correct=True).trusted
    assert office.ask("Is any freight over 85?").confirmed_skill is None


def test_expecting_the_values_that_were_given_teaches_nothing(office):
    assert office.tell("How many orders are there?", expected=[600]).drafts == []


@pytest.mark.parametrize(
    "body", [{"correct": True, "expected": [1]}, {"correct": False, "expected": []}, {"correct": "no"}, {}]
)
def test_feedback_that_makes_no_sense_is_refused(body):
    with pytest.raises(ValidationError):
        Feedback.model_validate(body)


@pytest.mark.parametrize(
    ("expected", "values", "matches"),
    [
        (["$1,234.50"], [1234.499], True),
        ([1234.5], [1234.56], False),
        ([5], [4.8], False),
        ([1235], [1234.6], True),
        (["007"], [7], False),
        ([1], [True], False),
        (["yes"], [True], True),
        (["a", 1, "b", 2], ["B", 2, "A", 1], True),
        (["a", 1, "b", 2], ["a", 2, "b", 1], False),
    ],
)
def test_expected_values_match_as_far_as_they_were_written(expected, values, matches):
    assert Target(expected).matches(values) == matches


@pytest.mark.parametrize("barcode", [4006381333931, 4006381333931234])
def test_a_long_whole_number_is_not_taken_for_its_neighbour(barcode):
    assert Target([barcode]).distance([barcode]) == 0 and not Target([barcode]).matches([barcode + 1])


@pytest.mark.parametrize(
    ("question", "expected"),
    [("How many stragglers are there in {}?", 43), ("What percentage of tickets in {} are stragglers?", 28.67)],
)
def test_the_search_counts_blanks(office, tmp_path, question, expected):
    rows = [[("Oslo", "Lyon")[n % 2], f"agent {n % 40}" if n % 7 > 1 else None] for n in range(300)]
    office.tables = [table_from_rows("tickets", ["city", "owner"], rows, tmp_path)]
    learned = office.tell(question.format("Oslo"), expected=[expected])
    assert learned.found and "IS NULL" in learned.plan.model_dump_json()


def test_each_end_of_a_range_takes_its_own_period(office, truth):
    plan = plan_of("invoice_date BETWEEN '2023-03-01' AND '2023-05-31' AND units > 3")
    office.tell("What is the drag between March 2023 and May 2023?", plan=plan)
    later = office.ask("What is the drag between July 2022 and February 2023?")
    where = "invoice_date BETWEEN '2022-07-01' AND '2023-02-28' AND units > 3"
    assert later.values == close_to(truth("sum(freight)", where))


def test_a_range_with_an_end_that_the_question_does_not_give_stays_as_it_is(office):
    office.tell("What is the drag in March 2023?", plan=plan_of("invoice_date BETWEEN '2023-03-01' AND '2023-04-15'"))
    assert office.ask("What is the drag in January 2023?").confirmed_skill is None


def test_a_word_is_not_taught_to_mean_what_other_words_of_the_question_name(office, tmp_path):
    rows = [[f"S{100 + at}", (at * 37 % 101 - 40) / 10] for at in range(150)]
    office.tables = [table_from_rows("listing", ["Symbol", "Earnings/Share"], rows, tmp_path)]
    losing = sum(earnings < 0 for _, earnings in rows)
    wrong = office.ask("how many rows")
    learned = office.tell("How many companies have negative EPS?", wrong, expected=[losing])
    assert learned.trusted
    assert learned.term is None
