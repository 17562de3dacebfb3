"""The database's tables. A change here needs a migration, and a test checks that the two agree."""

import sqlalchemy as sa
from pydantic import JsonValue

from tabletrace.calibration import Calibration
from tabletrace.datasets.calendar import Calendar
from tabletrace.options import Options
from tabletrace.plans.steps import Plan
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.query.tree import Query
from tabletrace.question import Earlier
from tabletrace.reasoning.critic.tree import TemplateTree
from tabletrace.result import Failure, Result, Usage
from tabletrace.saved.template import Replay, Template
from tabletrace.semantics.declared import Unsupported
from tabletrace.skills.skill import Draft
from tabletrace.skills.verdict import Verdict
from tabletrace.store.column_types import Document, Moment, UserText
from tabletrace.tables.definitions import Definitions
from tabletrace.tables.table import Schema
from tabletrace.trace import StepEvent, Trace

DEFAULT_WORKSPACE = "default"

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    }
)


def _workspace() -> sa.Column[str]:
    return sa.Column("workspace_id", sa.Text, sa.ForeignKey("workspaces.id"), nullable=False)


workspaces = sa.Table(
    "workspaces",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", UserText, nullable=False, unique=True),
    sa.Column("created_at", Moment, nullable=False),
    # Counts the changes to its skills, and its row is the lock on them.
    sa.Column("skill_revision", sa.BigInteger),
    sa.Column("starter_bank", sa.Text),
    # Unlike a key, a signing secret cannot be kept as a hash.
    sa.Column("webhook_secret", sa.Text),
    sa.Column("former_webhook_secret", sa.Text),
    sa.Column("webhook_secret_changed_at", Moment),
)

# A revoked key's row stays, which is what keeps the service closed after its last key has gone.
api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _workspace(),
    sa.Column("name", UserText),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("secret_hash", sa.Text, nullable=False, unique=True),
    sa.Column("hint", sa.Text, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("last_used_at", Moment),
    sa.Column("revoked_at", Moment),
    sa.Index(None, "workspace_id", "id"),
)

audit_entries = sa.Table(
    "audit_entries",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _workspace(),
    sa.Column("key_id", sa.Text),
    sa.Column("request", UserText, nullable=False),
    sa.Column("action", sa.Text),
    sa.Column("target", UserText),
    sa.Column("status", sa.Integer),
    sa.Column("created_at", Moment, nullable=False),
    # The names of the fields that an edit changed, and none of their values.
    sa.Column("changed", Document(list[str])),
    sa.Index(None, "workspace_id", "id"),
)

files = sa.Table(
    "files",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _workspace(),
    sa.Column("content_hash", sa.Text, nullable=False, index=True),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
)

