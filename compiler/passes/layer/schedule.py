"""When each node is summed, is complete, and is last read, so that the layers hold the fewest neurons.

The inputs are layer 0. A node's partial sum begins to take terms from layer `start`, its value can be read from layer
`ready`, and copies keep it until layer `last`. So it costs `last - start` neurons. A term passes from an operand to
its reader if the operand is ready in time and lasts until the reader has started. All of these are bounds on
differences, so the cheapest times are the node potentials of a minimum-cost flow.
"""

import math
from typing import Final, NamedTuple

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import starts_of
from reluc.ir.jit import kernel, subkernel
from reluc.passes.layer.graph import Graph

# A round of searches stops after so many steps, with times that are valid and nearly the best.
_FREE_STEPS = 15 * 10**6
_STEPS_PER_ARC = 20
_REACHES = (16, 256)  # how many times a search of the first rounds may settle
# Up to each depth, the prices of a neuron and of the copy of a bit, which long waits in words make cheaper.
_PRICES = ((12, 1, 1), (64, 3, 2), (160, 2, 1), (math.inf, 3, 1))

# Columns of the table of times.
_TIME, _EXCESS, _PINNED, _SEARCH, _DISTANCE, _VIA = range(6)
# Columns of the table of arcs. An arc demands time[head] >= time[tail] + gap.
_TAIL, _HEAD, _GAP, _FLOW = range(4)
_ORDER_BITS: Final = 32


class Schedule(NamedTuple):
    depth: int
    start: list[int]
    ready: list[int]
    uses: list[list[int]]  # for each node the layers in which it is needed, ascending, from `ready` on
    handovers: list[list[tuple[int, int]]]  # for each layer (reader, operand), with the readers in order


def schedule(graph: Graph, is_bit: Array) -> Schedule:
    """The depth is the least possible."""
    nodes, count, first_readout = graph.nodes, len(graph.nodes), graph.first_readout
    delays, earliest = np.array([node.delay for node in nodes], np.int64), [0] * count
    for at, node in enumerate(nodes):
        earliest[at] = node.delay + max(map(earliest.__getitem__, node.terms), default=0)
    depth = max(earliest, default=0)
    lengths = np.array([len(node.terms) for node in nodes], np.int64)
    readers = np.repeat(np.arange(count), lengths)
    operands = np.array([read for node in nodes for read in node.terms], np.int64)
    start, ready, last = 3 * np.arange(count), 3 * np.arange(count) + 1, 3 * np.arange(count) + 2
    whole = np.flatnonzero([node.whole for node in nodes])
    constants = graph.inputs + np.flatnonzero(lengths[graph.inputs : first_readout] == 0)
    constraints: list[tuple[Array, Array, Array | int]] = [
        (start, ready, delays),
        (ready[whole], start[whole], -delays[whole]),
        (ready, last, 0),
        (ready[operands], ready[readers], delays[readers]),
        (start[readers], last[operands], 0),
        (np.full(len(constants), 3 * count - 2), ready[constants], delays[constants] - depth),  # not before layer 0
    ]
    arcs = np.concatenate([np.column_stack(np.broadcast_arrays(*group, 0)) for group in constraints])

    times = np.zeros((3 * count, 6), np.int64)
    price, bit_price = next(prices for deepest, *prices in _PRICES if depth <= deepest)
    time, copy_prices = times[:, _TIME], np.where(is_bit, bit_price, price)
    time[ready] = earliest
    time[ready[first_readout:]] = depth
    time[start], time[last] = time[ready] - delays, time[ready]
    np.maximum.at(time, last[operands], time[start[readers]])
    times[start, _EXCESS], times[ready, _EXCESS], times[last, _EXCESS] = price, copy_prices - price, -copy_prices
    times[ready[: graph.inputs], _PINNED] = times[ready[first_readout:], _PINNED] = 1
    _minimise(times, arcs)

    starts, readies = np.maximum(time[start], 0), time[ready]
    layers = np.maximum(readies[operands], starts[readers])
    handovers: list[list[tuple[int, int]]] = [[] for _ in range(depth + 1)]
    needed = [{layer} for layer in readies.tolist()]
    for layer, reader, operand in zip(layers.tolist(), readers.tolist(), operands.tolist(), strict=True):
        handovers[layer].append((reader, operand))
        needed[operand].add(layer)
    return Schedule(depth, starts.tolist(), readies.tolist(), list(map(sorted, needed)), handovers)


