"""Numbers and strings as Verilog spells them."""

import re
from typing import NamedTuple

import gmpy2

from reluc.grammar.verilog.design import MAX_WIDTH, Design
from reluc.grammar.verilog.syntax import BeyondSubset
from reluc.ir.folding import constant_word
from reluc.ir.logic import FALSE

INTEGER_WIDTH = 32

_BASED = re.compile(r"(\d*)'(s?)([bodh])(.*)")
_DIGIT_BITS = {"b": 1, "o": 3, "h": 4}
_DIGITS = {"b": "[01x]+", "o": "[0-7x]+", "d": r"\d+|x", "h": "[0-9a-fx]+"}
_ESCAPE = re.compile(rb"\\([0-3]?[0-7]{1,2}|.)")


class Literal(NamedTuple):
    bits: list[int]
    signed: bool
    extends_top: bool = False  # an unsized 'bx fills any width


def literal(design: Design, text: str) -> Literal:
    if text.startswith('"'):
        data = _ESCAPE.sub(_unescape, text[1:-1].encode()) or b"\0"
        design.check_width(8 * len(data))
        return Literal(constant_word(int.from_bytes(data, "big"), 8 * len(data)), False)
    spelling = "".join(text.replace("_", "").lower().split())
    based = _BASED.fullmatch(spelling)
    size, signed, base, digits = based.groups() if based else ("", "s", "d", spelling)
    if "z" in digits or "?" in digits:
        raise BeyondSubset("z", design.program_line, text)
    if not re.fullmatch(_DIGITS[base], digits):
        raise design.error(f'"{text[:40]}" has a digit that its base does not', text)
    design.check_width(len(digits))
    if base == "d" and digits != "x":
        number = int(gmpy2.mpz(digits, 10))
        bits = constant_word(number, number.bit_length() + (based is None))
    else:
        step = _DIGIT_BITS.get(base, 1)
        bits = []
        for digit in reversed(digits):
            bits += [design.unknown()] * step if digit == "x" else constant_word(int(digit, 16), step)
    width = int(min(gmpy2.mpz(size, 10), MAX_WIDTH + 1)) if size else max(INTEGER_WIDTH, len(bits))
    if width == 0:
        raise design.error("a number cannot have 0 bits", text)
    design.check_width(width)
    starts_unknown = digits[0] == "x"
    bits = bits[:width] + [design.unknown() if starts_unknown else FALSE] * (width - len(bits))
    return Literal(bits, bool(signed), starts_unknown and not size)


def _unescape(escape: re.Match[bytes]) -> bytes:
    if escape[1][0] in b"01234567":
        return bytes([int(escape[1], 8)])
    return {b"n": b"\n", b"t": b"\t"}.get(escape[1], escape[1])
