"""The cap on a workspace's unfinished jobs. Each lane has its own, so a batch never gets a question refused."""

import zlib

import sqlalchemy as sa

from tabletrace.store.errors import OverQuota
from tabletrace.store.schema import jobs

_LOCK_CLASS = int.from_bytes(b"quot")
_UNFINISHED = sa.select(sa.func.count()).where(
    jobs.c.workspace_id == sa.bindparam("workspace"),
    jobs.c.lane == sa.bindparam("lane"),
    jobs.c.status.in_(("queued", "running")),
)


def enforce_quota(connection: sa.Connection, workspace: str, lane: str, quota: int) -> None:
    """Call it last in the transaction that adds the jobs. Those transactions count and commit one at a time."""
    if connection.dialect.name == "postgresql":
        lock = zlib.crc32(f"{workspace}/{lane}".encode()) >> 1
        connection.execute(sa.text("SELECT pg_advisory_xact_lock(:kind, :lock)"), {"kind": _LOCK_CLASS, "lock": lock})
    if connection.execute(_UNFINISHED, {"workspace": workspace, "lane": lane}).scalar_one() > quota:
        raise OverQuota(
            "queue_full",
            f"The workspace may have {quota:,} unfinished {lane} jobs. Wait for some to end, or cancel some.",
        )
