import pytest
from pydantic import TypeAdapter
from tests.query.asking import table_of
from tests.query.examples import BALANCE, DESKS, EXAMPLES, ITEM, MONTH, NAME, ON, listed, sales, total

from tabletrace.query import tree
from tabletrace.query.building import MEASURED, call, one_of
from tabletrace.query.compiling import compile_query
from tabletrace.query.describing import as_question
from tabletrace.query.errors import QueryError
from tabletrace.query.lifting import lift
from tabletrace.query.tree import Column, Query
from tabletrace.query.walking import find
from tabletrace.semantics.resolving import semantic_model

NOT_LIFTED = ("two fact tables", "snapshot by period")
"""Their plans join groups or compare rows with those around them, which a changed query could silently break."""


@pytest.fixture(scope="module")
def model(tables):
    return semantic_model(tables)


@pytest.fixture(scope="module")
def run(engine, tables, model):
    with engine.open(tables) as opened:
        yield lambda query: opened.execute(compile_query(query, model).plan)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_query_computes_its_values_within_the_model(run, name):
    query, values = EXAMPLES[name]
    execution = run(query)
    assert execution.values == pytest.approx(values)
    assert not execution.violations


@pytest.mark.parametrize("name", [name for name in EXAMPLES if name not in NOT_LIFTED])
def test_a_query_lifted_from_its_plan_gives_the_same_values(run, model, name):
    query, values = EXAMPLES[name]
    assert run(lift(compile_query(query, model).plan, model)).values == pytest.approx(values)


@pytest.mark.parametrize("name", NOT_LIFTED)
def test_a_plan_that_no_query_stands_for_is_refused(model, name):
    with pytest.raises(QueryError):
        lift(compile_query(EXAMPLES[name][0], model).plan, model)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_query_comes_back_whole_from_json(model, name):
    query, adapter = EXAMPLES[name][0], TypeAdapter(Query)
    again = adapter.validate_json(adapter.dump_json(query))
    assert (again, repr(again)) == (query, repr(query))
    assert compile_query(again, model) == compile_query(query, model)


def test_the_examples_have_every_node_that_can_be_compiled():
    kinds = set(tree.Expression.__origin__.__args__) - {tree.Parameter}
    queries = tuple(query for query, _ in EXAMPLES.values())
    assert [kind for kind in kinds if not any(find(queries, kind, nested=True))] == []


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("total", "What is the total Revenue?"),
        ("join", "What is the total Revenue by Region?"),
        ("top group", "What is the Name with the highest total Revenue?"),
        ("having", "What is the Name whose total Revenue is over 300?"),
        ("any of", "What is the Sale ID where (Item is Desk or Units is over 4) and Date is in 2024?"),
        ("not, with blanks", "What is the Sale ID where Item is not Desk?"),
        ("running total", "What is the total Revenue by month where Date is in 2024, as a running total?"),
        ("opening snapshot", "What is the total opening Balance?"),
        (
            "verdict",
            "Is it true that the total Revenue where Date is in 2023 is higher than that where Date is in 2024?",
        ),
    ],
)
def test_a_query_reads_as_a_question(name, words):
    assert as_question(EXAMPLES[name][0]) == words


@pytest.mark.parametrize(
    ("name", "summary"),
    [
        ("not, with blanks", "Sale ID where Item is not Desk: 2, 3, 5, 6"),
        ("snapshot by period", "Total Balance by year where it is the last Date: 2024 (660)"),
    ],
)
def test_the_compilers_own_steps_are_told_in_plain_words(run, name, summary):
    assert run(EXAMPLES[name][0]).summary == summary


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        (sales(table="gone"), "not among"),
        (listed(column=Column("sales", "Colour")), "no column Colour"),
        (listed(DESKS, column=NAME), "no single Item"),
        (sales(table="balances", by=[ON], of=[total(BALANCE)], transform="running total"), "no running total"),
        (sales(by=[ITEM], of=[total(Column("refunds", "Refunded"), table="refunds")]), "not kept by Item"),
    ],
)
def test_a_query_that_the_data_cannot_answer_says_why(model, query, reason):
    with pytest.raises(QueryError, match=reason):
        compile_query(query, model)


def test_each_side_of_a_comparison_is_computed_once(model):
    steps = compile_query(EXAMPLES["choice"][0], model).plan.steps
    assert [step.operator for step in steps] == ["filter", "group", "filter", "group", "group"]


def test_a_ranked_running_total_is_not_lifted_as_one_in_time(model):
    plan = compile_query(sales(by=[MONTH], transform="running total"), model).plan
    ranked = compile_query(sales(by=[MONTH], top=tree.Top(MEASURED, True)), model).plan
    with pytest.raises(QueryError):
        lift(plan.model_copy(update={"steps": [*ranked.steps, *plan.steps[-2:]]}), model)


@pytest.mark.parametrize(
    "text",
    ["O'Neil", 'say "hi"', "x' OR '1'='1", "a\\", "-- note", "/* a", "$$", "100%_", "{0}", "s1", "value(s1)", "x"],
)
def test_a_users_names_and_values_stay_text(engine, tmp_path, text):
    table = table_of(tmp_path, "it's", [text, f"{text} n"], [[text, 1], ["other", 10], [text, 2], ["more", 100]])
    label, number = (Column(table.name, column.name) for column in table.columns)
    model, doubled = semantic_model([table]), tree.Opaque("x * 2", (tree.Output("x", number),))
    queries = {
        sales(one_of(label, [text]), table=table.name, of=[total(number)]): [3],
        sales(call("starts_with", label, text), table=table.name, of=[total(doubled)]): [6],
        sales(table=table.name, by=[label], of=[total(number)], top=tree.Top(MEASURED, False, 1)): [text, 3],
        sales(one_of(label, [text]), table=table.name, by=[label], of=[total(number)], transform="share"): [text, 100],
    }
    with engine.open([table]) as run:
        for query, values in queries.items():
            plan = compile_query(query, model).plan
            assert run.execute(plan).values == values
            assert run.execute(compile_query(lift(plan, model), model).plan).values == values
            assert text in as_question(query)
