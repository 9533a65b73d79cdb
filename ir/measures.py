"""The sizes of a network, and the number types in which it is exact."""

from dataclasses import dataclass
from typing import Any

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
    exact_in: tuple[str, ...]  # the float types that have them; TF32 needs them for the operands alone
    layered: bool
    operand_bits: int | None = None  # most significant bits in a weight, or in a value that a row reads


def measure(network: Network) -> Stats:
    rows = network.rows
    # A readout that only names one value costs nothing.
    lengths = rows.lengths
    naming = np.flatnonzero((lengths == 1) & (rows.biases == 0) & (np.arange(len(rows)) >= network.neurons))
    naming = naming[rows.weights[rows.starts[naming]] == 1]
    lengths[naming] = 0
    biases = rows.biases[rows.biases != 0]
    precision = operand_bits = None
    exact_in: tuple[str, ...] = ()
    if (fraction_bits := None if network.upper is None else _fraction_bits(network)) is not None:
        precision = _precision(network, fraction_bits)
        operand_bits = int(_operand_bits(network, fraction_bits).max(initial=1))
        exact_in = _exact_types(network, precision, operand_bits, int(fraction_bits.max(initial=0)))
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
        exact_in=exact_in,
        layered=network.is_layered,
        operand_bits=operand_bits,
    )


def _exact_types(network: Network, precision: int, operand_bits: int, fraction_bits: int) -> tuple[str, ...]:
    # A weight on a small fraction can overflow although its product does not.
    heaviest = np.abs(network.rows.weights).max(initial=0) if fraction_bits else 0
    return tuple(
        name
        for name, kind in FLOAT_TYPES.items()
        if operand_bits <= kind.significand_bits
        and precision <= FLOAT_TYPES["float32" if name == "tf32" else name].significand_bits
        and fraction_bits <= kind.fraction_bits
        and heaviest < 4 << kind.fraction_bits
    )


def _bits(numbers: Array) -> int:
    if numbers.dtype == object:
        return sum(number.numerator.bit_length() + number.denominator.bit_length() for number in numbers.tolist())
    return int(_bit_lengths(numbers).sum()) + len(numbers)


def _bit_lengths(integers: Array) -> Array:
    if integers.dtype == object:
        return np.array([int(integer).bit_length() for integer in integers.tolist()], np.int64)
    smeared = np.abs(integers)
    for shift in (1, 2, 4, 8, 16, 32):
        smeared |= smeared >> shift
    return np.bitwise_count(smeared).astype(np.int64)


def input_bounds(network: Network) -> tuple[Array, Array]:
    """The least and the largest value of each input."""
    low, high = np.array(network.interface.input_ranges, np.int64).reshape(-1, 2).T
    return low, high


def signed_totals(network: Network) -> tuple[Array, Array]:
    """For each row, bounds on the total of its positive terms and on the magnitude of its negative ones.

    Every partial sum, in any order, lies between the two. A neuron counts as at least 1 unless it is a fraction,
    so that each weight by itself is covered too.
    """
    assert network.upper is not None
    rows, (low, high) = network.rows, input_bounds(network)
    upper = np.concatenate([high, np.where(network.upper == 0, 1, network.upper)])
    weights, biases, above = rows.weights, rows.biases, upper[rows.sources]
    below: Any = np.append(low, np.zeros(network.neurons, np.int64))[rows.sources] if low.any() else 0
    fits = rows.is_int64 and above.dtype == np.int64
    if (
        not fits
        or (rows.sums(np.abs(weights) * (above - below).astype(float)) + np.abs(biases)).max(initial=0) >= 2**62
    ):
        weights, biases, above = weights.astype(object), biases.astype(object), above.astype(object)
    ends = weights * above, weights * below if low.any() else 0
    positive, negative = rows.sums(np.maximum(*ends)), rows.sums(np.minimum(*ends))
    return positive + np.maximum(biases, 0), -negative - np.minimum(biases, 0)


def row_operand_bits(network: Network) -> Array:
    """For each row, the most significant bits in one of its weights or of the values that it reads.

    A matrix product that rounds its operands to so many bits leaves the row as it is. The network has a precision.
    """
    fraction_bits = _fraction_bits(network)
    assert fraction_bits is not None
    return _operand_bits(network, fraction_bits)


def _operand_bits(network: Network, fraction_bits: Array) -> Array:
    assert network.upper is not None
    rows, (low, high) = network.rows, input_bounds(network)
    of_values = np.append(_bits_up_to(np.maximum(-low, high)), _bits_up_to(network.upper, fraction_bits))
    tops = rows.weights
    if tops.dtype == object:
        tops = np.array([int(weight.numerator) for weight in tops.tolist()], object)
    of_terms = np.maximum(_bit_lengths(tops) - _bit_lengths(tops & -tops) + 1, of_values[rows.sources])
    bits, filled = np.ones(len(rows), np.int64), rows.lengths > 0
    bits[filled] = np.maximum.reduceat(of_terms, rows.starts[:-1][filled])
    return bits


def _precision(network: Network, fraction_bits: Array) -> int:
    """The least b such that each row's totals, and each input, are at most 2^b of its finest unit."""
    low, high = input_bounds(network)
    of_rows = _bits_up_to(np.maximum(*signed_totals(network)), fraction_bits)
    return int(max(of_rows.max(initial=1), _bits_up_to(np.maximum(-low, high)).max(initial=1)))


def _bits_up_to(bounds: Array, fraction_bits: Array | None = None) -> Array:
    """The significand bits that hold every multiple of 2^-fraction_bits from 0 to each bound."""
    if fraction_bits is not None and fraction_bits.any():
        bounds = bounds * np.array([1 << bits for bits in fraction_bits[: len(bounds)].tolist()], object)
    return _bit_lengths(np.maximum(-(-bounds // 1) - 1, 1))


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
