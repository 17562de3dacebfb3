"""The flags that name options, formats, tasks and noise."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from pydantic import JsonValue, ValidationError

from tabletrace.options import Options
from tabletrace_app.terminal.messages import fail

_Name = TypeVar("_Name", bound=str)


def chosen(flag: str, given: Sequence[str], names: Iterable[_Name]) -> list[_Name]:
    """The names that a flag lists, with commas or by being repeated, in their usual order. `all` is every one."""
    names = list(names)
    wanted = {part.strip().replace("-", "_") for text in given for part in text.split(",")}
    if unknown := wanted - {*names, "all"}:
        fail(f"--{flag}: there is no {min(unknown)!r}. Choose from: all, {', '.join(names)}.", 2)
    return [name for name in names if wanted & {name, "all"}]


def job_options(pairs: Sequence[str], **flags: str | None) -> dict[str, JsonValue]:
    """Only what was given, so that a service's own defaults hold for the rest."""
    given = {name: value for name, value in flags.items() if value is not None}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            fail(f"--option takes NAME=VALUE, such as samples=3, not {pair!r}.", 2)
        given[name.strip().replace("-", "_")] = value.strip()
    if "learn" in given:
        fail("scored questions never teach the service. To teach it first, use --warm.", 2)
    if unknown := given.keys() - Options.model_fields.keys():
        fail(f"there is no option {min(unknown)!r}. The options are: {', '.join(Options.model_fields)}.", 2)
    try:
        return Options.model_validate(given).model_dump(mode="json", exclude_unset=True)
    except ValidationError as error:
        fault = error.errors()[0]
        fail(f"option {''.join(map(str, fault['loc'][:1]))}: {fault['msg']}.", 2)
