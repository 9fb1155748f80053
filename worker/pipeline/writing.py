"""Works out what the node should show, and writes that if it may and must."""

from contextlib import aclosing
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import structlog
from sqlalchemy import Connection

from ...connectors.alfresco import Alfresco, Forbidden, Locked, Node, Refused, TooLarge
from .. import automation
from ..fields import Fields
from ..labels import Change
from ..ledger import decisions, now, queue, state
from ..ledger.decisions import Decision
from ..outcomes import Outcome, Reason, Status, Stop
from ..properties import previous_modifier, properties_for, set_tag, shows
from ..services import Services
from .findings import Findings, Overtaken
from .judging import EMPTY, UNSUPPORTED

log = structlog.get_logger()

REVIEWERS_TURN = timedelta(seconds=15)
"""How long after its hold a decision is left for the reviewer's own login to write."""


@dataclass(frozen=True, slots=True)
class Standing:
    """What the ledger says, just before the write."""

    holds_lease: bool
    paused: bool
    first_start: datetime
    decision: Decision | None
    filed_labels: set[str]
    wanted_precision: float | None


@dataclass(frozen=True, slots=True)
class Plan:
    outcome: Outcome
    tag: str | None = None
    """The label that our tag should name."""
    label: str | None = None
    """A label to give the node, which cannot be undone."""


