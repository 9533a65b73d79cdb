"""From any network to a plain multilayer perceptron. docs/layered.md gives the method."""

from dataclasses import replace

import numpy as np

from reluc.ir.draft import Draft
from reluc.ir.errors import LimitError, RelucError
from reluc.ir.measures import signed_totals
from reluc.ir.network import Front, Network
from reluc.ir.settings import Settings
from reluc.lowering.flatten import flatten
from reluc.lowering.gates import lower_gates
from reluc.passes.layer.emit import Emitter
from reluc.passes.layer.graph import Graph, of_draft, of_network
from reluc.passes.layer.packing import Stay, pack
from reluc.passes.layer.schedule import Schedule, schedule

MAX_NEURONS = 5_000_000
_REPAIRS = 5
_WIDEST_WORD = 11  # bits; the proof of each one's exit lists the word's values


def layered(design: Draft | Network, settings: Settings) -> Network:
    """Each way of doing it is tried until one keeps the limits. The last is plain copies, which raise neither."""
    if isinstance(design, Draft):
        design = lower_gates(design, settings)
        if result := _within_limits(of_draft(design, settings.largest_total), settings):
            return result
        design = flatten(design, settings)
    if design.is_layered:
        return design
    if design.upper is None:
        raise RelucError("the network has no proven ranges, and a ReLU cannot copy an input that may be negative")
    graph = of_network(design, settings.largest_total)
    # Partial sums and words rely on the ranges, which a snapped network leaves on real inputs.
    is_ordinary = design.rows.is_int64 and design.upper.dtype == np.int64 and design.meaning.front is Front.PLAIN
    if is_ordinary and (result := _within_limits(graph, settings)):
        return replace(result, notes=design.notes, meaning=design.meaning)
    for node in graph.nodes:
        node.whole, node.caution = True, 2
    return replace(_emitted(graph, 0).network, notes=design.notes, meaning=design.meaning)


def _within_limits(graph: Graph, settings: Settings) -> Network | None:
    largest_total = settings.largest_total
    # Taking the top bit out of a word of w bits has terms of about 2w bits.
    width = min(_WIDEST_WORD, (largest_total.bit_length() - 3) // 2, (settings.max_fan_in or 99) - 2)
    _foresee(graph, largest_total, width)
    for _ in range(_REPAIRS):
        emitter = _emitted(graph, width)
        network = emitter.network
        faulty = np.maximum(*signed_totals(network)) > largest_total
        if settings.max_fan_in:
            faulty |= network.rows.lengths > settings.max_fan_in
        if not faulty.any():
            return network
        for owner in sorted({emitter.owners[row] for row in np.flatnonzero(faulty).tolist()}):
            _restrain(graph, owner)
    return None


def _foresee(graph: Graph, largest_total: int, width: int) -> None:
    """Restrain beforehand the rows whose weights leave no room for the shift of a partial sum, or for reading a bit
    straight out of a word."""
    nodes = graph.nodes
    factors = [0] * len(nodes)  # about the most that a node is multiplied by, through linear forms
    for at, node in reversed(list(enumerate(nodes))):
        factor = 1 if node.delay else max(factors[at], 1)
        magnitude = 0
        for read, weight in node.terms.items():
            factors[read] = max(factors[read], factor * abs(weight))
            magnitude += abs(weight) * (nodes[read].high - nodes[read].low)
        node.whole |= magnitude > largest_total
        node.caution = int(factors[at] << max(width, 0) > largest_total // 4)


def _restrain(graph: Graph, owner: int) -> None:
    """Take the next step towards plain copies, for a node whose row passed a limit."""
    if owner < 0:
        graph.nodes[~owner].caution += 1
        return
    node = graph.nodes[owner]
    for read in node.terms:
        operand = graph.nodes[read]
        operand.caution = max(operand.caution, 1)
        operand.firm |= node.whole and read >= graph.inputs
    node.whole = True


def _emitted(graph: Graph, width: int) -> Emitter:
    is_bit = np.array([width > 1 and node.high - node.low == 1 and node.caution < 2 for node in graph.nodes], np.bool_)
    times = schedule(graph, is_bit)
    stays = pack(graph, times, is_bit, width)
    neurons = _neurons(times, stays)
    if neurons > MAX_NEURONS:
        raise LimitError(f"the layered network would have {neurons:,} neurons, and the limit is {MAX_NEURONS:,}")
    return Emitter(graph, times, stays)


def _neurons(times: Schedule, stays: list[Stay]) -> int:
    count = sum(uses[-1] - start for start, uses in zip(times.start, times.uses, strict=True))
    begins: dict[int, int] = {}
    for stay in stays:
        count += 2 - (stay.exit - stay.entry) if stay.place else stay.entry
        begins[stay.word] = min(stay.entry, begins.get(stay.word, stay.entry))
    return count - sum(begins.values())
