"""What a model may reply: the JSON schema that constrains it, and the reading of a reply into a step."""

import json
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, JsonValue, ValidationError

from tabletrace.llm.chat import Choice
from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Derive, Filter, Group, Join, Rank, Select, Shift, Unpivot
from tabletrace.plans.tokens import requoted
from tabletrace.reasoning.quoting import restore
from tabletrace.reasoning.step_parts import rewrite_expressions

Operator = Literal["filter", "derive", "rank", "shift", "join", "unpivot", "select", "group", "finish", "decline"]
_Shape = TypeVar("_Shape", bound=BaseModel)

_CLOSING_OPERATORS = ("select", "group", "finish", "decline")
_MOST_ENUM_VALUES = 200
"""Longer lists make a server's grammar slow to compile, and hosted APIs refuse them."""

_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.S)


class Finish(BaseModel):
    """Takes a state that already exists as the answer."""

    model_config = ConfigDict(frozen=True)

    operator: Literal["finish"]
    source: str | None = None


class Decline(BaseModel):
    """Says that the tables cannot answer."""

    model_config = ConfigDict(frozen=True)

    operator: Literal["decline"]
    lacks: str = Field(min_length=1)


class Reply(BaseModel):
    model_config = ConfigDict(frozen=True)

    thought: str | None = None
    step: Annotated[
        Filter | Derive | Select | Group | Rank | Shift | Join | Unpivot | Finish | Decline,
        Field(discriminator="operator"),
    ]
    assumption: str | None = None
    last: bool = False


class _Planned(BaseModel):
    """The Planner's reply. Where no schema is enforced it may be a whole step."""

    operator: Operator = Field(validation_alias=AliasChoices("operator", AliasPath("step", "operator")))


class BadReply(Exception):
    """A reply that is no step. The message is written for the model."""


def read_json(choice: Choice, shape: type[_Shape], what: str) -> _Shape:
    """Reads a reply, also from servers that ignore the schema and let fences or thinking through."""
    text = without_thinking(choice.text)
    try:
        body, _ = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
        # A lone surrogate is valid in JSON, but cannot be stored or sent on.
        return shape.model_validate_json(restore(json.dumps(body, ensure_ascii=False)).encode(errors="replace"))
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, p['loc']))}: {p['msg']}" for p in error.errors()[:3])
        raise BadReply(f"the reply is not {what} ({'; '.join(problems)})") from None
    except (ValueError, RecursionError):
        problem = "the reply was too long, and was cut off" if choice.cut_off else "the reply is not one JSON object"
        raise BadReply(problem) from None


def read_operator(choice: Choice) -> Operator:
    return read_json(choice, _Planned, "an operator").operator


def read_reply(choice: Choice) -> Reply:
    reply = read_json(choice, Reply, "a step")
    if isinstance(reply.step, Finish | Decline):
        return reply
    return reply.model_copy(update={"step": rewrite_expressions(reply.step, _double_quoted)})


def without_thinking(text: str) -> str:
    return _THINKING.sub("", text)


def _double_quoted(expression: str) -> str:
    """Models are asked for backticks around names, since double quotes would need escaping inside JSON."""
    return requoted(expression, quoted)


def operator_schema(*, closing: bool = False) -> dict[str, JsonValue]:
    operators = _CLOSING_OPERATORS if closing else get_args(Operator)
    return object_of({"thought": prose(200), "operator": {"enum": list(operators)}}, ["thought", "operator"])


def reasoner_schema(rows: Sequence[str], columns: Sequence[str], most_triples: int) -> dict[str, JsonValue]:
    text = {"type": "string"}
    triple = object_of({"row": _one_of(rows), "column": _one_of(columns), "value": text}, ["row", "column", "value"])
    fields = {
        "path": _array(triple, 0, most_triples),
        "thought": prose(300),
        "sound": {"type": "boolean"},
        "fault": prose(200),
        "answer": _array(text, 0),
    }
    return object_of(fields, list(fields))


def reply_schema(
    columns: Sequence[str], sources: Sequence[str], *, closing: bool = False, only: Operator | None = None
) -> dict[str, JsonValue]:
    """The schema of the next reply. With `closing` it must be a last step, and with `only` have that operator.

    It keeps to what every server's grammar takes: no patterns, no `uniqueItems`, no empty enum, and a length limit
    only on prose, because vLLM forbids quotes in a string that has one.
    """
    column: dict[str, Any] = {"$ref": "#/$defs/column"}
    source: dict[str, Any] = {"$ref": "#/$defs/source"}
    text: dict[str, Any] = {"type": "string"}
    flag: dict[str, Any] = {"type": "boolean"}

    def step(operator: str, required: dict[str, Any], **optional: Any) -> dict[str, Any]:
        fields = {"operator": {"const": operator}, "source": source, **required, **optional}
        return object_of(fields, ["operator", *required])

    figure = object_of({"name": text, "expression": text, "unit": text}, ["name", "expression"])
    order = object_of({"expression": text, "descending": flag}, ["expression", "descending"])
    whole = {"type": "integer"}
    closers = [
        step("select", {"columns": _array(column, 1)}, distinct=flag),
        step("group", {"keys": _array(column, 0), "aggregates": _array(figure, 1)}),
        step("finish", {}),
    ]
    others = [
        step("filter", {"condition": text}),
        step("derive", {"name": text, "expression": text}, unit=text),
        step("rank", {"by": _array(order, 1)}, limit=whole, offset=whole),
        step("shift", {"direction": {"enum": ["before", "after"]}}, distance={"type": ["integer", "null"]}),
        step(
            "join",
            {"right": source, "on": _array(object_of({"left": column, "right": column}, ["left", "right"]), 1)},
            kind={"enum": ["inner", "left", "semi", "anti"]},
        ),
        step("unpivot", {"columns": _array(column, 1, most=None)}, name_column=text, value_column=text),
    ]
    declining = object_of({"operator": {"const": "decline"}, "lacks": prose(200)}, ["operator", "lacks"])
    allowed = [*([] if closing else others), *closers, declining]
    chosen = [shape for shape in allowed if shape["properties"]["operator"]["const"] == only]
    fields = {
        "thought": prose(200),
        "step": {"anyOf": chosen or allowed},
        "last": {"const": True} if closing else flag,
        "assumption": prose(200),
    }
    names = {"column": _one_of(columns), "source": _one_of(sources)}
    return {**object_of(fields, ["thought", "step", "last"]), "$defs": dict(names)}


def object_of(fields: dict[str, Any], required: list[str]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": required, "additionalProperties": False}


def _array(items: dict[str, Any], least: int, most: int | None = 24) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": least} | ({"maxItems": most} if most else {})


def prose(most: int) -> dict[str, Any]:
    return {"type": "string", "maxLength": most}


def _one_of(names: Sequence[str]) -> dict[str, Any]:
    distinct = list(dict.fromkeys(names))
    return {"enum": distinct} if 0 < len(distinct) <= _MOST_ENUM_VALUES else {"type": "string"}
