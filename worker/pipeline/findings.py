"""What a job has learned about its node, and how that goes into the ledger."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self

from sqlalchemy import Connection

from ...connectors.alfresco import Node
from ...models import review_priority
from .. import automation
from ..judgement import Judgement, columns_of
from ..ledger import cache, decisions, now, queue
from ..ledger.decisions import Decision
from ..ledger.queue import Record, node_columns
from ..outcomes import DECIDED, HIDDEN, IN_REVIEW, Outcome, Reason, Status
from ..purge import purge
from ..services import Services

ATTEMPTS = 3
_LONGEST_WAIT = 3600
_PASSING = (Reason.OUTAGE, Reason.RETRYING, Reason.DECISION_HELD)


class Overtaken(Exception):
    """The node or the ledger changed under us, so the job starts over."""


def backoff(first: float, waits: int) -> float:
    return min(first * 2 ** min(waits, 20), _LONGEST_WAIT)


@dataclass(slots=True)
class Findings:
    claim: Record
    content_hash: str | None
    hashed_modified_at: datetime | None
    judgement: Judgement | None
    check_content: bool
    judge_again: bool
    may_write: bool
    attempts: int
    node: Node | None = None
    reading: bytes | None = None
    """A reading of the content that the cache lacks."""
    written_decision: Decision | None = None
    refusal: Outcome | None = None
    """Why Alfresco would not take the label, so that the document is back in review."""
    hidden_modified_at: datetime | None = None
    retry_after: float = 0

    @classmethod
    def from_claim(cls, claim: Record) -> Self:
        return cls(
            claim,
            claim.content_hash,
            claim.hashed_modified_at,
            Judgement.stored_in(claim),
            # Changes to the content of a skipped or failed document went unchecked.
            claim.check_content or claim.status in (Status.SKIPPED, Status.FAILED),
            claim.judge_again,
            claim.may_write,
            claim.attempts,
        )

    @property
    def wants_judgement(self) -> bool:
        return self.judgement is None or self.judge_again

    def saw_content(self, content_hash: str | None, modified_at: datetime) -> None:
        if content_hash != self.content_hash:
            self.judgement, self.reading, self.attempts = None, None, 0
        self.content_hash, self.hashed_modified_at, self.check_content = content_hash, modified_at, False


def record(connection: Connection, services: Services, found: Findings, outcome: Outcome) -> bool:
    """Store a job's outcome in one transaction. True if it is news."""
    claim = found.claim
    if decision := found.written_decision:
        decisions.mark_written(connection, decision)
        if decision.spot_check:
            automation.stop_if_short(connection, decision.proposed_type)
    due_at = None if outcome.retry_in is None else now() + timedelta(seconds=outcome.retry_in)
    columns = _columns(services, found, outcome)
    if not queue.finish(connection, claim, columns, due_at):
        return False
    if outcome.reason in HIDDEN:
        purge(
            connection,
            claim.node_id,
            confidential=outcome.reason != Reason.GONE,
            earlier_hash=claim.content_hash,
        )
    elif found.reading and found.content_hash:
        cache.put(connection, found.content_hash, services.contents.fingerprint, found.reading)
    if claim.content_hash and claim.content_hash != found.content_hash:
        cache.drop(connection, claim.content_hash)
    return _note_news(connection, claim, columns)


def _columns(services: Services, found: Findings, outcome: Outcome) -> dict[str, Any]:
    unfinished = outcome.retry_in is not None
    columns = columns_of(found.judgement) | {
        "status": outcome.status,
        "reason": outcome.reason,
        "detail": outcome.detail,
        "content_hash": found.content_hash,
        "hashed_modified_at": found.hashed_modified_at,
        "check_content": found.check_content and unfinished,
        "judge_again": found.judge_again and outcome.status == Status.WAITING,
        "may_write": found.may_write,
        "attempts": found.attempts if outcome.reason in _PASSING else 0,
        "waits": found.claim.waits + 1 if unfinished else 0,
        "review_priority": _review_priority(found, outcome),
        "swept_modified_at": found.hidden_modified_at or found.hashed_modified_at,
        "looked_at": now(),
    }
    if node := found.node:
        columns |= node_columns(node, services.labels.label_of(node))
        if not services.labels.is_target(node, services.serving.labels) or outcome.status == Status.SKIPPED:
            columns["swept_modified_at"] = max(
                node.modified_at, columns["swept_modified_at"] or node.modified_at
            )
    return columns


def _review_priority(found: Findings, outcome: Outcome) -> float | None:
    if outcome.status not in IN_REVIEW or not found.content_hash or not found.judgement:
        return None
    if outcome.reason == Reason.SPOT_CHECK:
        return automation.SPOT_CHECKS_FIRST
    probabilities = found.judgement.probabilities
    return review_priority(probabilities, outcome.status == Status.UNKNOWN) if probabilities else 0


def _note_news(connection: Connection, claim: Record, columns: dict[str, Any]) -> bool:
    """Add to the history, unless the outcome is a passing one or the last entry says the same."""
    if columns["reason"] in _PASSING:
        return False
    if columns["status"] in DECIDED:  # The decision made its own entry.
        return columns["status"] != claim.status
    entry = {name: columns[name] for name in ("status", "reason", "content_hash", "model_version")}
    if columns["reason"] in HIDDEN:
        entry |= {"content_hash": None, "model_version": None}
    is_first = claim.reason == Reason.QUEUED
    last = None if is_first else next(iter(decisions.history_of(connection, claim.node_id, 1)), None)
    if last and all(getattr(last, name) == value for name, value in entry.items()):
        return False
    value = columns["proposed_type"] if columns["status"] in (Status.PROPOSED, Status.APPLIED) else None
    earlier = (
        claim.proposed_type if claim.verdict == Status.PROPOSED and claim.proposed_type != value else None
    )
    if columns["status"] == Status.APPLIED:
        earlier = claim.node_type
    decisions.note(connection, claim.node_id, **entry, value=value, earlier_value=earlier)
    return True
