"""Pixels to lines of text."""

from .scan import Scan

__all__ = ["Scan"]
