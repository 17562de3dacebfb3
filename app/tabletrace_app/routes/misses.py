"""What was withheld, refused or marked wrong, by the word that was missing."""

import re
from collections import defaultdict
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from tabletrace.lexicon.words import stems
from tabletrace.store.column_types import now
from tabletrace.store.jobs import Job
from tabletrace.store.misses import MOST_MISSES, Miss, open_misses
from tabletrace.store.store import Store
from tabletrace_app.backend import CurrentBackend, Workspace

router = APIRouter(prefix="/v1/admin/misses", tags=["feedback"])

_MOST_QUESTIONS = 20
_QUOTED = re.compile(r'["“]([^"“”]{1,100})["”]')
_READINGS = re.compile(r"(?:Readings to choose from|The reading to confirm): .*", re.DOTALL)


class MissedQuestion(BaseModel):
    job_id: str = Field(description="The latest job that asked it.")
    question: str
    kind: Literal["withheld", "refused", "wrong"]
    answer: str
    times: int
    asked_at: datetime


class MissingWord(BaseModel):
    word: str | None = Field(description="Null for the questions whose answers blame no word.")
    dataset_id: str | None
    table_ids: list[str] = Field(description="For questions that were not asked of a dataset.")
    count: int = Field(description="How many times its questions were asked.")
    questions: list[MissedQuestion] = Field(description=f"The newest {_MOST_QUESTIONS}.")


class MissingWordPage(BaseModel):
    items: list[MissingWord] = Field(description="The most asked first, and those with no word last.")
    next_cursor: None = Field(description="There is one page.")
    truncated: bool = Field(description=f"Whether there are more words than `limit`, or over {MOST_MISSES:,} jobs.")


@router.get("")
def list_misses(
    backend: CurrentBackend,
    workspace: Workspace,
    dataset_id: Annotated[str | None, Query(description="Only those on this dataset.")] = None,
    days: Annotated[int, Query(ge=1, le=3660, description="How far back to look.")] = 30,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most words.")] = 100,
) -> MissingWordPage:
    """A question leaves the list once it has been asked again and answered, or when its data is deleted."""
    misses, has_more = open_misses(backend.store.database, workspace, now() - timedelta(days), dataset_id)
    groups = defaultdict[tuple[str | None, tuple[str, ...], tuple[str, ...]], list[tuple[str | None, Miss]]](list)
    known = cache(partial(_metric_names, backend.store, workspace))
    for miss in _on_data_that_exists(backend.store, workspace, misses):
        job = miss.job
        tables = () if job.dataset_id else tuple(_table_ids(job))
        words: list[str | None] = [
            word for word in _missing_words(job) if tuple(stems(word)) not in known(job.dataset_id)
        ]
        for word in words or [None]:
            groups[job.dataset_id, tables, tuple(stems(word or ""))].append((word, miss))
    items = [
        MissingWord(
            word=members[0][0],
            dataset_id=dataset,
            table_ids=list(tables),
            count=sum(miss.times for _, miss in members),
            questions=[_question(miss) for _, miss in members[:_MOST_QUESTIONS]],
        )
        for (dataset, tables, _), members in groups.items()
    ]
    items.sort(key=lambda each: (each.word is None, -each.count))
    return MissingWordPage(items=items[:limit], next_cursor=None, truncated=has_more or len(items) > limit)


def _on_data_that_exists(store: Store, workspace: str, misses: list[Miss]) -> list[Miss]:
    tables = list({pin.id for miss in misses if not miss.job.dataset_id for pin in miss.job.tables})
    there = {*store.tables.latest(workspace, tables), *store.datasets.ids(workspace)}
    return [m for m in misses if there.issuperset([m.job.dataset_id] if m.job.dataset_id else _table_ids(m.job))]


def _metric_names(store: Store, workspace: str, dataset_id: str | None) -> set[tuple[str, ...]]:
    """A doubt may quote one, and it is then no missing word."""
    metrics = store.datasets.contents(workspace, dataset_id).model.metrics if dataset_id else {}
    names = (each for name, metric in metrics.items() for each in (name.replace("_", " "), *metric.synonyms))
    return {tuple(stems(name)) for name in names}


def _table_ids(job: Job) -> list[str]:
    return [pin.id for pin in job.tables]


def _missing_words(job: Job) -> list[str]:
    """Every planner quotes the words that it could not place or had to guess at, and nothing else of the question.

    A withheld answer's assumptions count only where nothing else is blamed.
    """
    assert job.result is not None
    result, asked = job.result, job.question.casefold()
    reason = "" if result.outcome == "answered" else _READINGS.sub("", result.answer)
    for texts in ([reason, *result.warnings], result.assumptions):
        quoted = (phrase for text in texts for phrase in _QUOTED.findall(text))
        own = [each for each in quoted if re.search(rf"(?<!\w){re.escape(each.casefold())}(?!\w)", asked)]
        if words := {tuple(stems(each)): each for each in own if any(map(str.isalpha, each))}:
            return list(words.values())
    return []


def _question(miss: Miss) -> MissedQuestion:
    job = miss.job
    assert job.result is not None
    kinds = {"answered": "wrong", "ambiguous": "withheld", "unanswerable": "refused"}
    told = {"kind": kinds[job.result.outcome], "answer": job.result.answer, "asked_at": job.created_at}
    return MissedQuestion.model_validate({**vars(job), **told, "job_id": job.id, "times": miss.times})
