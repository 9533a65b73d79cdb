"""Cutting a sum that is too wide for the precision into limbs, column by column."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Mapping
from typing import NamedTuple

from reluc.ir.affine import Affine
from reluc.ir.logic import TRUE

type Rows = Mapping[int, Affine]  # sums of digits, each to be multiplied by a literal


class _Term(NamedTuple):
    first: int  # the place of the lowest 1 of its weight
    literal: int
    node: int  # 0 for the bias
    weight: int

    def cut(self, low: int, high: int) -> int:
        part = abs(self.weight) >> low & (1 << high - low) - 1
        return part if self.weight > 0 else -part


class Columns:
    """Hands out the digits of all weights from the lowest up. Only the terms that reach a limb are looked at for it."""

    def __init__(self, rows: Rows, limit: int) -> None:
        terms = (
            _Term((weight & -weight).bit_length() - 1, literal, node, weight)
            for literal, row in rows.items()
            for node, weight in (*row.terms.items(), (0, row.bias))
            if weight
        )
        self._waiting, self._limit = sorted(terms, reverse=True), limit
        self._open: list[_Term] = []
        self.low = 0

    def take(self, most: int, carried: int, limb_starts: Container[int]) -> dict[int, Affine]:
        """The rows of the next limb, which ends at `most` or before, and is added to a carry of this size."""
        low, reach = self.low, min(most, self.low + self._limit.bit_length())
        while self._waiting and self._waiting[-1].first < reach:
            self._open.append(self._waiting.pop())
        self._open = [term for term in self._open if abs(term.weight) >> low]
        ends = range(low + 2, reach + 1)
        high = low + 1 + bisect_right(ends, self._limit, key=lambda high: carried + self._size(high))
        if high < most:  # to end where an operand's limb does spares extracting its digits
            starts = (term.first for term in self._open if term.node in limb_starts)
            high = max((start for start in starts if low + high < 2 * start <= 2 * high), default=high)
        parts: dict[int, dict[int, int]] = defaultdict(dict)
        for term in self._open:
            if weight := term.cut(low, high):
                parts[term.literal][term.node] = weight
        self.low = high
        return {literal: Affine(terms, terms.pop(0, 0), 0, 0) for literal, terms in parts.items()}

    def _size(self, high: int) -> int:
        """A gate's own row is twice its operand, and a negative operand is shifted up and then corrected.

        Digits are extracted from a round number below the range.
        """
        sizes: dict[int, int] = defaultdict(int)
        corrections = 0
        for term in self._open:
            weight = term.cut(self.low, high)
            sizes[term.literal] += abs(weight)
            corrections += -weight if weight < 0 and term.literal != TRUE else 0
        gates = (2 * size for literal, size in sizes.items() if literal != TRUE)
        rounding = 1 << high - self.low if any(term.weight < 0 for term in self._open) else 0
        return max(sum(sizes.values()) + corrections + rounding, max(gates, default=0))
