"""The traps of one question. A skill whose trigger is `Trap: snapshot` is retrieved when that trap is found.

It needs no model. `python -m benchmarks.skill_traps` measures how often it is right.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from tabletrace.language.linking.schema import SchemaLinking
from tabletrace.question import Question
from tabletrace.skills.traps import of_data, of_wording
from tabletrace.skills.traps.subject import LinkedQuestion
from tabletrace.tables.table import Table
from tabletrace.views.cache import cached_views

MOST_TRAPS = 2

TRAPS: dict[str, Callable[[LinkedQuestion], bool]] = {
    "near miss": of_wording.near_miss,
    "absence": of_wording.absence,
    "both": of_wording.both,
    "window before filter": of_wording.window_before_filter,
    "growth": of_wording.growth,
    "ratio of sums": of_wording.ratio_of_sums,
    "average of totals": of_wording.average_of_totals,
    "distinct count": of_data.distinct_count,
    "blanks in a negation": of_data.blanks_in_a_negation,
    "top in group": of_wording.top_in_group,
    "periods": of_data.periods,
    "snapshot": of_data.snapshot,
    "running balance": of_data.running_balance,
    "two facts": of_data.two_facts,
    "fan-out": of_data.fan_out,
    "repeated measure": of_data.repeated_measure,
    "units": of_data.units,
    "signs": of_data.signs,
    "spellings": of_data.spellings,
    "missing": of_wording.missing,
    "blanks in a figure": of_data.blanks_in_a_figure,
    "ties": of_data.ties,
}
"""First come those that the engine cannot catch afterwards, since a prompt has room for only a few."""


def trigger_of(trap: str) -> str:
    return f"Trap: {trap}"


TRIGGERS = frozenset(map(trigger_of, TRAPS))


def find_traps(question: Question, tables: Sequence[Table]) -> list[str]:
    """The first few that it has. A follow-up has those of the question before it too. Blocks."""
    asked = LinkedQuestion(SchemaLinking(replace(question, text=question.in_context), cached_views(tables)))
    return [trap for trap, is_there in TRAPS.items() if is_there(asked)][:MOST_TRAPS]
