"""The skills that every workspace starts with: for each trap, what to do and what to avoid."""

import tomllib
from importlib.resources import files

from pydantic import BaseModel, ConfigDict

from tabletrace.plans.steps import Step, with_output_selected
from tabletrace.question import Operation
from tabletrace.skills.notation import PlanNotation
from tabletrace.skills.skill import Draft
from tabletrace.skills.traps.finding import trigger_of


class Advice(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    operation: Operation
    do: str
    avoid: str
    steps: list[Step] = []


def starter_advice() -> dict[str, Advice]:
    """By trap."""
    return {trap: Advice.model_validate(entry) for trap, entry in tomllib.loads(_read("starter.toml")).items()}


def starter_drafts() -> list[Draft]:
    drafts = []
    for trap, advice in starter_advice().items():
        pattern = PlanNotation().pattern(with_output_selected(advice.steps))
        drafts.append(
            Draft(
                operation=advice.operation,
                polarity="successful",
                trigger=trigger_of(trap),
                rule=advice.do,
                pattern=pattern,
                origin="starter",
            )
        )
        drafts.append(drafts[-1].model_copy(update={"polarity": "failed", "rule": advice.avoid, "pattern": ""}))
    return drafts


def retired_fingerprints() -> list[str]:
    """Those of the skills that earlier releases started a workspace with."""
    return _read("starter_retired.txt").split()


def _read(name: str) -> str:
    return files("tabletrace.skills").joinpath(name).read_text(encoding="utf-8")
