"""The field models that this replica has loaded, kept in step with the ledger."""

import asyncio

import structlog

from ...models.errors import ModelFileError
from ...models.fields import FieldModel
from ..ledger import Ledger
from . import versions

log = structlog.get_logger()


class FieldModels:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._loaded: dict[str, tuple[str, FieldModel | None]] = {}
        self._loading = asyncio.Lock()

    async def of(self, label: str) -> FieldModel | None:
        """The type's serving model. None if there is none, or it cannot be loaded."""
        version = await self._ledger.read(versions.serving, label)
        if version is None:
            return None
        async with self._loading:
            if label not in self._loaded or self._loaded[label][0] != version:
                self._loaded[label] = version, await self._load(label, version)
            return self._loaded[label][1]

    async def _load(self, label: str, version: str) -> FieldModel | None:
        file = await self._ledger.read(versions.file, label, version)
        try:
            return await asyncio.to_thread(FieldModel.load, file)
        except ModelFileError as error:
            log.error("field model cannot be loaded", type=label, version=version, cause=str(error))
            return None
