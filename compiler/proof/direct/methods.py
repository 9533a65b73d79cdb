"""The methods that look at the network itself, for whatever its certificate leaves open."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from reluc.backends.evaluators.choice import Evaluator
from reluc.backends.evaluators.lanes import program_for
from reluc.ir.arrays import Array
from reluc.ir.cells import expand_cells
from reluc.ir.network import with_neurons_read_out
from reluc.ir.rows import exact_array
from reluc.ir.simulate import unpack
from reluc.proof.budget import Budget, Refuted
from reluc.proof.direct.blasting import as_gates, blasting_cost
from reluc.proof.direct.exhaustive import OwnSupports, all_inputs_cost, run_all_inputs
from reluc.proof.direct.integers import IntegerNetwork
from reluc.proof.goals import Goals
from reluc.proof.search.sweeping import Sweeper, neighbours, varied_vectors
from reluc.proof.specification import is_wrong

_SUPPORT_LIMITS = (12, 20)
_MOST_INPUTS = 40  # past which all inputs are never tried
_UNBOUNDED_STEPS = 8  # a term in 64 bits, in units of one in the 8 bits that ranges mostly allow
_MOST_BLASTING = 1 << 34  # steps, for the sake of memory
_VALUES_AT_ONCE = 1 << 23


class DirectMethods:
    def __init__(self, goals: Goals, budget: Budget) -> None:
        self._goals, self._budget, network = goals, budget, goals.on_bits
        budget.spend(1000 * len(network.rows) + 100 * len(network.rows.sources))
        self._integers = IntegerNetwork.of(network)
        self._evaluator = Evaluator(with_neurons_read_out(self._integers.network))
        # Bounds on the integer network's neurons: as stated, the largest values seen, and those that SAT is to prove.
        self._stated = None if network.upper is None else self._integers.scaled_down(network.upper)
        self._seen = [0] * network.neurons
        self._assumed: list[int] = []
        self._use_nets = bool(self._integers.nets)
        self._sweeper: Sweeper | None = None
        self._swept = np.zeros(0, np.int64)  # the bits of the outputs that it compares

    def simulate(self) -> None:
        source, rows = self._goals.specification, self._integers.network.rows
        steps = (len(rows.sources) + 4 * len(rows) + 1) * (1 if rows.is_int64 else 64)
        words = min(max(1, _VALUES_AT_ONCE // 64 // steps), 16)
        random = np.random.default_rng(1)
        for _ in range(4 if rows.is_int64 else 1):
            self._budget.spend(16 * words * steps)
            packed = varied_vectors(source.circuit.input_count, words, random)
            vectors = unpack(packed, 64 * words)
            wrong = is_wrong(self._observe(vectors), *source.expected(packed, len(vectors)), self._integers.units)
            if wrong.any():
                raise Refuted(vectors[wrong.any(axis=1).argmax()])

    def _observe(self, vectors: Array) -> Array:
        """Note the neurons' largest values, and return the readouts."""
        neurons, values = len(self._seen), self._evaluator(vectors)
        self._seen = list(map(max, self._seen, values[:, :neurons].max(axis=0).tolist(), strict=True))
        for neuron, bound in enumerate(self._stated or ()):
            if self._seen[neuron] > bound:
                raise Refuted(vectors[values[:, neuron].argmax()])
        return values[:, neurons:]

    @cached_property
    def exhaustive(self) -> list[tuple[int, Callable[[], None]]]:
        """The exhaustive methods that apply and fit the budget, each with its cost, the cheapest first."""
        goals, source, network = self._goals, self._goals.specification.circuit, self._goals.on_bits
        methods: list[tuple[int, Callable[[], None]]] = []
        covered = 0
        for limit in _SUPPORT_LIMITS:
            self._budget.spend(200 * (source.nodes + len(network.rows.sources)))
            tables = OwnSupports(goals.specification, self._integers, limit)
            outputs = [row - network.neurons for row in tables.rows if row >= network.neurons]
            helps = len(tables.rows) == len(network.rows) or goals.open_outputs[outputs].any()
            if helps and len(tables.rows) > covered:
                methods.append((tables.cost, partial(self._tabulate, tables, outputs)))
                covered = len(tables.rows)
        if source.input_count <= _MOST_INPUTS and goals.stated_ranges_suffice and (program := self._program()):
            cost = all_inputs_cost(
                source, len(network.rows.sources) * (_UNBOUNDED_STEPS if network.upper is None else 1)
            )
            methods.append((cost, partial(self._run_all_inputs, program, cost)))
        return sorted((method for method in methods if self._budget.affords(method[0])), key=lambda method: method[0])

    def _program(self) -> Callable[[Array], Array] | None:
        """The integer network on the fast evaluator, which enforces any stated ranges."""
        network = self._integers.network
        if self._stated is None:
            return Evaluator(network) if network.rows.is_int64 else None
        are_bits = self._goals.specification.is_bits and (self._integers.units == 1).all()
        return program_for(network, exact_array(self._stated), word_outputs=not are_bits)

    def _tabulate(self, tables: OwnSupports, outputs: list[int]) -> None:
        goals = self._goals
        for neuron, largest in tables.largest_values(self._stated, self._budget).items():
            goals.bounds[neuron] = largest * self._integers.scales[neuron]
        goals.bounds_are_final |= len(tables.rows) == len(goals.network.rows)
        goals.close(outputs, "exhaustive evaluation")

    def _run_all_inputs(self, program: Callable[[Array], Array], cost: int) -> None:
        goals = self._goals
        run_all_inputs(goals.specification, program, self._integers.units, cost, self._budget)
        if goals.network.upper is not None:
            goals.bounds = np.minimum(goals.bounds, goals.network.upper.astype(object))
        goals.close(np.flatnonzero(goals.open_outputs), "exhaustive evaluation")

    def sweep(self) -> None:
        """One round on the network as gates. Bounds are guessed from the values seen, and raised when SAT beats one."""
        goals = self._goals
        self._sweeper = self._sweeper or self._new_sweeper()
        if not self._sweeper:
            return
        try:
            self._sweeper.run_round()
        except Refuted as refuted:
            if goals.counterexample(refuted.vector):
                raise
            self._observe(unpack(neighbours(refuted.vector, np.random.default_rng(2)), 64))
            if all(seen <= bound for seen, bound in zip(self._seen, self._assumed, strict=True)):
                if not self._use_nets:
                    raise
                self._use_nets = False  # one of them is no bit
            self._sweeper = None
            return
        differences, assumptions = np.split(self._sweeper.faults, [len(self._swept)])
        if not assumptions.any():
            bounds = [bound * scale for bound, scale in zip(self._assumed, self._integers.scales, strict=False)]
            goals.bounds, goals.bounds_are_final = np.minimum(goals.bounds, np.array(bounds, object)), True
            owners = np.searchsorted(goals.specification.starts, self._swept, "right") - 1
            goals.close(np.setdiff1d(owners, owners[differences != 0]), "SAT sweeping on the network")

    def _new_sweeper(self) -> Sweeper | None:
        """None where the gates would be too many, or cost about as much to make as trying every input."""
        goals = self._goals
        guesses = [(1 << seen.bit_length()) - 1 for seen in self._seen] if goals.stated_ranges_suffice else self._seen
        self._assumed = list(map(min, guesses, self._stated or guesses, strict=True))
        cost = blasting_cost(self._integers, self._assumed)
        if cost > _MOST_BLASTING or not self._budget.affords(cost):
            return None
        if self.exhaustive and self.exhaustive[0][0] < 4 * cost:
            return None
        source = goals.specification
        self._swept = source.bits_of(np.flatnonzero(goals.open_outputs))
        gates = as_gates(self._integers, self._assumed, source.widths.tolist(), self._use_nets, self._budget)
        return Sweeper(expand_cells(source.circuit), gates, self._swept, self._budget)
