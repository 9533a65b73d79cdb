"""Matching a network's rows to the equations that its certificate has proved.

A neuron *holds* its origin minus its offset if its row is the form in that variable's last max(0, ...), or is that
very difference and the variable is never below the offset. A neuron whose row is never negative equals its row. Of any
other, only its bounds by interval arithmetic are known. Two forms are the same if they cancel once all current linear
equations are substituted.
"""

from typing import Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.draft import BIAS, HEADER, NO_RECORD, TERMS
from reluc.ir.jit import kernel, subkernel
from reluc.ir.network import Certificate, Network
from reluc.proof.budget import CertificateError
from reluc.proof.kernel.equations import Equations
from reluc.proof.kernel.facts import LEAST, MAX_REACH, MOST, RECORD, RECTIFIED

UNBOUNDED: Final = 2**63 - 1

# A *term* is a variable, or a neuron that holds none, numbered after the variables. Substitution goes down by RANK,
# which is 0 where there is nothing to substitute. The weight of the term 0 is the bias.
_RANK, _WEIGHT, _QUEUED = range(3)
# Each input and neuron equals a term minus an offset, and has bounds.
_TERM, _OFFSET, _LOW, _HIGH = range(4)
# Entries of `state`.
_ROW, _STEPS, _QUEUE_LENGTH, _OVERFLOW = range(4)
_PAUSE_STEPS: Final = 1 << 22


def match(network: Network, certificate: Certificate, equations: Equations) -> tuple[Array, Array]:
    """Which outputs equal those of the certificate's circuit; and for each neuron a proven bound, or UNBOUNDED."""
    rows, inputs, neurons, variables = network.rows, network.input_count, network.neurons, len(equations.facts)
    circuit, hints = certificate.circuit, (certificate.origins, certificate.offsets)
    if circuit.interface.input_columns != network.interface.input_columns or circuit.input_count != inputs:
        raise CertificateError("the certificate's circuit has other inputs")
    if len(circuit.outputs) != len(rows) - neurons:
        raise CertificateError("the certificate's circuit has other outputs")
    if not rows.is_int64 or any(hint.shape != (neurons,) or hint.dtype != np.int64 for hint in hints):
        raise CertificateError("the certificate is for a network of other sizes, or other weights than integers")
    terms = np.zeros((variables + neurons, 3), np.int64)
    linear = equations.walked(np.arange(variables), np.zeros(0, np.int64), linear=True)
    terms[linear, _RANK] = np.arange(1, 1 + len(linear))
    values = np.zeros((inputs + neurons, 4), np.int64)
    values[:inputs, _TERM] = np.arange(1, 1 + inputs)
    values[:inputs, [_LOW, _HIGH]] = equations.facts[1 : 1 + inputs, [LEAST, MOST]]
    # A readout claims to be a literal: its node, or 1 minus that node.
    origins = np.concatenate([certificate.origins, circuit.outputs >> 1])
    offsets = np.concatenate([certificate.offsets, circuit.outputs & 1])
    held, queue, state = np.zeros(len(rows), np.bool_), np.zeros(len(terms) + 1, np.int64), np.zeros(4, np.int64)
    while state[_ROW] < len(rows):
        _match_rows(
            rows.starts, rows.sources, rows.weights, rows.biases, inputs, origins, offsets,
            equations.log, equations.facts, terms, values, queue, state, held,
        )  # fmt: skip
        equations.budget.spend(state.item(_STEPS))
        state[_STEPS] = 0
    return held[neurons:], values[inputs:, _HIGH].copy()


@subkernel
def _add(term: int, factor: int, weight: int, terms: Array, queue: Array, state: Array) -> None:
    """Add factor·weight to a term, and put it in the queue: a binary heap with the highest rank at place 1."""
    if abs(float(factor) * float(weight)) + abs(float(terms[term, _WEIGHT])) > MAX_REACH:
        state[_OVERFLOW] = 1
    terms[term, _WEIGHT] += factor * weight
    state[_STEPS] += 3
    if not terms[term, _QUEUED]:
        terms[term, _QUEUED] = 1
        state[_QUEUE_LENGTH] += 1
        place = state[_QUEUE_LENGTH]
        while place > 1 and terms[queue[place >> 1], _RANK] < terms[term, _RANK]:
            queue[place], place = queue[place >> 1], place >> 1
        queue[place] = term


