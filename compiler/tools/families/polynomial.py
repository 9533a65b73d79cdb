"""Polynomials in n, for step bounds and size bounds."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import zip_longest
from math import ceil, prod

from reluc.ir.affine import Number


@dataclass(frozen=True)
class Polynomial:
    """Coefficients are rational and never negative, lowest power first. The last is not 0."""

    coefficients: tuple[Fraction, ...]

    @staticmethod
    def of(value: Polynomial | Number) -> Polynomial:
        return value if isinstance(value, Polynomial) else Polynomial((Fraction(value),) if value else ())

    @property
    def degree(self) -> int:
        return max(len(self.coefficients) - 1, 0)

    def __call__(self, n: int) -> int:
        """The value, rounded down."""
        return int(sum(coefficient * n**power for power, coefficient in enumerate(self.coefficients)))

    def __add__(self, other: Polynomial | Number) -> Polynomial:
        pairs = zip_longest(self.coefficients, Polynomial.of(other).coefficients, fillvalue=Fraction())
        return Polynomial(tuple(a + b for a, b in pairs))

    __radd__ = __add__

    def __mul__(self, other: Polynomial | Number) -> Polynomial:
        result = Polynomial(())
        for power, factor in enumerate(Polynomial.of(other).coefficients):
            if factor and self.coefficients:
                result += Polynomial((Fraction(),) * power + tuple(factor * own for own in self.coefficients))
        return result

    __rmul__ = __mul__

    def __pow__(self, exponent: int) -> Polynomial:
        return prod([self] * exponent, start=Polynomial.of(1))

    def rounded_up(self) -> Polynomial:
        return Polynomial(tuple(Fraction(ceil(coefficient)) for coefficient in self.coefficients))

    def __str__(self) -> str:
        terms = []
        for power, coefficient in reversed(list(enumerate(self.coefficients))):
            top = "" if coefficient.numerator == 1 and power else str(coefficient.numerator)
            bottom = "" if coefficient.denominator == 1 else f"/{coefficient.denominator}"
            if coefficient:
                terms.append(top + ("" if power == 0 else "n" if power == 1 else f"n^{power}") + bottom)
        return " + ".join(terms) or "0"


N = Polynomial((Fraction(0), Fraction(1)))
