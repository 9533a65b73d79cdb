"""What a log has shown so far: a true equation and a true range for each variable.

The kernels here admit the common records by themselves and stop at the others, which `replay` checks and vouches for.
"""

from typing import Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import AND, CONSTANT, INPUT, MUX, XOR, Circuit
from reluc.ir.draft import (
    BIAS,
    FORGET,
    HEADER,
    HIGH,
    INTERVAL,
    LEAVES,
    LINEAR,
    LOW,
    NO_RECORD,
    RELU,
    RESTORE,
    RULE,
    TARGET,
    TERMS,
    WINDOW,
    WITNESSES,
)
from reluc.ir.jit import kernel, subkernel

# Columns of the table of facts. RECORD is the current equation, LATEST the last one even if forgotten, and RECTIFIED
# the last of the form max(0, ...). REACH bounds every partial sum of the last. MARK and SLOT belong to one walk.
RECORD, LATEST, RECTIFIED, LEAST, MOST, REACH, MARK, SLOT = range(8)
# Entries of the progress array. DETAIL is the variable or the case at fault.
AT, VARIABLES, WALKS, STEPS, DETAIL = range(5)
# Why a kernel stopped.
FINE, PAUSED, ELSEWHERE, OVERFLOW, BAD_RANGE, CYCLE, OPEN, FALSE_CASE, NEVER_SEEN, NOT_NEW, NOT_A_GATE = range(11)

LANES: Final = 256  # cases evaluated together
SLOTS: Final = 4096  # variables in an enumerated window
SHORT_REACH: Final = 1 << 13  # windows below this run in int16, four times faster
MAX_REACH: Final = 9.2e18  # just under 2^63
_PAUSE_STEPS: Final = 1 << 22


def is_well_formed(circuit: Circuit) -> bool:
    """Whether kernels may index by this circuit of gates: the inputs come first, and a gate reads earlier nodes."""
    ops, starts, operands, outputs = circuit.ops, circuit.starts, circuit.operands, circuit.outputs
    first = 1 + circuit.input_count
    if not all(array.ndim == 1 and array.dtype.kind in "iu" for array in (ops, starts, operands, outputs)):
        return False
    if len(ops) < first or len(starts) != len(ops) + 1 or starts[: first + 1].any() or starts[-1] != len(operands):
        return False
    if ops[0] != CONSTANT or (ops[1:first] != INPUT).any() or (starts < 0).any():
        return False
    gates, lengths = ops[first:], np.diff(starts)[first:]
    return bool(
        np.where(gates == MUX, lengths == 3, ((gates == AND) | (gates == XOR)) & (lengths >= 1)).all()
        and ((operands >= 0) & (operands >> 1 < np.repeat(np.arange(first, len(ops)), lengths))).all()
        and ((outputs >= 0) & (outputs >> 1 < len(ops))).all()
        and len(outputs) == len(circuit.interface.outputs)
    )


@subkernel
def _end(log: Array, at: int) -> int:
    return at + HEADER + 2 * log[at + TERMS] + log[at + LEAVES] + log[at + WITNESSES]


@kernel
def scan(log: Array, first_gate: int, variables: int) -> tuple[int, int]:
    """Where the first record begins that has no place in a log, or its length; and the variables up to there."""
    at = 0
    while at + HEADER <= len(log):
        for field in range(TERMS, HEADER):
            if not 0 <= log[at + field] <= len(log):
                return at, variables
        end, leaves = _end(log, at), at + HEADER + 2 * log[at + TERMS]
        if end > len(log) or not first_gate <= log[at + TARGET] <= variables:
            return at, variables
        if not (0 <= log[at + RULE] <= FORGET and 0 <= log[at + RELU] <= 1):
            return at, variables
        for word in range(at + HEADER, end):
            is_weight = word < leaves and (word - at - HEADER) & 1 == 1
            if not is_weight and not 0 <= log[word] < variables:
                return at, variables
        variables += log[at + TARGET] == variables
        at = end
    return at, variables


