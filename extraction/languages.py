"""Find Tesseract's language data, or say what to install."""

import os
import shutil
import sys
from pathlib import Path

from .errors import OcrUnavailable
from .options import ReadingOptions

_USUAL_FOLDERS = (
    f"{sys.prefix}/share/tessdata",
    "/usr/share/tesseract-ocr/5/tessdata",
    "/usr/share/tesseract-ocr/4.00/tessdata",
    "/usr/share/tesseract/tessdata",
    "/usr/share/tessdata",
    "/usr/local/share/tessdata",
    "/opt/homebrew/share/tessdata",
)


def check_installation(options: ReadingOptions) -> Path:
    """Return the folder that holds all the languages."""
    if options.engine == "pytesseract" and not shutil.which("tesseract"):
        raise OcrUnavailable(
            "The pytesseract engine needs the tesseract program: install the package tesseract-ocr."
        )
    chosen = os.environ.get("TESSDATA_PREFIX")
    missing = {
        folder: [name for name in options.languages if not (folder / f"{name}.traineddata").is_file()]
        for folder in map(Path, [chosen] if chosen else _USUAL_FOLDERS)
    }
    folder = min(missing, key=lambda folder: len(missing[folder]))
    if names := missing[folder]:
        packages = " ".join(f"tesseract-ocr-{name.replace('_', '-').lower()}" for name in names)
        raise OcrUnavailable(
            f"Tesseract has no data for the language {', '.join(names)}"
            f"{f' in TESSDATA_PREFIX ({chosen})' if chosen else ''}: install {packages} (Debian, Ubuntu) "
            "or tesseract-lang (Homebrew). Languages go by Tesseract's names, such as eng, deu or chi_sim."
        )
    return folder
