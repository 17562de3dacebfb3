"""A result's table with no row cut, as an export gives it."""

from typing import Literal

from pydantic import BaseModel, JsonValue

from tabletrace.plans.results import ResultColumn


class WholeResult(BaseModel):
    columns: list[ResultColumn]
    row_count: int
    truncated: Literal[False]
    rows: list[list[JsonValue]]
