"""Single values that all replicas share."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, bindparam, delete, or_, select

from .database import insert_into, now, upsert
from .tables import state

PAUSED = "paused"
WATERMARK = "sweep_watermark"
_FIRST_START = "first_start"
_WORKER_UNTIL = "worker_alive_until"
_GET = select(state.c.value).where(state.c.key == bindparam("key"))
_BEFORE_A_WRITE = select(state).where(or_(state.c.key == PAUSED, state.c.key == _FIRST_START))


def get(connection: Connection, key: str) -> Any:
    return connection.scalar(_GET, {"key": key})


def put(connection: Connection, key: str, value: Any) -> None:
    connection.execute(upsert(connection, state), {"key": key, "value": value})


def forget(connection: Connection, key: str) -> None:
    connection.execute(delete(state).where(state.c.key == key))


def paused_and_first_start(connection: Connection) -> tuple[bool, datetime]:
    values = {row.key: row.value for row in connection.execute(_BEFORE_A_WRITE)}
    started = values.get(_FIRST_START)
    return bool(values.get(PAUSED)), datetime.fromisoformat(started) if started else now()


def first_start(connection: Connection) -> datetime:
    """When the worker first ran on this ledger. Until it has, nothing counts as new."""
    return paused_and_first_start(connection)[1]


def note_start(connection: Connection) -> datetime:
    insert = insert_into(connection, state).values(key=_FIRST_START, value=now().isoformat())
    connection.execute(insert.on_conflict_do_nothing())
    return first_start(connection)


def note_worker(connection: Connection, seconds: float) -> None:
    """Say that a worker will be running for this long."""
    put(connection, _WORKER_UNTIL, (now() + timedelta(seconds=seconds)).isoformat())


def has_worker(connection: Connection) -> bool:
    until = get(connection, _WORKER_UNTIL)
    return bool(until) and datetime.fromisoformat(until) > now()
