"""The live equations of a draft as a graph, and the region of it that some leaves determine."""

from collections import Counter
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Final

import numpy as np

from reluc.ir import draft as records
from reluc.ir.arrays import Array
from reluc.ir.circuit import gather_spans, starts_of
from reluc.ir.draft import HEADER, NO_RECORD, Draft
from reluc.ir.jit import kernel
from reluc.ir.liveness import live_order

# Columns of `nodes`.
RELU: Final = 0
LOW: Final = 1
HIGH: Final = 2
BIAS: Final = 3
LEVEL: Final = 4  # the most equations on a path from the inputs
STATE: Final = 5
PINNED: Final = 6  # read from outside the graph: by an output, or by a table that has been built
BIT: Final = 7  # may be a table's leaf or output
VISIT: Final = 8  # the last survey that came by; the columns after this one are that survey's
MISSING: Final = 9  # terms not yet known to lie in the region
ROLE: Final = 10
# States.
INTACT: Final = 0
REBUILT: Final = 1  # now an output of a table, so its edges are out of date
GONE: Final = 2
# Roles.
OUTSIDE: Final = 0
FREED: Final = 1
KEPT: Final = 2
TABULATED: Final = 3
LEAF: Final = 4

_TILE = 256


@dataclass(frozen=True, eq=False)
class Region:
    leaves: Array  # those that the outputs depend on
    cone: Array  # the nodes between them and the outputs, each after those it reads
    outputs: Array
    replaced: Array  # the outputs, and the nodes that only they need


