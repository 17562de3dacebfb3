"""Table-Critic's Curator: makes a template of an accepted repair, and says where in the tree it belongs.

Like the Mentor it is shown outlines only. The Judge's and the Critic's words can quote cells, so none of them get here.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, JsonValue

from tabletrace.llm.client import ModelClient
from tabletrace.plans.steps import Plan, Step
from tabletrace.question import Question
from tabletrace.reasoning.critic.tree import Addition, CritiqueTemplate, Growth, Route, TemplateTree
from tabletrace.reasoning.replies import BadReply, prose
from tabletrace.skills.conversation import StagedChat, checked_rule, fill
from tabletrace.skills.distil import method_of
from tabletrace.skills.outlines import Outliner
from tabletrace.tables.table import Table
from tabletrace.trace import Trace, Trajectory

_TEXT_CHARACTERS = 400
_NAME_CHARACTERS = 40
_SHOWN_ADVICE = 3
_GROWTHS: dict[str, Growth] = {"append": "appended", "split": "split", "branch": "branched"}


class _Filing(BaseModel):
    advice: str
    growth: Literal["append", "split", "branch"]
    name: str = ""
    name_for_rest: str = ""


@dataclass(frozen=True)
class RepairOutline:
    """An accepted repair in outline, with advice that is distilled from its steps."""

    template: CritiqueTemplate
    kept: str
    route: Route


def repair_of(job_id: str, question: Question, tables: Sequence[Table], trace: Trace) -> RepairOutline | None:
    """None unless a review changed the job's answer."""
    if not trace.reviews:
        return None
    first, last = trace.reviews[0], trace.reviews[-1]
    if last.ending != "accepted" or last.repair is None or last.values_after == first.values_before:
        return None
    wrong, right = trace.trajectories[first.trajectory], trace.trajectories[last.repair]
    if wrong.query or right.query:
        # A template outlines steps, and those of a query are the compiler's.
        return None
    before, after = [each.step for each in wrong.steps], [each.step for each in right.steps]
    shared = 0
    while shared < min(len(before), len(after)) and before[shared] == after[shared]:
        shared += 1
    outliner = Outliner(tables)
    kept = outliner.pattern(before[:shared])[:_TEXT_CHARACTERS]
    fault = _outlined(outliner, wrong, before[shared : shared + 1])
    mended = _outlined(outliner, right, after[shared:])
    asked = outliner.question(question.text)[:_TEXT_CHARACTERS]
    method = "decline" if right.ending == "declined" else _method(after[shared:], outliner)
    template = CritiqueTemplate(
        id="crt_" + hashlib.sha256(f"{asked}\n{fault}\n{mended}".encode()).hexdigest()[:16],
        question=asked,
        wrong=fault,
        right=mended,
        advice=f"Check this step's columns and values against the question. The right way on was to {method}.",
        job_id=job_id,
    )
    return RepairOutline(template, kept, tuple(first.route))


async def curate(model: ModelClient | None, repair: RepairOutline, tree: TemplateTree) -> Addition:
    """With no model, or a reply that cannot be used, the template joins the leaf that it was routed to.

    Raises ModelError.
    """
    template, leaf = repair.template, tree.nearest_leaf(repair.route)
    plain = Addition(template=template, growth="appended", leaf=leaf)
    if model is None:
        return plain
    request = fill(
        "curate",
        question=template.question,
        kept=repair.kept or "none",
        wrong=template.wrong,
        right=template.right,
        kinds="\n".join(f"- {' > '.join(route)}" for route in tree.leaves()),
        leaf=" > ".join(leaf),
        advice="\n".join(f"- {each.advice}" for each in tree.leaves()[leaf].templates[-_SHOWN_ADVICE:]),
    )
    fields: dict[str, JsonValue] = {
        "advice": prose(_TEXT_CHARACTERS),
        "growth": {"enum": [*_GROWTHS]},
        "name": prose(_NAME_CHARACTERS),
        "name_for_rest": prose(_NAME_CHARACTERS),
    }
    conversation = StagedChat(model, fill("curator"))
    try:
        filing = await conversation.ask(request, _Filing, fields)
        advice = checked_rule(filing.advice, conversation.asked, _TEXT_CHARACTERS)
    except BadReply:
        return plain
    return Addition(
        template=template.model_copy(update={"advice": advice}),
        growth=_GROWTHS[filing.growth],
        leaf=leaf,
        name=_name(filing.name),
        name_for_rest=_name(filing.name_for_rest),
    )


def _outlined(outliner: Outliner, trajectory: Trajectory, steps: Sequence[Step]) -> str:
    ending = "decline" if trajectory.ending == "declined" else "finish"
    return outliner.pattern(steps)[:_TEXT_CHARACTERS] or ending


def _method(steps: Sequence[Step], outliner: Outliner) -> str:
    return method_of(Plan(steps=list(steps)), outliner)[:300] if steps else "finish"


def _name(text: str) -> str:
    """Plain words, since a name goes into the routing call's schema and is joined to others with a sign."""
    return " ".join(re.findall(r"[a-z]+", text.lower()))[:_NAME_CHARACTERS].strip()
