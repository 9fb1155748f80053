"""Sublinear TF-IDF over hashed terms, each block of terms scaled to the same length."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from .terms import BLOCK_SHIFT, BLOCKS, count_terms

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_TERMS = 400_000


@dataclass(frozen=True)
class Vocabulary:
    keys: np.ndarray
    idf: np.ndarray

    @classmethod
    def learn(cls, texts: Sequence[str]) -> Self:
        keys, counts = np.unique(np.concatenate([count_terms(t)[0] for t in texts]), return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[:MOST_TERMS])
        return cls(keys[kept], (1 + np.log((1 + len(texts)) / (1 + counts[kept]))).astype(np.float32))

    def vector(self, text: str) -> tuple[np.ndarray, np.ndarray]:
        """The columns and values of a normalised text."""
        keys, counts = count_terms(text)
        columns = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        known = self.keys[columns] == keys
        columns, blocks = columns[known], keys[known] >> BLOCK_SHIFT
        values = (1 + np.log(counts[known])) * self.idf[columns]
        lengths = np.sqrt(BLOCKS * np.bincount(blocks, values * values))
        return columns.astype(np.int32), (values / lengths[blocks]).astype(np.float32)

    def matrix(self, texts: Sequence[str]) -> "csr_array":
        from scipy.sparse import csr_array

        columns, values = zip(*map(self.vector, texts), strict=True)
        starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
        return csr_array(
            (np.concatenate(values), np.concatenate(columns), starts), shape=(len(texts), len(self.keys))
        )
