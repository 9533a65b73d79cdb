"""Trying every input: on the fast evaluator, or for each row over the inputs that it depends on and no others."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from reluc.backends.evaluators import OutOfRange
from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit
from reluc.ir.jit import ALL_ONES
from reluc.ir.simulate import every_vector, unpack
from reluc.proof.budget import Budget, Refuted
from reluc.proof.direct.integers import IntegerNetwork, Row
from reluc.proof.specification import Specification, is_wrong

_BATCH_INPUTS = 16
_OBJECT_STEPS = 16  # one sum of big integers, in units of one on int64
_PER_STEP = 8  # sums on int64 in one step


def all_inputs_cost(source: Circuit, terms: int) -> int:
    return (
        (terms + len(source.operands) // 4 + 64 * (source.input_count + len(source.outputs))) << source.input_count >> 8
    )


def all_inputs(inputs: int, batch_inputs: int = _BATCH_INPUTS) -> Iterator[tuple[Array, Array]]:
    """Every vector, in batches over which the first few inputs vary: packed, and as [vectors, inputs]."""
    low = min(inputs, batch_inputs)
    packed = np.zeros((inputs, max(1, (1 << low) // 64)), np.uint64)
    packed[:low] = every_vector(low)
    for batch in range(1 << inputs - low):
        for bit in range(inputs - low):
            packed[low + bit] = ALL_ONES * np.uint64(batch >> bit & 1)
        yield packed, unpack(packed, 1 << low)


def run_all_inputs(
    source: Specification, program: Callable[[Array], Array], units: Array | int, cost: int, budget: Budget
) -> None:
    """Prove all outputs, and any bounds that the program enforces."""
    inputs = source.circuit.input_count
    for packed, vectors in all_inputs(inputs):
        budget.spend(cost * len(vectors) >> inputs)
        try:
            wrong = is_wrong(program(vectors), *source.expected(packed, len(vectors)), units).any(axis=1)
        except OutOfRange:
            raise Refuted(_out_of_range(program, vectors)) from None
        if wrong.any():
            raise Refuted(vectors[wrong.argmax()])


def _out_of_range(program: Callable[[Array], Array], vectors: Array) -> Array:
    """One of the vectors that the program refuses."""
    while len(vectors) > 1:
        first, second = np.array_split(vectors, 2)
        try:
            program(first)
            vectors = second
        except OutOfRange:
            vectors = first
    return vectors[0]


class OwnSupports:
    """The rows that depend on at most `limit` inputs. A support is a bit mask; a table has an axis for each input in
    its support, the highest first."""

    def __init__(self, specification: Specification, network: IntegerNetwork, limit: int) -> None:
        source = self._source = specification.circuit
        self._specification, self._network = specification, network
        inputs, neurons = source.input_count, network.network.neurons

        def joined(supports: Iterator[int]) -> int:
            union = 0
            for support in supports:
                union |= support
            return union if union >= 0 and union.bit_count() <= limit else -1

        nodes, starts = [0, *(1 << at for at in range(inputs))], source.starts.tolist()
        operands = (source.operands >> 1).tolist()
        for node in range(1 + inputs, source.nodes):
            nodes.append(joined(nodes[read] for read in operands[starts[node] : starts[node + 1]]))
        free = source.outputs if source.dont_cares is None else source.dont_cares
        self._supports = nodes[1 : 1 + inputs]
        for row, (terms, _) in enumerate(network.rows):
            supports = [self._supports[value] for value in terms]
            if row >= neurons:
                bits = slice(*specification.starts[row - neurons : row - neurons + 2])
                supports += (nodes[literal >> 1] for literal in (*source.outputs[bits], *free[bits]))
            self._supports.append(joined(iter(supports)))
        self.rows = [row for row, support in enumerate(self._supports[inputs:]) if support >= 0]
        self.cost = sum(map(self._row_cost, self.rows))
        for support in {self._supports[inputs + row] for row in self.rows if row >= neurons}:
            self.cost += (len(operands) // 64 + len(free)) << max(support.bit_count(), 6) >> 3

    def _row_cost(self, row: int) -> int:
        terms, bias = self._network.rows[row]
        groups = Counter(self._supports[value] for value in terms)
        whole = self._supports[self._source.input_count + row].bit_count()
        sums = sum(2 * count << support.bit_count() for support, count in groups.items()) + (4 + len(groups) << whole)
        is_big = max(map(abs, (bias, *terms.values()))) >> 60
        return 1000 * (2 + len(terms)) + sums * (_OBJECT_STEPS if is_big else 1) // _PER_STEP

    def largest_values(self, upper: list[int] | None, budget: Budget) -> dict[int, int]:
        """Prove the readouts among the rows, and give the largest value of each neuron, which is at most `upper`."""
        network, inputs, neurons = self._network, self._source.input_count, self._network.network.neurons
        readers = Counter(value for row in self.rows for value in network.rows[row][0])
        tables, largest = dict.fromkeys(range(inputs), np.arange(2, dtype=np.uint8)), dict.fromkeys(range(inputs), 1)
        expected: dict[int, tuple[Array, Array]] = {}
        for row in self.rows:
            budget.spend(self._row_cost(row))
            support = self._supports[inputs + row]
            table = self._table(network.rows[row], support, tables, largest)
            if row < neurons:
                table = np.maximum(table, 0, out=table)
                most = largest[inputs + row] = int(table.max())
                if upper and most > upper[row]:
                    raise Refuted(_vector(inputs, support, int(table.argmax())))
                if readers[inputs + row]:
                    tables[inputs + row] = table.astype(np.min_scalar_type(most) if most < 1 << 62 else object)
            else:
                if support not in expected:
                    packed = np.zeros((inputs, max(1, table.size // 64)), np.uint64)
                    packed[_members(support)] = every_vector(support.bit_count())
                    expected = {support: self._specification.expected(packed, table.size)}
                bits, free = (array[:, row - neurons] for array in expected[support])
                if (wrong := is_wrong(table.ravel(), bits, free, network.unit(row - neurons))).any():
                    raise Refuted(_vector(inputs, support, int(wrong.argmax())))
            for value in network.rows[row][0]:
                readers[value] -= 1
                if not readers[value]:
                    del tables[value]
        return {value - inputs: most for value, most in largest.items() if value >= inputs}

    def _table(self, row: Row, support: int, tables: dict[int, Array], largest: dict[int, int]) -> Array:
        """Terms with one support are summed at their own size, and small supports come first."""
        terms, bias = row
        reach = abs(bias) + sum(abs(weight) * max(largest[value], 1) for value, weight in terms.items())
        kind = np.min_scalar_type(-1 - reach)
        groups = defaultdict(list)
        for value in terms:
            groups[self._supports[value]].append(value)
        axes = _members(support)[::-1]
        total = np.full([1] * (1 + len(axes)), bias, kind)
        for own in sorted(groups, key=int.bit_count):
            part = sum(tables[value].astype(kind).ravel() * terms[value] for value in groups[own])
            total = total + np.reshape(part, [1 + (own >> axis & 1) for axis in axes])
        return np.ascontiguousarray(np.broadcast_to(total, [1] + [2] * len(axes))).copy()


def _members(support: int) -> list[int]:
    members = []
    while support:
        members.append((support & -support).bit_length() - 1)
        support &= support - 1
    return members


def _vector(inputs: int, support: int, entry: int) -> Array:
    vector = np.zeros(inputs, np.uint8)
    vector[_members(support)] = entry >> np.arange(support.bit_count()) & 1
    return vector
