"""Documents to probabilities: learning, calibration, evaluation and the model file."""

from .classifier import DocumentClassifier, HeldOut, Proposal, dump_model, load_model, save_model
from .errors import ModelFileError, TrainingError
from .evaluation import evaluate
from .model import Explanation
from .registry import recipe_names
from .scoring import score
from .teaching import group_similar, review_priority

__all__ = [
    "DocumentClassifier",
    "Explanation",
    "HeldOut",
    "ModelFileError",
    "Proposal",
    "TrainingError",
    "dump_model",
    "evaluate",
    "group_similar",
    "load_model",
    "recipe_names",
    "review_priority",
    "save_model",
    "score",
]
