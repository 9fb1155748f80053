"""What a recipe needs beyond the default install, and the command that supplies it."""

import os
import shlex
import sys
from importlib import import_module
from typing import Any

from ..errors import TrainingError

_EXTRAS = {"gensim": "recipes", "imblearn": "recipes", "keras": "neural"}


def optional(module: str) -> Any:
    """Import a module of an optional extra."""
    if module == "keras":
        os.environ["KERAS_BACKEND"] = "jax"
    try:
        return import_module(module)
    except ImportError as error:
        extra = _EXTRAS[module.partition(".")[0]]
        raise TrainingError(
            f"This recipe needs the {extra!r} extra ({error}). "
            f'In Pigeonhole\'s source folder, run: pip install ".[{extra}]"'
        ) from error


def nltk_corpus(name: str) -> Any:
    import nltk.corpus

    corpus = getattr(nltk.corpus, name)
    try:
        corpus.ensure_loaded()
    except LookupError as error:
        raise TrainingError(
            f"This recipe needs NLTK's {name!r} data set. "
            f"Run: {shlex.quote(sys.executable)} -m nltk.downloader {name}"
        ) from error
    return corpus


def stop_words(language: str) -> frozenset[str]:
    corpus = nltk_corpus("stopwords")
    if language not in corpus.fileids():
        raise TrainingError(f"The option language is one of {', '.join(corpus.fileids())}, not {language!r}")
    return frozenset(corpus.words(language))
