"""Which stored table each sheet of a new upload renews. A name is not enough: the columns must bear it out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from tabletrace.plans.errors import shown
from tabletrace.semantics.headers import header
from tabletrace.store.errors import Mismatch
from tabletrace.tables.notes import listed
from tabletrace.tables.table import ColumnType, Schema

Trust = Literal["columns", "names", "caller"]
"""What it takes for a sheet to renew a table: like columns, the same name, or only that it was sent to that table."""

_MOST_LOST_COLUMNS = 2
_OR_FORCE = "Upload it as a new table, or send `force=true` to replace the rows even so."


@dataclass(frozen=True, eq=False)
class SheetOutline:
    """A sheet of the upload, or with a `table_id` the latest version of a stored table."""

    schema: Schema
    """With the name that it was read under."""
    content_hash: str
    table_id: str = ""
    table_name: str = ""

    @cached_property
    def columns(self) -> set[str]:
        return {column.name.casefold() for column in self.schema.columns}

    @cached_property
    def types(self) -> list[ColumnType]:
        return [general_type(column.type) for column in self.schema.columns]


def general_type(kind: ColumnType) -> ColumnType:
    """The reader calls a column of prices integer on a day when all are whole, and one of times date at midnight."""
    return "decimal" if kind == "integer" else "date" if kind == "datetime" else kind


def match_sheets(
    sheets: Sequence[SheetOutline], family: Sequence[SheetOutline], table_id: str, trust: Trust
) -> list[SheetOutline | None]:
    """For each sheet, the table that it renews, or None if it is new."""
    target = next(member for member in family if member.table_id == table_id)
    if len(sheets) == 1:
        if trust != "caller":
            _check_only_sheet(sheets[0], target, [member for member in family if member is not target], trust)
        return [target]
    matches: dict[SheetOutline, SheetOutline] = {}

    def match(fits: Callable[[SheetOutline, SheetOutline], bool]) -> None:
        for sheet in (sheet for sheet in sheets if sheet not in matches):
            taken = set(matches.values())
            if member := next((each for each in family if each not in taken and fits(each, sheet)), None):
                matches[sheet] = member

    def is_renamed(old: SheetOutline, new: SheetOutline) -> bool:
        # Where sheets share their columns, as months do, a new name is a new sheet.
        rivals = (_is_alike(each, new) for each in family if each is not old)
        return _is_alike(old, new) and not any(rivals) and sum(_is_alike(old, each) for each in sheets) == 1

    def is_reshaped(old: SheetOutline, new: SheetOutline) -> bool:
        return _is_namesake(old, new) and _has_a_trace(old, new) and not any(_is_alike(each, new) for each in family)

    match(lambda old, new: old.schema.name == new.schema.name and _is_alike(old, new))
    match(lambda old, new: _is_namesake(old, new) and (trust != "columns" or _is_alike(old, new)))
    match(lambda old, new: old.content_hash == new.content_hash and old.columns == new.columns)
    match(is_renamed)
    match(is_reshaped)
    for member in (member for member in family if member not in matches.values()):
        if namesake := next((each for each in sheets if each not in matches and _is_namesake(member, each)), None):
            raise _unlike(member, namesake)
    if target not in matches.values():
        names = ", ".join(shown(sheet.schema.name) for sheet in sheets)
        detail = f"The file has no sheet called {shown(target.schema.name)}, and none that is clearly it renamed."
        raise Mismatch("sheet_not_matched", f"{detail} Choose one of {names} with the hint `sheet`.")
    return [matches.get(sheet) for sheet in sheets]


def _check_only_sheet(
    sheet: SheetOutline, target: SheetOutline, siblings: Sequence[SheetOutline], trust: Trust
) -> None:
    is_named = _is_namesake(target, sheet)
    if is_named and _is_alike(target, sheet):
        return
    for other in siblings:
        is_closer = _is_alike(other, sheet) and _overlap(other, sheet) > _overlap(target, sheet)
        if is_closer or (_is_namesake(other, sheet) and not is_named):
            detail = f"The file holds {shown(other.table_name)}, and not {shown(target.table_name)}."
            advice = f"Send it to {other.table_id}, or send `force=true` to replace the rows even so."
            raise Mismatch("sheet_not_matched", f"{detail} {advice}")
    is_kin = _is_alike(target, sheet) or _is_mostly_known(target, sheet)
    if not (is_kin or (is_named and (trust == "names" or _has_a_trace(target, sheet)))):
        raise _unlike(target, sheet)


def _is_namesake(old: SheetOutline, new: SheetOutline) -> bool:
    return new.schema.name.casefold() in (old.schema.name.casefold(), old.table_name.casefold())


def _overlap(old: SheetOutline, new: SheetOutline) -> float:
    return len(old.columns & new.columns) / max(len(old.columns), len(new.columns), 1)


def _is_alike(old: SheetOutline, new: SheetOutline) -> bool:
    """It keeps all the columns, or most, or keeps some and has the same types in the same order."""
    overlap = _overlap(old, new)
    if old.columns <= new.columns or overlap > 0.5:
        return True
    return old.types == new.types and overlap > 0 and (overlap == 0.5 or set(old.types) != {"text"})


def _is_mostly_known(old: SheetOutline, new: SheetOutline) -> bool:
    """In a narrow table one change is a large share. Ids do not count, since different tables share them."""
    if len(old.columns - new.columns) > _MOST_LOST_COLUMNS:
        return False
    own = [column.name for column in new.schema.columns if not header(column.name).is_identifier]
    return 2 * sum(name.casefold() in old.columns for name in own) >= max(len(own), 1)


def _has_a_trace(old: SheetOutline, new: SheetOutline) -> bool:
    return _overlap(old, new) > 0 or old.types == new.types


def _unlike(old: SheetOutline, new: SheetOutline) -> Mismatch:
    had, has = (listed([column.name for column in each.schema.columns]) for each in (old, new))
    detail = f"{shown(new.schema.name)} has the columns {has}, where the table {shown(old.table_name)} has {had}."
    return Mismatch("sheet_not_matched", f"{detail} {_OR_FORCE}")
