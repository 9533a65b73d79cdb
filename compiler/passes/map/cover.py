"""Covering the live gates of an AIG with cells of one layer each, at the least price."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from reluc.ir.aig import and_pairs
from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit
from reluc.ir.draft import Draft
from reluc.ir.graph import GATE
from reluc.ir.prices import SMALL_WEIGHT_BITS
from reluc.ir.settings import Settings
from reluc.lowering.stamps import Batch, stamp
from reluc.passes.map.cells import MOST_LEAVES, cell_gadget
from reluc.passes.map.cuts import CUT, JOB, NODE, choose_cuts, count_uses

_ROUNDS = 4  # each learns from the last how many readers a gate will have
_LEAN_CELL = 2  # neurons; a function that needs more is cheaper as several cells
_DEAREST_CELL = 24  # nearly every function of six bits needs fewer
_FEWEST_CUTS = 8  # kept for each gate
_SMALL_CUTS = {2: 4, 3: 13}  # of so many leaves; a gate seldom has more
_ANY_TIME = 1 << 30


def map_gates(draft: Draft, settings: Settings) -> Draft:
    return stamp(draft, _batches(*_cover(draft, settings, _ROUNDS)))


def mapped_price(circuit: Circuit, settings: Settings) -> float:
    """About what an AIG would cost once it is mapped."""
    _, cuts = _cover(Draft.of(circuit), settings, enumerations=1)
    wires = 2 * int(cuts["literals"].sum())
    return settings.prices.total(
        int(cuts["neurons"].sum()), wires, SMALL_WEIGHT_BITS * wires, int(cuts["arrival"].max(initial=0))
    )


def small_cuts(pairs: Array, gates: Array, most_leaves: int) -> tuple[Array, Array, Array]:
    """The cuts of two or three leaves below these gates: their gates, leaves and truth tables.

    Leaves descend, and a row of them is padded with zeros. A table has eight rows.
    """
    nodes, job = np.zeros(len(pairs), NODE), np.zeros(1, JOB)
    nodes["is_gate"][gates], job["unranked"], job["most_leaves"] = True, True, most_leaves
    cuts = np.zeros((len(pairs), _SMALL_CUTS[most_leaves]), CUT)
    choose_cuts(job, pairs, nodes, cuts, np.zeros(3, CUT), True)
    owners, places = np.nonzero((np.arange(cuts.shape[1]) < nodes["cuts"][:, None]) & (cuts["size"] > 1))
    sizes, tables = cuts["size"][owners, places], cuts["table"][owners, places].astype(np.uint8)
    backwards = sizes[:, None] - 1 - np.arange(3)
    leaves = np.take_along_axis(cuts["leaves"][owners, places], backwards, axis=1) * (backwards >= 0)
    # To match, the table's first variable changes places with its last.
    shifts, rows = np.where(sizes == 3, 3, 1).astype(np.uint8), np.where(sizes == 3, 0x0A, 0x22).astype(np.uint8)
    moved = (tables >> shifts ^ tables) & rows
    return owners, leaves, tables ^ moved ^ moved << shifts


def _cover(draft: Draft, settings: Settings, enumerations: int) -> tuple[Array, Array]:
    """The gates that get a cell, and the cut of each. Where depth counts, the first few rounds seek new cuts."""
    circuit = draft.circuit
    graph, pairs = draft.graph, and_pairs(circuit)
    gates, uses = graph.live(GATE), graph.nodes["uses"][: circuit.nodes]
    root_uses = uses - np.bincount(graph.reads[graph.terms(gates)], minlength=circuit.nodes)  # by outputs and equations
    nodes = np.zeros(circuit.nodes, NODE)
    nodes["is_gate"][gates] = True
    nodes["length"], nodes["required"] = 1, _ANY_TIME
    nodes["readers"] = np.maximum(1, uses)
    # A cell spans a level or two of cheaper cells, and may spend what that saves.
    prices, shallow = settings.prices, settings.prices.level > 0
    most_neurons = max(_LEAN_CELL, min(_LEAN_CELL + prices.level, _DEAREST_CELL, settings.largest_total // 4 + 1))
    cuts = np.zeros((circuit.nodes, max(_FEWEST_CUTS, most_neurons - 4)), CUT)  # dearer cells make more cuts useful
    job = np.zeros(1, JOB)
    job["neuron_price"] = prices.neuron_in_wires
    job["most_leaves"] = max(2, min(MOST_LEAVES, settings.max_fan_in or MOST_LEAVES, settings.largest_total // 8))
    job["most_neurons"] = most_neurons
    for round_ in range(_ROUNDS):
        job["depth_first"] = shallow and round_ == 0
        choose_cuts(job, pairs, nodes, cuts, np.zeros(3, CUT), round_ < (enumerations if shallow else 1))
        nodes["uses"] = root_uses
        if shallow:
            nodes["required"] = np.where(root_uses, nodes["arrival"][root_uses > 0].max(initial=0), _ANY_TIME)
        count_uses(nodes, cuts)
        nodes["readers"] = np.maximum(1, (nodes["readers"] + 2 * nodes["uses"]) / 3)
    chosen = np.flatnonzero(nodes["is_gate"] & (nodes["uses"] > 0))
    return chosen, cuts[chosen, 0]


def _batches(targets: Array, cuts: Array) -> Iterator[Batch]:
    order = np.lexsort((cuts["table"], cuts["size"]))
    targets, tables, sizes, leaves = targets[order], cuts["table"][order], cuts["size"][order], cuts["leaves"][order]
    changes = np.flatnonzero((tables[1:] != tables[:-1]) | (sizes[1:] != sizes[:-1])) + 1
    for first, last in zip([0, *changes], [*changes, len(targets)], strict=True):
        if first < last:
            yield Batch(
                partial(cell_gadget, tables[first]), targets[first:last], 2 * leaves[first:last, : sizes[first]]
            )
