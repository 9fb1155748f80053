"""Claims work while there is room for it, keeps its leases, and records each outcome."""

import asyncio
import time
from contextlib import suppress

import structlog

from ...connectors.alfresco import Alfresco, AlfrescoError
from .. import metrics
from ..errors import Problem
from ..fields import Fields
from ..ledger import LedgerUnavailable, now, queue
from ..ledger.queue import Record
from ..outcomes import Reason, Status
from ..services import Services
from .findings import record
from .job import work_on

log = structlog.get_logger()

_IDLE_POLL = 0.25
"""Seconds between looks for work that other replicas or commands have added."""
_JOBS_PER_PROCESS = 6
"""Most of a job is waiting for Alfresco."""


class Dispatcher:
    def __init__(self, services: Services, fields: Fields) -> None:
        self._services = services
        self._fields = fields
        self._room = _JOBS_PER_PROCESS * services.contents.reader.processes
        self._jobs: dict[asyncio.Task[None], Record] = {}
        self._wake = asyncio.Event()
        self._outage: float | None = None
        """Seconds that Alfresco asked us to wait, since a job last found it unavailable."""

    def wake(self) -> None:
        self._wake.set()

    async def run(self) -> None:
        ledger, lease = self._services.ledger, self._services.settings.lease_seconds
        while True:
            self._wake.clear()
            await self._wait_out_outage()
            # Refilling half at a time makes for fewer, larger claims.
            if len(self._jobs) <= self._room // 2:
                with suppress(LedgerUnavailable):
                    for claim in await ledger.write(queue.claim, self._room - len(self._jobs), lease):
                        metrics.STAGE_SECONDS.labels("queue").observe(
                            max(0, (now() - claim.due_at).total_seconds())
                        )
                        self._start(claim, None)
            with suppress(TimeoutError):
                async with asyncio.timeout(_IDLE_POLL):
                    await self._wake.wait()

    async def renew_leases(self) -> None:
        if self._jobs:
            await self._services.ledger.write(
                queue.renew, list(self._jobs.values()), self._services.settings.lease_seconds
            )

    async def work_now(self, node_id: str, reviewer: Alfresco | None = None, patience: float = 60) -> None:
        """Work on a known node ahead of the queue, after any job that holds it."""
        ledger, deadline = self._services.ledger, time.monotonic() + patience
        while not (
            claims := await ledger.write(queue.claim_these, [node_id], self._services.settings.lease_seconds)
        ):
            if time.monotonic() > deadline:
                raise Problem("the document is still being worked on; try again shortly")
            await asyncio.sleep(0.05)
        await asyncio.shield(self._start(claims[0], reviewer))

    async def drain(self, seconds: float) -> None:
        """Let work in hand finish, and hand back what does not in time."""
        if not self._jobs:
            return
        await asyncio.wait(self._jobs, timeout=seconds)
        if unfinished := dict(self._jobs):
            for task in unfinished:
                task.cancel()
            await asyncio.wait(unfinished)
            with suppress(LedgerUnavailable):  # Then the leases run out instead.
                await self._services.ledger.write(queue.release, list(unfinished.values()))

    def _start(self, claim: Record, reviewer: Alfresco | None) -> asyncio.Task[None]:
        task = asyncio.create_task(self._work(claim, reviewer))
        self._jobs[task] = claim
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[None]) -> None:
        claim = self._jobs.pop(task)
        if not task.cancelled() and (error := task.exception()):
            # The lease runs out, and the document gets another turn.
            log.error(
                "cannot record an outcome",
                node_id=claim.node_id,
                exc_info=(type(error), error, error.__traceback__),
            )
        self.wake()

    async def _work(self, claim: Record, reviewer: Alfresco | None) -> None:
        found, outcome = await work_on(self._services, self._fields, claim, reviewer)
        if outcome.reason == Reason.OUTAGE:
            self._outage = max(self._outage or 0, found.retry_after)
            log.warning("put aside", node_id=claim.node_id, cause=outcome.detail)
        while True:
            try:
                is_news = await self._services.ledger.write(record, self._services, found, outcome)
                break
            except LedgerUnavailable:
                metrics.RETRIES.labels("ledger").inc()
                await asyncio.sleep(1)
        if is_news:
            named = outcome.status in (Status.PROPOSED, Status.APPLIED) and found.judgement
            label = named.proposed_type if named else ""
            metrics.OUTCOMES.labels(outcome.status.value, label).inc()
            log.info(
                "outcome",
                node_id=claim.node_id,
                status=outcome.status.value,
                reason=outcome.reason,
                type=label,
            )

    async def _wait_out_outage(self) -> None:
        """Claim nothing until Alfresco answers, so that an outage does not run through the whole queue."""
        pause = 0.5
        while self._outage is not None:
            asked, self._outage = self._outage, None
            await asyncio.sleep(min(asked, 60))
            try:
                await self._services.alfresco.me()
            except AlfrescoError as error:
                log.warning("waiting for Alfresco", cause=str(error))
                self._outage, pause = pause, min(2 * pause, 10)
