import pytest

from tabletrace.plans.steps import Aggregate, Derive, Filter, Group, Order, Plan, Rank
from tabletrace.question import Question
from tabletrace.reasoning.coverage import coverage, missing_names
from tabletrace.reasoning.subject import Subject


def figure(expression, *keys):
    return Group(keys=list(keys), aggregates=[Aggregate(name="t", expression=expression)])


def top(descending):
    return Rank(by=[Order(expression="t", descending=descending)], limit=1)


@pytest.mark.parametrize(
    ("question", "steps", "uncovered"),
    [
        ("total amount in the North in 2025", [Filter(condition="region = 'North'")], ("amount", "2025", "total")),
        ("average amount of deals", [figure("sum(amount)")], ("average",)),
        ("which rep has the highest amount", [figure("sum(amount)", "rep"), top(True)], ()),
        ("which rep has the highest amount", [figure("sum(amount)", "product"), top(False)], ("rep", "highest")),
        ("total sales in March", [Filter(condition="month(closed) = 3"), figure("sum(amount)")], ()),
        ("total tax", [Derive(name="tax", expression="amount"), figure("sum(tax)")], ("tax",)),
    ],
)
def test_the_words_that_a_plan_has_yet_to_cover(deals, question, steps, uncovered):
    assert coverage(Subject(Question(question), [deals], Plan(steps=steps), [], ["North"])).uncovered == uncovered


@pytest.mark.parametrize(
    ("question", "missing"),
    [
        ("amount of the rep named Ada, ranked, as a running total", []),
        ("what amount does each rep account for, company-wide", []),
        ("amount on the lines of each seller (rep), including contractors", []),
        ("amount bill for all branches together", []),
        ("amount of each branch", ["branch"]),
        ("rating and amount tax", ["rating", "tax"]),
    ],
)
def test_a_word_is_missing_only_where_it_could_name_a_column(deals, question, missing):
    assert missing_names(Question(question), [deals], []) == missing


def test_a_bare_name_may_be_that_of_a_company(make_table):
    listed = make_table("listed", ["Name", "Price"], [["Acme", 1], ["Bolt", 2]])
    assert missing_names(Question("price and tax of the companies"), [listed], []) == ["tax"]


def test_an_assumption_accounts_only_for_a_word_that_no_column_has(deals):
    subject = Subject(
        Question("tax by region"), [deals], Plan(steps=[figure("sum(amount)")]), [], assumptions=["Tax by region."]
    )
    assert coverage(subject).uncovered == ("region",)


def test_a_bare_name_covers_the_words_in_it(make_table):
    staff = make_table("staff", ["MonthlyIncome"], [[1], [2]])
    assert not coverage(Subject(Question("income"), [staff], Plan(steps=[figure("avg(MonthlyIncome)")]), [])).uncovered


def test_a_word_for_a_column_is_missing_unless_a_column_may_stand_for_it(deals):
    assert missing_names(Question("sales and tax that Ada closed"), [deals], ["Ada"]) == ["tax"]
