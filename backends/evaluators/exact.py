"""Evaluation in unbounded integers and rationals."""

import math
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from numbers import Rational
from typing import Any

import gmpy2
import numpy as np

from reluc.backends.evaluators import OutOfRange
from reluc.backends.tensors import stage_rows
from reluc.ir.affine import Number
from reluc.ir.arrays import Array
from reluc.ir.errors import RelucError
from reluc.ir.network import Network

_NUMBERS_AT_ONCE = 1 << 19
_TERMS_AT_ONCE = 1 << 10


def evaluate_exactly(network: Network, vectors: Array, upper: Array | None = None) -> Array:
    """The outputs for [batch, inputs] of real numbers."""
    first_output = network.input_count + network.neurons
    tiles = [values[first_output:].T.copy() for values in _exact_values(network, vectors, upper)]
    none = np.empty((0, len(network.rows) - network.neurons), object)
    return narrowed(_mapped(plain, np.concatenate([none, *tiles])))


def as_array(x: Any) -> Array:
    """What a user passed, with no number rounded."""
    if hasattr(x, "detach"):  # a PyTorch tensor, which may be on a GPU, or of a type that NumPy lacks
        x = x.detach().cpu()
        x = x.double() if x.is_floating_point() else x
    try:
        array = np.asarray(x)
    except ValueError:
        raise RelucError("the input vectors differ in length") from None
    # NumPy rounds the large integers of a list that also holds floats, or integers of the other sign.
    rounded = isinstance(x, list | tuple) and array.dtype.kind == "f" and (abs(array) >= 2**53).any()
    return np.array(x, object) if rounded else array


def plain_bools(array: Array) -> Array:
    """Bools as the numbers 0 and 1, although their True may be any byte but 0. Other arrays stay as they are."""
    return np.minimum(array.view(np.uint8), 1) if array.dtype == bool else array


def outside_ranges(vectors: Array, low: Array, high: Array) -> Array:
    """Which entries of [batch, inputs] are no integers within their input's bounds."""
    with np.errstate(invalid="ignore"):
        whole = vectors if vectors.dtype == object else vectors.astype(np.int64)
    return (whole != vectors) | (whole < low) | (whole > high) | (whole % 1 != 0 if vectors.dtype == object else False)


def exact_inputs(vectors: Array) -> Array:
    """Real numbers as the evaluators take them: whole, or as Fractions."""
    vectors = plain_bools(vectors)
    if vectors.dtype.kind in "iuf" and ((vectors == 0) | (vectors == 1)).all():
        return vectors.astype(np.uint8)
    return _mapped(plain, _operands(vectors))


def _exact_values(network: Network, vectors: Array, upper: Array | None = None) -> Iterator[Array]:
    """[inputs + neurons + outputs, vectors] for a few vectors at a time. A neuron above `upper` raises OutOfRange."""
    rows, inputs = network.rows, network.input_count
    weights, biases = _operands(rows.weights), _operands(rows.biases)
    blocks = list(_blocks(network))
    longest = max((terms.stop - terms.start for _, _, terms, _, _ in blocks), default=0)
    tile = max(1, _NUMBERS_AT_ONCE // (1 + inputs + len(rows) + longest))
    for first_vector in range(0, len(vectors), tile):
        batch = _operands(vectors[first_vector : first_vector + tile])
        values = np.empty((inputs + len(rows), len(batch)), object)
        values[:inputs] = batch.T
        for first, last, terms, filled, starts in blocks:
            sums = values[inputs + first : inputs + last]
            sums[:] = biases[first:last, None]
            sums[filled] += np.add.reduceat(values[rows.sources[terms]] * weights[terms, None], starts)
            if first < network.neurons:
                np.maximum(sums, 0, out=sums)
                if upper is not None and (over := sums.max(axis=1) > upper[first:last]).any():
                    raise OutOfRange(first + int(over.argmax()))
        yield values


def _blocks(network: Network) -> Iterator[tuple[int, int, slice, Array, Array]]:
    """Runs of rows within a layer: their bounds, their terms, which of them have any, and where those begin."""
    starts = network.rows.starts
    cuts = np.union1d(stage_rows(network), np.flatnonzero(np.diff(starts // _TERMS_AT_ONCE)) + 1)
    for first, last in pairwise(cuts.tolist()):
        filled = starts[first + 1 : last + 1] > starts[first:last]
        yield first, last, slice(starts[first], starts[last]), filled, starts[first:last][filled] - starts[first]


def narrowed(outputs: Array) -> Array:
    """uint8 if every output is a bit, else int64 if every one fits, else as they are."""
    if outputs.dtype == object and not all(type(value) is int and value.bit_length() < 64 for value in outputs.flat):
        return outputs
    outputs = outputs.astype(np.int64, copy=False)
    return outputs.astype(np.uint8) if outputs.min(initial=0) >= 0 and outputs.max(initial=0) <= 1 else outputs


def _operands(numbers: Array) -> Array:
    """Python's integers are the faster for small numbers, and gmpy2's for all others."""
    if numbers.dtype.kind in "biu":
        return plain_bools(numbers).astype(object)
    return _mapped(_operand, numbers)


def _operand(number: Any) -> Number:
    if isinstance(number, Rational):
        top, bottom = int(number.numerator), int(number.denominator)
    elif isinstance(number, np.bool_):
        top, bottom = int(number), 1
    elif isinstance(number, float | np.floating | Decimal) and math.isfinite(number):
        top, bottom = number.as_integer_ratio()
    else:
        raise RelucError(f"an input is {number!r:.40}, which is not a finite real number")
    return gmpy2.mpq(top, bottom) if bottom != 1 else top if top.bit_length() < 64 else gmpy2.mpz(top)


def plain(number: Number) -> int | Fraction:
    return int(number) if number.denominator == 1 else Fraction(int(number.numerator), int(number.denominator))


def _mapped(function: Any, numbers: Array) -> Array:
    return np.fromiter(map(function, numbers.flat), object, numbers.size).reshape(numbers.shape)
