"""A stand-in Alfresco and generated sample documents, for the demo and the tests."""

from .box import Sandbox
from .errors import ApiError

__all__ = ["ApiError", "Sandbox"]
