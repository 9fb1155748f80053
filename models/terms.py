"""Text as hashed word and character n-grams, computed on arrays for speed."""

import unicodedata
from functools import cache

import numpy as np

WORD_REACH = 20_000
CHARACTER_REACH = 3_000
HEAD_REACH = 300

BLOCKS = 4
BLOCK_SHIFT = 29
"""A term's key is 32 bits: its block in the top three, a hash in the rest."""

_SPACE, _LETTER, _ALONE = 0, 1, 2
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.cumprod(np.full(64, 0xD6E8FEB86659FD93, dtype=np.uint64))
_UNSPACED_SCRIPTS = [(0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3040, 0x9FFF), (0xF900, 0xFAFF)]


def normalise(text: str) -> str:
    """One spelling for what looks alike: composed letters, single spaces, no empty lines."""
    lines = unicodedata.normalize("NFKC", text[: 2 * WORD_REACH]).splitlines()
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))[:WORD_REACH]


def count_terms(text: str) -> tuple[np.ndarray, np.ndarray]:
    """The sorted keys of a normalised text's terms, and how often each occurs."""
    codes = code_points(text)
    starts, _, words = tokens(codes)
    spaced = np.where(codes[:CHARACTER_REACH] == 10, np.uint64(32), codes[:CHARACTER_REACH])
    blocks = [
        ngrams(words, 1, 2),
        ngrams(spaced, 2, 4),
        ngrams(words[: np.searchsorted(starts, HEAD_REACH)], 1, 2),
        ngrams(spaced[:HEAD_REACH], 2, 4),
    ]
    return np.unique(
        np.concatenate([key(np.concatenate(grams), block) for block, grams in enumerate(blocks)]),
        return_counts=True,
    )


def code_points(text: str) -> np.ndarray:
    """Lower case, with every digit as 0; one value for each character of `text`."""
    folded, _ = _tables()
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), dtype=np.uint32)
    return folded[np.minimum(codes, 0xFFFF)].astype(np.uint64)


def tokens(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Start, end and hash of each word, line break, colon and character of a script without spaces."""
    kinds = _tables()[1][codes]
    positions = np.flatnonzero(kinds)
    if not len(positions):
        return positions, positions, codes[:0]
    continues = (kinds == _LETTER) & (np.r_[_SPACE, kinds[:-1]] == _LETTER)
    first = np.flatnonzero(~continues[positions])
    lengths = np.diff(first, append=len(positions))
    offsets = np.arange(len(positions)) - np.repeat(first, lengths)
    hashes = np.add.reduceat(codes[positions] * _POWERS[offsets & 63], first)
    return positions[first], positions[first] + lengths, hashes ^ (hashes >> np.uint64(31))


def ngrams(units: np.ndarray, shortest: int, longest: int) -> list[np.ndarray]:
    """For each length, the hash of the n-gram that starts at each unit."""
    grams = [units]
    for length in range(1, longest):
        grams.append(grams[-1][:-1] * _MULTIPLIER + units[length:])
    return grams[shortest - 1 :]


def key(hashes: np.ndarray, block: int) -> np.ndarray:
    mixed = (hashes ^ (hashes >> np.uint64(32))) * _MULTIPLIER
    return (mixed >> np.uint64(64 - BLOCK_SHIFT)).astype(np.uint32) | np.uint32(block << BLOCK_SHIFT)


@cache
def _tables() -> tuple[np.ndarray, np.ndarray]:
    """For each character of the basic plane: its folded form, and its part in making words."""
    characters = [chr(code) for code in range(0x10000)]
    folded = np.array([48 if c.isdecimal() else ord(c.lower()[0]) for c in characters], dtype=np.uint32)
    kinds = np.array([unicodedata.category(c)[0] in "LMN" for c in characters], dtype=np.uint8)
    for low, high in _UNSPACED_SCRIPTS:
        kinds[low : high + 1] *= _ALONE
    kinds[[ord("\n"), ord(":")]] = _ALONE
    return folded, kinds
