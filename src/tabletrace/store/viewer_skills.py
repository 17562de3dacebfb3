"""The skills that a token's job may use. What was learned from anyone else may quote their questions and cells."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from tabletrace.question import Operation
from tabletrace.reasoning.step_parts import expressions, pieces
from tabletrace.skills.corrections.correction import Correction
from tabletrace.skills.skill import Match, Retrieved, Skill, SkillSource
from tabletrace.store.jobs import Jobs


@dataclass(frozen=True)
class ViewerSkills:
    """The starter skills as they were shipped, and the corrections of the viewer's own jobs."""

    workspace_skills: SkillSource
    jobs: Jobs
    viewer_id: str
    hidden_texts: Callable[[Collection[str]], Collection[str]]

    def retrieve(self, question: str, operation: Operation, traps: Sequence[str] = ()) -> Retrieved:
        found = self.workspace_skills.retrieve(question, operation, traps)
        return Retrieved(_as_shipped(found.successful), _as_shipped(found.failed))

    def corrections(self, table_ids: Sequence[str]) -> list[Skill]:
        found = self.workspace_skills.corrections(table_ids)
        own = self.jobs.seen_by(self.viewer_id, {skill.job_id for skill in found if skill.job_id})
        # A key may have given the feedback, or edited what it taught.
        return [skill for skill in found if skill.job_id in own and not self.hidden_texts(_texts_of(skill))]


def _texts_of(skill: Skill) -> set[str]:
    correction = Correction.model_validate(skill.correction)
    sql = [each for step in correction.plan.steps for each in expressions(step)]
    if correction.term and correction.term.expression:
        sql.append(correction.term.expression)
    return {text for each in pieces(*sql).texts if (text := each.strip("% "))}


def _as_shipped(matches: Sequence[Match]) -> tuple[Match, ...]:
    return tuple(match for match in matches if match.skill.origin == "starter" and match.skill.version == 1)
