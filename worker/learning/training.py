"""One training run: gather, fit, compare, store, and promote if the model is no worse."""

import asyncio
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection

from ...connectors.alfresco import AlfrescoError
from ...extraction import Document, Reader
from ...models import DocumentClassifier, ModelFileError, TrainingError, dump_model, load_model
from ..errors import Problem
from ..ledger import Ledger, LedgerUnavailable, registry, trainings
from ..services import open_services
from ..settings import Settings
from .examples import Example, Gathered, Progress, gather, not_cached
from .promotion import Comparison, Labelled, compare, is_held_out

_SUSPECTS = 200
_SURE = 0.7


@contextmanager
def repository_examples(
    settings: Settings, query: str | None, progress: Progress
) -> Iterator[tuple[Gathered, list[Document]]]:
    """The examples and their documents, which need neither Alfresco nor OCR any more."""

    async def fetch() -> Gathered:
        async with open_services(settings) as services:
            return await gather(services, query or settings.training_query, progress)

    try:
        gathered = asyncio.run(fetch())
    except AlfrescoError as error:
        raise Problem(f"cannot gather examples ({error}); check Alfresco's search, and any query") from error
    if len({example.label for example in gathered.examples}) < 2:
        left_out = "".join(f", {count} left out as {why}" for why, count in gathered.left_out.items())
        raise Problem(
            f"training needs documents of at least two types, and found {len(gathered.examples)} usable"
            f"{left_out}; type some in Alfresco, or label them in the console"
        )
    with Reader(settings.reading, settings.processes) as reader:
        yield gathered, [reader.open(not_cached, cached=example.reading) for example in gathered.examples]


def train(
    settings: Settings,
    ledger: Ledger,
    run_id: int,
    progress: Progress = lambda *_: None,
    *,
    recipe: str | None = None,
    options: dict[str, Any] | None = None,
    query: str | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Carry out a run that `trainings.start` has handed over, and return the report."""
    try:
        with _reporting(ledger, run_id, progress) as report_progress:
            return _train(settings, ledger, run_id, report_progress, recipe, options or {}, query, seed)
    except BaseException as error:
        expected = isinstance(error, Problem | TrainingError)
        message = str(error) if expected else f"Training stopped with {type(error).__name__}."
        with suppress(LedgerUnavailable):
            ledger.write_blocking(trainings.end, run_id, message)
        if isinstance(error, TrainingError):
            raise Problem(message) from error
        raise


def _train(
    settings: Settings,
    ledger: Ledger,
    run_id: int,
    progress: Progress,
    recipe: str | None,
    options: dict[str, Any],
    query: str | None,
    seed: int,
) -> dict[str, Any]:
    serving = ledger.read_blocking(registry.serving)
    serving = serving and ledger.read_blocking(registry.get, serving.version)
    if recipe is None and serving:
        recipe, options = serving.recipe, serving.options | options
    recipe = recipe or settings.recipe
    site_options = {"pretrained": False} if recipe == "auto" and not settings.pretrained else {}
    model = DocumentClassifier(
        recipe, seed=seed, options=site_options | options, pretrained=settings.pretrained_folder
    )
    with repository_examples(settings, query, progress) as (gathered, documents):
        items = [
            Labelled(d, e.label, e.content_hash, e.is_checked)
            for d, e in zip(documents, gathered.examples, strict=True)
        ]
        learned = [item for item in items if not is_held_out(item.content_hash)]
        held_out = [item for item in items if is_held_out(item.content_hash)]
        model.fit(
            [item.document for item in learned],
            [item.label for item in learned],
            progress,
            unmeasured=[index for index, item in enumerate(learned) if not item.is_checked],
        )
        comparison, lost = None, []
        if serving:
            progress("Comparing", 0, 1)
            with suppress(ModelFileError):  # Any model is better than one that cannot be loaded.
                present = load_model(ledger.read_blocking(registry.file, serving.version))
                comparison = compare(model, present, set(serving.learned_hashes), learned, held_out)
                if serving.learned_hashes and not query:
                    lost = _lost_types(settings, gathered, present, model)
    is_same = bool(serving and serving.version == model.version)
    promoted = comparison is None or (comparison.no_worse and not lost) or is_same
    report = model.report_ | {
        "warnings": model.report_["warnings"] + gathered.warnings,
        "version": model.version,
        "promoted": promoted,
        "message": _verdict(model.version, promoted, comparison, lost),
        "comparison": comparison and asdict(comparison),
        "held_out": len(held_out),
        "left_out": dict(gathered.left_out),
    }
    examples = [example for example in gathered.examples if not is_held_out(example.content_hash)]
    row = {"version": model.version, "recipe": recipe, "options": options, "report": report}
    row |= {"suspects": _suspects(model, examples), "learned_hashes": [item.content_hash for item in learned]}
    ledger.write_blocking(
        _store, run_id, row | {"file": dump_model(model)}, serving.version if serving else None
    )
    return report


def _lost_types(
    settings: Settings, gathered: Gathered, present: DocumentClassifier, new: DocumentClassifier
) -> list[str]:
    """Types whose examples were not found, as while the index is rebuilt. No comparison shows that loss."""
    missing = sorted(set(map(str, present.classes_)) - set(map(str, new.classes_)))
    if settings.types:
        return [label for label in missing if label in settings.types]
    return [label for label in missing if label.casefold() not in gathered.passed_over]


def _verdict(version: str, promoted: bool, comparison: Comparison | None, lost: list[str]) -> str:
    if promoted:
        return f"Model {version} now serves" + (f": {comparison}." if comparison else ".")
    why = f"it found too few examples of {', '.join(lost)}" if lost else comparison
    return f"Model {version} is kept but does not serve: {why}. Promote it to overrule that."


def _store(connection: Connection, run_id: int, row: dict[str, Any], compared_with: str | None) -> None:
    report, serving = row["report"], registry.serving(connection)
    if serving and serving.version != compared_with:
        why = f"Model {row['version']} does not serve, since {serving.version} was promoted meanwhile."
        report.update(promoted=False, message=why)
    if not trainings.end(connection, run_id, report["message"], row["version"]):
        raise Problem("this run was silent for too long and was given up; train again")
    registry.add(connection, **row)
    if report["promoted"]:
        registry.promote(connection, row["version"], "training")


def _suspects(model: DocumentClassifier, examples: Sequence[Example]) -> list[dict[str, Any]]:
    """Examples that cross-validation confidently takes for another type, surest first."""
    found = []
    for index, probabilities in zip(model.held_out_.indices, model.held_out_.probabilities, strict=True):
        example, likeliest = examples[index], str(model.classes_[probabilities.argmax()])
        if likeliest != example.label and (confidence := float(probabilities.max())) >= _SURE:
            found.append(
                {
                    "node_id": example.node_id,
                    "label": example.label,
                    "proposed_type": likeliest,
                    "confidence": confidence,
                }
            )
    return sorted(found, key=lambda suspect: -suspect["confidence"])[:_SUSPECTS]


@contextmanager
def _reporting(ledger: Ledger, run_id: int, progress: Progress) -> Iterator[Progress]:
    """Keep the run's row alive and current from a thread, since one step of fitting can take minutes."""
    latest: dict[str, Any] = {}
    over = threading.Event()

    def beat() -> None:
        while not over.wait(0.5):
            with suppress(LedgerUnavailable):
                ledger.write_blocking(trainings.report, run_id, **latest)

    def report(stage: str, done: int, total: int) -> None:
        latest.update(stage=stage, done=done, total=total)
        progress(stage, done, total)

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield report
    finally:
        over.set()
        thread.join()
