"""Writes what a node should show, if it may and must, and checks that nothing slipped in meanwhile."""

from contextlib import aclosing
from dataclasses import replace
from datetime import datetime
from typing import Any

import structlog

from ...connectors.alfresco import Alfresco, Forbidden, Locked, Node, Refused, TooLarge
from .. import automation
from ..fields import Fields
from ..labels import Change
from ..ledger import decisions
from ..ledger.decisions import Decision
from ..outcomes import Outcome, Reason, Status, Stop
from ..properties import previous_modifier, properties_for, set_tag, shows
from ..services import Services
from .findings import Findings, Overtaken
from .planning import Plan, Standing, plan_decision, plan_proposal

log = structlog.get_logger()


class Writer:
    def __init__(
        self, services: Services, fields: Fields, found: Findings, node: Node, reviewer: Alfresco | None
    ) -> None:
        self._services = services
        self._fields = fields
        self._found = found
        self._node = node
        self._reviewer = reviewer

    async def write(self) -> Outcome:
        services, found, node = self._services, self._found, self._node
        label = services.labels.label_of(node)
        standing = await services.ledger.read(Standing.read, found, label)
        if not standing.holds_lease:
            raise Stop(Outcome(Status.WAITING, Reason.RETRYING, retry_in=0))
        if decision := standing.decision:
            plan = await plan_decision(services, decision, label, as_reviewer=self._reviewer is not None)
        else:
            plan = await plan_proposal(services, self._fields, found, node, standing)
        new_decision = decision if decision and not decision.written else None
        properties = properties_for(plan.outcome.status, found.content_hash, found.judgement, decision)
        must_write = plan.label not in (None, label) or not shows(node, properties)
        if not (must_write or new_decision or self._tag_may_be_unfinished):
            return plan.outcome
        if held_back := await self._held_back(standing, plan, must_write):
            return held_back
        writer = self._reviewer if self._reviewer and new_decision else services.alfresco
        if must_write:
            if self._is_target(node) and node.modified_at != found.hashed_modified_at:
                raise Overtaken  # The content was taken on trust, which is not enough for a write.
            found.node = await self._put(writer, plan, properties, decision)
        tag_changed = await self._tag(writer, plan)
        found.written_decision = new_decision  # Only now, so that a job that fails at the tag is repeated.
        if must_write or tag_changed:
            await self._verify_content()
        return plan.outcome

    @property
    def _tag_may_be_unfinished(self) -> bool:
        """Whether a job may have died between the properties and the tag.

        Otherwise the tag is left alone: a person who removed it wants it gone.
        """
        claim = self._found.claim
        is_unrecorded = claim.status == Status.WAITING or claim.content_hash != self._found.content_hash
        return is_unrecorded or self._node.modified_by == self._services.account

    def _is_target(self, node: Node) -> bool:
        return self._services.labels.is_target(node, self._services.serving.labels)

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
        if not found.content_hash or not self._is_target(node):
            return
        found.check_content = True
        if await services.scope.confidential_mark(node):
            raise Overtaken
        try:
            got = await services.contents.hash(node.id)
        except TooLarge as error:
            raise Overtaken from error
        if got.sha256 != found.content_hash:
            raise Overtaken
        found.saw_content(got.sha256, got.modified_at or node.modified_at)
