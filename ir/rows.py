"""Sparse affine rows with exact weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Rational

import numpy as np

from reluc.ir.affine import Affine, Number
from reluc.ir.arrays import Array
from reluc.ir.circuit import gather_spans, starts_of
from reluc.ir.errors import RelucError

_INT64_LIMIT = 2**62


def exact_array(numbers: Sequence[Number]) -> Array:
    """int64 if every number is an integer below 2^62 in magnitude; else objects, each an int or a gmpy2 rational."""
    plain = [number if type(number) is int else _exact(number) for number in numbers]
    small = all(type(number) is int and -_INT64_LIMIT < number < _INT64_LIMIT for number in plain)
    return np.array(plain, np.int64 if small else object)


def _exact(number: Number) -> Number:
    import gmpy2

    if not isinstance(number, Rational):
        raise RelucError(f"{number!r} is not exact; use an int or a Fraction")
    return int(number.numerator) if number.denominator == 1 else gmpy2.mpq(number)


@dataclass(frozen=True, eq=False)
class Rows:
    """Row r is Σ weights[k]·value[sources[k]] + biases[r] over k in starts[r]:starts[r + 1].

    Within a row no source repeats and no weight is 0. Weights and biases are as `exact_array` makes them.
    """

    starts: Array  # int64
    sources: Array  # int32
    weights: Array
    biases: Array

    @staticmethod
    def of(forms: Sequence[Affine]) -> Rows:
        return Rows(
            starts_of(np.array([len(form.terms) for form in forms], np.int64)),
            np.array([source for form in forms for source in form.terms], np.int32),
            exact_array([weight for form in forms for weight in form.terms.values()]),
            exact_array([form.bias for form in forms]),
        )

    @staticmethod
    def naming(values: Array) -> Rows:
        """A row for each of these values, that equals it."""
        ones = np.ones(len(values), np.int64)
        return Rows(np.arange(len(values) + 1), values.astype(np.int32), ones, np.zeros_like(ones))

    @staticmethod
    def stacked(parts: Sequence[Rows]) -> Rows:
        return Rows(
            starts_of(np.concatenate([part.lengths for part in parts])),
            np.concatenate([part.sources for part in parts]),
            np.concatenate([part.weights for part in parts]),
            np.concatenate([part.biases for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.biases)

    @property
    def lengths(self) -> Array:
        return np.diff(self.starts)

    @property
    def is_int64(self) -> bool:
        return self.weights.dtype == self.biases.dtype == np.int64

    def terms(self, row: int) -> dict[int, Number]:
        span = slice(self.starts[row], self.starts[row + 1])
        return dict(zip(self.sources[span].tolist(), self.weights[span].tolist(), strict=True))

    def sums(self, per_term: Array) -> Array:
        """For each row, the total of a quantity given for each term."""
        totals = np.zeros(len(self), per_term.dtype)
        filled = self.lengths > 0
        totals[filled] = np.add.reduceat(per_term, self.starts[:-1][filled])
        return totals

    def picked(self, rows: Array, renumber: Array | None = None) -> Rows:
        """Some rows, in this order. With `renumber`, value v becomes `renumber[v]`."""
        starts, terms = gather_spans(self.starts, rows)
        sources = self.sources[terms] if renumber is None else renumber[self.sources[terms]].astype(np.int32)
        return Rows(starts, sources, self.weights[terms], self.biases[rows])
