"""Exact numbers as the file spells them, and the digest that ties a file's claims to its weights."""

import hashlib
import re
from typing import Any

import numpy as np

from reluc.ir.affine import Number
from reluc.ir.arrays import Array
from reluc.ir.errors import RelucError
from reluc.ir.interface import Interface
from reluc.ir.rows import Rows, exact_array

_PLAIN_LIMIT = 2**53  # a reader that uses doubles would round larger integers
_DECIMAL_LIMIT = 10**4000  # Python refuses decimal strings not much longer
_DIGITS = r"(0x[0-9a-fA-F]+|[0-9]+)"
_SPELLING = re.compile(rf"(-?){_DIGITS}(?:/{_DIGITS})?")


def spelt(numbers: Array) -> Array | list[int | str]:
    """What orjson writes as these numbers."""
    if numbers.dtype != object and abs(numbers).max(initial=0) < _PLAIN_LIMIT:
        return np.ascontiguousarray(numbers)
    return [spelt_number(number) for number in numbers.tolist()]


def spelt_number(number: Number) -> int | str:
    top, bottom = int(number.numerator), int(number.denominator)
    if bottom == 1 and abs(top) < _PLAIN_LIMIT:
        return top
    parts = (top,) if bottom == 1 else (top, bottom)
    return "/".join(str(part) if abs(part) < _DECIMAL_LIMIT else hex(part) for part in parts)


def parsed(values: list[Any], what: str) -> Array:
    """A list from the file, as `exact_array` makes it."""
    if (
        set(map(type, values)) <= {int}
        and -_PLAIN_LIMIT < min(values, default=0) <= max(values, default=0) < _PLAIN_LIMIT
    ):
        return np.array(values, np.int64)
    return exact_array([value if type(value) is int else _parsed(value, what) for value in values])


def _parsed(value: Any, what: str) -> Number:
    import gmpy2

    if type(value) is str and (match := _SPELLING.fullmatch(value)):
        top, bottom = (gmpy2.mpz(part, 16 if "x" in part else 10) for part in (match[2], match[3] or "1"))
        if bottom:
            return gmpy2.mpq(-top if match[1] else top, bottom)
    raise RelucError(f'{what} holds {value!r:.40}, which is neither an integer below 2^53 nor a string "p" or "p/q"')


def digest(interface: Interface, rows: Rows, upper: Array | None) -> str:
    """A hash of what a network computes and of its ranges, whatever the layout of its file."""
    domain = [end for column in interface.input_columns for end in (column.low, column.high)]
    state = hashlib.sha256()
    for numbers in (
        np.array([len(interface.inputs), *domain]),
        rows.starts,
        rows.sources,
        rows.weights,
        rows.biases,
        upper,
    ):
        if numbers is None:
            continue
        if numbers.dtype == object:
            numbers = exact_array(numbers.tolist())
        state.update(b"%d:" % len(numbers))
        if numbers.dtype == object:
            state.update("".join(f"{int(n.numerator):x}/{int(n.denominator):x}," for n in numbers.tolist()).encode())
        else:
            state.update(np.ascontiguousarray(numbers, "<i8").data)
    return state.hexdigest()
