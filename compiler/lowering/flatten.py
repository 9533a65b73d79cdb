"""From a draft to a network: linear variables are substituted into their readers.

A linear variable gets a neuron of its own where its copies would cost more in wires, or where a reader would exceed
the precision or the fan-in. A row that is still too long is cut into partial sums.
"""

from functools import lru_cache

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import starts_of
from reluc.ir.draft import INTERVAL, Draft, record_block
from reluc.ir.graph import Graph
from reluc.ir.network import Certificate, Network, in_layers
from reluc.ir.rows import Rows
from reluc.ir.settings import Settings
from reluc.lowering.gates import lower_gates
from reluc.lowering.substitution import FORM, JOB, TERM, VALUE, Work, mark_needed, substitute

_TERMS_A_VALUE = 8  # the room first set aside; all room is tripled until it is enough


@lru_cache(maxsize=1)  # a draft that was flattened to be priced is often the one that is kept
def flatten(draft: Draft, settings: Settings) -> Network:
    draft = lower_gates(draft, settings)
    circuit, inputs = draft.circuit, draft.circuit.input_count
    # Each output becomes a linear variable, so that its readout meets the limits as every other row does.
    readouts, literals = draft.variables + np.arange(len(circuit.outputs)), circuit.outputs[:, None]
    records = record_block(readouts, INTERVAL, False, 0, 1, circuit.outputs & 1, literals >> 1, 1 - 2 * (literals & 1))
    graph = Graph.of(draft.extended(records.ravel(), np.arange(len(records)) * records.shape[1]), readouts)
    work = _substituted(graph, inputs, settings)

    # Terms can cancel, which may leave a neuron unread.
    forms, values = work.forms, work.values[: work.job[0]["values"]]
    needed = np.arange(len(values)) < inputs
    rows = np.concatenate([_rows(values), _rows(forms[readouts])])
    mark_needed(rows, work.pool, needed)
    renumber = np.where(needed, np.cumsum(needed) - 1, -1)
    neurons = np.flatnonzero(needed)[inputs:]
    known = np.arange(len(forms)) <= inputs
    known[graph.order] = True
    nets = np.flatnonzero(known[circuit.net_literals >> 1])
    literals = circuit.net_literals[nets]
    net_rows = _gather(_rows(forms[literals >> 1]), work.pool, renumber, negated=literals & 1)
    whole = np.flatnonzero(net_rows.sums((net_rows.sources < 0).astype(np.int64)) == 0)
    return in_layers(
        circuit.interface,
        _gather(np.concatenate([rows[neurons], rows[len(values) :]]), work.pool, renumber),
        values["high"][neurons],
        [circuit.net_names[net] for net in nets[whole].tolist()],
        net_rows.picked(whole),
        Certificate(circuit, draft.log, values["origin"][neurons], values["offset"][neurons]),
    )


def _substituted(graph: Graph, inputs: int, settings: Settings) -> Work:
    room = 2 * len(graph.order) + inputs + 1024
    while True:
        job = np.zeros(1, JOB)
        job["largest_total"], job["fan_in"] = settings.largest_total, min(settings.max_fan_in or 2**62, 2**62)
        job["most_copies"] = settings.prices.most_copies
        forms, stack = np.zeros(len(graph.nodes), FORM), np.empty(len(graph.order), np.int64)
        work = Work(job, forms, np.zeros(room, VALUE), np.empty(_TERMS_A_VALUE * room, TERM), stack)
        if substitute(graph, work, inputs):
            return work
        room *= 3


def _rows(table: Array) -> Array:
    return np.column_stack([table["start"], table["length"], table["bias"]])


def _gather(rows: Array, pool: Array, renumber: Array, negated: Array | None = None) -> Rows:
    firsts, lengths, biases = rows.T.copy()
    starts = starts_of(lengths)
    terms = pool[np.repeat(firsts - starts[:-1], lengths) + np.arange(starts[-1])]
    weights = terms["weight"].copy()
    if negated is not None:
        weights, biases = weights * np.repeat(1 - 2 * negated, lengths), np.where(negated, 1 - biases, biases)
    return Rows(starts, renumber[terms["value"]].astype(np.int32), weights, biases)
