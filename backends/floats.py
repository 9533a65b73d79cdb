"""Weights in floating point, and the refusal of every type that could give a wrong bit."""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from reluc.backends.tensors import stage_rows, tensor_values
from reluc.ir.arrays import Array
from reluc.ir.errors import LimitError, RelucError
from reluc.ir.measures import Stats, measure
from reluc.ir.network import Network
from reluc.ir.number_types import FLOAT_TYPES

FILE_TYPES = ("float16", "float32", "float64")
MAX_BYTES = 2**31 - 2**24  # of weights in one model; an ONNX file stops at 2 GB


def stats_of(network: Network) -> Stats:
    return getattr(network, "stats", None) or measure(network)


def float_type(network: Network, dtype: Any, inexact: bool, offered: Collection[str] = FILE_TYPES) -> str:
    """The name of the type to use: `dtype`, else float64 if the network was compiled for it, else float32."""
    stats, trained_in = stats_of(network), network.meaning.float_type
    if dtype is None:
        budget = network.meaning.precision_budget
        wide = budget in range(FLOAT_TYPES["float32"].significand_bits + 1, FLOAT_TYPES["float64"].significand_bits + 1)
        dtype = trained_in if trained_in in offered else "float64" if wide else "float32"
    name = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")
    if name not in offered:
        raise RelucError(f'the float types here are {", ".join(offered)}, not "{name}"')
    if name in stats.exact_in or (inexact and network.meaning.real_data):
        return name
    if trained_in and _holds_weights(network, name, trained_in):
        return name
    if network.meaning.real_data:
        raise LimitError(
            f"{name} would round this network, which is fitted to real data; "
            "a .json file keeps it exact, and --inexact (inexact=True in Python) accepts the rounding"
        )
    if stats.precision is None:
        reason = "its values are not proven to fit any float type"
    elif stats.precision > FLOAT_TYPES[name].significand_bits:
        reason = f"it needs {stats.precision:,} bits of precision and {name} has {FLOAT_TYPES[name].significand_bits}"
    else:
        reason = f"it has values too close to 0 for {name}"
    if exact := [other for other in stats.exact_in if other in offered]:
        advice = f'{exact[0]} would be exact (--precision {exact[0]}, or dtype="{exact[0]}" in Python)'
    else:
        advice = f"only a .json file keeps these weights exact; a circuit compiled with --precision {name} would fit"
    raise LimitError(f"{name} could give a wrong bit for this network: {reason}; {advice}")


def _holds_weights(network: Network, name: str, trained_in: str) -> bool:
    """Whether this type is as wide as the one that a network was trained in, and rounds none of its weights."""
    if any(ours < theirs for ours, theirs in zip(FLOAT_TYPES[name], FLOAT_TYPES[trained_in], strict=True)):
        return False
    carrier = name if name in FILE_TYPES else "float32"  # NumPy has no bfloat16
    numbers = network.rows.weights, network.rows.biases
    return all(as_floats(part, carrier).tolist() == part.tolist() for part in numbers)


def as_floats(numbers: Array, dtype: str) -> Array:
    try:
        with np.errstate(over="raise"):
            if numbers.dtype == object:
                numbers = np.array([int(n.numerator) / int(n.denominator) for n in numbers.tolist()])
            return numbers.astype(dtype)
    except OverflowError, FloatingPointError:
        raise LimitError(f"a weight is too large for {dtype}") from None


def dense_layers(network: Network, dtype: str) -> Iterator[tuple[Array, Array]]:
    """For a layered network, each stage's matrix [results, values of the tensor before] and biases."""
    rows, stages, tensors = network.rows, stage_rows(network), tensor_values(network)
    size = int(np.diff(stages) @ np.diff(tensors)) * np.dtype(dtype).itemsize
    if size > MAX_BYTES:
        raise LimitError(
            f"its dense matrices take {size / 2**30:,.1f} GB, and the limit is 2 GB; without --layered they are sparse"
        )
    weights, biases, lengths = as_floats(rows.weights, dtype), as_floats(rows.biases, dtype), rows.lengths
    for (first, last), (low, high) in zip(pairwise(stages), pairwise(tensors), strict=True):
        terms = slice(rows.starts[first], rows.starts[last])
        yield dense(lengths[first:last], rows.sources[terms] - low, weights[terms], high - low), biases[first:last]


def dense(lengths: Array, columns: Array, weights: Array, width: int) -> Array:
    matrix = np.zeros((len(lengths), width), weights.dtype)
    matrix[np.repeat(np.arange(len(lengths)), lengths), columns] = weights
    return matrix
