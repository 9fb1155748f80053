"""What people have marked or imported, as the ledger keeps it."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, delete, func, select

from ...models.fields import Annotated, Span
from ..ledger import now
from ..ledger.database import upsert
from ..ledger.tables import AnyRow
from .tables import field_annotations

_row = field_annotations.c


def as_example(row: AnyRow) -> Annotated:
    return Annotated(row.text, row.known, {name: Span(*span) for name, span in row.spans.items()}, row.key)


def get(connection: Connection, label: str, key: str) -> AnyRow | None:
    return connection.execute(select(field_annotations).where(_row.label == label, _row.key == key)).first()


def newest(connection: Connection, label: str, most: int | None = None) -> Sequence[AnyRow]:
    """Each annotation's `key` and `node_id`, which is None for an imported text."""
    query = select(_row.key, _row.node_id).where(_row.label == label).order_by(_row.saved_at.desc(), _row.key)
    return connection.execute(query.limit(most)).all()


def among(connection: Connection, label: str, node_ids: Collection[str]) -> set[str]:
    return set(connection.scalars(select(_row.key).where(_row.label == label, _row.key.in_(node_ids))))


def counts(connection: Connection, label: str) -> dict[str, int]:
    query = select(func.count(_row.node_id), func.count()).where(_row.label == label)
    documents, everything = connection.execute(query).one()
    return {"documents": documents, "imported": everything - documents}


def put(
    connection: Connection,
    label: str,
    example: Annotated,
    person: str,
    node_id: str | None = None,
    content_hash: str | None = None,
) -> None:
    row = {"label": label, "key": node_id or example.digest, "node_id": node_id, "content_hash": content_hash}
    # PostgreSQL stores no NUL, and a space in its place keeps the offsets.
    row |= {"text": example.text.replace("\0", " "), "known": example.values, "spans": example.spans}
    connection.execute(upsert(connection, field_annotations), row | {"person": person, "saved_at": now()})


def remove(connection: Connection, label: str, node_id: str | None) -> int:
    """Drop one document's annotation, or with None, all imported texts."""
    query = delete(field_annotations).where(_row.label == label, _row.node_id == node_id)
    return connection.execute(query).rowcount


def forget_annotations(connection: Connection, node_id: str) -> None:
    connection.execute(delete(field_annotations).where(_row.node_id == node_id))
