"""Linear algebra on truth tables, through their Gram matrix, whose entries are bit counts.

It works modulo a prime, so that it is exact and the same on every machine. A wanted weight is a small integer and
shows as itself; a fraction shows as a large one. Every move is evaluated in plain integers before it is made.
"""

from typing import Any, Final

import numpy as np

from reluc.ir.jit import popcount, subkernel
from reluc.passes.resub.state import MOST_DIVISORS, ONE, SLOTS

PRIME: Final = 2**28 - 57  # sums of 64 products fit int64
_LAST: Final = MOST_DIVISORS + 1
_LARGEST_WEIGHT: Final = 16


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
def _forward(span: Any, into: Any) -> int:
    """From a vector's products with the basis, in `span.work`, its row of L. Returns its projection's square."""
    square = 0
    for i in range(span.rank):
        total = 0
        for j in range(i):
            total += _product(span.lower[i, j], span.work[j])
        span.work[i] = (span.work[i] - total) % PRIME
        into[i] = span.work[i] * span.inverse_pivots[i] % PRIME
        square += into[i] * span.work[i]
    return square


@subkernel
def _backward(span: Any, row: Any) -> None:
    """From a vector's row of L, its weights on the basis, in place."""
    for i in range(span.rank - 1, -1, -1):
        weight = row[i] % PRIME
        row[i] = weight - PRIME if weight > PRIME // 2 else weight
        for j in range(i if weight else 0):
            row[j] -= _product(span.lower[i, j], weight)


@subkernel
def residue(window: Any, span: Any, slot: int) -> int:
    """0 if the bits in a slot lie in the span. Leaves their row of L in `span.solution`."""
    own = 0
    for word in range(window.words):
        own += popcount(window.bits[slot, word] & span.mask[word])
    for i in range(span.rank):
        shared = 0
        for word in range(window.words):
            shared += popcount(window.bits[slot, word] & span.mask[word] & window.bits[span.slots[i], word])
        span.work[i] = shared
    return (own - _forward(span, span.solution)) % PRIME


@subkernel
def factor(window: Any, span: Any) -> None:
    """Pick a basis of the constant and the divisors, on the rows of `span.mask`."""
    span.rank = span.count = 0
    for i in range(-1, window.divisor_count):
        slot = window.divisors[i] if i >= 0 else ONE
        pivot = residue(window, span, slot)
        place = span.rank if pivot else _LAST - (span.count - span.rank)
        span.slots[place] = slot
        for j in range(span.rank):
            span.lower[place, j] = span.solution[j]
        if pivot:
            span.inverse_pivots[place] = _inverse(pivot)
            span.rank += 1
        else:
            _backward(span, span.lower[place])
            span.lower[place, span.rank] = PRIME  # ends its relation to the basis so far
        span.count += 1


@subkernel
def project(window: Any, span: Any) -> None:
    """The weights, in `span.solution`, of the projection of `window.vector`, which is 0 outside the mask."""
    for i in range(span.rank):
        values, total = window.values[span.slots[i]], 0
        for row in range(64 * window.words):
            total += window.vector[row] & -np.int64(values[row])
        span.work[i] = total
    _forward(span, span.solution)
    _backward(span, span.solution)


@subkernel
def bit_weights(span: Any) -> None:
    """After `residue`, the weights in `span.solution`."""
    _backward(span, span.solution)


@subkernel
def _badness(weight: int) -> int:
    return 0 if not weight else 8 + abs(weight) if abs(weight) <= _LARGEST_WEIGHT else 1000


@subkernel
def sparse_form(span: Any, form: Any) -> bool:
    """Spread `span.solution` over the slots, then trade terms for dependent divisors while that shortens it.
    False if a weight is no small integer."""
    for slot in range(SLOTS):
        form[slot] = 0
    for i in range(span.rank):
        form[span.slots[i]] = span.solution[i]
    improved = True
    while improved:
        improved = False
        for place in range(_LAST, _LAST - (span.count - span.rank), -1):
            relation, dependent = span.lower[place], span.slots[place]
            for amount in (1, -1, 2, -2):
                change = _badness(form[dependent] + amount) - _badness(form[dependent])
                i = 1
                while i < span.rank and relation[i] != PRIME:
                    change += _badness(form[span.slots[i]] - amount * relation[i]) - _badness(form[span.slots[i]])
                    i += 1
                if change < 0:
                    improved = True
                    form[dependent] += amount
                    for j in range(i):
                        form[span.slots[j]] -= amount * relation[j]
    largest = 0
    for slot in range(SLOTS):
        largest = max(largest, abs(form[slot]))
    return largest <= _LARGEST_WEIGHT
