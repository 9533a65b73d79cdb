"""SAT sweeping: proving a miter's faults 0 by merging equal nodes from the inputs up."""

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit
from reluc.ir.simulate import pack, random_vectors, unpack
from reluc.proof.budget import Budget, Refuted
from reluc.proof.kernel.miter import COPIED, NODES, TABLE_WORDS, WINDOW_NODES, Miter, Sweep
from reluc.proof.search.candidates import CANDIDATES, STEPS, SUPPORT, TWIN, list_candidates, refine, sweep
from reluc.proof.search.questions import Questions

_WORDS_AT_ONCE = 16
_RANDOM_BATCHES = 8
_FIRST_PROPAGATIONS = 30_000
_FIRST_PATIENCE = 24  # unanswered questions in a row


class Sweeper:
    """Sweeps the `Miter` of two circuits. A vector on which a fault is 1 raises Refuted."""

    def __init__(self, source: Circuit, other: Circuit, outputs: Array, budget: Budget) -> None:
        budget.spend(3 * (len(source.operands) + len(other.operands)))
        self._miter, self._inputs, self._budget = Miter(source, other, outputs), source.input_count, budget
        self._rounds = 0
        self._random = np.random.default_rng(0)
        self._telling: list[Array] = []  # vectors from the solver, packed

    @property
    def faults(self) -> Array:
        return self._miter.faults

    def run_round(self) -> None:
        """Each round asks the solver about more nodes, and lets it work longer on each."""
        if not self.faults.any():
            return
        old = self._miter.gates
        # A node with one reader is seldom the equal of another, and that reader's window covers it.
        asked = np.bincount(old.ravel() >> 1, minlength=len(old)) > (self._rounds < 2)
        asked[: 0 if self._rounds else self._miter.second_side] = False
        asked[self.faults >> 1] = True
        self._sign()
        self._sweep(asked, growth=4**self._rounds)
        self._rounds += 1

    def _sign(self) -> None:
        count = len(self._miter.gates)
        self._phases, self._signatures = np.zeros(count, np.uint8), np.zeros(count, np.uint64)
        self._phases = (self._simulate(np.zeros((self._inputs, 1), np.uint64))[:, 0] & 1).astype(np.uint8)
        self._signatures[:] = 0
        for first in range(0, len(self._telling), _WORDS_AT_ONCE):
            self._simulate(np.hstack(self._telling[first : first + _WORDS_AT_ONCE]))
        for _ in range(_RANDOM_BATCHES):
            self._simulate(varied_vectors(self._inputs, _WORDS_AT_ONCE, self._random))

    def _sweep(self, asked: Array, growth: int) -> None:
        old, first_gate = self._miter.gates, 1 + self._inputs
        copy = Sweep(self._miter)
        nodes = np.zeros((len(copy.gates), 7), np.int64)
        nodes[:first_gate, TWIN] = np.arange(first_gate)
        nodes[1:first_gate, SUPPORT] = 1 << (np.arange(self._inputs) & 63)
        newest, effort = np.full(2 << len(old).bit_length(), -1, np.int32), np.zeros(2, np.int64)
        lists = np.zeros((5, WINDOW_NODES), np.int64)
        tables = np.zeros((WINDOW_NODES + 1, TABLE_WORDS), np.uint64)
        tables[-1] = self._random.integers(0, 2**64, TABLE_WORDS, np.uint64)
        is_fault = np.isin(np.arange(len(old)), self.faults >> 1)
        questions = Questions(copy, nodes, effort, _FIRST_PROPAGATIONS * growth, self._budget)
        list_candidates(nodes, 0, first_gate, self._signatures, copy.merged, newest)
        unanswered, again = 0, False
        while again or copy.counts[COPIED] < len(old):
            count = sweep(
                old, copy.image, self._phases, self._signatures, copy.gates, copy.unique, copy.counts,
                nodes, copy.merged, newest, lists, tables, asked, effort, again,
            )  # fmt: skip
            self._budget.spend(300 + effort.item(STEPS))
            effort[STEPS], again = 0, False
            if not count:
                continue
            node = copy.counts.item(NODES) - 1
            candidates = lists[CANDIDATES, :count].tolist()
            # A fault's last candidate is the constant, and no other is of use.
            answer = questions.settle(node, candidates[-1:] if is_fault[nodes[node, TWIN]] else candidates)
            unanswered = unanswered + 1 if answer is False else 0
            if unanswered > _FIRST_PATIENCE * growth:  # one missed merge makes all that follow it hard
                asked = is_fault
            if answer is False:
                list_candidates(nodes, node, node + 1, self._signatures, copy.merged, newest)
            elif answer is not True:
                self._telling.append(neighbours(answer[0], self._random, answer[1]))
                self._simulate(self._telling[-1])
                newest[:] = -1
                list_candidates(nodes, 0, node, self._signatures, copy.merged, newest)
                again = True  # the node now has other candidates
        copy.finish()

    def _simulate(self, vectors: Array) -> Array:
        values = np.empty((len(self._miter.gates), vectors.shape[1]), np.uint64)
        values[0], values[1 : 1 + self._inputs] = 0, vectors
        self._budget.spend(5000 + len(values) + values.size // 4)
        refine(self._miter.gates, 1 + self._inputs, values, self._phases, self._signatures)
        failing = values[self.faults >> 1] ^ -(self.faults[:, None] & 1).astype(np.uint64)
        if failing.any():
            lanes = unpack(np.bitwise_or.reduce(failing)[None], 64 * vectors.shape[1])
            raise Refuted(unpack(vectors, len(lanes))[lanes.argmax()])
        return values


def varied_vectors(inputs: int, words: int, random: np.random.Generator) -> Array:
    """Packed vectors of mixed density. Most have runs of equal bits too, which long carries and small numbers need."""
    vectors = random_vectors(inputs, words, int(random.integers(2**32)))
    with_runs = vectors[:, words // 4 + 1 :]
    lanes = np.arange(64 * with_runs.shape[1])
    for _ in range(3):
        edges = np.zeros((inputs + 1, with_runs.shape[1]), np.uint64)
        for ends in random.integers(-inputs // 4, inputs + inputs // 4 + 1, (2, len(lanes))).clip(0, inputs):
            np.bitwise_xor.at(edges, (ends, lanes >> 6), (1 << (lanes & 63)).astype(np.uint64))
        runs = np.bitwise_xor.accumulate(edges[:-1])
        with_runs ^= runs & (with_runs ^ random.integers(0, 2**64, with_runs.shape[1], np.uint64))
    return vectors


def neighbours(vector: Array, random: np.random.Generator, support: Array | None = None) -> Array:
    """One word: the vector, and 63 that differ from it in one input or a few. Inputs outside `support` are random."""
    support = np.arange(len(vector)) if support is None else support
    vectors = random.integers(0, 2, (64, len(vector)), np.bool_)
    vectors[:, support] = vector[support]
    for first in (1, 48, 56):
        vectors[np.arange(first, 64), random.choice(support, 64 - first)] ^= True
    return pack(vectors)
