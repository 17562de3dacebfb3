"""Changes to one workspace's bank, inside a transaction that holds the bank's lock."""

from collections.abc import Sequence
from typing import Literal

import sqlalchemy as sa

from tabletrace.skills.embeddings import Embedding
from tabletrace.skills.manager import deserves_suspension, fingerprint, rebuilt
from tabletrace.skills.skill import Draft, Skill, Status
from tabletrace.store.column_types import now
from tabletrace.store.errors import NotFound
from tabletrace.store.ids import new_id
from tabletrace.store.reads import dependent_jobs
from tabletrace.store.schema import (
    expired_pins,
    job_tables,
    skill_removals,
    skill_sources,
    skill_tables,
    skill_versions,
    skills,
    workspaces,
)

Change = Literal["added", "merged", "edited", "status", "suspended", "reinstated", "rebuilt"]
SourceKind = Literal["added", "merged", "repeated", "edited"]

REMOVALS_KEPT = 10_000
"""For how many revisions a removal stays on record. A process that is further behind reads the whole bank again."""

SKILLS = sa.select(*(skills.c[name] for name in Skill.model_fields))
# Naming the workspace too would lead SQLite to read through all its skills.
SKILLS_BY_ID = SKILLS.where(skills.c.id.in_(sa.bindparam("ids", expanding=True, type_=sa.Text)))
_REBUILT_FROM = 50
_JOBS_AT_ONCE = 10_000


def read_skills(connection: sa.Connection, query: sa.Executable) -> list[Skill]:
    return [Skill.model_validate(dict(row)) for row in connection.execute(query).mappings()]


def read_skill(connection: sa.Connection, workspace: str, skill_id: str) -> Skill:
    found = read_skills(connection, SKILLS.filter_by(workspace_id=workspace, id=skill_id))
    if not found:
        raise NotFound("skill_not_found", f"There is no skill '{skill_id}'.")
    return found[0]


def draft_of(skill: Draft) -> Draft:
    return Draft(**{name: getattr(skill, name) for name in Draft.model_fields})


def _vector_columns(embedding: Embedding | None) -> dict[str, object]:
    if embedding is None:
        return {"embedding_model": None, "vector": None}
    return {"embedding_model": embedding.model, "vector": embedding.vector.astype("<f4").tobytes()}


