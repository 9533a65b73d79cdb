"""An and-inverter graph in Python lists, which the searches for words read and add gates to."""

from collections.abc import Callable, Collection, Container, Iterable, Sequence
from functools import cache, cached_property, reduce

import numpy as np

from reluc.ir.aig import LATEST, aig_arrays, and_pairs, grow_cut
from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit
from reluc.ir.logic import FALSE, TRUE
from reluc.ir.simulate import simulate

BUSY = 10  # readers that mark a node as a select, or as a bit of a factor
_SAMPLE_WORDS = 4  # of 64 vectors, for each of three densities


class Gates:
    """Nodes and literals are the circuit's. Added gates come after them, and no output reads them."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.first_gate = 1 + circuit.input_count
        self._pairs = and_pairs(circuit)
        self._seen, self._no_stops = np.zeros((2, circuit.nodes), np.bool_)
        operands = np.sort(self._pairs[self.first_gate :], axis=1)
        pairs = list(zip(operands[:, 0].tolist(), operands[:, 1].tolist(), strict=True))
        self.fanins: list[tuple[int, ...]] = [()] * self.first_gate
        self.fanins += pairs
        self.gates = dict(zip(pairs, range(2 * self.first_gate, 2 * circuit.nodes, 2), strict=True))
        self.outputs: list[int] = (circuit.outputs >> 1).tolist()
        self.output_places = {node: place for place, node in enumerate(self.outputs)}
        reads = np.concatenate([circuit.operands, circuit.outputs]) >> 1
        self.fanouts: list[int] = np.bincount(reads, minlength=circuit.nodes).tolist()

    def pairs(self) -> Array:
        """The literals that each node reads, as [nodes, 2]."""
        added = np.array(self.fanins[self.circuit.nodes :], np.int32).reshape(-1, 2)
        return np.concatenate([self._pairs, added])

    def extended(self) -> Circuit:
        """The circuit with the added gates."""
        circuit, nodes = self.circuit, len(self.fanins)
        same = np.arange(0, 2 * circuit.nodes, 2)
        lines = np.pad(circuit.lines, (0, nodes - circuit.nodes))
        return circuit.rebuilt(same, *aig_arrays(circuit.input_count, self.pairs()[self.first_gate :]), lines, {})

    def reads(self, node: int) -> list[int]:
        return [literal >> 1 for literal in self.fanins[node]]

    def and_(self, *literals: int) -> int:
        return reduce(self._and, literals, TRUE)

    def _and(self, a: int, b: int) -> int:
        if a > b:
            a, b = b, a
        if a in (FALSE, b ^ 1):
            return FALSE
        if a in (TRUE, b):
            return b
        if (a, b) not in self.gates:
            self.gates[a, b] = 2 * len(self.fanins)
            self.fanins.append((a, b))
            self.fanouts.append(0)
        return self.gates[a, b]

    def or_(self, a: int, b: int) -> int:
        return self._and(a ^ 1, b ^ 1) ^ 1

    def mux(self, select: int, if_one: int, if_zero: int) -> int:
        return self.or_(self._and(select, if_one), self._and(select ^ 1, if_zero))

    def xor(self, a: int, b: int) -> int:
        return self.mux(min(a, b) & ~1, max(a, b) | 1, max(a, b) & ~1) ^ ((a ^ b) & 1)

    def majority(self, a: int, b: int, c: int) -> int:
        return self.or_(self._and(a, b), self._and(c, self.or_(a, b)))

    def cone(self, roots: Iterable[int], leaves: Container[int], floor: int = 0) -> list[int]:
        """The nodes from the roots down to the leaves, in order, without the leaves or any node below `floor`."""
        stack = [node for node in set(roots) if node >= floor and node not in leaves]
        found = set(stack)
        while stack:
            for literal in self.fanins[stack.pop()]:
                if (node := literal >> 1) >= floor and node not in found and node not in leaves:
                    found.add(node)
                    stack.append(node)
        return sorted(found)

    def cuts_off(self, roots: Iterable[int], leaves: Container[int]) -> bool:
        """Whether every path from an input to the roots passes a leaf."""
        return min(self.cone(roots, leaves), default=self.first_gate) >= self.first_gate

    def cut(
        self, roots: Sequence[int], most: int, widest: int, order: int = LATEST, stops: Array | None = None
    ) -> Array:
        """The lowest cut of at most `most` nodes that is met below these nodes of the circuit, or else those nodes."""
        return grow_cut(self._pairs, self._no_stops if stops is None else stops, self._seen, roots, most, widest, order)

    def truth_tables(self, literals: Collection[int], leaves: Sequence[int]) -> list[int]:
        """Over leaves that cut the literals off from the inputs. Leaf i is bit i of a row's number."""
        full = (1 << (1 << len(leaves))) - 1
        tables = {0: 0, **dict(zip(leaves, _variable_tables(len(leaves)), strict=True))}
        for node in self.cone((literal >> 1 for literal in literals), tables):
            a, b = self.fanins[node]
            tables[node] = (tables[a >> 1] ^ -(a & 1)) & (tables[b >> 1] ^ -(b & 1)) & full
        return [(tables[literal >> 1] ^ -(literal & 1)) & full for literal in literals]

    @cached_property
    def samples(self) -> list[int]:
        """For each literal so far, its values on fixed random inputs. They suggest an identity, and never prove one."""
        a, b, c = np.random.default_rng(0).integers(0, 2**64, (3, self.first_gate - 1, _SAMPLE_WORDS), np.uint64)
        circuit = self.extended()
        values = simulate(circuit, np.hstack([a, b | c, b & c]), np.arange(2 * circuit.nodes))
        return list(map(int.from_bytes, values.view(f"V{values[0].nbytes}").ravel().tolist()))


