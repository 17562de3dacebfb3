"""Finding skills. A process keeps an index of each bank in memory, and catches up before each use."""

import hashlib
import json
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import sqlalchemy as sa

from tabletrace.question import Operation
from tabletrace.settings import Settings
from tabletrace.skills.embeddings import Embedding, Embeddings
from tabletrace.skills.outlines import outline
from tabletrace.skills.retrieval import BranchIndex, Hit
from tabletrace.skills.skill import Match, Polarity, Retrieved, Skill
from tabletrace.skills.traps.finding import TRIGGERS, trigger_of
from tabletrace.store.bank_edit import REMOVALS_KEPT, SKILLS, SKILLS_BY_ID, BankEdit, read_skills
from tabletrace.store.correction_cache import CorrectionCache
from tabletrace.store.database import Database
from tabletrace.store.schema import skill_removals, skills, workspaces
from tabletrace.tables.table import Schema, Table

_EMBEDDED_AT_ONCE = 32
_POLARITIES: tuple[Polarity, ...] = ("successful", "failed")
_IN_WORKSPACE = skills.c.workspace_id == sa.bindparam("workspace")
_REVISION = sa.select(workspaces.c.skill_revision).where(workspaces.c.id == sa.bindparam("workspace"))


def shape_key(schema: Schema) -> str:
    """A table that is sent inside each job has a new id each time, so it is known by its name and its columns."""
    shape = json.dumps([schema.name, [column.name for column in schema.columns]])
    return f"shape_{hashlib.sha256(shape.encode()).hexdigest()[:32]}"


@dataclass(frozen=True)
class SearchTerms:
    """What is searched with. A learned trigger is an outline and is compared with one; an admin's may be any words."""

    outline: str
    outline_embedding: Embedding | None
    plain: str
    plain_embedding: Embedding | None

    @property
    def model(self) -> str | None:
        return self.plain_embedding.model if self.plain_embedding else None


@dataclass
class _Index:
    lock: threading.Lock = field(default_factory=threading.Lock)
    revision: int = 0
    model: str | None = None
    branches: defaultdict[tuple[str, str, bool], BranchIndex] = field(default_factory=lambda: defaultdict(BranchIndex))
    """By operation, polarity, and whether the triggers are outlines."""
    traps: dict[str, str] = field(default_factory=dict)
    """The triggers of the active skills that are for a trap, by id. These are in no branch."""

    def best(
        self, probe: SearchTerms, operation: Operation, polarity: Polarity, count: int, weight: float, only_active: bool
    ) -> list[Hit]:
        sides = ((True, probe.outline, probe.outline_embedding), (False, probe.plain, probe.plain_embedding))
        hits = []
        for is_outline, text, embedding in sides:
            branch, vector = self.branches[operation, polarity, is_outline], embedding.vector if embedding else None
            hits += branch.best(text, vector, count, weight, only_active=only_active)
        return sorted(hits, key=lambda hit: -hit.score)[:count]