file_chunks = sa.Table(
    "file_chunks",
    metadata,
    sa.Column("file_id", sa.Text, sa.ForeignKey("files.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    _workspace(),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

tables = sa.Table(
    "tables",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _workspace(),
    # The sheets of one workbook share a family, which makes them siblings.
    sa.Column("family_id", sa.Text, nullable=False, index=True),
    # A table that was sent inside a job is not listed, and goes when the job goes.
    sa.Column("inline", sa.Boolean, nullable=False),
    sa.Column("name", UserText, nullable=False),
    sa.Column("caption", UserText),
    sa.Column("definitions", Document(Definitions), nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    # Counts every change, so that an edit can tell that another got in before it.
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("updated_at", Moment, nullable=False),
    # Whether it is a sheet that the latest upload of its workbook lacked.
    sa.Column("left_behind", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index(None, "workspace_id", "inline", "id"),
)

# It outlives its table, so that an example which was deleted is not loaded again. A dataset is here too.
loaded_examples = sa.Table("loaded_examples", metadata, sa.Column("table_id", sa.Text, primary_key=True), _workspace())

table_versions = sa.Table(
    "table_versions",
    metadata,
    sa.Column("table_id", sa.Text, sa.ForeignKey("tables.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    _workspace(),
    sa.Column("file_id", sa.Text, sa.ForeignKey("files.id"), nullable=False, index=True),
    sa.Column("schema", Document(Schema), nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    # The inferred semantic model. A version from before there were any gets it when it is first opened.
    sa.Column("inferred", Document(dict[str, JsonValue])),
    # The sheets of one upload share an edition.
    sa.Column("edition", sa.Integer, nullable=False, server_default="1"),
    # When its rows were uploaded, or last found to be those of their source.
    sa.Column("read_at", Moment),
    sa.Column("origin", sa.Text),
    sa.Column("restored_from", sa.Integer),
)

datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _workspace(),
    sa.Column("name", UserText, nullable=False),
    sa.Column("model_version", sa.Integer, nullable=False),
    # Counts every change, so that a process can tell whether what it remembers of the dataset still holds.
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("updated_at", Moment, nullable=False),
    sa.Index(None, "workspace_id", "id"),
)


def _dataset() -> sa.Column[str]:
    return sa.Column("dataset_id", sa.Text, sa.ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True)


dataset_tables = sa.Table(
    "dataset_tables",
    metadata,
    _dataset(),
    sa.Column("table_id", sa.Text, sa.ForeignKey("tables.id", ondelete="CASCADE"), primary_key=True, index=True),
    _workspace(),
    sa.Column("position", sa.Integer, nullable=False),
    # What the table was called when it joined. The model knows it by this, so renaming the table breaks nothing.
    sa.Column("name", UserText, nullable=False),
)

dataset_models = sa.Table(
    "dataset_models",
    metadata,
    _dataset(),
    sa.Column("version", sa.Integer, primary_key=True),
    _workspace(),
    sa.Column("calendar", Document(Calendar), nullable=False),
    sa.Column("document", Document(dict[str, JsonValue]), nullable=False),
    sa.Column("unsupported", Document(list[Unsupported]), nullable=False),
    sa.Column("key_id", sa.Text),
    sa.Column("restored_from", sa.Integer),
    sa.Column("created_at", Moment, nullable=False),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _workspace(),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("question", UserText, nullable=False),
    sa.Column("task", sa.Text, nullable=False),
    sa.Column("options", Document(Options), nullable=False),
    sa.Column("plan", Document(Plan)),
    sa.Column("metadata", Document(dict[str, JsonValue]), nullable=False),
    sa.Column("idempotency_key", UserText),
    sa.Column("request_hash", sa.Text),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("leased_until", Moment),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("started_at", Moment),
    sa.Column("finished_at", Moment),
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
    sa.Column("queries", Document(list[Query | None])),
    sa.Column("dataset_id", sa.Text),
    sa.Column("model_version", sa.Integer),
    sa.Column("metric_query", Document(MetricQuery)),
    # Why the tables that were found for it in its dataset may be the wrong ones.
    sa.Column("doubt", UserText),
    sa.UniqueConstraint("workspace_id", "idempotency_key"),
    sa.Index(None, "workspace_id", "id"),
    # The lane is there for the count against the quota.
    sa.Index(None, "workspace_id", "status", "id", "lane"),
    sa.Index(None, "status", "lane", "id"),
    sa.Index(None, "batch_id", "id"),
)

batches = sa.Table(
    "batches",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _workspace(),
    sa.Column("size", sa.Integer, nullable=False),
    sa.Column("cancelled", sa.Boolean, nullable=False),
    sa.Column("metadata", Document(dict[str, JsonValue]), nullable=False),
    sa.Column("webhook_url", UserText),
    sa.Column("idempotency_key", UserText),
    sa.Column("request_hash", sa.Text),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("finished_at", Moment),
    sa.UniqueConstraint("workspace_id", "idempotency_key"),
    sa.Index(None, "workspace_id", "id"),
)

job_events = sa.Table(
    "job_events",
    metadata,
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    _workspace(),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("step", Document(StepEvent), nullable=False),
)

# The outbox of webhooks. A row is written in the transaction that ends its job or its batch.
deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _workspace(),
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), index=True),
    sa.Column("batch_id", sa.Text, sa.ForeignKey("batches.id", ondelete="CASCADE"), index=True),
    sa.Column("url", UserText, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("next_attempt_at", Moment, index=True),
    sa.Column("last_error", UserText),
    sa.Column("created_at", Moment, nullable=False),
    sa.Index(None, "workspace_id", "id"),
)

# There is no foreign key to `tables`: a job still says what it was asked about once that has been deleted.
job_tables = sa.Table(
    "job_tables",
    metadata,
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    _workspace(),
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
    _workspace(),
    sa.Column("trace", Document(Trace), nullable=False),
)

saved_questions = sa.Table(
    "saved_questions",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _workspace(),
    sa.Column("name", UserText, nullable=False),
    # No foreign key: it outlives the job that it was saved from.
    sa.Column("job_id", sa.Text, nullable=False),
    sa.Column("task", sa.Text, nullable=False),
    sa.Column("template", Document(Template), nullable=False),
    # That of its template, for looking up.
    sa.Column("dataset_id", sa.Text),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("updated_at", Moment, nullable=False),
    sa.Index(None, "workspace_id", "id"),
)

# The tables that a saved question reads, which do not expire. It outlives their deletion, and can run on others.
saved_tables = sa.Table(
    "saved_tables",
    metadata,
    sa.Column("saved_question_id", sa.Text, sa.ForeignKey("saved_questions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("table_id", sa.Text, primary_key=True, index=True),
    _workspace(),
)


def _skill() -> sa.Column[str]:
    return sa.Column("skill_id", sa.Text, sa.ForeignKey("skills.id", ondelete="CASCADE"), primary_key=True)


skills = sa.Table(
    "skills",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _workspace(),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("operation", "polarity", "status", "origin")),
    *(sa.Column(name, UserText, nullable=False) for name in ("trigger", "rule", "pattern")),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("table_ids", Document(tuple[str, ...]), nullable=False),
    sa.Column("correction", Document(dict[str, JsonValue])),
    sa.Column("confirmed", sa.Boolean, nullable=False),
    sa.Column("job_id", sa.Text),
    *(sa.Column(name, sa.Integer, nullable=False) for name in ("version", "uses", "answered", "accepted", "rejected")),
    # The rejections that it had when an admin last made it active.
    sa.Column("pardoned", sa.Integer, nullable=False),
    # The workspace's `skill_revision` when its text, status or vector last changed.
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("updated_at", Moment, nullable=False),
    sa.Column("embedding_model", sa.Text),
    sa.Column("vector", sa.LargeBinary),
    sa.Index(None, "workspace_id", "id"),
    sa.Index(None, "workspace_id", "revision"),
    sa.Index(None, "workspace_id", "fingerprint"),
    sa.Index(None, "workspace_id", "operation", "polarity"),
)

skill_versions = sa.Table(
    "skill_versions",
    metadata,
    _skill(),
    sa.Column("version", sa.Integer, primary_key=True),
    _workspace(),
    sa.Column("change", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    *(sa.Column(name, UserText) for name in ("trigger", "rule", "pattern")),
    sa.Column("job_id", sa.Text),
    sa.Column("created_at", Moment, nullable=False),
)

# Each draft that went into a skill, so that the skill can be put together again without one of them.
skill_sources = sa.Table(
    "skill_sources",
    metadata,
    _skill(),
    sa.Column("id", sa.Text, primary_key=True),
    _workspace(),
    sa.Column("job_id", sa.Text, index=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("draft", Document(Draft), nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("confirmed", sa.Boolean, nullable=False),
)

# The tables that a correction is about: their ids, and the shapes of those that came inside a job.
skill_tables = sa.Table(
    "skill_tables", metadata, _skill(), sa.Column("table_key", sa.Text, primary_key=True, index=True), _workspace()
)

# The tables of expired jobs that skills came from, so that deleting a table still takes what was learned on it.
expired_pins = sa.Table(
    "expired_pins",
    metadata,
    sa.Column("table_id", sa.Text, sa.ForeignKey("tables.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("job_id", sa.Text, primary_key=True),
    _workspace(),
)

skill_removals = sa.Table(
    "skill_removals",
    metadata,
    sa.Column("skill_id", sa.Text, primary_key=True),
    _workspace(),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Index(None, "workspace_id", "revision"),
)

lessons = sa.Table(
    "lessons",
    metadata,
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    _workspace(),
    # The drafts that the Manager has yet to see.
    sa.Column("drafts", Document(list[Draft]), nullable=False),
    # Whether the job has been added to the counts of the skills that it used.
    sa.Column("counted", sa.Boolean, nullable=False),
    # Whether the Mentor's drafts are in.
    sa.Column("studied", sa.Boolean, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("holder", sa.Text),
    sa.Column("leased_until", Moment),
    sa.Column("created_at", Moment, nullable=False),
)

feedback = sa.Table(
    "feedback",
    metadata,
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    _workspace(),
    sa.Column("verdict", Document(Verdict), nullable=False),
    sa.Column("created_at", Moment, nullable=False),
)

critique_trees = sa.Table(
    "critique_trees",
    metadata,
    sa.Column("workspace_id", sa.Text, sa.ForeignKey("workspaces.id"), primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("tree", Document(TemplateTree), nullable=False),
    sa.Column("change", sa.Text, nullable=False),
    sa.Column("job_id", sa.Text),
    sa.Column("created_at", Moment, nullable=False),
)

# Every workspace has the same model, so its calibration is kept in the default one.
calibrations = sa.Table(
    "calibrations",
    metadata,
    sa.Column("workspace_id", sa.Text, sa.ForeignKey("workspaces.id"), primary_key=True),
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("calibration", Document(Calibration), nullable=False),
    sa.Column("created_at", Moment, nullable=False),
)

sources = sa.Table(
    "sources",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _workspace(),
    sa.Column("name", UserText, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    # The host and the database, for show. The whole URL is in `sealed_url`, encrypted if the operator set a key.
    sa.Column("location", UserText, nullable=False),
    sa.Column("sealed_url", sa.Text, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Index(None, "workspace_id", "id"),
)

imports = sa.Table(
    "imports",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _workspace(),
    sa.Column("source_id", sa.Text, sa.ForeignKey("sources.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("table_id", sa.Text, sa.ForeignKey("tables.id", ondelete="CASCADE"), nullable=False, unique=True),
    *(sa.Column(name, UserText) for name in ("source_schema", "source_table", "query")),
    # As the source declares them: column, schema, table, column.
    sa.Column("foreign_keys", Document(list[tuple[str, str, str, str]]), nullable=False),
    sa.Column("refresh_seconds", sa.Integer),
    sa.Column("next_refresh_at", Moment, index=True),
    sa.Column("holder", sa.Text),
    sa.Column("leased_until", Moment),
    sa.Column("refreshed_at", Moment, nullable=False),
    sa.Column("failed_at", Moment),
    sa.Column("keep_versions", sa.Integer),
    # The imports that one dataset made are refreshed together, from one snapshot, even once it has gone.
    sa.Column("dataset_id", sa.Text, index=True),
    sa.Column("error", Document(Failure)),
    sa.Column("created_at", Moment, nullable=False),
    sa.Index(None, "workspace_id", "id"),
)