@cache
def _variable_tables(count: int) -> list[int]:
    full = (1 << (1 << count)) - 1
    return [full // ((1 << (1 << index)) + 1) << (1 << index) for index in range(count)]


def depth_first(roots: Iterable[int], reads: Callable[[int], Iterable[int]]) -> tuple[list[int], list[list[int]]]:
    """What the roots depend on, each item after those that it reads; and the cycles met, if there are any."""
    order: list[int] = []
    cycles = []
    finished: dict[int, bool] = {}
    path, pending = [-1], [iter(roots)]
    while pending:
        for item in pending[-1]:
            if item not in finished:
                finished[item] = False
                path.append(item)
                pending.append(iter(reads(item)))
                break
            if not finished[item]:
                cycles.append(path[path.index(item) :])
        else:
            pending.pop()
            order.append(path.pop())
            finished[order[-1]] = True
    return order[:-1], cycles


class References:
    """How often each node is read by live gates, outputs and words. Changes can be taken back."""

    def __init__(self, graph: Gates) -> None:
        self._fanins, self._first_gate = graph.fanins, graph.first_gate
        self._counts = list(graph.fanouts)
        self._trail: list[tuple[int, int]] = []  # (node, change), where a change of 0 detached it
        self.live = 0  # how the number of live gates has changed
        self.detached: set[int] = set()  # nodes that a word gives, so that their gates read nothing

    def __getitem__(self, node: int) -> int:
        return self._counts[node] if node < len(self._counts) else 0

    def change(self, node: int, step: int) -> None:
        """One reader more or fewer. A gate that so comes to life or dies passes that on."""
        counts, stack, turning = self._counts, [node], step > 0
        counts += [0] * (len(self._fanins) - len(counts))
        while stack:
            node = stack.pop()
            counts[node] += step
            self._trail.append((node, step))
            if counts[node] == turning and node not in self.detached:
                stack += [literal >> 1 for literal in self._fanins[node]]
                self.live += step * (node >= self._first_gate)

    def detach(self, node: int) -> None:
        self.detached.add(node)
        self._trail.append((node, 0))
        if self[node]:
            for literal in self._fanins[node]:
                self.change(literal >> 1, -1)

    def mark(self) -> tuple[int, int]:
        return len(self._trail), self.live

    def undo(self, mark: tuple[int, int]) -> None:
        length, self.live = mark
        for node, step in self._trail[length:]:
            if step:
                self._counts[node] -= step
            else:
                self.detached.remove(node)
        del self._trail[length:]