class Writer:
    def __init__(
        self, services: Services, fields: Fields, found: Findings, node: Node, reviewer: Alfresco | None
    ) -> None:
        self._services = services
        self._fields = fields
        self._found = found
        self._node = node
        self._reviewer = reviewer
        self._is_target = services.labels.is_target(node, services.serving.labels)

    async def write(self) -> Outcome:
        services, found, node = self._services, self._found, self._node
        standing = await services.ledger.read(self._standing)
        if not standing.holds_lease:
            raise Stop(Outcome(Status.WAITING, Reason.RETRYING, retry_in=0))
        decision = standing.decision
        plan = await self._plan_for_decision(decision) if decision else await self._plan(standing)
        properties = properties_for(plan.outcome.status, found.content_hash, found.judgement, decision)
        must_write = plan.label is not None or not shows(node, properties)
        # Our being the modifier may mean that a job died between the properties and the tag.
        # Otherwise the tag is left alone: a person who removed it wants it gone.
        if not (must_write or node.modified_by == services.account or (decision and not decision.written)):
            return plan.outcome
        if held_back := await self._held_back(standing, plan, must_write):
            return held_back
        if must_write and self._is_target and node.modified_at != found.hashed_modified_at:
            raise Overtaken  # The content was taken on trust, which is not enough for a write.
        writer = self._reviewer if self._reviewer and decision and not decision.written else services.alfresco
        if must_write:
            found.node = await self._put(writer, plan, properties, decision)
        if decision and not decision.written:
            found.written_decision = decision
        if await self._tag(writer, plan) or must_write:
            await self._verify_content()
        return plan.outcome

    def _standing(self, connection: Connection) -> Standing:
        found, node_id = self._found, self._node.id
        proposed = found.judgement and found.judgement.proposed_type
        return Standing(
            holds_lease=queue.holds_lease(connection, found.claim),
            paused=bool(state.get(connection, state.PAUSED)),
            first_start=state.first_start(connection),
            decision=decisions.for_content(connection, node_id, found.content_hash),
            filed_labels=automation.filed_labels(connection, node_id) if self._label else set(),
            wanted_precision=automation.wanted_precision(connection, proposed) if proposed else None,
        )

    @property
    def _label(self) -> str | None:
        return self._services.labels.label_of(self._node)

    async def _plan_for_decision(self, decision: Decision) -> Plan:
        if decision.held_until:
            left = (
                decision.held_until + (timedelta() if self._reviewer else REVIEWERS_TURN) - now()
            ).total_seconds()
            if left > 0:
                raise Stop(Outcome(Status.WAITING, Reason.DECISION_HELD, retry_in=left))
            if not await self._services.ledger.write(decisions.end_hold, decision):
                raise Overtaken
        # Set once only: what a person does to the label afterwards stands.
        label = None if decision.written else decision.label
        return Plan(Outcome(Status(decision.status)), tag=decision.label, label=label)

    async def _plan(self, standing: Standing) -> Plan:
        found, claim, judgement = self._found, self._found.claim, self._found.judgement
        if judgement and judgement.proposed_type == self._label and self._label in standing.filed_labels:
            return Plan(Outcome(Status.APPLIED), tag=self._label)
        if not self._is_target:
            raise Stop(Outcome(Status.SKIPPED, Reason.TYPED))
        if judgement is None:
            raise Stop(Outcome(Status.WAITING, Reason.NO_MODEL, self._services.serving.error))
        # What holds no document gets its outcome in the ledger only, unless an earlier proposal must go.
        if "pgh:status" not in self._node.properties:
            if judgement.verdict_reason == EMPTY and found.content_hash is None:
                raise Stop(Outcome(Status.WAITING, Reason.NO_CONTENT))
            if judgement.verdict_reason == UNSUPPORTED:
                raise Stop(Outcome(Status.SKIPPED, Reason.UNSUPPORTED, judgement.verdict_detail))
        outcome = Outcome(judgement.verdict, judgement.verdict_reason, judgement.verdict_detail)
        label, confidence = judgement.proposed_type, judgement.confidence or 0
        if judgement.verdict != Status.PROPOSED or label is None:
            return Plan(found.refusal or outcome)
        tag = label if confidence >= self._services.settings.tag_confidence else None
        if found.refusal:
            return Plan(found.refusal, tag)
        if (
            self._node.properties.get("pgh:status") == Status.PROPOSED
            and claim.classified_at == judgement.classified_at
        ):
            # A proposal that is out for review stays there, even if its type has since been automated.
            kept = claim.reason in (Reason.SPOT_CHECK, Reason.NOT_FILED, Reason.DECISION_REFUSED)
            return Plan(Outcome(Status.PROPOSED, claim.reason, claim.detail) if kept else outcome, tag)
        if not self._is_sure_enough(label, confidence, standing.wanted_precision):
            return Plan(outcome, tag)
        if automation.is_spot_check(self._node.id, self._services.settings.spot_check_share):
            return Plan(Outcome(Status.PROPOSED, Reason.SPOT_CHECK), tag)
        mapped = await self._fields.properties(self._node, label, judgement.fields)
        if refusal := self._services.labels.refusal(self._node, label, mapped):
            return Plan(Outcome(Status.PROPOSED, Reason.NOT_FILED, refusal), tag)
        return Plan(Outcome(Status.APPLIED), tag=label, label=label)

    def _is_sure_enough(self, label: str, confidence: float, precision: float | None) -> bool:
        model, judgement = self._services.serving.model, self._found.judgement
        if not (precision and model and judgement and judgement.model_version == model.version):
            return False
        threshold = model.threshold(label, precision)
        return threshold is not None and confidence >= threshold

    async def _held_back(self, standing: Standing, plan: Plan, must_write: bool) -> Outcome | None:
        """The outcome if nothing may be written now."""
        unwritten = replace(plan.outcome, status=Status.PROPOSED) if plan.label else plan.outcome
        if not standing.decision and not await self._is_new(standing.first_start):
            held_back = Outcome(unwritten.status, Reason.OLDER, unwritten.detail)
        elif self._services.settings.dry_run:
            held_back = Outcome(
                Status.WAITING if standing.decision else unwritten.status, Reason.DRY_RUN, unwritten.detail
            )
        elif standing.paused:
            held_back = Outcome(Status.WAITING, Reason.PAUSED)
        elif self._node.is_locked:
            if must_write:
                raise Locked("the node is locked")
            held_back = plan.outcome
        else:
            return None
        return held_back if must_write else plan.outcome

    async def _is_new(self, first_start: datetime) -> bool:
        """Whether the content was created or replaced since the first start, or writing was asked for."""
        found, node = self._found, self._node
        found.may_write = found.may_write or node.created_at >= first_start
        if not found.may_write and node.modified_at >= first_start and "cm:versionable" in node.aspects:
            # With no event, only an earlier version can tell new content from a change of metadata.
            async with aclosing(self._services.alfresco.versions(node.id)) as versions:
                async for version in versions:
                    if version.modified_at < first_start:
                        found.may_write = version.size != node.size
                        break
        return found.may_write

    async def _put(
        self, writer: Alfresco, plan: Plan, properties: dict[str, Any], decision: Decision | None
    ) -> Node:
        services, found, node = self._services, self._found, self._node
        change = Change()
        if plan.label:
            change = services.labels.change(node, plan.label)
            values = decision.field_values if decision else found.judgement and found.judgement.fields
            properties = (
                properties | await self._fields.properties(node, plan.label, values) | change.properties
            )
            if not decision and found.content_hash:
                await services.ledger.write(automation.note_filing, node.id, found.content_hash, plan.label)
        properties = properties | previous_modifier(node, services.account)
        try:
            return await writer.update(
                node.id, properties, node_type=change.node_type, all_aspects=change.all_aspects
            )
        except (Refused, Forbidden) as error:
            if not plan.label or (isinstance(error, Forbidden) and writer is services.alfresco):
                raise
            if decision:
                await services.ledger.write(decisions.withdraw, decision)
            else:
                await services.ledger.write(automation.drop_filing, node.id, plan.label)
            status = found.judgement.verdict if found.judgement else Status.WAITING
            found.refusal = Outcome(
                status, Reason.DECISION_REFUSED if decision else Reason.NOT_FILED, str(error)
            )
            raise Overtaken from error

    async def _tag(self, writer: Alfresco, plan: Plan) -> bool:
        try:
            return await set_tag(writer, self._found.node or self._node, plan.tag)
        except (Forbidden, Refused) as error:  # The proposal stands without its tag.
            log.warning("cannot tag", node_id=self._node.id, cause=str(error))
            return False

    async def _verify_content(self) -> None:
        """Alfresco has no conditional write, and ours has hidden any change that came just before it."""
        services, found = self._services, self._found
        node = found.node or self._node
        if not found.content_hash or not services.labels.is_target(node, services.serving.labels):
            return
        found.check_content = True
        if await services.scope.confidential_mark(node):
            raise Overtaken
        try:
            got = await services.alfresco.download(node.id, None, limit=services.settings.limits.bytes)
        except TooLarge as error:
            raise Overtaken from error
        if got.sha256 != found.content_hash:
            raise Overtaken
        found.saw_content(got.sha256, got.modified_at or node.modified_at)
