"""SAT sweeping: proving a miter's faults 0 by merging equal nodes from the inputs up."""

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit, moved
from reluc.ir.simulate import pack, random_vectors, unpack
from reluc.proof import miter
from reluc.proof.budget import Budget, Refuted
from reluc.proof.miter import CANDIDATES, NODES, STEPS, SUPPORT, SWEPT, TWIN, Graph
from reluc.proof.solver import Questions

_WORDS_AT_ONCE = 16
_RANDOM_BATCHES = 8
_FIRST_PROPAGATIONS = 30_000
_FIRST_PATIENCE = 24  # unanswered questions in a row


class Sweeper:
    """Compares some `outputs` of two circuits of gates, where the source cares. Any outputs that the other has beyond
    the source's should be 0.

    There is a fault for each of these in turn, and it becomes the literal 0 when a round proves it. A vector on which
    one is 1 raises Refuted.
    """

    def __init__(self, source: Circuit, other: Circuit, outputs: Array, budget: Budget) -> None:
        self._inputs, self._budget = source.input_count, budget
        graph = Graph(self._inputs, 3 * (len(source.operands) + len(other.operands)) + 4 * len(outputs))
        budget.spend(len(graph.gates))
        image = graph.add(source)
        free = np.zeros_like(source.outputs) if source.dont_cares is None else source.dont_cares
        ours, free, second_side = moved(source.outputs, image), moved(free, image), graph.counts[NODES]
        theirs = moved(other.outputs, graph.add(other))
        triples = np.column_stack([ours[outputs], theirs[outputs], free[outputs]]).tolist()
        differences = [0 if a == b else graph.and_(graph.xor(a, b), either ^ 1) for a, b, either in triples]
        self._gates, self.faults, live = graph.cone(np.array([*differences, *theirs[len(ours) :]], np.int32))
        self._second_side = int(live[:second_side].sum())
        self._rounds = 0
        self._random = np.random.default_rng(0)
        self._telling: list[Array] = []  # vectors from the solver, packed

    def run_round(self) -> None:
        """Each round asks the solver about more nodes, and lets it work longer on each."""
        if not self.faults.any():
            return
        old = self._gates
        # A node with one reader is seldom the equal of another, and that reader's window covers it.
        asked = np.bincount(old.ravel() >> 1, minlength=len(old)) > (self._rounds < 2)
        asked[: 0 if self._rounds else self._second_side] = False
        asked[self.faults >> 1] = True
        self._sign()
        self._sweep(asked, growth=4**self._rounds)
        self._rounds += 1

    def _sign(self) -> None:
        count = len(self._gates)
        self._phases, self._signatures = np.zeros(count, np.uint8), np.zeros(count, np.uint64)
        self._phases = (self._simulate(np.zeros((self._inputs, 1), np.uint64))[:, 0] & 1).astype(np.uint8)
        self._signatures[:] = 0
        for first in range(0, len(self._telling), _WORDS_AT_ONCE):
            self._simulate(np.hstack(self._telling[first : first + _WORDS_AT_ONCE]))
        for _ in range(_RANDOM_BATCHES):
            self._simulate(varied_vectors(self._inputs, _WORDS_AT_ONCE, self._random))

    def _sweep(self, asked: Array, growth: int) -> None:
        old, first_gate = self._gates, 1 + self._inputs
        graph = Graph(self._inputs, len(old))
        nodes = np.zeros((len(graph.gates), 7), np.int64)
        nodes[:first_gate, TWIN] = np.arange(first_gate)
        nodes[1:first_gate, SUPPORT] = 1 << (np.arange(self._inputs) & 63)
        image = np.arange(0, 2 * len(graph.gates), 2, dtype=np.int32)
        merged, newest = image.copy(), np.full(2 << len(old).bit_length(), -1, np.int32)
        lists = np.zeros((4, miter.WINDOW_NODES), np.int64)
        tables = np.zeros((miter.WINDOW_NODES + 1, miter.TABLE_WORDS), np.uint64)
        tables[-1] = self._random.integers(0, 2**64, miter.TABLE_WORDS, np.uint64)
        is_fault = np.isin(np.arange(len(old)), self.faults >> 1)
        questions = Questions(graph, nodes, _FIRST_PROPAGATIONS * growth, self._budget)
        miter.list_candidates(nodes, 0, first_gate, self._signatures, merged, newest)
        unanswered = 0
        while graph.counts[SWEPT] < len(old):
            count = miter.sweep(
                old, image, self._phases, self._signatures, graph.gates, graph.unique, graph.counts,
                nodes, merged, newest, lists, tables, asked,
            )  # fmt: skip
            self._budget.spend(300 + graph.counts.item(STEPS))
            graph.counts[STEPS] = 0
            if not count:
                continue
            node = graph.counts.item(NODES) - 1
            candidates = lists[CANDIDATES, :count].tolist()
            # A fault's last candidate is the constant, and no other is of use.
            answer = questions.settle(2 * node, candidates[-1:] if is_fault[nodes[node, TWIN]] else candidates)
            unanswered = unanswered + 1 if answer is None else 0
            if unanswered > _FIRST_PATIENCE * growth:  # one missed merge makes all that follow it hard
                asked = is_fault
            if isinstance(answer, int):
                merged[node] = answer
            elif answer is None:
                miter.list_candidates(nodes, node, node + 1, self._signatures, merged, newest)
            else:
                self._telling.append(neighbours(answer, self._random))
                self._simulate(self._telling[-1])
                newest[:] = -1
                miter.list_candidates(nodes, 0, node, self._signatures, merged, newest)
                graph.counts[SWEPT] -= 1  # to meet the node again, now that it has other candidates
        self._gates, self.faults, _ = graph.cone(moved(moved(self.faults, image), merged))

    def _simulate(self, vectors: Array) -> Array:
        values = np.empty((len(self._gates), vectors.shape[1]), np.uint64)
        values[0], values[1 : 1 + self._inputs] = 0, vectors
        self._budget.spend(5000 + len(values) + values.size // 4)
        miter.refine(self._gates, 1 + self._inputs, values, self._phases, self._signatures)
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


def neighbours(vector: Array, random: np.random.Generator) -> Array:
    """One word: the vector, and 63 that differ from it in one input or a few."""
    vectors = np.tile(vector, (64, 1))
    for first in (1, 48, 56):
        vectors[np.arange(first, 64), random.integers(0, len(vector), 64 - first)] ^= True
    return pack(vectors)
