"""Plain text and CSV."""

from charset_normalizer import from_bytes

from ..errors import Unreadable
from .content import Content, Context, Page


def open_content(data: bytes, context: Context) -> Content:
    decoded = from_bytes(data).best()
    if decoded is None:
        raise Unreadable("unsupported", "The file is not in a format that can be read.")
    return Content("text", 1, lambda: iter([Page(str(decoded))]))
