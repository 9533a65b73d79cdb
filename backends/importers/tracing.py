"""Running a model on symbols: each element of a tensor is an exact affine form, and each ReLU makes neurons.

A *tensor* here is `Forms` if it depends on the input, and else a NumPy array. The batch holds one vector.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import gmpy2
import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import starts_of
from reluc.ir.errors import LimitError, RelucError
from reluc.ir.interface import Interface
from reluc.ir.network import Network, in_layers
from reluc.ir.rows import Rows, exact_array

MAX_ELEMENTS = 1 << 25  # in one tensor of forms, and terms in one step: about 4 GB of exact fractions
_MAX_DENSE = 1 << 30  # products in one step, zeros included: more than a matrix in a 2 GB file has
_INT64_LIMIT = 2**62


@dataclass(frozen=True, eq=False)
class Forms:
    rows: Rows
    places: Array  # in the tensor's shape, the row of each element
    depth: int = 0  # the most ReLUs on a path to it

    @property
    def shape(self) -> tuple[int, ...]:
        return self.places.shape

    def flat(self) -> Rows:
        _limit(int(self.rows.lengths[self.places].sum()), MAX_ELEMENTS)
        return self.rows.picked(self.places.ravel())


type Tensor = Forms | Array


class Tracer:
    def __init__(self, shape: Sequence[int]) -> None:
        self._inputs = _limit(math.prod(shape), MAX_ELEMENTS)
        self._values = self._inputs
        self._layers: list[Rows] = []
        self._levels: list[int] = []
        self.input = _shaped(Rows.naming(np.arange(self._inputs)), shape)

    def relu(self, tensor: Tensor) -> Tensor:
        if not isinstance(tensor, Forms):
            return np.maximum(tensor, 0)
        rows = tensor.flat()
        # Levels never fall, so the neurons keep the order that they have in the model.
        level = max([tensor.depth + 1, *self._levels[-1:]])
        self._layers.append(rows)
        self._levels.append(level)
        self._values += len(rows)
        return _shaped(Rows.naming(np.arange(self._values - len(rows), self._values)), tensor.shape, level)

    def finish(self, output: Tensor, name: str) -> Network:
        """The network, with the labels x[i] and y[i] and no ranges."""
        readout = _as_forms(output).flat()
        rows = Rows.stacked([*self._layers, readout])
        rows = Rows(rows.starts, rows.sources, narrowed(rows.weights), narrowed(rows.biases))
        labels = (
            tuple(f"{port}[{i}]" for i in range(size)) for port, size in (("x", self._inputs), ("y", len(readout)))
        )
        levels = np.repeat(np.array(self._levels, np.int64), [len(layer) for layer in self._layers])
        return in_layers(Interface(name, next(labels), next(labels)), rows, None, levels=levels)


def exact(numbers: Array) -> Array:
    """The very values of an array of any real type: int64, or Python's integers and gmpy2's rationals."""
    if numbers.dtype == object:
        return numbers
    if numbers.dtype.kind in "biu":
        return exact_array(numbers.ravel().tolist()).reshape(numbers.shape)
    if numbers.dtype.kind not in "fV":  # NumPy knows bfloat16 and the 8-bit floats as void
        raise RelucError(f"its weights must be real numbers, not {numbers.dtype}")
    wide = numbers.astype(np.float64)
    if not np.isfinite(wide).all():
        raise RelucError("a weight is infinite or NaN")
    if (wide == np.rint(wide)).all() and np.abs(wide).max(initial=0) < _INT64_LIMIT:
        return wide.astype(np.int64)
    return np.array(list(map(gmpy2.mpq, wide.ravel().tolist())), object).reshape(numbers.shape)


def constant(tensor: Tensor) -> Array:
    if isinstance(tensor, Forms):
        raise RelucError("it needs a constant where it has a value that depends on the input, so it is not linear")
    return tensor


def rearranged(tensor: Tensor, move: Callable[[Array], Array]) -> Tensor:
    """Apply a NumPy function that only moves, drops or repeats elements."""
    if not isinstance(tensor, Forms):
        return np.asarray(move(tensor))
    return Forms(tensor.rows, np.asarray(move(tensor.places)), tensor.depth)


def take(tensor: Tensor, indices: Array, axis: int) -> Tensor:
    _limit(math.prod(tensor.shape) // max(tensor.shape[axis], 1) * indices.size, MAX_ELEMENTS)
    return rearranged(tensor, lambda array: np.take(array, indices, axis))


def concatenate(tensors: Sequence[Tensor], axis: int) -> Tensor:
    _limit(sum(math.prod(tensor.shape) for tensor in tensors), MAX_ELEMENTS)
    if not any(isinstance(tensor, Forms) for tensor in tensors):
        return np.concatenate([exact(constant(tensor)) for tensor in tensors], axis)
    joined, places = _joined(tensors)
    return Forms(joined.rows, np.concatenate(places, axis), joined.depth)


def add(*tensors: Tensor) -> Tensor:
    shape = np.broadcast_shapes(*(tensor.shape for tensor in tensors))
    _limit(math.prod(shape) * len(tensors), MAX_ELEMENTS)
    joined, places = _joined(tensors)
    stacked = Forms(joined.rows, np.stack(np.broadcast_arrays(*places), -1), joined.depth)
    return _like(_dot(stacked, np.ones(1, np.int64)), tensors)


def subtract(left: Tensor, right: Tensor) -> Tensor:
    return add(left, multiply(right, np.array(-1)))


def multiply(left: Tensor, right: Tensor) -> Tensor:
    return _product(*(rearranged(tensor, lambda array: array[..., None]) for tensor in (left, right)))


def divide(left: Tensor, right: Tensor) -> Tensor:
    divisors = exact(constant(right))
    if (divisors == 0).any():
        raise RelucError("it divides by 0")
    inverses = [1 / gmpy2.mpq(divisor) for divisor in divisors.ravel().tolist()]
    return multiply(left, np.array(inverses, object).reshape(divisors.shape))


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """As `numpy.matmul`."""
    if left.shape[-1] != right.shape[-2 if len(right.shape) > 1 else 0]:
        raise RelucError(f"it cannot multiply the shapes {list(left.shape)} and {list(right.shape)}")
    if len(right.shape) == 1:
        return _product(left, right)
    right = rearranged(right, lambda array: array.swapaxes(-1, -2))
    if len(left.shape) == 1:
        return _product(left, right)
    return _product(
        rearranged(left, lambda array: array[..., None, :]), rearranged(right, lambda array: array[..., None, :, :])
    )


def linear(tensor: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As PyTorch's: the weight has a row for each result."""
    product = matmul(tensor, rearranged(weight, np.transpose))
    return product if bias is None else add(product, bias)


