"""Finding sums. A tree of adders is unwound from its top bit: an adder whose sum and carry are both among the terms
gives way to its three inputs, and one whose carry alone is, in the lowest column, adds a bit to the result."""

from collections import Counter, defaultdict
from heapq import heappop, heappush

from reluc.ir.logic import FALSE, TRUE
from reluc.passes.words.gates import Gates, References
from reluc.passes.words.patterns import ABSENT, Adder, Patterns
from reluc.passes.words.unwinding import Unwinder
from reluc.passes.words.word import Step, Sum

_FEWEST_ADDERS = 3  # fewer are as cheap bit by bit


def find_sums(graph: Gates, patterns: Patterns, references: References) -> list[Sum]:
    unwinder = Unwinder(graph, patterns, references)
    wrapping = _wrapping_adders(patterns)
    starts = [adder for adders in patterns.by_carry.values() for adder in adders if adder.is_full]
    in_full_adders = {adder.sum >> 1 for adder in starts}
    for node in patterns.xors.keys() - in_full_adders:
        halves = [adder for adder in patterns.by_sum.get(node, ()) if graph.fanouts[adder.carry >> 1] > 1]
        starts += halves + ([wrapping[node]] if node in wrapping else [])
    sums = []
    for start in sorted(starts, key=lambda adder: (-adder.rank, not adder.is_full, -adder.carry, adder.sum)):
        results = [literal >> 1 for literal in (start.sum, start.carry) if literal != ABSENT]
        if not all(references[node] and node not in references.detached for node in results):
            continue
        most_bits = len(graph.fanins)
        while True:
            mark = references.mark()
            tree = _Tree(graph, patterns, wrapping, references)
            tree.grow(start, most_bits)
            most_bits = tree.independent_bits() if tree.adders >= _FEWEST_ADDERS else 0
            if most_bits == len(tree.bits) > 1 and _can_be_claimed(graph, word := tree.word()):
                unwinder.deepen(word)
                sums.append(word)
                break
            references.undo(mark)
            if not 2 < most_bits < len(tree.bits):  # else the tree is grown again, with only its independent bits
                break
    return sums


def _can_be_claimed(graph: Gates, word: Sum) -> bool:
    """Whether each step's window holds only gates that no step before it has replaced."""
    claimed: set[int] = set()
    for step in word.steps:
        if not claimed.isdisjoint(graph.cone([step.node, step.terms[-1][0] >> 1], step.leaves)):
            return False
        claimed.add(step.node)
    return True


def _wrapping_adders(patterns: Patterns) -> dict[int, Adder]:
    """The XORs that may be part of a top column, since some adder lies beneath them, as adders with no carry."""
    wrapping: dict[int, Adder] = {}
    for node, (a, b) in sorted(patterns.xors.items()):
        adders = [*patterns.by_carry.get(a >> 1, ()), *patterns.by_carry.get(b >> 1, ())]
        is_carry = any(adder.is_full for adder in patterns.by_carry.get(node, ()))
        if not is_carry and (adders or a >> 1 in wrapping or b >> 1 in wrapping):
            wrapping[node] = Adder((a, b, FALSE), 2 * node, ABSENT)
    return wrapping


