"""People's decisions: checked against their own rights, held a moment, then written in their name."""

import asyncio
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import structlog

from ..connectors.alfresco import Alfresco, Forbidden, Gone, Node, TooLarge
from .errors import Problem
from .fields import Fields
from .ledger import decisions, now, queue, state
from .ledger.decisions import Decision
from .ledger.queue import Record
from .ledger.tables import documents
from .outcomes import Reason, Status, Stop, explain
from .pipeline import Dispatcher
from .services import Services

log = structlog.get_logger()

_LONGEST_LABEL = 200

Draft = dict[str, Any]
"""A decision that has passed its checks, as the arguments of `decisions.add`."""


class NotFound(Problem):
    """Also for a document that the person may not see, so that the two cannot be told apart."""

    def __init__(self) -> None:
        super().__init__("There is no such document.")


class NotAllowed(Problem):
    """The person may read the document, but not change it."""


class Conflict(Problem):
    """The document, or a decision on it, has changed; or writes are off."""


class Unfit(Problem):
    """Alfresco would refuse this label."""


class Review:
    def __init__(self, services: Services, fields: Fields, dispatcher: Dispatcher) -> None:
        self._services = services
        self._fields = fields
        self._dispatcher = dispatcher
        self._held: set[asyncio.Task[None]] = set()
        self._writing = asyncio.Semaphore(8)

    async def visible(self, alfresco: Alfresco, node_id: str) -> Node:
        """The node as this person sees it now. `NotFound` if they may not, or if it is confidential."""
        scope = self._services.scope
        try:
            node = await alfresco.node(node_id)
            if node.is_file and node.id == node_id:
                # A person who cannot see the whole path may miss a mark that the service account sees.
                if not node.path_is_complete or await scope.confidential_mark(node):
                    await scope.look(node_id)
                return node
        except (Gone, Forbidden):
            pass
        except Stop:  # The look purges it.
            await self._services.ledger.write(queue.look_again, documents.c.node_id == node_id)
        raise NotFound

    async def classify_now(self, alfresco: Alfresco, node_id: str, *, write: bool = False) -> Record:
        """Judge a document afresh. `write` also allows writing to one from before the first start."""
        if not (await self.visible(alfresco, node_id)).may_update:
            raise NotAllowed("You may read this document, but not change it.")
        await self._services.ledger.write(queue.add, [node_id], may_write=write, again=True)
        await self._dispatcher.work_now(node_id)
        return await self._record(node_id)

    async def decide(self, alfresco: Alfresco, *choice: Any, **options: Any) -> Decision:
        """`prepare`, then `hold`."""
        return await self.hold(alfresco, await self.prepare(alfresco, *choice, **options))

    async def prepare(
        self,
        alfresco: Alfresco,
        person: str,
        node_id: str,
        content_hash: str,
        label: str | None,
        *,
        field_values: Mapping[str, str] | None = None,
        bulk: bool = False,
        replaces: int | None = None,
    ) -> Draft:
        """Check a decision that gives the content the person saw a label, or with None, rejects its proposal.

        `alfresco` acts as that person. `replaces` is the id of an earlier decision to overrule.
        """
        services = self._services
        node = await self.visible(alfresco, node_id)
        record = await self._record(node_id)
        await self._check_writable(node, record)
        await self._check_content(node, record, content_hash)
        earlier = await services.ledger.read(decisions.for_content, node_id, content_hash)
        if earlier and (earlier.id != replaces or not earlier.written):
            raise Conflict(f"{earlier.person} has already decided on this document.")
        values = None
        if label is not None:
            label = " ".join(label.split())
            if not 0 < len(label) <= _LONGEST_LABEL or not label.isprintable():
                raise Unfit(f"A type's name has 1 to {_LONGEST_LABEL} printable characters.")
            await services.labels.refresh(label)
            values = await self._fields.confirm(record, label, field_values or {})
            if refusal := services.labels.refusal(
                node, label, await self._fields.properties(node, label, values)
            ):
                raise Unfit(refusal)
        agrees = record.verdict == Status.PROPOSED and label == record.proposed_type
        return dict(
            earlier_value=services.labels.label_of(node) or node.type,
            replaces=earlier.id if earlier else None,
            node_id=node_id,
            content_hash=content_hash,
            status=Status.REJECTED if label is None else Status.ACCEPTED if agrees else Status.CORRECTED,
            label=label,
            field_values=values,
            person=person,
            bulk=bulk,
            spot_check=earlier.spot_check if earlier else record.reason == Reason.SPOT_CHECK,
            **{
                name: getattr(record, name)
                for name in ("verdict", "proposed_type", "confidence", "model_version")
            },
        )

    async def hold(self, alfresco: Alfresco, draft: Draft) -> Decision:
        """Record a prepared decision, and write it once its hold is over."""
        held_until = now() + timedelta(seconds=self._services.settings.undo_seconds)
        decision = await self._services.ledger.write(decisions.add, held_until=held_until, **draft)
        if decision is None:
            raise Conflict("Someone else has just decided on this document.")
        task = asyncio.create_task(self._write_after_hold(alfresco, decision))
        self._held.add(task)
        task.add_done_callback(self._held.discard)
        return decision

    async def cancel(self, person: str, decision_id: int) -> Decision:
        """Take back one's own decision, and return the document to review."""
        decision = await self._services.ledger.write(decisions.cancel, decision_id, person)
        if decision is None:
            raise Conflict("It is too late to cancel this decision.")
        await self._dispatcher.work_now(decision.node_id)
        if decision.spot_check:  # Only now, since a job that was in flight would have overwritten it.
            await self._services.ledger.write(decisions.restore_spot_check, decision)
        return decision

    async def drain(self, seconds: float) -> None:
        """Decisions that are still held after this are in the ledger, and the service account writes them."""
        if self._held:
            await asyncio.wait(self._held, timeout=seconds)
        for task in self._held:
            task.cancel()

    async def _record(self, node_id: str) -> Record:
        if record := await self._services.ledger.read(queue.get, node_id):
            return record
        raise NotFound

    async def _check_writable(self, node: Node, record: Record) -> None:
        if self._services.settings.dry_run:
            raise Conflict("This is a dry run, so nothing can be written to Alfresco.")
        if await self._services.ledger.read(state.get, state.PAUSED):
            raise Conflict("An administrator has paused all writes.")
        if node.is_locked:
            raise Conflict("The document is locked or checked out.")
        if not node.may_update:
            raise NotAllowed("You may read this document, but not change it.")
        if record.status == Status.SKIPPED:
            raise Conflict(explain(record.reason, record.detail))
        if why := self._services.scope.why_out_of_scope(await self._services.scope.look(node.id)):
            raise Conflict(why)
        if (label := self._services.labels.label_of(node)) not in (None, record.label):
            raise Conflict(f"Someone has meanwhile made it {label} in Alfresco.")

    async def _check_content(self, node: Node, record: Record, content_hash: str) -> None:
        present = record.content_hash
        if node.modified_at != record.hashed_modified_at:
            try:
                present = (await self._services.contents.hash(node.id)).sha256
            except (Gone, TooLarge):
                present = None
        if not content_hash == present == record.content_hash:
            await self._services.ledger.write(queue.add, [node.id])
            raise Conflict("The content has changed since it was shown to you. It is being classified again.")

    async def _write_after_hold(self, alfresco: Alfresco, decision: Decision) -> None:
        await asyncio.sleep((decision.held_until - now()).total_seconds() + 0.01)
        try:
            async with self._writing:
                # After a cancellation, this login must not write the next reviewer's decision.
                if await self._services.ledger.read(decisions.stands, decision):
                    await self._dispatcher.work_now(decision.node_id, alfresco)
        except Problem as error:
            log.warning("decision left to the service account", node_id=decision.node_id, cause=str(error))