def total(tensor: Tensor, axes: Sequence[int], keep_axes: bool) -> Tensor:
    def summed_last(array: Array) -> Array:
        moved = np.moveaxis(array, axes, range(-len(axes), 0))
        return moved.reshape(*moved.shape[: array.ndim - len(axes)], math.prod(array.shape[axis] for axis in axes))

    sums = _product(rearranged(tensor, summed_last), np.ones(1, np.int64))
    return rearranged(sums, lambda array: np.expand_dims(array, tuple(axes))) if keep_axes else sums


def scattered(tensor: Tensor, results: Array, count: int) -> Forms:
    """`count` sums along the last axis: element k goes to the one numbered `results[k]`."""
    forms = _as_forms(tensor)
    if results.shape != forms.shape[-1:] or not 0 <= results.min(initial=0) <= results.max(initial=0) < max(count, 1):
        raise RelucError("an index is missing or out of range")
    lines = math.prod(forms.shape[:-1])
    owners = (count * np.arange(lines)[:, None] + results).ravel()
    rows = _sums(forms.rows, forms.places.ravel(), np.ones(len(owners), np.int64), owners, lines * count)
    return _shaped(rows, (*forms.shape[:-1], count), forms.depth)


def _product(left: Tensor, right: Tensor) -> Tensor:
    """Broadcast, multiply, and sum along the last axis."""
    varying, factors = (right, left) if isinstance(right, Forms) else (left, right)
    return _like(_dot(_as_forms(varying), constant(factors)), (left, right))


