"""The work queue: hints come in, and are claimed under a lease."""

import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, case, func, literal, or_, select, update

from ...connectors.alfresco import Node
from ..outcomes import IN_REVIEW, Priority, Reason, Status
from .database import insert_into, now
from .tables import AnyRow, Instant, documents

Record = AnyRow
"""A row of `documents`."""

_row = documents.c
_REQUESTS = ("check_content", "judge_again")
_OUTCOME = ("status", "reason", "detail", "review_priority")
_FREE = or_(_row.leased_until.is_(None), _row.leased_until < bindparam("now", type_=Instant))


@dataclass(frozen=True, slots=True)
class Backlog:
    size: int
    oldest: datetime | None


def _make_due(priority: Priority) -> dict[str, Any]:
    """A hint never delays work, nor lowers its priority."""
    moment = literal(now(), Instant)
    idle = or_(_row.due_at.is_(None), _row.due_at > moment)
    return {
        "generation": _row.generation + 1,
        "due_at": case((idle, moment), else_=_row.due_at),
        "priority": case((or_(idle, _row.priority > int(priority)), int(priority)), else_=_row.priority),
    }


def add(
    connection: Connection,
    node_ids: Iterable[str],
    priority: Priority = Priority.UPLOAD,
    *,
    may_write: bool = False,
    again: bool = False,
) -> None:
    """Ask for a look at these nodes and their content. `again` also asks for a fresh judgement."""
    flags: dict[str, Any] = {"check_content": True}
    if may_write:
        flags["may_write"] = True
    if again:
        flags |= {"judge_again": True, "attempts": 0}
    moment = now()
    new = {"due_at": moment, "priority": int(priority)}
    new |= {"status": Status.WAITING, "reason": Reason.QUEUED} | flags
    # One order for every replica, so that their row locks cannot cross.
    if rows := [{"node_id": node_id} | new for node_id in sorted(set(node_ids))]:
        insert = insert_into(connection, documents)
        connection.execute(
            insert.on_conflict_do_update(index_elements=["node_id"], set_=_make_due(priority) | flags), rows
        )


def look_again(
    connection: Connection, where: ColumnElement[bool], priority: Priority = Priority.UPLOAD
) -> int:
    """Ask for a look, without a download, at the known nodes that match."""
    return connection.execute(update(documents).where(where).values(_make_due(priority))).rowcount


def unseen(connection: Connection, modified: Mapping[str, datetime]) -> dict[str, datetime]:
    """Those of the sweep's finds that show a change we have not dealt with."""
    query = select(_row.node_id, _row.swept_modified_at).where(_row.node_id.in_(modified))
    swept = {node_id: moment for node_id, moment in connection.execute(query) if moment}
    return {key: moment for key, moment in modified.items() if key not in swept or moment > swept[key]}


def add_swept(connection: Connection, modified: Mapping[str, datetime]) -> None:
    add(connection, modified)
    connection.execute(
        update(documents).where(_row.node_id == bindparam("id")).values(swept_modified_at=bindparam("at")),
        [{"id": node_id, "at": moment} for node_id, moment in modified.items()],
    )


_NEXT = (
    select(_row.node_id)
    .where(_row.priority == bindparam("level"), _row.due_at <= bindparam("now", type_=Instant), _FREE)
    .order_by(_row.due_at)
    .limit(bindparam("most"))
    .with_for_update(skip_locked=True)
)
_LEASE = (
    update(documents)
    .where(_row.node_id.in_(bindparam("ids", expanding=True)), _FREE)
    .values(lease=bindparam("token"), leased_until=bindparam("until"))
    .returning(documents)
)


def claim(
    connection: Connection, most: int, seconds: float, *, most_behind: int | None = None
) -> Sequence[Record]:
    """Uploads first. Other work only fills the claim up to `most_behind`."""
    node_ids: list[str] = []
    for priority in Priority:  # One range of the index each, so that rows due later are never scanned.
        limit = most if priority == Priority.UPLOAD or most_behind is None else most_behind
        if (room := limit - len(node_ids)) > 0:
            node_ids += connection.scalars(_NEXT, {"level": int(priority), "now": now(), "most": room})
    return claim_these(connection, node_ids, seconds) if node_ids else []


