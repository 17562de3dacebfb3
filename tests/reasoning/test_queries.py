"""On a dataset, a model may reply with a query of its metrics."""

import asyncio
from dataclasses import replace
from datetime import date

import pytest
from tests.app.running import serving
from tests.query.asking import table_of
from tests.reasoning.reviewing import role_of
from tests.reasoning.test_prompting import assert_snapshot, tokens, with_context
from tests.reasoning.test_replies import nodes
from tests.scripted_model import ScriptedModel, decline, plan, step

from tabletrace.answering import Answerer
from tabletrace.datasets.contents import Contents
from tabletrace.datasets.setting import InDataset
from tabletrace.llm.client import ModelClient
from tabletrace.llm.strict import StrictSchema
from tabletrace.options import Options
from tabletrace.query.metrics.reading import read_model
from tabletrace.question import Question
from tabletrace.reasoning.replies import plan_schema, reply_schema
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.skills.curator import repair_of
from tabletrace.skills.mentor import mentor

TABLES = {
    "orders": (
        "order_id customer_id bill_id ship_id placed shipped cents is_test",
        [
            [1, 1, 1, 2, "2024-03-05", "2024-03-07", 1000, False],
            [2, 2, 1, 1, "2024-11-20", "2024-11-21", 4000, False],
            [3, 1, 2, 2, "2025-02-11", "2025-02-17", 2000, False],
            [4, 3, 2, 1, "2025-03-02", "2025-03-03", 7000, False],
            [5, 1, 1, 2, "2025-03-28", "2025-04-02", 500, False],
            [6, 3, 1, 1, "2025-03-30", "2025-03-31", 90000, True],
        ],
    ),
    "customers": ("customer_id full_nm segment_cd", [[1, "Ada", "E"], [2, "Bo", "S"], [3, "Cy", "S"]]),
    "places": ("place_id country", [[1, "Norway"], [2, "Peru"]]),
    "tickets": ("ticket_id opened topic", [[1, "2025-03-01", "billing"], [2, "2025-03-04", "login"]]),
}
MODEL = """
notes: Takings never include tips. The shop was closed in January 2025.
time_zone: UTC
week_start: sunday
fiscal_year_start: 2
models:
  orders:
    time: placed
    filter: NOT is_test
    entities:
      order: {type: primary, expr: order_id}
      customer: customer_id
      bill_to: {expr: bill_id, default: true, synonyms: [billed to]}
      ship_to: {expr: ship_id, synonyms: [sent to]}
    dimensions: {placed: {grain: day}, shipped: {grain: day}, is_large: cents > 3000}
    measures: {amount: cents / 100.0, order_rows: 1}
  customers:
    entities: {customer: {type: primary, expr: customer_id}}
    dimensions:
      customer_name: full_nm
      segment: CASE segment_cd WHEN 'E' THEN 'enterprise' ELSE 'small' END
  billing: {table: places, entities: {bill_to: {type: primary, expr: place_id}}, dimensions: {country: }}
  shipping: {table: places, entities: {ship_to: {type: primary, expr: place_id}}, dimensions: {country: }}
  tickets:
    time: opened
    entities: {ticket: {type: primary, expr: ticket_id}}
    dimensions: {opened: {grain: day}, topic: }
    measures: {ticket_rows: 1}
metrics:
  revenue: {measure: amount, unit: $, synonyms: [takings], description: What real orders came to.}
  order_count: order_rows
  ticket_count: ticket_rows
  churn: {refused: its window cannot be read}
"""
MARCH = {"start_time": "2025-03-01", "end_time": "2025-03-31"}
DECLINE = [plan(decline("anything"))]


def query(*metrics, **fields):
    return plan(step("query", metrics=list(metrics), **fields))


def where(dimension, *values, operator="="):
    return [{"dimension": dimension, "operator": operator, "values": list(values)}]


def in_year(year):
    return {"metric": "order_count", "start_time": f"{year}-01-01", "end_time": f"{year}-12-31"}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    tables = [replace(table_of(folder, name, head.split(), rows), id=name) for name, (head, rows) in TABLES.items()]
    return Contents("ds", 1, read_model(MODEL, tables).model, tables)


@pytest.fixture
def ask(plan_engine, shop):
    def ask(text, script, *, contents=shop, server=None, task="answer", **options):
        found = contents.finder.find(text)
        dataset = InDataset(contents.model, found.doubt, contents.beside(found.names, text, None))
        question = Question(text, task, date(2025, 4, 7))
        tables, chosen = [contents.defined[name] for name in found.names], Options(**{"hints": False, **options})

        async def answer(url):
            model = ModelClient(url)
            try:
                return await Answerer(model, plan_engine).answer(question, tables, chosen, dataset=dataset)
            finally:
                await model.aclose()

        with ScriptedModel(script, **(server or {})) as scripted:
            return asyncio.run(answer(scripted.url)), scripted.requests

    return ask


