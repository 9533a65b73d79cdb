"""The rule WINDOW, checked by listing every case of the leaves."""

from typing import Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import AND, MUX
from reluc.ir.draft import BIAS, HEADER, LEAVES, NO_RECORD, RELU, TARGET, TERMS
from reluc.ir.jit import subkernel
from reluc.proof.kernel.facts import (
    AT,
    BAD_RANGE,
    DETAIL,
    ELSEWHERE,
    FALSE_CASE,
    FINE,
    LEAST,
    MOST,
    REACH,
    RECORD,
    SLOT,
    STEPS,
    VARIABLES,
    record_end,
    walk,
)

LANES: Final = 256  # cases evaluated together
SLOTS: Final = 4096  # variables in an enumerated window
SHORT_REACH: Final = 1 << 13  # windows below this run in int16, four times faster


@subkernel
def _span_bits(facts: Array, variable: int) -> int:
    span, bits = np.uint64(facts[variable, MOST] - facts[variable, LEAST]), 0
    while span:
        span >>= np.uint64(1)
        bits += 1
    return bits


@subkernel
def _fill_form(log: Array, at: int, facts: Array, values: Array, row: Array, lanes: int) -> None:
    narrow = values.dtype.type
    bias = narrow(log[at + BIAS])
    for lane in range(lanes):
        row[lane] = bias
    for term in range(at + HEADER, at + HEADER + 2 * log[at + TERMS], 2):
        read, weight = values[facts[log[term], SLOT]], narrow(log[term + 1])
        for lane in range(lanes):
            row[lane] += weight * read[lane]
    if log[at + RELU]:
        for lane in range(lanes):
            row[lane] = max(row[lane], narrow(0))


@subkernel
def _fill_gate(op: int, reads: Array, facts: Array, values: Array, row: Array, lanes: int) -> None:
    if op == MUX:
        select, one = values[facts[reads[0] >> 1, SLOT]], values[facts[reads[1] >> 1, SLOT]]
        zero = values[facts[reads[2] >> 1, SLOT]]
        not_select, not_one, not_zero = reads[0] & 1, reads[1] & 1, reads[2] & 1
        for lane in range(lanes):
            chosen = select[lane] ^ not_select
            row[lane] = chosen & (one[lane] ^ not_one) | (chosen ^ 1) & (zero[lane] ^ not_zero)
        return
    for lane in range(lanes):
        row[lane] = op == AND
    for literal in reads:
        read, flip = values[facts[literal >> 1, SLOT]], literal & 1
        for lane in range(lanes):
            row[lane] = row[lane] & (read[lane] ^ flip) if op == AND else row[lane] ^ read[lane] ^ flip


@subkernel
def _false_case(
    ops: Array, starts: Array, operands: Array, log: Array, at: int, facts: Array, is_claim: bool,
    leaves: Array, cone: Array, bits: int, low: int, high: int, values: Array,
) -> int:  # fmt: skip
    """The first case of the leaves in which the record is false, or -1.

    Sums cannot wrap while all that they read is in range, and a case that has left a range is not looked at again.
    """
    narrow = values.dtype.type
    lanes = min(1 << bits, LANES)
    discarded, form = values[0], values[1]
    for first in range(0, 1 << bits, lanes):
        for lane in range(lanes):
            discarded[lane] = 0
        shift = 0
        for index in range(len(leaves) + len(cone)):
            variable = leaves[index] if index < len(leaves) else cone[index - len(leaves)]
            row, least, most = values[2 + index], narrow(facts[variable, LEAST]), narrow(facts[variable, MOST])
            if facts[variable, SLOT] != 2 + index:
                continue  # a leaf that is listed again
            if index < len(leaves):
                width = _span_bits(facts, variable)
                for lane in range(lanes):
                    row[lane] = least + (np.uint32(first + lane) >> np.uint32(shift) & np.uint32((1 << width) - 1))
                shift += width
            elif facts[variable, RECORD] == NO_RECORD:
                _fill_gate(ops[variable], operands[starts[variable] : starts[variable + 1]], facts, values, row, lanes)
            else:
                _fill_form(log, facts[variable, RECORD], facts, values, row, lanes)
            for lane in range(lanes):
                discarded[lane] |= (row[lane] < least) | (row[lane] > most)
        _fill_form(log, at, facts, values, form, lanes)
        target = values[facts[log[at + TARGET], SLOT]] if is_claim else form
        least, most, failures = narrow(low), narrow(high), False
        for lane in range(lanes):
            wrong = ((form[lane] < least) | (form[lane] > most) | (form[lane] != target[lane])) & (discarded[lane] == 0)
            discarded[lane] = wrong
            failures |= wrong
        if failures:
            for lane in range(lanes):
                if discarded[lane]:
                    return first + lane
    return -1


@subkernel
def window_status(
    ops: Array, starts: Array, operands: Array, log: Array, facts: Array, progress: Array, order: Array, stack: Array,
    short: Array, long: Array, low: int, high: int, reach: int, most_work: int,
) -> int:  # fmt: skip
    at = progress[AT]
    is_claim, first_leaf = log[at + TARGET] < progress[VARIABLES], at + HEADER + 2 * log[at + TERMS]
    leaves = log[first_leaf : first_leaf + log[at + LEAVES]]
    bits = 0
    for index in range(len(leaves)):
        facts[leaves[index], SLOT] = 2 + index
    for index in range(len(leaves)):
        if facts[leaves[index], SLOT] == 2 + index:
            bits += _span_bits(facts, leaves[index])
            reach = max(reach, facts[leaves[index], REACH])
    if bits > 30 or 1 << bits > most_work:
        return ELSEWHERE
    stack[0], roots = log[at + TARGET], np.int64(is_claim)
    for word in range(at + HEADER, first_leaf, 2):
        stack[roots] = log[word]
        roots += 1
    for word in range(first_leaf + len(leaves), record_end(log, at)):
        stack[roots] = log[word]
        roots += 1
    count = walk(starts, operands, log, facts, progress, order, stack, roots, leaves, np.bool_(False))
    if count < 0:
        return -count
    work = roots + len(leaves)
    for index in range(count):
        variable = order[index]
        facts[variable, SLOT] = 2 + len(leaves) + index
        reach = max(reach, facts[variable, REACH])
        work += 3 if facts[variable, RECORD] == NO_RECORD else 1 + log[facts[variable, RECORD] + TERMS]
    work = (work << bits) // (64 if reach < SHORT_REACH else 16) + work
    if work > most_work or 2 + len(leaves) + count > SLOTS:
        return ELSEWHERE
    progress[STEPS] += work
    cone = order[:count]
    if low > high:  # which also keeps both within the reach, and so within int16
        return BAD_RANGE
    if reach < SHORT_REACH:
        case = _false_case(ops, starts, operands, log, at, facts, is_claim, leaves, cone, bits, low, high, short)
    else:
        case = _false_case(ops, starts, operands, log, at, facts, is_claim, leaves, cone, bits, low, high, long)
    progress[DETAIL] = case
    return FINE if case < 0 else FALSE_CASE
