"""What a check, a review or another planner holds against an answer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Doubt:
    """A reason to trust an answer less. The confidence is multiplied by `factor`."""

    message: str
    factor: float
    is_opinion: bool = False
    """Whether it comes from a model or another planner, and not from a check."""
    is_omission: bool = False
    """Whether the plan leaves out a part of the question. No agreement makes up for that."""
    is_heuristic: bool = False
    """Whether it rests on the question's wording alone, so that a hearing may dismiss it."""
