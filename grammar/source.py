"""The bytes of one input file, and errors that point into it."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import BinaryIO, Final

from reluc.ir.errors import LimitError, RelucError

MAX_BYTES: Final = 1 << 30  # after decompression
MAX_PORT_BITS: Final = 1 << 20  # where a header gives only their number
STANDARD_INPUT: Final = "-"

_MAX_DIGITS = 18
_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    data: bytes

    @staticmethod
    def name_of(path: str | os.PathLike[str]) -> str:
        return "<stdin>" if path == STANDARD_INPUT else os.fspath(path)

    @staticmethod
    def open(path: str | os.PathLike[str]) -> Source:
        """Read a file, or standard input for "-", and decompress it if it is gzip."""
        name = Source.name_of(path)
        try:
            if path == STANDARD_INPUT:
                data = _read_to_limit(sys.stdin.buffer, name)
            else:
                with open(path, "rb") as file:
                    data = _read_to_limit(file, name)
            if data.startswith(_GZIP_MAGIC):
                data = _read_to_limit(gzip.GzipFile(fileobj=io.BytesIO(data)), name)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise RelucError(f"the gzip data is damaged: {error}", name) from None
        except OSError as error:
            raise RelucError(f"cannot read the file: {error.strerror}", name) from None
        return Source(name, data)

    @property
    def stem(self) -> str:
        """What a circuit is called where its format gives no name."""
        return Path(self.name.strip("<>").removesuffix(".gz")).stem

    @cached_property
    def text(self) -> str:
        """UTF-8 without its byte order mark, and with every kind of line end as "\\n"."""
        self._refuse_binary()
        return self.lines().read()

    def statements(self) -> Iterator[tuple[int, str]]:
        """Each line's number and its text, without `#` comments and blank lines."""
        self._refuse_binary()
        for number, line in enumerate(self.lines(), 1):
            if text := line.partition("#")[0].strip():
                yield number, text

    def _refuse_binary(self) -> None:
        if b"\0" in self.data:
            raise RelucError("the file holds NUL bytes, so it is binary or UTF-16; save it as UTF-8 text", self.name)

    def lines(self) -> io.TextIOWrapper:
        # Stray bytes become escapes, which keeps names distinct and lets comments be in any encoding.
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8-sig", "backslashreplace")

    def line(self, number: int) -> str:
        return next(islice(self.lines(), number - 1, None), "").rstrip("\n")

    def integers(self, words: Sequence[str], line: int) -> list[int]:
        """The values of words that must be whole numbers without a sign."""
        for word in words:
            if len(word) > _MAX_DIGITS or not word.isdecimal():
                raise self.error(f"expected a whole number of at most {_MAX_DIGITS} digits", line, word=word)
        return list(map(int, words))

    def limit(self, count: int, most: int, things: str, line: int) -> None:
        """Refuse a size that the file claims, before anything of that size is made."""
        if count > most:
            cause = f"the circuit has {count:,} {things}, and the limit is {most:,}"
            raise self.error(cause, line, word=str(count), kind=LimitError)

    def note(self, text: str, line: int | None = None) -> None:
        """Say on standard error how something doubtful was taken."""
        print(f"reluc: {self.name}{f':{line}' if line else ''}: {text}", file=sys.stderr)

    def error(
        self,
        cause: str,
        line: int | None = None,
        column: int | None = None,
        *,
        word: str = "",
        kind: type[RelucError] = RelucError,
    ) -> RelucError:
        """An error to raise, which shows the line. Without a column, the caret goes under `word`."""
        text = self.line(line) if line else ""
        return kind(cause, self.name, line or None, column or _column(text, word), text)


def _read_to_limit(file: BinaryIO | gzip.GzipFile, name: str) -> bytes:
    blocks, size = [], 0
    while block := file.read(1 << 24):
        blocks.append(block)
        if (size := size + len(block)) > MAX_BYTES:
            raise LimitError(f"the file is longer than {MAX_BYTES >> 30} GiB, which is the limit", name)
    return b"".join(blocks)


def _column(text: str, word: str) -> int | None:
    """Where the word stands on its own, and not as part of a longer name."""
    at = text.find(word) if word else -1
    while at >= 0:
        neighbours = text[at - 1 : at] + text[at + len(word) : at + len(word) + 1]
        if not any(character.isalnum() or character == "_" for character in neighbours):
            return at + 1
        at = text.find(word, at + len(word))
    return None
