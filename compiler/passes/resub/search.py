"""Linear resubstitution: a bit that lies in the real span of its neighbours needs no neuron, and one that lies there
but for a product or two needs as many. Sweeps of such moves walk towards a smaller draft."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.draft import Draft
from reluc.ir.jit import ALL_ONES, cores
from reluc.ir.liveness import live_order
from reluc.ir.settings import Settings
from reluc.ir.simulate import every_vector, unpack
from reluc.lowering.gates import lower_gates
from reluc.passes.resub.state import LARGEST_VALUE, MOST_LEAVES, ONE, READER, ROWS, SPAN, VARIABLE, WINDOW
from reluc.passes.resub.sweep import sweep

_LEAVES = (8, 9, 7, 10, 8, 11)  # of the windows, sweep by sweep
_QUICK_LEAVES = 6  # one word of truth table
_CHEAP_LEAVES = 8  # each leaf past these makes a visit count once more
_DIVISORS = 32  # the time of a visit grows with their square
_VISITS_PER_EFFORT = 8000
_FEWEST_SWEEPS = 3
_SLACK = 4  # wires that a move may lose in every other sweep, so that the walk can leave a local minimum
_SHARING = 4  # a read of a value that nothing else reads counts as a neuron divided by this


def resubstitute(draft: Draft, settings: Settings, effort: int, walks: int) -> Draft:
    """The best of several seeded walks. With `effort` 0, each is one quick sweep."""
    draft = lower_gates(draft, settings)

    def walked(number: int) -> Walk:
        walk = Walk(draft, settings, number)
        budget, idle, done = effort * _VISITS_PER_EFFORT, 0, 0
        while done < min(effort + 1, _FEWEST_SWEEPS) or (budget > 0 and idle <= effort):
            before, leaves = walk.neurons, _LEAVES[done % len(_LEAVES)] if effort else _QUICK_LEAVES
            slack = _SLACK if effort and done % 2 == 0 else 0
            budget -= walk.sweep(leaves, slack) * max(1, leaves - _CHEAP_LEAVES)
            idle = 0 if walk.neurons < before else idle + 1
            done += 1
        return walk

    with ThreadPoolExecutor(min(walks, cores())) as pool:
        return min(pool.map(walked, range(walks)), key=lambda walk: walk.neurons).draft


class Walk:
    """A draft under resubstitution."""

    def __init__(self, draft: Draft, settings: Settings, number: int) -> None:
        self._circuit = draft.circuit
        self._windows = np.zeros(1, WINDOW)
        window = self._window = self._windows[0]
        window["neuron_price"] = round(settings.prices.neuron_in_wires)
        window["sharing"], window["most_divisors"] = window["neuron_price"] // _SHARING, _DIVISORS
        window["fan_in"] = min(settings.max_fan_in or 2**31, 2**31)
        window["largest_total"] = settings.largest_total
        window["level_price"] = settings.prices.level * window["neuron_price"]
        window["random"] = np.random.default_rng([settings.seed, number]).integers(2**63)
        window["log_size"], window["variable_count"], window["reader_count"] = len(draft.log), draft.variables, 1
        window["bits"][:MOST_LEAVES], window["bits"][ONE] = every_vector(MOST_LEAVES), ALL_ONES
        window["values"][: ONE + 1] = unpack(window["bits"][: ONE + 1], ROWS).T
        self._spans = np.zeros(2, SPAN)
        self._log = draft.log
        self._readers = np.zeros(len(draft.log) // 2 + 1, READER)
        self._variables = np.zeros(draft.variables, VARIABLE)
        self._variables["record"] = draft.current
        self._variables["uses"] = np.bincount(draft.circuit.outputs >> 1, minlength=draft.variables)
        nodes = draft.graph.nodes
        self._variables["is_bit"], self._variables["length"] = nodes["is_bit"], 1
        self._variables["magnitude"] = np.maximum(nodes["high"], -nodes["low"]).clip(1, LARGEST_VALUE + 1)
        self._stack = np.zeros(0, np.int64)
        self._visit(draft.graph.order, -1)

    @property
    def neurons(self) -> int:
        return int(self._window["neurons"])

    @property
    def draft(self) -> Draft:
        variables = self._variables[: self._window["variable_count"]]
        return Draft(self._circuit, self._log[: self._window["log_size"]], variables["record"].copy())

    def sweep(self, leaves: int, slack: int) -> int:
        """Visit every live variable, and return how many there were."""
        window = self._window
        window["most_leaves"], window["slack"] = leaves, min(slack, window["neuron_price"])
        order, position = live_order(self.draft), 0
        while (position := self._visit(order, position)) < len(order):
            self._log = _with_room(self._log, window["log_size"])
            self._readers = _with_room(self._readers, window["reader_count"])
            self._variables = _with_room(self._variables, window["variable_count"])
            self._stack = np.empty(len(self._variables), np.int64)
        return len(order)

    def _visit(self, order: Array, first: int) -> int:
        return sweep(self._windows, self._spans, self._log, self._variables, self._readers, self._stack, order, first)


def _with_room(array: Array, used: int) -> Array:
    grown = np.zeros(max(len(array), 3 * used // 2 + 4096), array.dtype)
    grown[: len(array)] = array
    return grown
