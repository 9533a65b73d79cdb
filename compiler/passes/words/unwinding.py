"""Unwinding a sum past adders that logic synthesis has blurred.

The latest term gives way to a linear relation with earlier nodes, again and again. Inside a tree of adders the terms
that stand for carries cancel, however the gates are drawn, and what is left is the tree's inputs.
"""

from functools import cached_property
from heapq import heapify, heappop, heappush

from reluc.ir.logic import TRUE
from reluc.passes.words.gates import Gates, References
from reluc.passes.words.patterns import Patterns
from reluc.passes.words.relations import Relations
from reluc.passes.words.word import Step, Sum

_MOST_FAILURES = 24  # terms with no relation, after which unwinding stops
_STEPS_A_FAILURE = 8  # each so many relations allow one failure more
_GATES_A_TERM = 2  # what one more term must save
_LEAST_SAVING = 8  # gates; less does not repay the windows in the proof
_NEURONS_A_GATE = 0.25  # in a blurred adder, once it is mapped and resubstituted


class Unwinder:
    def __init__(self, graph: Gates, patterns: Patterns, references: References) -> None:
        self._graph, self._patterns, self._references = graph, patterns, references

    @cached_property
    def _relations(self) -> Relations:
        return Relations(self._graph, sorted(self._patterns.switched))

    def deepen(self, word: Sum) -> None:
        """Unwind the word's terms as far as saves the most gates."""
        references, ends = self._references, self._relations.ends
        # The word's own steps replace these gates, so no other window may pass through them.
        claimed = {step.node for step in word.steps}.union(literal >> 1 for literal in word.bits)
        self._relations.bar(list(claimed))
        modulus = 1 << len(word.bits)
        terms = _Terms(modulus)
        for literal, place in word.operands()[0]:
            terms.add(literal, 1 << place)
        start = references.mark()
        for node in terms.weights:
            references.change(node, 1)
        for literal, _ in word.operands()[0]:
            references.change(literal >> 1, -1)
        first_terms, first_gates = terms.copy(), references.live
        best = (_GATES_A_TERM * len(terms.weights) + first_gates - _LEAST_SAVING, 0, start)
        waiting = [-node for node in terms.weights]
        heapify(waiting)
        steps: list[Step] = []
        failures, last = 0, 0
        while waiting and failures < _MOST_FAILURES + len(steps) // _STEPS_A_FAILURE:
            node, previous = -heappop(waiting), last
            last = node
            if node == previous or node not in terms.weights or node >= len(ends) or ends[node]:
                continue
            if references[node] > 1 or node in references.detached or node in claimed:
                continue
            if not (step := self._relations.find(node)):
                failures += 1
                continue
            gained, lost = terms.substitute(step)
            for other in gained:
                references.change(other, 1)
                heappush(waiting, -other)
            for other in lost:
                references.change(other, -1)
            steps.append(step)
            if (score := _GATES_A_TERM * len(terms.weights) + references.live) < best[0]:
                best = score, len(steps), references.mark()
        _, count, mark = best
        references.undo(mark)
        if count:
            for step in steps[:count]:
                first_terms.substitute(step)
            word.columns = first_terms.columns()
            word.blurred = steps[:count]
            word.gates += _NEURONS_A_GATE * (first_gates - references.live)


class _Terms:
    """Weights of nodes and a constant, modulo a power of two."""

    def __init__(self, modulus: int) -> None:
        self.modulus, self.constant = modulus, 0
        self.weights: dict[int, int] = {}

    def copy(self) -> _Terms:
        terms = _Terms(self.modulus)
        terms.constant, terms.weights = self.constant, dict(self.weights)
        return terms

    def add(self, literal: int, weight: int) -> None:
        if literal & 1:
            self.constant, weight = self.constant + weight, -weight
        if node := literal >> 1:
            self.weights[node] = (self.weights.get(node, 0) + weight) % self.modulus
            if not self.weights[node]:
                del self.weights[node]

    def substitute(self, step: Step) -> tuple[list[int], list[int]]:
        """Returns the nodes that became terms, and those that ceased to be."""
        nodes = {step.node, *(literal >> 1 for literal, _ in step.terms)}
        before = {*filter(self.weights.get, nodes)}
        factor = self.weights.pop(step.node)
        self.constant += factor * step.bias
        for literal, weight in step.terms:
            self.add(literal, factor * weight)
        after = {*filter(self.weights.get, nodes)}
        return sorted(after - before), sorted(before - after)

    def columns(self) -> list[list[int]]:
        """Each weight in the fewest signed powers of two, where a negative one takes the node's complement."""
        width = self.modulus.bit_length() - 1
        columns: list[list[int]] = [[] for _ in range(width)]
        constant = self.constant
        for node, weight in sorted(self.weights.items()):
            while weight % self.modulus:
                place = (weight & -weight).bit_length() - 1
                negative = weight >> place & 3 == 3
                columns[place].append(2 * node + negative)
                constant -= negative << place
                weight += 1 << place if negative else -1 << place
        for place, column in enumerate(columns):
            column += [TRUE] * (constant >> place & 1)
        return columns
