"""One field's conditional random field: CRFsuite learns it, and NumPy finds its likeliest spans.

A field has one value a document, so whole spans compete with each other and with "none". The tagger's
own best path would mark any number of spans, and give none of them a probability.
"""

import math
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pycrfsuite import Tagger, Trainer  # pyright: ignore[reportAttributeAccessIssue]

from .features import GAPS_AFTER, GAPS_BEFORE

# Outside a value; its beginning, inside and end; a value of a single token.
TAGS = "OBIES"
OUTSIDE, BEGIN, INSIDE, END, SINGLE = range(5)
SETTINGS = {
    "c2": 1.0,
    "max_iterations": 40,
    "feature.possible_states": True,
    "feature.possible_transitions": True,
}
NEGLIGIBLE_WEIGHT = 0.005
EDGE_PRIOR = 0.75
CANDIDATES = 20

Tagged = tuple[list[list[str]], list[str]]
"""A text's tokens: the features and the tag of each."""


def tag(length: int, spans: Iterable[range]) -> list[str]:
    """The tags of `length` tokens. Of spans that overlap, the first counts."""
    tags = ["O"] * length
    for span in spans:
        if set(tags[span.start : span.stop]) == {"O"}:
            tags[span.start : span.stop] = "S" if len(span) == 1 else "B" + "I" * (len(span) - 2) + "E"
    return tags


def fit(sequences: Sequence[Tagged]) -> tuple[dict[str, list[float]], np.ndarray]:
    """Learn from features and tags. Gives each feature's weight for every tag, and the 5 x 5 transitions.

    Both are relative to staying outside a value.
    """
    trainer = Trainer(params=SETTINGS, verbose=False)
    # CRFsuite knows only the tags it has seen, and values need not be as long as those so far.
    trainer.append([[]] * 11, list("OBIIEOSOBEO"))
    for features, tags in sequences:
        trainer.append(features, tags)
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "model"))
        trainer.train(path)
        tagger = Tagger()
        with tagger.open(path):
            learned = tagger.info()

    weights: dict[str, list[float]] = {}
    for (feature, label), weight in learned.state_features.items():
        weights.setdefault(feature, [0.0] * len(TAGS))[TAGS.index(label)] = weight
    transitions = np.array([[learned.transitions.get((a, b), 0.0) for b in TAGS] for a in TAGS])
    relative = {
        feature: [weight - row[OUTSIDE] for weight in row]
        for feature, row in weights.items()
        if max(row) - min(row) > NEGLIGIBLE_WEIGHT
    }
    _discourage_rare_edges(relative, sequences)
    return relative, transitions - transitions[OUTSIDE, OUTSIDE]


def _discourage_rare_edges(weights: dict[str, list[float]], sequences: Sequence[Tagged]) -> None:
    """From few examples, regularised weights barely learn that values never start or end within a line."""
    for gaps, edge in ((GAPS_BEFORE, BEGIN), (GAPS_AFTER, END)):
        seen = Counter(
            gap
            for features, tags in sequences
            for names, label in zip(features, tags, strict=True)
            if label in (TAGS[edge], TAGS[SINGLE])
            for gap in gaps
            if gap in names
        )
        for gap in gaps:
            penalty = EDGE_PRIOR * math.log((seen[gap] + 0.5) / (max(seen.values(), default=0) + 0.5))
            row = weights.setdefault(gap, [0.0] * len(TAGS))
            row[edge] += penalty
            row[SINGLE] += penalty


def likeliest_spans(scores: np.ndarray, transitions: np.ndarray, longest: int) -> list[tuple[range, float]]:
    """The best spans of at most `longest` tokens with their probabilities, from (tokens, 5) tag scores."""
    count = len(scores)
    inside = np.cumsum(scores[:, INSIDE] + transitions[INSIDE, INSIDE], dtype=np.float64)
    opening = scores[:, BEGIN] + transitions[OUTSIDE, BEGIN]
    closing = scores[:, END] + transitions[END, OUTSIDE]
    # A span of three or more scores a term of its first token plus a term of its last.
    head = opening + transitions[BEGIN, INSIDE] - transitions[INSIDE, INSIDE] - inside
    tail = np.full(count + longest - 1, -np.inf)
    tail[1:count] = closing[1:] + transitions[INSIDE, END] + inside[:-1]
    table = head[:, None] + sliding_window_view(tail, longest)  # by first token and length - 1
    table[:, 0] = scores[:, SINGLE] + transitions[OUTSIDE, SINGLE] + transitions[SINGLE, OUTSIDE]
    table[:-1, 1] = opening[:-1] + transitions[BEGIN, END] + closing[1:]

    flat = table.ravel()
    top = flat.max()
    near = np.flatnonzero(flat > top - 15)
    shift = max(top, 0.0)  # "none" scores 0
    odds = np.exp(flat[near] - shift)
    shares = odds / (odds.sum() + np.exp(-shift))
    spans = []
    for best in np.argsort(-shares, kind="stable")[:CANDIDATES]:
        first, extra = divmod(int(near[best]), longest)
        spans.append((range(first, first + extra + 1), float(shares[best])))
    return spans
