"""The model calls of a review. A reply that cannot be read never counts against an answer."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeVar

from pydantic import BaseModel, JsonValue

from tabletrace.llm.chat import Message
from tabletrace.llm.client import ModelClient
from tabletrace.reasoning.attempt import Attempt
from tabletrace.reasoning.calling import make_call, side_by_side
from tabletrace.reasoning.critic.dossier import Dossier, findings_of, for_router
from tabletrace.reasoning.critic.tree import CritiqueTemplate, Route, TemplateTree
from tabletrace.reasoning.engine_thread import EngineThread
from tabletrace.reasoning.quoting import one_line
from tabletrace.reasoning.replies import BadReply, object_of, prose, read_json
from tabletrace.reasoning.step_text import moves_of
from tabletrace.reasoning.stepping import Stepper
from tabletrace.trace import Comparison, Judgement, ModelCall, Rival, Role, Trace

_Reply = TypeVar("_Reply", bound=BaseModel)
_PROSE_CHARACTERS = 500


class _Judged(BaseModel):
    analysis: str = ""
    verdict: Literal["correct", "incorrect"]


class _Routed(BaseModel):
    kind: str


class Critique(BaseModel):
    critique: str
    wrong_step: int
    """From 1; 0 where the Critic finds every step right."""


class _Compared(BaseModel):
    analysis: str = ""
    better: Literal["A", "B", "neither"]


class Agents:
    def __init__(self, model: ModelClient, engine: EngineThread, stepper: Stepper, trace: Trace) -> None:
        self._model = model
        self.engine = engine
        self._budget = stepper.budget
        self._trace = trace
        self.dossier = Dossier(stepper)

    async def judge(self, attempt: Attempt) -> Judgement:
        findings = findings_of(attempt)
        messages = self.dossier.for_judge(await self._chain(attempt), findings)
        fields = {"analysis": prose(_PROSE_CHARACTERS), "verdict": {"enum": ["correct", "incorrect"]}}
        reply = await self._ask("judge", [attempt], messages, _Judged, fields)
        if reply is None:
            return Judgement(verdict="unusable", findings=findings)
        return Judgement(verdict=reply.verdict, analysis=one_line(reply.analysis, 600), findings=findings)

    async def route(self, attempt: Attempt, analysis: str, tree: TemplateTree) -> Route:
        routes = {" > ".join(route): route for route in tree.leaves()}
        fields: dict[str, JsonValue] = {"kind": {"enum": [*routes]}}
        reply = await self._ask("router", [attempt], for_router(analysis, [*routes]), _Routed, fields)
        return routes.get(reply.kind if reply else "") or next(iter(routes.values()))

    async def criticise(
        self, attempt: Attempt, analysis: str, templates: Sequence[CritiqueTemplate]
    ) -> Critique | None:
        steps = len(moves_of(attempt.trajectory))
        messages = self.dossier.for_critic(await self._chain(attempt), steps, analysis, templates)
        numbers: JsonValue = {"type": "integer", "enum": [*range(steps + 2)]}
        fields = {"critique": prose(_PROSE_CHARACTERS), "wrong_step": numbers}
        reply = await self._ask("critic", [attempt], messages, Critique, fields)
        if reply is None or not 0 <= reply.wrong_step <= steps + 1:
            return None
        return Critique(critique=one_line(reply.critique, 600), wrong_step=reply.wrong_step)

    async def compare(self, attempt: Attempt, rival: Attempt, kind: Rival) -> Comparison:
        """The Judge is not told whose plan is whose. Models favour one place in a pair, so it must choose twice."""
        chains = [await self._chain(each, is_brief=True) for each in (attempt, rival)]
        fields = {"analysis": prose(_PROSE_CHARACTERS), "better": {"enum": ["A", "B", "neither"]}}
        traced = [attempt, rival] if kind in ("trajectory", "repair") else [attempt]
        prompts = (self.dossier.for_comparison(*chains[::order]) for order in (1, -1))
        async with side_by_side() as group:
            calls = [group.create_task(self._ask("judge", traced, each, _Compared, fields)) for each in prompts]
        replies = [call.result() for call in calls]
        choices = [reply.better if reply else None for reply in replies]
        comparison = Comparison(
            trajectory=attempt.place_in(self._trace),
            rival=kind,
            rival_plan=rival.executed.plan if rival.executed else None,
            winner="answer" if choices == ["A", "B"] else "rival" if choices == ["B", "A"] else "neither",
            analyses=[one_line(reply.analysis, 600) if reply else "The reply could not be read." for reply in replies],
        )
        self._trace.comparisons.append(comparison)
        return comparison

    async def _chain(self, attempt: Attempt, *, is_brief: bool = False) -> str:
        return await self.engine.do(lambda run: self.dossier.chain(run, attempt, is_brief=is_brief))

    async def _ask(
        self,
        role: Role,
        attempts: Sequence[Attempt],
        messages: list[Message],
        shape: type[_Reply],
        fields: Mapping[str, object],
    ) -> _Reply | None:
        call = ModelCall(role=role, trajectories=[each.place_in(self._trace) for each in attempts], messages=messages)
        self._trace.model_calls.append(call)
        choices = await make_call(self._model, call, self._budget, messages, object_of({**fields}, [*fields]))
        try:
            return read_json(choices[0], shape, "what was asked for")
        except BadReply:
            return None
