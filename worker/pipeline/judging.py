"""Download, read and classify, as far as the ledger does not know the answer already."""

from contextlib import suppress
from dataclasses import replace

from ...connectors.alfresco import Gone, Node, TooLarge
from ...extraction import Document, Unreadable
from ...models import DocumentClassifier
from .. import metrics
from ..content import Content
from ..fields import Fields
from ..judgement import Judgement
from ..ledger import state
from ..outcomes import Outcome, Reason, Status, Stop
from ..services import Services
from .findings import ATTEMPTS, Findings, backoff

EMPTY = "empty"
UNSUPPORTED = "unsupported"


async def judge(services: Services, fields: Fields, found: Findings, node: Node) -> bool:
    """Bring the hash and the judgement up to date. False if the ledger's were good enough."""
    model = services.serving.model
    if found.content_hash and not found.check_content and not _wants_judgement(model, found):
        return False
    if node.size == 0:
        _unreadable_unseen(found, node, EMPTY, "The file is empty.")
        return False
    try:
        async with services.contents.download(node) as content:
            if found.content_hash and content.hash != found.content_hash and not found.may_write:
                # We saw other bytes, and if that was since the first start, so was this change.
                found.may_write = found.claim.looked_at >= await services.ledger.read(state.first_start)
            found.saw_content(content.hash, content.modified_at)
            if model and _wants_judgement(model, found):
                with metrics.STAGE_SECONDS.labels("classify").time():
                    found.judgement = await _classify(services, fields, found, model, content)
                found.judge_again = False
    except TooLarge as error:
        is_media = node.mime_type.startswith(("video/", "audio/"))
        _unreadable_unseen(
            found, node, UNSUPPORTED if is_media else "too_large", f"{str(error).capitalize()}."
        )
    except Gone:  # Either the node went, which the next look shows, or Alfresco holds no bytes for it.
        _unreadable_unseen(found, node, EMPTY, "Alfresco holds no content for it.")
    return True


def _wants_judgement(model: DocumentClassifier | None, found: Findings) -> bool:
    return model is not None and (found.judgement is None or found.judge_again)


def _unreadable_unseen(found: Findings, node: Node, reason: str, detail: str) -> None:
    found.saw_content(None, node.modified_at)
    found.judgement, found.judge_again = Judgement(Status.UNREADABLE, reason, detail), False


async def _classify(
    services: Services, fields: Fields, found: Findings, model: DocumentClassifier, content: Content
) -> Judgement:
    contents = services.contents
    among = services.labels.candidates(content.node, services.serving.labels)
    if not among:
        raise Stop(Outcome(Status.SKIPPED, Reason.NO_CANDIDATES))
    document = await contents.document(content)

    def propose() -> Judgement:
        with document:
            judgement = Judgement.of(model.propose(document, among), model.version)
            found.reading = _reading_to_cache(services, document)
            return judgement

    try:
        judgement = await contents.compute(propose)
    except Unreadable as error:
        found.attempts += 1
        if error.retryable and found.attempts < ATTEMPTS:
            metrics.RETRIES.labels("reader").inc()
            raise Stop(
                Outcome(Status.WAITING, Reason.RETRYING, str(error), backoff(0.5, found.attempts))
            ) from error
        return Judgement(Status.UNREADABLE, error.reason, str(error), model_version=model.version)
    metrics.CONFIDENCE.observe(judgement.confidence or 0)
    if judgement.verdict == Status.PROPOSED and judgement.proposed_type:
        with suppress(Unreadable):  # A bad later page costs the fields, and not the proposal.
            if values := await fields.extract(judgement.proposed_type, document):
                judgement = replace(judgement, fields=values)
                found.reading = await contents.compute(lambda: _reading_to_cache(services, document))
    return judgement


def _reading_to_cache(services: Services, document: Document) -> bytes | None:
    with suppress(Unreadable):  # Text that cannot be checked for marker phrases is not kept.
        if document.changed and services.contents.may_keep(document):
            return document.dump()
    return None
