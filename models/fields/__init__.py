"""Trainable fields: find a type's dates, amounts, names and numbers in a document's text."""

from .examples import (
    MAX_CHARACTERS,
    MAX_FIELDS,
    MAX_FILE_BYTES,
    MAX_VALUE_CHARACTERS,
    Annotated,
    Span,
    guess_kinds,
    json_line,
    read_json_lines,
)
from .kinds import FieldError, Kind, find_locale, meanings
from .locate import Finder
from .model import Extracted, FieldModel
from .patterns import find_patterns, with_sign
from .scoring import evaluate, evaluate_unseen

__all__ = [
    "MAX_CHARACTERS",
    "MAX_FIELDS",
    "MAX_FILE_BYTES",
    "MAX_VALUE_CHARACTERS",
    "Annotated",
    "Extracted",
    "FieldError",
    "FieldModel",
    "Finder",
    "Kind",
    "Span",
    "evaluate",
    "evaluate_unseen",
    "find_locale",
    "find_patterns",
    "guess_kinds",
    "json_line",
    "meanings",
    "read_json_lines",
    "with_sign",
]
