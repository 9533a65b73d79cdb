"""What a log has shown so far: a table with a true equation and a true range for each variable."""

from typing import Final

from reluc.ir.arrays import Array
from reluc.ir.draft import HEADER, LEAVES, NO_RECORD, RELU, RULE, TARGET, TERMS, WITNESSES
from reluc.ir.jit import kernel, subkernel
from reluc.ir.word_rules import MEANING

# Columns of the table of facts. RECORD is the current equation, LATEST the last one even if forgotten, and RECTIFIED
# the last of the form max(0, ...). REACH bounds every partial sum of the last. MARK and SLOT belong to one walk.
RECORD, LATEST, RECTIFIED, LEAST, MOST, REACH, MARK, SLOT = range(8)
# Entries of the progress array. DETAIL is the variable or the case at fault.
AT, VARIABLES, WALKS, STEPS, DETAIL = range(5)
# Why a kernel stopped.
FINE, PAUSED, ELSEWHERE, OVERFLOW, BAD_RANGE, CYCLE, OPEN, FALSE_CASE, NEVER_SEEN, NOT_NEW, NOT_A_GATE = range(11)

MAX_REACH: Final = 9.2e18  # just under 2^63


@subkernel
def record_end(log: Array, at: int) -> int:
    return at + HEADER + 2 * log[at + TERMS] + log[at + LEAVES] + log[at + WITNESSES]


@kernel
def scan(log: Array, first_gate: int, variables: int) -> tuple[int, int]:
    """Where the first record begins that has no place in a log, or its length; and the variables up to there."""
    at = 0
    while at + HEADER <= len(log):
        for field in range(TERMS, HEADER):
            if not 0 <= log[at + field] <= len(log):
                return at, variables
        end, leaves = record_end(log, at), at + HEADER + 2 * log[at + TERMS]
        if end > len(log) or not first_gate <= log[at + TARGET] <= variables:
            return at, variables
        if not (0 <= log[at + RULE] <= MEANING and 0 <= log[at + RELU] <= 1):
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
