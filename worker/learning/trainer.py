"""Starts training runs when they are due, in a process of their own."""

import asyncio
import sys
from contextlib import suppress
from datetime import timedelta

import structlog
from sqlalchemy import Connection

from ..ledger import LedgerUnavailable, decisions, now, registry, trainings
from ..services import Services
from ..settings import Settings

log = structlog.get_logger()


def start_if_due(connection: Connection, settings: Settings) -> int | None:
    """The id of a run that the caller must now carry out."""
    trainings.fail_silent(connection)
    if why := _why_due(connection, settings):
        trainings.request(connection, why)
    return trainings.start(connection)


def _why_due(connection: Connection, settings: Settings) -> str | None:
    # Counted from the last run, also a failed one, so that a failure is not repeated in a loop.
    last = trainings.latest(connection)
    since = last.requested_at if last else None
    if last and last.active:
        return None
    if settings.retrain_decisions and decisions.count_since(connection, since) >= settings.retrain_decisions:
        return "decisions"
    if not (settings.retrain_days and (model := registry.serving(connection))):
        return None
    return "schedule" if now() - (since or model.created_at) > timedelta(days=settings.retrain_days) else None


class Trainer:
    """A child process gives its memory back, yields the CPU to uploads, and can die without harm."""

    def __init__(self, services: Services) -> None:
        self._settings = services.settings
        self._ledger = services.ledger

    async def run_if_due(self) -> None:
        run_id = await self._ledger.write(start_if_due, self._settings)
        if run_id is None:
            return
        log.info("training started", run=run_id)
        # -P: a folder named like one of our libraries may lie in the working directory.
        child = await asyncio.create_subprocess_exec(
            sys.executable,
            "-P",
            "-m",
            __package__ or "",
            str(run_id),
            stdin=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
        try:
            await child.communicate(self._settings.reveal().encode())
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                child.kill()
            await child.wait()
            with suppress(LedgerUnavailable):
                await self._ledger.write(trainings.requeue, run_id)
            raise
        killed = " It may have run out of memory." if child.returncode == -9 else ""
        await self._ledger.write(
            trainings.end, run_id, f"The training process died with status {child.returncode}.{killed}"
        )
        log.info("training ended", run=run_id, succeeded=child.returncode == 0)
