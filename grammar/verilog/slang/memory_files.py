"""The files of $readmemh and $readmemb."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from reluc.grammar.source import Source
from reluc.grammar.verilog.design import Design
from reluc.ir.folding import constant_word
from reluc.ir.logic import FALSE

_TOKEN = re.compile(r"//[^\n]*+|/\*.*?\*/|((?:[^\s/]|/(?![/*]))++|/\*)", re.DOTALL)
_ADDRESS = re.compile(r"@[0-9a-fA-F][0-9a-fA-F_]*+")
_WORD = {1: re.compile(r"_*+[01xXzZ][01xXzZ_]*+"), 4: re.compile(r"_*+[0-9a-fA-FxXzZ][0-9a-fA-FxXzZ_]*+")}


def find_memory_file(design: Design, name: str) -> Source:
    """Beside the file that names it, or else in the working folder."""
    for folder in (Path(design.source.name).parent, Path()):
        if os.path.isfile(folder / name):
            return Source.open((folder / name).absolute() if name == "-" else folder / name)
    raise design.error(f'cannot find "{name}" beside this file or in the working folder', name)


def memory_words(
    design: Design, source: Source, digit_bits: int, width: int, addresses: range, columns: int
) -> Iterator[tuple[int, int, list[int]]]:
    """The address, column and bits of each word in the file. Like a simulator, this drops those past the end."""
    address, column = addresses.start, 0
    for token in _TOKEN.finditer(source.text):
        if not (text := token[1]):
            continue
        cause = ""
        if _ADDRESS.fullmatch(text):
            column = 0
            if (address := int(text[1:].replace("_", ""), 16)) not in addresses:
                cause = (
                    f"the address {text[:40]} is outside {addresses[0]:x} to {addresses[-1]:x}, which are being filled"
                )
        elif not _WORD[digit_bits].fullmatch(text):
            cause = f'"{text[:40]}" is not a {"binary" if digit_bits == 1 else "hexadecimal"} number'
        elif address in addresses:
            yield address, column, _bits(design, text.replace("_", "").lower(), digit_bits, width)
            column = (column + 1) % columns
            address += 0 if column else addresses.step
        if cause:
            raise source.error(cause, 1 + source.text.count("\n", 0, token.start()), word=text)


def _bits(design: Design, digits: str, digit_bits: int, width: int) -> list[int]:
    if "x" not in digits and "z" not in digits:
        return constant_word(int(digits, 1 << digit_bits), width)
    bits: list[int] = []
    for digit in reversed(digits):
        bits += [design.unknown()] * digit_bits if digit in "xz" else constant_word(int(digit, 16), digit_bits)
    return (bits + [FALSE] * width)[:width]
