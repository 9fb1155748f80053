"""Labelled documents from disk, and the type that each label becomes."""

import gzip
import json
import re
from collections.abc import Iterator
from pathlib import Path

Document = tuple[str, str, bytes]  # label, file name, content


def type_name(label: str) -> str:
    """`demo:<label>`, with `_` for what a qualified name cannot hold."""
    return "demo:" + (re.sub(r"[^\w-]+", "_", label.strip()) or "_")


def file_name(name: str) -> str:
    """The name, with `_` for what Alfresco forbids in one."""
    return re.sub(r'["*\\><?/:|]|[. ]$|^ |^$', "_", name[-200:])


def read_documents(data: Path) -> Iterator[Document]:
    """Read a folder with one sub-folder a label, or JSON Lines of `label` and `text`."""
    if data.is_dir():
        for path in sorted(data.glob("*/**/*")):
            parts = path.relative_to(data).parts
            if path.is_file() and not any(map(_is_litter, parts)):
                yield parts[0], "-".join(parts[1:]), path.read_bytes()
        return
    with (gzip.open if data.suffix == ".gz" else open)(data, "rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    row = json.loads(line)
                    yield str(row["label"]), f"{number:06}.txt", row["text"].encode(errors="replace")
                except (ValueError, KeyError, TypeError, AttributeError):
                    raise ValueError(f'line {number} is not a JSON object with "label" and "text"') from None


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("Thumbs.db", "desktop.ini", "__MACOSX")
