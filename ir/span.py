"""Linear algebra on truth tables, through their Gram matrix, whose entries are bit counts.

It works modulo a prime, so that it is exact and the same on every machine. A wanted weight is a small integer and
shows as itself; a fraction shows as a large one. Callers evaluate each result in plain integers before they use it.
"""

from typing import Any, Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.jit import popcount, subkernel

PRIME: Final = 2**28 - 57
MOST_RANK: Final = 127  # sums of so many products of residues fit int64


def span_type(room: int, words: int) -> np.dtype[Any]:
    """The state of a span of up to `room` tables, each named by its *slot*: its row in an array of packed tables."""
    vectors = [(name, "i8", room) for name in ("slots", "inverse_pivots", "work", "solution")]
    return np.dtype(
        [
            ("mask", "u8", words),  # the rows that count
            ("words", "i8"),  # of each table, in use
            ("rank", "i8"),  # the first so many `slots` are a basis
            ("count", "i8"),  # the basis, and the tables that the caller keeps beside it
            ("lower", "i8", (room, room)),  # of the Gram matrix, L in L·D·Lᵀ
            *vectors,
        ],
        align=True,
    )


@subkernel
def _inverse(number: int) -> int:
    modulus, inverse, other = PRIME, 1, 0
    while number > 1:
        quotient = int(np.int64(np.uint32(modulus) // np.uint32(number)))
        modulus, number = number, modulus - quotient * number
        other, inverse = inverse, other - quotient * inverse
    return inverse % PRIME


@subkernel
def _product(a: int, b: int) -> Any:
    """Of two residues. Saying that they are narrow lets the loops vectorise."""
    return np.int64(np.uint32(a)) * np.int64(np.uint32(b))


@subkernel
def overlap(tables: Array, span: Any, one: int, other: int) -> int:
    """The inner product of two tables."""
    count = 0
    for word in range(span.words):
        count += popcount(tables[one, word] & span.mask[word] & tables[other, word])
    return count


@subkernel
def forward(span: Any) -> int:
    """From a vector's products with the basis in `work`, its row of L in `solution`. Returns its projection squared."""
    square = 0
    for i in range(span.rank):
        total = 0
        for j in range(i):
            total += _product(span.lower[i, j], span.work[j])
        span.work[i] = (span.work[i] - total) % PRIME
        span.solution[i] = span.work[i] * span.inverse_pivots[i] % PRIME
        square += span.solution[i] * span.work[i]
    return square


@subkernel
def backward(span: Any, row: Any) -> None:
    """From a vector's row of L, its weights on the basis, in place."""
    for i in range(span.rank - 1, -1, -1):
        weight = row[i] % PRIME
        row[i] = weight - PRIME if weight > PRIME // 2 else weight
        for j in range(i if weight else 0):
            row[j] -= _product(span.lower[i, j], weight)


@subkernel
def residue(tables: Array, span: Any, slot: int) -> int:
    """0 if a table lies in the span. Leaves its row of L in `span.solution`."""
    for i in range(span.rank):
        span.work[i] = overlap(tables, span, slot, span.slots[i])
    return (overlap(tables, span, slot, slot) - forward(span)) % PRIME


@subkernel
def extend(tables: Array, span: Any, slot: int) -> bool:
    """Add a table to the basis, unless it lies in the span."""
    pivot = residue(tables, span, slot)
    if pivot:
        span.slots[span.rank], span.inverse_pivots[span.rank] = slot, _inverse(pivot)
        for j in range(span.rank):
            span.lower[span.rank, j] = span.solution[j]
        span.rank += 1
    return pivot != 0
