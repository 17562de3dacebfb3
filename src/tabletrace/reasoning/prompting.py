"""Builds prompts from the template files. What is fixed comes first and turns only append, so prefix caches hit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from string import Template

from tabletrace.llm.chat import Message
from tabletrace.llm.errors import PromptTooLong
from tabletrace.llm.tokens import estimate_prompt, estimate_tokens
from tabletrace.options import Options
from tabletrace.plans.results import State
from tabletrace.plans.steps import Step
from tabletrace.question import Question
from tabletrace.reasoning.coverage import missing_names
from tabletrace.reasoning.guidance import Guidance, Retrieved, guidance_of
from tabletrace.reasoning.overview import describe_links, described, overview
from tabletrace.reasoning.queries.briefing import Briefing
from tabletrace.reasoning.queries.view import DatasetView
from tabletrace.reasoning.quoting import inert
from tabletrace.reasoning.step_parts import expressions, listed_columns, made_columns, pieces
from tabletrace.reasoning.step_text import step_line
from tabletrace.reasoning.table_text import TableView, as_typed, describe_state

REPLY_TOKENS = 400

_PLAN_TOKENS = 1200
_TABLE_TOKENS = 1000
_EXTRA_TABLE_TOKENS = 150
_MOST_TABLE_TOKENS = 1400
_WHOLE_TABLE_TOKENS = 2200
_BRIEFING_TOKENS = 1700
_TABLE_TOKENS_BESIDE_METRICS = 700
_LINK_TOKENS = 200
_SKILL_TOKENS = 320
_STATE_TOKENS = 400
_EXAMPLES_CONTEXT = 4000
"""A shorter context leaves the tables too little room beside the worked examples."""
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
    data: str = ""
    """The part of the feedback that came from the tables."""

    def followed_by(self, note: str) -> "Turn":
        return replace(self, feedback=f"{self.feedback}\n{note}", brief=f"{self.brief}\n{note}")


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
    plan = "It was answered by a query." if earlier.analysis else plan
    return fill("earlier", question=inert(earlier.question, 2000), plan=plan)


class Prompts:
    """The prompts of one question, for a model with a given context length."""

    def __init__(
        self,
        question: Question,
        views: Sequence[TableView],
        options: Options,
        context_length: int,
        skills: Retrieved | None,
        dataset: DatasetView | None = None,
    ) -> None:
        self.dataset = dataset
        self.takes_queries = bool(dataset and dataset.takes_queries)
        self._briefing = Briefing(dataset) if dataset else None
        self._question = question
        self.earlier = earlier_text(question)
        self._views = views
        self._tables = [view.table for view in views]
        self._options = options
        self.shows_reward = options.reward_feedback
        self.separates_executor = options.executor == "separate"
        self.is_stepwise = self.separates_executor or options.effort == "thorough"
        self._skills = skills
        self.guidance = Guidance()
        self.hides_columns = False
        self.context_length = context_length
        self._system = self._instructions()
        self._missing = missing_names(question, self._tables, (c.text for view in views for c in view.linked))
        # The notes on columns would send the model to look for one where there is a metric.
        self._missing = [] if self.takes_queries else self._missing
        self.reply_tokens = (
            REPLY_TOKENS if self.is_stepwise else max(REPLY_TOKENS, min(_PLAN_TOKENS, context_length // 5))
        )
        self._room = context_length - self.reply_tokens
        free = self._room - estimate_prompt(self._opening(""))
        if free < _LEAST_TABLE_TOKENS:
            raise PromptTooLong(
                f"A context of {context_length:,} tokens is too short for the instructions, the question and "
                "a table. Serve the model with a longer one."
            )
        self._state_tokens = min(_STATE_TOKENS, free // 4)
        self._data_room = free * 2 // 3
        self.data = self._data()
        # Skills come after the tables and out of the turns' share, so they never change a table's text.
        self.guidance = guidance_of(skills, min(_SKILL_TOKENS, free // 6))

    def shorter_than(self, refused: Sequence[Message]) -> "Prompts":
        """For when the server finds a prompt too long: its context is shorter than it said, or its tokens are."""
        length = estimate_prompt(refused) * 3 // 4 + REPLY_TOKENS
        return Prompts(self._question, self._views, self._options, length, self._skills, self.dataset)

    def messages(self, turns: Sequence[Turn], instruction: str | None = None, after: int = 0) -> list[Message]:
        """The conversation so far, with an instruction `after` so many turns.

        If it does not fit, the oldest states lose their rows, then the oldest turns go.
        """
        opening, turns = self._opening(self.data, None if after else instruction), list(turns)
        if instruction and after:
            turns[after - 1] = turns[after - 1].followed_by(instruction)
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

    def state_data(self, steps: Sequence[Step], state: State) -> str:
        notes = "".join(f"\n{inert(note.message)}" for note in state.notes[:2])
        return f"<data>\n{self.state_rows(steps, state, self._state_tokens, _STATE_ROWS)}{notes}\n</data>"

    def state_rows(self, steps: Sequence[Step], state: State, tokens: int, rows: int) -> str:
        shown = as_typed(state, self._tables)
        return describe_state(shown, self._options.table_format, tokens, rows, self._named(steps, state))

    def described(self, names: Sequence[str]) -> str:
        tokens = min(_WHOLE_TABLE_TOKENS, self._data_room // 2)
        metrics = self._briefing.described(names, tokens) if self._briefing else ""
        tokens -= estimate_tokens(metrics)
        tables = described(self._views, names, self._question.in_context, self._options.table_format, tokens)
        text = "\n".join(filter(None, [metrics, tables])) or "There is no such table or column."
        return f"<data>\n{text}\n</data>"

    def go_on(self, states: int) -> str:
        """How to reply to feedback on a whole plan."""
        return fill("go_on", states=states) if states else "Give the whole plan."

    def _named(self, steps: Sequence[Step], state: State) -> set[str]:
        """The state's columns that the plan or the question names."""
        parts = pieces(*(expression for step in steps for expression in expressions(step)))
        listed = (column for step in steps for column in (*listed_columns(step), *made_columns(step)))
        used = {column.lower() for column in (*parts.quoted, *parts.words, *listed)}
        asked = self._question.in_context.lower()
        return {column.name for column in state.columns if (name := column.name.lower()) in used or name in asked}

    def for_reasoner(self, evidence: str) -> list[Message]:
        task = self._task(evidence, self._lessons())
        return [Message(role="system", content=fill("reasoner")), Message(role="user", content=task)]

    def for_review(self, request: str) -> list[Message]:
        """Without the skills that led to the plan, so that a reviewer does not repeat their mistake."""
        task = f"{self._task(self.data, [])}\n{request}"
        return [Message(role="system", content=fill("review")), Message(role="user", content=task)]

    def _instructions(self) -> str:
        parts = [fill("single_step" if self.is_stepwise else "whole_plan"), fill("language")]
        parts += [fill("query")] * self.takes_queries
        if self.is_stepwise:
            parts += [fill("reward")] * self.shows_reward + [fill("separate")] * self.separates_executor
        if self.context_length >= _EXAMPLES_CONTEXT and (self.takes_queries or not self.is_stepwise):
            parts.append(fill("query_examples" if self.takes_queries else "examples"))
        return "\n\n".join(parts)

    def _opening(self, data: str, instruction: str | None = None) -> list[Message]:
        notes = [fill("describe_metrics")] if self.takes_queries else [fill("describe")] * self.hides_columns
        notes += self._lessons()
        notes += [fill("missing", words=inert(", ".join(self._missing)))] if self._missing else []
        task = "\n".join(filter(None, [self._task(data, notes), instruction]))
        return [Message(role="system", content=self._system), Message(role="user", content=task)]

    def _lessons(self) -> list[str]:
        return [fill("skills", lessons=self.guidance.text)] if self.guidance.uses else []

    def _task(self, data: str, notes: Sequence[str]) -> str:
        question = self._question
        asked = fill("claim" if question.task == "verify" else "question", text=inert(question.text, 100_000))
        asked = f"{self.earlier}\n{asked}" if self.earlier else asked
        noted = "".join(f"{note}\n" for note in notes)
        return fill("opening", data=data, notes=noted, today=f"{question.today:%A} {question.today}", question=asked)

    def _data(self) -> str:
        question, views = self._question.in_context, self._views
        briefing = self._briefing.text(min(_BRIEFING_TOKENS, self._data_room * 3 // 5)) if self._briefing else ""
        room = self._data_room - estimate_tokens(briefing)
        link_tokens = min(_LINK_TOKENS, room // 5)
        room = min(room - link_tokens, _TABLE_TOKENS_BESIDE_METRICS if self.takes_queries else room)
        tokens = min(room, _MOST_TABLE_TOKENS, _TABLE_TOKENS + _EXTRA_TABLE_TOKENS * (len(views) - 1))
        tables = overview(views, question, self._options.table_format, tokens, min(room, _WHOLE_TABLE_TOKENS))
        self.hides_columns = tables.is_partial
        links = describe_links(views, question, link_tokens)
        return "\n\n".join(filter(None, [briefing, tables.text, fill("links", cells="\n".join(links)) * bool(links)]))
