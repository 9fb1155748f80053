"""What every command prints: results on standard output, everything else on standard error."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, NoReturn

import typer

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON only on standard output.")]


def print_json(value: Any) -> None:
    print(json.dumps(value, default=str), flush=True)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def fail(message: object) -> NoReturn:
    """End the command with one line that names the cause."""
    say(f"Error: {message}")
    raise typer.Exit(1)


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yield `report(stage, done, total)`: a bar on a terminal, else a line every few seconds."""
    if not sys.stderr.isatty():
        said_at: dict[str, float] = {}

        def log(stage: str, done: int, total: int) -> None:
            if stage not in said_at or done == total or time.monotonic() > said_at[stage] + 5:
                said_at[stage] = time.monotonic()
                say(f"{stage}: {done}/{total}")

        yield log
        return

    from rich.console import Console
    from rich.progress import Progress, TaskID

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        tasks: dict[str, TaskID] = {}

        def draw(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        yield draw
