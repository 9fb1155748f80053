"""Works out what a node should show, from the judgement, any decision and the rules for filing."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from sqlalchemy import Connection

from ...connectors.alfresco import Node
from .. import automation
from ..fields import Fields
from ..judgement import Judgement
from ..ledger import decisions, now, queue, state
from ..ledger.decisions import Decision
from ..outcomes import Outcome, Reason, Status, Stop
from ..services import Services
from .findings import Findings, Overtaken
from .judging import EMPTY, UNSUPPORTED

REVIEWERS_TURN = timedelta(seconds=15)
"""How long after its hold a decision is left for the reviewer's own login to write."""


@dataclass(frozen=True, slots=True)
class Standing:
    """What the ledger says, just before the write."""

    holds_lease: bool
    paused: bool
    first_start: datetime
    decision: Decision | None
    was_filed: bool
    """A model gave the node the label that it has, and that it proposes."""
    wanted_precision: float | None

    @classmethod
    def read(cls, connection: Connection, found: Findings, label: str | None) -> Self:
        node_id, proposed = found.claim.node_id, found.judgement and found.judgement.proposed_type
        paused, first_start = state.paused_and_first_start(connection)
        return cls(
            holds_lease=queue.holds_lease(connection, found.claim),
            paused=paused,
            first_start=first_start,
            decision=decisions.for_content(connection, node_id, found.content_hash),
            was_filed=bool(label)
            and label == proposed
            and label in automation.filed_labels(connection, node_id),
            wanted_precision=automation.wanted_precision(connection, proposed) if proposed else None,
        )


@dataclass(frozen=True, slots=True)
class Plan:
    outcome: Outcome
    tag: str | None = None
    """The label that our tag should name."""
    label: str | None = None
    """A label to give the node, which cannot be undone."""


async def plan_decision(
    services: Services, decision: Decision, present: str | None, *, as_reviewer: bool
) -> Plan:
    """`present` is the label that the node has now."""
    if decision.held_until:
        left = decision.held_until + (timedelta() if as_reviewer else REVIEWERS_TURN) - now()
        if left > timedelta():
            raise Stop(Outcome(Status.WAITING, Reason.DECISION_HELD, retry_in=left.total_seconds()))
        if not await services.ledger.write(decisions.end_hold, decision):
            raise Overtaken
    # Set once only: what a person does to the label afterwards stands.
    label = None if decision.written else decision.label
    if (
        label
        and present not in (None, label)
        and present != await services.ledger.read(_label_seen, decision)
    ):
        await services.ledger.write(decisions.withdraw, decision)  # Someone set it while the decision waited.
        raise Overtaken
    return Plan(Outcome(Status(decision.status)), tag=decision.label, label=label)


async def plan_proposal(
    services: Services, fields: Fields, found: Findings, node: Node, standing: Standing
) -> Plan:
    if standing.was_filed:
        return Plan(Outcome(Status.APPLIED), tag=services.labels.label_of(node))
    claim, judgement = found.claim, _judgement_to_show(services, found, node)
    outcome = Outcome(judgement.verdict, judgement.verdict_reason, judgement.verdict_detail)
    label = judgement.proposed_type
    if judgement.verdict != Status.PROPOSED or label is None:
        return Plan(found.refusal or outcome)
    tag = label if (judgement.confidence or 0) >= services.settings.tag_confidence else None
    if found.refusal:
        return Plan(found.refusal, tag)
    if (
        node.properties.get("pgh:status") == Status.PROPOSED
        and claim.classified_at == judgement.classified_at
    ):
        # A proposal that is out for review stays there, even if its type has since been automated.
        kept = claim.reason in (Reason.SPOT_CHECK, Reason.NOT_FILED, Reason.DECISION_REFUSED)
        return Plan(Outcome(Status.PROPOSED, claim.reason, claim.detail) if kept else outcome, tag)
    if not _is_sure_enough(services, judgement, label, standing.wanted_precision):
        return Plan(outcome, tag)
    if not await services.ledger.read(automation.is_watched, label):
        return Plan(Outcome(Status.PROPOSED, Reason.NOT_FILED, "Too many spot checks await review."), tag)
    if automation.is_spot_check(node.id, services.settings.spot_check_share):
        return Plan(Outcome(Status.PROPOSED, Reason.SPOT_CHECK), tag)
    if refusal := services.labels.refusal(
        node, label, await fields.properties(node, label, judgement.fields)
    ):
        return Plan(Outcome(Status.PROPOSED, Reason.NOT_FILED, refusal), tag)
    return Plan(Outcome(Status.APPLIED), tag=label, label=label)


def _label_seen(connection: Connection, decision: Decision) -> str | None:
    """The label that the node had when the decision was made."""
    entries = decisions.history_of(connection, decision.node_id)
    return next((entry.earlier_value for entry in entries if entry.person == decision.person), None)


def _judgement_to_show(services: Services, found: Findings, node: Node) -> Judgement:
    """Stops at a node whose outcome belongs in the ledger alone."""
    judgement = found.judgement
    if not services.labels.is_target(node, services.serving.labels):
        raise Stop(Outcome(Status.SKIPPED, Reason.TYPED))
    if judgement is None:
        raise Stop(Outcome(Status.WAITING, Reason.NO_MODEL, services.serving.error))
    # What holds no document is not written to, unless an earlier proposal must go.
    if "pgh:status" not in node.properties:
        if judgement.verdict_reason == EMPTY and found.content_hash is None:
            raise Stop(Outcome(Status.WAITING, Reason.NO_CONTENT))
        if judgement.verdict_reason == UNSUPPORTED:
            raise Stop(Outcome(Status.SKIPPED, Reason.UNSUPPORTED, judgement.verdict_detail))
    return judgement


def _is_sure_enough(services: Services, judgement: Judgement, label: str, precision: float | None) -> bool:
    model = services.serving.model
    if not (precision and model and judgement.model_version == model.version):
        return False
    threshold = model.threshold(label, precision)
    return threshold is not None and (judgement.confidence or 0) >= threshold
