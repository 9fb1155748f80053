"""The way of a document: claim, look, download, read, classify, look again, write."""

from .dispatcher import Dispatcher

__all__ = ["Dispatcher"]
