"""One training run of a type's fields: gather, fit, compare, store, and promote if no worse."""

import asyncio
import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import structlog
from sqlalchemy import Connection, select

from ...connectors.alfresco import AlfrescoError
from ...models.errors import TrainingError
from ...models.fields import Annotated, FieldModel, evaluate_unseen
from ...models.fields.process import train_in_child
from ..errors import Problem
from ..learning.examples import Progress, search_newest
from ..ledger import LedgerUnavailable
from ..ledger.tables import AnyRow, decisions
from ..outcomes import Stop
from ..services import Services
from ..sweep import DOCUMENTS
from . import annotations, definitions, evidence, runs, versions
from .definitions import Definition
from .reading import Unusable, imported, read
from .serving import FieldModels

log = structlog.get_logger()

MOST_EXAMPLES = 500
_SCHEDULE_SECONDS = 60


class FieldTrainer:
    def __init__(self, services: Services, models: FieldModels) -> None:
        self._services = services
        self._models = models
        self._next_schedule = 0.0

    async def run_if_due(self) -> None:
        ledger = self._services.ledger
        if time.monotonic() >= self._next_schedule:
            await ledger.write(runs.request_due, self._services.settings)
            self._next_schedule = time.monotonic() + _SCHEDULE_SECONDS
        if not await ledger.read(runs.has_work) or not (run := await ledger.write(runs.start)):
            return
        position: dict[str, Any] = {}
        job = asyncio.create_task(
            self._train(run, lambda stage, done, total: position.update(stage=stage, done=done, total=total))
        )
        try:
            while not (await asyncio.wait([job], timeout=0.5))[0]:
                with suppress(LedgerUnavailable):
                    await ledger.write(runs.report, run, **position)
            job.result()
        except asyncio.CancelledError:
            job.cancel()
            await asyncio.wait([job])
            with suppress(LedgerUnavailable):
                await ledger.write(runs.report, run, state="queued")
            raise
        except Exception as error:
            expected = isinstance(error, Problem | TrainingError | AlfrescoError)
            log.error("field training failed", type=run.label, exc_info=not expected)
            message = str(error) if expected else f"Training stopped with {type(error).__name__}."
            await ledger.write(runs.report, run, state="failed", message=message)

    async def _train(self, run: AnyRow, progress: Progress) -> None:
        settings, ledger = self._services.settings, self._services.ledger
        fields = await ledger.read(definitions.get, run.label)
        examples = await gather(self._services, run.label, fields, progress)
        kinds = {field.name: field.kind for field in fields}
        file = await train_in_child(examples, kinds, settings.locale, progress)
        report = (await asyncio.to_thread(FieldModel.load, file)).report
        if present := await self._models.of(run.label):
            progress("Comparing", 0, 1)
            scores = await asyncio.to_thread(evaluate_unseen, present, examples)
            report["present"] = {name: scores[name] for name in ("exact_match", "right", "spurious")}
        await ledger.write(_store, run, report, file, settings.models_kept)


async def gather(
    services: Services, label: str, fields: Sequence[Definition], progress: Progress
) -> list[Annotated]:
    """Annotations first, then reviewed documents, then the newest whose properties hold values."""
    ledger, labels, names = services.ledger, services.labels, {field.name for field in fields}
    saved = await ledger.read(annotations.newest, label, MOST_EXAMPLES)
    examples = []
    for key in (row.key for row in saved if not row.node_id):
        if example := await imported(services, label, key):
            examples.append(example.only(names))

    node_ids = [row.node_id for row in saved if row.node_id] + await ledger.read(_reviewed, label)
    told = set(node_ids)
    if any(field.property for field in fields):
        query = f"{DOCUMENTS} AND {labels.query(label)}"
        by_people, newest = await search_newest(services, query, 2 * MOST_EXAMPLES)
        node_ids += by_people + newest
    node_ids = list(dict.fromkeys(node_ids))
    # One at a time, so that uploads keep the other reading processes.
    for done, node_id in enumerate(node_ids):
        if len(examples) >= MOST_EXAMPLES:
            break
        progress("Reading examples", done, len(node_ids))
        if node_id not in told and not await _has_values(services, node_id, fields):
            continue
        with suppress(Unusable):
            reading = await read(services, node_id)
            present = labels.label_of(reading.node)
            fits = present is None or label in labels.lineage(present) or present in labels.lineage(label)
            if fits and (known := await evidence.known_values(services, label, fields, reading)):
                examples.append(evidence.as_example(reading, known))
    return sorted(
        (example for example in examples if example.values), key=lambda item: (item.digest, item.name)
    )


async def _has_values(services: Services, node_id: str, fields: Sequence[Definition]) -> bool:
    """Asked before a download, which may mean OCR of every page."""
    with suppress(Stop):
        node = await services.scope.look(node_id)
        return any(field.present_value(node) is not None for field in fields)
    return False


def _reviewed(connection: Connection, label: str) -> list[str]:
    made = decisions.c
    query = select(made.node_id).where(
        made.label == label, made.written, ~made.bulk, made.field_values.is_not(None)
    )
    return list(connection.scalars(query.order_by(made.decided_at.desc()).limit(MOST_EXAMPLES)))


def _store(connection: Connection, run: AnyRow, report: dict[str, Any], file: bytes, kept: int) -> None:
    version, present = hashlib.sha256(file).hexdigest()[:12], report.get("present")
    no_worse = not present or report["right"] - report["spurious"] >= present["right"] - present["spurious"]
    if version == versions.serving(connection, run.label):
        message = f"Nothing has changed since {version} was trained."
    elif no_worse:
        message = f"{version} now serves."
    else:
        message = f"{version} was not promoted: the present model does better on held-out documents."
    if runs.report(connection, run, state="succeeded", message=message):
        versions.add(connection, run.label, version, report, file)
        if no_worse:
            versions.promote(connection, run.label, version, run.requested_by)
        versions.prune(connection, run.label, kept)
