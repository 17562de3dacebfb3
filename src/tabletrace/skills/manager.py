"""The Manager: whether a draft is added to its branch, merged into a skill, or discarded (SkillTGR, equation 12)."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tabletrace.lexicon.words import stems
from tabletrace.skills.skill import Draft, Match, Skill

NEIGHBOURS = 8
"""How many of the nearest skills a draft is compared with."""

MAX_MERGED_LENGTH = 1200
_SAME_SUBJECT = 0.85
_MIN_RULE_WORDS = 3
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


@dataclass(frozen=True)
class Decision:
    action: Literal["add", "merge", "discard"]
    skill: Skill | None = None
    """What it is merged into, or the skill that says the same already."""


@dataclass(frozen=True)
class MergedRule:
    """A model's merged rule, which holds only for the version that the model was shown."""

    skill_id: str
    version: int
    rule: str


def fingerprint(draft: Draft, table_ids: Sequence[str] = ()) -> str:
    """Equal for drafts that say the same in the same words."""
    said = [draft.operation, draft.polarity, draft.trigger.casefold(), draft.rule.casefold(), draft.pattern]
    bound = [draft.correction, sorted(table_ids)] if draft.correction is not None else None
    return hashlib.sha256(json.dumps([said, bound], sort_keys=True).encode()).hexdigest()[:32]


def decide(draft: Draft, alike: Sequence[Match], opposed: Sequence[Match], *, needs_approval: bool) -> Decision:
    """`alike` are the nearest skills of the draft's branch, of any status; `opposed` have the other polarity."""
    from_feedback = draft.origin == "feedback"
    if len(stems(draft.rule)) < _MIN_RULE_WORDS:
        return Decision("discard")
    if not from_feedback and any(skill.confirmed and skill.status == "active" for skill in _kin(draft, opposed)):
        return Decision("discard")
    kin = _kin(draft, alike)
    for skill in kin:
        if _joined(skill, draft) == skill.rule:
            return Decision("discard", skill)
    for skill in kin:
        if not from_feedback and (skill.confirmed or skill.status in ("disabled", "suspended")):
            return Decision("discard")
        # Under approval, a merge would put unapproved words into an approved skill.
        is_open = skill.status == ("pending" if needs_approval else "active")
        if is_open and len(_joined(skill, draft)) <= MAX_MERGED_LENGTH:
            return Decision("merge", skill)
    return Decision("add")


def _kin(draft: Draft, matches: Sequence[Match]) -> list[Skill]:
    """The skills that give the same plan for the same kind of question."""
    return [match.skill for match in matches if match.score >= _SAME_SUBJECT and match.skill.pattern == draft.pattern]


def _joined(skill: Draft, draft: Draft) -> str:
    """The skill's rule, followed by the draft's sentences that it lacks."""
    # A distilled rule quotes its trigger, and another wording of that is nothing new.
    rule, other = skill.rule, draft.rule.replace(f'"{draft.trigger}"', f'"{skill.trigger}"')
    said = {stems(sentence) for sentence in _SENTENCE_END.split(rule)}
    new = [sentence for sentence in _SENTENCE_END.split(other) if stems(sentence) not in said]
    return " ".join([rule if rule.endswith((".", "!", "?")) else f"{rule}.", *new]) if new else rule


def merged_rule(skill: Skill, draft: Draft, rewrite: MergedRule | None) -> str:
    """The model's wording, unless another merge got in first and would be lost by it."""
    if rewrite and (rewrite.skill_id, rewrite.version) == (skill.id, skill.version) and rewrite.rule != skill.rule:
        return rewrite.rule
    return _joined(skill, draft)


def rebuilt(drafts: Sequence[Draft]) -> Draft:
    """What these drafts come to when they are merged in order."""
    merged = drafts[0]
    for draft in drafts[1:]:
        if len(longer := _joined(merged, draft)) <= MAX_MERGED_LENGTH:
            merged = merged.model_copy(update={"rule": longer})
    return merged


def deserves_suspension(skill: Skill, pardoned: int) -> bool:
    """`pardoned` is how many rejections it had when an admin last made it active."""
    rejected = skill.rejected - pardoned
    if rejected < 3 or rejected <= skill.accepted:
        return False
    if skill.correction is not None:
        # Suspending a rejection would bring the rejected answer back.
        return skill.polarity == "successful"
    # Users report wrong answers far more than right ones, so any much-used skill collects a few.
    return rejected * 10 >= skill.uses
