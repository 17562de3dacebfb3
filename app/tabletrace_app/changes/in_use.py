"""The refusal to delete what others depend on."""

from collections.abc import Sequence

from tabletrace_app.problems import Refusal

_NAMED = 10


def in_use(kind: str, dependents: Sequence[str]) -> Refusal:
    more = f", and {rest:,} more" if (rest := len(dependents) - _NAMED) > 0 else ""
    detail = f"These depend on the {kind}: {', '.join(dependents[:_NAMED])}{more}."
    return Refusal(409, f"{kind}_in_use", f"{detail} Move or delete them first, or give force=true.")
