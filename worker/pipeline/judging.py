"""Download, read and classify, as far as the ledger does not know the answer already."""

import asyncio
from contextlib import nullcontext, suppress
from dataclasses import replace

from ...connectors.alfresco import Gone, Node, TooLarge
from ...extraction import Document, Unreadable
from ...models import DocumentClassifier
from .. import metrics
from ..content import Content
from ..fields import Fields
from ..judgement import Judgement
from ..ledger import now, state
from ..outcomes import Outcome, Priority, Reason, Status, Stop
from ..services import Services
from .findings import ATTEMPTS, Findings, backoff

EMPTY = "empty"
UNSUPPORTED = "unsupported"


class Judge:
    def __init__(self, services: Services, fields: Fields) -> None:
        self._services = services
        self._fields = fields
        # A backfill waits here, and not in the reading processes' line, where uploads would stand behind it.
        self._behind_uploads = asyncio.Semaphore(services.contents.reader.processes)

    async def update(self, found: Findings, node: Node) -> bool:
        """Bring the hash and the judgement up to date. False if the ledger's were good enough."""
        services = self._services
        if found.judge_again:  # It is often asked for right after a promotion.
            await services.serving.refresh()
        model = services.serving.model
        if found.content_hash and not found.check_content and not (model and found.wants_judgement):
            return False
        if node.size == 0:
            _unreadable_unseen(found, node, EMPTY, "The file is empty.")
            return False
        try:
            async with services.contents.download(node) as content:
                if found.content_hash and content.hash != found.content_hash and not found.may_write:
                    # We saw other bytes, and if that was since the first start, so was this change.
                    seen_at = found.claim.looked_at if found.claim.content_hash else now()
                    found.may_write = seen_at >= await services.ledger.read(state.first_start)
                found.saw_content(content.hash, content.modified_at)
                if model and found.wants_judgement:
                    async with (
                        nullcontext() if found.claim.priority == Priority.UPLOAD else self._behind_uploads
                    ):
                        with metrics.STAGE_SECONDS.labels("classify").time():
                            found.judgement = await self._classify(found, model, content)
                    found.judge_again = False
        except TooLarge as error:
            is_media = node.mime_type.startswith(("video/", "audio/"))
            reason = UNSUPPORTED if is_media else "too_large"
            _unreadable_unseen(found, node, reason, f"{str(error).capitalize()}.")
        except Gone:  # Either the node went, which the next look shows, or Alfresco holds no bytes for it.
            _unreadable_unseen(found, node, EMPTY, "Alfresco holds no content for it.")
        return True

    async def _classify(self, found: Findings, model: DocumentClassifier, content: Content) -> Judgement:
        services, contents = self._services, self._services.contents
        among = services.labels.candidates(content.node, services.serving.labels)
        if not among:
            raise Stop(Outcome(Status.SKIPPED, Reason.NO_CANDIDATES))
        document = await contents.document(content)

        def propose() -> Judgement:
            with document:
                judgement = Judgement.of(model.propose(document, among), model.version)
                found.reading = self._reading_to_cache(document)
                return judgement

        try:
            judgement = await contents.compute(propose)
        except Unreadable as error:
            found.attempts += 1
            if error.retryable and found.attempts < ATTEMPTS:
                metrics.RETRIES.labels("reader").inc()
                wait = backoff(0.5, found.attempts)
                raise Stop(Outcome(Status.WAITING, Reason.RETRYING, str(error), wait)) from error
            return Judgement(Status.UNREADABLE, error.reason, str(error), model_version=model.version)
        metrics.CONFIDENCE.observe(judgement.confidence or 0)
        if judgement.verdict == Status.PROPOSED and judgement.proposed_type:
            with suppress(Unreadable):  # A bad later page costs the fields, and not the proposal.
                if values := await self._fields.extract(judgement.proposed_type, document):
                    judgement = replace(judgement, fields=values)
                    found.reading = await contents.compute(lambda: self._reading_to_cache(document))
        return judgement

    def _reading_to_cache(self, document: Document) -> bytes | None:
        with suppress(Unreadable):  # Text that cannot be checked for marker phrases is not kept.
            if document.changed and self._services.contents.may_keep(document):
                return document.dump()
        return None


def _unreadable_unseen(found: Findings, node: Node, reason: str, detail: str) -> None:
    found.saw_content(None, node.modified_at)
    found.judgement, found.judge_again = Judgement(Status.UNREADABLE, reason, detail), False
