"""The fast evaluator: integer networks on bits, in the narrowest integers that their ranges allow.

Ranges only choose the widths. The kernel compares every value with its bound, so a wrong range gives no wrong result.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from reluc.backends.evaluators import OutOfRange, simd
from reluc.backends.evaluators.simd import SQUARE, TILE
from reluc.ir.arrays import Array
from reluc.ir.jit import cores, kernel
from reluc.ir.measures import signed_totals
from reluc.ir.network import Network

_BITS_AT_ONCE = 1 << 18  # the caller's array is converted in pieces that stay in the cache
_STEPS_PER_THREAD = 1 << 25  # terms × vectors that are worth starting a thread for
_ALIGNMENT = 64


class NotBits(Exception):
    """An input is neither 0 nor 1."""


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
        if vectors.dtype == bool:
            vectors = vectors.view(np.uint8)
        for first in tiles[::step]:
            last = min(first + step, tiles.stop)
            piece = vectors[first * TILE : last * TILE]
            ones = np.equal(piece, 1, out=bits[: piece.size].view(bool).reshape(piece.shape))
            if np.count_nonzero(ones) != np.count_nonzero(piece != 0):
                raise NotBits
            arguments = self.lines, self.places, self.weights, tile, bits, self.inputs, result.view(np.uint8)
            if (row := simd.run_tiles(*arguments, first, last)) >= 0:
                raise OutOfRange(row)


def program_for(network: Network, upper: Array, word_outputs: bool = False) -> Program | None:
    """A program that assumes these bounds on the neurons, or None if its sums would not fit 64 bits."""
    rows, inputs, neurons = network.rows, network.input_count, network.neurons
    if not rows.is_int64 or upper.dtype != np.int64:
        return None
    positive, floor = signed_totals(Network(network.interface, rows, network.layers, upper))
    if positive.dtype != np.int64:
        return None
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
    return Program(
        inputs, outputs, word_outputs, lines, places[rows.sources].astype(np.uint32), rows.weights, slots + SQUARE
    )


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
