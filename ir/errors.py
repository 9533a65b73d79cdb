"""The errors that users see. Each carries the exit status of the command line."""

from collections.abc import Iterable
from difflib import get_close_matches

_CONTEXT = 60  # characters shown on each side of the caret


class RelucError(Exception):
    """Bad input or usage. `line` and `column` count from 1, and `text` is that line of the file."""

    status = 2

    def __init__(
        self,
        cause: str,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
        text: str | None = None,
    ) -> None:
        super().__init__(cause)
        self.cause, self.file, self.line, self.column, self.text = cause, file, line, column, text

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        message = f"{place}: {self.cause}" if place else self.cause
        if not self.text:
            return message
        shown = "".join(c if c.isprintable() else " " for c in self.text)
        caret = self.column - 1 if self.column else len(shown) - len(shown.lstrip())
        first = max(0, caret - _CONTEXT)
        return f"{message}\n  {shown[first : caret + _CONTEXT].rstrip()}\n  {' ' * (caret - first)}^"


class LimitError(RelucError):
    """A job past a stated limit, or limits that cannot be met together."""


class ViolationError(RelucError):
    """A generator or a machine that breaks what is stated of it, though no output has been seen to be wrong."""


class MismatchError(RelucError):
    """A result that differs from its source."""

    status = 1


class UndecidedError(RelucError):
    """A proof that was asked for and did not finish."""

    status = 3


def suggestion(word: str, candidates: Iterable[str]) -> str:
    """The tail of a message that names the near miss for `word`, or nothing."""
    spelling = {candidate.lower(): candidate for candidate in candidates if abs(len(candidate) - len(word)) < 4}
    matches = get_close_matches(word.lower(), spelling, n=1)
    return f'; did you mean "{spelling[matches[0]]}"?' if matches else ""
