"""From a draft to a network: linear variables are substituted into their readers.

A linear variable gets a neuron of its own where its copies would cost more in wires, or where a reader would exceed
the precision or the fan-in. A row that is still too long is cut into partial sums.
"""

from typing import Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import starts_of
from reluc.ir.draft import BIAS, HEADER, HIGH, LOW, RELU, TARGET, TERMS, Draft
from reluc.ir.jit import kernel, subkernel
from reluc.ir.liveness import live_order
from reluc.ir.network import Certificate, Network, in_layers
from reluc.ir.rows import Rows
from reluc.ir.settings import Settings
from reluc.lowering.gates import lower_gates

# Columns of `forms` (a row for each variable) and `values` (one for each input and neuron). Terms lie in `pool`.
START: Final = 0
LENGTH: Final = 1
CONSTANT: Final = 2
READERS: Final = 3  # forms: how many equations read the variable
DEBT: Final = 4  # forms: wires spent on extra copies of this form and of the linear ones inside it
SPAN: Final = 5  # forms: the larger of its positive and negative totals
UPPER: Final = 3  # values
ORIGIN: Final = 4
OFFSET: Final = 5
SLOT: Final = 6  # values: where in `pool` it was last written, which finds repeated terms
# Entries of `used`.
POOL: Final = 0
VALUES: Final = 1

_DEPTH_FIRST_COPIES = 256  # times the usual wires; more saves hardly another layer
_LONGEST_LINEAR = 4096  # keeps chains of sums that nobody else reads from taking quadratic time


def flatten(draft: Draft, settings: Settings) -> Network:
    draft = lower_gates(draft, settings)
    circuit, inputs = draft.circuit, draft.circuit.input_count
    readouts = draft.variables + np.arange(len(circuit.outputs))
    with_readouts = _with_readouts(draft, readouts)
    order = live_order(with_readouts, readouts)
    order = order[order > inputs]
    limits = (settings.largest_total, min(settings.max_fan_in or 2**62, 2**62), _copy_price(settings))
    room = 2 * len(order) + inputs + 1024
    while True:
        pool, used = np.empty((8 * room, 2), np.int64), np.zeros(2, np.int64)
        forms, values = np.zeros((with_readouts.variables, 6), np.int64), np.zeros((room, 7), np.int64)
        if _substitute(with_readouts.log, with_readouts.current, order, inputs, *limits, forms, values, pool, used):
            break
        room *= 3

    # Terms can cancel, which may leave a neuron unread.
    values = values[: used[VALUES]]
    needed = np.zeros(len(values), np.bool_)
    needed[:inputs] = True
    rows = np.concatenate([values[:, :READERS], forms[readouts, :READERS]])
    _mark_needed(rows, pool, needed)
    renumber = np.where(needed, np.cumsum(needed) - 1, -1)
    neurons = np.flatnonzero(needed)[inputs:]
    known = np.zeros(len(forms), np.bool_)
    known[order] = known[: inputs + 1] = True
    nets = np.flatnonzero(known[circuit.net_literals >> 1])
    literals = circuit.net_literals[nets]
    net_rows = _gather(forms[literals >> 1], pool, renumber, negated=literals & 1)
    whole = np.flatnonzero(net_rows.sums((net_rows.sources < 0).astype(np.int64)) == 0)
    return in_layers(
        circuit.interface,
        _gather(np.concatenate([rows[neurons], rows[len(values) :]]), pool, renumber),
        values[neurons, UPPER],
        [circuit.net_names[net] for net in nets[whole].tolist()],
        net_rows.picked(whole),
        Certificate(circuit, draft.log, values[neurons, ORIGIN], values[neurons, OFFSET]),
    )


def _copy_price(settings: Settings) -> int:
    """The wires that copies of a form may take before it gets a neuron, which is also one more layer."""
    return int(settings.prices.neuron_in_wires) * (_DEPTH_FIRST_COPIES if settings.prices.depth_power > 1 else 1)


