"""Merging two nodes of a sweep on the word of a SAT solver, which is told nothing but some of the sweep's gates."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from reluc.ir.arrays import Array
from reluc.proof.budget import Budget
from reluc.proof.kernel.miter import NODES, Sweep

_PROPAGATION_STEPS = 15
_PROPAGATIONS_PER_CONFLICT = 200  # CaDiCaL can be limited in conflicts only
_SLICE = 1 << 21  # propagations between two looks at the budget


class Solver:
    """MiniSat is the quicker to start and on easy questions; CaDiCaL, for `hard` ones, goes much further."""

    def __init__(self, sweep: Sweep, hard: bool, budget: Budget) -> None:
        from pysat.solvers import Cadical195, Minisat22

        self._sweep, self._hard, self._budget = sweep, hard, budget
        self.sat: Any = (Cadical195 if hard else Minisat22)(bootstrap_with=[[-1]])
        self.variables = np.zeros(len(sweep.gates), np.int32)  # the solver's for each node, or 0
        self.variables[0] = self._count = 1  # the constant's is false

    def add_gates(self, nodes: Array) -> None:
        assert ((nodes > self._sweep.inputs) & (nodes < self._sweep.counts[NODES])).all()
        add = self.sat.add_clause
        for gate, one, other in self._spelt(np.column_stack([2 * nodes, self._sweep.gates[nodes]])):
            add((-gate, one))
            add((-gate, other))
            add((gate, -one, -other))

    def merge(self, node: int, literal: int, propagations: int) -> bool | None:
        """Merge a node into an older literal if they cannot differ. None if so many propagations do not tell."""
        assert 0 <= literal >> 1 < node
        one, other = self._spelt(np.array([2 * node, literal]))
        for assumptions in ([one, -other], [-one, other]):
            can_differ, left = None, propagations
            while can_differ is None and left > 0:
                before = self.sat.accum_stats()["propagations"]
                can_differ = self._solve(assumptions, min(left, _SLICE))
                spent = 1 + self.sat.accum_stats()["propagations"] - before
                self._budget.spend(_PROPAGATION_STEPS * spent)
                left -= spent
            if can_differ is not False:
                return None if can_differ is None else False
        self._sweep.merged[node] = literal
        return True

    def _solve(self, assumptions: list[int], propagations: int) -> bool | None:
        # Ctrl-C stays Python's. python-sat takes it over, unless it expects an interrupt or is off the main thread.
        if not self._hard:
            self.sat.prop_budget(propagations)
            return self.sat.solve_limited(assumptions, expect_interrupt=True)
        self.sat.conf_budget(propagations // _PROPAGATIONS_PER_CONFLICT + 1)
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(self.sat.solve_limited, assumptions).result()

    def _spelt(self, literals: Array) -> Any:
        nodes = literals >> 1
        new = np.unique(nodes[self.variables[nodes] == 0])
        self.variables[new] = self._count + 1 + np.arange(len(new))
        self._count += len(new)
        return (self.variables[nodes] * (1 - 2 * (literals & 1))).tolist()
