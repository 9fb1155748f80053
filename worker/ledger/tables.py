"""The ledger's schema. Every change here needs a migration."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Row,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)


class Instant(TypeDecorator[datetime]):
    """An aware datetime in UTC, also on SQLite, which stores no zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


AnyRow = Row[*tuple[Any, ...]]
Serial = BigInteger().with_variant(Integer, "sqlite")
Json = JSON(none_as_null=True)

metadata = MetaData(
    naming_convention={"ix": "ix_%(column_0_N_label)s", "uq": "uq_%(table_name)s_%(column_0_N_name)s"}
)


def partial_index(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, sqlite_where=text(where), postgresql_where=text(where))


documents = Table(
    "documents",
    metadata,
    Column("node_id", Text, primary_key=True),
    Column("first_seen_at", Instant, nullable=False, default=lambda: datetime.now(UTC)),
    # Work. `due_at` is null when there is none, and each hint raises `generation`.
    Column("due_at", Instant),
    Column("priority", Integer, nullable=False, default=0),
    Column("generation", Integer, nullable=False, default=0),
    Column("check_content", Boolean, nullable=False, default=False),
    Column("judge_again", Boolean, nullable=False, default=False),
    Column("may_write", Boolean, nullable=False, default=False),
    Column("lease", Text),
    Column("leased_until", Instant),
    Column("attempts", Integer, nullable=False, default=0),
    Column("waits", Integer, nullable=False, default=0),
    # The node, as last seen.
    Column("name", Text),
    Column("folder", Text),
    Column("ancestor_ids", Text),
    Column("node_type", Text),
    Column("mime_type", Text),
    Column("label", Text),
    Column("looked_at", Instant),
    Column("is_example", Boolean, nullable=False, default=False),  # Of the last training run.
    Column("swept_modified_at", Instant),  # The latest `cm:modified` that needs no hint from the sweep.
    Column("content_hash", Text, index=True),
    Column("hashed_modified_at", Instant),  # The `cm:modified` at which the content had that hash.
    # The model's judgement of that content.
    Column("verdict", Text),
    Column("verdict_reason", Text),
    Column("verdict_detail", Text),
    Column("proposed_type", Text),  # The likeliest type, also when the verdict is unknown.
    Column("confidence", Double),
    Column("probabilities", Json),
    Column("fields", Json),
    Column("model_version", Text),
    Column("classified_at", Instant),
    # The outcome.
    Column("status", Text, nullable=False),
    Column("reason", Text),
    Column("detail", Text),
    # Review. `review_priority` is null unless the document awaits a reviewer.
    Column("review_priority", Double),
    Column("reserved_by", Text),
    Column("reserved_until", Instant),
    partial_index("ix_documents_due", "priority", "due_at", where="due_at IS NOT NULL"),
    # The console's lists filter within these three, and never touch the table.
    partial_index(
        "ix_documents_review",
        "review_priority",
        "node_id",
        "proposed_type",
        "status",
        "confidence",
        "folder",
        where="review_priority IS NOT NULL",
    ),
    partial_index(
        "ix_documents_surest",
        "confidence",
        "node_id",
        "proposed_type",
        "status",
        "folder",
        where="review_priority IS NOT NULL",
    ),
    Index("ix_documents_newest", "first_seen_at", "node_id", "status", "reason", "name"),
    partial_index("ix_documents_recheck", "looked_at", where="content_hash IS NOT NULL AND due_at IS NULL"),
    partial_index("ix_documents_example", "node_id", where="is_example"),
    Index("ix_documents_outcome", "reason", "status"),
)

history = Table(
    "history",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("node_id", Text, nullable=False, index=True),
    Column("at", Instant, nullable=False, index=True),
    Column("status", Text, nullable=False),
    Column("reason", Text),
    Column("person", Text),
    Column("model_version", Text),
    Column("content_hash", Text),
    Column("value", Text),
    Column("earlier_value", Text),
    Index("ix_history_status_at", "status", "at"),
)

decisions = Table(
    "decisions",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("node_id", Text, nullable=False),
    Column("content_hash", Text, nullable=False, index=True),
    Column("status", Text, nullable=False),
    Column("label", Text),
    Column("field_values", Json),
    Column("person", Text, nullable=False),
    Column("decided_at", Instant, nullable=False, index=True),
    Column("held_until", Instant),  # Null once it can no longer be cancelled.
    Column("written", Boolean, nullable=False, default=False),
    Column("bulk", Boolean, nullable=False),
    Column("spot_check", Boolean, nullable=False),
    # What the reviewer was shown.
    Column("verdict", Text),
    Column("proposed_type", Text),
    Column("confidence", Double),
    Column("model_version", Text),
    UniqueConstraint("node_id", "content_hash"),
    sqlite_autoincrement=True,
)

filings = Table(
    "filings",
    metadata,
    Column("node_id", Text, primary_key=True),
    Column("content_hash", Text, primary_key=True, index=True),
    Column("label", Text, primary_key=True),
    Column("filed_at", Instant, nullable=False),
    comment="Labels that a model set by itself. Kept for good, so that no model learns them.",
)

automation = Table(
    "automation",
    metadata,
    Column("label", Text, primary_key=True),
    Column("precision", Double, nullable=False),
    Column("person", Text, nullable=False),
    Column("since", Instant, nullable=False),
    Column("stopped_because", Text),
)

readings = Table(
    "readings",
    metadata,
    Column("content_hash", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("used_at", Instant, nullable=False, index=True),
    Column("data", LargeBinary, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("version", Text, primary_key=True),
    Column("created_at", Instant, nullable=False),
    Column("promoted_at", Instant),  # The model promoted last is the one that serves.
    Column("promoted_by", Text),
    Column("recipe", Text, nullable=False),
    Column("options", Json, nullable=False),
    Column("report", Json, nullable=False),
    Column("suspects", Json, nullable=False),
    Column("learned_hashes", Json, nullable=False),
    Column("file", LargeBinary, nullable=False),
)

trainings = Table(
    "trainings",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("active", Boolean, unique=True),  # True or null, so that there is one run at a time.
    Column("state", Text, nullable=False),
    Column("requested_by", Text, nullable=False),
    Column("requested_at", Instant, nullable=False),
    Column("heard_at", Instant),
    Column("stage", Text),
    Column("done", Integer),
    Column("total", Integer),
    Column("message", Text),
    Column("model_version", Text),
)

state = Table(
    "state",
    metadata,
    Column("key", Text, primary_key=True),
    Column("value", Json, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("token_hash", Text, primary_key=True),
    Column("expires_at", Instant, nullable=False, index=True),
    Column("sealed", LargeBinary, nullable=False),
)
