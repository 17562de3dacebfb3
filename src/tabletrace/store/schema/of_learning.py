"""What is learned: skills, lessons, feedback, the critic's templates and calibrations."""

import sqlalchemy as sa
from pydantic import JsonValue

from tabletrace.calibration import Calibration
from tabletrace.reasoning.critic.tree import TemplateTree
from tabletrace.skills.corrections.learning import Feedback
from tabletrace.skills.skill import Draft
from tabletrace.skills.verdict import Verdict
from tabletrace.store.column_types import Document, UserText, UtcTime
from tabletrace.store.schema.of_workspaces import metadata, workspace_column


def _skill() -> sa.Column[str]:
    return sa.Column("skill_id", sa.Text, sa.ForeignKey("skills.id", ondelete="CASCADE"), primary_key=True)


skills = sa.Table(
    "skills",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    workspace_column(),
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
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("updated_at", UtcTime, nullable=False),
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
    workspace_column(),
    sa.Column("change", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    *(sa.Column(name, UserText) for name in ("trigger", "rule", "pattern")),
    sa.Column("job_id", sa.Text),
    sa.Column("created_at", UtcTime, nullable=False),
)

# Each draft that went into a skill, so that the skill can be put together again without one of them.
skill_sources = sa.Table(
    "skill_sources",
    metadata,
    _skill(),
    sa.Column("id", sa.Text, primary_key=True),
    workspace_column(),
    sa.Column("job_id", sa.Text, index=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("draft", Document(Draft), nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("confirmed", sa.Boolean, nullable=False),
)

# The tables that a correction is about: their ids, and the shapes of those that came inside a job.
skill_tables = sa.Table(
    "skill_tables",
    metadata,
    _skill(),
    sa.Column("table_key", sa.Text, primary_key=True, index=True),
    workspace_column(),
)

# The tables of expired jobs that skills came from, so that deleting a table still takes what was learned on it.
expired_pins = sa.Table(
    "expired_pins",
    metadata,
    sa.Column("table_id", sa.Text, sa.ForeignKey("tables.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("job_id", sa.Text, primary_key=True),
    workspace_column(),
)

skill_removals = sa.Table(
    "skill_removals",
    metadata,
    sa.Column("skill_id", sa.Text, primary_key=True),
    workspace_column(),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Index(None, "workspace_id", "revision"),
)

lessons = sa.Table(
    "lessons",
    metadata,
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    workspace_column(),
    # The drafts that the Manager has yet to see.
    sa.Column("drafts", Document(list[Draft]), nullable=False),
    # Whether the job has been added to the counts of the skills that it used.
    sa.Column("counted", sa.Boolean, nullable=False),
    # Whether the Mentor's drafts are in.
    sa.Column("studied", sa.Boolean, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("holder", sa.Text),
    sa.Column("leased_until", UtcTime),
    sa.Column("created_at", UtcTime, nullable=False),
)

feedback = sa.Table(
    "feedback",
    metadata,
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    workspace_column(),
    sa.Column("verdict", Document(Verdict), nullable=False),
    sa.Column("created_at", UtcTime, nullable=False),
)

# A token's feedback, which teaches nothing until an admin has approved it.
pending_feedback = sa.Table(
    "pending_feedback",
    metadata,
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    workspace_column(),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("feedback", Document(Feedback), nullable=False),
    sa.Column("created_at", UtcTime, nullable=False),
)

critique_trees = sa.Table(
    "critique_trees",
    metadata,
    sa.Column("workspace_id", sa.Text, sa.ForeignKey("workspaces.id"), primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("tree", Document(TemplateTree), nullable=False),
    sa.Column("change", sa.Text, nullable=False),
    sa.Column("job_id", sa.Text),
    sa.Column("created_at", UtcTime, nullable=False),
)

# Every workspace has the same model, so its calibration is kept in the default one.
calibrations = sa.Table(
    "calibrations",
    metadata,
    sa.Column("workspace_id", sa.Text, sa.ForeignKey("workspaces.id"), primary_key=True),
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("calibration", Document(Calibration), nullable=False),
    sa.Column("created_at", UtcTime, nullable=False),
)
