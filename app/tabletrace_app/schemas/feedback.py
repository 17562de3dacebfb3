"""Feedback, as the API shows it."""

from datetime import datetime

from pydantic import Field

from tabletrace.resources import Resource
from tabletrace.skills.corrections.learning import Feedback
from tabletrace.skills.verdict import Verdict
from tabletrace.store.feedback import StoredFeedback
from tabletrace_app.schemas.pages import Page


class JobFeedback(Verdict):
    job_id: str
    skill_ids: list[str] = Field(description="What it has taught so far: corrections at once, general skills later.")
    pending: bool = Field(False, description="Whether it came from a token, and waits for an admin's approval.")
    created_at: datetime

    @classmethod
    def of(cls, job_id: str, stored: StoredFeedback) -> "JobFeedback":
        skill_ids = [skill.id for skill in stored.skills]
        return cls(**dict(stored.verdict), job_id=job_id, skill_ids=skill_ids, created_at=stored.created_at)


class PendingFeedback(Resource):
    job_id: str
    dataset_id: str
    subject: str
    question: str
    feedback: Feedback
    created_at: datetime


class PendingFeedbackPage(Page[PendingFeedback]):
    pass
