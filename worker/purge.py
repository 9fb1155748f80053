"""Forgets a document that is gone, forbidden or confidential."""

from sqlalchemy import Connection, select, update

from .fields import forget_annotations
from .judgement import COLUMNS
from .ledger import cache
from .ledger.tables import decisions, documents

_ABOUT_THE_DOCUMENT = (
    *COLUMNS,
    *("name", "folder", "node_type", "mime_type", "label"),
    *("content_hash", "hashed_modified_at", "review_priority"),
)


def purge(
    connection: Connection, node_id: str, *, confidential: bool, earlier_hash: str | None = None
) -> None:
    """Ids remain, and who decided what. Confidential content goes even if a copy shares it."""
    row = documents.c.node_id == node_id
    hashes = {connection.scalar(select(documents.c.content_hash).where(row)), earlier_hash}
    connection.execute(
        update(documents).where(row).values(dict.fromkeys(_ABOUT_THE_DOCUMENT) | {"is_example": False})
    )
    connection.execute(update(decisions).where(decisions.c.node_id == node_id).values(field_values=None))
    forget_annotations(connection, node_id)
    for content_hash in filter(None, hashes):
        cache.drop(connection, content_hash, even_if_shared=confidential)
