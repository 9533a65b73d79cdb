"""Which variables of a draft the outputs depend on, and in what order."""

from collections.abc import Iterator
from graphlib import CycleError
from typing import NamedTuple

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.draft import BIAS, HEADER, HIGH, LOW, NO_RECORD, RELU, TARGET, TERMS, Draft
from reluc.ir.jit import kernel

_OPEN, _DONE = 1, 2


def live_order(draft: Draft, roots: Array | None = None) -> Array:
    """The variables that the outputs, or `roots`, depend on through current equations, each after those it reads."""
    circuit = draft.circuit
    roots = (circuit.outputs >> 1 if roots is None else roots).astype(np.int64)
    order = np.empty(draft.variables, np.int64)
    stack, state = np.empty((draft.variables, 2), np.int64), np.zeros(draft.variables, np.uint8)
    count = _depth_first(circuit.starts, circuit.operands, draft.log, draft.current, roots, state, stack, order)
    if count < 0:
        raise CycleError("the equations of a draft form a cycle")
    return order[:count]


class Equation(NamedTuple):
    target: int
    relu: int
    low: int
    high: int
    bias: int
    terms: list[tuple[int, int]]  # a variable, which may repeat, and its weight


def live_equations(draft: Draft) -> Iterator[Equation]:
    """In the order of `live_order`. The draft must have no gates left."""
    log, order = draft.log, live_order(draft)
    records = draft.current[order[order > draft.circuit.input_count]]
    ends = records + HEADER + 2 * log[records + TERMS]
    for record, end in zip(records.tolist(), ends.tolist(), strict=True):
        fields = log[record:end].tolist()
        terms = list(zip(fields[HEADER::2], fields[HEADER + 1 :: 2], strict=True))
        yield Equation(fields[TARGET], fields[RELU], fields[LOW], fields[HIGH], fields[BIAS], terms)


@kernel
def _depth_first(
    starts: Array, operands: Array, log: Array, current: Array, roots: Array, state: Array, stack: Array, order: Array
) -> int:
    count = 0
    for root in roots:
        if state[root]:
            continue
        top = 0
        stack[0, 0], stack[0, 1], state[root] = root, 0, _OPEN
        while top >= 0:
            variable, position = stack[top, 0], stack[top, 1]
            record = current[variable]
            if position == (starts[variable + 1] - starts[variable] if record == NO_RECORD else log[record + TERMS]):
                state[variable], order[count] = _DONE, variable
                count += 1
                top -= 1
                continue
            stack[top, 1] += 1
            read = (
                operands[starts[variable] + position] >> 1
                if record == NO_RECORD
                else log[record + HEADER + 2 * position]
            )
            if state[read] == _OPEN:
                return -1
            if not state[read]:
                top += 1
                stack[top, 0], stack[top, 1], state[read] = read, 0, _OPEN
    return count
