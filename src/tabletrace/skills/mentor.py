"""SkillTGR's Mentor: parses a trajectory, induces rules from it, and synthesises a skill.

The model is shown outlines only, so nothing written in a table can steer what it writes.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel, JsonValue

from tabletrace.lexicon.words import stems
from tabletrace.llm.client import ModelClient
from tabletrace.question import Question
from tabletrace.reasoning.quoting import inert
from tabletrace.reasoning.replies import BadReply, prose
from tabletrace.result import Result
from tabletrace.skills.conversation import RULE_CHARACTERS, StagedChat, checked_rule, fill
from tabletrace.skills.distil import distil
from tabletrace.skills.outlines import Outliner
from tabletrace.skills.skill import Draft
from tabletrace.tables.table import Table
from tabletrace.trace import Trace, TracedStep, Trajectory

TRUSTED_CONFIDENCE = 0.7
"""Without feedback, only an answer with this confidence can teach a successful skill."""

_LEAST_KEPT = 0.4
_MOST_STEPS = 10
_MOST_DEAD_ENDS = 3


class _Analysis(BaseModel):
    objective: str
    decisions: str
    critique: str
    verdict: Literal["successful", "failed", "unsure"]


class _Rules(BaseModel):
    rules: list[str]


class _Rule(BaseModel):
    rule: str


async def mentor(
    model: ModelClient | None,
    question: Question,
    tables: Sequence[Table],
    result: Result,
    trace: Trace,
    verdict: bool | None,
) -> list[Draft]:
    """What a job teaches, which may be nothing. `verdict` is a user's, and outranks the Mentor's own.

    With no model, or one whose replies cannot be read, the skill is distilled from the plan. Raises ModelError.
    """
    if result.plan is None or (verdict is None and result.outcome != "answered"):
        return []
    if any(each.selected and each.query for each in trace.trajectories):
        # A compiler wrote these steps. As a skill they would teach a model to go around the metrics.
        return []
    if model is not None:
        try:
            return await _mentored(model, question, tables, result, trace, verdict)
        except BadReply:
            pass
    if verdict is None and not _is_trusted(result):
        return []
    return [distil(question, tables, result.plan, verdict is not False)]


async def merge_rules(model: ModelClient, a: str, b: str) -> str:
    """One rule from the existing one, `a`, and a new one. It is `a` if the reply is no merge. Raises ModelError."""
    pair = fill("merge_pair", existing=inert(a, 1000), new=inert(b, 1000))
    try:
        reply = await StagedChat(model, fill("merge")).ask(pair, _Rule, {"rule": prose(RULE_CHARACTERS)})
        merged = checked_rule(reply.rule, fill("merge"))
    except BadReply:
        return a
    # A weak model can lose a good rule in merging it.
    return merged if all(_share_kept(rule, merged) >= _LEAST_KEPT for rule in (a, b)) else a


async def _mentored(
    model: ModelClient, question: Question, tables: Sequence[Table], result: Result, trace: Trace, verdict: bool | None
) -> list[Draft]:
    assert result.plan is not None
    conversation = StagedChat(model, fill("mentor"))
    known = None if verdict is None else "successful" if verdict else "failed"
    request = fill(
        "parse",
        trajectory="\n".join(_trajectory(question, tables, result, trace)),
        verdict=fill("verdict_known", verdict=known) if known else fill("verdict_open"),
    )
    verdicts: list[JsonValue] = [known] if known else ["successful", "failed", "unsure"]
    notes = dict.fromkeys(("objective", "decisions", "critique"), prose(300))
    analysis = await conversation.ask(request, _Analysis, {**notes, "verdict": {"enum": verdicts}})
    polarity = known or analysis.verdict
    if polarity == "unsure" or (polarity == "successful" and verdict is None and not _is_trusted(result)):
        return []
    listed: JsonValue = {"type": "array", "items": prose(250), "maxItems": 3}
    if not (await conversation.ask(fill(f"induce_{polarity}"), _Rules, {"rules": listed})).rules:
        return []
    advice = "what to do" if polarity == "successful" else "what to avoid and what to do instead"
    skill = await conversation.ask(fill("synthesise", advice=advice), _Rule, {"rule": prose(RULE_CHARACTERS)})
    draft = distil(question, tables, result.plan, polarity == "successful")
    rule = checked_rule(skill.rule, conversation.asked)
    return [draft.model_copy(update={"rule": rule, "origin": "mentor"})]


def _is_trusted(result: Result) -> bool:
    """A supplied plan has full confidence, but nothing says that it fits the question."""
    return result.confidence >= TRUSTED_CONFIDENCE and result.planner != "supplied"


def _trajectory(question: Question, tables: Sequence[Table], result: Result, trace: Trace) -> Iterator[str]:
    """Nothing here may be free text: errors, warnings and the Reasoner's words can all quote cells."""
    assert result.plan is not None
    outliner = Outliner(tables)
    place, chosen = next(
        ((at, t) for at, t in enumerate(trace.trajectories) if [s.step for s in t.steps] == result.plan.steps),
        (None, Trajectory(planner=result.planner, steps=[TracedStep(step=step) for step in result.plan.steps])),
    )
    place, chosen = next(((at, t) for at, t in enumerate(trace.trajectories) if t.selected), (place, chosen))
    steps = [
        f"s{n}: {outliner.step(s.step, is_first=n == 1)}{_left(s)}" for n, s in enumerate(chosen.steps[:_MOST_STEPS], 1)
    ]
    yield f"{'Claim' if question.task == 'verify' else 'Question'}: {outliner.question(question.text)}"
    yield "Tables: " + ", ".join(f"table_{n} has {t.schema.row_count:,} rows" for n, t in enumerate(tables[:8], 1))
    yield f"Columns: {'; '.join(outliner.columns()[:8]) or 'none named'}"
    yield from steps
    for dead_end in chosen.discarded[:_MOST_DEAD_ENDS]:
        yield f"Tried and dropped: {outliner.step(dead_end.step)}{' (refused)' if dead_end.error else _left(dead_end)}"
    if result.table:
        yield f"Answer: {result.table.row_count:,} row(s) of {', '.join(c.type for c in result.table.columns[:8])}"
    else:
        yield "Answer: none, since nothing matched"
    if result.planner != "supplied":
        yield f"Confidence {result.confidence:.2f}, {len(result.warnings)} warning(s)"
    for reasoning in trace.reasonings:
        if reasoning.trajectory == place and reasoning.verdict in ("agrees", "disagrees"):
            yield f"A check against the cells {reasoning.verdict}"
        elif reasoning.repair is not None and reasoning.repair == place:
            replaced = [traced.step for traced in trace.trajectories[reasoning.trajectory].steps[:_MOST_STEPS]]
            yield f"It replaced this plan, which a check against the cells faulted: {outliner.pattern(replaced)}"
    if trace.reviews and trace.reviews[-1].ending == "accepted":
        replaced = [traced.step for traced in trace.trajectories[trace.reviews[0].trajectory].steps[:_MOST_STEPS]]
        yield f"It replaced this plan, which a review faulted: {outliner.pattern(replaced)}"


def _left(step: TracedStep) -> str:
    return "" if step.row_count is None else f" (leaves {step.row_count:,})"


def _share_kept(rule: str, merged: str) -> float:
    telling = {stem for stem in stems(rule) if len(stem) > 3}
    return len(telling & set(stems(merged))) / len(telling) if telling else 1
