"""PDF, judged page by page."""

from typing import TYPE_CHECKING

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ..errors import Unreadable
from .content import Content, Context, Page

if TYPE_CHECKING:
    from PIL.Image import Image


def open_content(data: bytes, context: Context) -> Content:
    try:
        file = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable.encrypted() from error
        raise Unreadable.corrupt("PDF") from error
    context.check_pages(len(file))
    return Content("pdf", len(file), lambda: (PdfPage(file[index]) for index in range(len(file))))


class PdfPage(Page):
    has_picture = True

    def __init__(self, page: pdfium.PdfPage) -> None:
        super().__init__(page.get_textpage().get_text_range())
        self._page = page

    @property
    def needs_ocr(self) -> bool:
        return len(self.text) < 50

    @property
    def is_scan(self) -> bool:
        return self.needs_ocr

    def render(self, side: int, *, colour: bool) -> "Image":
        return self._page.render(side / max(self._page.get_size()), grayscale=not colour).to_pil()

    def for_ocr(self) -> "Image":
        return self.render(2200, colour=False)