def _minimise(times: Array, arcs: Array) -> None:
    """Pinned times take or give any flow, which keeps searches local. Sending excess on moves times later; the mirror
    image of the problem then fills deficits, and moves times earlier. Short searches come first, and gain the most."""
    ends = arcs[:, [_TAIL, _HEAD]].ravel()
    # Entry 2·arc is the arc as seen from its tail, and 2·arc + 1 from its head.
    touching, firsts = np.argsort(ends, kind="stable"), starts_of(np.bincount(ends, minlength=len(times)))
    heap, settled = np.empty((2 * len(arcs) + 2, 2), np.int64), np.empty(len(times), np.int64)
    orders = np.arange(len(times))[::-1].copy(), np.arange(len(times))
    for reach in (*_REACHES, len(times)):
        for order in orders:
            times[:, _SEARCH] = 0
            steps = _STEPS_PER_ARC * len(arcs) + _FREE_STEPS
            _send_excess(times, arcs, firsts, touching, order, heap, settled, reach, steps)
            times[:, [_TIME, _EXCESS]] *= -1
            arcs[:, [_TAIL, _HEAD]] = arcs[:, [_HEAD, _TAIL]]
            touching ^= 1


@subkernel
def _push(heap: Array, size: int, key: int, item: int) -> None:
    place = size + 1
    while place > 1 and heap[place >> 1, 0] > key:
        heap[place, 0], heap[place, 1] = heap[place >> 1, 0], heap[place >> 1, 1]
        place >>= 1
    heap[place, 0], heap[place, 1] = key, item


@subkernel
def _pop(heap: Array, size: int) -> int:
    first, place = heap[1, 1], 2
    while place < size:
        place += place + 1 < size and heap[place + 1, 0] < heap[place, 0]
        if heap[place, 0] >= heap[size, 0]:
            break
        heap[place >> 1, 0], heap[place >> 1, 1] = heap[place, 0], heap[place, 1]
        place *= 2
    heap[place >> 1, 0], heap[place >> 1, 1] = heap[size, 0], heap[size, 1]
    return first


@kernel
def _send_excess(
    times: Array, arcs: Array, firsts: Array, touching: Array, order: Array, heap: Array, settled: Array,
    reach: int, steps: int,
) -> None:  # fmt: skip
    """Successive shortest paths. Each of Dijkstra's searches ends at the nearest deficit, or gives up at `reach`.
    Either way it leaves valid times that cost no more."""
    search = 0
    for source in order:
        while times[source, _EXCESS] > 0 and not times[source, _PINNED] and steps > 0:
            search += 2  # marks what this search has seen, and one more what it has settled
            times[source, _SEARCH], times[source, _DISTANCE] = search, 0
            heap[1, 0], heap[1, 1] = 0, source
            size, pushed, count, sink = 1, 0, 0, -1
            while sink < 0:
                here = _pop(heap, size)
                size -= 1
                if times[here, _SEARCH] > search:
                    continue
                if times[here, _EXCESS] < 0 or times[here, _PINNED] or count == reach:
                    sink = here
                    break
                times[here, _SEARCH], settled[count] = search + 1, here
                count += 1
                for at in range(firsts[here], firsts[here + 1]):
                    arc, backwards = touching[at] >> 1, touching[at] & 1
                    steps -= 1
                    if backwards and not arcs[arc, _FLOW]:
                        continue
                    there = arcs[arc, _HEAD - backwards]
                    slack = times[arcs[arc, _HEAD], _TIME] - times[arcs[arc, _TAIL], _TIME] - arcs[arc, _GAP]
                    distance = times[here, _DISTANCE] + slack
                    if times[there, _SEARCH] < search or distance < times[there, _DISTANCE]:
                        times[there, _SEARCH], times[there, _DISTANCE] = search, distance
                        times[there, _VIA] = touching[at]
                        if not slack and (times[there, _EXCESS] < 0 or times[there, _PINNED]):
                            sink = there
                            break
                        pushed += 1
                        _push(heap, size, distance << _ORDER_BITS | pushed, there)
                        size += 1
            for at in range(count):
                times[settled[at], _TIME] += times[sink, _DISTANCE] - times[settled[at], _DISTANCE]
            if times[sink, _EXCESS] >= 0 and not times[sink, _PINNED]:
                break
            amount = times[source, _EXCESS]
            if not times[sink, _PINNED]:
                amount = min(amount, -times[sink, _EXCESS])
            for sending in range(2):  # along the path once to find its capacity, and once to use it
                here = sink
                while here != source:
                    arc, backwards = times[here, _VIA] >> 1, times[here, _VIA] & 1
                    if sending:
                        arcs[arc, _FLOW] += amount * (1 - 2 * backwards)
                    elif backwards:
                        amount = min(amount, arcs[arc, _FLOW])
                    here = arcs[arc, _TAIL + backwards]
            times[source, _EXCESS] -= amount
            times[sink, _EXCESS] += amount
