"""A node's bytes, and the document that can be read from them."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TypeVar

from ..connectors.alfresco import Alfresco, Download, Node, TooLarge
from ..extraction import Document, Reader, Step
from . import metrics
from .ledger import Ledger, cache
from .scope import Scope
from .settings import Settings

T = TypeVar("T")

_IN_MEMORY = 8_000_000
_OFFICE_MIME_TYPES = ("application/vnd.", "application/msword", "application/rtf")


@dataclass(frozen=True, slots=True)
class Content:
    node: Node
    hash: str
    modified_at: datetime
    """The bytes are no older than this `cm:modified`."""
    source: Path | bytes


class Contents:
    def __init__(
        self, settings: Settings, ledger: Ledger, alfresco: Alfresco, reader: Reader, scope: Scope
    ) -> None:
        self._settings = settings
        self._ledger = ledger
        self._alfresco = alfresco
        self._scope = scope
        self._threads = ThreadPoolExecutor(reader.processes, "reading")
        self.reader = reader
        self.fingerprint = settings.reading.fingerprint + ("+pictures" if settings.office_pictures else "")

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def compute(self, work: Callable[[], T]) -> T:
        """Run blocking work on a document, no more at once than there are reading processes."""
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    @asynccontextmanager
    async def download(self, node: Node) -> AsyncIterator[Content]:
        """Only for a node that `Scope.look` has just passed."""
        limit = self._settings.limits.bytes
        if node.size > limit:
            raise TooLarge(f"the content is larger than the limit of {limit:,} bytes")
        with BytesIO() if node.size <= _IN_MEMORY else NamedTemporaryFile(prefix="pigeonhole-") as file:
            with metrics.STAGE_SECONDS.labels("download").time():
                got = await self._alfresco.download(node.id, file, limit=limit)
            file.flush()
            source = file.getvalue() if isinstance(file, BytesIO) else Path(file.name)
            yield Content(node, got.sha256, got.modified_at or node.modified_at, source)

    async def hash(self, node_id: str) -> Download:
        """Stream the present content through the hash, keeping none of it."""
        return await self._alfresco.download(node_id, None, limit=self._settings.limits.bytes)

    async def cached(self, content_hash: str) -> bytes | None:
        return await self._ledger.read(cache.get, content_hash, self.fingerprint)

    async def document(self, content: Content) -> Document:
        """A lazy document that starts from the cached reading. Valid while the download is."""
        cached, node, picture = await self.cached(content.hash), content.node, None
        if self._settings.office_pictures and node.mime_type.startswith(_OFFICE_MIME_TYPES):
            picture = await self._alfresco.rendition(node.id, "imgpreview")
        return self.reader.open(content.source, cached=cached, picture_source=picture)

    @asynccontextmanager
    async def open(self, node_id: str) -> AsyncIterator[tuple[Content, Document]]:
        """Look, download and open. Raises `Stop` for a node that is gone or confidential."""
        async with self.download(await self._scope.look(node_id)) as content:
            yield content, await self.document(content)

    def may_keep(self, document: Document) -> bool:
        """Whether the text is free of marker phrases, and so may be cached and learned from. Blocks."""
        if not self._settings.confidential_phrases:
            return True
        # OCR of every further page is too costly just for this, and what is not read is not kept.
        step = Step.MORE_PAGES if document.needs_ocr and not document.has(Step.ALL) else Step.ALL
        return not self._scope.has_marker_phrase(document.text(step))
