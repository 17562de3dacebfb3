"""Skills, as the API shows and takes them."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, field_validator, model_validator

from tabletrace.plans.steps import Plan
from tabletrace.question import Operation
from tabletrace.resources import Resource
from tabletrace.skills import skill as learned
from tabletrace.skills.corrections.correction import Correction
from tabletrace.skills.skill import Origin, Polarity, Status, Text
from tabletrace.store.admission import Portable
from tabletrace.store.skills import SkillVersion, Tally
from tabletrace_app.schemas.pages import Page

_Given = Annotated[Text, StringConstraints(min_length=1)]


class Skill(learned.Skill, Resource):
    pass


class SkillPage(Page[Skill]):
    pass


class TermPatch(BaseModel):
    """What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid")

    phrase: _Given | None = Field(None, description="Words of the correction's question.")
    table_id: str | None = None
    column: _Given | None = Field(None, description="The column that the phrase is another name for.")
    expression: _Given | None = Field(None, description="The measure or the condition that it stands for.")

    @model_validator(mode="after")
    def _has_one_meaning(self) -> Self:
        if self.column and self.expression:
            raise ValueError("give `column` or `expression`, and not both")
        return self


class CorrectionPatch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    term: TermPatch | None = Field(None, description="The definition, from which the plan is made again.")
    plan: Plan | None = Field(None, description="The plan, from which the definition is learned again.")

    @model_validator(mode="after")
    def _has_one_part(self) -> Self:
        if bool(self.term) == bool(self.plan):
            raise ValueError("give either `term` or `plan`")
        return self


class SkillPatch(BaseModel):
    """A field that is left out, or is null, stays as it is."""

    model_config = ConfigDict(extra="forbid")

    trigger: Text | None = None
    rule: _Given | None = None
    pattern: Text | None = None
    correction: CorrectionPatch | None = None
    status: Literal["active", "disabled"] | None = Field(
        None, description="`active` also approves a pending skill, and reinstates a suspended one."
    )
    version: int | None = Field(None, description="Makes the edit fail if the skill is no longer at this version.")


class SkillHistory(BaseModel):
    items: list[SkillVersion] = Field(description="Newest first.")
    next_cursor: str | None = Field(description="Null on the last page.")


class BranchSize(BaseModel):
    operation: Operation
    polarity: Polarity
    skills: int = Field(description="General skills of any status, which is what the cap counts.")


class SkillStats(BaseModel):
    total: int
    corrections: int = Field(description="The next two together. Correcting an answer adds one of each.")
    confirmed_plans: int = Field(description="Plans that feedback confirmed, supplied or led to.")
    rejected_plans: int = Field(description="Plans whose answer feedback rejected.")
    by_status: dict[Status, int]
    by_origin: dict[Origin, int]
    by_embedding_model: dict[str, int] = Field(description="The skills that have a vector.")
    branches: list[BranchSize]
    branch_cap: int
    uses: int
    accepted: int
    rejected: int
    lessons_waiting: int = Field(description="Ended jobs that have not been learned from yet.")

    @classmethod
    def of(cls, tallies: Sequence[Tally], branch_cap: int, lessons_waiting: int) -> "SkillStats":
        models: Counter[str] = Counter()
        sizes: Counter[tuple[str, str]] = Counter()
        for tally in tallies:
            sizes[tally.operation, tally.polarity] += tally.skills - tally.corrections
            if tally.embedding_model is not None:
                models[tally.embedding_model] += tally.skills
        return cls(
            total=sum(tally.skills for tally in tallies),
            corrections=sum(tally.corrections for tally in tallies),
            confirmed_plans=sum(tally.corrections for tally in tallies if tally.polarity == "successful"),
            rejected_plans=sum(tally.corrections for tally in tallies if tally.polarity == "failed"),
            by_status={status: sum(t.skills for t in tallies if t.status == status) for status in get_args(Status)},
            by_origin={origin: sum(t.skills for t in tallies if t.origin == origin) for origin in get_args(Origin)},
            by_embedding_model=models,
            branches=[
                BranchSize(operation=operation, polarity=polarity, skills=sizes[operation, polarity])
                for operation in get_args(Operation)
                for polarity in get_args(Polarity)
            ],
            branch_cap=branch_cap,
            uses=sum(tally.uses for tally in tallies),
            accepted=sum(tally.accepted for tally in tallies),
            rejected=sum(tally.rejected for tally in tallies),
            lessons_waiting=lessons_waiting,
        )


class SkillExport(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format_version: Literal[1] = 1
    skills: list[Portable] = Field(max_length=100_000)

    @field_validator("skills")
    @classmethod
    def _readable_corrections(cls, skills: list[Portable]) -> list[Portable]:
        for position, skill in enumerate(skills):
            try:
                if skill.correction is not None:
                    Correction.model_validate(skill.correction)
            except ValidationError as error:
                fault = error.errors()[0]
                where = ".".join(map(str, (position, "correction", *fault["loc"])))
                raise ValueError(f"{where}: {fault['msg']}") from None
        return skills


class Skipped(BaseModel):
    position: int
    reason: str


class ImportReport(BaseModel):
    added: int
    duplicates: int
    skipped: list[Skipped]


class ScoredSkill(BaseModel):
    score: float
    dense: float | None = Field(description="The cosine; null where either side has no vector.")
    lexical: float = Field(description="BM25, as a share of what the question scores against itself.")
    threshold: float
    retrieved: bool = Field(description="Whether a job with this question would be shown the skill.")
    skill: Skill


class SkillScores(BaseModel):
    operation: Operation
    outline: str = Field(description="The question as it is compared with learned skills.")
    retrieval: Literal["hybrid", "lexical"]
    embedding_model: str | None
    successful: list[ScoredSkill]
    failed: list[ScoredSkill]
