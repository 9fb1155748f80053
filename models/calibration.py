"""Turn the held-out scores of one or more members into honest probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np

MOST_ROWS = 20_000


def softmax(logits: np.ndarray) -> np.ndarray:
    exponents = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return exponents / exponents.sum(axis=-1, keepdims=True)


def log_loss(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The surprise at each true label."""
    return -np.log(probabilities[np.arange(len(labels)), labels] + 1e-12)


@dataclass(frozen=True)
class Blend:
    """A logistic model with a weight for each member and type, held close to the member's common weight."""

    weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, labels: np.ndarray, stiffness: float = 10.0) -> Self:
        """`scores` has the shape (examples, members, types)."""
        from scipy.optimize import minimize

        stride = -(-len(labels) // MOST_ROWS)
        scores, labels = scores[::stride].astype(float), labels[::stride]
        count, members, types = scores.shape
        scale = scores.std(axis=(0, 2))[:, None] + 1e-9
        scores = scores / scale
        # As in Platt scaling, a type seen n times without error is trusted to (n + 1) / (n + 2), not to 1.
        doubt = 1 / (count + 2)
        targets = np.eye(types)[labels] * (1 - doubt) + doubt / types

        def split(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return values[:members, None], values[members:].reshape(members + 1, types)

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            common, own = split(values)
            probabilities = softmax(np.einsum("nmt,mt->nt", scores, common + own[:-1]) + own[-1])
            errors = probabilities - targets
            slopes = np.einsum("nmt,nt->mt", scores, errors)
            return (
                -(targets * np.log(probabilities + 1e-300)).sum() + stiffness / 2 * (own * own).sum(),
                np.r_[
                    slopes.sum(axis=1), (np.vstack([slopes, errors.sum(axis=0)]) + stiffness * own).ravel()
                ],
            )

        start = np.r_[np.full(members, 1 / members), np.zeros((members + 1) * types)]
        found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100, "ftol": 1e-6})
        common, own = split(found.x)
        return cls((common + own[:-1]) / scale, own[-1])

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """From scores of the shape (members, types) or (examples, members, types)."""
        return softmax((scores * self.weights).sum(axis=-2) + self.bias)