def claim_these(connection: Connection, node_ids: Sequence[str], seconds: float) -> Sequence[Record]:
    """Lease those of the nodes that nobody else holds."""
    lease = {"token": uuid.uuid4().hex, "until": now() + timedelta(seconds=seconds)}
    return connection.execute(_LEASE, {"ids": node_ids, "now": now()} | lease).all()


def _held(claims: Collection[Record]) -> ColumnElement[bool]:
    return _row.node_id.in_([c.node_id for c in claims]) & _row.lease.in_({c.lease for c in claims})


def renew(connection: Connection, claims: Collection[Record], seconds: float) -> None:
    connection.execute(
        update(documents).where(_held(claims)).values(leased_until=now() + timedelta(seconds=seconds))
    )


def release(connection: Connection, claims: Collection[Record]) -> None:
    connection.execute(update(documents).where(_held(claims)).values(lease=None, leased_until=None))


_LOCK = (
    select(_row.lease, _row.generation, _row.swept_modified_at, _row.reason)
    .where(_row.node_id == bindparam("id"))
    .with_for_update()
)
_SET = update(documents).where(_row.node_id == bindparam("id"))
_LEASE_OF = select(_row.lease).where(_row.node_id == bindparam("id"))


def holds_lease(connection: Connection, claim: Record) -> bool:
    return connection.scalar(_LEASE_OF, {"id": claim.node_id}) == claim.lease


def finish(connection: Connection, claim: Record, values: Mapping[str, Any], due_at: datetime | None) -> bool:
    """Store an outcome and end the lease. False if the lease had passed to someone else."""
    present = connection.execute(_LOCK, {"id": claim.node_id}).first()
    if present is None or present.lease != claim.lease:
        # We may have written something stale over their work, so the node needs another look.
        add(connection, [claim.node_id])
        return False
    changes = {"lease": None, "leased_until": None, **values}
    if not values["may_write"]:
        del changes["may_write"]  # A hint may have granted it meanwhile.
    swept = [moment for moment in (present.swept_modified_at, values.get("swept_modified_at")) if moment]
    changes["swept_modified_at"] = max(swept, default=None)
    if present.generation == claim.generation:
        changes["due_at"] = due_at
    else:  # A newer hint stands, with what it asked for.
        changes = {name: value for name, value in changes.items() if value or name not in _REQUESTS}
        decided_meanwhile = present.reason == Reason.DECISION_HELD != claim.reason
        if decided_meanwhile and (values["status"] in IN_REVIEW or values["reason"] == Reason.NO_MODEL):
            changes = {name: value for name, value in changes.items() if name not in _OUTCOME}
    connection.execute(_SET, {"id": claim.node_id} | changes)
    return True


def get(connection: Connection, node_id: str) -> Record | None:
    return connection.execute(select(documents).where(_row.node_id == node_id)).first()


def backlog(connection: Connection) -> dict[Priority, Backlog]:
    """Work that is due now."""
    found = {}
    for priority in Priority:
        due = (_row.priority == int(priority), _row.due_at <= now())
        size, oldest = connection.execute(select(func.count(), func.min(_row.due_at)).where(*due)).one()
        found[priority] = Backlog(size, oldest)
    return found


def outcome_counts(connection: Connection) -> Sequence[Row[str, str | None, int]]:
    """Status, reason and how many."""
    return connection.execute(
        select(_row.status, _row.reason, func.count()).group_by(_row.reason, _row.status)
    ).all()


def node_columns(node: Node, label: str | None) -> dict[str, Any]:
    return {
        "name": node.name,
        "folder": node.folder[:500],  # PostgreSQL limits the size of an index entry.
        "ancestor_ids": " ".join(folder.id for folder in node.ancestors),
        "node_type": node.type,
        "mime_type": node.mime_type,
        "label": label,
    }


def put_aside(connection: Connection, reason: Reason, most: int) -> Sequence[str]:
    """Nodes that wait for `reason` to end, with no look planned."""
    query = select(_row.node_id).where(_row.reason == reason, _row.due_at.is_(None))
    return connection.scalars(query.limit(most)).all()


def wake(connection: Connection, node_ids: Sequence[str]) -> None:
    """Make work due again, at the priority it had."""
    connection.execute(
        update(documents).where(_row.node_id.in_(node_ids), _row.due_at.is_(None)).values(due_at=now())
    )