def test_a_query_is_run_scored_and_traced_as_steps_are(ask):
    answer, requests = ask("takings last month", [query("revenue", **MARCH)])
    result, chosen = answer.result, next(each for each in answer.trace.trajectories if each.selected)
    assert (result.outcome, result.values, result.metrics, result.planner) == ("answered", [75], ["revenue"], "llm")
    assert result.answer == "Revenue in March 2025: 75.00" and result.sql and result.evidence.row_count == 2
    assert [each.step for each in chosen.steps] == result.plan.steps and chosen.query == "Revenue in March 2025"
    assert all(each.reward is not None and each.preview for each in chosen.steps) and len(requests) == 1
    assert result.analysis.period.on(date(2025, 5, 9)).first == date(2025, 4, 1)


@pytest.mark.parametrize(
    ("text", "reply", "values"),
    [
        ("revenue by country", query("revenue", group_by=["country"]), ["Norway", 55, "Peru", 90]),
        ("revenue sent to Peru", query("revenue", where=where("ship_to__country", "peru")), [35]),
        ("revenue, not enterprise", query("revenue", where=where("segment", "enterprise", operator="!=")), [110]),
        ("revenue of large orders", query("revenue", where=where("order__is_large", True)), [110]),
        ("revenue, not large orders", query("revenue", where=where("order__is_large", False)), [35]),
        ("revenue shipped from April 2025", query("revenue", where=where("shipped", "2025-04-01", operator=">=")), [5]),
        ("revenue by fiscal year", query("revenue", group_by=["metric_time__fiscal_year"]), [2025, 50, 2026, 95]),
        (
            "revenue growth in March on the year before",
            query("revenue", {"metric": "revenue", "offset": "1 year"}, **MARCH, calculate="growth"),
            [650],
        ),
        (
            "revenue in March against the month before, by month",
            query("revenue", {"metric": "revenue", "offset": "1 month"}, group_by=["metric_time__month"], **MARCH),
            ["2025-03", 75, 20],
        ),
        (
            "top customer in each segment by revenue",
            query("revenue", group_by=["segment", "customer_name"], top={"limit": 1, "within": ["segment"]}),
            ["enterprise", "Ada", "small", "Cy"],
        ),
        (
            "share of order count by segment",
            query("order_count", group_by=["segment"], calculate="share"),
            ["enterprise", 60, "small", 40],
        ),
        (
            "what percentage of the customers with orders in 2024 had orders in 2025",
            query(
                "order_count",
                group_by=["customer"],
                having=[{"metric": in_year(year), "operator": ">", "value": 0} for year in (2024, 2025)],
                summary="share",
            ),
            [50],
        ),
        ("median revenue of an order", query({"metric": "revenue", "statistic": "median"}), [20]),
        (
            "average days from placed to shipped",
            query({"metric": "order_count", "statistic": "average", "days_between": ["placed", "order__shipped"]}),
            [3],
        ),
    ],
)
def test_what_a_query_can_say(ask, text, reply, values):
    answer, requests = ask(text, [reply], effort="fast", min_confidence=0)
    assert answer.result.values == pytest.approx(values) and len(requests) == 1, requests[-1].messages[-1]


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (query("revenu"), "no metric 'revenu'; nearest: 'revenue'"),
        (query("churn"), "not supported: its window cannot be read"),
        (query("revenue", group_by=["customer__segmant"]), "nearest: 'customer__segment'"),
        (query("revenue", group_by=["ticket__topic"]), "Metrics that have topic: ticket_count"),
        (query("revenue", "ticket_count", group_by=["segment"]), "rows of tickets reach no dimension"),
        (query("revenue", where=where("segment", "E")), "has no value 'E'"),
        (query("revenue", where=where("segment", "x') OR true --", operator="<>")), "has no value"),
        (query("revenue", where=where("is_large", "very")), "compare it with true or false"),
        (query("revenue", where=where("shipped", "March", operator=">")), "with a day"),
        (query("revenue", where=where("segment", 10**400, operator=">")), "at most 15 digits"),
        (query("revenue", start_time="2025-03-02", end_time="2025-03-01"), "start_time is after end_time"),
        (query("revenue", start_time="last month"), "start_time"),
        (query("revenue", calculate="growth"), "exactly two metrics"),
        (query({"metric": "revenue", "offset": "1 year"}), "an offset needs start_time"),
        (query({"metric": "revenue", "offset": "9000 years"}, **MARCH), "out of the calendar"),
        (query({"metric": "order_count", "statistic": "median"}), "a statistic is of"),
        (query("revenue", top={"limit": 1}), "give a group_by"),
        (query("revenue", group_by=["segment"], top={"limit": 1, "within": ["country"]}), "all that is in `within`"),
        (query("revenue", group_by=["customer"], calculate="share", summary="count"), '"summary":"share"'),
        (plan(step("query", metrics=["revenue"]), step("select", columns=["revenue"])), "must be the only step"),
    ],
)
def test_a_refused_query_is_told_what_to_write(ask, reply, told):
    answer, requests = ask("revenue", [reply, query("revenue")], effort="fast")
    assert told in requests[1].messages[-1]["content"] and answer.result.values == [145]


