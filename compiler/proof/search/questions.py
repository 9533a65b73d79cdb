"""Choosing the gates that a SAT solver is told about, when no window settles a node's candidates."""

import numpy as np

from reluc.ir.arrays import Array
from reluc.proof.budget import Budget
from reluc.proof.kernel.miter import Sweep
from reluc.proof.kernel.solver import Solver
from reluc.proof.search.candidates import surroundings

_NEIGHBOURHOODS = (100, 1000)  # gates; most equalities hold whatever the values further down
_GATE_STEPS = 300
_HARD = 1 << 18  # propagations for one question, from which CaDiCaL is the better solver


class Questions:
    """Questions about a sweep as it grows, each of which may take so many propagations."""

    def __init__(self, sweep: Sweep, nodes: Array, effort: Array, propagations: int, budget: Budget) -> None:
        self._sweep, self._nodes, self._effort = sweep, nodes, effort
        self._propagations, self._budget = propagations, budget
        self._none, self._loaded = np.zeros((2, len(nodes)), np.bool_)
        self._found = np.zeros(len(nodes), np.int64)
        self._whole: Solver | None = None  # has all the gates under those asked about, and keeps what it learns

    def settle(self, node: int, candidates: list[int]) -> bool | tuple[Array, Array]:
        """Whether the node was merged into a candidate; or else an input vector on which the first differs from it,
        and the inputs that the two depend on."""
        for size in _NEIGHBOURHOODS:
            solver = Solver(self._sweep, False, self._budget)
            self._load(solver, gates := self._gates([2 * node, *candidates], self._none, size))
            if any(solver.merge(node, candidate, self._propagations) for candidate in candidates):
                return True
            if len(gates) < size:
                break
        whole = self._whole = self._whole or Solver(self._sweep, self._propagations >= _HARD, self._budget)
        pair = [2 * node, candidates[0]]
        self._load(whole, gates := self._gates(pair, self._loaded))
        self._loaded[gates] = True
        merged = whole.merge(node, candidates[0], self._propagations)
        if merged is not False:
            return bool(merged)
        model = np.array([0, *whole.sat.get_model()])
        self._budget.spend(4 * len(model))
        reads = np.append(self._sweep.gates[self._gates(pair, self._none)], pair) >> 1
        support = np.unique(reads[(reads > 0) & (reads <= self._sweep.inputs)]) - 1
        return model[whole.variables[1 : 1 + self._sweep.inputs]] > 0, support

    def _gates(self, roots: list[int], skipped: Array, most: int | None = None) -> Array:
        """The gates nearest below these literals."""
        found, literals = self._found[:most], np.array(roots, np.int32)
        return found[: surroundings(self._sweep.gates, self._nodes, self._effort, literals, skipped, found)]

    def _load(self, solver: Solver, gates: Array) -> None:
        self._budget.spend(20_000 + _GATE_STEPS * len(gates))
        solver.add_gates(gates)
