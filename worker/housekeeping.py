"""Rechecks and retention, in short transactions so that uploads never wait for them."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, select

from .ledger import Ledger, cache, now, queue, registry
from .ledger.tables import documents, history, sessions
from .outcomes import Priority, Reason
from .settings import Settings

_BATCH = 1000
_row = documents.c


async def keep_house(settings: Settings, ledger: Ledger) -> None:
    def days_ago(days: float) -> datetime:
        return now() - timedelta(days=days)

    await ledger.write(_recheck, days_ago(settings.recheck_days))
    await ledger.write(registry.prune, settings.models_kept)
    await ledger.write(
        lambda connection: connection.execute(delete(sessions).where(sessions.c.expires_at < now()))
    )
    for drop, days in (
        (cache.drop_old, settings.cache_days),
        (_drop_history, settings.history_days),
        (_drop_deleted, settings.history_days),
    ):
        while await ledger.write(drop, days_ago(days), _BATCH) == _BATCH:
            pass


def _recheck(connection: Connection, before: datetime) -> None:
    """One batch a turn, which spreads the looks out."""
    stale = (_row.content_hash.is_not(None), _row.due_at.is_(None), _row.looked_at < before)
    node_ids = connection.scalars(select(_row.node_id).where(*stale).limit(_BATCH)).all()
    queue.look_again(connection, _row.node_id.in_(node_ids), Priority.RECHECK)


def _drop_history(connection: Connection, before: datetime, most: int) -> int:
    old = select(history.c.id).where(history.c.at < before).limit(most)
    return connection.execute(delete(history).where(history.c.id.in_(old))).rowcount


def _drop_deleted(connection: Connection, before: datetime, most: int) -> int:
    old = select(_row.node_id).where(
        _row.reason == Reason.GONE, _row.looked_at < before, _row.due_at.is_(None)
    )
    return connection.execute(delete(documents).where(_row.node_id.in_(old.limit(most)))).rowcount
