"""The ledger's tables for fields. Every change here needs a migration."""

from sqlalchemy import Column, Integer, LargeBinary, Table, Text

from ..ledger.tables import Instant, Json, metadata

field_types = Table(
    "field_types",
    metadata,
    Column("label", Text, primary_key=True),
    Column("definitions", Json, nullable=False),
    # The latest training run.
    Column("run", Integer, nullable=False, default=0),
    Column("state", Text),
    Column("requested_by", Text),
    Column("requested_at", Instant),
    Column("heard_at", Instant),
    Column("stage", Text),
    Column("done", Integer),
    Column("total", Integer),
    Column("message", Text),
)

field_annotations = Table(
    "field_annotations",
    metadata,
    Column("label", Text, primary_key=True),
    Column("key", Text, primary_key=True),  # The node's id, or the digest of an imported text.
    Column("node_id", Text, index=True),
    Column("content_hash", Text),
    Column("text", Text, nullable=False),  # The reading that the spans point into.
    Column("known", Json, nullable=False),
    Column("spans", Json, nullable=False),
    Column("person", Text, nullable=False),
    Column("saved_at", Instant, nullable=False),
)

field_models = Table(
    "field_models",
    metadata,
    Column("label", Text, primary_key=True),
    Column("version", Text, primary_key=True),
    Column("created_at", Instant, nullable=False),
    Column("promoted_at", Instant),  # Of a type's models, the one promoted last serves.
    Column("promoted_by", Text),
    Column("report", Json, nullable=False),
    Column("file", LargeBinary, nullable=False),
)