@kernel
def walk(
    starts: Array, operands: Array, log: Array, facts: Array, progress: Array, order: Array, stack: Array,
    roots: int, stops: Array, linear: bool,
) -> int:  # fmt: skip
    """List in `order` the variables from `stack[:roots]` down to `stops`, each after those that it reads.

    A `linear` walk follows linear equations only. Returns the count, or minus the status of a failure.
    """
    progress[WALKS] += 2
    entered, done = progress[WALKS], progress[WALKS] + 1
    for stop in stops:
        facts[stop, MARK] = done
    count, depth = 0, roots
    while depth:
        depth -= 1
        variable = stack[depth]
        if variable < 0:
            facts[~variable, MARK] = done
            order[count] = ~variable
            count += 1
            continue
        at = facts[variable, RECORD]
        if facts[variable, MARK] == done or (linear and (at == NO_RECORD or log[at + RELU] == 1)):
            continue
        progress[DETAIL] = variable
        if facts[variable, MARK] == entered:
            return -CYCLE
        facts[variable, MARK] = entered
        stack[depth] = ~variable
        depth += 1
        if at != NO_RECORD:
            for term in range(log[at + TERMS]):
                stack[depth] = log[at + HEADER + 2 * term]
                depth += 1
        elif variable and starts[variable] == starts[variable + 1]:
            return -OPEN
        else:
            for operand in range(starts[variable], starts[variable + 1]):
                stack[depth] = operands[operand] >> 1
                depth += 1
    return count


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
def _window_status(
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
    for word in range(first_leaf + len(leaves), _end(log, at)):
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


@subkernel
def _was_recorded(log: Array, at: int, before: int, earlier: Array) -> bool:
    while before != NO_RECORD:
        same = log[before + RELU] == log[at + RELU] and log[before + BIAS] == log[at + BIAS]
        if same and log[before + TERMS] == log[at + TERMS]:
            for word in range(HEADER, HEADER + 2 * log[at + TERMS]):
                same &= log[before + word] == log[at + word]
            if same:
                return True
        before = earlier[before // HEADER]
    return False


@kernel
def advance(
    ops: Array, starts: Array, operands: Array, log: Array, facts: Array, progress: Array, order: Array, stack: Array,
    short: Array, long: Array, earlier: Array, vouched_until: int, most_work: int,
) -> int:  # fmt: skip
    """Admit records of a scanned log from `progress[AT]` on. The caller has checked those before `vouched_until`."""
    while progress[AT] < len(log):
        at = progress[AT]
        if progress[STEPS] > _PAUSE_STEPS:
            return PAUSED
        progress[STEPS] += 4 + log[at + TERMS]
        target, rule = log[at + TARGET], log[at + RULE]
        if rule == FORGET:
            if target >= len(ops):
                return NOT_A_GATE
            facts[target, RECORD], progress[AT] = NO_RECORD, _end(log, at)
            continue
        low = high = log[at + BIAS]
        reach = abs(float(low))
        for term in range(at + HEADER, at + HEADER + 2 * log[at + TERMS], 2):
            one, other = facts[log[term], LEAST], facts[log[term], MOST]
            weight = log[term + 1]
            reach += abs(float(weight)) * max(abs(float(one)), abs(float(other)))
            low += min(weight * one, weight * other)
            high += max(weight * one, weight * other)
        if reach > MAX_REACH:
            return OVERFLOW
        if log[at + RELU]:
            low, high = max(low, 0), max(high, 0)
        is_claim = target < progress[VARIABLES]
        follows = log[at + LOW] <= low and high <= log[at + HIGH]
        tight_low, tight_high = max(low, log[at + LOW]), min(high, log[at + HIGH])
        if is_claim:
            low, high = max(low, facts[target, LEAST]), min(high, facts[target, MOST])
            follows = log[at + LOW] <= low and high <= log[at + HIGH]
        if not is_claim and follows:
            status = FINE
        elif at < vouched_until:
            status = FINE if follows or rule == WINDOW or not is_claim else BAD_RANGE
        elif rule == WINDOW:
            status = _window_status(
                ops, starts, operands, log, facts, progress, order, stack,
                short, long, tight_low, tight_high, np.int64(reach), most_work,
            )  # fmt: skip
        elif not is_claim:
            status = ELSEWHERE if rule == LINEAR else BAD_RANGE
        elif rule == INTERVAL:
            status = NOT_NEW
        elif rule == RESTORE:
            seen = _was_recorded(log, at, facts[target, LATEST], earlier)
            status = NEVER_SEEN if not seen else FINE if follows else BAD_RANGE
        else:
            status = ELSEWHERE
        if status != FINE:
            return status
        earlier[at // HEADER] = facts[target, LATEST]
        facts[target, RECORD], facts[target, LATEST], facts[target, REACH] = at, at, np.int64(reach)
        facts[target, LEAST], facts[target, MOST] = max(low, tight_low), min(high, tight_high)
        if log[at + RELU]:
            facts[target, RECTIFIED] = at
        progress[VARIABLES] += not is_claim
        progress[AT] = _end(log, at)
    return FINE
