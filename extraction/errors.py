"""What can go wrong in reading, named for whose fault it is."""

from typing import Literal

Reason = Literal[
    "empty",
    "unsupported",
    "encrypted",
    "corrupt",
    "inaccessible",
    "too_large",
    "too_many_pages",
    "too_many_pixels",
    "too_large_unpacked",
    "too_deeply_nested",
    "timeout",
    "crashed",
    "out_of_memory",
]


class Unreadable(Exception):
    """This document cannot be read. The message never quotes its content."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(reason, message)
        self.reason: Reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message

    @property
    def retryable(self) -> bool:
        """Whether another attempt could end differently, as it may on a less busy machine."""
        return self.reason in ("crashed", "timeout")

    @classmethod
    def encrypted(cls) -> "Unreadable":
        return cls("encrypted", "The file needs a password. Save a copy without one to have it read.")

    @classmethod
    def unsupported(cls, mime_type: str | None = None) -> "Unreadable":
        known = f" ({mime_type})" if mime_type not in (None, "application/octet-stream") else ""
        return cls("unsupported", f"The file's format{known} is not one that Pigeonhole reads.")

    @classmethod
    def corrupt(cls, kind: str) -> "Unreadable":
        return cls("corrupt", f"The {kind} file is damaged or incomplete.")


class OcrUnavailable(Exception):
    """Tesseract or one of its languages is missing. The message names what to install."""


class ReaderClosed(Exception):
    """The reader was closed before the step finished. The document is not at fault."""
