"""Swapping the free logic of a draft for equal logic, while the gates and cells that its log relies on stay."""

from dataclasses import replace
from typing import Final

import numpy as np

from reluc.ir.accessors import header, hint, record_end, term
from reluc.ir.aig import and_pairs, strash
from reluc.ir.arrays import Array
from reluc.ir.circuit import CELL
from reluc.ir.cutting import Opening
from reluc.ir.draft import FORGET, HEADER, NO_RECORD, TARGET, WINDOW, Draft
from reluc.ir.jit import kernel
from reluc.ir.liveness import live_order

_NAMED: Final = 1  # the log names the node, so its value must stay
_FROZEN: Final = 2  # a window passes through its gate, or it has an equation, so the gate must stay too


class FreeLogic:
    """`circuit` is an AIG on the inputs and the frozen nodes, and its outputs are what the rest of the draft needs."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        roles, self._names = _roles(draft)
        self._opening = Opening(draft.circuit, (roles == _FROZEN) | (draft.circuit.ops >= CELL), roles == _NAMED)
        self.circuit = strash(self._opening.logic)

    def replaced_by(self, logic: Draft) -> Draft:
        """The log of `logic` follows the draft's own. Raises CycleError if it reads a node that depends on it."""
        circuit, *places = self._opening.closed(logic.circuit, whole=bool(len(logic.log)))
        variables = circuit.nodes + sum(part.variables - part.circuit.nodes for part in (self._draft, logic))
        log, current, first_new = np.zeros(0, np.int64), np.full(variables, NO_RECORD, np.int64), circuit.nodes
        for part, nodes, names in zip((self._draft, logic), places, (self._names, _roles(logic)[1]), strict=True):
            renumber = np.concatenate([nodes, first_new + np.arange(part.variables - len(nodes))])
            recorded = part.current != NO_RECORD
            current[renumber[recorded]] = part.current[recorded] + len(log)
            log = np.concatenate([log, part.log])
            log[len(log) - len(names) :][names] = renumber[part.log[names]]
            first_new += part.variables - len(nodes)
        result = replace(self._draft, circuit=circuit, log=log, current=current)
        live_order(result)
        return result


def _roles(draft: Draft) -> tuple[Array, Array]:
    """The role of each node, and the places of the log that hold a variable."""
    roles, names = np.zeros(draft.variables, np.uint8), np.zeros(len(draft.log), np.bool_)
    if len(draft.log):
        current, seen, stack = np.full((3, draft.variables), NO_RECORD, np.int64)
        _find_roles(draft.log, and_pairs(draft.circuit), current, seen, stack, roles, names)
    return roles[: draft.circuit.nodes], names


@kernel
def _find_roles(
    log: Array, pairs: Array, current: Array, seen: Array, stack: Array, roles: Array, names: Array
) -> None:
    """Follow each window as a checker will."""
    record = 0
    while record < len(log):
        head, end = header(log, record), record_end(log, record)
        for index in range(head.leaves):
            seen[hint(log, record, index)] = record
        top, hints = 0, record + HEADER + 2 * head.terms
        for at in range(record, end):
            names[at] = at == record + TARGET or at >= hints or (at >= record + HEADER and (hints - at) % 2 == 0)
            if names[at]:
                roles[log[at]] = max(roles[log[at]], _NAMED)
                if head.rule == WINDOW and seen[log[at]] != record:
                    seen[log[at]], stack[top] = record, log[at]
                    top += 1
        while top:
            top -= 1
            variable = stack[top]
            roles[variable], equation = _FROZEN, current[variable]
            for index in range(header(log, equation).terms if equation != NO_RECORD else 2 * (variable < len(pairs))):
                read = term(log, equation, index)[0] if equation != NO_RECORD else pairs[variable, index] >> 1
                if seen[read] != record:
                    seen[read], stack[top] = record, read
                    top += 1
        roles[head.target], current[head.target] = _FROZEN, NO_RECORD if head.rule == FORGET else record
        record = end
