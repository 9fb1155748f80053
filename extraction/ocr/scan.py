"""One page of pixels: put it upright, then read its top, then the rest."""

import math
from itertools import compress

import cv2
import numpy as np
from PIL import Image

from ..options import ReadingOptions
from ..reading import Line, Progress, is_legible
from .glyphs import Glyphs
from .layout import Strip, find_strips
from .order import in_reading_order
from .recogniser import recogniser_for, tidy

cv2.setNumThreads(0)

_TOP_SHARE = 1 / 3
_FEWEST_TOP_LINES = 8
# Lines are cut out along a slope up to this one. Past it, the page is rotated.
_STEEPEST = 0.04
_WHITE = 235


class Scan:
    def __init__(self, page: Image.Image, options: ReadingOptions) -> None:
        self._original = self._page = np.asarray(page)
        self._angle = 0.0
        self._recogniser = recogniser_for(options)

    def read(self, started: Progress | None, *, top_only: bool) -> Progress:
        self._turn(started.angle if started else 0)
        progress = started or self._read_top()
        if not progress.finished and not (top_only and progress.pending):
            rest = self._recognise([Strip(*values) for values in progress.pending])
            progress.lines, progress.pending = in_reading_order(progress.top + _credible(rest)), []
        return progress

    def second_opinion(self, progress: Progress) -> list[Line]:
        """Improve on a poor reading with two slower ones, taking the best of each part of the page."""
        self._turn(progress.angle)
        if np.ptp(self._page) < 20:
            return []
        lines = _best_of(progress.found(), _credible(self._ask_tesseract()))
        if np.mean(self._page[::4, ::4] > _WHITE) < 0.25:
            # White lettering over a photograph.
            lettering = np.where(self._page > _WHITE, 0, 255).astype(np.uint8)
            found = self._recognise(find_strips(Glyphs(lettering)), lettering)
            lines = _best_of(lines, [line for line in _credible(found) if line.confidence > 0.9])
        return in_reading_order(lines)

    def _ask_tesseract(self) -> list[Line]:
        side = max(self._page.shape)
        scale = min(max(1800 / side, 1), 3, 5000 / side)
        size = [max(round(length * scale), 1) for length in self._page.shape[::-1]]
        page = cv2.resize(self._page, size, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA)
        return [line._replace(text=tidy(line.text)) for line in self._recogniser.tesseract.read_page(page)]

    def _read_top(self) -> Progress:
        top, rest = self._read_upright()
        pending = [[round(value, 4) for value in strip] for strip in rest]
        return Progress(self._angle, in_reading_order(_credible(top)), pending)

    def _read_upright(self, *, straightened: bool = False) -> tuple[list[Line], list[Strip]]:
        glyphs = Glyphs(self._page)
        strips = find_strips(glyphs)
        top, rest = self._split_and_read(strips)
        if turns := 0 if is_legible(top) else self._best_turns(glyphs, strips):
            self._turn(self._angle + 90 * turns)
            strips = find_strips(glyphs, turns)
        if strips and abs(strips[0].slope) > _STEEPEST and not straightened:
            # Skew can hide which way is up, so we start again on the level page.
            self._turn(self._angle + math.degrees(math.atan(strips[0].slope)))
            return self._read_upright(straightened=True)
        return self._split_and_read(strips) if turns else (top, rest)

    def _split_and_read(self, strips: list[Strip]) -> tuple[list[Line], list[Strip]]:
        """The lines of the top third, or of more if that is nearly empty, and the strips below."""
        worded = sorted(strip.bottom for strip in strips if strip.glyphs >= 5)
        edge = max([len(self._page) * _TOP_SHARE, *worded[:_FEWEST_TOP_LINES]])
        top = self._recognise([strip for strip in strips if strip.top < edge])
        return top, [strip for strip in strips if strip.top >= edge]

    def _best_turns(self, glyphs: Glyphs, upright: list[Strip]) -> int:
        """Try a few words each way up. Only a page whose top did not read well comes here."""
        candidates = {0: upright, 1: find_strips(glyphs, 1)}
        across, down = (sum(s.glyphs for s in candidates[turns] if s.glyphs >= 6) for turns in (0, 1))
        if down > across / 2:
            candidates[3] = find_strips(glyphs, 3)
        else:
            del candidates[1]
        if across > down / 2:
            candidates[2] = find_strips(glyphs, 2)
        scores, angle = {}, self._angle
        for turns, strips in candidates.items():
            self._turn(angle + 90 * turns)
            sample = sorted(strips, key=lambda strip: -strip.glyphs)[:5]
            scores[turns] = _worth(self._recognise([_beginning(strip) for strip in sample]))
        self._turn(angle)
        best = max(scores, key=lambda turns: scores[turns])
        return best if scores[best] > 1.5 * scores[0] + 5 else 0

    def _turn(self, angle: float) -> None:
        if angle != self._angle:
            page = Image.fromarray(self._original)
            paper = int(np.median(self._original[::8, ::8]))
            self._page = np.asarray(
                page.rotate(angle, Image.Resampling.BILINEAR, expand=True, fillcolor=paper)
            )
            self._angle = angle

    def _recognise(self, strips: list[Strip], view: np.ndarray | None = None) -> list[Line]:
        height, width = self._page.shape
        readings = self._recogniser.read(self._page if view is None else view, strips)
        lines = []
        for strip, (text, confidence) in zip(strips, readings, strict=True):
            drop = strip.slope * width / 2
            box = (
                strip.left / width,
                (strip.top + drop) / height,
                strip.right / width,
                (strip.bottom + drop) / height,
            )
            lines.append(Line(text, *(round(min(max(value, 0), 1), 4) for value in (confidence, *box))))
        return lines


