"""Affine forms, and the sink that turns one into a neuron. Standard library only, so generators can carry it."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

Number = Any  # an int, or an exact rational: Fraction, or gmpy2's mpz or mpq


class Affine:
    """Σ weight·value + bias over a network's inputs and neurons, with bounds that hold on all 0/1 inputs.

    A form costs no neuron. Sums and multiples carry their bounds along by interval arithmetic.
    """

    __slots__ = ("bias", "high", "low", "terms")

    def __init__(self, terms: dict[int, Number], bias: Number, low: Number, high: Number) -> None:
        self.terms, self.bias, self.low, self.high = terms, bias, low, high

    def within(self, low: Number, high: Number) -> Affine:
        """The same form, with bounds that the caller knows and interval arithmetic does not."""
        return Affine(self.terms, self.bias, max(low, self.low), min(high, self.high))

    def __add__(self, other: Affine | Number) -> Affine:
        if isinstance(other, Affine):
            return total((self, other))
        return Affine(self.terms, self.bias + other, self.low + other, self.high + other)

    __radd__ = __add__

    def __mul__(self, factor: Number) -> Affine:
        low, high = (self.low, self.high) if factor >= 0 else (self.high, self.low)
        terms = {value: weight * factor for value, weight in self.terms.items()} if factor else {}
        return Affine(terms, self.bias * factor, low * factor, high * factor)

    __rmul__ = __mul__

    def __neg__(self) -> Affine:
        return self * -1

    def __sub__(self, other: Affine | Number) -> Affine:
        return self + -other

    def __rsub__(self, other: Number) -> Affine:
        return -self + other


def constant(value: Number) -> Affine:
    return Affine({}, value, value, value)


def variable(index: int, high: Number = 1) -> Affine:
    return Affine({index: 1}, 0, 0, high)


def total(forms: Iterable[Affine]) -> Affine:
    """The sum of many forms, in linear time."""
    terms: dict[int, Number] = {}
    bias = low = high = 0
    for form in forms:
        for value, weight in form.terms.items():
            if merged := terms.get(value, 0) + weight:
                terms[value] = merged
            else:
                del terms[value]
        bias, low, high = bias + form.bias, low + form.low, high + form.high
    return Affine(terms, bias, low, high) if terms else constant(bias)


def interval(
    terms: Iterable[tuple[int, Number]], bias: Number, range_of: Callable[[int], tuple[Number, Number]]
) -> tuple[Number, Number]:
    """The bounds of Σ weight·value + bias, given those of each value."""
    low = high = bias
    for value, weight in terms:
        least, most = range_of(value)
        low += weight * (least if weight > 0 else most)
        high += weight * (most if weight > 0 else least)
    return low, high


class Sink(Protocol):
    """Where neurons go: into arrays, a draft, or straight to a file."""

    def relu(self, form: Affine) -> Affine:
        """A new neuron max(0, form), bounded by `form.high`."""
        ...
