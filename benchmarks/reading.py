"""Time and memory for each format, and our OCR beside plain Tesseract: `python -m benchmarks.reading`.

Everything runs on one core at a time. The parts that need public data are left out when it is absent.
"""

import argparse
import gzip
import json
import os
import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import cycle, islice, pairwise
from pathlib import Path

import psutil
import pypdfium2 as pdfium
import pytesseract
from PIL import Image

from pigeonhole.extraction import Reader, ReadingOptions, Step, Unreadable, normalise
from tests.extraction import samples

SCANS = ["ccitt", "jbig2", "epson", "skew", "c02-22", "francais"]
UNWRITABLE = ["tika-testWORD.doc", "tika-testEXCEL.xls", "tika-testPPT.ppt", "unstructured-DA-1p.heic"]
LAYOUTS = {
    "Prose": ["unstructured-copy-protected.pdf", "pdfplumber-2023-06-20-PV.pdf"],
    "Dense table, receipt": [
        "pdfplumber-nics-background-checks-2015-11-rotated.pdf",
        "markitdown-RECEIPT-2024-TXN-98765_retail_purchase.pdf",
    ],
}


def table(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def lines(count: int) -> list[str]:
    return [f"{line} {number}" for number, line in enumerate(islice(cycle(samples.LETTER), count))]


def files(scale: int, folder: Path) -> dict[str, bytes]:
    """At scale 1: five pages of text, one scanned page, or a picture of one megapixel."""
    scan = samples.page(lines(45), (2550, 3300), 46, 68)
    scanned = samples.Pdf()
    for _ in range(scale):
        scanned.page(picture=scan)
    bilevel = scan.convert("1", dither=Image.Dither.NONE)
    photo = scan.resize((round(880 * scale**0.5), round(1140 * scale**0.5)), Image.Resampling.LANCZOS)
    more_pages = {"save_all": True, "append_images": [bilevel.copy()] * (scale - 1)}
    return samples.digital_files(lines(200 * scale), folder) | {
        "csv": "\n".join(line.replace(" ", ",") for line in lines(200 * scale)).encode(),
        "scanned pdf": scanned.bytes(),
        "tiff": samples.saved(bilevel, "TIFF", compression="group4", **more_pages),
        **{kind: samples.saved(photo, kind) for kind in ("jpeg", "png", "webp", "gif", "bmp")},
    }


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cost(data: bytes) -> list[str]:
    """Milliseconds for page one and for the whole text, and the peak megabytes of a fresh process."""
    with Reader(processes=1) as reader:
        reader.open(data).text(Step.PAGE)
        first = seconds(lambda: reader.open(data).text(Step.PAGE))
        whole = seconds(reader.open(data).text)
        (child,) = psutil.Process().children()
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())[0]
    return [f"{first * 1000:.1f}", f"{whole * 1000:.1f}", f"{int(peak) / 1024:.0f}"]


def growth(data: Path) -> None:
    measures = ["first steps, ms", "whole, ms", "peak MB"]
    table("Each format", "Format", *measures, *(f"10× {measure}" for measure in measures))
    with tempfile.TemporaryDirectory() as folder:
        usual, large = files(1, Path(folder)), files(10, Path(folder))
    for kind in usual:
        row(kind, *cost(usual[kind]), *cost(large[kind]))
    for name in UNWRITABLE if data.is_dir() else []:
        row(name.rpartition(".")[2], *cost((data / "formats" / name).read_bytes()), "", "", "")


def rendered(path: Path, dpi: int) -> Iterator[Image.Image]:
    return (page.render(dpi / 72, grayscale=True).to_pil() for page in pdfium.PdfDocument(path))


def phrases_found(text: str, expected: dict) -> list[bool]:
    text = " ".join(text.lower().split())
    return [phrase.lower() in text for phrase in expected.get("contains", [])]


