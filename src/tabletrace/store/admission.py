"""How drafts get into a bank: through the Manager, as an import, or as the starter bank."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

import sqlalchemy as sa
from pydantic import Field, StringConstraints

from tabletrace.settings import Settings
from tabletrace.skills.embeddings import Embedding
from tabletrace.skills.manager import NEIGHBOURS, Decision, MergedRule, decide, fingerprint, merged_rule
from tabletrace.skills.skill import Draft, Origin, Status, Text
from tabletrace.store.bank_edit import BankEdit, draft_of
from tabletrace.store.database import Database
from tabletrace.store.errors import Conflict
from tabletrace.store.retired_skills import remove_retired
from tabletrace.store.schema import skill_tables, skills, tables, workspaces
from tabletrace.store.skill_search import SearchTerms, SkillSearch

_IMPORTED_AT_ONCE = 100
_GENERAL = skills.c.correction.is_(None)


class Portable(Draft):
    """A skill as it is exported and imported."""

    origin: Origin = "import"
    rule: Annotated[Text, StringConstraints(min_length=1)]
    status: Status = "active"
    table_ids: tuple[str, ...] = Field((), max_length=1000, description="For a correction, the tables it is about.")


@dataclass
class Imported:
    added: int = 0
    duplicates: int = 0
    skipped: dict[int, str] = field(default_factory=dict)
    """Why, by position."""


class Admission:
    def __init__(self, database: Database, search: SkillSearch, settings: Settings) -> None:
        self._database = database
        self._search = search
        self._cap = settings.skill_branch_cap
        self.new_status: Status = "pending" if settings.skill_approval else "active"

    def foresee(self, workspace: str, draft: Draft, embedding: Embedding | None) -> Decision:
        """What the Manager makes of a draft as the bank stands."""
        probe = SearchTerms(draft.search_text, embedding, draft.search_text, embedding)
        near = self._search.nearest(workspace, probe, draft.operation, NEIGHBOURS, only_active=False)
        alike, opposed = near.successful, near.failed
        if draft.polarity == "failed":
            alike, opposed = opposed, alike
        return decide(draft, alike, opposed, needs_approval=self.new_status == "pending")

    def admit(self, workspace: str, draft: Draft, embedding: Embedding | None) -> Decision:
        with self._database.writing() as connection:
            return self.admit_within(BankEdit(connection, workspace), draft, embedding)

    def admit_within(
        self,
        edit: BankEdit,
        draft: Draft,
        embedding: Embedding | None,
        *,
        job_id: str | None = None,
        table_ids: Sequence[str] = (),
        rewrite: MergedRule | None = None,
    ) -> Decision:
        """Decides under the bank's lock. One draft to a transaction, since the search sees only what is committed."""
        twin = edit.twin_of(draft)
        decision = Decision("discard", twin) if twin else self.foresee(edit.workspace, draft, embedding)
        if decision.action == "add":
            if not self._make_room(edit, draft):
                return Decision("discard")
            edit.add(draft, self.new_status, job_id=job_id, table_ids=table_ids, embedding=embedding)
        elif decision.skill and decision.action == "merge":
            merged = edit.revise(decision.skill, "merged", job_id, rule=merged_rule(decision.skill, draft, rewrite))
            edit.note_source(merged, "merged", draft, job_id)
        elif decision.skill and job_id:
            edit.note_source(decision.skill, "repeated", draft, job_id)
        return decision

    def _make_room(self, edit: BankEdit, draft: Draft) -> bool:
        """A full branch gives up its least useful skill, but none that a user or an admin stands behind."""
        branch = sa.select(skills.c.id).where(_GENERAL)
        branch = branch.filter_by(workspace_id=edit.workspace, operation=draft.operation, polarity=draft.polarity)
        if edit.connection.scalar(branch.offset(self._cap - 1).limit(1)) is None:
            return True
        spare = branch.filter_by(confirmed=False).where(
            skills.c.origin.not_in(("starter", "import")), skills.c.status.in_(("suspended", self.new_status))
        )
        worth = (skills.c.status != "suspended", skills.c.accepted - skills.c.rejected, skills.c.uses, skills.c.id)
        weakest = edit.connection.scalar(spare.order_by(*worth).limit(1))
        if weakest is not None:
            edit.remove(weakest)
        return weakest is not None

    def require_room_for_correction(self, edit: BankEdit, keys: Sequence[str]) -> None:
        held = sa.select(skill_tables.c.table_key).filter_by(workspace_id=edit.workspace)
        held = held.where(skill_tables.c.table_key.in_(keys)).group_by(skill_tables.c.table_key)
        if edit.connection.scalar(held.having(sa.func.count() >= self._cap).limit(1)) is not None:
            raise Conflict(
                "too_many_corrections",
                f"A table can have {self._cap:,} corrections. Delete some, or raise TABLETRACE_SKILL_BRANCH_CAP.",
            )

    def take_in(self, workspace: str, entries: Sequence[Portable]) -> Imported:
        """Adds skills as they are, with no merging. A few to a transaction, so that other writers get their turn."""
        imported = Imported()
        for start in range(0, len(entries), _IMPORTED_AT_ONCE):
            with self._database.writing() as connection:
                edit = BankEdit(connection, workspace)
                sizes = _branch_sizes(edit)
                for position, entry in enumerate(entries[start : start + _IMPORTED_AT_ONCE], start):
                    if edit.twin_of(entry, entry.table_ids):
                        imported.duplicates += 1
                    elif reason := self._obstacle(edit, entry, sizes):
                        imported.skipped[position] = reason
                    else:
                        status = self.new_status if entry.status == "active" else entry.status
                        edit.add(draft_of(entry), status, table_ids=entry.table_ids if entry.correction else ())
                        sizes[entry.operation, entry.polarity] += entry.correction is None
                        imported.added += 1
        return imported

    def _obstacle(self, edit: BankEdit, entry: Portable, sizes: Counter[tuple[str, str]]) -> str | None:
        if entry.correction is None:
            is_full = sizes[entry.operation, entry.polarity] >= self._cap
            return f"Its branch is full, at {self._cap:,} skills." if is_full else None
        known = sa.select(tables.c.id).where(tables.c.workspace_id == edit.workspace, tables.c.id.in_(entry.table_ids))
        if not entry.table_ids or set(edit.connection.scalars(known)) != set(entry.table_ids):
            return "It is a correction for tables that this workspace does not have."
        try:
            self.require_room_for_correction(edit, entry.table_ids)
        except Conflict as error:
            return error.detail
        return None

    def load_starter(self, drafts: Sequence[Draft]) -> None:
        """Gives each workspace these skills once, so that one which an admin has deleted stays deleted.

        A release that changes any of them loads them all again, and so brings deleted ones back.
        """
        edition = hashlib.sha256("".join(map(fingerprint, drafts)).encode()).hexdigest()[:16]
        behind = workspaces.c.starter_bank.is_distinct_from(edition)
        with self._database.reading() as connection:
            lacking = connection.scalars(sa.select(workspaces.c.id).where(behind)).all()
        for workspace in lacking:
            with self._database.writing() as connection:
                edit = BankEdit(connection, workspace)
                mark = workspaces.update().where(workspaces.c.id == workspace, behind).values(starter_bank=edition)
                if not connection.execute(mark).rowcount:
                    continue
                remove_retired(edit)
                sizes = _branch_sizes(edit)
                held = set(connection.scalars(sa.select(skills.c.fingerprint).filter_by(workspace_id=workspace)))
                for draft in drafts:
                    if fingerprint(draft) not in held and sizes[draft.operation, draft.polarity] < self._cap:
                        edit.add(draft.model_copy(update={"origin": "starter"}), "active")
                        sizes[draft.operation, draft.polarity] += 1


def _branch_sizes(edit: BankEdit) -> Counter[tuple[str, str]]:
    branch = (skills.c.operation, skills.c.polarity)
    query = sa.select(*branch, sa.func.count()).where(skills.c.workspace_id == edit.workspace, _GENERAL)
    counted = edit.connection.execute(query.group_by(*branch))
    return Counter({(operation, polarity): count for operation, polarity, count in counted})
