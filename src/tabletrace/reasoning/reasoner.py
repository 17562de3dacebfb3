"""SkillTGR's Reasoner, as a check: it answers from the evidence triples, but only a plan's result is returned."""

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict

from tabletrace.llm.chat import Choice
from tabletrace.llm.client import ModelClient
from tabletrace.llm.tokens import estimate_prompt
from tabletrace.plans.results import Execution
from tabletrace.reasoning.agreement import agrees
from tabletrace.reasoning.attempt import Attempt
from tabletrace.reasoning.calling import make_call
from tabletrace.reasoning.doubt import BASELESS_OBJECTION, CONTRADICTED, REPAIRED, Doubt
from tabletrace.reasoning.draft import OpenTrajectory
from tabletrace.reasoning.engine_thread import EngineThread
from tabletrace.reasoning.prompting import fill
from tabletrace.reasoning.quoting import inert, literal, name, one_line
from tabletrace.reasoning.replies import BadReply, read_json, reasoner_schema
from tabletrace.reasoning.search import TrajectorySearch
from tabletrace.reasoning.selection import RankedAnswer, in_order, rank_answers, trust
from tabletrace.reasoning.step_text import moves_of
from tabletrace.reasoning.stepping import Stepper
from tabletrace.reasoning.subgraph import is_in_table, subgraph_of
from tabletrace.trace import ModelCall, Reasoning, Trace, Triple, Verdict

_REPLY_TOKENS = 600
_SUBGRAPH_TOKENS = 1800
_MOST_TRIPLES = 8
_MOST_ANSWER_ROWS = 10
"""A longer answer does not fit in a reply, so there only a stated fault counts as disagreement."""
_MOST_OVERRULED_VOTES = 2
_DOUBTS: dict[Verdict, Doubt] = {
    "disagrees": Doubt(
        "Reading the cells, the model disagreed with this plan, and no repair settled it.",
        CONTRADICTED,
        is_opinion=True,
    ),
    "ungrounded": Doubt(
        "The model disagreed with this plan, though its reasons were not found in the cells.",
        BASELESS_OBJECTION,
        is_opinion=True,
    ),
}
_REPLACED = Doubt(
    "The first plan was replaced after a check against the cells. It is among the alternatives.",
    REPAIRED,
    is_opinion=True,
)