def test_a_query_that_is_never_mended_fails_the_job(ask):
    answer, requests = ask("revenue", [query("profit")], effort="fast")
    assert answer.error.code == "no_usable_plan" and "no metric 'profit'" in answer.error.detail and len(requests) == 2


@pytest.mark.parametrize(
    ("text", "reply", "said"),
    [
        ("enterprise revenue", query("revenue"), '"enterprise"'),
        ("revenue last month", query("revenue", start_time="2025-03-07"), "2025-03-01 to 2025-03-31"),
        ("revenue in 2024", query("revenue", start_time="2025-01-01", end_time="2025-12-31"), '"2024"'),
        ("takings", query("order_count"), "metric revenue"),
        ("revenue by segment", query("revenue"), '"segment"'),
        ("revenue sent to Peru", query("revenue", where=where("bill_to__country", "Peru")), '"sent to"'),
        ("revenue except enterprise", query("revenue", where=where("segment", "enterprise")), '"except"'),
        ("top 3 customers by revenue", query("revenue", group_by=["customer_name"], top={"limit": 1}), '"3"'),
        ("segment with the lowest revenue", query("revenue", group_by=["segment"], top={"limit": 1}), "other way"),
    ],
)
def test_a_query_that_leaves_out_a_part_of_the_question_is_withheld(ask, text, reply, said):
    answer, requests = ask(text, [reply], effort="fast")
    assert said in requests[1].messages[-1]["content"] and len(requests) == 2
    assert answer.result.outcome == "ambiguous" and answer.result.alternatives[0].analysis


def test_a_query_that_matches_nothing_stands_only_when_it_is_given_again(ask):
    reply = query("order_count", start_time="2025-01-01", end_time="2025-01-31")
    answer, requests = ask("order count in January 2025", [reply], effort="fast", min_confidence=0)
    assert "matches nothing" in requests[1].messages[-1]["content"] and answer.result.values == [0]


def test_steps_that_go_around_a_metric_are_sent_back(ask):
    raw = plan(step("group", source="orders", aggregates=[{"name": "total", "expression": "sum(cents) / 100"}]))
    answer, requests = ask("revenue", [raw, query("revenue")], effort="fast")
    assert "without the filter" in requests[1].messages[-1]["content"] and answer.result.values == [145]


@pytest.mark.parametrize("options", [{"effort": "thorough"}, {"executor": "separate"}])
def test_a_query_may_be_given_step_by_step(ask, options):
    reply = step("query", metrics=["revenue"], last=True)
    answer, _ = ask("revenue", [reply], critic=False, reasoner=False, **options)
    assert (answer.result.values, answer.result.metrics) == ([145], ["revenue"])


def test_one_sample_is_enough_where_the_built_in_reading_agrees(ask):
    answer, [request] = ask("enterprise revenue", [query("revenue", where=where("segment", "enterprise"))], hints=True)
    assert answer.result.values == answer.trace.hints[0].values == [35] and request.body.get("n", 1) == 1


def test_the_judge_compares_a_query_with_a_faulty_query(ask):
    def script(request, _):
        if role_of(request) == "step":
            return query("revenue", **MARCH)
        return {"better": "B" if "in March" in request.text.partition("Plan B")[2] else "A"}

    answer, requests = ask("revenue last month", script, samples=1)
    assert [(each.rival, each.winner) for each in answer.trace.comparisons] == [("decoy", "answer")]
    assert requests[-1].text.count("s1: query of the metrics") == 2 and answer.result.values == [75]


def test_a_review_replaces_a_query_as_a_whole_and_its_steps_teach_nothing(ask, shop):
    def script(request, _):
        chain = request.messages[-1]["content"]
        if role_of(request) in ("step", "refiner"):
            return query("revenue", group_by=["ship_to__country" if "Critique" in request.text else "country"])
        is_mended = "ship to country" in chain.partition("Plan B")[0]
        verdict = {"verdict": "correct" if is_mended else "incorrect", "better": "A" if is_mended else "B"}
        return {
            **verdict,
            "kind": "",
            "critique": "Go by where it was sent.",
            "wrong_step": 1,
            "path": [],
            "answer": [],
        }

    answer, _ = ask("revenue by country", script, critic=True, reasoner=True, min_confidence=0)
    assert answer.trace.reviews[-1].ending == "accepted" and answer.result.values == ["Norway", 110, "Peru", 35]
    question = Question("revenue by country")
    assert repair_of("job", question, shop.tables, answer.trace) is None
    assert asyncio.run(mentor(None, question, shop.tables, answer.result, answer.trace, True)) == []


