"""The `pigeonhole` command. Each module imports its heavy libraries only when its command runs."""

import signal
import sys

import typer

from .analyze import analyze
from .backfill import backfill
from .classify import classify
from .compare import compare
from .demo import demo
from .doctor import doctor
from .evaluate import evaluate
from .extract import extract
from .fields import fields
from .models import models
from .relay import relay
from .sandbox import sandbox
from .serve import migrate, run, setup
from .status import status
from .train import train
from .unsubscribe import unsubscribe

app = typer.Typer(
    help="Propose document types for Alfresco, learned from the repository itself.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

for command in (
    *(demo, sandbox),
    *(setup, doctor, train, run, status, backfill, migrate, relay, unsubscribe),
    *(classify, evaluate, extract, compare, analyze),
):
    app.command()(command)
app.add_typer(models, name="models")
app.add_typer(fields, name="fields")


def main() -> None:
    # Unwind as on Ctrl-C, so that nothing is left half-written. As process 1, the default is to ignore it.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    app()
