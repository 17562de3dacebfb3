"""What a follow-up's result says of itself, what is refused, and plans that another planner wrote."""

import asyncio
import random

import pytest
from tests.follow_ups.conftest import tidy
from tests.in_memory import table_from_rows
from tests.scripted_model import ScriptedModel, step

from tabletrace.answering import Answerer
from tabletrace.follow_ups.planner import read_follow_up
from tabletrace.llm.client import ModelClient
from tabletrace.options import Options
from tabletrace.plans.steps import Plan
from tabletrace.question import Earlier, Proposal, Question


def group(expression, *keys, name="figure", **more):
    return {"operator": "group", "keys": keys, "aggregates": [{"name": name, "expression": expression}], **more}


def where(condition, **more):
    return {"operator": "filter", "condition": condition, **more}


def earlier(*steps, question="the earlier question", confidence=1.0):
    return Earlier(question=question, plan=Plan(steps=steps), confidence=confidence)


GERMANY = earlier(where("ship_country = 'Germany'"), group("sum(revenue)"), question="total revenue to Germany")


def test_the_result_states_the_full_question(ask):
    result = ask("and for France?", GERMANY)
    assert result.understood_as == "What is the total revenue where ship_country is France?"
    assert (result.confidence >= 0.8, result.calibrated, result.warnings) == (True, False, [])
    assert result.as_earlier("and for France?").question == result.understood_as


@pytest.mark.parametrize(("fragment", "read"), [("only since 3/4/2024", "4 March"), ("only freight over 1,80", "1.8")])
def test_an_unclear_date_or_number_is_stated_and_unsure(ask, fragment, read):
    result = ask(fragment, GERMANY)
    assert result.outcome == "ambiguous"
    assert any(note.startswith("Read") and read in note for note in result.warnings)


def test_a_whole_question_is_answered_as_if_it_came_first(ask):
    question = "How many orders were returned?"
    assert ask(question, GERMANY) == ask(question)


def test_a_whole_question_that_may_be_about_the_earlier_rows_offers_that_reading(ask, select):
    result = ask("What is the average freight?", GERMANY)
    assert tidy([result.values]) == tidy(select("avg(freight) from o"))
    assert tidy([result.alternatives[0].values]) == tidy(select("avg(freight) from o where ship_country = 'Germany'"))
    assert result.confidence < 0.8
    assert "new question" in result.assumptions[-1]


@pytest.mark.parametrize(
    ("fragment", "named"),
    [
        ("and for Japan?", '"Japan"'),
        ("what about narnia", '"narnia"'),
        ("by warehouse", '"warehouse"'),
        ("and the average weight?", '"weight"'),
        ("only urgent orders in 2024", '"urgent"'),
        ("France in 2024 for wholesale", '"wholesale"'),
        ("and for France and Japan?", '"Japan"'),
        ("and for Germany?", "changes nothing"),
        ("including returned orders", "changes nothing"),
        ("so that is more than France, right?", "cannot check a claim"),
        ("thanks", "changes nothing"),
        ("compared with 2024", '"compared"'),
        ("as a running total", "every period"),
        ("and the next?", '"next"'),
        ("in 1990", "no rows"),
    ],
)
def test_a_fragment_that_is_not_understood_is_refused_by_name(ask, fragment, named):
    result = ask(fragment, GERMANY)
    assert (result.outcome, result.values) == ("unanswerable", [])
    assert named in result.answer


def test_an_answer_that_leaves_out_a_stray_word_is_withheld(ask):
    result = ask("for France, if you would be so patient", GERMANY)
    assert (result.outcome, result.confidence) == ("ambiguous", 0.5)
    assert '"patient"' in result.warnings[0]


@pytest.mark.parametrize("between", ["what about Atlantis", "purple monkey dishwasher", "how tall is the moon today"])
def test_a_refused_follow_up_does_not_end_the_conversation(ask, between):
    refused = ask(between, GERMANY)
    assert refused.outcome == "unanswerable"
    assert ask("what about France", refused.as_earlier(between)) == ask("what about France", GERMANY)


def test_a_follow_up_with_no_rows_is_followed_by_its_own_query(ask, select):
    empty = ask("France in 1990", GERMANY)
    result = ask("what about 2024", empty.as_earlier("France in 1990"))
    assert empty.outcome == "unanswerable"
    assert tidy([result.values]) == tidy(select("sum(revenue) from o where ship_country = 'France' and y = 2024"))


def test_a_withheld_answer_is_followed_by_its_first_reading(ask, select):
    withheld = ask("and for France?", GERMANY, min_confidence=1)
    result = ask("only 2024", withheld.as_earlier("and for France?"))
    assert withheld.outcome == "ambiguous"
    assert tidy([result.values]) == tidy(select("sum(revenue) from o where ship_country = 'France' and y = 2024"))


def test_a_follow_up_is_no_surer_than_the_answer_that_it_builds_on(ask):
    result = ask("and for France?", GERMANY.model_copy(update={"confidence": 0.5}), min_confidence=0.8)
    assert (result.outcome, result.confidence) == ("ambiguous", 0.5)
    assert "France" in result.understood_as


@pytest.mark.parametrize(
    ("before", "reason"),
    [
        (Earlier(question="total weight"), "It was not answered"),
        (earlier(group("sum(weight)")), "weight"),
        (earlier(where("order_id = 10002"), {"operator": "shift", "direction": "after"}), "shift"),
        (earlier(where("revenue > avg(revenue) OVER ()"), group("count(*)")), "rows around it"),
        (earlier(group("avg(CAST(ship_country = 'Spain' AS INTEGER))")), "tests that column"),
        (earlier(group("sum(revenue) FILTER (WHERE ship_country = 'Spain') - "
                       "sum(revenue) FILTER (WHERE ship_country = 'Italy')")), "against each other"),
    ],
)  # fmt: skip
def test_a_plan_that_cannot_be_edited_safely_is_refused_with_the_reason(ask, before, reason):
    result = ask("and for France?", before)
    assert result.outcome == "unanswerable"
    assert reason in result.answer


