"""Automatic filing: off until an administrator turns it on for a type, and off again when it errs."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, func, select, update

from .ledger import insert_into, now, upsert
from .ledger.tables import AnyRow, automation, decisions, documents, filings
from .outcomes import Status

CHECKS_REMEMBERED = 200
"""Only the latest spot checks count, so that a long good record cannot hide a recent decline."""
FALSE_ALARM = 0.05
MOST_UNREVIEWED = 50
"""Filing waits while this many spot checks do, since nobody is watching it then."""
SPOT_CHECKS_FIRST = 2.0
"""Their review priority, above that of any other document."""

_rule = automation.c
_PRECISION = select(_rule.precision).where(_rule.label == bindparam("label"), _rule.stopped_because.is_(None))
_FILED = select(filings.c.label).where(filings.c.node_id == bindparam("id"))


@dataclass(frozen=True, slots=True)
class SpotChecks:
    checked: int
    wrong: int


def rules(connection: Connection) -> Sequence[AnyRow]:
    return connection.execute(select(automation).order_by(_rule.label)).all()


def turn_on(connection: Connection, label: str, precision: float, person: str) -> None:
    rule = {"label": label, "precision": precision, "person": person, "since": now(), "stopped_because": None}
    connection.execute(upsert(connection, automation), rule)


def turn_off(connection: Connection, label: str) -> None:
    connection.execute(delete(automation).where(_rule.label == label))


def wanted_precision(connection: Connection, label: str) -> float | None:
    """None unless the label is filed automatically."""
    return connection.scalar(_PRECISION, {"label": label})


def is_spot_check(node_id: str, share: float) -> bool:
    """Fixed for each node, so that a second look cannot file what the first held back."""
    return int.from_bytes(hashlib.sha256(node_id.encode()).digest()[:4]) < share * 2**32


def is_watched(connection: Connection, label: str) -> bool:
    row = documents.c
    waiting = select(func.count()).where(row.review_priority == SPOT_CHECKS_FIRST, row.proposed_type == label)
    return (connection.scalar(waiting) or 0) < MOST_UNREVIEWED


def note_filing(connection: Connection, node_id: str, content_hash: str, label: str) -> None:
    """Called before the write, so that not even a crash lets a model learn its own guess."""
    values = {"node_id": node_id, "content_hash": content_hash, "label": label, "filed_at": now()}
    connection.execute(insert_into(connection, filings).values(values).on_conflict_do_nothing())


def drop_filing(connection: Connection, node_id: str, label: str) -> None:
    connection.execute(delete(filings).where(filings.c.node_id == node_id, filings.c.label == label))


def filed_labels(connection: Connection, node_id: str) -> set[str]:
    return set(connection.scalars(_FILED, {"id": node_id}))


def spot_checks(connection: Connection, rule: AnyRow) -> SpotChecks:
    """Bulk accepts are left out, since nobody looked at each."""
    made = decisions.c
    query = select(made.status).where(
        made.spot_check,
        ~made.bulk,
        made.written,
        made.proposed_type == rule.label,
        made.decided_at >= rule.since,
    )
    statuses = connection.scalars(query.order_by(made.decided_at.desc()).limit(CHECKS_REMEMBERED)).all()
    return SpotChecks(len(statuses), sum(status != Status.ACCEPTED for status in statuses))


def stop_if_short(connection: Connection, label: str) -> None:
    """Turn a label off when its spot checks hold more errors than the wanted precision can explain."""
    from scipy.special import bdtrc

    rule = connection.execute(select(automation).where(_rule.label == label)).first()
    if rule is None or rule.stopped_because:
        return
    checks = spot_checks(connection, rule)
    if checks.wrong and bdtrc(checks.wrong - 1, checks.checked, 1 - rule.precision) <= FALSE_ALARM + 1e-9:
        why = f"{checks.wrong} of {checks.checked} spot checks were wrong: below {rule.precision:.0%}."
        connection.execute(update(automation).where(_rule.label == label).values(stopped_because=why))
