"""DATA and its options, shared by train, evaluate, compare and analyze."""

import inspect
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .extract import EngineOption, LanguagesOption, open_reader
from .output import fail, say

if TYPE_CHECKING:
    from ..models.analysis import Corpus

DATA_HELP = "A folder with one sub-folder a type; a .jsonl, .csv or .xlsx list; or a database URL."
DataOrRepository = Annotated[
    str | None, typer.Argument(metavar="[DATA]", help=f"{DATA_HELP} Default: the repository.")
]
RecipeOptions = Annotated[
    list[str] | None, typer.Option("--option", metavar="KEY=VALUE", help="Change a default of the recipe.")
]
SeedOption = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The same seed gives the same result.")]
PretrainedOption = Annotated[
    Path | None,
    typer.Option(envvar="PIGEONHOLE_PRETRAINED", help="A folder of pretrained weights, in place of the hub."),
]


@dataclass(frozen=True)
class DataOptions:
    query: Annotated[str | None, typer.Option(help="SQL that returns label and text from the URL.")] = None
    label_column: Annotated[str | None, typer.Option(help="The column that holds the type.")] = None
    text_column: Annotated[str | None, typer.Option(help="The column that holds the text.")] = None
    file_column: Annotated[str | None, typer.Option(help="The column that holds a file's path.")] = None
    encoding: Annotated[str | None, typer.Option(help="Of a list that is not Unicode, such as cp1252.")] = (
        None
    )
    sheet: Annotated[str | None, typer.Option(help="The workbook's sheet that lists the examples.")] = None
    languages: LanguagesOption = "eng"
    engine: EngineOption = "tesserocr"


def with_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show each field of `DataOptions` to Typer as an option, and hand them to the command as `source`."""
    shared = inspect.signature(DataOptions).parameters
    own = [each for each in inspect.signature(command).parameters.values() if each.name != "source"]

    @wraps(command)
    def run(**values: Any) -> None:
        command(DataOptions(**{name: values.pop(name) for name in shared}), **values)

    parameters = [*own, *shared.values()]
    run.__signature__ = inspect.Signature(parameters)  # pyright: ignore[reportAttributeAccessIssue]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


@contextmanager
def open_corpus(data: str | None, source: DataOptions) -> Iterator["Corpus"]:
    """The examples of DATA or of the repository. Within the block, a model's complaint ends the command."""
    from ..connectors.examples import ExampleError
    from ..models import TrainingError

    with ExitStack() as stack:
        try:
            yield _from_repository(source, stack) if data is None else _from_data(data, source, stack)
        except (ExampleError, TrainingError) as error:
            fail(error)


def _from_repository(source: DataOptions, stack: ExitStack) -> "Corpus":
    from ..models.analysis import Corpus
    from .repository import repository_examples

    if source.query:
        fail("--query needs a database URL as DATA.")
    documents, labels, names = stack.enter_context(repository_examples())
    return Corpus(list(documents), list(labels), list(names))


def _from_data(data: str, source: DataOptions, stack: ExitStack) -> "Corpus":
    from ..connectors.examples import load_examples
    from ..extraction import Document
    from ..models.analysis import Corpus

    examples = load_examples(
        data,
        query=source.query,
        label_column=source.label_column,
        text_column=source.text_column,
        file_column=source.file_column,
        encoding=source.encoding,
        sheet=source.sheet,
    )
    for typed, label in examples.respelled.items():
        say(f"The label {typed!r} is read as {label!r}.")
    dropped = [{"name": entry.name, "reason": entry.reason} for entry in examples.dropped]
    say_dropped(dropped)
    sources = [item.source for item in examples.items]
    reader = None
    if any(isinstance(each, Path) for each in sources):
        reader = stack.enter_context(open_reader(source.languages, source.engine))
    return Corpus(
        [
            reader.open(each) if reader and isinstance(each, Path) else Document.from_text(str(each))
            for each in sources
        ],
        [item.label for item in examples.items],
        [item.name for item in examples.items],
        dropped,
    )


def say_dropped(dropped: list[dict[str, Any]]) -> None:
    for reason, count in Counter(entry["reason"] for entry in dropped).most_common():
        first = next(entry["name"] for entry in dropped if entry["reason"] == reason)
        say(f"Left out {first}{f' and {count - 1:,} more' if count > 1 else ''}: {reason}")


def parse_options(pairs: Iterable[str] | None) -> dict[str, Any]:
    """KEY=VALUE pairs, where a value is a number, true, false or a word."""
    options: dict[str, Any] = {}
    for pair in pairs or []:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (key and equals and value):
            fail(f"Write an option as KEY=VALUE, not {pair!r}.")
        options[key.replace("-", "_")] = _parse_value(value)
    return options


def _parse_value(value: str) -> Any:
    for parse in (int, float, json.loads):
        try:
            return parse(value.lower())
        except ValueError:
            continue
    return value


def check_writable(path: Path) -> None:
    """Refuse a bad destination before the work, not after it."""
    from tempfile import TemporaryFile

    if path.is_dir():
        fail(f"{path} is a folder; name a file to write.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=path.parent).close()
    except OSError as error:
        fail(f"Cannot write {path}: {error.strerror}.")