def _dot(forms: Forms, factors: Array) -> Forms:
    places, factors = np.broadcast_arrays(forms.places, factors)
    _limit(places.size, _MAX_DENSE)
    shape = places.shape[:-1]
    _limit(max(math.prod(shape), int(np.count_nonzero(factors))), MAX_ELEMENTS)
    used = np.nonzero(factors)
    owners = np.ravel_multi_index(used[:-1], shape) if shape else np.zeros(len(used[0]), np.int64)
    return _shaped(_sums(forms.rows, places[used], exact(factors[used]), owners, math.prod(shape)), shape, forms.depth)


def _sums(rows: Rows, picked: Array, factors: Array, owners: Array, count: int) -> Rows:
    """`count` rows, where the one numbered `owners[k]` gains `factors[k]` times the row `picked[k]`."""
    _limit(int((rows.starts[picked + 1] - rows.starts[picked]).sum()), MAX_ELEMENTS)
    parts = rows.picked(picked)
    lengths, biased = parts.lengths, np.flatnonzero(parts.biases)
    keys, merged = np.unique(np.repeat(owners, lengths) << 32 | parts.sources, return_inverse=True)
    weights = _totals(parts.weights, np.repeat(factors, lengths), merged, len(keys))
    kept = np.flatnonzero(weights)
    return Rows(
        starts_of(np.bincount(keys[kept] >> 32, minlength=count)),
        (keys[kept] & 0xFFFFFFFF).astype(np.int32),
        weights[kept],
        _totals(parts.biases[biased], factors[biased], owners[biased], count),
    )


def _totals(left: Array, right: Array, owners: Array, count: int) -> Array:
    """For each owner, the exact total of its products."""
    if object in (left.dtype, right.dtype) or np.abs(left.astype(float) * right).sum() >= _INT64_LIMIT:
        left, right = left.astype(object), right.astype(object)
    totals = np.zeros(count, left.dtype)
    np.add.at(totals, owners, left * right)
    return totals


def _joined(tensors: Sequence[Tensor]) -> tuple[Forms, list[Array]]:
    """The elements of all these tensors in one, and the places of each one's."""
    parts = [_as_forms(tensor) for tensor in tensors]
    rows = Rows.stacked([part.flat() for part in parts])
    joined = _shaped(rows, (len(rows),), max(part.depth for part in parts))
    places = np.split(joined.places, np.cumsum([part.places.size for part in parts[:-1]], dtype=np.int64))
    return joined, [own.reshape(part.shape) for own, part in zip(places, parts, strict=True)]


def _as_forms(tensor: Tensor) -> Forms:
    if isinstance(tensor, Forms):
        return tensor
    nothing = np.zeros(0, np.int64)
    starts = np.zeros(_limit(tensor.size, MAX_ELEMENTS) + 1, np.int64)
    return _shaped(Rows(starts, nothing.astype(np.int32), nothing, exact(tensor).ravel()), tensor.shape)


def _like(result: Forms, operands: Sequence[Tensor]) -> Tensor:
    """Constants give a constant."""
    return result if any(isinstance(tensor, Forms) for tensor in operands) else result.rows.biases.reshape(result.shape)


def _shaped(rows: Rows, shape: Sequence[int], depth: int = 0) -> Forms:
    return Forms(rows, np.arange(len(rows)).reshape(shape), depth)


def narrowed(numbers: Array) -> Array:
    return exact_array(numbers.tolist()) if numbers.dtype == object else numbers


def _limit(count: int, most: int) -> int:
    if count > most:
        raise LimitError(f"one step of the model has {count:,} elements or terms, and the limit is {most:,}")
    return count
