import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabletrace.llm.chat import Choice
from tabletrace.plans.steps import Filter
from tabletrace.reasoning.replies import BadReply, plan_schema, read_plan_or_step, read_reply, reply_schema

FILTER = '{"step": {"operator": "filter", "condition": "x > 1"}, "last": true}'


def nodes(schema):
    if isinstance(schema, dict):
        yield schema
    for child in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from nodes(child)


def operators(schema):
    return {option["properties"]["operator"]["const"] for option in schema["properties"]["step"]["anyOf"]}


@pytest.mark.parametrize("text", [FILTER, f"```json\n{FILTER}\n```", f"<think>{{hm}}</think> {FILTER} Done."])
def test_a_step_is_found_inside_fences_and_after_thinking(text):
    assert read_reply(Choice(text)).step == Filter(condition="x > 1")


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("`Unit Price` > 1", '"Unit Price" > 1'),
        ('`5" disk` = `a``b`', '"5"" disk" = "a`b"'),
        ("x = 'it''s `so`' OR \"a`b`\" = 1", "x = 'it''s `so`' OR \"a`b`\" = 1"),
        ("x = '⟨none>'", "x = '<none>'"),
    ],
)
def test_backticks_become_quotes_outside_literals(written, read):
    reply = json.dumps({"step": {"operator": "filter", "condition": written}}, ensure_ascii=False)
    assert read_reply(Choice(reply)).step.condition == read


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("The answer is 42.", "not one JSON object"),
        ('{"a":' * 5000, "not one JSON object"),
        ('{"step": {"operator": "drop table"}}', "drop table"),
        ('{"step": {"operator": "filter"}}', "condition: Field required"),
    ],
    ids=["prose", "deep", "operator", "field"],
)
def test_a_bad_reply_says_what_is_wrong(text, problem):
    with pytest.raises(BadReply, match=problem):
        read_reply(Choice(text))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(st.characters()))
def test_any_condition_gives_a_step_that_can_be_stored(condition):
    reply = read_reply(Choice(json.dumps({"step": {"operator": "filter", "condition": condition}})))
    assert Filter.model_validate_json(reply.step.model_dump_json()) == reply.step


def test_the_schema_lists_real_columns_unless_there_are_too_many():
    assert reply_schema(["Región", "b", "b"], ["t"])["$defs"]["column"] == {"enum": ["Región", "b"]}
    assert reply_schema([f"c{n}" for n in range(2000)], ["t"])["$defs"]["column"] == {"type": "string"}


@pytest.mark.parametrize("schema", [reply_schema([], []), plan_schema(may_keep=True, may_describe=True)])
def test_the_schema_avoids_what_servers_refuse(schema):
    assert not any({"minItems", "uniqueItems", "multipleOf", "pattern"} & node.keys() for node in nodes(schema))
    assert all(node["enum"] for node in nodes(schema) if "enum" in node)
    limited = {
        name for node in nodes(schema) for name, field in node.get("properties", {}).items() if "maxLength" in field
    }
    assert limited == {"thought", "assumption", "lacks"}


def test_a_plans_output_becomes_a_select_and_its_backticks_become_quotes():
    group = {"operator": "group", "keys": ["year(`a b`) AS y"], "aggregates": [{"name": "n", "expression": "count(*)"}]}
    grouped, selected = read_plan_or_step(Choice(json.dumps({"steps": [{**group, "output": ["`n` + 1 AS m"]}]}))).moves
    assert (grouped.keys, grouped.output, selected.columns) == (['year("a b") AS y'], [], ['"n" + 1 AS m'])


def test_a_closing_reply_can_only_end_the_trajectory():
    assert len(operators(reply_schema(["a"], ["t"]))) == 11
    assert operators(reply_schema(["a"], ["t"], closing=True)) == {"select", "group", "finish", "decline"}