def scans(data: Path) -> None:
    expected = json.loads((data / "formats/expected.json").read_text())
    paths = [data / f"formats/ocrmypdf-{name}.pdf" for name in SCANS]
    table("Whole scanned PDFs", "Reader", "ms a page", "Expected phrases found")
    with Reader(processes=1) as reader:
        reader.open(paths[0]).text()
        for name, read in {
            "Pigeonhole": lambda path: reader.open(path).text(),
            "pytesseract at 300 dpi": lambda path: "".join(
                map(pytesseract.image_to_string, rendered(path, 300))
            ),
        }.items():
            start = time.perf_counter()
            found = [hit for path in paths for hit in phrases_found(read(path), expected[path.name])]
            row(
                name,
                f"{(time.perf_counter() - start) * 1000 / len(paths):.0f}",
                f"{sum(found)} of {len(found)}",
            )


def formats(data: Path) -> None:
    misses, expectations = [], json.loads((data / "formats/expected.json").read_text())
    with Reader(processes=1) as reader:
        for name, expected in expectations.items():
            try:
                text = reader.open(data / "formats" / name).text()
                right = "refusal" not in expected and all(phrases_found(text, expected))
            except Unreadable as error:
                right = error.reason == expected.get("refusal")
            misses += [] if right else [name]
    table("Format files", "Right", "Misses")
    row(f"{len(expectations) - len(misses)} of {len(expectations)}", ", ".join(misses) or "none")


def pages_with_truth(data: Path) -> Iterator[tuple[str, str, list[tuple[Image.Image, str]]]]:
    """First pages of digital PDFs as 200 dpi pictures, with their text layers as the truth."""
    groups = {name: [data / "formats" / file for file in names] for name, names in LAYOUTS.items()}
    groups["Contracts"] = sorted((data / "pdfs/contract").iterdir())[-4:]
    groups["Invoices and orders"] = sorted((data / "pdfs/invoice_or_order").iterdir())[-4:]
    for name, paths in groups.items():
        layers = [pdfium.PdfDocument(path)[0].get_textpage().get_text_range() for path in paths]
        yield (
            name,
            "eng",
            [(next(rendered(path, 200)), text) for path, text in zip(paths, layers, strict=True)],
        )
    if font := next(Path("/usr/share/fonts").rglob("wqy-microhei.ttc"), None):
        with gzip.open(data / "text/toutiao.train.jsonl.gz") as file:
            titles = [json.loads(line)["text"] for line in islice(file, 100, 140)]
        yield (
            "Chinese headlines",
            "chi_sim",
            [(samples.page(titles, (1700, 2200), 30, 50, font), "\n".join(titles))],
        )


def accuracy(data: Path) -> None:
    def words(text: str) -> list[str]:
        return re.findall(r"[\u4e00-\u9fff]|[^\W_\u4e00-\u9fff]+", normalise(text))

    def f1(truths: list[Counter], readings: list[Counter]) -> str:
        shared = sum((truth & reading).total() for truth, reading in zip(truths, readings, strict=True))
        return f"{200 * shared / sum(counts.total() for counts in truths + readings):.1f}"

    def scores(truths: list[str], readings: list[str]) -> list[str]:
        return [
            f1(*([Counter(units(words(text))) for text in texts] for texts in (truths, readings)))
            for units in (list, pairwise)
        ]

    table(
        "OCR accuracy, F1 in %", "Pages", "Our words", "Our pairs", "Tesseract's words", "Tesseract's pairs"
    )
    for name, language, pages in pages_with_truth(data):
        truths = [truth for _, truth in pages]
        with Reader(ReadingOptions((language,)), 1) as reader:
            ours = [reader.open(samples.saved(page)).text(Step.PAGE) for page, _ in pages]
        theirs = [pytesseract.image_to_string(page, language, "--dpi 200") for page, _ in pages]
        row(f"{name} ({len(pages)})", *scores(truths, ours), *scores(truths, theirs))


def main() -> None:
    parts = {part.__name__: part for part in (growth, scans, formats, accuracy)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the public data")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    os.environ["OMP_THREAD_LIMIT"] = "1"
    for name, part in parts.items():
        if arguments.only in (None, name) and (part is growth or arguments.data.is_dir()):
            part(arguments.data)


if __name__ == "__main__":
    main()
