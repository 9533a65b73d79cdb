"""Which variables of a draft the outputs depend on, and in what order."""

from graphlib import CycleError
from typing import Any, Final, Protocol

import numpy as np

from reluc.ir.accessors import header, term
from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit
from reluc.ir.jit import kernel, subkernel
from reluc.ir.records import NO_RECORD

_OPEN: Final = 1
_DONE: Final = 2

# The kinds of variable.
SOURCE: Final = 0  # an input, or the constant 0
GATE: Final = 1  # a node of the circuit that has no equation yet
FORM: Final = 2  # linear, so it costs no neuron
NEURON: Final = 3

NODE = np.dtype(
    [
        ("low", "i8"),
        ("high", "i8"),
        ("bias", "i8"),
        ("level", "i4"),  # the most equations and gates on a path from the inputs
        ("uses", "i4"),  # terms that read it, and outputs that name it
        ("kind", "u1"),
        ("is_bit", "?"),
        ("is_output", "?"),
    ],
    align=True,
)


class Logged(Protocol):
    """A draft, which refers to its own graph and so cannot be imported here."""

    @property
    def circuit(self) -> Circuit: ...
    @property
    def log(self) -> Array: ...
    @property
    def current(self) -> Array: ...
    @property
    def variables(self) -> int: ...


def live_order(draft: Logged, roots: Array | None = None) -> Array:
    """The variables that the outputs, or `roots`, depend on through current equations, each after those it reads."""
    circuit = draft.circuit
    roots = (circuit.outputs >> 1 if roots is None else roots).astype(np.int64)
    order = np.empty(draft.variables, np.int64)
    stack, state = np.empty((draft.variables, 2), np.int64), np.zeros(draft.variables, np.uint8)
    count = _depth_first((circuit.starts, circuit.operands, draft.log, draft.current), roots, state, stack, order)
    if count < 0:
        raise CycleError("the equations of a draft form a cycle")
    return order[:count]


@subkernel
def _read_count(draft: Any, variable: int) -> int:
    starts, _, log, current = draft
    if current[variable] == NO_RECORD:
        return starts[variable + 1] - starts[variable]
    return header(log, current[variable]).terms


@subkernel
def _read(draft: Any, variable: int, index: int) -> tuple[int, int]:
    """A term of a variable's equation, or an operand of its gate with -1 if it is negated."""
    starts, operands, log, current = draft
    if current[variable] == NO_RECORD:
        literal = operands[starts[variable] + index]
        return literal >> 1, 1 - 2 * (literal & 1)
    return term(log, current[variable], index)


@kernel
def _depth_first(draft: Any, roots: Array, state: Array, stack: Array, order: Array) -> int:
    count = 0
    for root in roots:
        if state[root]:
            continue
        top = 0
        stack[0, 0], stack[0, 1], state[root] = root, 0, _OPEN
        while top >= 0:
            variable, position = stack[top, 0], stack[top, 1]
            if position == _read_count(draft, variable):
                state[variable], order[count] = _DONE, variable
                count += 1
                top -= 1
                continue
            stack[top, 1] += 1
            read, _ = _read(draft, variable, position)
            if state[read] == _OPEN:
                return -1
            if not state[read]:
                top += 1
                stack[top, 0], stack[top, 1], state[read] = read, 0, _OPEN
    return count


@kernel
def describe_nodes(draft: Any, order: Array, nodes: Array, lengths: Array) -> None:
    """Fill in the variables of `order` that are no sources, and count the terms of each."""
    _, _, log, current = draft
    for variable in order:
        node = nodes[variable]
        if current[variable] != NO_RECORD:
            equation = header(log, current[variable])
            node.kind = NEURON if equation.relu else FORM
            node.low, node.high, node.bias = equation.low, equation.high, equation.bias
        elif _read_count(draft, variable):
            node.kind, node.high = GATE, 1
        for index in range(_read_count(draft, variable)):
            read, _ = _read(draft, variable, index)
            if read:
                lengths[variable] += 1
                nodes[read].uses += 1
                node.level = max(node.level, nodes[read].level + 1)


@kernel
def link_nodes(draft: Any, graph: Any, next_reader: Array) -> None:
    """Fill in the terms and the readers."""
    for variable in graph.order:
        at = graph.starts[variable]
        for index in range(_read_count(draft, variable)):
            read, weight = _read(draft, variable, index)
            if read:
                graph.reads[at], graph.weights[at], graph.readers[next_reader[read]] = read, weight, variable
                next_reader[read] += 1
                at += 1
