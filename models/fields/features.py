"""Text to tokens, and what the sequence model may know of each: its word, its line and the whole document."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache, lru_cache

from .patterns import AMOUNT, date_pattern

# Scripts without spaces get a token a character.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_DATE, _AMOUNT = "<date>", "<amount>"
# Sums are looked for among an amount's neighbours only, which keeps the work linear.
_NEARBY_AMOUNTS = 4
_LINE_WORDS = 8
# Each token has one of each: what parts it from the token before, and from the one after.
GAPS_BEFORE = ("gap-=line", "gap-=space", "gap-=none")
GAPS_AFTER = ("gap+=line", "gap+=space", "gap+=none")


@dataclass(frozen=True)
class Tokens:
    """A text's tokens in order. A token's features are its own and those of its line."""

    text: str
    starts: list[int]
    ends: list[int]
    words: list[str]
    line_of: list[int]
    lines: list[range]
    features: list[list[str]]
    line_features: list[list[str]]

    def covering(self, start: int, end: int) -> range:
        """The tokens that the characters from `start` to `end` touch."""
        return range(bisect_right(self.ends, start), bisect_left(self.starts, end))


@cache
def _token_pattern(locale: str) -> re.Pattern[str]:
    letters = rf"[^\W\d_{_UNSPACED}]+"
    return re.compile(rf"(\n)|(?=\S)(?:({date_pattern(locale)})|({AMOUNT})|{letters}|\d+|\S)")


def tokenize(text: str, locale: str) -> Tokens:
    starts: list[int] = []
    ends: list[int] = []
    words: list[str] = []
    shapes: list[str] = []
    line_of: list[int] = []
    lines: list[range] = []
    first = 0
    for found in _token_pattern(locale).finditer(text + "\n"):
        group = found.lastindex
        if group == 1:
            if len(words) > first:
                lines.append(range(first, len(words)))
                first = len(words)
            continue
        word, shape = (
            _form(found[0]) if group is None else (_DATE, _DATE) if group == 2 else (_AMOUNT, _AMOUNT)
        )
        starts.append(found.start())
        ends.append(found.end())
        words.append(word)
        shapes.append(shape)
        line_of.append(len(lines))

    tokens = Tokens(text, starts, ends, words, line_of, lines, [], [])
    line_words = [
        [word for word in words[line.start : line.stop] if len(word) > 1 and word.isalpha()][:_LINE_WORDS]
        for line in lines
    ]
    _add_word_features(tokens, shapes)
    _add_line_features(tokens, shapes, line_words)
    _add_value_features(tokens, line_words)
    return tokens


@lru_cache(maxsize=4096)
def _form(token: str) -> tuple[str, str]:
    """A token's word and shape."""
    if token.isdigit():
        return token, f"d{min(len(token), 9)}"
    if not token.isalpha():
        return token, token
    case = "A" if token.isupper() else "Aa" if token[0].isupper() else "a"
    return token.lower(), case + ("1" if len(token) == 1 else "")


def _step(count: int) -> int:
    """Counts up to five as they are, larger ones ever more coarsely."""
    return count if count < 6 else 3 + count.bit_length()


def _add_word_features(tokens: Tokens, shapes: list[str]) -> None:
    words = tokens.words
    for number, line in enumerate(tokens.lines):
        first, stop = line.start, line.stop
        above = words[tokens.lines[number - 1].start] if number else "^"
        below, below_shape = (words[stop], shapes[stop]) if stop < len(words) else ("$", "$")
        word = [f"^{above}", "^", *words[first:stop], "$", f"${below}"]
        shape = ["^", "^", *shapes[first:stop], "$", f"${below_shape}"]
        inner = ["none" if tokens.ends[at - 1] == tokens.starts[at] else "space" for at in line[1:]]
        gap = ["", "", "line", *inner, "line"]
        label = ""
        for at in range(2, len(line) + 2):
            tokens.features.append(
                [
                    f"w={word[at]}",
                    f"s={shape[at]}",
                    f"w-1={word[at - 1]}",
                    f"w+1={word[at + 1]}",
                    f"w-2={word[at - 2]} {word[at - 1]}",
                    f"w+2={word[at + 1]} {word[at + 2]}",
                    f"s-1={shape[at - 1]} {shape[at]}",
                    f"s+1={shape[at]} {shape[at + 1]}",
                    f"s+2={shape[at + 1]} {shape[at + 2]}",
                    f"gap-={gap[at]}",
                    f"gap+={gap[at + 1]}",
                    f"label={label}",
                ]
            )
            if len(word[at]) > 1 and word[at].isalpha():
                label = word[at]


