"""What a check, a review or another planner holds against an answer.

A model's confidence is its share of the votes (`selection.py`), raised by independent support (`corroboration.py`) and
multiplied by the factor of each doubt. The factors are chosen and not fitted, which is why it is no probability. Three
agreeing trajectories score 0.875, so any factor under 0.8 takes them below what is served by default.
"""

from dataclasses import dataclass

TYPED_IN = 0.3
"""The answer is not computed from the table."""
ONLY_LISTS = 0.4
"""The plan gives columns or whole rows, where the question wants a figure or a choice."""
VIOLATES = 0.4
"""The plan goes against the semantic model. This is also the most confidence that it has, whoever agrees with it."""
UNREPAIRED = 0.5
"""A review found a fault, and no repair was accepted."""
MISFITS = 0.55
"""It leaves out a part of the question, has a number from nowhere or the wrong kind of answer, or takes in a total."""
TOLD_TO_FINISH = 0.6
CONTRADICTED = 0.6
"""The Reasoner disagrees, and no repair settled it."""
UNSUPPORTED = 0.65
"""It has too few witnesses. This keeps any answer below the confidence that is served by default."""
BASELESS_OBJECTION = 0.85
"""The Reasoner cited cells that are not there, or a review found nothing to change."""
REPAIRED = 0.95
"""The answer is a repair, which counts as one trajectory."""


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
