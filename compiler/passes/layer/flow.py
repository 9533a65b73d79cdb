"""The integer times that meet bounds on their differences at the least cost: the dual of a minimum-cost flow.

Each time has an *excess*: what the cost falls by when that time is one later.
"""

from typing import Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import starts_of
from reluc.ir.jit import kernel, subkernel

# A round of searches stops after so many arcs visited, with times that are valid and nearly the best.
_FREE_STEPS = 15 * 10**6  # enough to finish on a few thousand neurons
_STEPS_PER_ARC = 20  # keeps the time linear beyond that
_REACHES = (16, 256)  # how many times a search may settle, in the rounds before the unbounded one

# Columns of the table of times. The last three belong to the searches.
TIME, EXCESS, PINNED, _SEARCH, _DISTANCE, _VIA = range(TIME_COLUMNS := 6)
# Columns of the table of arcs. An arc demands time[head] >= time[tail] + gap.
_TAIL, _HEAD, _GAP, _FLOW = range(4)
_ORDER_BITS: Final = 32  # the low bits of a heap's key count pushes, so that equal distances leave in order


def minimise(times: Array, arcs: Array) -> None:
    """Improve `times` in place. They must meet every arc at the start, and they do after each step.

    A pinned time takes or gives any flow, which keeps searches local. Sending excess on moves times later. The mirror
    image of the problem then fills deficits, and moves times earlier. Short searches come first, and gain the most.
    """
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
            times[:, [TIME, EXCESS]] *= -1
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
        while times[source, EXCESS] > 0 and not times[source, PINNED] and steps > 0:
            search += 2  # marks what this search has seen, and one more what it has settled
            times[source, _SEARCH], times[source, _DISTANCE] = search, 0
            heap[1, 0], heap[1, 1] = 0, source
            size, pushed, count, sink = 1, 0, 0, -1
            while sink < 0:
                here = _pop(heap, size)
                size -= 1
                if times[here, _SEARCH] > search:
                    continue
                if times[here, EXCESS] < 0 or times[here, PINNED] or count == reach:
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
                    slack = times[arcs[arc, _HEAD], TIME] - times[arcs[arc, _TAIL], TIME] - arcs[arc, _GAP]
                    distance = times[here, _DISTANCE] + slack
                    if times[there, _SEARCH] < search or distance < times[there, _DISTANCE]:
                        times[there, _SEARCH], times[there, _DISTANCE] = search, distance
                        times[there, _VIA] = touching[at]
                        if not slack and (times[there, EXCESS] < 0 or times[there, PINNED]):
                            sink = there
                            break
                        pushed += 1
                        _push(heap, size, distance << _ORDER_BITS | pushed, there)
                        size += 1
            for at in range(count):
                times[settled[at], TIME] += times[sink, _DISTANCE] - times[settled[at], _DISTANCE]
            if times[sink, EXCESS] >= 0 and not times[sink, PINNED]:
                break
            amount = times[source, EXCESS]
            if not times[sink, PINNED]:
                amount = min(amount, -times[sink, EXCESS])
            for sending in range(2):  # along the path once to find its capacity, and once to use it
                here = sink
                while here != source:
                    arc, backwards = times[here, _VIA] >> 1, times[here, _VIA] & 1
                    if sending:
                        arcs[arc, _FLOW] += amount * (1 - 2 * backwards)
                    elif backwards:
                        amount = min(amount, arcs[arc, _FLOW])
                    here = arcs[arc, _TAIL + backwards]
            times[source, EXCESS] -= amount
            times[sink, EXCESS] += amount
