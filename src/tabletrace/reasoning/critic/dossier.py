"""What the reviewers are shown. The Judge's and the Critic's prompts open alike, so a prefix cache serves both."""

from collections.abc import Sequence

from tabletrace.llm.chat import Message
from tabletrace.llm.tokens import estimate_prompt, estimate_tokens
from tabletrace.plans.engine import Run
from tabletrace.reasoning.answer_checks import empty_states
from tabletrace.reasoning.attempt import Attempt
from tabletrace.reasoning.critic.tree import SHOWN_TEMPLATES, Branch, CritiqueTemplate
from tabletrace.reasoning.prompting import REPLY_TOKENS, fill
from tabletrace.reasoning.quoting import inert
from tabletrace.reasoning.step_text import moves_of
from tabletrace.reasoning.stepping import Stepper
from tabletrace.reasoning.subgraph import triples_of

_STATES_TOKENS = 1200
_BRIEF_TOKENS = 330
_TEMPLATES_TOKENS = 800
_INSTRUCTION_TOKENS = 300
_ROWS = 5
_ANSWER_ROWS = 10
_MOST_FINDINGS = 8


def findings_of(attempt: Attempt) -> list[str]:
    """All that is held against an attempt before the Judge sees it."""
    notes = [note.message for note in attempt.executed.execution.warnings] if attempt.executed else []
    return list(dict.fromkeys([*empty_states(attempt), *(d.message for d in attempt.doubts), *notes]))[:_MOST_FINDINGS]


class Dossier:
    def __init__(self, stepper: Stepper) -> None:
        self._stepper = stepper
        self._prompts = prompts = stepper.prompts
        used = estimate_prompt(prompts.for_review("")) + _INSTRUCTION_TOKENS + REPLY_TOKENS
        self._room = max(0, prompts.context_length - used)

    def chain(self, run: Run, attempt: Attempt, *, is_brief: bool = False) -> str:
        """The steps, the result's rows and the evidence. Two chains fit in one prompt. Blocking.

        Unless it `is_brief`, each earlier state shows its first rows too.
        """
        steps, lines = [each.step for each in attempt.trajectory.steps], moves_of(attempt.trajectory)
        is_query = bool(attempt.trajectory.query)
        tokens = min(_BRIEF_TOKENS if is_brief else _STATES_TOKENS, self._room // 2 - estimate_tokens("\n".join(lines)))
        evidence = self._evidence(attempt, tokens // 3)
        tokens -= estimate_tokens(evidence)
        rows = [""] * len(steps)
        # The result comes first, so that it never goes without.
        for count in reversed(range(1, len(steps) + 1)[-1 if is_brief or is_query else 0 :]):
            state, is_result = run.state(steps[:count], window=_ANSWER_ROWS), count == len(steps)
            share, most = (tokens // (1 if is_brief else 2), _ANSWER_ROWS) if is_result else (tokens // count, _ROWS)
            rows[count - 1] = self._prompts.state_rows(steps[:count], state, share, most) if state.row_count else ""
            tokens -= estimate_tokens(rows[count - 1])
        parts = [*(part for pair in zip(lines, rows[len(rows) - len(lines) :], strict=True) for part in pair), evidence]
        if attempt.executed and (result := attempt.executed.execution).width < len(result.columns):
            beside = ", ".join(column.name for column in result.columns[result.width :])
            parts.append(f"Shown beside the answer, and no part of it: {inert(beside)}")
        if attempt.trajectory.ending == "declined":
            parts.append(f"s{len(steps) + 1}: decline, since the tables lack: {inert(attempt.trajectory.detail or '')}")
        elif attempt.is_refusal:
            parts.append(f"No answer: {inert(attempt.trajectory.detail or '')}")
        # Only a model states assumptions, so they would tell the Judge of a blind comparison whose plan this is.
        parts += [f"It assumes: {inert(assumption)}" for assumption in attempt.assumptions if not is_brief]
        return "\n".join(filter(None, parts))

    def _evidence(self, attempt: Attempt, tokens: int) -> str:
        if attempt.answer is None:
            return ""
        tables = self._stepper.tables
        return triples_of(self._stepper.question.in_context, tables, attempt.answer.execution, tokens, 0).text

    def for_judge(self, chain: str, findings: Sequence[str]) -> list[Message]:
        noted = fill("findings", findings="\n".join(map(inert, findings))) + "\n" if findings else ""
        return self._prompts.for_review(fill("judge", chain=chain, findings=noted))

    def templates(self, leaf: Branch) -> list[CritiqueTemplate]:
        """The newest that fit, and always one."""
        tokens, shown = min(_TEMPLATES_TOKENS, self._room // 2), list(reversed(leaf.templates))[:SHOWN_TEMPLATES]
        while len(shown) > 1 and estimate_tokens(_templates_text(shown)) > tokens:
            shown.pop()
        return shown

    def for_critic(self, chain: str, steps: int, analysis: str, templates: Sequence[CritiqueTemplate]) -> list[Message]:
        request = fill(
            "critic", chain=chain, analysis=inert(analysis, 600), templates=_templates_text(templates), next=steps + 1
        )
        return self._prompts.for_review(request)

    def for_comparison(self, first: str, second: str) -> list[Message]:
        return self._prompts.for_review(fill("compare", first=first, second=second))


def for_router(analysis: str, kinds: Sequence[str]) -> list[Message]:
    listed = "\n".join(f"- {inert(kind)}" for kind in kinds)
    return [Message(role="user", content=fill("route", analysis=inert(analysis, 600), kinds=listed))]


def _templates_text(templates: Sequence[CritiqueTemplate]) -> str:
    parts = ({"question": t.question, "wrong": t.wrong, "right": t.right, "advice": t.advice} for t in templates)
    return "\n".join(fill("template", **{key: inert(text, 400) for key, text in part.items()}) for part in parts)