class Graph:
    """Node i is the variable `variables[i]`, and comes after those it reads.

    Every gate must have an equation. The variables from `provisional` on only stand in for gates, to price them.
    """

    def __init__(self, draft: Draft, provisional: int) -> None:
        live = live_order(draft)
        self.variables = live[live > 0]
        count = len(self.variables)
        node_of = np.full(draft.variables, -1)
        node_of[self.variables] = np.arange(count)
        at = draft.current[self.variables]
        self.inputs, defined = np.flatnonzero(at == NO_RECORD), np.flatnonzero(at != NO_RECORD)
        self.nodes = np.zeros((count, ROLE + 1), np.int64)
        self.nodes[:, HIGH] = 1
        self.nodes[defined, : BIAS + 1] = draft.log[
            at[defined, None] + [records.RELU, records.LOW, records.HIGH, records.BIAS]
        ]
        self.nodes[:, BIT] = (self.nodes[:, LOW] >= 0) & (self.nodes[:, HIGH] <= 1) & (self.variables < provisional)
        literals = draft.circuit.outputs[draft.circuit.outputs > 1]
        ports = node_of[literals >> 1]
        self.nodes[ports, PINNED] = 1
        self.neurons = int(self.nodes[:, RELU].sum())
        # Neighbouring ports are often the digits of one number, which is simple only in their order and polarity.
        self._rank, self.negated = self.variables + len(ports), np.zeros(count, np.uint8)
        self._rank[ports], self.negated[ports] = np.arange(len(ports)), literals & 1

        lengths = np.zeros(count, np.int64)
        lengths[defined] = draft.log[at[defined] + records.TERMS]
        owners = np.repeat(np.arange(count), lengths)
        terms = at[owners] + HEADER + 2 * (np.arange(len(owners)) - starts_of(lengths)[owners])
        varying = draft.log[terms] > 0  # variable 0 is the constant 0
        owners, terms = owners[varying], terms[varying]
        self.starts = starts_of(np.bincount(owners, minlength=count))
        self.reads, self.weights = node_of[draft.log[terms]], draft.log[terms + 1]
        self.reader_starts = starts_of(np.bincount(self.reads, minlength=count))
        self.readers = owners[np.argsort(self.reads, kind="stable")]
        _fill_levels(self.starts, self.reads, self.nodes)
        self._found = np.empty((2, count), np.int64)
        self._visit = 0

    def survey(self, cuts: Array, cheap: int) -> Array:
        """For each row of leaves, padded with -1: the nodes of its region, its outputs and the neurons that they free.

        An output that takes no more than `cheap` neurons of its own stays as it is.
        """
        results = np.zeros((len(cuts), 3), np.int64)
        edges = self.starts, self.reads, self.reader_starts, self.readers
        _survey(*edges, self.nodes, cuts, cheap, self._visit, *self._found, results)
        self._visit += len(cuts)
        return results

    def region(self, cut: Array, cheap: int) -> Region:
        found = self._found[0, : self.survey(cut[None], cheap)[0, 0]].copy()
        roles = self.nodes[found, ROLE]
        outputs = found[roles == TABULATED]
        needed = set(outputs.tolist())
        for node in found[roles != LEAF][::-1].tolist():
            if node in needed:
                needed.update(self._read_by(node))
        used = np.isin(found, list(needed))
        leaves, replaced = found[used & (roles == LEAF)], found[(roles == FREED) | (roles == TABULATED)]
        return Region(
            leaves[np.argsort(self.variables[leaves])],
            found[used & (roles != LEAF)],
            outputs[np.argsort(self._rank[outputs])],
            replaced,
        )

    def parts(self, region: Region) -> list[Array]:
        """The leaves, in groups that no output joins."""
        supports = {leaf: 1 << place for place, leaf in enumerate(region.leaves.tolist())}
        for node in region.cone.tolist():
            supports[node] = reduce(or_, map(supports.__getitem__, self._read_by(node)))
        groups: list[int] = []
        for support in map(supports.__getitem__, region.outputs.tolist()):
            joined = support | sum(group for group in groups if group & support)
            groups = [*(group for group in groups if not group & support), joined]
        return [region.leaves[group >> np.arange(len(region.leaves)) & 1 > 0] for group in groups]

    def widened(self, region: Region) -> Array:
        """Cuts with one more leaf: a bit that is often read together with the outputs."""
        readers = self.readers[gather_spans(self.reader_starts, region.outputs)[1]]
        partners = self.reads[gather_spans(self.starts, readers[self.nodes[readers, STATE] == INTACT])[1]]
        inside = {*region.leaves.tolist(), *region.cone.tolist()}
        counts = Counter(node for node in partners[self.nodes[partners, BIT] != 0].tolist() if node not in inside)
        cuts = [[*region.leaves, node] for node, count in counts.most_common(3) if count > 1]
        return np.array(cuts, np.int64).reshape(-1, len(region.leaves) + 1)

    def _read_by(self, node: int) -> list[int]:
        return self.reads[self.starts[node] : self.starts[node + 1]].tolist()

    def table(self, region: Region) -> Array:
        """The outputs' values on all values of the leaves, complemented where they are `negated`."""
        slots = np.empty(len(self.nodes), np.int64)
        members = np.concatenate([region.leaves, region.cone])
        slots[members] = np.arange(len(members))
        table = np.empty((len(region.outputs), 1 << len(region.leaves)), np.uint8)
        values = np.empty((len(members), min(_TILE, table.shape[1])), np.int64)
        _tabulate(self.starts, self.reads, self.weights, self.nodes, slots, region.cone, region.outputs, values, table)
        return table ^ self.negated[region.outputs, None]

    def depth(self, region: Region) -> int:
        """The most neurons on a path from the leaves to the outputs."""
        depths = dict.fromkeys(region.leaves.tolist(), 0)
        for node in region.cone.tolist():
            below = max(map(depths.__getitem__, self._read_by(node)))
            depths[node] = below + int(self.nodes[node, RELU])
        return max(depths.values())

    def mark_rebuilt(self, region: Region) -> None:
        self.nodes[region.replaced, STATE] = GONE
        self.nodes[region.outputs, STATE] = REBUILT
        self.nodes[region.leaves, PINNED] = 1


