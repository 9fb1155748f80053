"""Pixels to lines of text."""

from .scan import Scan, open_scan

__all__ = ["Scan", "open_scan"]