def _add_line_features(tokens: Tokens, shapes: list[str], line_words: list[list[str]]) -> None:
    lines = tokens.lines
    contents = [
        words + sorted({f"<{shape}" for shape in shapes[line.start : line.stop] if not shape.isalpha()})
        for line, words in zip(lines, line_words, strict=True)
    ]
    contents.append([])  # what lies above the first line and below the last
    for number, line in enumerate(lines):
        own = ["bias", f"line={_step(number)}", f"fifth={5 * number // len(lines)}", f"n={_step(len(line))}"]
        own += [f"in={item}" for item in contents[number]]
        above = [f"above={item}" for item in contents[number - 1]]
        below = [f"below={item}" for item in contents[number + 1]]
        tokens.line_features.append(own + above + below)
        # Values mostly start and end with a line, so its edges get weights of their own.
        tokens.features[line[0]] += [f"^{name}" for name in own + above]
        tokens.features[line[-1]] += [f"${name}" for name in own + below]


def _add_value_features(tokens: Tokens, line_words: list[list[str]]) -> None:
    """Tell dates and amounts how they stand to the others: order, repeats, size and sums."""
    for form in (_DATE, _AMOUNT):
        places = [at for at, word in enumerate(tokens.words) if word == form]
        values = [tokens.text[tokens.starts[at] : tokens.ends[at]] for at in places]
        facts: dict[str, set[str]] = defaultdict(set)
        for value, count in Counter(values).items():
            facts[value].add(f"{form}count={_step(count)}")
        for at, value in zip(places, values, strict=True):
            if len(facts[value]) < 30:
                facts[value].update(f"{form}also={word}" for word in line_words[tokens.line_of[at]])
        if form == _AMOUNT:
            cents = [int(re.sub(r"\D", "", value)) for value in values]
            ranks = {amount: rank for rank, amount in enumerate(sorted(set(cents), reverse=True))}
            for order, (at, value) in enumerate(zip(places, values, strict=True)):
                sums = _sums(cents, order)
                tokens.features[at] += sums
                facts[value].update(f"also{name}" for name in sums)
                facts[value].add(f"rank={_step(ranks[cents[order]])}" if cents[order] else "zero")
                facts[value].add(f"ends={cents[order] % 5 == 0}")
        for order, (at, value) in enumerate(zip(places, values, strict=True)):
            label = line_words[tokens.line_of[at]]
            tokens.features[at] += sorted(facts[value])
            tokens.features[at] += [f"{form}in={word}" for word in label]
            tokens.features[at] += [f"{form}nth={_step(order)}", f"{form}line={' '.join(label)}"]


def _sums(cents: list[int], at: int) -> list[str]:
    """The parts that an amount plays in sums and roundings with the amounts around it."""
    amount = cents[at]
    if not amount:
        return []
    before = cents[max(0, at - _NEARBY_AMOUNTS) : at]
    after = cents[at + 1 : at + 1 + _NEARBY_AMOUNTS]
    facts = {
        "sum": any(part and part != amount and amount - part in before for part in before),
        "difference": any(amount + part in after[:index] for index, part in enumerate(after)),
        "part": any(part and amount + part in after[index + 1 :] for index, part in enumerate(after)),
        "whole": any(part and amount + part in before for part in after),
        "minuend": any(amount - part in before for part in after[:1] if part),
        "rounds": any(0 < abs(amount - other) < 6 for other in before),
        "rounded": any(0 < abs(amount - other) < 6 for other in after),
    }
    return [name for name, holds in facts.items() if holds]
