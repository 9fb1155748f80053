"""What a text is about, as the sum of its word pieces' pretrained embeddings.

Only the multilingual MiniLM's embedding table is used. Its transformer costs a hundred times as much a
document, and adds little once n-grams are in the blend.
"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from ..errors import WeightsUnavailable
from ..pretrained import SENTENCE_MODEL, locate, read_rows

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

REACH = 5_000
SPECIAL_PIECES = 4
MOST_PIECES = 80_000


@dataclass(frozen=True)
class Lexicon:
    tokenizer: bytes
    table: np.ndarray
    """One row of bytes for each piece."""
    scales: np.ndarray

    @classmethod
    def from_pretrained(cls, folder: str | Path | None, texts: Sequence[str]) -> Self:
        """Keep the commonest pieces that are spelled in the alphabet of `texts`."""
        path = locate(SENTENCE_MODEL, "tokenizer.json", folder)
        try:
            tokenizer = json.loads(path.read_bytes())
        except ValueError as error:
            raise WeightsUnavailable(f"{path} is damaged") from error
        sample = "".join(text[:1_000] for text in texts[:: 1 + len(texts) // 20_000])
        alphabet = {"▁", *(letter for letter, count in Counter(sample).items() if count > 1)}
        pieces = tokenizer["model"]["vocab"]
        spelled = (row for row, (piece, _) in enumerate(pieces) if alphabet.issuperset(piece))
        rows = np.union1d(np.arange(SPECIAL_PIECES), list(spelled)[:MOST_PIECES]).astype(int)

        tokenizer["model"]["vocab"] = [pieces[row] for row in rows]
        tokenizer |= {"added_tokens": [], "post_processor": None, "truncation": None, "padding": None}
        table = read_rows(SENTENCE_MODEL, folder, "embeddings.word_embeddings.weight", rows)
        steps = np.maximum(table.max(axis=1), -table.min(axis=1)) / 127
        table /= steps[:, None]
        # A piece weighs by how rare it is in the tokenizer's own corpus.
        rarity = np.array([max(0, -pieces[row][1] - 3) for row in rows], dtype=np.float32)
        return cls(json.dumps(tokenizer).encode(), table.round(out=table).astype(np.int8), steps * rarity)

    def embed(self, text: str) -> np.ndarray:
        pieces, counts = np.unique(np.array(self._encoder.encode(text[:REACH]).ids, int), return_counts=True)
        weights = (1 + np.log(counts, dtype=np.float32)) * self.scales[pieces]
        total = np.einsum("p,pd->d", weights, self.table[pieces].astype(np.float32))
        return total / (np.linalg.norm(total) + 1e-9)

    @cached_property
    def _encoder(self) -> "CompiledTokenizer":
        from tokenizers import Tokenizer

        return Tokenizer.from_str(self.tokenizer.decode()).compile()
