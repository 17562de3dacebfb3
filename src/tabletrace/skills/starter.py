"""The skills that every workspace starts with."""

from importlib.resources import files

from tabletrace.skills.skill import Draft


def starter_drafts() -> list[Draft]:
    text = files("tabletrace.skills").joinpath("starter.jsonl").read_text(encoding="utf-8")
    return [Draft.model_validate_json(line) for line in text.splitlines()]