class PlainScan(Scan):
    """Tesseract reads the whole page at once, with its own layout analysis. We only put the page upright."""

    def second_opinion(self, progress: Progress) -> list[Line]:
        return progress.found()

    def _read_top(self) -> Progress:
        lines, _ = self._read_upright()
        return Progress(self._angle, [line for line in lines if line.top < _TOP_SHARE], lines=lines)

    def _split_and_read(self, strips: list[Strip]) -> tuple[list[Line], list[Strip]]:
        return self._ask_tesseract(), []


def open_scan(page: Image.Image, options: ReadingOptions) -> Scan:
    return (Scan if options.engine == "fast" else PlainScan)(page, options)


def _beginning(strip: Strip) -> Strip:
    right = min(strip.right, strip.left + 16 * (strip.bottom - strip.top))
    rise = strip.tilt * (strip.right - right) / 2
    return strip._replace(right=right, top=strip.top - rise, bottom=strip.bottom - rise)


def _credible(lines: list[Line]) -> list[Line]:
    """Specks and textures read as a few doubtful characters. A lone digit in a row of text is kept."""
    needed = (2, 0.92, 0.85, 0.78, 0.68, 0.6)
    sure = [line.confidence >= needed[min(sum(map(str.isalnum, line.text)), 5)] for line in lines]
    rows = np.array([(line.top, line.bottom) for line in compress(lines, sure)]).reshape(-1, 2)

    def is_cell(line: Line) -> bool:
        offsets = np.abs(rows - (line.top, line.bottom)).max(axis=1)
        return bool((offsets < 0.25 * (line.bottom - line.top)).any())

    return [
        line
        for line, is_sure in zip(lines, sure, strict=True)
        if is_sure or (line.text.isdigit() and line.confidence > 0.5 and is_cell(line))
    ]


def _best_of(lines: list[Line], rivals: list[Line]) -> list[Line]:
    for rival in rivals:
        same = [
            line
            for line in lines
            if line.level_with(rival) and line.left < rival.right and rival.left < line.right
        ]
        if _worth([rival]) > _worth(same) and rival.confidence > 0.8:
            lines = [*(line for line in lines if line not in same), rival]
    return lines


def _worth(lines: list[Line]) -> float:
    """About how many characters were read for sure. Digits count less, as many look alike upside down."""
    return sum(
        (sum(map(str.isalpha, line.text)) + 0.4 * sum(map(str.isdigit, line.text))) * line.confidence**12
        for line in lines
        if len(line.text) >= 3
    )
