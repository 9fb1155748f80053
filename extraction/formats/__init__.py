"""Choose a decoder by the content, since names and MIME types lie. Each is imported on first use."""

import re
from importlib import import_module

from .content import Content, Context

_SIGNATURES = {
    "pictures": re.compile(
        rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF....WEBP|BM.{12}[\x0c-\x7c]\0\0\0"
        rb"|....ftyp(?:hei[cxms]|hev[cx]|m[is]f1|avif)|\0\0\0\x0cjP  ",
        re.DOTALL,
    ),
    # Readers accept a PDF whose header comes after up to a kilobyte of something else.
    "pdf": re.compile(rb"%PDF-|.{1,1024}%PDF-\d\.\d\s.{0,200}?\d+ \d+ obj", re.DOTALL),
}


def open_content(data: bytes, context: Context) -> Content:
    decoder = next((name for name, signature in _SIGNATURES.items() if signature.match(data)), "text")
    return import_module(f".{decoder}", __package__).open_content(data, context)
