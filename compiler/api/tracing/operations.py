"""The operations that a trace records beside Python's own, each as the function that it computes.

All are total. Where Python would raise, any value will do, since `guard` marks it as undefined.
"""

from dataclasses import dataclass
from typing import Final

MAX_WIDTH: Final = 4096  # bits of any value: enough for the product of two 2,048-bit numbers


def port(value: int) -> int:
    return value


def scale(value: int, constant: int) -> int:
    return value * constant


def quotient(a: int, b: int) -> int:
    """Of numbers that are not negative."""
    return a // b if b else 0


def remainder(a: int, b: int) -> int:
    return a % b if b else 0


def shift_left(value: int, amount: int) -> int:
    return value << min(abs(amount), MAX_WIDTH)


def shift_right(value: int, amount: int) -> int:
    return value >> abs(amount)


def count_ones(value: int) -> int:
    return value.bit_count()


def select(index: int, *choices: int) -> int:
    """The number of choices is a power of two, and only that many low bits of the index count."""
    return choices[index % len(choices)]


def guard(value: int, fault: int) -> int:
    """The value, which is undefined where `fault` is 1."""
    return value


@dataclass(frozen=True, eq=False)
class Table:
    """As `select`, among constants."""

    entries: tuple[int, ...]

    def __call__(self, index: int) -> int:
        return select(index, *self.entries)


def width_of(low: int, high: int) -> int:
    """The bits that hold a range: in two's complement if it has negative numbers."""
    return high.bit_length() if low >= 0 else max(high, ~low).bit_length() + 1
