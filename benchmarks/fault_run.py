"""The full fault run: three replicas with real PostgreSQL, ActiveMQ, the relay and Kafka.

python -m benchmarks.fault_run [--uploads 2000] [--seed 0]
"""

import argparse
import logging
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.faults.harness import FaultRun
from tests.support.brokers import ActiveMQ, Kafka
from tests.support.postgres import Postgres


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--uploads", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=2, help="how often each fault strikes")
    options = parser.parse_args()
    logging.disable()  # The sandbox logs each event that a dead broker costs it.
    started = time.monotonic()
    with (
        TemporaryDirectory() as folder,
        Postgres() as postgres,
        ActiveMQ() as activemq,
        Kafka() as kafka,
        FaultRun(options.seed, 3, Path(folder), (postgres, activemq, kafka)) as run,
    ):
        complaints = run.run(options.uploads, options.rounds)
    people = run.people
    rows = {
        "Uploads": len(people.uploads),
        "Content replacements": people.replacements,
        "of the same size": people.same_size_replacements,
        "Decisions": people.decisions,
        **{f"Fault: {name}": count for name, count in sorted(run.faults.items())},
        "Seconds": round(time.monotonic() - started),
        "Wrong or missing values on nodes, and errors logged": len(complaints),
    }
    print(f"| Seed {options.seed} | Count |\n|---|---|")
    for name, count in rows.items():
        print(f"| {name} | {count:,} |")
    for complaint in complaints:
        print(complaint, file=sys.stderr)
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main())
