"""Pixels to lines of text."""

from functools import cache

import tesserocr
from PIL import Image

from ..languages import check_installation
from ..normalise import normalise
from ..options import ReadingOptions
from ..reading import Line, Progress


@cache
def _api(options: ReadingOptions) -> tesserocr.PyTessBaseAPI:
    return tesserocr.PyTessBaseAPI(str(check_installation(options)), "+".join(options.languages))


class Scan:
    def __init__(self, page: Image.Image, options: ReadingOptions) -> None:
        self._page = page.resize((round(page.width * 1800 / page.height), 1800))
        self._api = _api(options)

    def read(self, started: Progress | None, *, top_only: bool) -> Progress:
        self._api.SetImage(self._page)
        self._api.Recognize()
        level, (w, h), progress = tesserocr.RIL.TEXTLINE, self._page.size, Progress()
        for line in tesserocr.iterate_level(self._api.GetIterator(), level):
            if not line.Empty(level):
                a, b, c, d = line.BoundingBox(level)
                if b < h / 3:
                    progress.top.append(len(progress.lines))
                text = normalise(line.GetUTF8Text(level))
                progress.lines.append(Line(text, line.Confidence(level) / 100, a / w, b / h, c / w, d / h))
        return progress
