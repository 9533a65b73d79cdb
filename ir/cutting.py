"""Cutting a circuit open at some of its nodes, so that the logic between them can be rebuilt or compared by itself."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.cells import with_cells_only
from reluc.ir.circuit import AND, INPUT, Circuit, bits_after_cells, gather_spans, moved, starts_of
from reluc.ir.draft import Draft
from reluc.ir.interface import Interface
from reluc.ir.liveness import live_order


def cut(circuit: Circuit, cells: Sequence[int]) -> Circuit:
    """A circuit of gates in which the cells at these nodes are open, in this order, and all others are expanded.

    The CELL and BIT nodes of each are further inputs, and its operands are further outputs.
    """
    ascending = sorted(cells)
    circuit = with_cells_only(circuit, set(cells))
    nodes = np.array(sorted(circuit.cells), np.int64)[np.searchsorted(ascending, cells)]
    spans = [np.arange(node, node + 1 + circuit.cells[node].width) for node in nodes.tolist()]
    operands = circuit.operands[gather_spans(circuit.starts, nodes)[1]]
    return opened(circuit, np.concatenate([np.arange(1 + circuit.input_count), *spans]), operands, own_outputs=True)


def opened(circuit: Circuit, sources: Array, literals: Array, own_outputs: bool = False) -> Circuit:
    """The nodes `sources`, which begin with the constant and include every cell, become the inputs. The outputs are
    `literals`, after the circuit's own if those are wanted."""
    is_source = np.zeros(circuit.nodes, np.bool_)
    is_source[sources] = True
    lengths = np.diff(circuit.starts)
    outputs = np.concatenate([circuit.outputs, literals]) if own_outputs else literals
    dont_cares = circuit.dont_cares if own_outputs else None
    names = [f"p{at}" for at in range(max(len(sources) - 1, len(outputs)))]
    return replace(
        circuit,
        interface=Interface(circuit.interface.name, tuple(names[: len(sources) - 1]), tuple(names[: len(outputs)])),
        ops=np.where(is_source, np.minimum(circuit.ops, INPUT), circuit.ops).astype(np.uint8),
        starts=starts_of(lengths * ~is_source),
        operands=circuit.operands[np.repeat(~is_source, lengths)],
        outputs=outputs.astype(np.int32),
        dont_cares=None if dont_cares is None else np.pad(dont_cares, (0, len(literals))),
        cells={},
    ).reordered(np.concatenate([sources, np.flatnonzero(~is_source)]))


class Opening:
    """The logic of a circuit outside its `fixed` nodes, which other logic can replace.

    `logic` reads the inputs and the fixed nodes, and its outputs are what those and the circuit's outputs need.
    A node that is `named` keeps its value and a place in the circuit, though not its gate.
    """

    def __init__(self, circuit: Circuit, fixed: Array, named: Array) -> None:
        fixed = fixed | (circuit.ops <= INPUT)
        needed = named.copy()
        needed[circuit.operands[np.repeat(fixed, np.diff(circuit.starts))] >> 1] = needed[circuit.outputs >> 1] = True
        if circuit.dont_cares is not None:
            needed[circuit.dont_cares >> 1] = True
        self._circuit, self._sources = circuit, np.flatnonzero(fixed)
        self._needed, self._named = np.flatnonzero(needed & ~fixed), np.flatnonzero(named & ~fixed)
        self.logic = opened(circuit, self._sources, 2 * self._needed)

    def closed(self, logic: Circuit, whole: bool = False) -> tuple[Circuit, Array, Array]:
        """The circuit around new logic; and the new node, or -1, of each old node and of each node of that logic.

        With `whole`, unread gates of the logic stay. Raises CycleError if it reads a fixed node that depends on it.
        """
        old, first_gate = self._circuit, len(self._sources)
        placed = 2 * np.concatenate([self._sources, old.nodes + np.arange(logic.nodes - first_gate)]).astype(np.int32)
        results = moved(logic.outputs, placed)
        alias = np.arange(0, 2 * (old.nodes + logic.nodes - first_gate), 2, dtype=np.int32)
        alias[self._needed] = results
        # A named node is an AND, which now reads its new literal twice.
        assert (old.ops[self._named] == AND).all()
        twice = alias[self._named, None]
        alias[self._named] = 2 * self._named
        operands = moved(old.operands, alias)
        operands[old.starts[self._named, None] + [0, 1]] = twice
        joined = old.rebuilt(
            alias,
            np.concatenate([old.ops, logic.ops[first_gate:]]),
            np.concatenate([old.starts, old.starts[-1] + logic.starts[first_gate + 1 :]]),
            np.concatenate([operands, moved(logic.operands, placed)]),
            np.concatenate([old.lines, logic.lines[first_gate:]]),
            old.cells,
        )
        if len(logic.net_names):
            joined = replace(joined, net_names=logic.net_names, net_literals=moved(logic.net_literals, placed))
        roots = np.concatenate([self._sources, self._named, (placed if whole else results) >> 1])
        order = bits_after_cells(joined, live_order(Draft.of(joined), roots))
        places = np.full(joined.nodes, -1, np.int64)
        places[order] = np.arange(len(order))
        return joined.reordered(order), places[: old.nodes], places[placed >> 1]
