"""The region of a graph that some leaves determine, and what a table in its place would free."""

from collections import Counter
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any, Final

import numpy as np

from reluc.ir.accessors import readers_of, terms_of
from reluc.ir.arrays import Array
from reluc.ir.draft import Draft
from reluc.ir.graph import NEURON, SOURCE
from reluc.ir.jit import kernel

# States.
INTACT: Final = 0
REBUILT: Final = 1  # now an output of a table, so its terms in the graph are out of date
GONE: Final = 2
# Roles.
OUTSIDE: Final = 0
FREED: Final = 1
KEPT: Final = 2
TABULATED: Final = 3
LEAF: Final = 4

_MARK = np.dtype(
    [
        ("visit", "i8"),  # the last survey that came by, which `missing` and `role` belong to
        ("missing", "i4"),  # terms not yet known to lie in the region
        ("role", "u1"),
        ("state", "u1"),
        ("is_pinned", "?"),  # read by an output, or by a table that has been built
        ("is_bit", "?"),  # may be a table's leaf or output
    ],
    align=True,
)
_PARTNERS = 3  # extra leaves tried for one region


@dataclass(frozen=True, eq=False)
class Region:
    leaves: Array  # those that the outputs depend on
    cone: Array  # the variables between them and the outputs, each after those it reads
    outputs: Array
    replaced: Array  # the outputs, and the variables that only they need


class Regions:
    """Every gate must have an equation. The variables from `provisional` on only stand in for gates, to price them."""

    def __init__(self, draft: Draft, provisional: int) -> None:
        graph = self.graph = draft.graph
        self.inputs, self.neurons = graph.live(SOURCE), len(graph.live(NEURON))
        self.marks = np.zeros(draft.variables, _MARK)
        self.marks["is_pinned"] = graph.nodes["is_output"]
        self.marks["is_bit"][:provisional] = graph.nodes["is_bit"][:provisional]
        # Neighbouring ports are often the digits of one number, which is simple only in their order and polarity.
        literals = draft.circuit.outputs
        self._rank, self.negated = np.arange(draft.variables) + len(literals), np.zeros(draft.variables, np.uint8)
        self._rank[literals >> 1], self.negated[literals >> 1] = np.arange(len(literals)), literals & 1
        self._found = np.empty((2, len(graph.order)), np.int64)
        self._visit = 0

    def survey(self, cuts: Array, cheap: int) -> Array:
        """For each row of leaves, padded with -1: the size of its region, its outputs and the neurons that they free.

        An output that takes no more than `cheap` neurons of its own stays as it is.
        """
        results = np.zeros((len(cuts), 3), np.int64)
        _survey(self.graph, self.marks, cuts, cheap, self._visit, *self._found, results)
        self._visit += len(cuts)
        return results

    def region(self, cut: Array, cheap: int) -> Region:
        found = self._found[0, : self.survey(cut[None], cheap)[0, 0]].copy()
        roles = self.marks["role"][found]
        outputs = found[roles == TABULATED]
        needed = set(outputs.tolist())
        for variable in found[roles != LEAF][::-1].tolist():
            if variable in needed:
                needed.update(self.graph.read_by(variable))
        used = np.isin(found, list(needed))
        return Region(
            np.sort(found[used & (roles == LEAF)]),
            found[used & (roles != LEAF)],
            outputs[np.argsort(self._rank[outputs])],
            found[(roles == FREED) | (roles == TABULATED)],
        )

    def parts(self, region: Region) -> list[Array]:
        """The leaves, in groups that no output joins."""
        supports = {leaf: 1 << place for place, leaf in enumerate(region.leaves.tolist())}
        for variable in region.cone.tolist():
            supports[variable] = reduce(or_, map(supports.__getitem__, self.graph.read_by(variable)))
        groups: list[int] = []
        for support in map(supports.__getitem__, region.outputs.tolist()):
            joined = support | sum(group for group in groups if group & support)
            groups = [*(group for group in groups if not group & support), joined]
        return [region.leaves[group >> np.arange(len(region.leaves)) & 1 > 0] for group in groups]

    def widened(self, region: Region) -> Array:
        """Cuts with one more leaf: a bit that is often read together with the outputs."""
        readers = self.graph.readers_of(region.outputs)
        partners = self.graph.reads[self.graph.terms(readers[self.marks["state"][readers] == INTACT])]
        inside = {*region.leaves.tolist(), *region.cone.tolist()}
        counts = Counter(bit for bit in partners[self.marks["is_bit"][partners]].tolist() if bit not in inside)
        cuts = [[*region.leaves, bit] for bit, count in counts.most_common(_PARTNERS) if count > 1]
        return np.array(cuts, np.int64).reshape(-1, len(region.leaves) + 1)

    def depth(self, region: Region) -> int:
        """The most neurons on a path from the leaves to the outputs."""
        depths = dict.fromkeys(region.leaves.tolist(), 0)
        for variable, kind in zip(region.cone.tolist(), self.graph.nodes["kind"][region.cone].tolist(), strict=True):
            depths[variable] = max(map(depths.__getitem__, self.graph.read_by(variable))) + (kind == NEURON)
        return max(depths.values())

    def mark_rebuilt(self, region: Region) -> None:
        self.marks["state"][region.replaced] = GONE
        self.marks["state"][region.outputs] = REBUILT
        self.marks["is_pinned"][region.leaves] = True


@kernel
def _survey(
    graph: Any, marks: Array, cuts: Array, cheap: int, visit: int, found: Array, private: Array, results: Array
) -> None:
    nodes = graph.nodes
    for cut in range(len(cuts)):
        visit += 1
        count = highest_leaf = 0
        for leaf in cuts[cut]:
            if leaf >= 0 and marks[leaf].state != GONE:
                marks[leaf].visit, marks[leaf].role, found[count] = visit, LEAF, leaf
                highest_leaf = max(highest_leaf, nodes[leaf].level)
                count += 1
        leaves, done = count, 0
        while done < count:
            for at in readers_of(graph, found[done]):
                reader = graph.readers[at]
                mark = marks[reader]
                if mark.visit != visit:
                    mark.visit, mark.role, mark.missing = visit, OUTSIDE, len(terms_of(graph, reader))
                if mark.role == OUTSIDE and mark.state == INTACT:
                    mark.missing -= 1
                    if not mark.missing:
                        mark.role, found[count] = FREED, reader
                        count += 1
            done += 1

        for variable in found[leaves:count]:
            is_needed = marks[variable].is_pinned
            for at in readers_of(graph, variable):
                mark = marks[graph.readers[at]]
                is_needed |= mark.state == INTACT and mark.role in (OUTSIDE, LEAF)
            if not is_needed:
                continue
            # A table reads all the leaves, so its outputs must lie above them all, or a cycle could form.
            eligible = marks[variable].is_bit and nodes[variable].level > highest_leaf
            marks[variable].role, private[0] = KEPT, variable
            neurons, size, done = int(nodes[variable].kind == NEURON), 1, 0
            while done < size and not (eligible and neurons > cheap):
                for at in terms_of(graph, private[done]):
                    read = graph.reads[at]
                    if marks[read].role == FREED:
                        marks[read].role, private[size] = KEPT, read
                        neurons += nodes[read].kind == NEURON
                        size += 1
                done += 1
            if eligible and neurons > cheap:
                for inner in private[:size]:
                    marks[inner].role = FREED
                marks[variable].role = TABULATED
                results[cut, 1] += 1
        results[cut, 0] = count
        for variable in found[leaves:count]:
            results[cut, 2] += marks[variable].role != KEPT and nodes[variable].kind == NEURON
