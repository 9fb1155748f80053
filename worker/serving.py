"""The model that this replica has loaded, kept in step with the ledger."""

import asyncio

import structlog

from ..models import DocumentClassifier, ModelFileError, load_model
from . import metrics
from .ledger import Ledger, registry

log = structlog.get_logger()


class Serving:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._version: str | None = None
        self._loading = asyncio.Lock()
        self.model: DocumentClassifier | None = None
        self.error: str | None = None
        """Why the promoted model cannot be loaded. Documents wait meanwhile."""

    @property
    def labels(self) -> list[str]:
        return [str(label) for label in self.model.classes_] if self.model else []

    async def refresh(self) -> None:
        async with self._loading:
            row = await self._ledger.read(registry.serving)
            if row is None or row.version == self._version:
                return
            file = await self._ledger.read(registry.file, row.version)
            try:
                self.model, self.error = await asyncio.to_thread(load_model, file), None
            except ModelFileError as error:
                self.model, self.error = None, f"Model {row.version} cannot be loaded: {error}"
                metrics.MODEL.clear()
                metrics.MODEL_CREATED.set(0)
                log.error("model cannot be loaded", version=row.version, cause=str(error))
            else:
                metrics.show_only(metrics.MODEL, row.version, row.recipe)
                metrics.MODEL_CREATED.set(row.created_at.timestamp())
                log.info("model loaded", version=row.version)
            self._version = row.version
