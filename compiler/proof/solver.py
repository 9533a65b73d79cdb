"""Asking python-sat whether nodes of a miter are equal. Its effort is counted in propagations."""

from typing import Any

import numpy as np

from reluc.ir.arrays import Array
from reluc.proof.budget import Budget
from reluc.proof.miter import Graph, surroundings

_NEIGHBOURHOODS = (100, 1000)  # gates; most equalities hold whatever the values further down
_GATE_STEPS = 300
_PROPAGATION_STEPS = 15
_HARD = 1 << 18  # propagations for one question
_PROPAGATIONS_PER_CONFLICT = 200
_SLICE = 1 << 21  # propagations between two looks at the budget


class Questions:
    """Questions about a graph as it grows, each of which may take so many propagations."""

    def __init__(self, graph: Graph, nodes: Array, propagations: int, budget: Budget) -> None:
        self._graph, self._nodes, self._propagations, self._budget = graph, nodes, propagations, budget
        self._none, self._loaded = np.zeros((2, len(nodes)), np.bool_)
        self._is_hard = propagations >= _HARD
        self._found = np.zeros(len(nodes), np.int64)
        self._whole: Any = None  # has all the gates under those asked about, and keeps what it learns

    def settle(self, literal: int, candidates: list[int]) -> int | Array | None:
        """A candidate that equals the literal; or an input vector on which the first does not; or None."""
        for size in _NEIGHBOURHOODS:
            roots = np.array([literal, *candidates], np.int32)
            gates = self._gates(roots, self._none, size)
            used = np.unique(np.append(gates, [0, *roots]) >> 1)
            solver = _new_solver(False)
            self._add(solver, _signed(np.searchsorted(used, gates >> 1), gates))
            first, *others = _signed(np.searchsorted(used, roots >> 1), roots)
            for candidate, other in zip(candidates, others, strict=True):
                if self._can_differ(solver, first, other) is False:
                    return candidate
            if len(gates) < size:
                break
        roots = np.array([literal, candidates[0]], np.int32)
        gates = self._gates(roots, self._loaded, len(self._found))
        self._loaded[gates[:, 0] >> 1] = True
        self._whole = self._whole or _new_solver(self._is_hard)
        self._add(self._whole, _signed(gates >> 1, gates))
        answer = self._can_differ(self._whole, *_signed(roots >> 1, roots))
        if not answer:
            return None if answer is None else candidates[0]
        model = self._whole.get_model()
        self._budget.spend(4 * len(model))
        return np.array([*model[1 : 1 + self._graph.inputs], *[0] * self._graph.inputs])[: self._graph.inputs] > 0

    def _gates(self, roots: Array, skipped: Array, most: int) -> Array:
        """Rows of three literals: a gate, and those that it reads."""
        graph = self._graph
        found = self._found[: surroundings(graph.gates, self._nodes, graph.counts, roots, skipped, self._found[:most])]
        return np.column_stack([2 * found, graph.gates[found]])

    def _add(self, solver: Any, gates: list[list[int]]) -> None:
        self._budget.spend(20_000 + _GATE_STEPS * len(gates))
        add = solver.add_clause
        for gate, one, other in gates:
            add((-gate, one))
            add((-gate, other))
            add((gate, -one, -other))

    def _can_differ(self, solver: Any, one: int, other: int) -> bool | None:
        for assumptions in ([one, -other], [-one, other]):
            answer, left = None, self._propagations
            while answer is None and left > 0:
                before = solver.accum_stats()["propagations"]
                if self._is_hard and solver is self._whole:
                    solver.conf_budget(min(left, _SLICE) // _PROPAGATIONS_PER_CONFLICT + 1)
                else:
                    solver.prop_budget(min(left, _SLICE))
                answer = solver.solve_limited(assumptions)
                spent = 1 + solver.accum_stats()["propagations"] - before
                self._budget.spend(_PROPAGATION_STEPS * spent)
                left -= spent
            if answer is not False:
                return answer
        return False


def _new_solver(is_hard: bool) -> Any:
    """MiniSat is the quicker to start and on easy questions; CaDiCaL goes much further."""
    from pysat.solvers import Cadical195, Minisat22

    return (Cadical195 if is_hard else Minisat22)(bootstrap_with=[[-1]])  # node 0 is the constant


def _signed(numbers: Array, literals: Array) -> Any:
    """Literals as a solver spells them, given their nodes' numbers from 0."""
    return ((numbers + 1) * (1 - 2 * (literals & 1))).tolist()
