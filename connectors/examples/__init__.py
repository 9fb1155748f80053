"""Labelled examples from folders, JSON Lines, CSV and Excel lists, and SQL queries."""

from .load import load_examples
from .records import Dropped, Example, ExampleError, Examples

__all__ = ["Dropped", "Example", "ExampleError", "Examples", "load_examples"]
