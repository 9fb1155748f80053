"""Single values that all replicas share."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, select

from .database import insert_into, now, upsert
from .tables import state

PAUSED = "paused"
WATERMARK = "sweep_watermark"
_FIRST_START = "first_start"
_GET = select(state.c.value).where(state.c.key == bindparam("key"))


def get(connection: Connection, key: str) -> Any:
    return connection.scalar(_GET, {"key": key})


def put(connection: Connection, key: str, value: Any) -> None:
    connection.execute(upsert(connection, state), {"key": key, "value": value})


def first_start(connection: Connection) -> datetime:
    """When the worker first ran on this ledger. Until it has, nothing counts as new."""
    value = get(connection, _FIRST_START)
    return datetime.fromisoformat(value) if value else now()


def note_start(connection: Connection) -> datetime:
    insert = insert_into(connection, state).values(key=_FIRST_START, value=now().isoformat())
    connection.execute(insert.on_conflict_do_nothing())
    return first_start(connection)
