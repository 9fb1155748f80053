"""What every format is turned into: a run of pages that hold text, pixels or both."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from ..errors import OcrUnavailable, Unreadable
from ..options import MEGABYTE, ReadingOptions

if TYPE_CHECKING:
    from PIL.Image import Image

# A page is never OCRed at more pixels than this: A4 at 600 dpi, or A0 at 150.
OCR_PIXELS = 36_000_000


class Page:
    """A page of digital text. Formats with pixels extend it."""

    has_picture = False

    def __init__(self, text: str = "", *, needs_ocr: bool = False, is_scan: bool = False) -> None:
        self.text = text
        """What can be had without OCR."""
        self.needs_ocr = needs_ocr
        """Whether the page's main content is missing from `text`."""
        self.is_scan = is_scan

    def has_figures(self) -> bool:
        """Whether OCR could add a little, such as the words in a logo or a chart."""
        return False

    def render(self, side: int, *, colour: bool) -> "Image":
        """The page as people see it, with a longer side of about `side` pixels or more."""
        raise NotImplementedError

    def for_ocr(self) -> "Image":
        """In grey, what `text` does not already hold."""
        raise NotImplementedError


class Content(NamedTuple):
    format: str
    page_count: int
    pages: Iterator[Page]


@dataclass(frozen=True)
class Context:
    """The limits, and what has been left out, shared by a file and the files inside it."""

    options: ReadingOptions
    depth: int = 0
    omissions: list[str] = field(default_factory=list)

    def omit(self, sentence: str) -> None:
        if sentence not in self.omissions:
            self.omissions.append(sentence)

    @contextmanager
    def optional(self, part: str) -> Iterator["Context"]:
        """Read an inner file, whose failure is noted and does not fail the outer one."""
        if self.depth >= self.options.limits.nesting:
            raise self.too_deep()
        try:
            yield replace(self, depth=self.depth + 1)
        except (MemoryError, ImportError, OcrUnavailable):
            raise
        except Unreadable as error:
            if error.reason == "too_deeply_nested":
                raise
            self.omit(f"{part} was not read. {error}")
        except Exception:  # Decoders raise anything at all for a damaged file.
            self.omit(f"{part} was not read. It is damaged or incomplete.")

    def too_deep(self) -> Unreadable:
        limit = self.options.limits.nesting
        return Unreadable("too_deeply_nested", f"Attachments are nested past the limit of {limit} levels.")

    def check_pixels(self, count: int) -> None:
        if count > (limit := self.options.limits.pixels):
            raise Unreadable("too_many_pixels", f"A picture has more pixels than the limit of {limit:,}.")

    def check_pages(self, count: int) -> None:
        if count > (limit := self.options.limits.pages):
            raise Unreadable("too_many_pages", f"The file has more pages than the limit of {limit:,}.")

    def check_unpacked(self, size: int) -> None:
        if size > (limit := self.options.limits.unpacked_bytes):
            message = f"The file unpacks to more than the limit of {limit / MEGABYTE:,g} MB."
            raise Unreadable("too_large_unpacked", message)