class _Cited(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    row: str
    column: str
    value: str | None


class _Reply(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    path: list[_Cited]
    thought: str = ""
    sound: bool = True
    fault: str | None = None
    answer: list[str | bool]


class Reasoner:
    def __init__(self, model: ModelClient, engine: EngineThread, stepper: Stepper, trace: Trace) -> None:
        self._model = model
        self._engine = engine
        self._stepper = stepper
        self._trace = trace
        self._tables = stepper.tables
        self._doubt: Doubt | None = None

    async def checked(
        self, candidates: Sequence[RankedAnswer], reasoning: Reasoning | None, *, may_repair: bool
    ) -> list[RankedAnswer]:
        """The candidates, with the best one doubted or replaced if the Reasoner disagrees, or did in `reasoning`."""
        best = candidates[0]
        if best.attempt.is_refusal or self._stepper.budget.out_of_tokens:
            return list(candidates)
        reasoning = reasoning or await self.reason(best.attempt)
        self._doubt = _DOUBTS.get(reasoning.verdict)
        doubted = self.unrepaired(candidates)
        is_outvoted = best.votes > _MOST_OVERRULED_VOTES and not best.attempt.doubts
        if reasoning.verdict != "disagrees" or not may_repair or is_outvoted:
            return doubted
        reasoning.repair = len(self._trace.trajectories)
        search = TrajectorySearch(self._model, self._engine, self._stepper, self._trace)
        repair = await search.repair(
            OpenTrajectory(instruction=fill("objection", report=_objection(best.attempt, reasoning)))
        )
        if repair.vote in (None, best.attempt.vote):
            return doubted
        [rival] = rank_answers([repair], "vote")
        others = [candidate for candidate in doubted if candidate.attempt.vote != repair.vote]
        # A repair that raises more doubts may simply have typed in what the Reasoner said.
        if trust(repair) >= trust(best.attempt) and await self._is_borne_out(repair, reasoning):
            return in_order(rival.doubted(_REPLACED), others)
        return in_order(others[0], [*others[1:], rival])

    def unrepaired(self, candidates: Sequence[RankedAnswer]) -> list[RankedAnswer]:
        """The candidates in their order, with whatever doubt has been raised so far."""
        if self._doubt is None:
            return list(candidates)
        return in_order(candidates[0].doubted(self._doubt), candidates[1:])

    async def _is_borne_out(self, repair: Attempt, objection: Reasoning) -> bool:
        if repair.is_refusal or repair.executed is None:
            return False
        if agrees(objection.answer, repair.executed.execution):
            return True
        second = await self.reason(repair)
        return second.verdict == "agrees" and all(triple.in_table for triple in second.path)

    async def reason(self, attempt: Attempt) -> Reasoning:
        assert attempt.executed is not None
        stepper, execution = self._stepper, attempt.executed.execution
        prompts = stepper.prompts
        room = prompts.context_length - _REPLY_TOKENS - estimate_prompt(prompts.for_reasoner(""))
        subgraph = await self._engine.do(
            lambda _: subgraph_of(
                stepper.question.in_context, self._tables, attempt.trajectory, execution, min(room, _SUBGRAPH_TOKENS)
            )
        )
        place = attempt.place_in(self._trace)
        messages = prompts.for_reasoner(subgraph.text)
        call = ModelCall(role="reasoner", trajectories=[place], messages=messages)
        self._trace.model_calls.append(call)
        schema = reasoner_schema(subgraph.rows, subgraph.columns, _MOST_TRIPLES)
        choices = await make_call(self._model, call, stepper.budget, messages, schema, max_tokens=_REPLY_TOKENS)
        reasoning = await self._engine.do(lambda _: self._judged(choices[0], place, execution))
        self._trace.reasonings.append(reasoning)
        return reasoning

    def _judged(self, choice: Choice, trajectory: int, execution: Execution) -> Reasoning:
        try:
            reply = read_json(choice, _Reply, "a reasoning path")
        except BadReply:
            return Reasoning(trajectory=trajectory, verdict="unusable")
        cited = (Triple(row=t.row, column=t.column, value=t.value or "") for t in reply.path[:_MOST_TRIPLES])
        path = [triple.model_copy(update={"in_table": is_in_table(triple, self._tables)}) for triple in cited]
        answer = [str(value) for value in reply.answer[:100]]
        fault = "" if reply.sound else one_line(reply.fault or "", 300)
        verdict: Verdict
        if reply.sound and not answer:
            verdict = "unusable"
        elif reply.sound and (execution.row_count > _MOST_ANSWER_ROWS or agrees(answer, execution)):
            verdict = "agrees"
        else:
            # A count of nothing has no cells to cite.
            has_path = bool(path) or not execution.evidence.cells
            verdict = "disagrees" if has_path and all(triple.in_table for triple in path) else "ungrounded"
        thought = one_line(reply.thought, 600)
        return Reasoning(
            trajectory=trajectory, verdict=verdict, path=path, thought=thought, answer=answer, fault=fault or None
        )


def _objection(attempt: Attempt, reasoning: Reasoning) -> str:
    """Leaves out the Reasoner's answer, so that the repair is not steered to type it in."""
    cells = " ".join(f"({inert(t.row)}, {name(t.column)}, {literal(t.value)})" for t in reasoning.path)
    fault = inert(reasoning.fault or reasoning.thought or "The cells give another answer.")
    return "\n".join([*moves_of(attempt.trajectory), f"Objection: {fault}", f"Cells: {cells or 'none'}"])