def _with_readouts(draft: Draft, readouts: Array) -> Draft:
    """A linear variable for each output, so that readouts meet the limits as every other row does."""
    literals = draft.circuit.outputs
    records = np.zeros((len(literals), HEADER + 2), np.int64)
    records[:, TARGET], records[:, HIGH], records[:, BIAS], records[:, TERMS] = readouts, 1, literals & 1, 1
    records[:, HEADER], records[:, HEADER + 1] = literals >> 1, 1 - 2 * (literals & 1)
    return draft.extended(records.ravel(), np.arange(len(literals)) * (HEADER + 2))


def _gather(forms: Array, pool: Array, renumber: Array, negated: Array | None = None) -> Rows:
    lengths, biases = forms[:, LENGTH], forms[:, CONSTANT].copy()
    starts = starts_of(lengths)
    terms = np.repeat(forms[:, START] - starts[:-1], lengths) + np.arange(starts[-1])
    weights = pool[terms, 1]
    if negated is not None:
        weights, biases = weights * np.repeat(1 - 2 * negated, lengths), np.where(negated, 1 - biases, biases)
    return Rows(starts, renumber[pool[terms, 0]].astype(np.int32), weights, biases)


@kernel
def _mark_needed(rows: Array, pool: Array, needed: Array) -> None:
    for row in range(len(rows) - 1, -1, -1):
        if row >= len(needed) or needed[row]:
            for at in range(rows[row, START], rows[row, START] + rows[row, LENGTH]):
                needed[pool[at, 0]] = True


@subkernel
def _new_neuron(values: Array, used: Array, start: int, length: int, bias: int, upper: int) -> int:
    value = used[VALUES]
    used[VALUES] += 1
    values[value, START], values[value, LENGTH], values[value, CONSTANT] = start, length, bias
    values[value, UPPER], values[value, ORIGIN] = upper, -1
    return value


@subkernel
def _give_neuron(variable: int, record: int, log: Array, forms: Array, values: Array, pool: Array, used: Array) -> None:
    """Put a variable's form into a neuron, shifted so that it is never negative, and make that neuron its form."""
    offset = min(log[record + LOW], 0)
    upper = log[record + HIGH] - offset
    value = _new_neuron(
        values, used, forms[variable, START], forms[variable, LENGTH], forms[variable, CONSTANT] - offset, upper
    )
    values[value, ORIGIN], values[value, OFFSET] = variable, offset
    pool[used[POOL], 0], pool[used[POOL], 1] = value, 1
    forms[variable, START], forms[variable, LENGTH], forms[variable, CONSTANT] = used[POOL], 1, offset
    forms[variable, DEBT], forms[variable, SPAN] = 0, max(upper, -offset)
    used[POOL] += 1


@subkernel
def _merge(variable: int, record: int, log: Array, forms: Array, values: Array, pool: Array, start: int) -> None:
    """Write a variable's form at `start`, from the forms of those it reads."""
    end, bias = start, log[record + BIAS]
    for term in range(record + HEADER, record + HEADER + 2 * log[record + TERMS], 2):
        read, factor = log[term], log[term + 1]
        bias += factor * forms[read, CONSTANT]
        for at in range(forms[read, START], forms[read, START] + forms[read, LENGTH]):
            value = pool[at, 0]
            slot = values[value, SLOT]
            if not (start <= slot < end and pool[slot, 0] == value):
                slot = values[value, SLOT] = end
                pool[slot, 0], pool[slot, 1] = value, 0
                end += 1
            pool[slot, 1] += factor * pool[at, 1]
    kept = start
    positive, negative = max(bias - min(log[record + LOW], 0), 0), max(-bias, 0)
    for at in range(start, end):
        if pool[at, 1]:
            pool[kept, 0], pool[kept, 1] = pool[at, 0], pool[at, 1]
            kept += 1
            reach = pool[at, 1] * max(values[pool[at, 0], UPPER], 1)
            positive += max(reach, 0)
            negative -= min(reach, 0)
    forms[variable, START], forms[variable, LENGTH], forms[variable, CONSTANT] = start, kept - start, bias
    forms[variable, SPAN] = max(positive, negative)


