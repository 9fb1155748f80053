"""How well proposed values match the known ones."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .examples import Annotated, squeeze
from .model import FieldModel


def evaluate(model: FieldModel, examples: Sequence[Annotated]) -> dict[str, Any]:
    return score(examples, [_proposals(model, example) for example in examples])


def evaluate_unseen(model: FieldModel, examples: Sequence[Annotated]) -> dict[str, Any]:
    """Like `evaluate`, but on texts that the model learned from it counts what it proposed when held out."""
    held_out = [model.held_out.get(example.digest) for example in examples]
    return score(
        examples,
        [
            _proposals(model, new) if seen is None else seen
            for new, seen in zip(examples, held_out, strict=True)
        ],
    )


def _proposals(model: FieldModel, example: Annotated) -> dict[str, str]:
    return {name: found.text for name, found in model.extract(example.text).items()}


def score(examples: Sequence[Annotated], proposals: Iterable[Mapping[str, str]]) -> dict[str, Any]:
    """Scores overall and under `fields` for each, ignoring whitespace.

    `exact_match` is the share of known values that were proposed. `precision` is the share of proposals that
    were right, and so also counts values proposed for a text that has none (`spurious`).
    """
    pairs: dict[str, list[tuple[str, str]]] = {}
    for example, proposed in zip(examples, proposals, strict=True):
        for name, value in example.values.items():
            pairs.setdefault(name, []).append((squeeze(value), squeeze(proposed.get(name, ""))))
    overall = _shares([pair for known in pairs.values() for pair in known])
    return {**overall, "documents": len(examples), "fields": {name: _shares(pairs[name]) for name in pairs}}


def _shares(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    values = sum(bool(known) for known, _ in pairs)
    proposals = sum(bool(proposed) for _, proposed in pairs)
    right = sum(bool(known) and known == proposed for known, proposed in pairs)
    return {
        "exact_match": right / values if values else None,
        "precision": right / proposals if proposals else None,
        "values": values,
        "right": right,
        "spurious": sum(bool(proposed) and not known for known, proposed in pairs),
    }
