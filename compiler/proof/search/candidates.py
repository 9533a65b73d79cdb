"""Proposing merges in a sweep. Two nodes are candidates if simulation has given them one signature."""

from typing import Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.jit import kernel, popcount, subkernel
from reluc.proof.kernel.miter import (
    COPIED,
    NODES,
    TABLE_LEAVES,
    WINDOW_NODES,
    agree,
    copy_next,
    fill_and,
    merge_in_window,
)

# Columns of the table of nodes. TWIN is the node of the swept graph that this one was made for; OLDER is the next node
# in its list of candidates. SUPPORT folds the inputs under it into 64 bits. The others belong to one window.
LEVEL, TWIN, OLDER, SUPPORT, MARK, SLOT, SIDES = range(7)
# Entries of `effort`.
WINDOWS, STEPS = range(2)
# Rows of `lists`.
CANDIDATES, _DISTANCES, _INNER, _LEAVES, _HOLDERS = range(5)

_OPEN_LEAVES: Final = 28  # a window may have more leaves on its way, as they join again further down
_TRIED: Final = 4  # candidates for one node
_LOOKED_AT: Final = 4096  # entries of one list
_PAUSE_STEPS: Final = 1 << 22


@kernel
def refine(gates: Array, first_gate: int, values: Array, phases: Array, signatures: Array) -> None:
    """Simulate the inputs' `values`, and stir the results into the signatures; a node of phase 1 counts as negated."""
    words = values.shape[1]
    for node in range(len(gates)):
        a, b, row = np.int64(gates[node, 0]), np.int64(gates[node, 1]), values[node]
        if node >= first_gate:
            fill_and(row, values[a >> 1], values[b >> 1], a, b, words)
        flip, signature = np.uint64(-np.int64(phases[node])), signatures[node]
        for word in range(words):
            signature = (signature ^ signature >> np.uint64(29) ^ row[word] ^ flip) * np.uint64(0x9E3779B97F4A7C15)
        signatures[node] = signature


@subkernel
def _next_leaf(gates: Array, nodes: Array, inner: Array, leaves: Array, window: int) -> int:
    """The index of the leaf to open next, or -1. Those that only one side reads come first, the highest of them."""
    for node in inner[::-1]:
        nodes[gates[node, 0] >> 1, SIDES] |= nodes[node, SIDES]
        nodes[gates[node, 1] >> 1, SIDES] |= nodes[node, SIDES]
    best, best_score = -1, 0
    for index in range(len(leaves)):
        leaf = leaves[index]
        if nodes[leaf, LEVEL]:
            inside = lopsided = 0
            for literal in gates[leaf]:
                if nodes[literal >> 1, MARK] == window:
                    inside += 1
                    lopsided |= nodes[literal >> 1, SIDES] != 3
            rank = 5 if inside == 2 else 4 if lopsided else 3 if nodes[leaf, SIDES] != 3 else 1 + inside
            score = (rank << 32) + (nodes[leaf, LEVEL] if rank > 2 else WINDOW_NODES - nodes[leaf, SLOT])
            if score > best_score:
                best, best_score = index, score
    return best


@subkernel
def _merge_by_window(
    gates: Array, merged: Array, nodes: Array, effort: Array, a: int, b: int, lists: Array, tables: Array
) -> bool:
    """Grow a window down from two literals until the kernel accepts it as the reason to merge the first's node."""
    effort[WINDOWS] += 1
    window, inner, leaves = effort[WINDOWS], lists[_INNER], lists[_LEAVES]
    nodes[0, MARK], nodes[0, SLOT] = window, 0
    slots, inner_count, leaf_count, one, other = 1, 0, 0, a, b
    while True:
        for side in (1, 2):
            node = (one if side == 1 else other) >> 1
            if nodes[node, MARK] != window:
                nodes[node, MARK], nodes[node, SLOT], nodes[node, SIDES] = window, slots, 0 if inner_count else side
                leaves[leaf_count] = node
                slots, leaf_count = slots + 1, leaf_count + 1
        effort[STEPS] += inner_count + leaf_count
        if leaf_count <= TABLE_LEAVES:
            for leaf in leaves[:leaf_count]:
                tables[nodes[leaf, SLOT], 0] = tables[WINDOW_NODES, nodes[leaf, SLOT]]
            if agree(gates, nodes[:, SLOT], inner[:inner_count], a, b, tables, np.int64(1)):
                effort[STEPS] += inner_count << leaf_count >> 11
                if merge_in_window(
                    gates,
                    merged,
                    a >> 1,
                    b,
                    inner[:inner_count],
                    leaves[:leaf_count],
                    nodes[:, SLOT],
                    lists[_HOLDERS],
                    tables,
                ):
                    return True
        index = _next_leaf(gates, nodes, inner[:inner_count], leaves[:leaf_count], window)
        if index < 0 or leaf_count > _OPEN_LEAVES or slots + 2 > WINDOW_NODES:
            return False
        node, leaf_count = leaves[index], leaf_count - 1
        leaves[index], index = leaves[leaf_count], inner_count
        while index and inner[index - 1] > node:
            inner[index], index = inner[index - 1], index - 1
        inner[index], inner_count = node, inner_count + 1
        one, other = gates[node, 0], gates[node, 1]


