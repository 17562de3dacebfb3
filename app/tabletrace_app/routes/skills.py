"""The SkillBank, for its admin."""

from collections.abc import Sequence
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query

from tabletrace.question import Operation
from tabletrace.skills.operations import classify
from tabletrace.skills.skill import Match, Origin, Polarity, Status
from tabletrace.store.skills import SkillFilter
from tabletrace_app.backend import CurrentBackend, Workspace
from tabletrace_app.jobs.correcting import relearned
from tabletrace_app.json_route import JsonRoute
from tabletrace_app.problems import documented
from tabletrace_app.schemas.pages import Cursor, Limit, history_page, last_seen
from tabletrace_app.schemas.skills import (
    ImportReport,
    ScoredSkill,
    Skill,
    SkillExport,
    SkillHistory,
    SkillPage,
    SkillPatch,
    SkillScores,
    SkillStats,
    Skipped,
)

router = APIRouter(prefix="/v1/admin/skills", tags=["skills"], route_class=JsonRoute)


@router.get("")
def list_skills(
    backend: CurrentBackend,
    workspace: Workspace,
    limit: Limit = 50,
    cursor: Cursor = None,
    operation: Operation | None = None,
    polarity: Polarity | None = None,
    status: Status | None = None,
    origin: Origin | None = None,
    q: Annotated[str | None, Query(max_length=200, description="Words that its texts must all hold.")] = None,
) -> SkillPage:
    only = SkillFilter(operation, polarity, status, origin, q)
    found = backend.store.skills.page(workspace, limit + 1, last_seen(cursor, "skl"), only)
    return SkillPage.of([Skill(**dict(skill)) for skill in found], limit)


@router.get("/stats")
def get_skill_stats(backend: CurrentBackend, workspace: Workspace) -> SkillStats:
    # In this order, so that a reply with no lessons waiting counts all that they taught.
    waiting = backend.store.lessons.waiting(workspace)
    return SkillStats.of(backend.store.skills.tallies(workspace), backend.settings.skill_branch_cap, waiting)


@router.get("/export")
def export_skills(
    backend: CurrentBackend,
    workspace: Workspace,
    corrections: Annotated[bool, Query(description="Corrections hold questions and cell values.")] = True,
) -> SkillExport:
    """The bank, in the form that `/import` takes."""
    return SkillExport.model_construct(skills=backend.store.skills.export(workspace, corrections=corrections))


@router.post("/import", responses=documented(413))
def import_skills(body: SkillExport, backend: CurrentBackend, workspace: Workspace) -> ImportReport:
    """Adds skills as they are. Those that the bank has already are left alone, so a retry is harmless.

    They get new ids, with no counts or history. A correction is skipped unless the workspace has its tables.
    """
    imported = backend.store.admission.take_in(workspace, body.skills)
    skipped = [Skipped(position=position, reason=reason) for position, reason in imported.skipped.items()]
    return ImportReport(added=imported.added, duplicates=imported.duplicates, skipped=skipped)


@router.get("/search")
def search_skills(
    backend: CurrentBackend,
    workspace: Workspace,
    q: Annotated[str, Query(min_length=1, max_length=2000, description="A question.")],
    operation: Annotated[Operation | None, Query(description="By default, the question's own.")] = None,
    limit: Annotated[int, Query(ge=1, le=100, description="The most skills of each polarity.")] = 10,
) -> SkillScores:
    """The scores that a question gives the nearest active skills, and which of them it would retrieve.

    It has no tables, so it leaves out the skills for traps.
    """
    search, top_k = backend.store.skill_search, backend.settings.skill_top_k
    operation, probe = operation or classify(q), search.probe(q)
    nearest = search.nearest(workspace, probe, operation, limit)

    def scored(matches: Sequence[Match]) -> list[ScoredSkill]:
        return [
            ScoredSkill(
                score=match.score,
                dense=match.dense,
                lexical=match.lexical,
                threshold=search.threshold(match),
                retrieved=place < top_k and match.score >= search.threshold(match),
                skill=Skill(**dict(match.skill)),
            )
            for place, match in enumerate(matches)
        ]

    return SkillScores(
        operation=operation,
        outline=probe.outline,
        retrieval="hybrid" if probe.model else "lexical",
        embedding_model=probe.model,
        successful=scored(nearest.successful),
        failed=scored(nearest.failed),
    )


@router.get("/{skill_id}", responses=documented(404))
def get_skill(skill_id: str, backend: CurrentBackend, workspace: Workspace) -> Skill:
    return Skill(**dict(backend.store.skills.get(workspace, skill_id)))


@router.get("/{skill_id}/history", responses=documented(404))
def get_skill_history(
    skill_id: str, backend: CurrentBackend, workspace: Workspace, limit: Limit = 50, cursor: Cursor = None
) -> SkillHistory:
    versions, next_cursor = history_page(backend.store.skills.history(workspace, skill_id), limit, cursor)
    return SkillHistory(items=versions, next_cursor=next_cursor)


@router.patch("/{skill_id}", responses=documented(404, 409, 413))
async def edit_skill(skill_id: str, body: SkillPatch, backend: CurrentBackend, workspace: Workspace) -> Skill:
    """Rewords, redefines, approves, disables or reinstates a skill. Each change is a new version."""
    skills, changes = backend.store.skills, body.model_dump(exclude_none=True, exclude={"version", "correction"})

    def edit() -> Skill:
        patch = body.correction
        learned = relearned(backend, workspace, skills.get(workspace, skill_id), patch) if patch else None
        return Skill(**dict(skills.edit(workspace, skill_id, changes, body.version, learned)))

    return await to_thread.run_sync(edit, limiter=backend.feedback_slots if body.correction else None)


@router.delete("/{skill_id}", status_code=204, responses=documented(404))
def delete_skill(skill_id: str, backend: CurrentBackend, workspace: Workspace) -> None:
    """Deletes a skill with its history, a correction with its feedback. It can be learned again."""
    backend.store.skills.delete(workspace, skill_id)
