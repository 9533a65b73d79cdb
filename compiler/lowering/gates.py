"""One lean gadget for each live gate that has no equation yet."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from reluc.ir import gadgets
from reluc.ir.affine import Affine, Sink
from reluc.ir.circuit import AND, MUX, XOR
from reluc.ir.draft import Draft
from reluc.ir.graph import GATE
from reluc.ir.settings import Settings
from reluc.lowering.stamps import Batch, Gadget, stamp


def lower_gates(draft: Draft, settings: Settings) -> Draft:
    return stamp(draft, _batches(draft, settings))


def mux(sink: Sink, bits: Sequence[Affine]) -> Affine:
    return gadgets.mux(sink, *bits)


def widest_parity(settings: Settings) -> int:
    """The totals of a folded XOR stay below 8 times its fan-in."""
    return max(2, min(settings.largest_total // 8, settings.largest_value))


def _batches(draft: Draft, settings: Settings) -> Iterator[Batch]:
    circuit = draft.circuit
    by_op: dict[int, Gadget] = {
        AND: partial(_tree, gadgets.and_, settings.largest_total),
        XOR: partial(_tree, gadgets.xor, widest_parity(settings)),
        MUX: mux,
    }
    gates = np.sort(draft.graph.live(GATE))
    shapes = (circuit.starts[gates + 1] - circuit.starts[gates]) << 8 | circuit.ops[gates]
    for shape in np.unique(shapes).tolist():
        targets = gates[shapes == shape]
        yield Batch(
            by_op[shape & 255], targets, circuit.operands[circuit.starts[targets, None] + np.arange(shape >> 8)]
        )


def _tree(gadget: Gadget, widest: int, sink: Sink, bits: Sequence[Affine]) -> Affine:
    """An associative gadget, in several steps where one would exceed the precision."""
    while len(bits) > widest:
        part = gadget(sink, bits[:widest])
        bits = [*bits[widest:], part if len(part.terms) == 1 else sink.relu(part)]
    return gadget(sink, bits)
