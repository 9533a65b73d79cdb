"""When each node is summed, is complete, and is last read, so that the layers hold the fewest neurons.

The inputs are layer 0. A node's partial sum begins to take terms from layer `start`, its value can be read from layer
`ready`, and copies keep it until layer `last`. So it costs `last - start` neurons. A term passes from an operand to
its reader if the operand is ready in time and lasts until the reader has started. All of these are bounds on
differences, so the cheapest times are the node potentials of a minimum-cost flow.
"""

import math
from typing import NamedTuple

import numpy as np

from reluc.ir.affine import Number
from reluc.ir.arrays import Array
from reluc.passes.layer.flow import EXCESS, PINNED, TIME, TIME_COLUMNS, minimise
from reluc.passes.layer.restraints import Restraints
from reluc.passes.layer.workload import Workload

# Up to each depth: the price of a neuron, and that of the copy of a bit. The deeper the network, the longer bits wait,
# and the more of them share a word. Tuned on the EPFL circuits.
_PRICES = ((12, 1, 1), (100, 4, 3), (160, 2, 1), (math.inf, 3, 1))


class Schedule(NamedTuple):
    depth: int
    delays: list[int]
    start: list[int]
    ready: list[int]
    uses: list[list[int]]  # for each node the layers in which it is needed, ascending, from `ready` on
    handovers: list[list[tuple[int, int, Number]]]  # for each layer (reader, operand, weight), the readers in order


class Pace(NamedTuple):
    """At most `most` of these neurons go into one layer: each comes after the one so many places before it."""

    neurons: list[int]  # each after those that it reads
    most: int


def schedule(work: Workload, restraints: Restraints, packable: Array, pace: Pace | None = None) -> Schedule:
    """The depth is the least that the pace allows."""
    count, first_readout, delays = len(work.equations), work.first_readout, restraints.delays
    follows = dict(zip(pace.neurons[pace.most :], pace.neurons, strict=False)) if pace else {}
    earliest = _earliest(work, delays.tolist(), pace.neurons if pace else [], follows)
    depth = max(earliest, default=0)
    readers, operands = work.dependencies()
    start, ready, last = 3 * np.arange(count), 3 * np.arange(count) + 1, 3 * np.arange(count) + 2
    whole = np.flatnonzero(restraints.whole)
    constants = np.setdiff1d(np.arange(work.inputs, first_readout), readers)
    followers, leaders = np.array(list(follows.items()), np.int64).reshape(-1, 2).T
    constraints: list[tuple[Array, Array, Array | int]] = [
        (start, ready, delays),
        (ready[whole], start[whole], -delays[whole]),
        (ready, last, 0),
        (ready[operands], ready[readers], delays[readers]),
        (start[readers], last[operands], 0),
        (ready[leaders], ready[followers], 1),
        # Layer 0 lies `depth` before the last readout.
        (np.full(len(constants), 3 * count - 2), ready[constants], delays[constants] - depth),
    ]
    arcs = np.concatenate([np.column_stack(np.broadcast_arrays(*group, 0)) for group in constraints])

    times = np.zeros((3 * count, TIME_COLUMNS), np.int64)
    price, bit_price = next(prices for deepest, *prices in _PRICES if depth <= deepest)
    time, copy_prices = times[:, TIME], np.where(packable, bit_price, price)
    time[ready] = earliest
    time[ready[first_readout:]] = depth
    time[start], time[last] = time[ready] - delays, time[ready]
    np.maximum.at(time, last[operands], time[start[readers]])
    times[start, EXCESS], times[ready, EXCESS], times[last, EXCESS] = price, copy_prices - price, -copy_prices
    times[ready[: work.inputs], PINNED] = times[ready[first_readout:], PINNED] = 1
    minimise(times, arcs)

    starts, readies = np.maximum(time[start], 0), time[ready]
    layers = iter(np.maximum(readies[operands], starts[readers]).tolist())
    handovers: list[list[tuple[int, int, Number]]] = [[] for _ in range(depth + 1)]
    needed = [{layer} for layer in readies.tolist()]
    for reader, equation in enumerate(work.equations):
        for (operand, weight), layer in zip(equation.terms, layers, strict=False):
            handovers[layer].append((reader, operand, weight))
            needed[operand].add(layer)
    return Schedule(depth, delays.tolist(), starts.tolist(), readies.tolist(), list(map(sorted, needed)), handovers)


def _earliest(work: Workload, delays: list[int], order: list[int], follows: dict[int, int]) -> list[int]:
    """The first layer in which each node can be ready. Nodes are visited in `order`, each after what it reads."""
    earliest = [-1] * len(delays)
    waiting = [*order, *range(len(delays))][::-1]
    while waiting:
        if earliest[node := waiting.pop()] >= 0:
            continue
        terms = work.equations[node].terms
        if unknown := [read for read, _ in terms if earliest[read] < 0]:
            waiting += [node, *unknown]
            continue
        earliest[node] = delays[node] + max((earliest[read] for read, _ in terms), default=0)
        if node in follows:
            earliest[node] = max(earliest[node], earliest[follows[node]] + 1)
    return earliest
