"""Feeds a repository's existing documents to the queue, a few at a time, behind new uploads."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import structlog
from sqlalchemy import Connection, or_, select

from ..connectors.alfresco import Forbidden, Gone, Node, Refused, TryLater, content_model, quoted
from .errors import Problem
from .fields import Fields
from .folders import find_folder
from .ledger import LedgerUnavailable, now, queue, state
from .ledger.tables import AnyRow, documents
from .outcomes import DECIDED, IN_REVIEW, Priority, Reason, Status
from .pipeline import Dispatcher
from .services import Services
from .sweep import DOCUMENTS

log = structlog.get_logger()

_WINDOW = 300
"""The most documents queued at once, so that ending the command ends the work."""
_TICK = 0.2
_PATIENCE = timedelta(seconds=10)
"""A document whose next attempt is further off is left to the worker."""
_ALL_TIME = (datetime(1000, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC))
_row = documents.c


@dataclass(frozen=True, slots=True)
class Request:
    folder: str | None = None
    write: bool = False
    again: bool = False
    rate: float = 0
    """Documents a second. 0 is no limit."""


@dataclass(frozen=True, slots=True)
class Progress:
    done: int
    total: int
    """The index's estimate."""
    seconds_left: float | None
    has_worker: bool


@dataclass(frozen=True, slots=True)
class _Batch:
    walked: int
    targets: dict[str, datetime]
    """Each one's `cm:modified`."""
    cursor: str | list[str]
    """How far the walk has come with this batch: a creation date, or the ids on the way to a folder."""