BY_CUSTOMER = {"left": "customer_id", "right": "customer_id"}
JOIN_ORDERS = {
    "operator": "join",
    "source": "products",
    "right": "orders",
    "on": [{"left": "product_id", "right": "product_id"}],
}


@pytest.mark.parametrize(
    ("steps", "fragment", "sql"),
    [
        (
            [where("year(order_date) = 2024 AND month(order_date) = 3"), group("round(avg(freight), 2)")],
            "and the month after?",
            "round(avg(freight), 2) from o where m = '2024-04'",
        ),
        (
            [where("order_date >= '2024-01-01' and order_date < '2025-01-01'"), group("count(*)")],
            "what about 2025",
            "count(*) from o where y = 2025",
        ),
        (
            [
                {"operator": "derive", "name": "net", "expression": "revenue - freight"},
                group("sum(net * 2)", "channel"),
            ],
            "by status instead",
            "status, sum((revenue - freight) * 2) from o group by 1",
        ),
        (
            [group("sum(CASE WHEN lower(channel) = 'web' THEN revenue ELSE 0 END)")],
            "and phone?",
            "sum(revenue) from o where channel = 'Phone'",
        ),
        (
            [JOIN_ORDERS, where("category = 'Tea'"), group("sum(quantity)")],
            "and for coffee, in hotels only",
            "sum(quantity) from o where category = 'Coffee' and segment = 'Hotel'",
        ),
        (
            [group("sum(revenue)"), where("channel = 'Web'", source="orders"), group("sum(revenue) / value(s1)")],
            "only 2025",
            "sum(revenue) filter (channel = 'Web') / sum(revenue) from o where y = 2025",
        ),
        (
            [{**JOIN_ORDERS, "source": "customers", "kind": "anti", "on": [BY_CUSTOMER]}, group("count(*)")],
            "in 2024",
            "count(*) from customers where customer_id not in (select customer_id from o where y = 2024)",
        ),
        (
            [group("count(*)", source="customers")],
            "only those with a returned order",
            "count(distinct customer_id) from o where status = 'Returned'",
        ),
    ],
)
def test_a_plan_from_another_author_is_edited_too(ask, select, steps, fragment, sql):
    result = ask(fragment, earlier(*steps))
    assert result.table, result.answer
    assert sorted(tidy(result.table.rows)) == sorted(tidy(select(sql)))


def test_any_jumble_of_words_is_read_or_refused(tables):
    said = "and only not by top 3 lowest France 2024 March of those how many average revenue channel over 5 than all "
    said += "instead of share difference which its year before sort without ' \" \0"
    rank = {"operator": "rank", "by": [{"expression": "freight"}], "limit": 2}
    befores = [
        GERMANY,
        earlier(group("count(*)", "channel")),
        earlier(rank),
        earlier(group("sum(freight)", "status", name="freight"), rank),
    ]
    chance = random.Random(8)
    for _ in range(40):
        text = " ".join(chance.choices(said.split(), k=chance.randint(1, 5)))
        found = read_follow_up(Question(text, earlier=chance.choice(befores)), tables, lambda _: Proposal(refusal="no"))
        assert found.new_question or found.proposal.refusal or found.proposal.readings, text


def ask_a_model(tables, text, country):
    replies = [step("filter", condition=f"ship_country = '{country}'"), step(**group("sum(revenue)"), last=True)]

    async def answer(url):
        model = ModelClient(url)
        try:
            return await Answerer(model).answer(Question(text), tables, Options(effort="fast"), follows=GERMANY)
        finally:
            await model.aclose()

    with ScriptedModel(replies) as scripted:
        return asyncio.run(answer(scripted.url)), scripted.requests[0].text


def test_the_model_is_shown_the_earlier_question_its_plan_and_the_built_in_edit(tables):
    answer, prompt = ask_a_model(tables, "and for France?", "France")
    assert "Earlier question: total revenue to Germany\nIts plan:\n<data>\n1. filter" in prompt
    assert "ship_country = 'Germany'" in prompt
    assert (answer.result.planner, answer.result.warnings) == ("llm", [])
    assert answer.result.understood_as == "What is the total revenue where ship_country is France?"
    assert [hint.values for hint in answer.trace.hints] == [answer.result.values]


def test_a_model_that_gives_the_earlier_plan_again_is_not_trusted(tables):
    answer, _ = ask_a_model(tables, "and for wholesale?", "Germany")
    assert answer.result.confidence <= 0.3
    assert "earlier plan again" in answer.result.warnings[-1]


def test_a_figure_named_only_by_a_related_word_is_stated_and_not_sure(tmp_path):
    rows = [["AB"[n % 2], ["Ida Dunn", "Jo Orr", "Al Ng"][n % 3], n + 0.5] for n in range(30)]
    table = table_from_rows("clients", ["client", "account_manager", "fee"], rows, tmp_path)
    before = earlier(where("client = 'A'"), group("sum(fee)"), question="total fee for A")
    answer = asyncio.run(
        Answerer().answer(Question("how many employees do they have?"), [table], Options(), follows=before)
    )
    assert answer.result.outcome == "ambiguous"
    assert 'Took "employees" as the column account_manager.' in answer.result.warnings
