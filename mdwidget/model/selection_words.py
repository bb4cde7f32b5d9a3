"""The words of a selection, and errors that point at one."""

import re
from typing import NamedTuple, NoReturn

LONGEST = 1_000_000  # characters: a list of 100,000 indices
_SHOWN = 40  # characters on either side of a fault
_SYMBOLS = {"&&": "and", "||": "or", "!": "not", "=": "=="}
# A quote opens a string only at the start of a word, so the primes of C1' and H5'' are letters.
_WORD = re.compile(
    r"""(?P<quote>["'])(?P<quoted>.*?)(?P=quote)(?=[\s()]|$)
    | [<>=!]= | && | \|\| | [()<>=!]
    | (?!["']) (?: \[![^\s\]]*\] | [^\s()<>=!&|] )+
    | (?P<stray>\S)""",
    re.VERBOSE,
)


class Word(NamedTuple):
    text: str  # without its quotes
    start: int
    end: int
    quote: str = ""

    @property
    def bare(self) -> str | None:
        """Its text, unless that is quoted and so no keyword."""
        return None if self.quote else self.text


class Words:
    """Read from left to right. Past the last there is an empty one."""

    def __init__(self, text: object) -> None:
        if not isinstance(text, str):
            raise TypeError(f"a selection is text such as 'name CA', but got a {type(text).__name__}")
        if len(text) > LONGEST:
            raise ValueError(
                f"the selection has {len(text):,} characters, and {LONGEST:,} is the most: use ranges, "
                "or give a list of indices"
            )
        self.text, self._at = text, 0
        self._words = [self._word(found) for found in _WORD.finditer(text)]
        self.used = {word.bare for word in self._words}
        self._words.append(Word("", len(text), len(text) + 1))

    def _word(self, found: re.Match[str]) -> Word:
        if found["quote"]:
            return Word(found["quoted"], *found.span(), found["quote"])
        word = Word(_SYMBOLS.get(found[0], found[0]), *found.span())
        if found["stray"]:
            unclosed = "this quote is never closed: close it, and put a space after it"
            self.fail(word, unclosed if word.text in "\"'" else "write `and` or `or` here")
        return Word(word.text[1:], *found.span(), "'") if word.text.startswith("\\") else word

    @property
    def next(self) -> Word:
        return self._words[self._at]

    @property
    def last(self) -> Word:
        return self._words[max(self._at - 1, 0)]

    def take(self) -> Word:
        word, self._at = self.next, min(self._at + 1, len(self._words) - 1)
        return word

    def skip(self, *texts: str) -> bool:
        """Take the next word if it is one of these."""
        return self.next.bare in texts and bool(self.take())

    def expect(self, text: str, example: str) -> None:
        if not self.skip(text):
            self.fail(self.next, f"`{text}` is missing, as in `{example}`")

    def fail(self, word: Word, problem: str) -> NoReturn:
        start, end = max(word.start - _SHOWN, 0), min(word.end, word.start + _SHOWN)
        before = "..." * (start > 0) + self.text[start : word.start]
        after = self.text[word.start : end + _SHOWN] + "..." * (end + _SHOWN < len(self.text))
        line = re.sub(r"\s", " ", before + after)
        raise ValueError(
            f"in the selection, {problem}\n  {line}\n  {' ' * len(before)}{'^' * (end - word.start)}"
        )
