"""An admin's edit of a correction: another definition, or another plan. Blocking."""

from dataclasses import replace

from tabletrace.question import Question
from tabletrace.skills.corrections.correction import Correction, Term
from tabletrace.skills.corrections.lesson import CorrectionMaker, Learned
from tabletrace.skills.skill import Skill
from tabletrace.store.errors import Conflict, NotFound
from tabletrace_app.backend import Backend
from tabletrace_app.jobs.corrections import corrections_of
from tabletrace_app.problems import Refusal
from tabletrace_app.schemas.skills import CorrectionPatch, TermPatch


def relearned(backend: Backend, workspace: str, skill: Skill, patch: CorrectionPatch) -> Learned:
    """What the correction's question teaches with the edit, on the latest versions of its tables."""
    correction, store = Correction.model_validate(skill.correction) if skill.correction else None, backend.store
    if correction is None or correction.verdict != "confirmed":
        detail = f"Skill '{skill.id}' is not a confirmed correction, so it has no definition or plan to edit."
        raise Conflict("correction_not_editable", detail)
    latest = store.tables.latest(workspace, [table.id for table in correction.tables])
    if not latest:
        raise NotFound("table_deleted", "The correction's tables have been deleted.")
    with store.cache.opened([latest[table.id] for table in correction.tables if table.id in latest]) as tables:
        others = [other for other in corrections_of(store, workspace, tables) if other.id != skill.id]
        lesson = CorrectionMaker(Question(correction.question, correction.task), tables, backend.engine, others)
        if patch.term:
            learned = lesson.redefined(_term(correction, patch.term, list(latest)))
        else:
            assert patch.plan
            learned = lesson.confirmed(patch.plan, None, None, "The plan ran, and is confirmed.")
    if not learned.found:
        raise Refusal(422, "definition_refused" if patch.term else "plan_refused", learned.detail)
    # The edit knows no dataset, so it may go around a model as far as the plan that it replaces did.
    kept = correction.model_dump(include={"bypasses"})
    drafts = [each.model_copy(update={"correction": (each.correction or {}) | kept}) for each in learned.drafts]
    return replace(learned, drafts=drafts)


def _term(correction: Correction, patch: TermPatch, table_ids: list[str]) -> Term:
    old = correction.term
    phrase = patch.phrase or (old.phrase if old else None)
    table_id = patch.table_id or (old.table_id if old else correction.tables[0].id)
    meaning = patch if patch.column or patch.expression else old
    if phrase is None or meaning is None or not (phrase or meaning.column):
        raise Refusal(422, "definition_refused", "correction.term: Give a `phrase`, and its `column` or `expression`.")
    if table_id not in table_ids:
        raise Refusal(422, "definition_refused", f"correction.term.table_id: It must be one of {', '.join(table_ids)}.")
    return Term(phrase=phrase, table_id=table_id, column=meaning.column, expression=meaning.expression)
