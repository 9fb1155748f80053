"""Trainable fields: each type's definitions, annotations and models, and the values of its documents."""

from .annotations import forget_annotations
from .values import Fields

__all__ = ["Fields", "forget_annotations"]
