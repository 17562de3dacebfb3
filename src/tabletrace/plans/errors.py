"""What can go wrong with a plan."""

from collections.abc import Iterable

from rapidfuzz import fuzz, process, utils


class StepError(Exception):
    """A step that was refused or failed. The message says what to write instead; `step_index` is from zero."""

    def __init__(self, message: str, step_index: int = 0) -> None:
        super().__init__(message)
        self.message = message
        self.step_index = step_index


class ExecutionError(StepError):
    """A step that passed the checks and then failed in DuckDB."""


class Interrupted(Exception):
    """The run was interrupted, or its deadline passed."""


class DefinitionError(ValueError):
    """Definitions that do not fit their table."""


def nearest(wanted: str, choices: Iterable[str]) -> list[str]:
    """The choices that look most like what was wanted, best first."""
    found = process.extract(wanted, list(choices), scorer=fuzz.WRatio, processor=utils.default_process, limit=3)
    return [choice for choice, score, _ in found if score >= max(65, found[0][1] - 3)]


def shown(text: str) -> str:
    """Someone else's text, quoted and short enough for a message."""
    line = " ".join(text.splitlines())
    return f"'{line}'" if len(line) <= 80 else f"'{line[:79]}…'"


def unknown(kind: str, wanted: str, choices: Iterable[str]) -> StepError:
    """The error for a name that does not exist, with the names that do."""
    choices = list(choices)
    if close := nearest(wanted, choices):
        return StepError(f"no {kind} {shown(wanted)}; nearest: {', '.join(map(shown, close))}")
    listed = ", ".join(map(shown, choices[:20])) + (", …" if len(choices) > 20 else "")
    return StepError(f"no {kind} {shown(wanted)}; there are: {listed}")
