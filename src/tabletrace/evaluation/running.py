"""Asks every case under every variant, and grades the answers."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from tabletrace.evaluation.baselines import ask_baseline
from tabletrace.evaluation.cases import Case
from tabletrace.evaluation.errors import EvaluationError
from tabletrace.evaluation.grading import is_right
from tabletrace.evaluation.journal import Journal, ProgressCallback, key_of
from tabletrace.evaluation.noisy_cases import keeps_answer
from tabletrace.evaluation.records import MOST_VALUES, Record, blank_record
from tabletrace.evaluation.service import Job, Refused, Service
from tabletrace.evaluation.uploads import Uploads
from tabletrace.evaluation.variants import Variant
from tabletrace.llm.client import ModelClient
from tabletrace.options import Options
from tabletrace.result import Failure


@dataclass(frozen=True)
class Runner:
    service: Service
    model: ModelClient | None
    """For the baselines."""
    journal: Journal[Record]
    setting: object
    """All else that answers depend on. Those from an earlier run are used only if it was the same."""
    seed: int
    concurrency: int

    async def run(
        self,
        cases: Sequence[Case],
        variants: Sequence[Variant],
        progress: ProgressCallback,
        dataset: tuple[Sequence[Case], Path] | None = None,
    ) -> list[Record]:
        """`dataset` has the cases whose tables make one, and its semantic model. Each question then names it alone."""
        uploads = Uploads(self.service, self.seed)
        try:
            dataset_id = await uploads.dataset(*dataset) if dataset else None
            return await self._complete(cases, variants, uploads, progress, dataset_id)
        finally:
            if not self.service.is_private:
                await uploads.discard()

    async def warm(
        self, cases: Sequence[Case], variant: Variant, asking: ProgressCallback, learning: ProgressCallback
    ) -> None:
        """Asks each case, tells the service whether it was right, and waits until it has learned from them all.

        The tables stay, since deleting one erases what was learned on it.
        """
        # First, so that a key which may not read this is refused before hours of work.
        await self.service.lessons_waiting()
        await self._complete(cases, [variant], Uploads(self.service, self.seed), asking)
        while waiting := await self.service.lessons_waiting():
            learning(max(len(cases) - waiting, 0), len(cases))
            await asyncio.sleep(0.5)
        learning(len(cases), len(cases))

    async def _complete(
        self,
        cases: Sequence[Case],
        variants: Sequence[Variant],
        uploads: Uploads,
        progress: ProgressCallback,
        dataset_id: str | None = None,
    ) -> list[Record]:
        digest = cache(_digest)
        work = {}
        # Table by table, so that prompts with the same opening reach the model's prefix cache together.
        for case in sorted(cases, key=lambda case: (case.tables, case.table_ids)):
            about = (case.model_dump(exclude={"tables"}), [(path.name, digest(path)) for path in case.tables])
            for variant in variants:
                if variant.noise is None or keeps_answer(variant.noise, case):
                    key = key_of(self.setting, self.seed, about, variant.model_dump())
                    work[key] = partial(self._ask, case, variant, uploads, dataset_id or case.dataset_id)
        return await self.journal.complete(work, self.concurrency, progress)

    async def _ask(self, case: Case, variant: Variant, uploads: Uploads, dataset_id: str | None) -> Record:
        record = blank_record(case, variant.name)
        if variant.baseline and self.model:
            return await ask_baseline(self.model, variant.baseline, case, Options(**variant.options), record)
        options = variant.options | ({"today": case.today.isoformat()} if case.today else {})
        request = {"question": case.question, "task": case.task, "options": options}
        metadata = {"evaluation": {"case": case.id, "variant": variant.name}}
        try:
            scope = (
                {"dataset_id": dataset_id}
                if dataset_id
                else {"table_ids": await uploads.table_ids(case, variant.noise)}
            )
            job = await self.service.answer({**request, **scope, "metadata": metadata})
            _grade(case, job, record)
            if job.usage.model_calls:
                await self._read_trace(case, job, record)
            if variant.group == "warm_up" and job.result:
                await self.service.give_feedback(job.id, record.right)
        except Refused as refusal:
            record.error = record.error or refusal.failure
        if record.error and record.error.code == "no_model":
            raise EvaluationError(f"{self.service.name} has no model. {record.error.detail}")
        return record

    async def _read_trace(self, case: Case, job: Job, record: Record) -> None:
        trace = await self.service.trace(job.id)
        record.model = trace.model
        record.call_errors = [call.error for call in trace.model_calls if call.error]
        if trace.reviews and job.result:
            first = trace.reviews[0]
            outcome = "answered" if first.values_before else "unanswerable"
            before = is_right(case, outcome, first.values_before, first.display_before)
            is_changed = any(review.ending == "accepted" for review in trace.reviews)
            record.right_before_review = before if is_changed else record.right


def _grade(case: Case, job: Job, record: Record) -> None:
    record.job_id, record.usage = job.id, job.usage
    if (result := job.result) is None:
        record.error = job.error or Failure(code=job.status, detail=f"The job was {job.status}.")
        return
    record.right = is_right(case, result.outcome, result.values, result.display)
    record.outcome, record.answer, record.values = result.outcome, result.answer, result.values[:MOST_VALUES]
    record.explanation, record.planner = result.explanation, result.planner
    record.confidence, record.raw_confidence = result.confidence, result.raw_confidence
    record.calibrated = result.calibrated


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise EvaluationError(f"cannot read {path}: {error.strerror}.") from None
