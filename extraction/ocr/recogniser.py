"""Lines of a page to text, in all the chosen languages."""

import re
import struct
from functools import cache, cached_property

import numpy as np

from ..languages import check_installation
from ..normalise import normalise
from ..options import ReadingOptions
from .crop import crop
from .layout import Strip
from .network import Network
from .tesseract import Tesseract
from .traineddata import UnusualModel

_BEYOND_DOUBT = 0.99
_UNSPACED = "[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"
_STRAY_SPACE = re.compile(f"(?<={_UNSPACED}) (?={_UNSPACED})")


class Recogniser:
    def __init__(self, options: ReadingOptions) -> None:
        self._options = options
        self._folder = check_installation(options)
        self._engines: list[Network | Tesseract] = self._networks() or [self.tesseract]

    @cached_property
    def tesseract(self) -> Tesseract:
        return Tesseract(self._folder, self._options)

    def read(self, page: np.ndarray, strips: list[Strip]) -> list[tuple[str, float]]:
        """The surest reading of each line."""
        results = [("", 0.0)] * len(strips)
        for engine in self._ranked(page, strips):
            doubtful = [index for index, (_, confidence) in enumerate(results) if confidence < _BEYOND_DOUBT]
            readings = engine.read([crop(page, strips[index], engine.height) for index in doubtful])
            for index, (text, confidence) in zip(doubtful, readings, strict=True):
                if engine.is_ideographic and text.isascii() and len(self._engines) > 1:
                    confidence *= 0.96  # It reads Latin letters surely, but loses the spaces between words.
                if confidence > results[index][1]:
                    results[index] = tidy(text), confidence
        return results

    def _ranked(self, page: np.ndarray, strips: list[Strip]) -> list[Network | Tesseract]:
        """The page's own language goes first: another could read it with confidence and without accents."""
        if len(self._engines) == 1:
            return self._engines
        sample = sorted(strips, key=lambda strip: -strip.glyphs)[:4]

        def doubt(engine: Network | Tesseract) -> float:
            readings = engine.read([crop(page, strip, engine.height) for strip in sample])
            return -sum(confidence for _, confidence in readings)

        return sorted(self._engines, key=doubt)

    def _networks(self) -> list[Network | Tesseract]:
        if self._options.engine == "pytesseract":
            return []
        try:
            return [Network(self._folder / f"{name}.traineddata") for name in self._options.languages]
        except (UnusualModel, ValueError, struct.error):
            return []  # Tesseract runs what we cannot, and reports a damaged file.


@cache
def recogniser_for(options: ReadingOptions) -> Recogniser:
    return Recogniser(options)


def tidy(text: str) -> str:
    return _STRAY_SPACE.sub("", normalise(text))
