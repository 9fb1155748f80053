"""The `pigeonhole` command. Each module imports its heavy libraries only when its command runs."""

import signal
import sys
from importlib import import_module

import typer

app = typer.Typer(
    help="Propose document types for Alfresco, learned from the repository itself.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for module, name in [
    ("demo", "demo"),
    ("sandbox", "sandbox"),
    ("serve", "setup"),
    ("doctor", "doctor"),
    ("train", "train"),
    ("serve", "run"),
    ("serve", "migrate"),
    ("status", "status"),
    ("backfill", "backfill"),
    ("relay", "relay"),
    ("unsubscribe", "unsubscribe"),
    ("classify", "classify"),
    ("evaluate", "evaluate"),
    ("extract", "extract"),
    ("compare", "compare"),
    ("analyze", "analyze"),
    ("models", "models"),
    ("fields", "fields"),
]:
    try:
        command = getattr(import_module(f".{module}", __package__), name)
    except ModuleNotFoundError:
        continue
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name)
    else:
        app.command(name)(command)


def main() -> None:
    # Unwind as on Ctrl-C, so that nothing is left half-written. As process 1, the default is to ignore it.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    app()
