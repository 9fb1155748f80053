"""A real `pigeonhole run` against the sandbox and a real Kafka: throughput, latency and memory.

python -m benchmarks.throughput [--documents 2000] [--postgres] [--memory 50000]
"""

import argparse
import logging
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory

import psutil
from sqlalchemy import func, select

from pigeonhole.sandbox import Sandbox
from pigeonhole.sandbox.samples import KINDS, sample
from pigeonhole.worker.ledger.tables import documents
from tests.support.brokers import Kafka
from tests.support.postgres import Postgres
from tests.support.processes import Server, wait_until
from tests.support.replica import Replica
from tests.support.site import Site

CONNECTIONS = ("alfresco_url", "alfresco_user", "alfresco_password", "database_url")
SCANS = 40


@dataclass
class Bench:
    site: Site
    worker: Replica
    database: Server | None
    uploaded: int = 0

    def texts(self, count: int) -> list[tuple[str, bytes]]:
        """No two alike, so that no cached reading helps."""
        numbers = range(self.uploaded, self.uploaded + count)
        self.uploaded += count
        return [(f"{n}.txt", sample(KINDS[n % len(KINDS)], 10_000 + n).text.encode()) for n in numbers]

    def classify(self, files: list[tuple[str, bytes]]) -> list[str]:
        """Upload, and wait until all is written and every echo of that is dealt with."""
        box, outcomes = self.site.box, self.worker.metric("pigeonhole_outcomes_total")
        node_ids = [box.upload(name, content) for name, content in files]
        while self.worker.metric("pigeonhole_outcomes_total") < outcomes + len(files):
            time.sleep(0.5)
        box.flush_events()
        due = select(func.count()).where(documents.c.due_at.is_not(None))
        wait_until(lambda: not self.site.ledger.read_blocking(lambda connection: connection.scalar(due)))
        assert all("pgh:status" in box.node(node_id).properties for node_id in node_ids)
        return node_ids

    def cpu_seconds(self) -> dict[str, float]:
        worker = psutil.Process(self.worker.process.pid)
        used = {"worker": _cpu([worker]), "reading processes": _cpu(worker.children())}
        if self.database:
            server = psutil.Process(self.database.process.pid)
            used["PostgreSQL"] = _cpu([server, *server.children()])
        return used | {"sandbox": time.process_time()}


def _cpu(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:4]) for process in processes)


@contextmanager
def open_bench(on_postgres: bool) -> Iterator[Bench]:
    """Default settings, and the default model. It has learned from texts, so every scan needs OCR."""
    with ExitStack() as stack:
        folder, topic = stack.enter_context(TemporaryDirectory()), stack.enter_context(Kafka()).url
        database = stack.enter_context(Postgres()) if on_postgres else None
        url = database.database_url() if database else f"sqlite:///{folder}/ledger.db"
        site = stack.enter_context(closing(Site(stack.enter_context(Sandbox(events=topic)), url)))
        site.values = {name: site.values[name] for name in CONNECTIONS}
        site.box.load_samples(30)
        site.configure(events_url=topic).train()
        worker = stack.enter_context(Replica(site.environment))
        wait_until(lambda: worker.metric("pigeonhole_source_state", state="consuming"))
        bench = Bench(site, worker, database)
        bench.classify(bench.texts(100))
        yield bench


def throughput(bench: Bench, count: int) -> Iterator[tuple[str, str]]:
    files = bench.texts(count)
    bench.site.box.clear_requests()
    before, started = bench.cpu_seconds(), time.monotonic()
    bench.classify(files)
    seconds = time.monotonic() - started
    each = {name: (used - before[name]) / count for name, used in bench.cpu_seconds().items()}
    yield (
        f"{count:,} small texts, by the clock, sharing the cores with the sandbox",
        f"{count / seconds:.0f}/s",
    )
    for name, used in each.items():
        yield f"CPU a document: {name}", f"{1000 * used:.1f} ms"
    ours = sum(each.values()) - each["sandbox"]
    # The worker's own process can use one core only.
    yield (
        "What that CPU allows on two cores, without the sandbox",
        f"{min(1 / each['worker'], 2 / ours):.0f}/s",
    )
    yield "Core-hours a million small texts", f"{ours * 1e6 / 3600:.1f}"
    if count <= 2000:  # The sandbox remembers 20,000 requests.
        yield "Calls to Alfresco a document", f"{len(bench.site.box.requests()) / count:.1f}"


def latency(bench: Bench) -> Iterator[tuple[str, str]]:
    box, written, seconds = bench.site.box, threading.Event(), list[float]()
    scans = [sample(KINDS[number % len(KINDS)], 5000 + number).scan() for number in range(SCANS + 2)]
    bench.classify([(f"warm-{number}.png", scans.pop()) for number in range(2)])
    before = bench.cpu_seconds()
    with box.on_request(lambda _: written.set(), method="PUT", times=None, after=True):
        for number, scan in enumerate(scans):
            written.clear()
            node_id = box.upload(f"scan-{number}.png", scan)
            started = time.monotonic()
            assert written.wait(60)
            seconds.append(time.monotonic() - started)
            assert box.node(node_id).properties["pgh:probabilities"]
            bench.site.outcome(node_id)
            time.sleep(0.2)
    used = sum(cpu - before[name] for name, cpu in bench.cpu_seconds().items() if name != "sandbox")
    yield f"Event to proposal, one scanned page, median of {SCANS}", f"{statistics.median(seconds):.2f} s"
    yield "95th percentile", f"{statistics.quantiles(seconds, n=20, method='inclusive')[-1]:.2f} s"
    yield "Core-hours a million one-page scans", f"{used / SCANS * 1e6 / 3600:.0f}"


def memory(bench: Bench, count: int) -> Iterator[tuple[str, str]]:
    worker = psutil.Process(bench.worker.process.pid)
    for tenth in range(1, 11):
        bench.classify(bench.texts(count // 10))
        readers = sum(child.memory_info().rss for child in worker.children())
        yield (
            f"Resident memory after {tenth * (count // 10):,} documents: worker, reading processes",
            f"{worker.memory_info().rss / 1e6:.0f} MB, {readers / 1e6:.0f} MB",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=2000)
    parser.add_argument("--postgres", action="store_true", help="keep the ledger in PostgreSQL, not SQLite")
    parser.add_argument("--memory", type=int, metavar="DOCUMENTS", help="measure only memory, over so many")
    options = parser.parse_args()
    logging.disable()  # Kafka's client reports that the topic is new.
    print("| Measure | Result |\n|---|---|")
    with open_bench(options.postgres) as bench:
        parts = [throughput(bench, options.documents), latency(bench)]
        for part in [memory(bench, options.memory)] if options.memory else parts:
            for name, result in part:
                print(f"| {name} | {result} |", flush=True)


if __name__ == "__main__":
    main()
