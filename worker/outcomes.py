"""The words for what became of a document."""

from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum, StrEnum


class Status(StrEnum):
    """A document's one visible outcome. The first seven are also the values of `pgh:status`."""

    PROPOSED = "proposed"
    UNKNOWN = "unknown"
    UNREADABLE = "unreadable"
    ACCEPTED = "accepted"
    CORRECTED = "corrected"
    REJECTED = "rejected"
    APPLIED = "applied"
    SKIPPED = "skipped"
    WAITING = "waiting"
    FAILED = "failed"


class Reason(StrEnum):
    """Why. An unreadable document carries the reader's own code instead, such as `encrypted`."""

    QUEUED = "queued"
    NO_MODEL = "no_model"
    NO_CONTENT = "no_content"
    LOCKED = "locked"
    PAUSED = "paused"
    OUTAGE = "outage"
    RETRYING = "retrying"
    DECISION_HELD = "decision_held"

    GONE = "gone"
    NO_ACCESS = "no_access"
    CONFIDENTIAL = "confidential"
    OUT_OF_SCOPE = "out_of_scope"
    TYPED = "typed"
    NO_CANDIDATES = "no_candidates"
    UNSUPPORTED = "unsupported"

    FORBIDDEN = "forbidden"
    REFUSED = "refused"
    INTERNAL_ERROR = "internal_error"

    DRY_RUN = "dry_run"
    OLDER = "older"
    SPOT_CHECK = "spot_check"
    NOT_FILED = "not_filed"
    DECISION_REFUSED = "decision_refused"


EXPLANATIONS: dict[str, str] = {
    Reason.QUEUED: "Not looked at yet.",
    Reason.NO_MODEL: "No model is serving. Run `pigeonhole train`, or train in the console.",
    Reason.NO_CONTENT: "The file is empty. It is classified once it has content.",
    Reason.LOCKED: "Locked or checked out. It is written once it is free.",
    Reason.PAUSED: "An administrator has paused all writes.",
    Reason.OUTAGE: "Alfresco did not answer properly. It is tried again.",
    Reason.RETRYING: "The last attempt failed. It is tried again.",
    Reason.DECISION_HELD: "A reviewer's decision is about to be written.",
    Reason.GONE: "Deleted.",
    Reason.NO_ACCESS: "The service account may not read it.",
    Reason.CONFIDENTIAL: "Confidential.",
    Reason.OUT_OF_SCOPE: "Out of scope.",
    Reason.TYPED: "It already has a type.",
    Reason.NO_CANDIDATES: "No learned type is a subtype of its present type.",
    Reason.UNSUPPORTED: "Not a format that holds a document.",
    Reason.FORBIDDEN: "The service account may not change it. Grant the right, then retry.",
    Reason.REFUSED: "Alfresco refused the write.",
    Reason.INTERNAL_ERROR: "Pigeonhole failed on it three times. The log has the cause.",
    Reason.DRY_RUN: "Not written: this is a dry run.",
    Reason.OLDER: "Not written: it is older than Pigeonhole's first start. `backfill --write` writes it.",
    Reason.SPOT_CHECK: "Held back from automatic filing as a spot check.",
    Reason.NOT_FILED: "It could not be filed automatically.",
    Reason.DECISION_REFUSED: "Alfresco refused the reviewer's decision.",
}

IN_REVIEW = (Status.PROPOSED, Status.UNKNOWN, Status.UNREADABLE)
DECIDED = (Status.ACCEPTED, Status.CORRECTED, Status.REJECTED)
HIDDEN = (Reason.GONE, Reason.NO_ACCESS, Reason.CONFIDENTIAL)
"""The ledger keeps only the id of such a document."""


class Priority(IntEnum):
    UPLOAD = 0
    RECHECK = 1
    BACKFILL = 2


@dataclass(frozen=True, slots=True)
class Outcome:
    status: Status
    reason: str | None = None
    detail: str | None = None
    retry_in: float | None = None
    """Seconds until the next look. None waits for a hint."""


class Stop(Exception):
    """Ends the work on a document early, with its outcome."""

    def __init__(self, outcome: Outcome, modified_at: datetime | None = None) -> None:
        super().__init__(explain(outcome.reason, outcome.detail))
        self.outcome = outcome
        self.modified_at = modified_at
        """The `cm:modified` of a node that we must not keep."""


def explain(reason: str | None, detail: str | None) -> str:
    """The reason for an outcome, in words."""
    return " ".join(filter(None, [EXPLANATIONS.get(reason or ""), detail]))