@subkernel
def _take(terms: Array, queue: Array, state: Array) -> int:
    first, last, place = queue[1], queue[state[_QUEUE_LENGTH]], 2
    state[_QUEUE_LENGTH] -= 1
    while place <= state[_QUEUE_LENGTH]:
        place += place < state[_QUEUE_LENGTH] and terms[queue[place + 1], _RANK] > terms[queue[place], _RANK]
        if terms[queue[place], _RANK] <= terms[last, _RANK]:
            break
        queue[place >> 1], place = queue[place], 2 * place
    queue[place >> 1] = last
    return first


@subkernel
def _add_equation(log: Array, at: int, factor: int, terms: Array, queue: Array, state: Array) -> None:
    _add(np.int64(0), factor, log[at + BIAS], terms, queue, state)
    for word in range(at + HEADER, at + HEADER + 2 * log[at + TERMS], 2):
        if log[word]:  # the variable 0 is always 0
            _add(log[word], factor, log[word + 1], terms, queue, state)


@subkernel
def _cancels(
    starts: Array, sources: Array, weights: Array, biases: Array, inputs: int, log: Array, known: Array,
    terms: Array, values: Array, queue: Array, state: Array,
) -> bool:  # fmt: skip
    """Whether the present row plus the queued terms is 0. Empties the queue."""
    row, factor, cancels = state[_ROW], np.int64(1), True
    while row >= 0 or state[_QUEUE_LENGTH]:
        if row >= 0:
            _add(np.int64(0), factor, biases[row], terms, queue, state)
            for at in range(starts[row], starts[row + 1]):
                state[_OVERFLOW] |= abs(float(factor) * float(weights[at])) > MAX_REACH
                value, weight = values[sources[at]], factor * weights[at]
                _add(np.int64(0), -weight, value[_OFFSET], terms, queue, state)
                if value[_TERM]:
                    _add(value[_TERM], weight, np.int64(1), terms, queue, state)
        term, row = _take(terms, queue, state), -1
        factor, terms[term, _WEIGHT], terms[term, _QUEUED] = terms[term, _WEIGHT], 0, 0
        if factor and not terms[term, _RANK]:
            cancels = False
        elif factor and term < len(known):
            _add_equation(log, known[term, RECORD], factor, terms, queue, state)
        elif factor:
            row = term - len(known)
    cancels, state[_OVERFLOW] = cancels and not state[_OVERFLOW], 0
    return cancels


@kernel
def _match_rows(
    starts: Array, sources: Array, weights: Array, biases: Array, inputs: int, origins: Array, offsets: Array,
    log: Array, known: Array, terms: Array, values: Array, queue: Array, state: Array, held: Array,
) -> None:  # fmt: skip
    while state[_ROW] < len(biases) and state[_STEPS] < _PAUSE_STEPS:
        row = state[_ROW]
        origin, offset, is_neuron = origins[row], offsets[row], inputs + row < len(values)
        if 0 <= origin < len(known) and abs(float(offset)) + abs(float(known[origin, MOST])) < MAX_REACH:
            at = known[origin, RECTIFIED]
            # A failed comparison follows linear equations to their end, so a plain copy is spared it.
            is_copy = starts[row + 1] == starts[row] + 1 and values[sources[starts[row]], _TERM] == origin
            if is_neuron and at != NO_RECORD and offset == 0 and not is_copy:
                _add_equation(log, at, np.int64(-1), terms, queue, state)
                held[row] = _cancels(starts, sources, weights, biases, inputs, log, known, terms, values, queue, state)
            if not held[row] and (not is_neuron or offset <= known[origin, LEAST]):
                sign = 1 if is_neuron or not offset else -1
                _add(np.int64(0), sign, offset, terms, queue, state)
                if origin:
                    _add(origin, sign, np.int64(-1), terms, queue, state)
                held[row] = _cancels(starts, sources, weights, biases, inputs, log, known, terms, values, queue, state)
        state[_ROW] += 1
        if not is_neuron:
            continue
        low = high = biases[row]
        reach = abs(float(low))
        for at in range(starts[row], starts[row + 1]):
            least, most = values[sources[at], _LOW], values[sources[at], _HIGH]
            reach += abs(float(weights[at])) * float(max(most, -least))
            low += weights[at] * (least if weights[at] > 0 else most)
            high += weights[at] * (most if weights[at] > 0 else least)
        if reach > MAX_REACH:
            low, high = -1, UNBOUNDED
        value = values[inputs + row]
        if held[row]:
            value[_TERM], value[_OFFSET] = origin, offset
            low, high = max(low, known[origin, LEAST] - offset), min(high, known[origin, MOST] - offset)
        else:
            value[_TERM] = len(known) + row
            terms[value[_TERM], _RANK] = len(known) + 1 + row if low >= 0 else 0
        value[_LOW], value[_HIGH] = max(low, 0), max(high, 0)
