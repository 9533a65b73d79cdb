"""The fast evaluator: integer networks on their domain, in the narrowest integers that their ranges allow.

Ranges only choose the widths. The kernel compares every value with its bound, so a wrong range gives no wrong result.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from reluc.backends.evaluators import OutOfRange, simd
from reluc.backends.evaluators.exact import outside_ranges, plain_bools
from reluc.backends.evaluators.simd import SQUARE, TILE
from reluc.ir.arrays import Array
from reluc.ir.circuit import starts_of
from reluc.ir.interface import Column, Interface
from reluc.ir.jit import cores, kernel
from reluc.ir.measures import input_bounds, signed_totals
from reluc.ir.network import Network
from reluc.ir.rows import Rows

_BITS_AT_ONCE = 1 << 18  # the caller's array is converted in pieces that stay in the cache
_STEPS_PER_THREAD = 1 << 25  # terms × vectors that are worth starting a thread for
_ALIGNMENT = 64


class NotBits(Exception):
    """An input is neither 0 nor 1; or, with integer ports, is no integer in its range."""


@dataclass(frozen=True, eq=False)
class Program:
    """A network laid out for `simd.run_tiles`."""

    inputs: int
    outputs: int
    word_outputs: bool  # int64 readouts, rather than bits
    lines: Array
    places: Array
    weights: Array
    slots: int
    columns: tuple[Column, ...] = ()  # with integer ports: the kernel's inputs are their bytes

    def __call__(self, vectors: Array, threads: int | None = None) -> Array:
        """The outputs for [batch, inputs]. Raises NotBits or OutOfRange rather than return a wrong one."""
        tiles = -(-len(vectors) // TILE)
        result = np.empty((self.outputs, tiles, TILE), np.int64 if self.word_outputs else np.uint8)
        steps = len(vectors) * (len(self.weights) + len(self.lines) + 16 * self.inputs)
        threads = max(1, min(threads or cores(), tiles, steps // _STEPS_PER_THREAD))
        shares = [range(tiles * share // threads, tiles * (share + 1) // threads) for share in range(threads)]
        with ThreadPoolExecutor(threads) as pool:
            others = [pool.submit(self._run, vectors, result, share) for share in shares[1:]]
            self._run(vectors, result, shares[0])
            for other in others:
                other.result()
        return result.reshape(self.outputs, tiles * TILE)[:, : len(vectors)].T

    def _run(self, vectors: Array, result: Array, tiles: range) -> None:
        space = np.empty(self.slots * TILE + _ALIGNMENT, np.uint8)
        tile = space[-space.ctypes.data % _ALIGNMENT :]
        step = max(1, min(len(tiles), _BITS_AT_ONCE // (TILE * max(1, self.inputs))))
        bits = np.zeros(step * TILE * self.inputs + SQUARE, np.uint8)
        for first in tiles[::step]:
            last = min(first + step, tiles.stop)
            piece = plain_bools(vectors[first * TILE : last * TILE])
            self._convert(piece, bits[: len(piece) * self.inputs].reshape(len(piece), self.inputs))
            arguments = self.lines, self.places, self.weights, tile, bits, self.inputs, result.view(np.uint8)
            if (row := simd.run_tiles(*arguments, first, last)) >= 0:
                raise OutOfRange(row - len(self.columns))

    def _convert(self, piece: Array, target: Array) -> None:
        if not self.columns:
            if np.count_nonzero(np.equal(piece, 1, out=target.view(bool))) != np.count_nonzero(piece != 0):
                raise NotBits
            return
        low, high, kept_bytes = self._column_layout
        if outside_ranges(piece, low, high).any():
            raise NotBits
        target[:] = np.ascontiguousarray(piece.astype(np.int64) - low, "<i8").view(np.uint8)[:, kept_bytes]

    @cached_property
    def _column_layout(self) -> tuple[Array, Array, Array]:
        low, high, widths = np.array([(column.low, column.high, column.width) for column in self.columns]).T
        return low, high, np.flatnonzero(np.arange(0, 64, 8) < widths[:, None])


def program_for(network: Network, upper: Array, word_outputs: bool = False) -> Program | None:
    """A program that assumes these bounds on the neurons, or None if its sums would not fit 64 bits."""
    if not network.rows.is_int64 or upper.dtype != np.int64:
        return None
    network = Network(network.interface, network.rows, network.layers, upper)
    positive, floor = signed_totals(network)
    if (columns := network.interface.input_columns) and positive.dtype == np.int64:
        network, upper = _on_bytes(network, upper)
        positive, floor = signed_totals(network)
    if positive.dtype != np.int64:
        return None
    rows, inputs, neurons = network.rows, network.input_count, network.neurons
    lines = np.zeros((len(rows), simd.COLUMNS), np.int64)
    lines[:, simd.END] = rows.starts[1:]
    lines[:, simd.SUM_SIZE] = _sizes(positive + floor)
    lines[:, simd.START] = rows.biases + floor
    lines[:neurons, simd.CLAMP] = floor[:neurons]
    lines[:, simd.FLOOR] = floor
    lines[:neurons, simd.BOUND] = np.minimum(upper, positive[:neurons])
    sizes = np.append(np.zeros(inputs, np.int64), _sizes(lines[:, simd.BOUND]))
    if word_outputs:
        lines[neurons:, simd.SUM_SIZE] = sizes[inputs + neurons :] = 3
        lines[neurons:, simd.BOUND] = -1  # all ones
    else:
        # A negative readout wraps, and must not wrap round to a bit.
        lines[neurons:, simd.SUM_SIZE] = _sizes(positive[neurons:] + floor[neurons:] + 1)
        lines[neurons:, simd.BOUND] = 1
    last_terms = np.full(len(sizes), -1)
    np.maximum.at(last_terms, rows.sources, np.arange(len(rows.sources)))
    places = np.arange(0, 4 * len(sizes), 4)
    free = np.full(4 + len(sizes), -1)
    slots = _allocate(rows.starts, rows.sources, last_terms, sizes, inputs, places, free)
    lines[:, simd.PLACE] = places[inputs:]
    outputs = len(rows) - neurons
    read_places = places[rows.sources].astype(np.uint32)
    return Program(inputs, outputs, word_outputs, lines, read_places, rows.weights, slots + SQUARE, columns)


def _on_bytes(network: Network, upper: Array) -> tuple[Network, Array]:
    """The network on the bytes of each input less its least value, which a new first layer puts together."""
    rows, (low, high) = network.rows, input_bounds(network)
    parts = [
        [Column("", place, min(8, column.width - place), False) for place in range(0, column.width, 8)]
        for column in network.interface.input_columns
    ]
    columns = tuple(chain.from_iterable(parts))
    weights = np.array([1 << column.place for column in columns], np.int64)
    starts = starts_of(np.array([len(part) for part in parts]))
    joining = Rows(starts, np.arange(len(columns), dtype=np.int32), weights, np.zeros_like(low))
    shifts = rows.sums(rows.weights * np.append(low, np.zeros(network.neurons, np.int64))[rows.sources])
    reading = Rows(rows.starts, rows.sources + len(columns), rows.weights, rows.biases + shifts)
    interface = Interface("", ("",) * len(columns), network.interface.outputs, input_columns=columns)
    upper = np.append(high - low, upper)
    return Network(interface, Rows.stacked([joining, reading]), np.append(0, network.layers + len(low)), upper), upper


def _sizes(largest: Array) -> Array:
    return (largest >= 1 << 8).astype(np.int64) + (largest >= 1 << 16) + (largest >= 1 << 32)


@kernel
def _allocate(
    starts: Array, sources: Array, last_terms: Array, sizes: Array, inputs: int, places: Array, free: Array
) -> int:
    """Give each row the place of the latest value of its size that is no longer needed, and return the slots used.

    `free[size]` heads a list of such values, and `free[4 + value]` links it.
    """
    slots = inputs
    for value in range(inputs, len(sizes)):
        for at in range(starts[value - inputs], starts[value - inputs + 1]):
            source = sources[at]
            if last_terms[source] == at:
                free[4 + source] = free[sizes[source]]
                free[sizes[source]] = source
        size = sizes[value]
        if free[size] < 0:
            places[value] = 4 * slots + size
            slots += 1 << size
        else:
            places[value] = places[free[size]]
            free[size] = free[4 + free[size]]
        if last_terms[value] < 0:
            free[4 + value] = free[size]
            free[size] = value
    return slots
