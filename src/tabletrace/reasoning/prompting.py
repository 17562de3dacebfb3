"""Builds prompts from the template files. What is fixed comes first and turns only append, so prefix caches hit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from string import Template

from tabletrace.language.linking.cells import linked_cells
from tabletrace.llm.chat import Message
from tabletrace.llm.errors import PromptTooLong
from tabletrace.llm.tokens import estimate_prompt, estimate_tokens
from tabletrace.options import Options
from tabletrace.plans.engine import Run
from tabletrace.plans.results import State
from tabletrace.plans.steps import Step
from tabletrace.question import Question
from tabletrace.reasoning.guidance import Guidance, Retrieved, guidance_of
from tabletrace.reasoning.hints import Hints
from tabletrace.reasoning.quoting import inert
from tabletrace.reasoning.step_parts import expressions, listed_columns, made_columns, pieces
from tabletrace.reasoning.step_text import step_line
from tabletrace.reasoning.table_text import (
    WHOLE_TABLE_CELLS,
    WHOLE_TABLE_ROWS,
    TableView,
    describe_links,
    describe_state,
    describe_table,
    rows_text,
)
from tabletrace.semantics.resolving import semantic_model
from tabletrace.tables.table import Table

REPLY_TOKENS = 400

_TABLE_TOKENS = 2600
_EXTRA_TABLE_TOKENS = 600
_LINK_TOKENS = 200
_SKILL_TOKENS = 700
_HINT_TOKENS = 400
_STATE_TOKENS = 600
_STATE_ROWS = 10
_LEAST_TABLE_TOKENS = 100


@dataclass(frozen=True)
class Turn:
    """A reply and what the model was told about it. `brief` replaces `feedback` when the context runs out."""

    reply: str
    feedback: str
    brief: str
    is_step: bool = True
    """False where the reply only named an operator, or was taken over from an earlier plan."""


@cache
def _template(name: str) -> Template:
    path = files("tabletrace.reasoning").joinpath("prompts", f"{name}.txt")
    return Template(path.read_text(encoding="utf-8").rstrip("\n"))


def fill(template: str, **values: object) -> str:
    return _template(template).substitute(values)


def earlier_text(question: Question) -> str:
    """The question that a follow-up follows, with its plan."""
    if not (earlier := question.earlier):
        return ""
    steps = enumerate(earlier.plan.steps if earlier.plan else (), 1)
    lines = "\n".join(f"{number}. {step_line(step)}" for number, step in steps)
    plan = f"Its plan:\n<data>\n{lines}\n</data>" if lines else "It was not answered."
    return fill("earlier", question=inert(earlier.question, 2000), plan=plan)


def view_tables(run: Run, question: Question, tables: Sequence[Table]) -> list[TableView]:
    views, model = [], semantic_model(tables)
    for place, table in enumerate(tables):
        window = max(3, min(WHOLE_TABLE_ROWS, WHOLE_TABLE_CELLS // len(table.columns)))
        first_rows = run.state([], window, table=place)
        views.append(
            TableView(table, first_rows, linked_cells(question.in_context, table), list(model.parents_of(table.name)))
        )
    return views


class Prompts:
    """The prompts of one question, for a model with a given context length."""

    def __init__(
        self,
        question: Question,
        views: Sequence[TableView],
        options: Options,
        context_length: int,
        skills: Retrieved | None,
        hints: Hints,
    ) -> None:
        self._question = question
        self.earlier = earlier_text(question)
        self._views = views
        self._options = options
        self._system = fill("system") + (f"\n{fill('reward')}" if options.reward_feedback else "")
        self.separates_executor = options.executor == "separate"
        if self.separates_executor:
            self._system += f"\n{fill('separate')}"
        self._skills = skills
        self._hints = hints
        self.guidance = Guidance()
        self.hinted = ""
        self.context_length = context_length
        self._room = context_length - REPLY_TOKENS
        free = self._room - estimate_prompt(self._opening(""))
        if free < _LEAST_TABLE_TOKENS * len(views):
            raise PromptTooLong(
                f"A context of {context_length:,} tokens is too short for the instructions, the question and "
                f"{len(views)} table(s). Serve the model with a longer one."
            )
        self._state_tokens = min(_STATE_TOKENS, free // 4)
        self.data = self._data(min(free * 2 // 3, _TABLE_TOKENS + _EXTRA_TABLE_TOKENS * (len(views) - 1)))
        # Skills come after the tables and out of the turns' share, so they never change a table's text.
        self.guidance = guidance_of(skills, min(_SKILL_TOKENS, free // 6))
        self.hinted = hints.text(min(_HINT_TOKENS, free // 12))

    def shorter_than(self, refused: Sequence[Message]) -> "Prompts":
        """For when the server finds a prompt too long: its context is shorter than it said, or its tokens are."""
        length = estimate_prompt(refused) * 3 // 4 + REPLY_TOKENS
        return Prompts(self._question, self._views, self._options, length, self._skills, self._hints)

    def messages(self, turns: Sequence[Turn], instruction: str | None = None, after: int = 0) -> list[Message]:
        """The conversation so far, with an instruction `after` so many turns.

        If it does not fit, the oldest states lose their rows, then the oldest turns go.
        """
        opening, turns = self._opening(self.data, None if after else instruction), list(turns)
        if instruction and after:
            last = turns[after - 1]
            feedback, brief = f"{last.feedback}\n{instruction}", f"{last.brief}\n{instruction}"
            turns[after - 1] = replace(last, feedback=feedback, brief=brief)
        room = self._room - estimate_prompt(opening)
        said: list[Message] = []
        for turn in turns:
            said += [Message(role="assistant", content=turn.reply), Message(role="user", content=turn.feedback)]
        for place, turn in enumerate(turns):
            if estimate_prompt(said) <= room:
                break
            said[2 * place + 1] = Message(role="user", content=turn.brief)
        while len(said) > 2 and estimate_prompt(said) > room:
            del said[:2]
        return [*opening, *said]

    def state_feedback(self, steps: Sequence[Step], state: State, reward: float) -> tuple[str, str]:
        """What the model is told of a new state: in full, and without its rows."""
        headline = f"s{len(steps)}: {rows_text(state.row_count)}"
        if self._options.reward_feedback:
            headline += f", reward {reward:.2g}"
        rows = self.state_rows(steps, state, self._state_tokens, _STATE_ROWS)
        notes = "".join(f"\n{inert(note.message)}" for note in state.notes[:2])
        return fill("state", headline=headline, rows=rows + notes), headline

    def state_rows(self, steps: Sequence[Step], state: State, tokens: int, rows: int) -> str:
        return describe_state(state, self._options.table_format, tokens, rows, self._named(steps, state))

    def _named(self, steps: Sequence[Step], state: State) -> set[str]:
        """The state's columns that the plan or the question names."""
        parts = pieces(*(expression for step in steps for expression in expressions(step)))
        listed = (column for step in steps for column in (*listed_columns(step), *made_columns(step)))
        used = {column.lower() for column in (*parts.quoted, *parts.words, *listed)}
        asked = self._question.in_context.lower()
        return {column.name for column in state.columns if (name := column.name.lower()) in used or name in asked}

    def for_reasoner(self, evidence: str) -> list[Message]:
        return [Message(role="system", content=fill("reasoner")), Message(role="user", content=self._task(evidence))]

    def for_review(self, request: str) -> list[Message]:
        """Without the skills and hints that led to the plan, so that a reviewer does not repeat their mistake."""
        task = f"{self._task(self.data, with_skills=False)}\n{request}"
        return [Message(role="system", content=fill("review")), Message(role="user", content=task)]

    def _opening(self, data: str, instruction: str | None = None) -> list[Message]:
        hints = fill("hints", readings=self.hinted) if self.hinted else None
        task = "\n".join(filter(None, [self._task(data), hints, instruction]))
        return [Message(role="system", content=self._system), Message(role="user", content=task)]

    def _task(self, data: str, *, with_skills: bool = True) -> str:
        question = self._question
        asked = fill("claim" if question.task == "verify" else "question", text=inert(question.text, 100_000))
        asked = f"{self.earlier}\n{asked}" if self.earlier else asked
        skills = f"{fill('skills', lessons=self.guidance.text)}\n" if with_skills and self.guidance.uses else ""
        return fill("opening", data=data, skills=skills, today=f"{question.today:%A} {question.today}", question=asked)

    def _data(self, tokens: int) -> str:
        links = describe_links(self._views, min(_LINK_TOKENS, tokens // 5))
        # A fixed share is held back for the links, so that a table's text is the same for every question.
        tokens -= min(_LINK_TOKENS, tokens // 5)
        parts = []
        for place, view in enumerate(self._views):
            share = tokens // (len(self._views) - place)
            parts.append(describe_table(view, self._question.in_context, self._options.table_format, share))
            tokens -= estimate_tokens(parts[-1])
        if links:
            parts.append(fill("links", cells="\n".join(links)))
        return "\n\n".join(parts)
