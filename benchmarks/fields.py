"""Train a field model on the first 100 receipts, and score and time it on the test receipts.

python -m benchmarks.fields [FOLDER]
"""

import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from pigeonhole.models.fields import FieldModel, evaluate, guess_kinds, read_json_lines
from pigeonhole.models.fields.training import train

RECEIPTS = Path(__file__).resolve().parents[2] / "shared" / "data" / "fields"
FULL_PAGE_WORDS = 500


def milliseconds_each(model: FieldModel, texts: Sequence[str]) -> float:
    """The median time to find the fields of a text and parse their values."""
    times = []
    for text in texts:
        started = time.perf_counter()
        model.describe(text)
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


def full_pages(texts: Sequence[str]) -> list[str]:
    """Receipts joined until each text is as long as a densely printed page."""
    pages = [""]
    for text in texts:
        if len(pages[-1].split()) >= FULL_PAGE_WORDS:
            pages.append("")
        pages[-1] += text + "\n"
    return pages[:-1]


def main(folder: Path) -> None:
    examples = read_json_lines((folder / "receipts.train.jsonl.gz").read_bytes())[:100]
    test = read_json_lines((folder / "receipts.test.jsonl.gz").read_bytes())
    started = time.perf_counter()
    model = train(examples, guess_kinds(examples, "en"))
    seconds = time.perf_counter() - started
    scores = evaluate(model, test)
    texts = [example.text for example in test]
    pages = full_pages(texts)

    print("| Measure | Result |\n|---|---|")
    for name, figures in [*scores["fields"].items(), ("overall", scores)]:
        print(f"| Exact match, {name} | {figures['exact_match']:.1%} of {figures['values']} |")
    print(f"| Training, with cross-validation | {seconds:.1f} s |")
    print(f"| Extraction, a receipt | {milliseconds_each(model, texts):.1f} ms |")
    print(f"| Extraction, {FULL_PAGE_WORDS} words or more | {milliseconds_each(model, pages):.1f} ms |")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else RECEIPTS)
