"""The first tables."""

import time
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("repository_id", sa.BigInteger, nullable=False),
        sa.Column("installation", sa.BigInteger, nullable=False),
        sa.Column("repository", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("number", sa.BigInteger, nullable=False),
        sa.Column("branch", sa.Text, nullable=False),
        sa.Column("pull", sa.BigInteger, nullable=False),
        sa.Column("head", sa.Text, nullable=False),
        sa.Column("merged", sa.Text, nullable=False),
        sa.Column("base", sa.Text, nullable=False),
        sa.Column("delivers", sa.Text, nullable=False),
        sa.Column("live", sa.Boolean, nullable=False),
        sa.Column("aside", sa.Boolean, nullable=False),
        sa.Column("parent", sa.Text, nullable=False),
        sa.Column("root", sa.Text, nullable=False, index=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("advance_at", sa.Double, index=True),
        sa.Column("publish_at", sa.Double, index=True),
        sa.Column("publish_failures", sa.Integer, nullable=False),
        sa.UniqueConstraint("repository_id", "branch", name="one_run_per_branch"),
        sa.Index("runs_by_issue", "repository_id", "number"),
        sa.Index("runs_by_pull", "repository_id", "pull"),
        sa.Index("runs_by_head", "repository_id", "head"),
        sa.Index("runs_by_merge", "repository_id", "merged"),
        sa.Index("runs_by_base", "repository_id", "live", "base"),
    )
    for table, key, value in (
        ("entries", sa.Column("position", sa.Integer, primary_key=True), ("entry", sa.Text)),
        ("packs", sa.Column("tree", sa.Text, primary_key=True), ("pack", sa.LargeBinary)),
        ("published", sa.Column("key", sa.Text, primary_key=True), ("value", sa.Text)),
    ):
        run = sa.Column("run", sa.Text, sa.ForeignKey("runs.id"), primary_key=True)
        op.create_table(table, run, key, sa.Column(*value, nullable=False))
    op.create_table(
        "inbox",
        sa.Column("sequence", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("received_at", sa.Double, nullable=False),
        sa.Column("repository", sa.Text),
        sa.Column("intent", sa.Text, nullable=False),
        sa.Column("handle_at", sa.Double, index=True),
        sa.Column("reply", sa.Text),
        sa.Column("reply_at", sa.Double, index=True),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.UniqueConstraint("key", name="one_row_per_intent"),
        sa.Index("inbox_by_subject", "subject", "sequence"),
    )
    watched = op.create_table(
        "watched",
        sa.Column("since", sa.Double, primary_key=True),
        sa.Column("until", sa.Double, nullable=False),
    )
    op.bulk_insert(watched, [dict.fromkeys(("since", "until"), time.time())])
    op.create_table(
        "spend",
        sa.Column("day", sa.Text, primary_key=True),
        sa.Column("repository_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("usd", sa.Double, nullable=False),
        sa.Column("tokens", sa.BigInteger, nullable=False),
        sa.Column("unpriced_tokens", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("seen_at", sa.Double, nullable=False),
        sa.Column("receipt", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "paces",
        sa.Column("installation", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("pace", sa.Text, nullable=False),
    )
    op.create_table(
        "commands",
        sa.Column("repository_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("commands", sa.Text, nullable=False),
    )
    op.create_table(
        "chores",
        sa.Column("repository_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("due_at", sa.Double, index=True),
    )
    op.create_table(
        "rollouts",
        sa.Column("sequence", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("repository_id", sa.BigInteger, nullable=False),
        sa.Column("environment", sa.Text, nullable=False),
        sa.Column("rollout", sa.Text, nullable=False),
        sa.UniqueConstraint("key", name="one_row_per_rollout"),
        sa.Index("rollouts_by_environment", "repository_id", "environment", "sequence"),
    )
    op.create_table(
        "lessons",
        sa.Column("repository_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("folder", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("forgotten", sa.Boolean, nullable=False),
    )
    op.create_table(
        "proposals",
        sa.Column("repository_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("topic", sa.Text, primary_key=True),
    )
    _figures_and_transcripts()


def _columns(kind: type[sa.types.TypeEngine[Any]], names: str, key: bool = False) -> list[sa.Column[Any]]:
    return [
        sa.Column(name, kind, nullable=False, primary_key=key, autoincrement=False) for name in names.split()
    ]


def _figures_and_transcripts() -> None:
    op.create_table(
        "summaries",
        sa.Column("run", sa.Text, sa.ForeignKey("runs.id"), primary_key=True),
        sa.Column("started_at", sa.Double, nullable=False, index=True),
        *_columns(sa.BigInteger, "repository_id"),
        *_columns(sa.Integer, "position number rounds"),
        *_columns(sa.Double, "moved_at worked"),
        *_columns(sa.Boolean, "own_pull"),
        *_columns(sa.Text, "status title workflow standing spent"),
        sa.Index("summaries_by_status", "status", "repository_id"),
        sa.Index("summaries_by_repository", "repository_id", "started_at"),
    )
    op.create_table(
        "efforts",
        *_columns(sa.Text, "day", key=True),
        *_columns(sa.BigInteger, "repository_id", key=True),
        *_columns(sa.Text, "role model tool", key=True),
        *_columns(sa.BigInteger, "times failures compactions input_tokens cached_tokens output_tokens"),
        *_columns(sa.Double, "seconds usd"),
    )
    op.create_table(
        "transcripts",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("run", sa.Text, sa.ForeignKey("runs.id"), nullable=False, index=True),
        *_columns(sa.Text, "step role task model"),
        *_columns(sa.Double, "started_at"),
        *_columns(sa.Integer, "parts requests calls"),
        *_columns(sa.Boolean, "ended forgotten"),
        sa.Index("transcripts_by_age", "forgotten", "started_at"),
    )
    op.create_table(
        "transcript_parts",
        sa.Column("transcript", sa.Text, sa.ForeignKey("transcripts.id"), primary_key=True),
        *_columns(sa.Integer, "part", key=True),
        *_columns(sa.LargeBinary, "turns"),
    )
