"""People's decisions, keyed by node and content hash, and the history that they share with the model."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, func, insert, select, update

from ..outcomes import Reason, Status
from . import queue
from .database import insert_into, now
from .tables import AnyRow, decisions, documents, history

Decision = AnyRow
"""A row of `decisions`."""

CANCELLED = "cancelled"
"""The history's word for a decision that was taken back."""

_OVERRULED = "overruled "
"""Put before the hash of a decision until the one that replaces it is written, and it can go."""

_decision = decisions.c
_FOR_CONTENT = select(decisions).where(
    _decision.node_id == bindparam("id"), _decision.content_hash == bindparam("hash")
)
_NOTE = insert(history)


def for_content(connection: Connection, node_id: str, content_hash: str | None) -> Decision | None:
    return connection.execute(_FOR_CONTENT, {"id": node_id, "hash": content_hash}).first()


def add(
    connection: Connection, *, earlier_value: str, replaces: int | None, **values: Any
) -> Decision | None:
    """Hold a decision, and take its document out of review. None if someone else was quicker."""
    if replaces:
        aside = {"content_hash": _OVERRULED + values["content_hash"], "written": False}
        connection.execute(update(decisions).where(_decision.id == replaces).values(aside))
    query = insert_into(connection, decisions).values(decided_at=now(), **values).on_conflict_do_nothing()
    if decision := connection.execute(query.returning(decisions)).first():
        _note_decision(connection, decision, decision.status, earlier_value=earlier_value)
        held = {
            "status": Status.WAITING,
            "reason": Reason.DECISION_HELD,
            "detail": None,
            "review_priority": None,
        }
        connection.execute(update(documents).where(documents.c.node_id == decision.node_id).values(held))
        queue.look_again(connection, documents.c.node_id == decision.node_id)
    return decision


def cancel(connection: Connection, decision_id: int, person: str) -> Decision | None:
    """Take back one's own decision. None if it is no longer held."""
    mine = (_decision.id == decision_id, _decision.person == person, _decision.held_until.is_not(None))
    if decision := connection.execute(delete(decisions).where(*mine).returning(decisions)).first():
        _note_decision(connection, decision, CANCELLED)
        _restore_overruled(connection, decision)
        queue.look_again(connection, documents.c.node_id == decision.node_id)
    return decision


def restore_spot_check(connection: Connection, decision: Decision) -> None:
    """Once a cancelled decision's document is back in review."""
    row = documents.c
    same = (row.node_id == decision.node_id) & (row.content_hash == decision.content_hash)
    back = update(documents).where(same, row.status == Status.PROPOSED)
    connection.execute(back.values(reason=Reason.SPOT_CHECK))
    queue.look_again(connection, same)


def stands(connection: Connection, decision: Decision) -> bool:
    return bool(connection.scalar(select(exists().where(_decision.id == decision.id))))


def end_hold(connection: Connection, decision: Decision) -> bool:
    """Make a decision final. False if it was cancelled first."""
    query = update(decisions).where(_decision.id == decision.id).values(held_until=None)
    return connection.execute(query).rowcount > 0


def mark_written(connection: Connection, decision: Decision) -> None:
    connection.execute(update(decisions).where(_decision.id == decision.id).values(written=True))
    connection.execute(delete(decisions).where(_overruled_by(decision)))


def withdraw(connection: Connection, decision: Decision) -> None:
    """Drop a decision that Alfresco has refused."""
    connection.execute(delete(decisions).where(_decision.id == decision.id))
    _note_decision(connection, decision, CANCELLED, reason=Reason.DECISION_REFUSED)
    _restore_overruled(connection, decision)


def count_since(connection: Connection, moment: datetime | None) -> int:
    """Decisions that gave a label."""
    query = select(func.count()).where(_decision.written, _decision.label.is_not(None))
    return connection.scalar(query.where(_decision.decided_at > moment) if moment else query) or 0


def note(connection: Connection, node_id: str, status: str, **values: Any) -> None:
    connection.execute(_NOTE, {"node_id": node_id, "at": now(), "status": status} | values)


def history_of(connection: Connection, node_id: str, most: int = 200) -> Sequence[AnyRow]:
    """Newest first."""
    query = select(history).where(history.c.node_id == node_id).order_by(history.c.id.desc())
    return connection.execute(query.limit(most)).all()


def _overruled_by(decision: Decision) -> ColumnElement[bool]:
    return (_decision.node_id == decision.node_id) & (
        _decision.content_hash == _OVERRULED + decision.content_hash
    )


def _restore_overruled(connection: Connection, decision: Decision) -> None:
    earlier = update(decisions).where(_overruled_by(decision))
    connection.execute(earlier.values(content_hash=decision.content_hash, written=True))


def _note_decision(connection: Connection, decision: Decision, status: str, **values: Any) -> None:
    about = {"person": decision.person, "content_hash": decision.content_hash, "value": decision.label}
    note(connection, decision.node_id, status, **about, **values)
