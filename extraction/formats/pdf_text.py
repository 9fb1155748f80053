"""A PDF page's text layer, and whether to believe it."""

import ctypes
import re
import unicodedata
from collections.abc import Callable
from itertools import pairwise
from statistics import median_low

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ..reading import Line

_SPACED_OUT = re.compile(r"(?<!\S)\S(?: +\S(?!\S)){3,}")
_UNMAPPED = re.compile("[\x01-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
_FILLER = re.compile(r"[\s._\-–—…•·*=|]+")
_LATIN = re.compile("[a-z\xdf-\u024f\u1e00-\u1eff]")
_SYMBOL = re.compile(r"[!-+;-@\[-`{-~\xa1-\xbf]")
_OTHER_SCRIPT = re.compile("[\u0370-\u1dff\u1f00-\u1fff\u3040-\ud7ff]")
# Pairs that are frequent in the languages written in Latin letters, and rare once letters are swapped.
_COMMON_PAIRS = re.compile(
    "a[cdlmnrst]|c[aeho]|d[aeio]|e[cdilmnrst]|h[ae]|i[celnost]|k[ao]|l[aeio]|m[aeio]|n[adegiot]|o[flmnrsu]"
    "|p[aeor]|r[aeio]|s[eit]|t[aehior]|u[nrs]|ve"
)
_FILLED_FIELDS = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)


def layer_text(page: pdfium.PdfPage) -> str:
    layer = page.get_textpage()
    text = layer.get_text_range(errors="replace")
    text = _SPACED_OUT.sub(lambda run: _closed_up(run, layer), text)
    layer.close()
    return text


def _closed_up(run: re.Match[str], layer: pdfium.PdfTextPage) -> str:
    """Turn `T A X  N O T E` into words. PDFium puts one space in every gap, so we measure them."""
    letters = run[0].replace(" ", "")
    if sum(map(str.isalpha, letters)) < max(len(letters) / 2, 3):
        return run[0]
    start = len(run.string[: run.start()].encode("utf-16-le")) // 2
    places = [start + offset for offset, letter in enumerate(run[0]) if letter != " "]
    try:
        boxes = [
            layer.get_charbox(raw.FPDFText_GetCharIndexFromTextIndex(layer, at), loose=True) for at in places
        ]
    except pdfium.PdfiumError:
        return run[0]
    gaps = [max(b[0] - a[2], a[0] - b[2], b[1] - a[3], a[1] - b[3], 0) for a, b in pairwise(boxes)]
    size = max(max(right - left, top - bottom) for left, bottom, right, top in boxes)
    usual = median_low(gaps)
    if usual > 1.2 * size:  # A row of table cells.
        return run[0]
    return letters[0] + "".join(
        " " * (gap > usual + 0.15 * size) + letter for gap, letter in zip(gaps, letters[1:], strict=True)
    )


def filled_in(page: pdfium.PdfPage) -> str:
    """What people typed into form fields or onto the page."""
    values, form = [], page.pdf.formenv
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(note)
        if kind == raw.FPDF_ANNOT_FREETEXT:
            values.append(_string(raw.FPDFAnnot_GetStringValue, note, b"Contents"))
        elif form and raw.FPDFAnnot_GetFormFieldType(form, note) in _FILLED_FIELDS:
            values.append(_string(raw.FPDFAnnot_GetFormFieldValue, form, note))
        raw.FPDFPage_CloseAnnot(note)
    return "\n".join(filter(None, values))


def _string(getter: Callable[..., int], *arguments: object) -> str:
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer)[:-2].decode("utf-16-le", "replace")


def is_unmapped(text: str) -> bool:
    """Whether much of the text is glyph numbers instead of characters."""
    sample = _FILLER.sub("", text[:1500])
    return len(_UNMAPPED.findall(sample)) > 0.25 * len(sample)


def looks_like_language(text: str) -> bool:
    """A quick test that ordinary pages pass. The rest are compared with their pixels."""
    sample = text[:1200].lower()
    length = len(_FILLER.sub("", sample))
    if len(_SYMBOL.findall(sample.replace("_", "").replace("*", ""))) > 0.25 * length:
        return False
    latin, others = len(_LATIN.findall(sample)), _OTHER_SCRIPT.findall(sample)
    if len(others) > latin:
        # Real text keeps to a few scripts; Japanese has the most.
        return len({unicodedata.name(letter, "?")[:4] for letter in others[:200]}) <= 4
    return latin < 12 or len(_COMMON_PAIRS.findall(sample)) > 0.2 * latin


def contradicts(text: str, lines: list[Line]) -> bool:
    """Whether OCR is sure of words that the layer lacks. It is not sure of a script it does not know."""
    sure = " ".join(line.text for line in lines if line.confidence > 0.96)
    if 2 * len(sure) < sum(len(line.text) for line in lines):
        return False
    words, layer = re.findall(r"\w{4,}", _plain(sure)), "".join(_plain(text).split())
    return bool(words) and sum(word in layer for word in words) < 0.3 * len(words)


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
