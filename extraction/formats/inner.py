"""Attachments and pasted pictures: further pages, whose failure does not fail the file around them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from . import open_content
from .content import Context, Page

if TYPE_CHECKING:
    from PIL.Image import Image


def attached_pages(data: bytes, context: Context) -> Iterator[Page]:
    with context.optional("An attachment") as inner:
        for page in open_content(data, inner).pages:
            yield InnerPage(page, context, "An attachment", needs_ocr=page.needs_ocr)


def pasted_pages(data: bytes, context: Context, surrounding_text: str) -> Iterator[Page]:
    """A picture is a scan if it is as large as one or has little text around it, else just a figure."""
    from .pictures import PicturePage, open_content

    # Drawings such as EMF and SVG are common, and are not worth a remark.
    with Context(context.options).optional("A picture"):
        page = next(open_content(data, context).pages)
        assert isinstance(page, PicturePage)
        width, height = page.size
        if min(width, height) >= 24 and max(width, height) >= 100:
            alone = len(surrounding_text.strip()) < 300 and width * height > 60_000
            yield InnerPage(page, context, "A picture", needs_ocr=alone or width * height > 1_500_000)


class InnerPage(Page):
    def __init__(self, page: Page, context: Context, name: str, *, needs_ocr: bool) -> None:
        super().__init__(page.text, needs_ocr=needs_ocr, is_scan=page.is_scan)
        self.has_picture = page.has_picture
        self._page = page
        self._context = context
        self._name = name

    def has_figures(self) -> bool:
        return self._page.needs_ocr or self._page.has_figures()

    def render(self, side: int, *, colour: bool) -> "Image":
        return self._page.render(side, colour=colour)

    def for_ocr(self) -> "Image":
        from PIL import Image

        with self._context.optional(self._name):
            return self._page.for_ocr()
        return Image.new("L", (8, 8), "white")
