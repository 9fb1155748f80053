"""Training runs: queued, running, then succeeded or failed. One is active at a time."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, select, update

from .database import insert_into, now
from .tables import AnyRow, trainings

SILENCE = timedelta(seconds=90)
"""A run reports every second or so. One that is silent for this long has died."""

_run = trainings.c


def recent(connection: Connection, most: int = 10) -> Sequence[AnyRow]:
    return connection.execute(select(trainings).order_by(_run.id.desc()).limit(most)).all()


def latest(connection: Connection) -> AnyRow | None:
    return next(iter(recent(connection, 1)), None)


def request(connection: Connection, person: str) -> bool:
    """Queue a run. False if one is queued or running already."""
    fail_silent(connection)
    values = {"active": True, "state": "queued", "requested_by": person, "requested_at": now()}
    insert = insert_into(connection, trainings).values(values).on_conflict_do_nothing().returning(_run.id)
    return connection.scalar(insert) is not None


def start(connection: Connection) -> int | None:
    """Take the queued run, if there is one."""
    query = (
        update(trainings).where(_run.active, _run.state == "queued").values(state="running", heard_at=now())
    )
    return connection.scalar(query.returning(_run.id))


def report(connection: Connection, run_id: int, **values: Any) -> bool:
    """Note that a run is alive. False if it has been given up."""
    query = update(trainings).where(_run.id == run_id, _run.state == "running")
    return connection.execute(query.values(heard_at=now(), **values)).rowcount > 0


def end(connection: Connection, run_id: int, message: str, model_version: str | None = None) -> bool:
    state = "succeeded" if model_version else "failed"
    return report(connection, run_id, active=None, state=state, message=message, model_version=model_version)


def requeue(connection: Connection, run_id: int) -> None:
    report(connection, run_id, state="queued", stage=None, done=None, total=None)


def fail_silent(connection: Connection) -> None:
    query = update(trainings).where(_run.active, _run.state == "running", _run.heard_at < now() - SILENCE)
    connection.execute(query.values(active=None, state="failed", message="The training process died."))


def start_now(connection: Connection, person: str) -> int | None:
    """None if another run is under way."""
    request(connection, person)
    return start(connection)
