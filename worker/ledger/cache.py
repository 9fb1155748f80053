"""Cached readings, by content hash."""

from datetime import datetime

from sqlalchemy import Connection, bindparam, delete, exists, select, update

from .database import now, upsert
from .tables import documents, readings

_GET = select(readings.c.data).where(
    readings.c.content_hash == bindparam("hash"), readings.c.fingerprint == bindparam("fingerprint")
)
_UNUSED = ~exists().where(documents.c.content_hash == readings.c.content_hash)


def get(connection: Connection, content_hash: str, fingerprint: str) -> bytes | None:
    return connection.scalar(_GET, {"hash": content_hash, "fingerprint": fingerprint})


def put(connection: Connection, content_hash: str, fingerprint: str, data: bytes) -> None:
    connection.execute(
        upsert(connection, readings),
        {"content_hash": content_hash, "fingerprint": fingerprint, "used_at": now(), "data": data},
    )


def touch(connection: Connection, content_hash: str) -> None:
    connection.execute(update(readings).where(readings.c.content_hash == content_hash).values(used_at=now()))


def drop(connection: Connection, content_hash: str, *, even_if_shared: bool = False) -> None:
    """Forget a reading, unless another document has the same content."""
    query = delete(readings).where(readings.c.content_hash == content_hash)
    connection.execute(query if even_if_shared else query.where(_UNUSED))


def drop_old(connection: Connection, before: datetime, most: int) -> int:
    old = select(readings.c.content_hash).where(readings.c.used_at < before).limit(most)
    return connection.execute(delete(readings).where(readings.c.content_hash.in_(old))).rowcount