class SkillSearch:
    def __init__(self, database: Database, embeddings: Embeddings, settings: Settings) -> None:
        self._database = database
        self._embeddings = embeddings
        self._settings = settings
        self.corrections = CorrectionCache(database)
        self._indexes: dict[str, _Index] = {}
        self._embedded_at: dict[str, tuple[str, int]] = {}

    def source(self, workspace: str, tables: Sequence[Table] = ()) -> "WorkspaceSkills":
        return WorkspaceSkills(self, workspace, {table.id: shape_key(table.schema) for table in tables})

    def threshold(self, match: Match) -> float:
        return self._settings.skill_lexical_threshold if match.dense is None else self._settings.skill_threshold

    def probe(self, question: str) -> SearchTerms:
        outlined = outline(question)
        of_outline, of_question = self._embeddings.embed([outlined or question, question]) or (None, None)
        return SearchTerms(outlined, of_outline, question, of_question)

    def retrieve(
        self, workspace: str, probe: SearchTerms, operation: Operation, traps: Sequence[str] = ()
    ) -> Retrieved:
        count = self._settings.skill_top_k
        nearest, trapped = self.nearest(workspace, probe, operation, count), self._for_traps(workspace, traps)
        successful, failed = (
            (
                *[Match(skill, 1.0) for skill in trapped if skill.polarity == polarity][:count],
                *(match for match in matches if match.score >= self.threshold(match)),
            )
            for polarity, matches in zip(_POLARITIES, (nearest.successful, nearest.failed), strict=True)
        )
        return Retrieved(successful, failed)

    def _for_traps(self, workspace: str, traps: Sequence[str]) -> list[Skill]:
        """In the traps' order, and the newest first."""
        index, triggers = self._index(workspace), list(map(trigger_of, traps))
        with index.lock:
            ids = sorted((key for key, trigger in index.traps.items() if trigger in triggers), reverse=True)
            ids.sort(key=lambda key: triggers.index(index.traps[key]))
        if not ids:
            return []
        with self._database.reading() as connection:
            return sorted(read_skills(connection, SKILLS_BY_ID.params(ids=ids)), key=lambda skill: ids.index(skill.id))

    def nearest(
        self, workspace: str, probe: SearchTerms, operation: Operation, count: int, *, only_active: bool = True
    ) -> Retrieved:
        """The best of each polarity, however poor."""
        index, weight = self._index(workspace), self._settings.skill_dense_weight
        with index.lock, self._database.reading() as connection:
            _catch_up(index, connection, workspace, probe.model or index.model)
            hits = [index.best(probe, operation, polarity, count, weight, only_active) for polarity in _POLARITIES]
            rows = connection.execute(SKILLS_BY_ID, {"ids": [hit.skill_id for branch in hits for hit in branch]})
            found = {row["id"]: Skill.model_validate(dict(row)) for row in rows.mappings()}
        successful, failed = (
            tuple(
                Match(found[hit.skill_id], hit.score, hit.dense, hit.lexical) for hit in branch if hit.skill_id in found
            )
            for branch in hits
        )
        return Retrieved(successful, failed)

    def embed_missing(self, workspace: str) -> int:
        """Gives vectors to a few of the skills that have none from the present model, and returns how many."""
        model = self._embeddings.model
        if model is None:
            return 0
        # Workers that are set to different models would otherwise replace each other's vectors without end.
        done_with, done_up_to = self._embedded_at.get(workspace, ("", 0))
        lacks = skills.c.embedding_model.is_distinct_from(model)
        if done_with == model:
            lacks = sa.and_(skills.c.embedding_model.is_(None), skills.c.revision > done_up_to)
        query = SKILLS.where(skills.c.workspace_id == workspace, skills.c.correction.is_(None), lacks)
        with self._database.reading() as connection:
            revision = connection.scalar(_REVISION, {"workspace": workspace}) or 0
            lacking = read_skills(connection, query.limit(_EMBEDDED_AT_ONCE))
        if not lacking:
            self._embedded_at[workspace] = (model, revision)
        embeddings = self._embeddings.embed([skill.search_text for skill in lacking])
        if embeddings is None:
            return 0
        with self._database.writing() as connection:
            edit = BankEdit(connection, workspace)
            for skill, embedding in zip(lacking, embeddings, strict=True):
                edit.set_vector(skill, embedding)
        return len(lacking)

    def refresh(self, workspace: str) -> None:
        """Catches up now, so that no question has to."""
        index = self._index(workspace)
        with index.lock, self._database.reading() as connection:
            _catch_up(index, connection, workspace, self._embeddings.model or index.model)

    def _index(self, workspace: str) -> _Index:
        return self._indexes.get(workspace) or self._indexes.setdefault(workspace, _Index())


def _catch_up(index: _Index, connection: sa.Connection, workspace: str, model: str | None) -> None:
    revision = connection.scalar(_REVISION, {"workspace": workspace}) or 0
    if (revision, model) == (index.revision, index.model):
        return
    can_follow = model == index.model and 0 <= revision - index.revision < REMOVALS_KEPT
    if not can_follow or any(branch.wasteful for branch in index.branches.values()):
        index.revision, index.model = 0, model
        index.branches.clear()
        index.traps.clear()
    changed = sa.select(
        *skills.c["id", "operation", "polarity", "status", "trigger", "rule", "embedding_model", "vector"]
    ).where(_IN_WORKSPACE, skills.c.revision > index.revision, skills.c.correction.is_(None))
    for row in connection.execute(changed, {"workspace": workspace}):
        vector = np.frombuffer(row.vector, dtype="<f4") if model and row.embedding_model == model else None
        text = row.trigger or row.rule
        is_outline = outline(text) == text
        index.branches[row.operation, row.polarity, not is_outline].remove(row.id)
        index.traps.pop(row.id, None)
        if text in TRIGGERS:
            index.branches[row.operation, row.polarity, is_outline].remove(row.id)
            index.traps |= {row.id: text} if row.status == "active" else {}
        else:
            index.branches[row.operation, row.polarity, is_outline].put(row.id, text, vector, row.status == "active")
    removed = sa.select(skill_removals.c.skill_id).filter_by(workspace_id=workspace)
    for skill_id in connection.scalars(removed.where(skill_removals.c.revision > index.revision)):
        index.traps.pop(skill_id, None)
        for branch in index.branches.values():
            branch.remove(skill_id)
    index.revision = revision


@dataclass(frozen=True)
class WorkspaceSkills:
    """The `SkillSource` of one job."""

    search: SkillSearch
    workspace: str
    shapes: dict[str, str]

    def retrieve(self, question: str, operation: Operation, traps: Sequence[str] = ()) -> Retrieved:
        return self.search.retrieve(self.workspace, self.search.probe(question), operation, traps)

    def corrections(self, table_ids: Sequence[str]) -> list[Skill]:
        shapes = [self.shapes[table_id] for table_id in table_ids if table_id in self.shapes]
        return self.search.corrections.of(self.workspace, table_ids, shapes)