@subkernel
def _split(variable: int, fan_in: int, forms: Array, values: Array, pool: Array, used: Array) -> None:
    """Replace the first terms by their sum at the back, until the form, which ends the pool, is short enough."""
    while forms[variable, LENGTH] > fan_in:
        start, count = forms[variable, START], min(fan_in, forms[variable, LENGTH] - fan_in + 1)
        low = high = 0
        for at in range(start, start + count):
            reach = pool[at, 1] * values[pool[at, 0], UPPER]
            low += min(reach, 0)
            high += max(reach, 0)
        # A mostly negative sum is stored negated, which keeps the shift, and so the precision, small.
        sign = 1 if high >= -low else -1
        for at in range(start, start + count):
            pool[at, 1] *= sign
        shift = min(high, -low)
        pool[used[POOL], 0], pool[used[POOL], 1] = _new_neuron(values, used, start, count, shift, high - low), sign
        used[POOL] += 1
        forms[variable, START] += count
        forms[variable, LENGTH] -= count - 1
        forms[variable, CONSTANT] -= sign * shift


@kernel
def _substitute(
    log: Array,
    current: Array,
    order: Array,
    inputs: int,
    largest_total: int,
    fan_in: int,
    neuron_price: int,
    forms: Array,
    values: Array,
    pool: Array,
    used: Array,
) -> bool:
    """Fill `forms` and `values`. False if there was too little room."""
    for value in range(inputs):
        pool[value, 0], pool[value, 1], values[value, UPPER] = value, 1, 1
        forms[value + 1, START], forms[value + 1, LENGTH], forms[value + 1, SPAN] = value, 1, 1
    used[POOL] = used[VALUES] = inputs
    for variable in order:
        for term in range(log[current[variable] + TERMS]):
            forms[log[current[variable] + HEADER + 2 * term], READERS] += 1
    for variable in order:
        record = current[variable]
        while True:
            # Among the linear variables read: the one that costs most precision, and the longest.
            terms = debt = 0
            magnitude = worst_excess = 0.0
            inflated = longest = 0
            for term in range(record + HEADER, record + HEADER + 2 * log[record + TERMS], 2):
                read, factor = log[term], abs(float(log[term + 1]))
                terms += forms[read, LENGTH]
                debt = max(debt, forms[read, DEBT])
                magnitude += factor * forms[read, SPAN]
                if read > inputs:
                    low, high = log[current[read] + LOW], log[current[read] + HIGH]
                    excess = factor * (forms[read, SPAN] - max(high - min(low, 0), -low))
                    if excess > worst_excess:
                        worst_excess, inflated = excess, read
                    if forms[read, LENGTH] > max(forms[longest, LENGTH], 1):
                        longest = read
            if used[POOL] + 2 * terms + 2 > len(pool) or used[VALUES] + terms + 2 > len(values):
                return False
            relief = inflated
            if magnitude < 2.0**62 or not inflated:  # else merging could overflow
                _merge(variable, record, log, forms, values, pool, used[POOL])
                if forms[variable, SPAN] <= largest_total:
                    pays = forms[longest, LENGTH] >= fan_in or forms[longest, READERS] > 1
                    relief = longest if forms[variable, LENGTH] > fan_in and pays else 0
                elif not inflated:
                    relief = longest
            if not relief:
                break
            _give_neuron(relief, current[relief], log, forms, values, pool, used)
        used[POOL] += forms[variable, LENGTH]
        _split(variable, fan_in, forms, values, pool, used)
        length, readers = forms[variable, LENGTH], forms[variable, READERS]
        forms[variable, DEBT] = debt + (length - 1) * (readers - 1) if length > 1 else 0
        costly = readers > 1 and forms[variable, DEBT] > neuron_price + 2
        if log[record + RELU] or costly or (readers and length > _LONGEST_LINEAR):
            _give_neuron(variable, record, log, forms, values, pool, used)
    return True
