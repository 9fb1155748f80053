"""The default recipe."""

from .model import AutoModel

__all__ = ["AutoModel"]
