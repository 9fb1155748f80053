"""One claim on one node, from the first look to the outcome."""

import structlog

from ...connectors.alfresco import Alfresco, Forbidden, Gone, Locked, LoginFailed, Node, Refused, TryLater
from .. import metrics
from ..fields import Fields
from ..ledger import LedgerUnavailable
from ..ledger.queue import Record
from ..outcomes import Outcome, Reason, Status, Stop
from ..services import Services
from .findings import ATTEMPTS, Findings, Overtaken, backoff
from .judging import Judge
from .writing import Writer

log = structlog.get_logger()

_ROUNDS = 4


class Pipeline:
    def __init__(self, services: Services, fields: Fields) -> None:
        self._services = services
        self._fields = fields
        self._judge = Judge(services, fields)

    async def work_on(self, claim: Record, reviewer: Alfresco | None = None) -> tuple[Findings, Outcome]:
        """Never raises: whatever happens is an outcome. `reviewer` writes a decision in their own name."""
        found = Findings.from_claim(claim)
        try:
            return found, await self._reconcile(found, reviewer)
        except Stop as stop:
            found.hidden_modified_at = stop.modified_at
            return found, stop.outcome
        except Locked:
            wait = backoff(self._services.settings.locked_retry_seconds, claim.waits)
            return found, Outcome(Status.WAITING, Reason.LOCKED, retry_in=wait)
        except Forbidden as error:
            return found, Outcome(Status.FAILED, Reason.FORBIDDEN, str(error))
        except Refused as error:
            return found, Outcome(Status.FAILED, Reason.REFUSED, str(error))
        except (TryLater, LoginFailed, LedgerUnavailable) as error:
            # Not the document's fault, so it costs no attempt.
            metrics.RETRIES.labels("ledger" if isinstance(error, LedgerUnavailable) else "alfresco").inc()
            found.retry_after = error.retry_after if isinstance(error, TryLater) else 0
            wait = max(backoff(0.5, claim.waits), found.retry_after)
            return found, Outcome(Status.WAITING, Reason.OUTAGE, str(error), retry_in=wait)
        except Exception:
            log.exception("unexpected failure", node_id=claim.node_id)
            found.attempts += 1
            if found.attempts >= ATTEMPTS:
                return found, Outcome(Status.FAILED, Reason.INTERNAL_ERROR)
            return found, Outcome(Status.WAITING, Reason.RETRYING, retry_in=backoff(2, found.attempts))

    async def _reconcile(self, found: Findings, reviewer: Alfresco | None) -> Outcome:
        """Make the node show what the ledger says of its present content."""
        services = self._services
        node = await self._look(found)
        for _ in range(_ROUNDS):
            try:
                is_target = services.labels.is_target(node, services.serving.labels)
                if is_target and await self._judge.update(found, node):
                    node = await self._look(found)
                    if node.modified_at != found.hashed_modified_at and found.content_hash:
                        raise Overtaken
                with metrics.STAGE_SECONDS.labels("write").time():
                    return await Writer(services, self._fields, found, node, reviewer).write()
            except (Overtaken, Gone):
                found.check_content = True
                node = await self._look(found)
        wait = backoff(1, found.claim.waits)
        return Outcome(Status.WAITING, Reason.RETRYING, "It keeps changing.", retry_in=wait)

    async def _look(self, found: Findings) -> Node:
        services = self._services
        with metrics.STAGE_SECONDS.labels("look").time():
            found.node = node = await services.scope.look(found.claim.node_id)
        if why := services.scope.why_out_of_scope(node):
            raise Stop(Outcome(Status.SKIPPED, Reason.OUT_OF_SCOPE, why))
        await services.labels.refresh(node.type)
        return node
