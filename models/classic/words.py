"""Text as words, in languages with and without spaces."""

import re
from collections.abc import Callable

_HAN = re.compile(r"([\u3400-\u9fff]+)")
_WORD = re.compile(r"\w+")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
# Each pattern starts only at the start of a word, which keeps the search linear.
_ENTITY = re.compile(
    rf"""(?<![a-z0-9])(?:
        (?P<email> [a-z0-9][a-z0-9._+-]{{0,63}} @ [a-z0-9-]+ (?:\.[a-z0-9-]+)+ )
      | (?P<date>  \d{{4}}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/.]\d\d?[-/.]\d{{2,4}} | \d{{4}}年\d\d?月(?:\d\d?日)?
                 | (?:{_DAY}\s)? {_MONTH} \s (?:{_DAY},?\s)? \d{{4}} )
      | (?P<number> \d+ (?:[.,]\d+)* )
    )(?![a-z0-9])""",
    re.VERBOSE | re.IGNORECASE,
)


def words(text: str, split: Callable[[str], list[str]] = _WORD.findall) -> list[str]:
    """Lower-case words. Chinese is cut by jieba, and everything else by `split`."""
    found: list[str] = []
    for index, part in enumerate(_HAN.split(text.lower())):
        if index % 2:
            import rjieba

            found += rjieba.cut(part)  # pyright: ignore[reportAttributeAccessIssue]
        else:
            found += split(part)
    return found


def mark_entities(text: str) -> str:
    """Replace e-mail addresses, dates and numbers by `_email_`, `_date_` and `_number_`."""
    return _ENTITY.sub(lambda match: f" _{match.lastgroup}_ ", text)


def is_chinese(tokens: list[str]) -> bool:
    return 2 * sum(1 for token in tokens if _HAN.match(token)) > len(tokens)


def ngrams(tokens: list[str], longest: int) -> list[str]:
    return [
        " ".join(tokens[start : start + length])
        for length in range(1, longest + 1)
        for start in range(len(tokens) - length + 1)
    ]
