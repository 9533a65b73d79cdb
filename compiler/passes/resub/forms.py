"""Affine forms over a window's divisors: their span, and a short form for a vector in it."""

from typing import Any, Final

import numpy as np

from reluc.ir.jit import subkernel
from reluc.ir.span import PRIME, backward, extend, forward
from reluc.passes.resub.state import MOST_DIVISORS, ONE, SLOTS

_LAST: Final = MOST_DIVISORS + 1
_LARGEST_WEIGHT: Final = 16  # anything larger stands for a fraction, or soon outgrows a byte
_TERM: Final = 8  # how bad one more term is, in units of weight
_FRACTION: Final = 1000


@subkernel
def factor(window: Any, span: Any) -> None:
    """Pick a basis of the constant and the divisors, on the rows of `span.mask`. The divisors that depend on it are
    kept from the back of `span.slots`, each with its weights."""
    span.words, span.rank, span.count = window.words, 0, 0
    for i in range(-1, window.divisor_count):
        slot = window.divisors[i] if i >= 0 else ONE
        if not extend(window.bits, span, slot):
            place = _LAST - (span.count - span.rank)
            span.slots[place] = slot
            backward(span, span.solution)
            for j in range(span.rank):
                span.lower[place, j] = span.solution[j]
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
    forward(span)
    backward(span, span.solution)


@subkernel
def _badness(weight: int) -> int:
    return 0 if not weight else _TERM + abs(weight) if abs(weight) <= _LARGEST_WEIGHT else _FRACTION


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
