"""What a model may reply: the JSON schema that constrains it, and the reading of a reply into steps.

The schemas keep to what every server's grammar takes: no patterns, no `uniqueItems`, no empty enum, and a length limit
only on prose, because vLLM forbids quotes in a string that has one.
"""

import json
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, JsonValue, ValidationError

from tabletrace.llm.chat import Choice
from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Derive, Filter, Group, Join, Rank, Select, Shift, Step, Unpivot, with_output_selected
from tabletrace.plans.tokens import requoted
from tabletrace.reasoning.queries.reply import QUERY_DEFINITIONS, QUERY_SHAPE, QueryReply
from tabletrace.reasoning.quoting import restore
from tabletrace.reasoning.shapes import FLAG, NAMES, TEXT, WHOLE, several, shape
from tabletrace.reasoning.step_parts import rewrite_expressions, with_bare_names

Operator = Literal[
    "filter", "derive", "select", "group", "rank", "join", "shift", "unpivot", "describe", "decline", "finish", "query"
]
_Shape = TypeVar("_Shape", bound=BaseModel)

_CLOSING_OPERATORS = ("select", "group", "decline", "finish", "query")
_MOST_STEPS = 40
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


class Describe(BaseModel):
    """Asks to see tables or columns that the prompt left out."""

    model_config = ConfigDict(frozen=True)

    operator: Literal["describe"]
    names: list[str]


class PlanReply(BaseModel):
    """A whole plan, or the rest of one."""

    model_config = ConfigDict(frozen=True)

    thought: str | None = None
    keep: int = Field(0, ge=0)
    """How many states of its earlier plan come before these steps."""
    steps: list[
        Annotated[
            Filter | Derive | Select | Group | Rank | Shift | Join | Unpivot | Decline | Describe | QueryReply,
            Field(discriminator="operator"),
        ]
    ] = Field(max_length=_MOST_STEPS)
    assumption: str | None = None

    @property
    def query(self) -> QueryReply | None:
        return next((step for step in self.steps if isinstance(step, QueryReply)), None)

    @property
    def has_output(self) -> bool:
        """Whether its last step names the answer's columns, which makes one more state."""
        return len(self.moves) > len(self.steps)

    @property
    def moves(self) -> Sequence[Step | Decline | Describe]:
        """The steps as the engine takes them. A plan that declines, or asks to see more, does nothing else."""
        steps = [step for step in self.steps if not isinstance(step, Decline | Describe | QueryReply)]
        if len(steps) < len(self.steps):
            return [step for step in self.steps if isinstance(step, Decline | Describe)][:1]
        return [_for_the_engine(step) for step in with_output_selected(steps)]


class StepReply(BaseModel):
    """One step."""

    model_config = ConfigDict(frozen=True)

    thought: str | None = None
    step: Annotated[
        Filter | Derive | Select | Group | Rank | Shift | Join | Unpivot | Finish | Decline | Describe | QueryReply,
        Field(discriminator="operator"),
    ]
    assumption: str | None = None
    last: bool = False

    @property
    def query(self) -> QueryReply | None:
        return self.step if isinstance(self.step, QueryReply) else None


class _Keys(BaseModel):
    step: object = None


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


def read_reply(choice: Choice) -> StepReply:
    reply = read_json(choice, StepReply, "a step")
    if isinstance(reply.step, Finish | Decline | Describe | QueryReply):
        return reply
    return reply.model_copy(update={"step": _for_the_engine(reply.step)})


def read_plan_or_step(choice: Choice) -> PlanReply | StepReply:
    if read_json(choice, _Keys, "a plan").step:
        return read_reply(choice)
    reply = read_json(choice, PlanReply, "a plan")
    if reply.query and reply.steps[1:]:
        raise BadReply("a query must be the only step; its own fields compare, filter and rank its groups")
    return reply


def without_thinking(text: str) -> str:
    return _THINKING.sub("", text)


def _for_the_engine(step: Step) -> Step:
    """Models are asked for backticks around names, since double quotes would need escaping inside JSON."""
    return rewrite_expressions(with_bare_names(step), lambda expression: requoted(expression, quoted))


def _operators(closing: bool, may_query: bool) -> list[str]:
    return [each for each in (_CLOSING_OPERATORS if closing else get_args(Operator)) if may_query or each != "query"]


def operator_schema(*, closing: bool = False, may_query: bool = False) -> dict[str, JsonValue]:
    operators = _operators(closing, may_query)
    return object_of({"thought": prose(200), "operator": {"enum": list(operators)}}, ["thought", "operator"])


