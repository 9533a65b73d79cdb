"""Tight ranges from the weights alone, where interval arithmetic diverges.

Intervals forget that a + b - 2·relu(a + b - 1) is a bit, because they bound each term by itself. Here the neurons that
are functions of one integer form, their *base*, make a *cluster*. A form is *peeled* into a sum of such functions by
moving a multiple of each base next to its neurons: the XOR above is s - 2·relu(s - 1) for s = a + b, whose range is
read off a table. Where the clusters' ranges add up to more than samples show, a SAT solver tries to rule out the rest.

Samples only steer the choices. Every bound is computed in exact integers and holds on all inputs.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import numpy as np

from reluc.ir.affine import Affine, Number
from reluc.ir.arrays import Array
from reluc.ir.small_sums import MAX_CHOICES, Choice, SmallSums, Term

MAX_STEPS = 20_000_000  # about one for each term handled; ten seconds or so
_STEPS_PER_CLAUSE = 8  # so that each kind of step takes about as long
_PROPAGATIONS_PER_STEP = 10
_SAMPLES = 128  # enough to show both ends of a sum of four bits
_MAX_KNOTS = 48  # past which a neuron starts a cluster of its own
_MULTIPLES_TRIED = 3  # of a base: the commonest ratios of its terms to a form's
_LARGEST = 1e100  # samples stop here, so that no product overflows
_BASE = -1  # stands for a cluster's base, among its members

type Terms = dict[int, int]
type Peeled = dict[int, Terms]  # by cluster: the weights of its members and of its base


@dataclass(eq=False)
class _Cluster:
    base: Terms  # over earlier values; empty for an input, which is its own base
    samples: Array  # of the base
    # Each member's value at each knot. The knots, `tables[_BASE]`, rise through the base's range, and every member is
    # linear between two of them.
    tables: dict[int, list[int]]
    choice: Choice | None = None  # the base in the solver, once it is there

    def table(self, weights: Terms) -> list[int]:
        columns = ([weight * entry for entry in self.tables[member]] for member, weight in weights.items())
        return list(map(sum, zip(*columns, strict=True))) or [0] * len(self.tables[_BASE])

    def value(self, table: list[int], base: int) -> int:
        knots = self.tables[_BASE]
        at = bisect_left(knots, base)
        if knots[at] == base:
            return table[at]
        return table[at] - (table[at] - table[at - 1]) // (knots[at] - knots[at - 1]) * (knots[at] - base)

    def add_member(self, member: int, weights: Terms, bias: int) -> None:
        """Add relu(Σ weights + bias), with knots on both sides of each place where it bends."""
        knots, table = self.tables[_BASE], [entry + bias for entry in self.table(weights)]
        bends = set()
        for (left, first), (right, second) in pairwise(zip(knots, table, strict=True)):
            if first * second < 0:
                below = left + first * (right - left) // (first - second)
                bends |= {below, below + 1}
        self.tables[member] = table
        if not bends <= set(knots):
            knots = sorted(bends.union(knots))
            self.tables = {key: [self.value(old, knot) for knot in knots] for key, old in self.tables.items()}
        self.tables[member] = [max(entry, 0) for entry in self.tables[member]]


class Clusters:
    """The values of a network, added in order. Each is held as an integer: a multiple of a unit of its own."""

    def __init__(self, input_ranges: Sequence[tuple[int, int]]) -> None:
        self.values = len(input_ranges)
        self._steps = 0
        self._sums = SmallSums()
        self._units: list[Number] = [1] * self.values
        self._homes = list(range(self.values))  # the cluster of each value
        self._by_base: dict[frozenset[tuple[int, int]], int] = {}
        chance = np.random.default_rng(0)
        self._samples = [chance.integers(low, high + 1, _SAMPLES).astype(float) for low, high in input_ranges]
        self._clusters = [
            _Cluster({}, samples, dict.fromkeys((_BASE, value), _knots(*ends)))
            for value, (samples, ends) in enumerate(zip(self._samples, input_ranges, strict=True))
        ]

    @property
    def has_steps_left(self) -> bool:
        in_solver = self._sums.clauses * _STEPS_PER_CLAUSE + self._sums.propagations // _PROPAGATIONS_PER_STEP
        return self._steps + in_solver < MAX_STEPS

    def tightened(self, form: Affine) -> Affine:
        """The form with the best bounds that can be proved."""
        terms, bias, unit = self._in_integers(form)
        samples = self._sampled(terms)
        low, high, _ = self._bounds(self._peel(terms, samples), samples)
        return form.within((low + bias) * unit, (high + bias) * unit)

    def add_neuron(self, form: Affine) -> Number:
        """Add the next value, relu(form), and return its upper bound. The form's own bounds are taken as true."""
        terms, bias, unit = self._in_integers(form)
        samples = self._sampled(terms)
        base, factor = _primitive(terms)
        known = self._by_base.get(key := frozenset(base.items()))
        peeled = {known: {_BASE: factor}} if known is not None else self._peel(terms, samples)
        if len(peeled) == 1 and len(self._clusters[home := next(iter(peeled))].tables[_BASE]) <= _MAX_KNOTS:
            weights = peeled[home]
        else:
            low, high, choice = self._bounds(peeled, samples)
            ends = max(low, -(-form.low // unit) - bias), min(high, form.high // unit - bias)
            low, high = ends if factor > 0 else reversed(ends)
            knots = _knots(int(-(-low // factor)), int(high // factor))
            if choice:
                choice = self._sums.restricted(choice, lambda total: not total % factor and ends[0] <= total <= ends[1])
                choice = {total // factor: one for total, one in choice.items()}
            home, weights = len(self._clusters), {_BASE: factor}
            self._by_base[key] = home
            self._clusters.append(_Cluster(base, samples / _rough(factor), {_BASE: knots}, choice))
        self._clusters[home].add_member(self.values, weights, bias)
        self._homes.append(home)
        self._units.append(unit)
        self._samples.append(np.clip(samples + _rough(bias), 0, _LARGEST))
        self.values += 1
        return min(max(self._clusters[home].tables[self.values - 1]) * unit, max(form.high, 0))

    def _in_integers(self, form: Affine) -> tuple[Terms, int, Number]:
        """The form as a unit times integer terms and an integer bias."""
        numbers = [*(weight * self._units[value] for value, weight in form.terms.items()), form.bias]
        top = math.gcd(*(int(number.numerator) for number in numbers)) or 1
        bottom = math.lcm(*(int(number.denominator) for number in numbers))
        *weights, bias = (int(number * bottom // top) for number in numbers)
        return dict(zip(form.terms, weights, strict=True)), bias, top if bottom == 1 else Fraction(top, bottom)

    def _sampled(self, terms: Terms) -> Array:
        self._steps += len(terms) + _SAMPLES
        rows = np.array([self._samples[value] for value in terms]).reshape(len(terms), _SAMPLES)
        return np.array([_rough(weight) for weight in terms.values()]) @ rows

    def _peel(self, terms: Terms, samples: Array) -> Peeled:
        """From the latest cluster down, take its members out of the form, with the multiple of its base that leaves
        the least range in all."""
        left: Peeled = defaultdict(dict)
        for value, weight in terms.items():
            left[self._homes[value]][value] = weight
        peeled = {}
        while left:
            weights = left.pop(home := max(left))
            if not weights:
                continue
            peeled[home], cluster = weights, self._clusters[home]
            self._steps += len(left) + len(cluster.base) + _SAMPLES
            samples = samples - self._sampled(weights)
            found = ((left.get(self._homes[value], {}).get(value, 0), weight) for value, weight in cluster.base.items())
            ratios = Counter(mine // its for mine, its in found if mine and not mine % its)
            if not ratios:
                continue
            costs = []
            for multiple in (0, *(ratio for ratio, _ in ratios.most_common(_MULTIPLES_TRIED))):
                table = cluster.table(weights | {_BASE: multiple})
                rest = np.ptp(samples - _rough(multiple) * cluster.samples)
                costs.append((_rough(max(table) - min(table)) + rest, -ratios[multiple], multiple))
            if multiple := min(costs)[2]:
                weights[_BASE] = multiple
                samples = samples - _rough(multiple) * cluster.samples
                for value, weight in cluster.base.items():
                    others = left[self._homes[value]]
                    if remaining := others.pop(value, 0) - multiple * weight:
                        others[value] = remaining
        return peeled

    def _bounds(self, peeled: Peeled, samples: Array) -> tuple[int, int, Choice | None]:
        """The least and the largest value of a form; and the form in the solver, if it has few values."""
        tables = {home: self._clusters[home].table(weights) for home, weights in sorted(peeled.items())}
        terms = [self._in_solver(self._clusters[home], table) for home, table in tables.items()]
        if not all(terms) or (choice := self._sums.total(terms)) is None:
            return sum(map(min, tables.values())), sum(map(max, tables.values())), None
        self._sums.trim(choice, samples.min(), samples.max())
        return min(choice), max(choice), choice

    def _in_solver(self, cluster: _Cluster, table: list[int]) -> Term:
        """A function of a cluster's base as a term of a sum, or nothing if it has many values."""
        knots = cluster.tables[_BASE]
        if cluster.choice is None and knots[-1] - knots[0] < MAX_CHOICES:
            cluster.choice = self._sums.free(knots)
        if cluster.choice is not None:
            return tuple((variable, cluster.value(table, base)) for base, variable in cluster.choice.items())
        spans = pairwise(zip(knots, table, strict=True))
        if any(right - left > 1 and first != second for (left, first), (right, second) in spans):
            return ()
        return tuple((variable, number) for number, variable in self._sums.free(sorted(set(table))).items())


def _rough(number: int) -> float:
    return float(max(-_LARGEST, min(number, _LARGEST)))


def _knots(low: int, high: int) -> list[int]:
    return list(range(low, max(low, high) + 1)) if high - low < MAX_CHOICES else [low, high]


def _primitive(terms: Terms) -> tuple[Terms, int]:
    """The terms without their common factor and with a positive weight on the latest value; and that factor."""
    factor = math.gcd(*terms.values()) * (1 if terms[max(terms)] > 0 else -1) if terms else 1
    return {value: weight // factor for value, weight in terms.items()}, factor