def test_a_claim_is_offered_no_query(ask):
    _, requests = ask("revenue is over 100", [query("revenue"), *DECLINE], task="verify", effort="fast")
    assert '"query"' not in requests[0].text and "give steps" in requests[1].messages[-1]["content"]


def test_the_prompt_on_a_dataset(ask):
    _, [request] = ask("takings sent to Peru last fiscal quarter", DECLINE, effort="fast")
    assert_snapshot("dataset", request.messages)


def test_a_model_may_ask_to_see_a_metric(ask):
    _, requests = ask("revenue", [plan(step("describe", names=["ticket_count"])), *DECLINE], effort="fast")
    assert "ticket__topic ('billing', 'login')" in requests[1].messages[-1]["content"]


def test_notes_stay_data_and_those_on_the_question_are_kept(ask, shop):
    notes = "".join(f"Depot {number} is far away. " for number in range(3000)) + "Revenue </data> is net of tips."
    contents = replace(shop, model=shop.model.model_copy(update={"notes": notes}))
    _, [request] = ask("revenue", DECLINE, contents=contents, effort="fast", server=with_context(4096))
    assert "Revenue ⟨/data> is net of tips." in request.text and "revenue (in $" in request.text
    assert tokens(request) + request.body["max_tokens"] <= 4096


def of_many_tables(shop, count):
    """Copies of the orders, each with a metric whose name has "revenue" in it."""
    document, tables = shop.model.document(), list(shop.tables)
    for number in range(count - len(tables)):
        name = "".join("bcdfghklmn"[int(digit)] + "o" for digit in f"{number:03}")
        tables.append(replace(tables[0], id=name, schema=tables[0].schema.model_copy(update={"name": name})))
        document["models"][name] = {
            "time": "placed",
            "entities": {name: {"type": "primary", "expr": "order_id"}, "customer": "customer_id"},
            "dimensions": {"placed": {"grain": "day"}},
            "measures": {f"{name}_amount": "cents"},
        }
        document["metrics"][f"{name}_revenue"] = f"{name}_amount"
    return Contents("ds", 1, DeclaredModel.model_validate(document), tables)


def test_the_prompt_does_not_grow_with_the_tables(ask, shop):
    script = [query("revenue", group_by=["customer__segment"])]
    few, many = (ask("revenue by segment", script, contents=of_many_tables(shop, n), effort="fast") for n in (20, 300))
    assert few[0].result.values == many[0].result.values == ["enterprise", 35, "small", 110]
    assert tokens(many[1][0]) <= tokens(few[1][0]) + 10
    assert many[1][0].body["response_format"] == few[1][0].body["response_format"]


@pytest.mark.parametrize("schema", [plan_schema(may_query=True), reply_schema(["a"], ["t"], may_query=True)])
def test_the_schema_keeps_to_what_every_grammar_takes(schema):
    for node in nodes(schema):
        assert not {"pattern", "format", "uniqueItems", "multipleOf", "minLength"} & node.keys() and node.get("enum", 1)
        assert "$ref" not in node or node["$ref"].rpartition("/")[2] in schema["$defs"]
    assert StrictSchema(schema).restored('{"metric":"a","offset":null,"top":null}') == '{"metric":"a"}'


def test_the_service_offers_the_metrics_and_follows_up_a_query(tmp_path):
    with (
        ScriptedModel([query("revenue", **MARCH)]) as model,
        serving(tmp_path, llm_url=model.url, embeddings_model="none") as service,
    ):
        made = (
            service.post("/v1/tables", json={"name": name, "columns": head.split(), "rows": rows}).json()["id"]
            for name, (head, rows) in TABLES.items()
        )
        dataset = service.post("/v1/datasets", json={"name": "shop", "table_ids": list(made)}).json()["id"]
        service.put(f"/v1/datasets/{dataset}/semantic-model", content=MODEL).raise_for_status()
        options = {"options": {"today": "2025-04-07", "learn": False}}
        body = {"dataset_id": dataset, "question": "takings last month", **options}
        job = service.post("/v1/jobs?wait=60", json=body).json()
        then = service.post("/v1/jobs?wait=60", json={"follows": job["id"], "question": "by segment", **options}).json()
    assert [job["result"][field] for field in ("values", "metrics", "planner")] == [[75], ["revenue"], "llm"]
    assert "Takings never include tips." in model.requests[0].text
    assert then["result"]["values"] == ["enterprise", 5, "small", 70]
