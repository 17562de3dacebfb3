import pytest

from tabletrace.plans.steps import Aggregate, Derive, Filter, Group, Order, Plan, Rank, Select
from tabletrace.question import Question
from tabletrace.reasoning.checks import find_doubts
from tabletrace.reasoning.subject import Subject

TOTAL = Group(aggregates=[Aggregate(name="total", expression="sum(amount)")])


@pytest.fixture
def doubts(deals):
    def doubts(question, *steps, answer="total", cells=(), seen=""):
        plan = Plan(steps=[Filter(condition=step) if isinstance(step, str) else step for step in steps])
        return [
            doubt.message for doubt in find_doubts(Subject(Question(question), [deals], plan, [answer], cells, seen))
        ]

    return doubts


@pytest.mark.parametrize(
    ("question", "condition", "named"),
    [
        ("total for desk in the north", "region = 'North'", '"Desk"'),
        ("total in the north for Narnia", "region = 'North'", '"Narnia"'),
        ("total in the north over 100", "region = 'North'", "100"),
        ("total in the north in 2024", "region = 'North' AND year(closed) = 2025", "2024"),
        ("total in the north in June 2025", "region = 'North' AND year(closed) = 2025", '"June"'),
        ("total not in the north", "region = 'North'", '"not"'),
        ("total that isn't north", "region = 'North'", '"isn\'t"'),
        ("total of deals of more than $100", "amount = 100", '"more than"'),
        ("total of large deals", "amount > 137", "137"),
    ],
)
def test_what_the_plan_skipped_or_invented_is_named(doubts, question, condition, named):
    assert named in doubts(question, condition, TOTAL, cells=["North", "Desk"])[0]


@pytest.mark.parametrize(
    ("question", "condition"),
    [
        ("total for desks in the North", "region = 'North' AND has(product, 'desk')"),
        ("total for the United States", "region = 'USA'"),
        ("total over $1.5 million", "amount > 1500000"),
        ("total over 20k", "amount > 20000"),
        ("total over 1,200", "amount >= 1201"),
        ("total with a discount of 15%", "amount * 0.85 > 0"),
        ("total in March 2025", "closed >= '2025-03-01' AND closed < '2025-04-01'"),
        ("total in Q1 of the 1990s", "quarter(closed) = 1 AND year(closed) BETWEEN 1990 AND 1999"),
        ("total under 2:30", "seconds(amount) < 150"),
        ("total except the north", "region <> 'North'"),
        ("total that did not qualify", "rep = 'DNQ'"),
        ("total with a PE over 20", '"Price/Earnings" > 20'),
        ("total of deals other than 100", "amount <> 100"),
        ("total of at least 100", "amount >= 100"),
        ("total without a rep", "rep IS NULL"),
        ("total, whether or not it may be north", "region = 'North'"),
    ],
)
def test_a_plan_that_uses_the_question_in_other_words_is_not_doubted(doubts, question, condition):
    assert doubts(question, condition, TOTAL, cells=["North", "Desk"]) == []


def test_a_limit_uses_a_number(doubts):
    def top(limit):
        return Rank(by=[Order(expression="amount", descending=True)], limit=limit)

    assert doubts("top three reps", top(3)) == []
    assert doubts("top three reps", top(5)) == ["The question mentions three, which the plan does not use."]


def test_a_number_from_a_cell_that_was_shown_is_grounded(doubts):
    assert doubts("total of deals above Bo's", "amount > 150 AND rep <> 'Bo'", TOTAL, seen='"amount": [80, 150]') == []


def test_naming_a_column_after_a_value_does_not_use_it(doubts):
    named = Group(aggregates=[Aggregate(name="north total", expression="sum(amount)")])
    assert doubts("total in the north", named, Select(columns=["north total"]), cells=["North"])


@pytest.mark.parametrize(
    ("expression", "is_typed_in"),
    [("'Ada'", True), ("3 + 4", True), ("seed * 2", True), ("amount * 2", False), ("value(s1) > 0", False)],
)
def test_an_answer_that_was_typed_in_is_doubted(doubts, expression, is_typed_in):
    steps = [Derive(name="seed", expression="5"), Derive(name="it", expression=expression), Select(columns=["it"])]
    assert bool(doubts("what is it", *steps, answer="it")) == is_typed_in


def test_a_bare_column_is_doubted_unless_a_list_was_asked_for(doubts):
    assert doubts("list the reps", Select(columns=["rep"])) == []
    assert "only lists columns" in doubts("how many reps are there", Select(columns=["rep"]))[0]


def test_a_shortened_month_is_a_month(doubts):
    assert doubts("total in Feb 2025", "closed >= '2025-02-01'", TOTAL) == []
    assert '"February"' in doubts("total in Feb 2025", "year(closed) = 2025", TOTAL)[0]


def test_a_word_that_many_cells_share_names_none_of_them(doubts):
    towers = ["Globe Tower", "Lumber Tower", "Park Tower"]
    assert doubts("total for the tower in the north", "region = 'North'", TOTAL, cells=towers) == []
    assert doubts("total for the globe tower in the north", "region = 'North'", TOTAL, cells=towers) != []
