"""Sorts a question into SkillTGR's five operation types by its words alone."""

import re
import tomllib
from functools import cache
from importlib.resources import files

from tabletrace.lexicon.words import words
from tabletrace.question import Operation

_READ_CHARACTERS = 500


def classify(question: str) -> Operation:
    text = " ".join(word.text for word in words(question[:_READ_CHARACTERS]))
    return next((operation for operation, cue in _rules() if cue.search(text)), "lookup")


@cache
def _rules() -> list[tuple[Operation, re.Pattern[str]]]:
    lists = tomllib.loads(files("tabletrace.skills").joinpath("operations.toml").read_text(encoding="utf-8"))

    def compiled(cue: str) -> re.Pattern[str]:
        whole = re.sub(r"\{([a-z]+)\}", lambda name: f"(?:{lists['words'][name[1]]})", cue)
        return re.compile(whole.replace("\n", ""))

    return [(rule["operation"], compiled(rule["cue"])) for rule in lists["rules"]]
