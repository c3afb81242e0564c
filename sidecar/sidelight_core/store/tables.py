"""The tables that hold calls. A change here needs a migration."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
)

metadata = MetaData()

RowId = BigInteger().with_variant(Integer(), "sqlite")


def call_reference() -> Column[str]:
    """A primary key whose row goes when its call is deleted."""
    return Column("call_id", String, ForeignKey("calls.id", ondelete="CASCADE"), primary_key=True)


# Narrow, so that lists and counts stay quick; the documents are in `bodies`.
calls = Table(
    "calls",
    metadata,
    Column("seq", RowId, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("started_at", Double, nullable=False),
    Column("app", String, nullable=False),
    Column("model", String, nullable=False),
    Column("prompt_version", String, nullable=False),
    Column("outcome", String, nullable=False),
    Column("trace_id", String),
    Column("conversation_id", String),
    Column("probability", Double, nullable=False),
    Column("forced", Boolean, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("depth", String, nullable=False),
    Column("hallucination", String, nullable=False),
    Column("hallucination_score", Double),
    Column("shortcut", String, nullable=False),
    Column("shortcut_score", Double),
    Column("local_hallucination", String, nullable=False),
    Column("local_hallucination_score", Double),
    Column("local_shortcut", String, nullable=False),
    Column("local_shortcut_score", Double),
    Column("confidence", Double),
    Index("calls_by_time", "started_at"),
    Index("calls_by_app", "app", "started_at"),
)

bodies = Table(
    "bodies",
    metadata,
    call_reference(),
    Column("record", LargeBinary, nullable=False),
    Column("report", LargeBinary, nullable=False),
)

# Revisions that are not yet on the audits topic.
outbox = Table("outbox", metadata, call_reference(), Column("revision", Integer, nullable=False))

# What was deleted, so that a redelivery does not bring it back: one call, or all of an app's calls
# (every app's, if none is named) that started before a time.
deleted_calls = Table(
    "deleted_calls",
    metadata,
    Column("id", String, primary_key=True),
    Column("deleted_at", Double, nullable=False),
)
deleted_ranges = Table(
    "deleted_ranges",
    metadata,
    Column("app", String, primary_key=True),
    Column("before", Double, nullable=False),
)

facts = Table(
    "facts",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", String, nullable=False),
)

# The unbiased or targeted opinions of people and judges, one per call, signal and source.
labels = Table(
    "labels",
    metadata,
    call_reference(),
    Column("signal", String, primary_key=True),
    Column("source", String, primary_key=True),
    Column("faulty", Boolean, nullable=False),
    Column("pick_probability", Double),
    Column("labelled_at", Double, nullable=False),
    Index("labels_by_time", "labelled_at"),
)
