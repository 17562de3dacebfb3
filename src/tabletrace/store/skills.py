"""A bank as its admin sees it: read, counted, edited and exported."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from tabletrace.question import Operation
from tabletrace.skills.corrections.lesson import Learned
from tabletrace.skills.skill import Origin, Polarity, Skill, Status
from tabletrace.store.admission import Portable
from tabletrace.store.bank_edit import SKILLS, BankEdit, Change, draft_of, read_skill, read_skills
from tabletrace.store.database import Database
from tabletrace.store.errors import Conflict
from tabletrace.store.feedback import revise_feedback, taught_with, withdraw_feedback
from tabletrace.store.schema import skill_versions, skills, workspaces
from tabletrace.store.searching import holds_words


@dataclass(frozen=True)
class SkillFilter:
    operation: Operation | None = None
    polarity: Polarity | None = None
    status: Status | None = None
    origin: Origin | None = None
    text: str | None = None


@dataclass(frozen=True)
class SkillVersion:
    """The texts are null once a job that had a part in them has been deleted, or its feedback withdrawn."""

    version: int
    change: Change
    status: Status
    trigger: str | None
    rule: str | None
    pattern: str | None
    job_id: str | None
    created_at: datetime


@dataclass(frozen=True)
class Tally:
    """The skills that have all of the first five in common."""

    operation: Operation
    polarity: Polarity
    status: Status
    origin: Origin
    embedding_model: str | None
    skills: int
    corrections: int
    uses: int
    accepted: int
    rejected: int


class Skills:
    def __init__(self, database: Database) -> None:
        self._database = database

    def workspaces(self) -> list[str]:
        with self._database.reading() as connection:
            return list(connection.scalars(sa.select(workspaces.c.id)))

    def get(self, workspace: str, skill_id: str) -> Skill:
        with self._database.reading() as connection:
            return read_skill(connection, workspace, skill_id)

    def page(
        self, workspace: str, limit: int, before: str | None = None, only: SkillFilter | None = None
    ) -> list[Skill]:
        """Newest first."""
        only = only or SkillFilter()
        query = SKILLS.filter_by(workspace_id=workspace)
        for name in ("operation", "polarity", "status", "origin"):
            if (wanted := getattr(only, name)) is not None:
                query = query.where(skills.c[name] == wanted)
        query = query.where(*holds_words(only.text, *skills.c["trigger", "rule", "pattern"]))
        if before is not None:
            query = query.where(skills.c.id < before)
        with self._database.reading() as connection:
            return read_skills(connection, query.order_by(skills.c.id.desc()).limit(limit))

    def history(self, workspace: str, skill_id: str) -> list[SkillVersion]:
        """Newest first."""
        query = sa.select(*(skill_versions.c[name] for name in SkillVersion.__dataclass_fields__))
        query = query.filter_by(workspace_id=workspace, skill_id=skill_id).order_by(skill_versions.c.version.desc())
        with self._database.reading() as connection:
            read_skill(connection, workspace, skill_id)
            return [SkillVersion(**row._asdict()) for row in connection.execute(query)]

    def edit(
        self,
        workspace: str,
        skill_id: str,
        changes: dict[str, str],
        version: int | None = None,
        relearned: Learned | None = None,
    ) -> Skill:
        """Changes its texts, its status or its correction. With a version, refuses if the skill has gone past it.

        A correction's status is that of its whole feedback.
        """
        with self._database.writing() as connection:
            edit = BankEdit(connection, workspace)
            skill = read_skill(connection, workspace, skill_id)
            if version is not None and version != skill.version:
                raise Conflict("skill_changed", f"Skill '{skill_id}' is at version {skill.version}, not {version}.")
            changed: dict[str, object] = {n: value for n, value in changes.items() if value != getattr(skill, n)}
            if changed.keys() - {"status"} and skill.correction is not None:
                raise Conflict(
                    "correction_not_editable",
                    "A correction's words only describe it. Send `correction`, with its new `term` or `plan`.",
                )
            if relearned:
                changed |= {name: getattr(relearned.drafts[0], name) for name in ("rule", "pattern", "correction")}
            if not changed:
                return skill
            is_edited = set(changed) != {"status"}
            revised = edit.revise(skill, "edited" if is_edited else "status", None, **changed)
            if is_edited and not relearned:
                edit.note_source(revised, "edited", draft_of(revised), None)
            if (status := changed.get("status")) == "active":
                edit.pardon(revised)
            if status and skill.correction is not None:
                for other in (other for other in taught_with(edit, skill) if other.status != status):
                    edit.revise(other, "status", status=status)
                if skill.job_id:
                    revise_feedback(edit, skill.job_id, heeded=status == "active")
            if relearned and skill.job_id:
                found = {name: getattr(relearned, name) for name in ("trusted", "plan", "values", "term")}
                revise_feedback(edit, skill.job_id, **found, detail="An admin has edited what was learned.")
            return revised

    def delete(self, workspace: str, skill_id: str) -> None:
        """A correction takes its whole feedback with it."""
        with self._database.writing() as connection:
            edit = BankEdit(connection, workspace)
            skill = read_skill(connection, workspace, skill_id)
            for each in (skill, *(taught_with(edit, skill) if skill.correction is not None else ())):
                edit.remove(each.id)
            if skill.correction is not None and skill.job_id:
                withdraw_feedback(edit, skill.job_id)

    def tallies(self, workspace: str) -> list[Tally]:
        keys = skills.c["operation", "polarity", "status", "origin", "embedding_model"]
        sums = (sa.func.sum(skills.c[name]).label(name) for name in ("uses", "accepted", "rejected"))
        counts = (sa.func.count().label("skills"), sa.func.count(skills.c.correction).label("corrections"))
        query = sa.select(*keys, *counts, *sums).filter_by(workspace_id=workspace).group_by(*keys)
        with self._database.reading() as connection:
            return [Tally(**row._asdict()) for row in connection.execute(query)]

    def export(self, workspace: str, *, corrections: bool = True) -> list[Portable]:
        """Oldest first, which is the order in which corrections must come back."""
        query = SKILLS.filter_by(workspace_id=workspace).order_by(skills.c.id)
        with self._database.reading() as connection:
            found = read_skills(connection, query if corrections else query.where(skills.c.correction.is_(None)))
        return [
            Portable(
                **dict(draft_of(skill)), status=skill.status, table_ids=skill.table_ids if skill.correction else ()
            )
            for skill in found
        ]