@kernel
def _fill_levels(starts: Array, reads: Array, nodes: Array) -> None:
    for node in range(len(nodes)):
        for at in range(starts[node], starts[node + 1]):
            nodes[node, LEVEL] = max(nodes[node, LEVEL], nodes[reads[at], LEVEL] + 1)


@kernel
def _survey(
    starts: Array,
    reads: Array,
    reader_starts: Array,
    readers: Array,
    nodes: Array,
    cuts: Array,
    cheap: int,
    visit: int,
    found: Array,
    private: Array,
    results: Array,
) -> None:
    for cut in range(len(cuts)):
        visit += 1
        count = highest_leaf = 0
        for leaf in cuts[cut]:
            if leaf >= 0 and nodes[leaf, STATE] != GONE:
                nodes[leaf, VISIT], nodes[leaf, ROLE], found[count] = visit, LEAF, leaf
                highest_leaf = max(highest_leaf, nodes[leaf, LEVEL])
                count += 1
        leaves, done = count, 0
        while done < count:
            for at in range(reader_starts[found[done]], reader_starts[found[done] + 1]):
                node = readers[at]
                if nodes[node, VISIT] != visit:
                    nodes[node, VISIT], nodes[node, ROLE] = visit, OUTSIDE
                    nodes[node, MISSING] = starts[node + 1] - starts[node]
                if nodes[node, ROLE] == OUTSIDE and nodes[node, STATE] == INTACT:
                    nodes[node, MISSING] -= 1
                    if not nodes[node, MISSING]:
                        nodes[node, ROLE], found[count] = FREED, node
                        count += 1
            done += 1

        for position in range(leaves, count):
            node = found[position]
            needed = nodes[node, PINNED] != 0
            for at in range(reader_starts[node], reader_starts[node + 1]):
                needed |= nodes[readers[at], STATE] == INTACT and nodes[readers[at], ROLE] in (OUTSIDE, LEAF)
            if not needed:
                continue
            # A table reads all the leaves, so its outputs must lie above them all, or a cycle could form.
            eligible = nodes[node, BIT] != 0 and nodes[node, LEVEL] > highest_leaf
            nodes[node, ROLE], private[0] = KEPT, node
            neurons, size, done = nodes[node, RELU], 1, 0
            while done < size and not (eligible and neurons > cheap):
                for at in range(starts[private[done]], starts[private[done] + 1]):
                    if nodes[reads[at], ROLE] == FREED:
                        nodes[reads[at], ROLE], private[size] = KEPT, reads[at]
                        neurons += nodes[reads[at], RELU]
                        size += 1
                done += 1
            if eligible and neurons > cheap:
                for at in range(size):
                    nodes[private[at], ROLE] = FREED
                nodes[node, ROLE] = TABULATED
                results[cut, 1] += 1
        results[cut, 0] = count
        for position in range(leaves, count):
            if nodes[found[position], ROLE] != KEPT:
                results[cut, 2] += nodes[found[position], RELU]


@kernel
def _tabulate(
    starts: Array,
    reads: Array,
    weights: Array,
    nodes: Array,
    slots: Array,
    cone: Array,
    outputs: Array,
    values: Array,
    table: Array,
) -> None:
    tile = values.shape[1]
    for first in range(0, table.shape[1], tile):
        for leaf in range(len(values) - len(cone)):
            for point in range(tile):
                values[leaf, point] = first + point >> leaf & 1
        for node in cone:
            row = values[slots[node]]
            for point in range(tile):
                row[point] = nodes[node, BIAS]
            for at in range(starts[node], starts[node + 1]):
                weight, source = weights[at], values[slots[reads[at]]]
                for point in range(tile):
                    row[point] += weight * source[point]
            # A value leaves its range only where the leaves' values never occur together, and any result will do.
            low, high = max(nodes[node, LOW], 0) if nodes[node, RELU] else nodes[node, LOW], nodes[node, HIGH]
            for point in range(tile):
                row[point] = min(max(row[point], low), high)
        for output in range(len(outputs)):
            for point in range(tile):
                table[output, first + point] = values[slots[outputs[output]], point]
