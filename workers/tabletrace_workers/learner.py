"""The task that learns from ended jobs, one at a time, and gives way to questions."""

import asyncio
import logging
import time
from datetime import date, timedelta

from anyio import to_thread
from sqlalchemy.exc import OperationalError

from tabletrace.llm.client import ModelClient
from tabletrace.llm.errors import ModelError
from tabletrace.question import Question
from tabletrace.settings import Settings
from tabletrace.skills.curator import RepairOutline, curate, repair_of
from tabletrace.skills.distil import distil
from tabletrace.skills.embeddings import Embedding
from tabletrace.skills.manager import MergedRule
from tabletrace.skills.mentor import mentor, merge_rules
from tabletrace.skills.skill import Draft
from tabletrace.store.column_types import now
from tabletrace.store.errors import NotFound
from tabletrace.store.lessons import Lesson
from tabletrace.store.store import Store
from tabletrace_workers.answer_job import AnswerJob
from tabletrace_workers.metrics import count_decision

logger = logging.getLogger(__name__)

_OVERDUE = timedelta(minutes=5)
_LOOK_SECONDS = 0.1


class Learner:
    def __init__(self, settings: Settings, store: Store, model: ModelClient | None, questions: AnswerJob) -> None:
        self._settings = settings
        self._store = store
        self._model = model
        self._questions = questions

    async def learn(self) -> None:
        """Works off lessons while no question is under way. Otherwise takes one, if it has waited too long."""
        # Only a model reads general skills, so a service without one has no reason to download anything.
        self._store.embeddings.prepare(download=self._model is not None)
        while True:
            self._questions.arrival.clear()
            busy = self._questions.is_busy()
            lesson = await to_thread.run_sync(self._store.lessons.take, _OVERDUE if busy else timedelta(0))
            if lesson is None:
                return
            await self._while_held(lesson, gives_way=now() - lesson.created_at < _OVERDUE)
            if busy:
                return

    async def _while_held(self, lesson: Lesson, gives_way: bool) -> None:
        """Renews the lease. A question that arrives stops the work, so that it has the model server to itself."""
        lessons, renewed = self._store.lessons, time.monotonic()
        work = asyncio.create_task(self._work(lesson))
        try:
            while not (await asyncio.wait([work], timeout=_LOOK_SECONDS))[0]:
                if gives_way and self._model is not None and self._questions.arrival.is_set():
                    return
                if time.monotonic() - renewed > self._settings.lease_seconds / 4:
                    renewed = time.monotonic()
                    if not await to_thread.run_sync(lessons.renew, lesson):
                        return
            work.result()
        finally:
            if work.cancel():
                await asyncio.gather(work, return_exceptions=True)
                await to_thread.run_sync(lessons.hand_back, lesson)

    async def _work(self, lesson: Lesson) -> None:
        try:
            if lesson.attempts <= self._settings.max_attempts:
                await self._admit(lesson, lesson.drafts if lesson.studied else await self._study(lesson))
        except NotFound:
            logger.info("lesson.dropped job=%s", lesson.job_id)
        except OperationalError:
            raise
        except Exception:
            logger.exception("lesson.crashed job=%s", lesson.job_id)
        await to_thread.run_sync(self._store.lessons.finish, lesson)

    async def _study(self, lesson: Lesson) -> list[Draft]:
        store = self._store
        job = await to_thread.run_sync(store.jobs.get, lesson.workspace, lesson.job_id)
        if job.result is None:
            return []
        trace = await to_thread.run_sync(store.jobs.trace, lesson.workspace, job.id)
        verdict = await to_thread.run_sync(store.feedback.heeded_verdict, job.id)
        correct = None if verdict is None else verdict.correct
        tables = await to_thread.run_sync(lambda: store.cache.described(store.jobs.tables(job.id)))
        question = Question(job.question, job.task, job.options.today or date.today())
        await self._curate(lesson, repair_of(job.id, question, tables, trace), correct)
        # A job that took no model's time is not worth three calls, unless a user has judged it.
        model = self._model if job.result.planner == "llm" or verdict else None
        try:
            drafts = await mentor(model, question, tables, job.result, trace, correct)
        except ModelError as error:
            logger.warning("mentor.unavailable job=%s code=%s", job.id, error.code)
            drafts = await mentor(None, question, tables, job.result, trace, correct)
        if verdict is not None:
            if verdict.plan and verdict.trusted and not verdict.correct:
                # With the right plan at hand, a distilled warning can say what to do instead.
                drafts = [draft for draft in drafts if draft.origin == "mentor"]
                if job.result.plan and not drafts:
                    drafts.append(distil(question, tables, job.result.plan, False, instead=verdict.plan))
                drafts.append(distil(question, tables, verdict.plan, True))
            drafts = [draft.model_copy(update={"origin": "feedback"}) for draft in drafts]
        drafts = [*lesson.drafts, *drafts]
        if not drafts:
            return []
        is_held = await to_thread.run_sync(store.lessons.note_drafts, lesson, drafts)
        return drafts if is_held else []

    async def _curate(self, lesson: Lesson, repair: RepairOutline | None, correct: bool | None) -> None:
        """Files a review's repair in the template tree, or takes it out again if a user has called it wrong."""
        if repair is None:
            return
        critiques = self._store.critiques
        if correct is False:
            await to_thread.run_sync(critiques.withdraw, lesson.workspace, lesson.job_id)
            return
        tree = await to_thread.run_sync(critiques.tree, lesson.workspace)
        if tree.has(repair.template.id):
            return
        try:
            addition = await curate(self._model, repair, tree)
        except ModelError as error:
            logger.warning("curator.unavailable job=%s code=%s", lesson.job_id, error.code)
            addition = await curate(None, repair, tree)
        # Feedback that came during the model's call has taken the lesson away.
        is_held = await to_thread.run_sync(self._store.lessons.renew, lesson)
        if is_held and (growth := await to_thread.run_sync(critiques.add, lesson.workspace, addition)):
            logger.info("critique.%s job=%s", growth, lesson.job_id)

    async def _admit(self, lesson: Lesson, drafts: list[Draft]) -> None:
        store = self._store
        for position, draft in enumerate(drafts):
            embedding = await to_thread.run_sync(store.embeddings.embed_one, draft.search_text)
            rewrite = await self._rewrite(lesson, draft, embedding)
            rest = drafts[position:]
            decision = await to_thread.run_sync(store.lessons.admit_first, lesson, rest, embedding, rewrite)
            if decision is None:
                return
            count_decision(decision.action)
            logger.info("skill.%s job=%s", decision.action, lesson.job_id)

    async def _rewrite(self, lesson: Lesson, draft: Draft, embedding: Embedding | None) -> MergedRule | None:
        """The model is asked before the bank is locked, about the merge that the Manager is likely to make."""
        if self._model is None or draft.origin == "plan":
            return None
        likely = await to_thread.run_sync(self._store.admission.foresee, lesson.workspace, draft, embedding)
        if likely.action != "merge" or likely.skill is None:
            return None
        try:
            rule = await merge_rules(self._model, likely.skill.rule, draft.rule)
        except ModelError:
            return None
        return MergedRule(likely.skill.id, likely.skill.version, rule)