class _Tree:
    """Σ bits = Σ terms, modulo the weight of level 1. The top bit is at level 0, and the others below it."""

    def __init__(self, graph: Gates, patterns: Patterns, wrapping: dict[int, Adder], references: References) -> None:
        self.graph, self.patterns, self.wrapping, self.references = graph, patterns, wrapping, references
        self.bits: list[int] = []  # from the top down
        self.terms: dict[int, Counter[int]] = defaultdict(Counter)  # by level
        self.uses: Counter[int] = Counter()  # of each node among the terms
        self.unwound: list[Adder] = []
        self.adders = 0
        self._taken: set[int] = set()
        self._waiting: list[tuple[int, int]] = []  # a heap of (-literal, level)

    def grow(self, start: Adder, most_bits: int) -> None:
        if start.carry != ABSENT:
            self._add_bit(start.carry)
        self._extend(start)
        blocked: list[tuple[int, int]] = []
        while True:
            before = len(self.unwound)
            while self._waiting:
                entry = heappop(self._waiting)
                if self.terms[entry[1]][-entry[0]] and not self._unwind(-entry[0], entry[1]):
                    blocked.append(entry)
            if not (len(self.bits) < most_bits and self._find_lower_bit()) and len(self.unwound) == before:
                return
            while blocked:
                heappush(self._waiting, blocked.pop())

    def _add_bit(self, literal: int) -> None:
        # A sum that no cut showed may turn out to be an input, or a bit that some word has already.
        if literal >> 1 < self.graph.first_gate or literal >> 1 in self.references.detached:
            self._taken.add(literal >> 1)
        else:
            self.references.detach(literal >> 1)
        self.bits.append(literal)

    def _add_term(self, literal: int, level: int) -> None:
        self.terms[level][literal] += 1
        node = literal >> 1
        self.uses[node] += 1
        self.references.change(node, 1)
        if node in self.patterns.by_carry or (level == 0 and node in self.wrapping):
            heappush(self._waiting, (-literal, level))

    def _extend(self, adder: Adder) -> None:
        """Take an adder's sum as the next lower bit."""
        if adder.sum == ABSENT:
            a, b, c = adder.inputs
            adder = adder._replace(sum=self.graph.xor(self.graph.xor(a, b), c))
        self._open(adder, -len(self.bits))
        self._add_bit(adder.sum)

    def _open(self, adder: Adder, level: int) -> None:
        for literal in adder.inputs:
            self._add_term(literal, level)
        self.unwound.append(adder)
        self.adders += adder.carry != ABSENT

    def _carrying(self, literal: int) -> list[Adder]:
        """The adders with this carry."""
        if literal >> 1 in self.references.detached:
            return []
        adders = self.patterns.by_carry.get(literal >> 1, ())
        return [adder if adder.carry == literal else adder.negated() for adder in adders]

    def _frees(self, adder: Adder, terms: list[tuple[int, int]], freed: int = ABSENT) -> bool:
        """Whether nothing would read these terms once their adder gave way, and the node `freed` lost its gate."""
        references = self.references
        mark = references.mark()
        for literal in adder.inputs:
            references.change(literal >> 1, 1)
        for literal, _ in terms:
            references.change(literal >> 1, -1)
        if freed != ABSENT:
            references.detach(freed)
        alone = all(self.uses[literal >> 1] > 1 or not references[literal >> 1] for literal, _ in terms)
        references.undo(mark)
        return alone

    def _remove_terms(self, terms: list[tuple[int, int]]) -> None:
        for literal, level in terms:
            self.terms[level][literal] -= 1
            self.uses[literal >> 1] -= 1
            self.references.change(literal >> 1, -1)

    def _unwind(self, literal: int, level: int) -> bool:
        adders = self._carrying(literal)
        if level == 0:  # where a bit and its complement differ by a constant
            adders += self._carrying(literal ^ 1)
        options = [
            (adder, [(adder.sum, level - 1), (literal, level)]) for adder in adders if self.terms[level - 1][adder.sum]
        ]
        if level == 0 and (adder := self.wrapping.get(literal >> 1)):
            options.append((adder.negated() if literal & 1 else adder, [(literal, 0)]))
        for adder, terms in options:
            if adder.sum >> 1 not in self.references.detached and self._frees(adder, terms):
                self._open(adder, terms[0][1])
                self._remove_terms(terms)
                if adder.carry == literal ^ 1:
                    self._add_term(TRUE, 0)
                return True
        return False

    def _find_lower_bit(self) -> bool:
        level = 1 - len(self.bits)
        adders = [adder for literal, count in self.terms[level].items() if count for adder in self._carrying(literal)]
        for adder in sorted(adders, key=lambda adder: -adder.rank):
            node, terms = adder.sum >> 1, [(adder.carry, level)]
            if not self.uses[node] and node not in self.references.detached and self._frees(adder, terms, node):
                self._extend(adder)
                self._remove_terms(terms)
                return True
        return False

    def independent_bits(self) -> int:
        """How many bits, from the top, are the word's own, with no term that depends on them."""
        nodes = [literal >> 1 for literal in self.bits]
        unfit = self._taken.union(self.graph.cone(+self.uses, (), floor=min(nodes)))
        return next((count for count, node in enumerate(nodes) if node in unfit), len(nodes))

    def word(self) -> Sum:
        graph = self.graph
        columns = [sorted(self.terms[level].elements()) for level in range(1 - len(self.bits), 1)]
        columns[-1] = [literal for literal in columns[-1] if literal > TRUE] + [TRUE] * (self.terms[0][TRUE] & 1)
        whole = [
            adder._replace(carry=graph.majority(*adder.inputs)) if adder.carry == ABSENT else adder
            for adder in dict.fromkeys(self.unwound)
        ]
        gates = sum(1 + adder.is_full for adder in set(self.unwound))
        return Sum(self.bits[::-1], columns, [Step.of(adder) for adder in whole], gates)