class Backfill:
    def __init__(self, services: Services, request: Request, report: Callable[[Progress], None]) -> None:
        self._services = services
        self._request = request
        self._report = report
        self._queued: set[str] = set()
        self._total = 0
        self._pace: deque[tuple[float, int]] = deque(maxlen=int(60 / _TICK))
        self._next_turn = 0.0
        self.walked = 0
        self.outcomes = Counter[tuple[str, str | None]]()
        """Statuses and reasons of the documents that this run has queued."""

    async def run(self) -> None:
        """Carry on from where the same request last stopped, and return when every outcome is in."""
        services = self._services
        folder_id = await self._check_request()
        await services.serving.refresh()
        self._queued = set(await services.ledger.read(_left_in_queue))
        with suppress(Refused):
            self._total = await self._count(folder_id)
        tasks = [asyncio.create_task(job) for job in (self._feed(folder_id), self._see_through())]
        try:
            finished, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            finished.pop().result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _check_request(self) -> str | None:
        services, request = self._services, self._request
        if request.write and services.settings.dry_run:
            raise Problem("a dry run writes nothing; leave out --write, or unset PIGEONHOLE_DRY_RUN")
        if request.write and not await content_model.is_installed(services.alfresco):
            raise Problem("--write needs the content model; run `pigeonhole setup` as an administrator")
        if request.folder is None:
            return None
        if folder := await find_folder(services.alfresco, request.folder):
            return folder.id
        raise Problem(
            f"{services.account} sees no folder {request.folder!r}; "
            "give its id, or its path below Company Home, such as /Shared/Inbox"
        )

    async def _feed(self, folder_id: str | None) -> None:
        request, model = self._request, self._services.serving.model
        key = f"backfill {folder_id} write={request.write} again={request.again and model and model.version}"
        while True:
            try:
                await self._until_queued(0)  # Or the walk would ask again for what is being worked on.
                await self._walk(key, folder_id)
                await self._until_queued(0)
                return await self._services.ledger.write(state.forget, key)
            except (TryLater, LedgerUnavailable) as error:
                log.warning("will try again", cause=str(error))
                await asyncio.sleep(2)

    async def _walk(self, key: str, folder_id: str | None) -> None:
        ledger = self._services.ledger
        place = await ledger.read(state.get, key) or {"began": now().isoformat(), "cursor": None, "walked": 0}
        await ledger.write(state.put, key, place)
        began, self.walked = datetime.fromisoformat(place["began"]), place["walked"]
        async for batch in self._batches(folder_id, place["cursor"]):
            await self._queue(batch, began)
            await ledger.write(state.put, key, place | {"cursor": batch.cursor, "walked": self.walked})

    async def _batches(self, folder_id: str | None, cursor: Any) -> AsyncIterator[_Batch]:
        if not folder_id and not isinstance(cursor, list):
            start, end = _ALL_TIME
            if cursor:
                start = datetime.fromisoformat(cursor) + timedelta(milliseconds=1)
            search = self._services.alfresco.search
            try:
                async for hits, until in search.walk(await self._query(), "cm:created", start, end):
                    yield _Batch(len(hits), self._targets(hits), until.isoformat())
                return
            except Refused as error:
                log.warning("walking the folders instead of searching", cause=str(error))
                cursor, self.walked = None, 0
        async for batch in self._below([folder_id or "-root-"], cursor or []):
            yield batch

    async def _below(self, path: list[str], cursor: list[str]) -> AsyncIterator[_Batch]:
        """Folders in the order of their paths, so that one path says which are done."""
        if path < cursor[: len(path)]:
            return
        files, targets, folder_ids = 0, {}, []
        # Listed in one go: a deletion between two pages would shift a document out of sight.
        try:
            async for child in self._services.alfresco.children(path[-1]):
                if child.is_file:
                    files += 1
                    targets |= self._targets([child])
                else:
                    folder_ids.append(child.id)
        except (Gone, Forbidden, Refused) as error:
            log.warning("cannot list a folder", node_id=path[-1], cause=str(error))
        if files and path > cursor:
            yield _Batch(files, targets, path)
        for folder_id in sorted(folder_ids):
            async for batch in self._below([*path, folder_id], cursor):
                yield batch

    def _targets(self, nodes: Iterable[Node]) -> dict[str, datetime]:
        labels, learned = self._services.labels, self._services.serving.labels
        return {node.id: node.modified_at for node in nodes if labels.is_target(node, learned)}

    async def _query(self) -> str:
        """Leaves out the bulk of what is typed or out of scope. The pipeline has the last word."""
        services, settings = self._services, self._services.settings
        learned = services.serving.labels
        typed = set(learned) - services.labels.untyped_among(learned)
        terms = [DOCUMENTS, 'NOT TYPE:"cm:dictionaryModel"']
        terms += [f"NOT {services.labels.query(label)}" for label in sorted(typed)]
        places = {f"SITE:{quoted(name)}" for site in settings.sites for name in (site, site.lower())}
        for name in settings.folders:
            if folder := await find_folder(services.alfresco, name):
                places.add(_under(folder.id))
        return " AND ".join([*terms, f"({' OR '.join(sorted(places))})"] if places else terms)

    async def _count(self, folder_id: str | None) -> int:
        query = f"{DOCUMENTS} AND {_under(folder_id)}" if folder_id else await self._query()
        return (await self._services.alfresco.search.counts(query, {"all": 'TYPE:"cm:content"'}))["all"]

    async def _queue(self, batch: _Batch, began: datetime) -> None:
        ledger, request, node_ids = self._services.ledger, self._request, list(batch.targets)
        step = max(1, min(_WINDOW // 3, int(request.rate * _TICK))) if request.rate else _WINDOW // 3
        self.walked += batch.walked - len(node_ids)
        for start in range(0, len(node_ids), step):
            found = {node_id: batch.targets[node_id] for node_id in node_ids[start : start + step]}
            if wanted := await ledger.read(_still_to_do, found, request, began):
                await self._until_queued(_WINDOW - len(wanted))
                await asyncio.sleep(max(0, self._next_turn - time.monotonic()))
                self._next_turn = time.monotonic() + (len(wanted) / request.rate if request.rate else 0)
                await ledger.write(
                    queue.add, wanted, Priority.BACKFILL, may_write=request.write, again=request.again
                )
                self._queued.update(wanted)
            self.walked += len(found)

    async def _until_queued(self, most: int) -> None:
        while len(self._queued) > most:  # noqa: ASYNC110
            await asyncio.sleep(_TICK / 4)

    async def _see_through(self) -> None:
        """Collect outcomes, and do the work ourselves for as long as no worker runs."""
        services, ledger = self._services, self._services.ledger
        dispatcher, own_work, stop = Dispatcher(services, Fields(services)), None, asyncio.Event()
        try:
            while True:
                with suppress(LedgerUnavailable):
                    if own_work and own_work.done():
                        own_work = own_work.result()
                    if has_worker := await ledger.read(state.has_worker):
                        stop.set()
                    elif not own_work:
                        stop.clear()
                        own_work = asyncio.create_task(dispatcher.run(stop))
                    await services.serving.refresh()
                    for row in await ledger.read(_settled, list(self._queued)):
                        self._queued.remove(row.node_id)
                        self.outcomes[row.status, row.reason] += 1
                    self._report(self._progress(has_worker))
                await asyncio.sleep(_TICK)
        finally:
            stop.set()
            if own_work:
                await own_work

    def _progress(self, has_worker: bool) -> Progress:
        done, total = max(0, self.walked - len(self._queued)), max(self._total, self.walked)
        if self.outcomes:  # The pace at which finished documents are passed over says nothing.
            self._pace.append((time.monotonic(), done))
        seconds_left = None
        if self._pace and done > self._pace[0][1]:
            since, done_then = self._pace[0]
            seconds_left = (total - done) * (time.monotonic() - since) / (done - done_then)
        return Progress(done, total, seconds_left, has_worker)


def _under(folder_id: str) -> str:
    return f"ANCESTOR:{quoted(f'workspace://SpacesStore/{folder_id}')}"


def _left_in_queue(connection: Connection) -> Collection[str]:
    left = (_row.priority == int(Priority.BACKFILL), _row.due_at <= now() + _PATIENCE)
    return connection.scalars(select(_row.node_id).where(*left).limit(_WINDOW)).all()


def _still_to_do(
    connection: Connection, modified: Mapping[str, datetime], request: Request, began: datetime
) -> set[str]:
    def is_done(row: AnyRow) -> bool:
        if row.status in DECIDED:
            return True
        return (
            row.status in (*IN_REVIEW, Status.APPLIED)
            and row.swept_modified_at is not None
            and row.swept_modified_at >= modified[row.node_id]
            and (row.may_write or not request.write)
            and not (request.again and row.classified_at < began)
        )

    columns = (_row.node_id, _row.status, _row.swept_modified_at, _row.may_write, _row.classified_at)
    rows = connection.execute(select(*columns).where(_row.node_id.in_(modified)))
    return modified.keys() - {row.node_id for row in rows if is_done(row)}


def _settled(connection: Connection, node_ids: Collection[str]) -> Collection[AnyRow]:
    at_rest = or_(
        _row.due_at.is_(None),
        _row.due_at > now() + _PATIENCE,
        (_row.reason == Reason.LOCKED) & (_row.due_at > now()),
    )
    query = select(_row.node_id, _row.status, _row.reason).where(_row.node_id.in_(node_ids), at_rest)
    return connection.execute(query).all()
