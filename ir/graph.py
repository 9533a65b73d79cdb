"""A draft as passes read it: the typed graph of its live equations. `DraftEditor` is how they change it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import gather_spans, starts_of
from reluc.ir.liveness import FORM, GATE, NEURON, NODE, SOURCE, Logged, describe_nodes, link_nodes, live_order

__all__ = ["FORM", "GATE", "NEURON", "SOURCE", "Equation", "Graph"]


class Equation(NamedTuple):
    target: int
    relu: bool
    low: int
    high: int
    bias: int
    terms: list[tuple[int, int]]  # a variable, which may repeat, and its weight


class Graph(NamedTuple):
    """All arrays are indexed by variable. A dead variable reads nothing and has no readers.

    A gate's terms are its operands, with the weight -1 where one is negated. The constant 0 is never a term.
    A kernel takes the whole graph as one argument, and walks it with `terms_of` and `readers_of` from `accessors`.
    """

    order: Array  # the live variables, each after those that it reads
    nodes: Array  # NODE: kind, low, high, bias, level, uses, is_bit, is_output
    starts: Array
    reads: Array
    weights: Array
    reader_starts: Array
    readers: Array  # one for each term that reads the variable, earliest first

    @staticmethod
    def of(draft: Logged, roots: Array | None = None) -> Graph:
        """What the outputs depend on; or what `roots` do, which then count as the outputs."""
        circuit = draft.circuit
        roots = circuit.outputs >> 1 if roots is None else roots
        arrays = circuit.starts, circuit.operands, draft.log, draft.current
        order = live_order(draft, roots)
        order = order[order > 0]
        nodes, lengths = np.zeros(draft.variables, NODE), np.zeros(draft.variables, np.int64)
        inputs = nodes[1 : 1 + circuit.input_count]
        inputs["low"], inputs["high"] = np.array(circuit.interface.input_ranges, np.int64).reshape(-1, 2).T
        describe_nodes(arrays, order, nodes, lengths)
        starts, reader_starts = starts_of(lengths), starts_of(nodes["uses"])
        nodes["is_bit"] = (nodes["low"] >= 0) & (nodes["high"] <= 1)
        nodes["is_output"][roots] = True
        nodes["uses"] += np.bincount(roots, minlength=len(nodes))
        reads, weights, readers = np.empty((3, starts[-1]), np.int64)
        graph = Graph(order, nodes, starts, reads, weights, reader_starts, readers)
        link_nodes(arrays, graph, reader_starts.copy())
        return graph

    def live(self, *kinds: int) -> Array:
        """The live variables of these kinds, in order."""
        return self.order[np.isin(self.nodes["kind"][self.order], kinds)]

    def ranges(self) -> list[tuple[int, int]]:
        return list(zip(self.nodes["low"].tolist(), self.nodes["high"].tolist(), strict=True))

    def read_by(self, variable: int) -> list[int]:
        return self.reads[self.starts[variable] : self.starts[variable + 1]].tolist()

    def terms(self, variables: Array) -> Array:
        """The positions in `reads` and `weights` of all the terms of these variables."""
        return gather_spans(self.starts, variables)[1]

    def readers_of(self, variables: Array) -> Array:
        return self.readers[gather_spans(self.reader_starts, variables)[1]]

    def equations(self) -> Iterator[Equation]:
        """The live ones, in order."""
        targets = self.live(FORM, NEURON)
        nodes, starts = self.nodes[targets], self.starts.tolist()
        terms = list(zip(self.reads.tolist(), self.weights.tolist(), strict=True))
        columns = targets, nodes["kind"] == NEURON, nodes["low"], nodes["high"], nodes["bias"]
        for target, relu, low, high, bias in zip(*(column.tolist() for column in columns), strict=True):
            yield Equation(target, relu, low, high, bias, terms[starts[target] : starts[target + 1]])
