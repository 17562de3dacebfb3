"""Jobs with all that hangs on them, batches and saved questions."""

import sqlalchemy as sa
from pydantic import JsonValue

from tabletrace.options import Options
from tabletrace.plans.steps import Plan
from tabletrace.policies.confinement import Confinement
from tabletrace.query.analyses.tree import Analysis
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.query.tree import Query
from tabletrace.question import Earlier
from tabletrace.result import Failure, Result, Usage
from tabletrace.saved.template import Replay, Template
from tabletrace.store.column_types import Document, UserText, UtcTime
from tabletrace.store.schema.of_workspaces import metadata, workspace_column
from tabletrace.tables.definitions import Definitions
from tabletrace.trace import StepEvent, Trace

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    workspace_column(),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("question", UserText, nullable=False),
    sa.Column("task", sa.Text, nullable=False),
    sa.Column("options", Document(Options), nullable=False),
    sa.Column("plan", Document(Plan)),
    sa.Column("metadata", Document(dict[str, JsonValue]), nullable=False),
    sa.Column("idempotency_key", UserText),
    sa.Column("request_hash", sa.Text),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("leased_until", UtcTime),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("started_at", UtcTime),
    sa.Column("finished_at", UtcTime),
    sa.Column("error", Document(Failure)),
    sa.Column("usage", Document(Usage), nullable=False),
    sa.Column("result", Document(Result)),
    sa.Column("lane", sa.Text, nullable=False, server_default="interactive"),
    # No foreign key: SQLite adds one by dropping the table and making it anew, which would cascade.
    sa.Column("batch_id", sa.Text),
    sa.Column("batch_position", sa.Integer),
    sa.Column("webhook_url", UserText),
    # What a follow-up or a run needs is copied into it, since the job or saved question that it names may go first.
    sa.Column("follows", sa.Text),
    sa.Column("earlier", Document(Earlier)),
    sa.Column("thread", UserText),
    sa.Column("saved_question_id", sa.Text),
    sa.Column("replay", Document(Replay)),
    sa.Column("queries", Document(list[Query | Analysis | None])),
    sa.Column("dataset_id", sa.Text),
    sa.Column("model_version", sa.Integer),
    sa.Column("metric_query", Document(MetricQuery)),
    # Why the tables that were found for it in its dataset may be the wrong ones.
    sa.Column("doubt", UserText),
    # For a token's job: whom it was asked for, who may see it, and how its tables are confined.
    sa.Column("subject", UserText),
    sa.Column("viewer_id", sa.Text),
    sa.Column("confinement", Document(Confinement)),
    sa.UniqueConstraint("workspace_id", "idempotency_key"),
    sa.Index(None, "workspace_id", "id"),
    # The lane is there for the count against the quota.
    sa.Index(None, "workspace_id", "status", "id", "lane"),
    sa.Index(None, "status", "lane", "id"),
    sa.Index(None, "batch_id", "id"),
    sa.Index(None, "viewer_id", "id"),
)

batches = sa.Table(
    "batches",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    workspace_column(),
    sa.Column("size", sa.Integer, nullable=False),
    sa.Column("cancelled", sa.Boolean, nullable=False),
    sa.Column("metadata", Document(dict[str, JsonValue]), nullable=False),
    sa.Column("webhook_url", UserText),
    sa.Column("idempotency_key", UserText),
    sa.Column("request_hash", sa.Text),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("finished_at", UtcTime),
    sa.UniqueConstraint("workspace_id", "idempotency_key"),
    sa.Index(None, "workspace_id", "id"),
)

job_events = sa.Table(
    "job_events",
    metadata,
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    workspace_column(),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("step", Document(StepEvent), nullable=False),
)

# The outbox of webhooks. A row is written in the transaction that ends its job or its batch.
deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    workspace_column(),
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), index=True),
    sa.Column("batch_id", sa.Text, sa.ForeignKey("batches.id", ondelete="CASCADE"), index=True),
    sa.Column("url", UserText, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("next_attempt_at", UtcTime, index=True),
    sa.Column("last_error", UserText),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Index(None, "workspace_id", "id"),
)

# There is no foreign key to `tables`: a job still says what it was asked about once that has been deleted.
job_tables = sa.Table(
    "job_tables",
    metadata,
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    workspace_column(),
    sa.Column("table_id", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("owned", sa.Boolean, nullable=False),
    sa.Column("name", UserText, nullable=False),
    sa.Column("caption", UserText),
    sa.Column("definitions", Document(Definitions), nullable=False),
    # False for a sheet that came along as the sibling of one that the job named.
    sa.Column("named", sa.Boolean, nullable=False, server_default=sa.true()),
    sa.Column("has_siblings", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("left_behind", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index(None, "table_id", "job_id"),
)

traces = sa.Table(
    "traces",
    metadata,
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    workspace_column(),
    sa.Column("trace", Document(Trace), nullable=False),
)

saved_questions = sa.Table(
    "saved_questions",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    workspace_column(),
    sa.Column("name", UserText, nullable=False),
    # No foreign key: it outlives the job that it was saved from.
    sa.Column("job_id", sa.Text, nullable=False),
    sa.Column("task", sa.Text, nullable=False),
    sa.Column("template", Document(Template), nullable=False),
    # That of its template, for looking up.
    sa.Column("dataset_id", sa.Text),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("updated_at", UtcTime, nullable=False),
    sa.Index(None, "workspace_id", "id"),
)

# The tables that a saved question reads, which do not expire. It outlives their deletion, and can run on others.
saved_tables = sa.Table(
    "saved_tables",
    metadata,
    sa.Column("saved_question_id", sa.Text, sa.ForeignKey("saved_questions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("table_id", sa.Text, primary_key=True, index=True),
    workspace_column(),
)
