"""Covering the live gates of an AIG with cells of one layer each, at the least price."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from reluc.ir.aig import and_pairs
from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit
from reluc.ir.draft import Draft
from reluc.ir.graph import GATE
from reluc.ir.settings import Settings
from reluc.lowering.stamps import Batch, stamp
from reluc.passes.map.cells import MOST_LEAVES, cell_gadget
from reluc.passes.map.cuts import CUT, JOB, NODE, choose_cuts, count_uses

_ROUNDS = 4
_ANY_TIME = 1 << 30


def map_gates(draft: Draft, settings: Settings) -> Draft:
    return stamp(draft, _batches(*_cover(draft, settings, _ROUNDS)))


def mapped_price(circuit: Circuit, settings: Settings) -> float:
    """About what an AIG would cost once it is mapped."""
    _, cuts = _cover(Draft.of(circuit), settings, enumerations=1)
    wires = 2 * int(cuts["literals"].sum())
    return settings.prices.total(int(cuts["neurons"].sum()), wires, 2 * wires, int(cuts["arrival"].max(initial=0)))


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
    depth_comes_first = settings.prices.depth_power > 1
    cuts = np.zeros((circuit.nodes, 20 if depth_comes_first else 8), CUT)

    shallow = settings.prices.layer > 0
    job = np.zeros(1, JOB)
    job["neuron_price"] = settings.prices.neuron_in_wires
    job["most_leaves"] = max(2, min(MOST_LEAVES, settings.max_fan_in or MOST_LEAVES, settings.largest_total // 8))
    job["most_neurons"] = min(24 if depth_comes_first else 12, settings.largest_total // 4 + 1) if shallow else 2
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
