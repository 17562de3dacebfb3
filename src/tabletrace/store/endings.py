"""What follows from a job's end, written in the transaction that ends it so that a crash cannot part the two.

Locks are taken in one order everywhere: the workspace's bank, then jobs, then their batch.
"""

import sqlalchemy as sa

from tabletrace.store.column_types import now
from tabletrace.store.ids import new_id
from tabletrace.store.schema import batches, deliveries, jobs

_JOB = sa.select(*jobs.c["workspace_id", "batch_id", "webhook_url"]).where(jobs.c.id == sa.bindparam("job"))


def note_end(connection: sa.Connection, job_id: str) -> None:
    """Queues the job's webhook and settles its batch. Call it once, after the write that ended the job."""
    job = connection.execute(_JOB, {"job": job_id}).one()
    if job.webhook_url is not None:
        _queue_delivery(connection, job.workspace_id, job.webhook_url, job_id=job_id)
    if job.batch_id is not None:
        settle_batch(connection, job.batch_id)


def settle_batch(connection: sa.Connection, batch_id: str) -> None:
    """Ends the batch if none of its jobs is unfinished."""
    # Without the lock, the last two jobs could each see the other as still running.
    query = sa.select(*batches.c["workspace_id", "webhook_url"]).filter_by(id=batch_id, finished_at=None)
    batch = connection.execute(query.with_for_update(key_share=True)).first()
    unfinished = sa.select(jobs.c.id).filter_by(batch_id=batch_id, finished_at=None).order_by(jobs.c.id.desc())
    if batch is None or connection.scalar(unfinished.limit(1)) is not None:
        return
    connection.execute(batches.update().filter_by(id=batch_id).values(finished_at=now()))
    if batch.webhook_url is not None:
        _queue_delivery(connection, batch.workspace_id, batch.webhook_url, batch_id=batch_id)


def _queue_delivery(connection: sa.Connection, workspace: str, url: str, **about: str) -> None:
    moment = now()
    row = {"id": new_id("msg"), "workspace_id": workspace, "url": url, "status": "pending", "attempts": 0}
    connection.execute(deliveries.insert(), row | about | {"next_attempt_at": moment, "created_at": moment})
