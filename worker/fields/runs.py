"""Each type's latest training run: queued, running, then succeeded or failed."""

from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, exists, func, or_, select, update

from ..ledger import now
from ..ledger.tables import AnyRow, decisions
from ..ledger.trainings import SILENCE
from ..settings import Settings
from .tables import field_models, field_types

ACTIVE = ("queued", "running")
_type = field_types.c
_IDLE = or_(_type.state.is_(None), _type.state.not_in(ACTIVE))


def latest(connection: Connection, label: str) -> dict[str, Any] | None:
    columns = (_type.state, _type.requested_by, _type.requested_at, _type.stage, _type.done, _type.total)
    query = select(*columns, _type.message).where(_type.label == label, _type.state.is_not(None))
    row = connection.execute(query).first()
    return row._asdict() if row else None


def request(connection: Connection, label: str, person: str) -> bool:
    """Queue a run. False if one is queued or running already."""
    values = {"state": "queued", "requested_by": person, "requested_at": now()}
    values |= dict.fromkeys(("stage", "done", "total", "message"))
    return (
        connection.execute(update(field_types).where(_type.label == label, _IDLE).values(values)).rowcount > 0
    )


def has_work(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists().where(_type.state.in_(ACTIVE)))))


def count_failed(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(_type.state == "failed")).scalar_one()


def request_due(connection: Connection, settings: Settings) -> None:
    """Queue the types with a model that have had enough decisions, or have waited long enough."""
    made = decisions.c
    newest = select(func.max(field_models.c.created_at)).where(field_models.c.label == _type.label)
    for label, requested, trained in connection.execute(
        select(_type.label, _type.requested_at, newest.scalar_subquery()).where(_IDLE)
    ).all():
        if trained is None:
            continue
        # Counted from a failed run too, so that a failure is not repeated in a loop.
        since = max(trained, requested or trained)
        new = select(func.count()).where(made.label == label, made.decided_at > since, ~made.bulk)
        if 0 < settings.retrain_decisions <= connection.execute(new).scalar_one():
            request(connection, label, "decisions")
        elif settings.retrain_days and now() - since > timedelta(days=settings.retrain_days):
            request(connection, label, "schedule")


def start(connection: Connection) -> AnyRow | None:
    """Take the run that has been queued longest. Its `label` and `run` name it from then on."""
    silent = update(field_types).where(_type.state == "running", _type.heard_at < now() - SILENCE)
    connection.execute(silent.values(state="failed", message="The worker that was training stopped."))
    label = connection.scalar(select(_type.label).where(_type.state == "queued").order_by(_type.requested_at))
    query = update(field_types).where(_type.label == label, _type.state == "queued")
    query = query.values(state="running", heard_at=now(), run=_type.run + 1)
    return connection.execute(query.returning(_type.label, _type.run, _type.requested_by)).first()


def report(connection: Connection, run: AnyRow, **values: Any) -> bool:
    """Note that a run is alive. False if it has been given up."""
    query = update(field_types).where(
        _type.label == run.label, _type.run == run.run, _type.state == "running"
    )
    return connection.execute(query.values(heard_at=now(), **values)).rowcount > 0
