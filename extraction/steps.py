"""Take a document's steps, inside a reading process."""

import io
from collections.abc import Callable
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import Unreadable
from .formats import open_content
from .formats.content import Content, Context, Page
from .normalise import normalise
from .options import MEGABYTE, ReadingOptions
from .process import Task
from .reading import FIRST_CHARACTERS, FIRST_PAGES, Reading, Step, is_legible, join, text_of

if TYPE_CHECKING:
    from PIL.Image import Image

    from .ocr import Scan

PICTURE_HEIGHT = 448
PREVIEW_SIDE = 1400
# Photographs and charts yield stray letters, which must not litter a page of clean text.
_FIGURE_CONFIDENCE = 0.88


class OpenDocument:
    def __init__(self, source: Path | bytes, picture_source: bytes | None, options: ReadingOptions) -> None:
        data = _load(source, options.limits.bytes)
        self.size = len(data)
        self._options = options
        self._picture_source = picture_source
        self._context = Context(options)
        self._content: Content = open_content(data, self._context)
        self._pages = self._content.pages
        self._first = list(islice(self._pages, FIRST_PAGES))
        self._scan: tuple[Page, Scan] | None = None
        if not self._first:
            raise Unreadable("empty", "The file has no pages.")

    def advance(self, task: Task, known: Reading | None, report_progress: Callable[[], None]) -> Reading:
        reading = known or self._read_text_layer()
        if task == "preview":
            self._draw_preview(reading)
        elif task == Step.PICTURE:
            self._draw_picture(reading)
        elif task >= Step.TOP:
            for position in range(len(reading.scans) if task >= Step.MORE_PAGES else len(reading.scans[:1])):
                self._continue_ocr(reading, position, top_only=task == Step.TOP)
                report_progress()
            if task == Step.ALL and reading.whole is None:
                self._read_whole(reading, report_progress)
        return reading

    def _read_text_layer(self) -> Reading:
        first = self._first[0]
        scans = [index for index, page in enumerate(self._first) if page.needs_ocr]
        return Reading(
            self._content.format,
            self._content.page_count,
            first.is_scan,
            # Twice the length, since normalising shortens text.
            layers=[normalise(page.text[: 2 * FIRST_CHARACTERS])[:FIRST_CHARACTERS] for page in self._first],
            scans=scans[: self._options.limits.ocr_pages],
            has_picture=first.has_picture or bool(self._picture_source),
        )

    def _continue_ocr(self, reading: Reading, position: int, *, top_only: bool) -> None:
        started = reading.ocr[position] if position < len(reading.ocr) else None
        if not (started and started.finished):
            scan = self._prepare(self._first[reading.scans[position]])
            reading.ocr[position : position + 1] = [scan.read(started, top_only=top_only)]

    def _prepare(self, page: Page) -> "Scan":
        from .ocr import open_scan

        if not self._scan or self._scan[0] is not page:
            self._scan = page, open_scan(page.for_ocr(), self._options)
        return self._scan[1]

    def _read_whole(self, reading: Reading, report_progress: Callable[[], None]) -> None:
        limits = self._options.limits
        started = dict(zip(reading.scans, reading.ocr, strict=True))
        texts: list[str] = []
        # Figures have their own budget, so that they cannot crowd out a scan further on.
        length = scans = figures = 0
        for index, page in enumerate(chain(self._first, self._pages)):
            self._context.check_pages(index + 1)
            parts = [normalise(page.text[: limits.characters + 1])]
            if page.needs_ocr and (scans := scans + 1) <= limits.ocr_pages:
                progress = started.get(index) or self._prepare(page).read(None, top_only=False)
                lines = (
                    progress.found()
                    if is_legible(progress.found())
                    else self._prepare(page).second_opinion(progress)
                )
                parts.insert(0, text_of(lines))
                report_progress()
            elif not page.needs_ocr and page.has_figures() and (figures := figures + 1) <= limits.ocr_pages:
                lines = self._prepare(page).read(None, top_only=False).found()
                parts.append(text_of([line for line in lines if line.confidence > _FIGURE_CONFIDENCE]))
                report_progress()
            texts.append(join(parts))
            length += len(texts[-1]) + 2
            if max(length - 2, len(page.text)) > limits.characters:
                self._context.omit(f"Text past the limit of {limits.characters:,} characters was left out.")
                break
        for count, kind in ((scans, "scanned pages"), (figures, "pages with figures")):
            if count > limits.ocr_pages:
                self._context.omit(f"Only the first {limits.ocr_pages:,} of {count:,} {kind} were OCRed.")
        reading.whole = join(texts)[: limits.characters]
        reading.omissions = self._context.omissions

    def _page_one(self, side: int, *, colour: bool) -> "Image | None":
        page = self._first[0]
        if page.has_picture:
            return page.render(side, colour=colour)
        if self._picture_source:
            # A rendition only adds to the document, so a bad one must not make it unreadable.
            with Context(self._options).optional("The rendition") as context:
                page = next(open_content(self._picture_source, context).pages)
                return page.render(side, colour=colour) if page.has_picture else None
        return None

    def _draw_picture(self, reading: Reading) -> None:
        from PIL.Image import Resampling

        page = self._page_one(PICTURE_HEIGHT * 2, colour=False)
        reading.has_picture = page is not None
        if page:
            width = min(max(round(page.width * PICTURE_HEIGHT / page.height), 32), 2 * PICTURE_HEIGHT)
            reading.picture_width = width
            reading.picture = page.resize(
                (width, PICTURE_HEIGHT), Resampling.BILINEAR, reducing_gap=2
            ).tobytes()

    def _draw_preview(self, reading: Reading) -> None:
        page = self._page_one(PREVIEW_SIDE, colour=True)
        reading.has_picture = page is not None
        if page:
            page = page.copy()
            page.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
            page.info.clear()
            page.save(jpeg := io.BytesIO(), "JPEG", quality=65, optimize=True)
            reading.preview = jpeg.getvalue()


def _load(source: Path | bytes, limit: int) -> bytes:
    try:
        size = source.stat().st_size if isinstance(source, Path) else len(source)
        if size > limit:
            raise Unreadable("too_large", f"The file is larger than the limit of {limit / MEGABYTE:,g} MB.")
        if size == 0:
            raise Unreadable("empty", "The file is empty.")
        return source.read_bytes() if isinstance(source, Path) else source
    except OSError as error:
        raise Unreadable("inaccessible", f"The file cannot be opened: {error.strerror}.") from error
