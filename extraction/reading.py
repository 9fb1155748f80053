"""What is known of a document so far: the value that reading processes extend and caches keep."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

# Every step before ALL stays within this many pages and characters.
FIRST_PAGES = 3
FIRST_CHARACTERS = 50_000


class Step(IntEnum):
    """A document's evidence, cheapest first."""

    TEXT_LAYER = 0
    PICTURE = 1
    TOP = 2
    PAGE = 3
    MORE_PAGES = 4
    ALL = 5


class Line(NamedTuple):
    """A recognised line. Its box is in fractions of the upright page; confidence runs from 0 to 1."""

    text: str
    confidence: float
    left: float
    top: float
    right: float
    bottom: float

    def level_with(self, other: "Line") -> bool:
        shared = min(self.bottom, other.bottom) - max(self.top, other.top)
        return shared > min(self.bottom - self.top, other.bottom - other.top) / 2


@dataclass
class Progress:
    """How far OCR has come on one page: enough for another process to carry on."""

    angle: float = 0
    """Degrees anticlockwise that put the page upright."""
    top: list[Line] = field(default_factory=list)
    pending: list[list[float]] = field(default_factory=list)
    """Where the lines below the top are."""
    lines: list[Line] | None = None
    """All of them, once the page is finished."""

    @property
    def finished(self) -> bool:
        return self.lines is not None

    def found(self, *, top_only: bool = False) -> list[Line]:
        return self.top if top_only else self.lines or []

    def text(self, *, top_only: bool = False) -> str:
        return text_of(self.found(top_only=top_only))


def is_legible(lines: list[Line]) -> bool:
    """Whether OCR found some text and is sure of it."""
    worded = [line for line in lines if len(line.text) >= 5]
    length = sum(len(line.text) for line in worded)
    return length >= 20 and sum(len(line.text) * line.confidence for line in worded) >= 0.93 * length


def text_of(lines: list[Line]) -> str:
    """Lines that stand side by side, such as a label and its value, share a row."""
    parts = [line.text for line in lines[:1]]
    for before, line in pairwise(lines):
        parts += " " if line.left > before.left and line.level_with(before) else "\n", line.text
    return "".join(parts)


@dataclass
class Reading:
    format: str
    page_count: int = 1
    is_scan: bool = False
    layers: list[str] = field(default_factory=list)
    """The digital text of each of the first pages."""
    scans: list[int] = field(default_factory=list)
    """Which of the first pages need OCR."""
    ocr: list[Progress] = field(default_factory=list)
    """One for each of `scans` that has been started."""
    whole: str | None = None
    omissions: list[str] = field(default_factory=list)
    """Sentences that say what `whole` lacks."""
    has_picture: bool = False
    picture_width: int = 0
    picture: bytes = b""
    preview: bytes = b""

    def has(self, step: Step) -> bool:
        """Whether the step's result is here, or there is nothing for it to do."""
        match step:
            case Step.TEXT_LAYER:
                return True
            case Step.PICTURE:
                return bool(self.picture) or not self.has_picture
            case Step.TOP:
                return bool(self.ocr) or not self.scans
            case Step.PAGE:
                return self.has(Step.TOP) and all(page.finished for page in self.ocr[:1])
            case Step.MORE_PAGES:
                return len(self.ocr) == len(self.scans) and all(page.finished for page in self.ocr)
            case Step.ALL:
                return self.whole is not None

    def text(self, step: Step) -> str:
        """The text up to a step, which is the same however many later steps have been taken."""
        if step == Step.ALL:
            return self.whole or ""
        started = {Step.TOP: 1, Step.PAGE: 1, Step.MORE_PAGES: FIRST_PAGES}.get(step, 0)
        pages = list(self.layers)
        for index, progress in zip(self.scans, self.ocr[:started], strict=False):
            pages[index] = join([progress.text(top_only=step == Step.TOP), pages[index]])
        return join(pages)[:FIRST_CHARACTERS]

    def encode(self) -> bytes:
        """A line of JSON, then the two pictures."""
        sizes = {"picture": len(self.picture), "preview": len(self.preview)}
        header = json.dumps(vars(self) | sizes, default=vars, ensure_ascii=False, separators=(",", ":"))
        return b"".join([header.encode(), b"\n", self.picture, self.preview])

    @classmethod
    def decode(cls, encoded: bytes) -> "Reading":
        header, _, pictures = encoded.partition(b"\n")
        values = json.loads(header)
        split = values["picture"]
        values["picture"], values["preview"] = pictures[:split], pictures[split:]
        values["ocr"] = [Progress(**page) for page in values["ocr"]]
        for page in values["ocr"]:
            page.top = [Line(*line) for line in page.top]
            page.lines = page.lines and [Line(*line) for line in page.lines]
        return cls(**values)


def join(texts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, texts))
