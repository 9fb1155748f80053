"""Whether a new model is no worse than the serving one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from ...extraction import Document
from ...models import DocumentClassifier

HELD_OUT_ONE_IN = 10
ENOUGH_HELD_OUT = 30


@dataclass(frozen=True, slots=True)
class Labelled:
    document: Document
    label: str
    content_hash: str
    is_checked: bool


@dataclass(frozen=True, slots=True)
class Comparison:
    method: Literal["held_out", "cross_validation"]
    documents: int
    accuracy: float
    serving_accuracy: float

    @property
    def no_worse(self) -> bool:
        return round(self.accuracy, 6) >= round(self.serving_accuracy, 6)

    def __str__(self) -> str:
        basis = f"{self.documents} held-out documents" if self.method == "held_out" else "cross-validation"
        return f"{self.accuracy:.1%} against the serving model's {self.serving_accuracy:.1%}, by {basis}"


def is_held_out(content_hash: str) -> bool:
    """Never to be changed: earlier models have learned from everything else."""
    return int(content_hash[:8], 16) % HELD_OUT_ONE_IN == 0


def compare(
    new: DocumentClassifier,
    serving: DocumentClassifier,
    serving_learned: Collection[str],
    learned: Sequence[Labelled],
    held_out: Sequence[Labelled],
) -> Comparison:
    # A bulk accept is the serving model's own answer, which it would always get right.
    held_out = list({item.content_hash: item for item in held_out if item.is_checked}.values())
    learned = [item for item in learned if item.is_checked] or learned
    if len(held_out) >= ENOUGH_HELD_OUT:
        count = len(held_out)
        return Comparison(
            "held_out", count, _correct(new, held_out) / count, _correct(serving, held_out) / count
        )
    # The serving model knows its own examples by heart, so for those its cross-validation speaks.
    unseen = [item for item in learned if item.content_hash not in serving_learned]
    correct = _correct(serving, unseen) + serving.report_["accuracy"] * (len(learned) - len(unseen))
    return Comparison("cross_validation", len(learned), new.report_["accuracy"], correct / len(learned))


def _correct(model: DocumentClassifier, items: Sequence[Labelled]) -> int:
    return sum(model.propose(item.document).type == item.label for item in items)