class BankEdit:
    """Make it before any other write of its transaction, so that locks are always taken in one order.

    Taking the next revision locks the workspace's row until the commit. So edits happen one after another, and whoever
    has read a revision has missed none before it.
    """

    def __init__(self, connection: sa.Connection, workspace: str) -> None:
        self.connection = connection
        self.workspace = workspace
        following = sa.func.coalesce(workspaces.c.skill_revision, 0) + 1
        update = workspaces.update().filter_by(id=workspace).values(skill_revision=following)
        self._revision: int = connection.scalar(update.returning(workspaces.c.skill_revision)) or 0

    def twin_of(self, draft: Draft, table_ids: Sequence[str] = ()) -> Skill | None:
        query = SKILLS.filter_by(workspace_id=self.workspace, fingerprint=fingerprint(draft, table_ids)).limit(1)
        return next(iter(read_skills(self.connection, query)), None)

    def add(
        self,
        draft: Draft,
        status: Status,
        *,
        job_id: str | None = None,
        table_ids: Sequence[str] = (),
        shapes: Sequence[str] = (),
        embedding: Embedding | None = None,
    ) -> Skill:
        moment = now()
        skill = Skill(
            **dict(draft),
            id=new_id("skl"),
            status=status,
            confirmed=draft.origin == "feedback",
            job_id=job_id,
            table_ids=tuple(table_ids),
            created_at=moment,
            updated_at=moment,
        )
        stored = {"workspace_id": self.workspace, "revision": self._revision, "pardoned": 0}
        row = dict(skill) | stored | _vector_columns(embedding) | {"fingerprint": fingerprint(draft, table_ids)}
        self.connection.execute(skills.insert(), row)
        self._note_version(skill, "added", job_id)
        self.note_source(skill, "added", draft, job_id)
        if draft.correction is not None:
            owner = {"skill_id": skill.id, "workspace_id": self.workspace}
            self.connection.execute(
                skill_tables.insert(), [owner | {"table_key": key} for key in {*table_ids, *shapes}]
            )
        return skill

    def revise(self, skill: Skill, change: Change, cause: str | None = None, **changes: object) -> Skill:
        """Makes the skill's next version. `cause` is the job that led to it."""
        changes |= {"version": skill.version + 1, "updated_at": now()}
        revised = skill.model_copy(update=changes)
        if revised.search_text != skill.search_text:
            changes |= _vector_columns(None)
            revised = revised.model_copy(update={"embedding_model": None})
        self._update(skill.id, **changes, revision=self._revision, fingerprint=fingerprint(revised, revised.table_ids))
        self._note_version(revised, change, cause)
        return revised

    def note_source(self, skill: Skill, kind: SourceKind, draft: Draft, job_id: str | None) -> None:
        confirmed = draft.origin == "feedback" and kind != "edited"
        row = {"skill_id": skill.id, "id": new_id("src"), "workspace_id": self.workspace, "job_id": job_id}
        source = {"kind": kind, "draft": draft, "version": skill.version, "confirmed": confirmed}
        self.connection.execute(skill_sources.insert(), row | source)
        if confirmed and not skill.confirmed:
            self._update(skill.id, confirmed=True)

    def set_vector(self, skill: Skill, embedding: Embedding) -> None:
        """Does nothing if the skill has changed since it was read."""
        update = skills.update().filter_by(workspace_id=self.workspace, id=skill.id, version=skill.version)
        self.connection.execute(update.values(**_vector_columns(embedding), revision=self._revision))

    def pardon(self, skill: Skill) -> None:
        self._update(skill.id, pardoned=skill.rejected)

    def remove(self, skill_id: str) -> None:
        self.connection.execute(skills.delete().filter_by(workspace_id=self.workspace, id=skill_id))
        old = skill_removals.c.revision < self._revision - REMOVALS_KEPT
        self.connection.execute(skill_removals.delete().filter_by(workspace_id=self.workspace).where(old))
        row = {"skill_id": skill_id, "workspace_id": self.workspace, "revision": self._revision}
        self.connection.execute(skill_removals.insert(), row)

    def count_use(self, skill_ids: Sequence[str], answered: bool) -> None:
        update = skills.update().where(skills.c.workspace_id == self.workspace, skills.c.id.in_(skill_ids))
        self.connection.execute(update.values(uses=skills.c.uses + 1, answered=skills.c.answered + int(answered)))

    def count_verdict(self, skill_ids: Sequence[str], correct: bool, step: Literal[1, -1]) -> None:
        """Counts a verdict, or takes one back, and suspends or reinstates the skills that this tips over."""
        used = sa.and_(skills.c.workspace_id == self.workspace, skills.c.id.in_(skill_ids))
        counter = skills.c.accepted if correct else skills.c.rejected
        self.connection.execute(skills.update().where(used).values({counter: counter + step}))
        for skill in read_skills(self.connection, SKILLS.where(used)):
            pardoned = self.connection.scalar(sa.select(skills.c.pardoned).filter_by(id=skill.id)) or 0
            deserved = deserves_suspension(skill, pardoned)
            if deserved and skill.status == "active":
                self.revise(skill, "suspended", status="suspended")
            elif not deserved and skill.status == "suspended" and step < 0:
                self.revise(skill, "reinstated", status="active")

    def forget_job(self, job_id: str, *, corrections: bool = True) -> None:
        self._forget(skill_sources.c.job_id == job_id, corrections)

    def forget_table(self, table_id: str) -> None:
        about = sa.select(skill_tables.c.skill_id).filter_by(workspace_id=self.workspace, table_key=table_id)
        for skill_id in self.connection.scalars(about).all():
            self.remove(skill_id)
        has_taught = sa.exists().where(skill_sources.c.job_id == job_tables.c.job_id)
        teachers = dependent_jobs(self.connection, table_id, has_taught)
        teachers += self.connection.scalars(sa.select(expired_pins.c.job_id).filter_by(table_id=table_id))
        for start in range(0, len(teachers), _JOBS_AT_ONCE):
            self._forget(skill_sources.c.job_id.in_(teachers[start : start + _JOBS_AT_ONCE]), corrections=False)

    def _forget(self, which: sa.ColumnElement[bool], corrections: bool) -> None:
        which = sa.and_(skill_sources.c.workspace_id == self.workspace, which)
        if not corrections:
            which &= ~sa.exists().where(skills.c.id == skill_sources.c.skill_id, skills.c.correction.is_not(None))
        gone = self.connection.execute(sa.select(*skill_sources.c["skill_id", "kind", "version"]).where(which)).all()
        self.connection.execute(skill_sources.delete().where(which))
        written_at: dict[str, list[int]] = {source.skill_id: [] for source in gone}
        for source in gone:
            if source.kind != "repeated":
                written_at[source.skill_id].append(source.version)
        for skill_id, versions in written_at.items():
            self._rebuild(read_skill(self.connection, self.workspace, skill_id), min(versions, default=None))

    def _rebuild(self, skill: Skill, tainted_from: int | None) -> None:
        """Makes a skill what its remaining sources say, and blanks the versions that held another's words."""
        remaining = sa.select(skill_sources).filter_by(skill_id=skill.id)
        # An admin's edit replaces whatever came before it.
        edit = self.connection.scalar(
            sa.select(sa.func.max(skill_sources.c.id)).filter_by(skill_id=skill.id, kind="edited")
        )
        query = remaining.where(skill_sources.c.id >= (edit or ""))
        order = (skill_sources.c.kind == "repeated", skill_sources.c.id)
        sources = self.connection.execute(query.order_by(*order).limit(_REBUILT_FROM)).all()
        if not sources or skill.correction is not None:
            self.remove(skill.id)
            return
        confirmed = self.connection.execute(remaining.filter_by(confirmed=True).limit(1)).first() is not None
        self._update(skill.id, confirmed=confirmed)
        if tainted_from is None:
            return
        history = skill_versions.update().filter_by(skill_id=skill.id).where(skill_versions.c.version >= tainted_from)
        self.connection.execute(history.values(trigger=None, rule=None, pattern=None, job_id=None))
        draft, job_id = rebuilt([source.draft for source in sources]), sources[0].job_id
        pinned = sa.select(job_tables.c.table_id).filter_by(job_id=job_id).order_by(job_tables.c.position)
        text = {name: getattr(draft, name) for name in ("trigger", "rule", "pattern", "origin")}
        self.revise(skill, "rebuilt", None, **text, job_id=job_id, table_ids=tuple(self.connection.scalars(pinned)))
        # Their words are in the skill now, even if they only repeated it before.
        repeated = skill_sources.update().filter_by(skill_id=skill.id, kind="repeated")
        repeated = repeated.where(skill_sources.c.id.in_([source.id for source in sources]))
        self.connection.execute(repeated.values(kind="merged", version=skill.version + 1))

    def _update(self, skill_id: str, **changes: object) -> None:
        self.connection.execute(skills.update().filter_by(workspace_id=self.workspace, id=skill_id).values(changes))

    def _note_version(self, skill: Skill, change: Change, job_id: str | None) -> None:
        row = {name: getattr(skill, name) for name in ("version", "status", "trigger", "rule", "pattern")}
        row |= {"skill_id": skill.id, "workspace_id": self.workspace, "change": change, "job_id": job_id}
        self.connection.execute(skill_versions.insert(), row | {"created_at": skill.updated_at})
