"""The bundled questions. They are model-written, over invented tables, and each answer comes from its SQL."""

from pathlib import Path

from tabletrace.evaluation.cases import Case, read_cases

CASES_FILE = Path(__file__).with_name("bundled") / "cases.jsonl"


def bundled_cases(count: int | None = None) -> list[Case]:
    """The file mixes its tables and its kinds of question, so that its first few are a fair sample."""
    return read_cases(CASES_FILE)[:count]