def reasoner_schema(rows: Sequence[str], columns: Sequence[str], most_triples: int) -> dict[str, JsonValue]:
    triple = object_of({"row": _one_of(rows), "column": _one_of(columns), "value": TEXT}, ["row", "column", "value"])
    fields = {
        "path": _array(triple, most_triples),
        "thought": prose(300),
        "sound": {"type": "boolean"},
        "fault": prose(200),
        "answer": _array(TEXT, 24),
    }
    return object_of(fields, list(fields))


def plan_schema(*, may_keep: bool = False, may_describe: bool = False, may_query: bool = False) -> dict[str, JsonValue]:
    """The schema of a whole plan. It names no column, so that it is short and a server compiles it once.

    It has no `minItems`, which makes a model add steps that do nothing.
    """
    shapes = _step_shapes(TEXT, TEXT, with_output=True)
    is_offered = {"finish": False, "describe": may_describe, "query": may_query}
    allowed = [shapes[each] for each in shapes if is_offered.get(each, True)]
    fields = {"thought": prose(300), **({"keep": WHOLE} if may_keep else {})}
    fields["steps"] = {"type": "array", "items": {"anyOf": allowed}}
    return {**object_of({**fields, "assumption": prose(200)}, [*fields]), "$defs": _definitions(may_query)}


def reply_schema(
    columns: Sequence[str],
    sources: Sequence[str],
    *,
    closing: bool = False,
    only: Operator | None = None,
    may_query: bool = False,
) -> dict[str, JsonValue]:
    """The schema of one step. With `closing` it must be a last step, and with `only` have that operator."""
    shapes = _step_shapes({"$ref": "#/$defs/column"}, {"$ref": "#/$defs/source"}, with_output=False)
    allowed = _operators(closing, may_query)
    fields = {
        "thought": prose(200),
        "step": {"anyOf": [shapes[each] for each in ([only] if only and only in allowed else allowed)]},
        "last": {"const": True} if closing else FLAG,
        "assumption": prose(200),
    }
    names = {"column": _one_of(columns), "source": _one_of(sources), **_definitions(may_query)}
    return {**object_of(fields, ["thought", "step", "last"]), "$defs": dict(names)}


def _definitions(may_query: bool) -> dict[str, Any]:
    return {"n": several(TEXT), **(QUERY_DEFINITIONS if may_query else {})}


def _step_shapes(column: dict[str, Any], source: dict[str, Any], *, with_output: bool) -> dict[str, dict[str, Any]]:
    """By operator. A grammar takes the fields only in this order, which is that of the prompt."""
    output = {"output": NAMES} if with_output else {}

    made = shape("name expression", name=TEXT, expression=TEXT, unit=TEXT)
    order = shape("expression descending", expression=TEXT, descending=FLAG)
    key, kind = shape("left right", left=column, right=column), {"enum": ["inner", "left", "semi", "anti"]}
    distance = {"type": ["integer", "null"]}
    steps: dict[str, tuple[str, dict[str, Any]]] = {
        "filter": ("condition", {"condition": TEXT, **output}),
        "derive": ("name expression", {**made["properties"], **output}),
        "select": ("columns", {"columns": NAMES, "distinct": FLAG}),
        "group": ("aggregates", {"keys": NAMES, "aggregates": several(made), **output}),
        "rank": ("by", {"partition": NAMES, "by": several(order), "limit": WHOLE, "offset": WHOLE, **output}),
        "join": ("right on", {"right": source, "kind": kind, "on": several(key), **output}),
        "shift": ("direction", {"direction": {"enum": ["before", "after"]}, "distance": distance, **output}),
        "unpivot": ("columns", {"columns": NAMES}),
        "finish": ("", {}),
    }
    steps = {operator: (required, {"source": source, **fields}) for operator, (required, fields) in steps.items()}
    steps |= {"describe": ("names", {"names": NAMES}), "decline": ("lacks", {"lacks": prose(200)})}
    return {
        operator: shape(f"operator {required}", operator={"const": operator}, **fields)
        for operator, (required, fields) in steps.items()
    } | {"query": QUERY_SHAPE}


def object_of(fields: dict[str, Any], required: list[str]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": required, "additionalProperties": False}


def _array(items: dict[str, Any], most: int) -> dict[str, Any]:
    return {"type": "array", "items": items, "maxItems": most}


def prose(most: int) -> dict[str, Any]:
    return {"type": "string", "maxLength": most}


def _one_of(names: Sequence[str]) -> dict[str, Any]:
    distinct = list(dict.fromkeys(names))
    return {"enum": distinct} if 0 < len(distinct) <= _MOST_ENUM_VALUES else TEXT
