"""The sizes of a network, and the number types in which it is exact."""

from dataclasses import dataclass

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.network import Network, earliest_levels
from reluc.ir.number_types import FLOAT_TYPES


@dataclass(frozen=True)
class Stats:
    inputs: int
    outputs: int
    neurons: int
    wires: int  # non-zero weights and biases
    depth: int  # most neurons on a path
    width: int  # most neurons in a layer
    fan_in: int  # most weights in a row, the bias aside
    p_size: int  # bits in the numerators and denominators of all wires
    precision: int | None  # significand bits that make floating point exact, if any do
    exact_in: tuple[str, ...]  # the float types that have them
    layered: bool


def measure(network: Network) -> Stats:
    rows = network.rows
    # A readout that only names one value costs nothing.
    lengths = rows.lengths
    naming = np.flatnonzero((lengths == 1) & (rows.biases == 0) & (np.arange(len(rows)) >= network.neurons))
    naming = naming[rows.weights[rows.starts[naming]] == 1]
    lengths[naming] = 0
    biases = rows.biases[rows.biases != 0]
    precision, fraction_bits = _precision(network)
    # A weight on a small fraction can overflow although its product does not.
    heaviest = np.abs(rows.weights).max(initial=0) if fraction_bits else 0
    return Stats(
        inputs=network.input_count,
        outputs=len(network.interface.outputs),
        neurons=network.neurons,
        wires=int(lengths.sum()) + len(biases),
        depth=int(earliest_levels(rows, network.input_count, network.neurons).max(initial=0)),
        width=int(np.diff(network.layers).max(initial=0)),
        fan_in=int(lengths.max(initial=0)),
        p_size=_bits(rows.weights) + _bits(biases) - 2 * len(naming),
        precision=precision,
        exact_in=tuple(
            name
            for name, kind in FLOAT_TYPES.items()
            if precision is not None
            and precision <= kind.significand_bits
            and fraction_bits <= kind.fraction_bits
            and heaviest < 4 << kind.fraction_bits
        ),
        layered=network.is_layered,
    )


def _bits(numbers: Array) -> int:
    if numbers.dtype == object:
        return sum(number.numerator.bit_length() + number.denominator.bit_length() for number in numbers.tolist())
    smeared = np.abs(numbers)
    for shift in (1, 2, 4, 8, 16, 32):
        smeared |= smeared >> shift
    return int(np.bitwise_count(smeared).sum(dtype=np.int64)) + len(numbers)


def signed_totals(network: Network) -> tuple[Array, Array]:
    """For each row, bounds on the total of its positive terms and on the magnitude of its negative ones.

    Every partial sum, in any order, lies between the two. A value counts as at least 1 unless it is a fraction,
    so that each weight by itself is covered too.
    """
    assert network.upper is not None
    rows = network.rows
    upper = np.concatenate([np.ones(network.input_count, np.int64), np.where(network.upper == 0, 1, network.upper)])
    weights, biases, reach = rows.weights, rows.biases, upper[rows.sources]
    fits = rows.is_int64 and reach.dtype == np.int64
    if not fits or (rows.sums(np.abs(weights) * reach.astype(float)) + np.abs(biases)).max(initial=0) >= 2**62:
        weights, biases, reach = weights.astype(object), biases.astype(object), reach.astype(object)
    terms = weights * reach
    return rows.sums(np.maximum(terms, 0)) + np.maximum(biases, 0), -rows.sums(np.minimum(terms, 0)) - np.minimum(
        biases, 0
    )


def _precision(network: Network) -> tuple[int | None, int]:
    """The least b such that each row's totals are at most 2^b of its finest unit; and the most bits after the point."""
    fraction_bits = None if network.upper is None else _fraction_bits(network)
    if fraction_bits is None:
        return None, 0
    totals = np.maximum(*signed_totals(network))
    if fraction_bits.any():
        totals = totals * np.array([1 << bits for bits in fraction_bits.tolist()], object)
    largest = totals.max(initial=1)
    return max(1, (int(-(-largest // 1)) - 1).bit_length()), int(fraction_bits.max(initial=0))


def _fraction_bits(network: Network) -> Array | None:
    """For each row, the binary digits that its value can have after the point; None if a weight is not dyadic."""
    rows = network.rows
    if rows.is_int64:
        return np.zeros(len(rows), np.int64)
    numbers = [*rows.weights.tolist(), *rows.biases.tolist()]
    denominators = [int(number.denominator) for number in numbers]
    if any(denominator & (denominator - 1) for denominator in denominators):
        return None
    # The digits that a factor adds: negative for an even number, so that a neuron can be rescaled at no cost.
    digits = [
        denominator.bit_length() - (numerator & -numerator).bit_length() if numerator else 0
        for numerator, denominator in zip((int(number.numerator) for number in numbers), denominators, strict=True)
    ]
    starts, sources = rows.starts.tolist(), rows.sources.tolist()
    after_point = [0] * network.input_count
    for row in range(len(rows)):
        of_terms = (after_point[sources[at]] + digits[at] for at in range(starts[row], starts[row + 1]))
        after_point.append(max([0, digits[len(sources) + row], *of_terms]))
    return np.array(after_point[network.input_count :], np.int64)
