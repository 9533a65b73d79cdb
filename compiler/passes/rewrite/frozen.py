"""Swapping the free logic of a draft for an equal AIG, while the gates that its log relies on stay as they are."""

from dataclasses import replace
from typing import Final

import numpy as np

from reluc.ir.aig import aig_arrays, strash
from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit, moved
from reluc.ir.draft import FORGET, HEADER, LEAVES, NO_RECORD, RULE, TARGET, TERMS, WINDOW, WITNESSES, Draft
from reluc.ir.interface import Interface
from reluc.ir.jit import kernel
from reluc.ir.liveness import live_order

NAMED: Final = 1  # the log names the node, so its value must stay
FROZEN: Final = 2  # a window passes through its gate, or it has an equation, so the gate must stay too


class FreeLogic:
    """`circuit` reads the inputs and the frozen nodes, and its outputs are what the rest of the draft needs."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        whole = draft.circuit
        self._first_gate = first_gate = 1 + whole.input_count
        self._pairs = np.concatenate([np.zeros((first_gate, 2), np.int32), whole.operands.reshape(-1, 2)])
        roles = np.zeros(draft.variables, np.uint8)
        self._names = np.zeros(len(draft.log), np.bool_)
        current, seen, stack = np.full((3, draft.variables), NO_RECORD, np.int64)
        _find_roles(draft.log, self._pairs, current, seen, stack, roles, self._names)
        roles = roles[: whole.nodes]
        roles[:first_gate] = FROZEN
        self._frozen = roles == FROZEN
        self._named = np.flatnonzero(roles == NAMED)
        needed = roles == NAMED
        needed[self._pairs[self._frozen] >> 1] = needed[whole.outputs >> 1] = True
        if whole.dont_cares is not None:
            needed[whole.dont_cares >> 1] = True
        self._needed = np.flatnonzero(needed & ~self._frozen)
        self._sources = np.flatnonzero(self._frozen)

        order = np.concatenate([self._sources, np.flatnonzero(~self._frozen)])
        image = np.empty(whole.nodes, np.int32)
        image[order] = np.arange(0, 2 * whole.nodes, 2)
        inputs = len(self._sources) - 1
        interface = Interface(
            "free", tuple(f"i{i}" for i in range(inputs)), tuple(f"o{i}" for i in range(len(self._needed)))
        )
        arrays = aig_arrays(inputs, moved(self._pairs[~self._frozen], image))
        self.circuit = strash(Circuit(interface, *arrays, image[self._needed], whole.lines[order]))

    def replaced_by(self, logic: Circuit) -> Draft:
        """Raises CycleError if the new logic reads a frozen node that depends on it."""
        draft, whole = self._draft, self._draft.circuit
        # The new gates go after the old ones. A named node stays, as the AND of its new literal with itself.
        placed = 2 * np.concatenate([self._sources, whole.nodes + np.arange(logic.gates)]).astype(np.int32)
        results = moved(logic.outputs, placed)
        alias = np.arange(0, 2 * (whole.nodes + logic.gates), 2, dtype=np.int32)
        alias[self._needed] = results
        pairs = np.concatenate([self._pairs, moved(logic.operands.reshape(-1, 2), placed)])
        pairs[self._named] = alias[self._named, None]
        alias[self._named] = 2 * self._named
        arrays = aig_arrays(whole.input_count, moved(pairs[self._first_gate :], alias))
        joined = whole.rebuilt(alias, *arrays, np.pad(whole.lines, (0, logic.gates)), {})
        roots = np.concatenate([self._sources, self._named, results >> 1])
        order = live_order(Draft.of(joined), roots)

        renumber = np.full(draft.variables, -1, np.int64)
        renumber[order[order < whole.nodes]] = np.flatnonzero(order < whole.nodes)
        renumber[whole.nodes :] = np.arange(len(order), len(order) + draft.variables - whole.nodes)
        log = draft.log.copy()
        log[self._names] = renumber[log[self._names]]
        current = np.full(len(order) + draft.variables - whole.nodes, NO_RECORD, np.int64)
        current[renumber[renumber >= 0]] = draft.current[renumber >= 0]
        result = replace(draft, circuit=joined.reordered(order), log=log, current=current)
        live_order(result)
        return result


@kernel
def _find_roles(
    log: Array, pairs: Array, current: Array, seen: Array, stack: Array, roles: Array, names: Array
) -> None:
    """Follow each window as a checker will. `names` marks the places of the log that hold a variable."""
    record = 0
    while record < len(log):
        target, leaves = log[record + TARGET], record + HEADER + 2 * log[record + TERMS]
        witnesses = leaves + log[record + LEAVES]
        end = witnesses + log[record + WITNESSES]
        for at in range(leaves, witnesses):
            seen[log[at]] = record
        top = 0
        for at in range(record, end):
            names[at] = at == record + TARGET or at >= leaves or (at >= record + HEADER and (leaves - at) % 2 == 0)
            if names[at]:
                roles[log[at]] = max(roles[log[at]], NAMED)
                if log[record + RULE] == WINDOW and seen[log[at]] != record:
                    seen[log[at]], stack[top] = record, log[at]
                    top += 1
        while top:
            top -= 1
            variable = stack[top]
            roles[variable], equation = FROZEN, current[variable]
            for i in range(log[equation + TERMS] if equation != NO_RECORD else 2 * (variable < len(pairs))):
                read = log[equation + HEADER + 2 * i] if equation != NO_RECORD else pairs[variable, i] >> 1
                if seen[read] != record:
                    seen[read], stack[top] = record, read
                    top += 1
        roles[target], current[target] = FROZEN, NO_RECORD if log[record + RULE] == FORGET else record
        record = end
