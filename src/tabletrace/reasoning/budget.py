"""One budget of steps, tokens and time for all of a question's trajectories."""

import time
from dataclasses import dataclass

from tabletrace.llm.chat import Completion
from tabletrace.options import Effort, Options

_STEPS: dict[Effort, int] = {"fast": 10, "standard": 12, "thorough": 16}
_PLANS: dict[Effort, int] = {"fast": 3, "standard": 4, "thorough": 4}
_WAVES: dict[Effort, tuple[int, ...]] = {"fast": (3,), "standard": (3, 2), "thorough": (5, 4)}
_CHECKED_WAVES: dict[Effort, tuple[int, ...]] = {"fast": (1,), "standard": (1, 2, 2), "thorough": (5, 4)}
_TOKENS_PER_SAMPLE = 60_000


@dataclass
class Budget:
    deadline: float
    """On `time.monotonic()`."""
    steps: int
    """The replies that one trajectory may use before it is asked for its last step."""
    plans: int
    """The replies that it may use where each is a whole plan."""
    tokens: int
    """Prompt and completion tokens, over all trajectories."""
    waves: tuple[int, ...]
    """How many trajectories start together, each time that the ones so far have not settled the question."""
    checked_waves: tuple[int, ...]
    """The same where the built-in planner is sure, so that one trajectory may be enough."""
    tokens_spent: int = 0
    rounds: int = 0
    """The longest chain of calls so far, of which each had to wait for the one before."""

    @classmethod
    def of(cls, options: Options) -> "Budget":
        """The budget of a question that starts now."""
        effort, asked = options.effort, (options.samples,) if options.samples else None
        waves, deadline = asked or _WAVES[effort], time.monotonic() + options.timeout_seconds
        tokens = _TOKENS_PER_SAMPLE * sum(waves)
        return cls(deadline, _STEPS[effort], _PLANS[effort], tokens, waves, asked or _CHECKED_WAVES[effort])

    def spend(self, completion: Completion) -> None:
        self.tokens_spent += completion.prompt_tokens + completion.completion_tokens

    @property
    def out_of_tokens(self) -> bool:
        return self.tokens_spent >= self.tokens

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()
