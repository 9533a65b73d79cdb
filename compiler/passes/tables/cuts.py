"""Narrow cuts with much logic above them, found by maximum flow.

Below a root, take a *ball* of its highest ancestors. The minimum cut farthest from the root is a candidate. Then one
node of that cut joins the root's side, which makes the next cut wider and deeper, until it is too wide.
"""

from typing import Any, Final, NamedTuple

import numpy as np

from reluc.ir.accessors import terms_of
from reluc.ir.arrays import Array
from reluc.ir.graph import NEURON, Graph
from reluc.ir.jit import kernel, subkernel

# For each size of ball: its most nodes, the widest that its rim may grow, and the steps spent for each node of the
# graph. Each size looks only for regions too large for the one before.
_BALLS = ((512, 64, 600), (1 << 13, 1 << 13, 40), (1 << 18, 1 << 18, 20))
_LEAST_STEPS = 2_000_000
_GLANCE = 16  # a root is passed over if most of its nearest ancestors lie above a cut already
_DENSE = 6  # neurons for each leaf
_NECK = 3  # flow is run only if the rim comes within this factor of the widest cut

# Columns of `edges`. Edge e ^ 1 is the reverse of e.
HEAD: Final = 0
NEXT: Final = 1
ROOM: Final = 2
# Columns of `ends`. Member k of the ball is the end 2k, where flow enters, joined to 2k + 1, where it leaves.
FIRST: Final = 0  # edge out of it
CAME_BY: Final = 1  # edge, in the latest search
ABOVE: Final = 2  # on the root's side for good
QUEUE: Final = 3
# Columns of `members`.
NODE: Final = 0
OPENED: Final = 1  # the nodes that it reads are in the ball too
HEAP: Final = 2

_UNSEEN: Final = -2
_WIDE: Final = 1 << 20


class _Work(NamedTuple):
    covered: Array  # by variable: it lies above some cut already
    member_of: Array  # by variable
    members: Array
    ends: Array
    edges: Array


def narrow_cuts(graph: Graph, eligible: Array, widest: int) -> Array:
    """Distinct cuts of eligible variables, a sorted row each, padded with -1."""
    count = len(graph.order)
    found = [np.zeros((0, widest), np.int64)]
    smaller = 0
    for ball, rim, steps in _BALLS:
        if count > smaller:
            room = min(len(graph.reads), 16 * ball) + 1
            tables = (np.empty(shape, np.int64) for shape in ((room, 3), (2 * room, 4), (4 * room, 3)))
            work = _Work(np.zeros(len(eligible), np.bool_), np.zeros(len(eligible), np.int64), *tables)
            cuts, limits = np.empty((count + 64, widest), np.int64), (smaller, ball, rim, _LEAST_STEPS + steps * count)
            found.append(cuts[: _find_cuts(graph, eligible.copy(), limits, work, cuts)])
        smaller = ball // 4
    return distinct(np.vstack(found))


def distinct(cuts: Array) -> Array:
    rows = np.ascontiguousarray(np.sort(cuts, axis=1))
    return rows[np.sort(np.unique(rows.view(f"V{rows.itemsize * rows.shape[1]}"), return_index=True)[1])]


@subkernel
def _connect(ends: Array, edges: Array, edge: int, tail: int, head: int, room: int) -> None:
    edges[edge, HEAD], edges[edge, NEXT], edges[edge, ROOM] = head, ends[tail, FIRST], room
    edges[edge + 1, HEAD], edges[edge + 1, NEXT], edges[edge + 1, ROOM] = tail, ends[head, FIRST], 0
    ends[tail, FIRST], ends[head, FIRST] = edge, edge + 1


@subkernel
def _admit(nodes: Array, node: int, member: int, waiting: int, members: Array, ends: Array) -> None:
    """Add a node to the ball, and to the heap of those waiting to be opened."""
    members[member, NODE], members[member, OPENED] = node, 0
    ends[2 * member, FIRST] = ends[2 * member + 1, FIRST] = -1
    ends[2 * member, ABOVE] = ends[2 * member + 1, ABOVE] = 0
    key = nodes[node].level << 32 | member
    while waiting and members[waiting - 1 >> 1, HEAP] < key:
        members[waiting, HEAP] = members[waiting - 1 >> 1, HEAP]
        waiting = waiting - 1 >> 1
    members[waiting, HEAP] = key


