"""The corrections of the tables in use. A process keeps them in memory, and catches up before each use."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from tabletrace.skills.corrections.taught import Corrections
from tabletrace.skills.skill import Skill
from tabletrace.store.bank_edit import REMOVALS_KEPT, SKILLS_BY_ID
from tabletrace.store.database import Database
from tabletrace.store.schema import skill_removals, skill_tables, skills, workspaces

_MOST_KEPT = 5_000

_WORKSPACE, _SEEN = sa.bindparam("workspace", type_=sa.Text), sa.bindparam("seen", type_=sa.Integer)
_KEYS = sa.bindparam("keys", expanding=True, type_=sa.Text)
_NEWS = sa.select(
    workspaces.c.skill_revision,
    sa.exists().where(skills.c.workspace_id == _WORKSPACE, skills.c.revision > _SEEN, skills.c.correction.is_not(None)),
    sa.exists().where(skill_removals.c.workspace_id == _WORKSPACE, skill_removals.c.revision > _SEEN),
).where(workspaces.c.id == _WORKSPACE)
_ABOUT = sa.select(skill_tables.c.skill_id).where(
    skill_tables.c.workspace_id == _WORKSPACE, skill_tables.c.table_key.in_(_KEYS)
)
_ACTIVE = (skills.c.id.in_(_ABOUT), skills.c.status == "active")
_REVISIONS = sa.select(*skills.c["id", "revision"]).where(*_ACTIVE).order_by(skills.c.id)


@dataclass(frozen=True)
class _Entry:
    keys: Sequence[str] | None = None
    seen: int = 0
    """The bank's revision when it was last found to be current."""
    revisions: Sequence[tuple[str, int]] = ()
    corrections: Corrections = field(default_factory=Corrections)


class CorrectionCache:
    """A skill's counts of uses and verdicts change without a revision, so here they may be behind."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._entries: OrderedDict[tuple[str, ...], _Entry] = OrderedDict()
        self._kept = 0
        self._lock = threading.Lock()

    def of(self, workspace: str, table_ids: Sequence[str], shapes: Sequence[str]) -> Corrections:
        # A table that is sent inside each job has a new id each time, and the same shape.
        place, keys = (workspace, *(shapes or table_ids)), [*table_ids, *shapes]
        entry = self._entries.get(place) or _Entry()
        with self._database.reading() as connection:
            news = connection.execute(_NEWS, {"workspace": workspace, "seen": entry.seen}).first()
            revision, has_changed, has_lost = news or (0, False, False)
            revision = revision or 0
            if has_changed or has_lost or keys != entry.keys or not 0 <= revision - entry.seen < REMOVALS_KEPT:
                entry = _caught_up(entry, connection, workspace, keys)
        self._keep(place, replace(entry, seen=revision))
        return entry.corrections

    def _keep(self, place: tuple[str, ...], entry: _Entry) -> None:
        with self._lock:
            if old := self._entries.pop(place, None):
                self._kept -= 1 + len(old.corrections)
            while self._entries and self._kept + len(entry.corrections) >= _MOST_KEPT:
                self._kept -= 1 + len(self._entries.popitem(last=False)[1].corrections)
            self._entries[place] = entry
            self._kept += 1 + len(entry.corrections)


def _caught_up(entry: _Entry, connection: sa.Connection, workspace: str, keys: Sequence[str]) -> _Entry:
    revisions = [
        (row.id, row.revision) for row in connection.execute(_REVISIONS, {"workspace": workspace, "keys": keys})
    ]
    if revisions == entry.revisions:
        return replace(entry, keys=keys)
    known = dict(zip(entry.revisions, entry.corrections, strict=True))
    rows = connection.execute(SKILLS_BY_ID, {"ids": [each[0] for each in revisions if each not in known]})
    fresh = {row["id"]: Skill.model_validate(dict(row)) for row in rows.mappings()}
    found = {each: skill for each in revisions if (skill := known.get(each) or fresh.get(each[0]))}
    return _Entry(keys, 0, list(found), Corrections(found.values()))
