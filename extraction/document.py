"""A document as its caller sees it: evidence that is computed when first asked for."""

import itertools
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Self

from .errors import Unreadable
from .normalise import normalise
from .options import ReadingOptions
from .pool import Pool, Seat
from .process import Request, Task
from .reading import FIRST_CHARACTERS, Line, Reading, Step

if TYPE_CHECKING:
    from PIL.Image import Image

Source = Path | bytes | Callable[[], Path | bytes]

_keys = itertools.count()


class Document:
    """Made by `Reader.open` or `Document.from_text`. Anything that reads may raise `Unreadable`.

    Inside `with document:` it keeps its reading process between steps, so a thread must not read a second
    document meanwhile.
    """

    def __init__(
        self,
        pool: Pool | None,
        source: Source,
        cached: bytes | None = None,
        picture_source: bytes | None = None,
    ) -> None:
        self._pool = pool
        self._source = source
        self._picture_source = picture_source
        self._key = next(_keys)
        self._seat = Seat()
        self._lock = threading.Lock()
        self._failures: dict[Task, Unreadable] = {}
        self._reading = self._load(cached) if cached else None
        if self._reading and picture_source:
            self._reading.has_picture = True
        self.changed = False
        """Whether `dump()` holds more than `cached` did."""

    @classmethod
    def from_text(cls, text: str) -> "Document":
        document = cls(None, b"")
        text = normalise(text)
        document._reading = Reading("text", layers=[text[:FIRST_CHARACTERS]], whole=text)
        return document

    def __enter__(self) -> Self:
        self._seat.reserved = True
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.leave(self._seat)

    def text(self, up_to: Step = Step.ALL) -> str:
        """The normalised text of this step and the ones before it."""
        return self._read(Step.TEXT_LAYER if up_to == Step.PICTURE else Step(up_to)).text(up_to)

    def picture(self) -> "Image | None":
        """Page one in grey, 448 pixels high; None for a format that has no look of its own."""
        from PIL import Image

        reading = self._read(Step.PICTURE)
        if not reading.picture:
            return None
        size = reading.picture_width, len(reading.picture) // reading.picture_width
        return Image.frombytes("L", size, reading.picture)

    def preview(self) -> bytes | None:
        """Page one as a JPEG that a person can read."""
        return self._read("preview").preview or None

    def lines(self, up_to: Step = Step.PAGE) -> list[Line]:
        """The lines of the first page that needs OCR, in reading order."""
        if up_to < Step.TOP:
            return []
        pages = self._read(min(up_to, Step.PAGE)).ocr
        return pages[0].found(top_only=up_to == Step.TOP) if pages else []

    def has(self, step: Step) -> bool:
        """Whether asking for this step costs nothing more."""
        return self._reading is not None and self._reading.has(step)

    @property
    def format(self) -> str:
        return self._read(Step.TEXT_LAYER).format

    @property
    def page_count(self) -> int:
        return self._read(Step.TEXT_LAYER).page_count

    @property
    def is_scan(self) -> bool:
        """Whether page one is pixels, with or without a text layer."""
        return self._read(Step.TEXT_LAYER).is_scan

    @property
    def needs_ocr(self) -> bool:
        """Whether TOP, PAGE and MORE_PAGES can add to the text layer."""
        return bool(self._read(Step.TEXT_LAYER).scans)

    @property
    def omissions(self) -> list[str]:
        """What the whole text lacks, such as pages past the OCR budget or a locked attachment."""
        return self._read(Step.ALL).omissions

    def dump(self) -> bytes:
        """Everything computed so far, to be passed to `Reader.open` as `cached`."""
        return self._stamp + zlib.compress(self._reading.encode(), 1) if self._reading else b""

    @property
    def _stamp(self) -> bytes:
        return (self._pool.options if self._pool else ReadingOptions()).fingerprint.encode()

    def _load(self, cached: bytes) -> Reading | None:
        """A damaged or outdated cache entry is a miss."""
        stamp = self._stamp
        if not cached.startswith(stamp):
            return None
        try:
            return Reading.decode(zlib.decompress(cached[len(stamp) :]))
        except (zlib.error, ValueError, TypeError, KeyError):
            return None

    def _read(self, task: Task) -> Reading:
        with self._lock:
            known = self._reading
            if known and (known.preview or not known.has_picture if task == "preview" else known.has(task)):
                return known
            if failure := self._failures.get(task if known else Step.TEXT_LAYER):
                raise failure
            assert self._pool, "a document made from text has every step"
            if callable(self._source):
                self._source = self._source()
            source = self._source if isinstance(self._source, bytes) else Path(self._source).absolute()
            request = Request(self._key, task, known, source, self._picture_source)
            try:
                self._reading = self._pool.run(request, self._seat)
            except Unreadable as error:
                if not error.retryable:
                    self._failures[task if known else Step.TEXT_LAYER] = error
                raise
            self.changed = True
            return self._reading
