"""The state of the work, as the ledger has it."""

from collections import Counter
from typing import Any

from sqlalchemy import Connection, func, select

from . import metrics
from .fields import runs
from .ledger import now, queue, registry, state, trainings
from .ledger.tables import documents
from .outcomes import Reason, explain

_PUT_ASIDE = (Reason.NO_MODEL, Reason.LOCKED, Reason.PAUSED, Reason.OUTAGE)


def status(connection: Connection) -> dict[str, Any]:
    model, run = registry.serving(connection), trainings.latest(connection)
    counts = queue.outcome_counts(connection)
    outcomes = Counter[str]()
    for name, _, count in counts:
        outcomes[name] += count
    return {
        "model": model and {"version": model.version, "recipe": model.recipe, "trained_at": model.created_at},
        "paused": bool(state.get(connection, state.PAUSED)),
        "swept_until": state.get(connection, state.WATERMARK),
        "backlog": _backlog(connection),
        "outcomes": dict(outcomes.most_common()),
        "reasons": [
            {"status": name, "reason": reason, "documents": count, "explanation": explain(reason, None)}
            for name, reason, count in sorted(counts, key=lambda row: -row[2])
            if reason
        ],
        "training": run
        and {name: getattr(run, name) for name in ("state", "requested_at", "stage", "message")},
    }


def update_gauges(connection: Connection) -> None:
    for priority, backlog in _backlog(connection).items():
        metrics.BACKLOG.labels(priority).set(backlog["documents"])
        metrics.BACKLOG_AGE.labels(priority).set(backlog["age_seconds"])
    for reason in _PUT_ASIDE:
        count = connection.scalar(select(func.count()).where(documents.c.reason == reason))
        metrics.WAITING.labels(reason.value).set(count or 0)
    metrics.FIELD_TRAININGS_FAILED.set(runs.count_failed(connection))
    metrics.PAUSED.set(bool(state.get(connection, state.PAUSED)))
    run = trainings.latest(connection)
    metrics.show_only(metrics.TRAINING_STATE, run.state if run else "none")


def _backlog(connection: Connection) -> dict[str, dict[str, float]]:
    return {
        priority.name.lower(): {
            "documents": backlog.size,
            "age_seconds": round((now() - backlog.oldest).total_seconds(), 1) if backlog.oldest else 0,
        }
        for priority, backlog in queue.backlog(connection).items()
    }
