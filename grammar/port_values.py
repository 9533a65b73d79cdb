"""The numbers that users write for ports."""

import re
from collections.abc import Container
from typing import Any

import gmpy2

from reluc.ir.errors import RelucError

# Spreadsheets write 3 as 3.0 or 3.00. Verilog's 8'h1f is taken too.
INTEGER = re.compile(
    r"(?P<sign>[+-]?)(?:(?:0x|[0-9]*'h)(?P<hex>[0-9a-f][0-9a-f_]*)|(?:0b|[0-9]*'b)(?P<binary>[01][01_]*)"
    r"|(?:[0-9]*'d)?(?P<decimal>[0-9][0-9_]*)(?:\.00?)?)"
)
BITS = {"0": 0, "1": 1, "false": 0, "true": 1}


def port_pattern(name: str, given: str | int, width: int, signed: bool = False, negatives: bool = True) -> int:
    """The bits of a port, as an unsigned number, from the value that a user gave.

    Hexadecimal and binary may spell the bits of a signed port. With `negatives`, an unsigned bus takes a negative
    number as its two's complement.
    """
    value, spells_bits = _parsed(name, given) if isinstance(given, str) else (given, False)
    half = 1 << width >> 1
    low, high = (-half, half - 1) if signed else (0, (1 << width) - 1)
    least, largest = -half if negatives and width > 1 else low, (1 << width) - 1 if spells_bits else high
    if not least <= value <= largest:
        shown = f"{given:.40}" if isinstance(given, str) else f"{gmpy2.mpz(value).digits():.40}"
        span = f" and holds {low:,} to {high:,}" if width <= 64 else ""
        raise RelucError(f'"{shown}" does not fit {name}, which has {width:,} bit{"s" * (width != 1)}{span}')
    return value % (1 << width)


def spread(name: str, given: Any, ports: Container[str]) -> list[tuple[str, Any]]:
    """`x=3,4` stands for `x[0]=3 x[1]=4`, where those are the ports; and so does a list."""
    if isinstance(given, int) or (isinstance(given, str) and (name in ports or f"{name}[0]" not in ports)):
        return [(name, given)]
    return [(f"{name}[{at}]", one) for at, one in enumerate(given.split(",") if isinstance(given, str) else given)]


def _parsed(name: str, text: str) -> tuple[int, bool]:
    word = text.strip().lower()
    if word in BITS:
        return BITS[word], True
    if not (match := INTEGER.fullmatch(word)):
        raise RelucError(f'"{text:.40}" for {name} is not a whole number such as 31, 0x1f or 0b11111')
    if re.fullmatch("0+1[01]+", word):
        raise RelucError(f'"{text:.40}" for {name} could be binary or decimal; start it with 0b, or drop the zeros')
    digits = (match["hex"] or match["binary"] or match["decimal"]).replace("_", "")
    value = int(gmpy2.mpz(digits, 16 if match["hex"] else 2 if match["binary"] else 10))
    if (size := re.match("[+-]?([0-9]{1,9})'", word)) and value.bit_length() > int(size[1]):
        raise RelucError(f'"{text:.40}" for {name} has more than its {size[1]} bits')
    return -value if match["sign"] == "-" else value, not match["decimal"]