@kernel
def list_candidates(nodes: Array, first: int, last: int, signatures: Array, merged: Array, newest: Array) -> None:
    """Put these nodes at the heads of the lists for their signatures."""
    for node in range(first, last):
        if merged[node] == 2 * node:
            slot = signatures[nodes[node, TWIN]] >> np.uint64(32) & np.uint64(len(newest) - 1)
            nodes[node, OLDER], newest[slot] = newest[slot], node


@subkernel
def _nearest(nodes: Array, effort: Array, node: int, signatures: Array, newest: Array, lists: Array) -> int:
    """List a node's candidates, and count them. Gates that are seldom 1 have many; then the most alike are taken."""
    found, distances, signature = lists[CANDIDATES], lists[_DISTANCES], signatures[nodes[node, TWIN]]
    older, count = newest[signature >> np.uint64(32) & np.uint64(len(newest) - 1)], 0
    for _ in range(_LOOKED_AT):
        if older < 0:
            break
        effort[STEPS] += 1
        if older and signatures[nodes[older, TWIN]] == signature:
            distance = abs(nodes[older, LEVEL] - nodes[node, LEVEL])
            distance += 8 * popcount(np.uint64(nodes[older, SUPPORT] ^ nodes[node, SUPPORT]))
            index = count
            while index and distances[index - 1] > distance:
                found[index], distances[index], index = found[index - 1], distances[index - 1], index - 1
            found[index], distances[index], count = older, distance, min(count + 1, _TRIED)
        older = nodes[older, OLDER]
    found[count] = 0
    return count + (signature == signatures[0])


@kernel
def sweep(
    old: Array, image: Array, phases: Array, signatures: Array, gates: Array, unique: Array, counts: Array,
    nodes: Array, merged: Array, newest: Array, lists: Array, tables: Array, asked: Array, effort: Array, again: bool,
) -> int:  # fmt: skip
    """Go on copying `old`, or first meet the last node `again`. Each new node is proposed for merging into older ones.

    Returns 0 at the end and at pauses. If the twin of the last node made is `asked`, and no window settles its
    candidates, returns how many literals `lists[CANDIDATES]` holds; the caller then has the node merged or lists it.
    """
    while again or (counts[COPIED] < len(old) and effort[STEPS] < _PAUSE_STEPS):
        effort[STEPS] += 5
        if not again:
            made = counts[NODES]
            copy_next(old, image, merged, gates, unique, counts)
            if counts[NODES] == made:
                continue
        node, twin, again = counts[NODES] - 1, counts[COPIED] - 1, False
        a, b = gates[node, 0], gates[node, 1]
        nodes[node, LEVEL], nodes[node, TWIN] = 1 + max(nodes[a >> 1, LEVEL], nodes[b >> 1, LEVEL]), twin
        nodes[node, SUPPORT] = nodes[a >> 1, SUPPORT] | nodes[b >> 1, SUPPORT]
        candidates, count = lists[CANDIDATES], _nearest(nodes, effort, node, signatures, newest, lists)
        for index in range(count):
            candidates[index] = 2 * candidates[index] + (phases[twin] ^ phases[nodes[candidates[index], TWIN]])
            if _merge_by_window(gates, merged, nodes, effort, 2 * node, candidates[index], lists, tables):
                break
        if merged[node] == 2 * node and count and asked[twin]:
            return count
        list_candidates(nodes, node, node + 1, signatures, merged, newest)
    return 0


@kernel
def surroundings(gates: Array, nodes: Array, effort: Array, roots: Array, skipped: Array, found: Array) -> int:
    """Fill `found` with the gates nearest below some literals, as far as `skipped` ones. Returns how many there are."""
    effort[WINDOWS] += 1
    count = 0
    for opened in range(len(found) + 1):
        if opened > count:
            break
        for literal in gates[found[opened - 1]] if opened else roots:
            node = literal >> 1
            if nodes[node, LEVEL] and nodes[node, MARK] != effort[WINDOWS] and not skipped[node] and count < len(found):
                nodes[node, MARK], found[count] = effort[WINDOWS], node
                count += 1
    return count
