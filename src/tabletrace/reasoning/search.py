"""RE-TAB's test-time scaling: several trajectories at once, until enough of them agree."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from tabletrace.llm.chat import Choice, Message
from tabletrace.llm.client import ModelClient
from tabletrace.llm.errors import ModelError, PromptTooLong
from tabletrace.reasoning.attempt import Attempt
from tabletrace.reasoning.calling import make_call
from tabletrace.reasoning.corroboration import needs_no_samples
from tabletrace.reasoning.draft import OpenTrajectory
from tabletrace.reasoning.engine_thread import EngineThread
from tabletrace.reasoning.prompting import Prompts
from tabletrace.reasoning.selection import has_majority
from tabletrace.reasoning.stepping import Stepper
from tabletrace.reasoning.turns import advance, move_of, role_of, schema_of
from tabletrace.trace import Ending, ModelCall, Role, StepEvent, Trace

_SAMPLING_TEMPERATURE = 0.7


class TrajectorySearch:
    """The trajectories of one question. They and the model calls are in the trace however the search ends."""

    def __init__(self, model: ModelClient, engine: EngineThread, stepper: Stepper, trace: Trace) -> None:
        self._model = model
        self._engine = engine
        self._stepper = stepper
        self._trace = trace
        self._first = len(trace.trajectories)
        self._samples: list[OpenTrajectory | Attempt] = []
        self._prompts: dict[int, Sequence[Message]] = {}
        self._branches: set[asyncio.Task[None]] = set()
        self._role: Role | None = None

    @property
    def attempts(self) -> list[Attempt]:
        return [sample for sample in self._samples if isinstance(sample, Attempt)]

    async def run(self) -> None:
        budget, opinion = self._stepper.budget, self._stepper.second_opinion
        with self._traced():
            for size in budget.checked_waves if opinion.is_sure else budget.waves:
                is_greedy = not self._samples and size == 1
                await self._wave(size, 0.0 if is_greedy else _SAMPLING_TEMPERATURE, OpenTrajectory())
                self._end_drafts("outvoted")
                is_settled = needs_no_samples(self.attempts[0], opinion) if is_greedy else self._agree()
                if is_settled or budget.out_of_tokens:
                    return

    async def repair(self, draft: OpenTrajectory, role: Role | None = None) -> Attempt:
        """Runs a search of one trajectory, which starts from an objection to an earlier plan."""
        self._role = role
        with self._traced():
            await self._wave(1, 0.0, draft)
        return self.attempts[0]

    @contextmanager
    def _traced(self) -> Iterator[None]:
        try:
            yield
        except ModelError as error:
            self._end_drafts("failed", error.detail)
            raise
        finally:
            self._end_drafts("failed", "The job ended before this trajectory did.")
            self._trace.trajectories += [attempt.trajectory for attempt in self.attempts]

    async def _wave(self, size: int, temperature: float, draft: OpenTrajectory) -> None:
        members = list(range(len(self._samples), len(self._samples) + size))
        self._samples += [OpenTrajectory()] * size
        self._start(draft, members, temperature)
        try:
            while self._branches and not self._agree():
                done, _ = await asyncio.wait(self._branches, return_when=asyncio.FIRST_COMPLETED)
                self._branches -= done
                for error in [branch.exception() for branch in done]:
                    if error:
                        raise error
        finally:
            branches, self._branches = self._branches, set()
            for branch in branches:
                branch.cancel()
            await asyncio.gather(*branches, return_exceptions=True)

    def _agree(self) -> bool:
        return has_majority(self.attempts, len(self._samples))

    def _start(self, draft: OpenTrajectory, members: Sequence[int], temperature: float) -> None:
        self._branches.add(asyncio.create_task(self._turn(draft, members, temperature)))

    async def _turn(self, draft: OpenTrajectory, members: Sequence[int], temperature: float) -> None:
        """A reply for each sample that shares a conversation. Those that propose the same steps stay together."""
        choices: list[Choice] = []
        while len(choices) < len(members):
            choices += await self._ask(draft, members[len(choices) :], temperature)
        cohorts: dict[str, tuple[Choice, list[int]]] = {}
        for member, choice in zip(members, choices, strict=True):
            cohorts.setdefault(move_of(choice, role_of(self._stepper, draft)), (choice, []))[1].append(member)
        going_on = []
        for choice, cohort in cohorts.values():
            after = await self._advance(draft, choice, cohort)
            for member in cohort:
                self._samples[member] = after.copy() if isinstance(after, Attempt) else after
            if isinstance(after, OpenTrajectory):
                going_on.append((after, cohort))
        for after, cohort in going_on:
            self._start(after, cohort, temperature)

    async def _advance(self, draft: OpenTrajectory, choice: Choice, members: Sequence[int]) -> OpenTrajectory | Attempt:
        stepper = replace(self._stepper, taken=[])
        after = await self._engine.do(partial(advance, stepper=stepper, draft=draft, choice=choice))
        places = [self._first + member for member in members]
        for number, step in stepper.taken:
            stepper.on_step(StepEvent(**dict(step), planner="llm", trajectories=places, number=number))
        return after

    async def _ask(self, draft: OpenTrajectory, members: Sequence[int], temperature: float) -> Sequence[Choice]:
        stepper = self._stepper
        while True:
            prompts = stepper.prompts
            messages = prompts.messages(draft.turns, draft.instruction, draft.kept)
            call = self._record(messages, members, self._role or role_of(stepper, draft))
            try:
                schema, n = schema_of(stepper, draft), len(members)
                return await make_call(
                    self._model, call, stepper.budget, messages, schema, n, temperature, prompts.reply_tokens
                )
            except PromptTooLong as error:
                await self._shorten(prompts, messages, error)

    async def _shorten(self, prompts: Prompts, messages: Sequence[Message], refusal: PromptTooLong) -> None:
        try:
            shorter = await self._engine.do(lambda _: prompts.shorter_than(messages))
        except PromptTooLong:
            raise refusal from None
        if shorter.context_length < self._stepper.prompts.context_length:
            self._stepper.prompts = shorter

    def _record(self, messages: Sequence[Message], members: Sequence[int], role: Role) -> ModelCall:
        prefixes = (place for place, prompt in self._prompts.items() if messages[: len(prompt)] == prompt)
        earlier = max(prefixes, key=lambda place: len(self._prompts[place]), default=None)
        call = ModelCall(
            role=role,
            trajectories=[self._first + member for member in members],
            continues=earlier,
            messages=list(messages if earlier is None else messages[len(self._prompts[earlier]) :]),
        )
        self._prompts[len(self._trace.model_calls)] = messages
        self._trace.model_calls.append(call)
        return call

    def _end_drafts(self, ending: Ending, detail: str | None = None) -> None:
        self._samples = [
            sample.ended(ending, detail) if isinstance(sample, OpenTrajectory) else sample for sample in self._samples
        ]
