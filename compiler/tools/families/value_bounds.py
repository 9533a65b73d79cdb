"""Checking that a network's values stay short, which is why exact evaluation takes polynomial time.

Let a neuron have the value a/b on 0/1 inputs, and let E be the wires a_e/b_e on the paths that end in it. Then

1. b divides the product of the b_e;
2. a/b is at most the product of the 1 + |a_e|/b_e;
3. a is at most the product of the |a_e| + b_e, and neither a nor b has more bits than the network's p-size.

Every factor is at least 1, so a bound that holds for a part of E holds for E. That spares most of the walking.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from math import prod
from typing import NamedTuple

import gmpy2
import numpy as np

from reluc.backends.evaluators.choice import Evaluator
from reluc.ir.affine import Number
from reluc.ir.arrays import Array
from reluc.ir.errors import ViolationError
from reluc.ir.measures import measure
from reluc.ir.network import Network, with_neurons_read_out

_VALUES_AT_ONCE = 1 << 24


class _Extremes(NamedTuple):
    """Of one neuron, over a tile of inputs."""

    value: Number
    numerator: int
    denominator: int  # the largest
    common_denominator: int


def check_value_bounds(network: Network, vectors: Array) -> int:
    """Evaluate exactly, check every neuron, and return the most bits in a numerator or a denominator."""
    return check_values(network, _neuron_values(network, vectors))


def _neuron_values(network: Network, vectors: Array) -> Iterator[Array]:
    """Tiles [neurons, some vectors]."""
    probe, neurons = Evaluator(with_neurons_read_out(network)), network.neurons
    tile = max(1, _VALUES_AT_ONCE // max(1, neurons))
    for first in range(0, len(vectors) if neurons else 0, tile):
        yield probe(vectors[first : first + tile])[:, :neurons].T


def check_values(network: Network, tiles: Iterable[Array]) -> int:
    cones, p_size = _Cones.of(network), measure(network).p_size
    longest = 1
    for neuron, found in chain.from_iterable(map(_extremes, tiles)):
        bits = max(found.numerator, found.denominator).bit_length()
        longest = max(longest, bits)
        broken = cones.broken_bound(neuron, found) or (bits > p_size and f"{bits} bits are more than the p-size")
        if broken:
            raise ViolationError(f"neuron {neuron} breaks a value bound: {broken}")
    return longest


def _extremes(values: Array) -> Iterator[tuple[int, _Extremes]]:
    """Leaves out the neurons that are only ever 0 or 1, which meet every bound."""
    if values.dtype != object:
        largest = values.max(axis=1, initial=0)
        for neuron in np.flatnonzero(largest > 1).tolist():
            yield neuron, _Extremes(int(largest[neuron]), int(largest[neuron]), 1, 1)
        return
    for neuron, row in enumerate(values):
        if not (seen := set(row.tolist())) <= {0, 1}:
            denominators = {value.denominator for value in seen}
            numerator = max(value.numerator for value in seen)
            yield neuron, _Extremes(max(seen), numerator, max(denominators), gmpy2.lcm(*denominators))


@dataclass(frozen=True)
class _Cones:
    """The wires behind each neuron."""

    network: Network
    path_denominators: list[int]  # for each neuron, the product of the b_e in the rows along one path that ends in it

    @staticmethod
    def of(network: Network) -> _Cones:
        cones = _Cones(network, [1] * network.neurons)
        for neuron in range(0 if network.rows.is_int64 else network.neurons):
            sources, weights = cones.row(neuron)
            behind = max((cones.path_denominators[source] for source in sources), default=1)
            own = prod(weight.denominator for weight in weights)
            cones.path_denominators[neuron] = behind * own if own > 1 else behind
        return cones

    def row(self, neuron: int) -> tuple[list[int], list[Number]]:
        """The neurons that it reads, and the weights of all its wires."""
        terms, first = self.network.rows.terms(neuron), self.network.input_count
        bias = self.network.rows.biases[neuron : neuron + 1].tolist()
        return [source - first for source in terms if source >= first], [*terms.values(), *bias]

    def broken_bound(self, neuron: int, found: _Extremes) -> str | None:
        """Multiply in the rows behind a neuron, nearest first, until the bounds hold or no row is left."""
        on_path = self.path_denominators[neuron]
        denominators, growth = gmpy2.mpz(1), gmpy2.mpq(1)
        order, seen = [neuron], {neuron}
        broken = None
        for behind in order:
            sources, weights = self.row(behind)
            denominators *= prod(weight.denominator for weight in weights)
            growth *= prod(1 + abs(weight) for weight in weights)
            if on_path % found.common_denominator and denominators % found.common_denominator:
                broken = "its denominator does not divide the product of those of the wires behind it"
            elif found.value > growth:
                broken = "its value exceeds the product of 1 + |weight| over the wires behind it"
            elif found.numerator > growth * max(on_path, denominators):
                broken = "its numerator exceeds the product of |numerator| + denominator over the wires behind it"
            else:
                return None
            order += [source for source in sources if source not in seen]
            seen.update(sources)
        return broken
