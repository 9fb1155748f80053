"""Time and peak memory of training the default recipe on many texts.

python -m benchmarks.training [20000 200000]

Each text is the first half of one tobacco document and the second of another of its type, with a twentieth
of its words misspelled afresh, so that the texts differ and the vocabulary keeps growing.
"""

import argparse
import random
import resource
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.corpora import Corpora, print_heading, print_row
from pigeonhole.models import DocumentClassifier


def spliced(corpora: Corpora, count: int) -> tuple[list[str], list[str]]:
    sources, labels = corpora.texts("tobacco", "train")
    by_type = defaultdict(list)
    for source, label in zip(sources, labels, strict=True):
        by_type[label].append(source.split(" "))
    chance = random.Random(0)
    texts, labels = [], chance.choices(labels, k=count)
    for label in labels:
        start, end = chance.choices(by_type[label], k=2)
        words = start[: len(start) // 2] + end[len(end) // 2 :]
        for place in chance.sample(range(len(words)), len(words) // 20):
            words[place] += chance.choice("abcdefghijklmnopqrstuvwxyz")
        texts.append(" ".join(words))
    return texts, labels


def measure(corpora: Corpora, count: int) -> list[str]:
    texts, labels = spliced(corpora, count)
    wall, cpu = time.perf_counter(), time.process_time()
    DocumentClassifier().fit(texts, labels)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return [
        f"{count:,}",
        f"{sum(map(len, texts)) / count:,.0f}",
        f"{wall:.0f}",
        f"{cpu:.0f}",
        f"{peak / 1e9:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("counts", nargs="*", type=int, default=[20_000, 200_000])
    Corpora.add_options(parser)
    options = parser.parse_args()
    print_heading("Texts", "Characters each", "Seconds", "CPU seconds", "Peak memory, GB")
    for count in options.counts:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            print_row(*process.submit(measure, Corpora(options.data, options.cache), count).result())


if __name__ == "__main__":
    main()