@subkernel
def _take_highest(members: Array, left: int) -> int:
    highest, key, hole = members[0, HEAP], members[left, HEAP], 0
    while 2 * hole + 1 < left:
        child = 2 * hole + 1
        if child + 1 < left and members[child + 1, HEAP] > members[child, HEAP]:
            child += 1
        if members[child, HEAP] <= key:
            break
        members[hole, HEAP], hole = members[child, HEAP], child
    members[hole, HEAP] = key
    return highest & 0xFFFFFFFF


@subkernel
def _augment(members: Array, size: int, ends: Array, edges: Array) -> bool:
    """Send one more unit from the rim of the ball to the root's side. If none passes, CAME_BY shows how far it gets."""
    queued = 0
    for member in range(size):
        ends[2 * member, CAME_BY] = ends[2 * member + 1, CAME_BY] = _UNSEEN
        if not members[member, OPENED]:
            ends[2 * member, CAME_BY], ends[queued, QUEUE] = -1, 2 * member
            queued += 1
    while queued:
        queued -= 1
        end = ends[queued, QUEUE]
        if ends[end, ABOVE]:
            while ends[end, CAME_BY] >= 0:
                edge = ends[end, CAME_BY]
                edges[edge, ROOM] -= 1
                edges[edge ^ 1, ROOM] += 1
                end = edges[edge ^ 1, HEAD]
            return True
        edge = ends[end, FIRST]
        while edge >= 0:
            head = edges[edge, HEAD]
            if edges[edge, ROOM] and ends[head, CAME_BY] == _UNSEEN:
                ends[head, CAME_BY], ends[queued, QUEUE] = edge, head
                queued += 1
            edge = edges[edge, NEXT]
    return False


@kernel
def _find_cuts(graph: Any, eligible: Array, limits: Any, work: Any, cuts: Array) -> int:
    smaller, ball, rim, steps = limits
    covered, member_of, members, ends, edges = work
    nodes, count, widest = graph.nodes, 0, cuts.shape[1]
    for root in graph.order[::-1]:
        if covered[root] or steps < 0:
            continue
        allowed = steps + _DENSE * ball * widest  # finding a dense region refunds this search, and adds steps
        _admit(nodes, root, np.int64(0), np.int64(0), members, ends)
        size, waiting, opened, fresh, edge, neck = 1, 1, 0, 0, 0, 0
        while 0 < waiting <= rim and opened < ball:
            waiting -= 1
            member = _take_highest(members, waiting)
            node = members[member, NODE]
            if not 0 < len(terms_of(graph, node)) < len(members) - edge // 2:
                break
            members[member, OPENED] = 1
            opened += 1
            fresh += not covered[node]
            if opened <= (ball // 2 if smaller else _GLANCE // 4):
                covered[node] = True
            if opened == _GLANCE and 2 * fresh < opened:
                neck = 0
                break
            for at in terms_of(graph, node):
                read = graph.reads[at]
                if not (member_of[read] < size and members[member_of[read], NODE] == read):
                    _admit(nodes, read, size, waiting, members, ends)
                    member_of[read] = size
                    size, waiting = size + 1, waiting + 1
                _connect(ends, edges, edge, 2 * member_of[read] + 1, 2 * member, np.int64(_WIDE))
                edge += 2
            if waiting <= _NECK * widest:
                neck = opened
        steps -= 2 * edge
        if neck <= smaller:
            continue
        for member in range(size):
            _connect(ends, edges, edge, 2 * member, 2 * member + 1, 1 if eligible[members[member, NODE]] else _WIDE)
            edge += 2

        flow = pierced = 0
        while pierced >= 0 and count < len(cuts):
            ends[2 * pierced, ABOVE] = 1
            while flow <= widest and _augment(members, size, ends, edges):
                flow += 1
                steps -= edge
            if flow > widest:
                break
            steps -= edge
            pierced, width, neurons = -1, 0, 0
            for member in range(size):
                node = members[member, NODE]
                if ends[2 * member, CAME_BY] == _UNSEEN:
                    ends[2 * member, ABOVE] = ends[2 * member + 1, ABOVE] = covered[node] = True
                    neurons += nodes[node].kind == NEURON
                elif ends[2 * member + 1, CAME_BY] == _UNSEEN:
                    cuts[count, width] = node
                    width += 1
                    higher = pierced < 0 or nodes[node].level > nodes[members[pierced, NODE]].level
                    if members[member, OPENED] and higher:
                        pierced = member
            for at in range(width, widest):
                cuts[count, at] = -1
            count += neurons >= width > 2
            if neurons > _DENSE * width + 4 * smaller:
                steps = max(steps, allowed)
    return count
