"""The XORs, majorities and multiplexers of a graph, found on its cuts of up to three leaves."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import combinations, permutations, product
from typing import NamedTuple

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.logic import FALSE
from reluc.passes.map.cover import small_cuts
from reluc.passes.words.gates import BUSY, Gates

ABSENT = -1


class Adder(NamedTuple):
    """Literals whose three inputs add up to sum + 2·carry. A half adder's third input is a constant."""

    inputs: tuple[int, ...]
    sum: int  # or ABSENT, as in a comparator
    carry: int  # or ABSENT, as in the top column of a sum that wraps

    def negated(self) -> Adder:
        a, b, c = self.inputs
        low, carry = (literal if literal == ABSENT else literal ^ 1 for literal in (self.sum, self.carry))
        return Adder((a ^ 1, b ^ 1, c ^ 1), low, carry)

    @property
    def is_full(self) -> bool:
        return self.inputs[2] > 1

    @property
    def rank(self) -> int:
        """Higher for an adder that reads another's result."""
        return max(self.inputs) >> 1


class Patterns:
    """Each table is keyed by a node, and describes its positive literal."""

    def __init__(self, graph: Gates) -> None:
        self._nodes, self._cuts, self._tables = small_cuts(
            graph.pairs(), np.arange(graph.first_gate, len(graph.fanins)), 3
        )
        self.xors: dict[int, tuple[int, ...]] = {}
        self.muxes: dict[int, tuple[int, ...]] = {}  # select, if 1, if 0
        self.by_sum: dict[int, list[Adder]] = defaultdict(list)
        self.by_carry: dict[int, list[Adder]] = defaultdict(list)

        two_leaves = self._cuts[:, 2] == 0
        sums: dict[tuple[int, ...], list[int]] = defaultdict(list)  # by their positive inputs
        self.three_way_xors = list(self._matches(lambda a, b, c: a ^ b ^ c))
        for node, (a, b, c) in self.three_way_xors:
            sums[a & ~1, b & ~1, c & ~1].append(2 * node + ((a ^ b ^ c) & 1))
        for node, (a, b, _) in self._matches(lambda a, b, _: a ^ b, two_leaves):
            sums[a & ~1, b & ~1, FALSE].append(2 * node + ((a ^ b) & 1))
            self.xors.setdefault(node, (a, b))
        for node, reads in self._matches(lambda select, one, zero: one if select else zero):
            self.muxes.setdefault(node, reads)

        def add(carry: int, a: int, b: int, c: int, defaults: tuple[int, ...]) -> None:
            for low in sums.get((a & ~1, b & ~1, c & ~1), defaults):
                adder = Adder((a, b, c), low if low == ABSENT else low ^ ((a ^ b ^ c) & 1), carry)
                self.by_carry[carry >> 1].append(adder)
                if low != ABSENT:
                    self.by_sum[low >> 1].append(adder)

        for node, (a, b, c) in self._matches(lambda a, b, c: a + b + c > 1):
            add(2 * node, a, b, c, (ABSENT,))
        paired = np.array([a << 31 | b >> 1 for a, b, c in sums if c == FALSE], np.int64)
        beside_xor, narrow = two_leaves.copy(), self._cuts[two_leaves].astype(np.int64)
        beside_xor[two_leaves] = np.isin(narrow[:, 0] << 32 | narrow[:, 1], paired)
        for negated in (0, 1):
            for node, (a, b, _) in self._matches(lambda a, b, _, negated=negated: a & b ^ negated, beside_xor):
                add(2 * node + negated, a, b, FALSE, ())
        self.by_sum, self.by_carry = dict(self.by_sum), dict(self.by_carry)
        del self._cuts, self._tables, self._nodes

    @cached_property
    def switched(self) -> set[int]:
        """The multiplexers and XORs on a select that many share, but for those that begin a full adder."""
        selects = {node: reads[:1] for node, reads in self.muxes.items()} | self.xors
        shared = Counter(literal >> 1 for reads in selects.values() for literal in reads)
        inputs = [adder.inputs for adders in self.by_carry.values() for adder in adders if adder.is_full]
        pairs = {frozenset((a >> 1, b >> 1)) for three in inputs for a, b in combinations(three, 2)}
        return {
            node
            for node, reads in selects.items()
            if any(shared[bit >> 1] >= BUSY for bit in reads) and frozenset(bit >> 1 for bit in reads) not in pairs
        }

    def _matches(
        self, function: Callable[..., int], among: Array | bool = True
    ) -> Iterator[tuple[int, tuple[int, ...]]]:
        """The nodes that are this function of three literals, with those literals. Unread ones come last."""
        spelling = np.full((256, 2, 3), -1)  # for each table: which leaf each argument is, and whether it is negated
        for order, flips in product(permutations(range(3)), product((0, 1), repeat=3)):
            rows = ([row >> leaf & 1 ^ flip for leaf, flip in zip(order, flips, strict=True)] for row in range(8))
            table = sum(function(*row) << number for number, row in enumerate(rows))
            if spelling[table, 0, 0] < 0:
                spelling[table] = order, flips
        found = np.flatnonzero((spelling[:, 0, 0] >= 0)[self._tables] & among)
        orders, negations = spelling[self._tables[found]].transpose(1, 0, 2)
        literals = 2 * np.take_along_axis(self._cuts[found], orders, axis=1) + negations
        return zip(self._nodes[found].tolist(), map(tuple, literals.tolist()), strict=True)
