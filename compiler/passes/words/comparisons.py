"""Finding comparisons: orderings, carries, priority chains and equalities, in cones that serve one node alone.

In a chain, the more significant a literal is the more it sways the result. So the cone's decision diagram gives the
order, a few of its values give each column's quorum, and the chain so guessed is kept if it has the same diagram.
"""

from collections import Counter, defaultdict
from itertools import groupby, pairwise
from math import comb

from reluc.passes.words.bdd import MOST_LEVELS, Diagrams, TooLarge
from reluc.passes.words.gates import BUSY, Gates, References, depth_first
from reluc.passes.words.patterns import Patterns
from reluc.passes.words.word import Chain, Equality, Word, Words

# Anything smaller is as cheap bit by bit.
_FEWEST_LEAVES = 8
_FEWEST_TURNS = 6  # runs of ANDs or of ORs along a path
_FEWEST_PAIRS = 4
_TRIES = 4  # nodes of one cone, since a few gates may stand on top of a chain
_STEPS_A_GATE = 250  # of decision diagrams: enough for a chain whose leaves are met in a poor order
_WASTED_STEPS = 30_000  # on cones that hold no chain; after them a cone gets only the steps that a plain chain needs
_FEWEST_STEPS_A_GATE = 4
_OUTPUT_GATES = 1500  # in the cones of outputs that turn out to be no chains


class ComparisonFinder:
    def __init__(self, graph: Gates, patterns: Patterns, references: References, words: Words) -> None:
        self._graph, self._patterns, self._references, self._words = graph, patterns, references, words
        self._wasted = 0
        self._stops = patterns.switched | words.places.keys()

    def find(self) -> None:
        graph, passed = self._graph, set[int]()
        self._whole_outputs()
        for root in range(graph.circuit.nodes - 1, graph.first_gate - 1, -1):
            if root in passed or root in self._stops or not self._references[root]:
                continue
            cone = self._own_cone(root)
            passed.update(cone)
            if len(cone) >= _FEWEST_LEAVES - 1:
                for word in self._chains(root, self._with_shared_pairs(root, cone), _TRIES) or self._equalities(cone):
                    self._add(word)

    def _add(self, word: Word) -> None:
        self._words.add(word)
        self._stops.add(word.bits[0] >> 1)

    def _whole_outputs(self) -> None:
        """The outputs of a priority encoder share their gates, but each is a chain on the inputs."""
        graph, effort = self._graph, _OUTPUT_GATES
        for root in dict.fromkeys(graph.outputs):
            if effort > 0 and root >= graph.first_gate and root not in self._stops and not self._reads_busy(root):
                cone = {node for node in graph.cone([root], ()) if node >= graph.first_gate}
                found = self._chains(root, cone, 1) if len(cone) < effort and cone.isdisjoint(self._stops) else []
                effort -= 0 if found else len(cone)
                for word in found:
                    self._add(word)
                    for literal, _ in word.operands()[0]:
                        self._references.change(literal >> 1, 1)
                    self._references.detach(root)

    def _reads_busy(self, root: int) -> bool:
        """Whether most gates beneath the root's own cone have so many readers that they cost it next to nothing."""
        graph, cone = self._graph, self._own_cone(root)
        leaves = {literal >> 1 for node in cone for literal in graph.fanins[node]} - cone
        return sum(leaf >= graph.first_gate and graph.fanouts[leaf] >= BUSY for leaf in leaves) > len(leaves) / 2

    def _own_cone(self, root: int) -> set[int]:
        """The gates that only the root needs."""
        graph, references = self._graph, self._references
        cone, stack, reads = {root}, [root], Counter[int]()
        while stack:
            for literal in graph.fanins[stack.pop()]:
                reads[node := literal >> 1] += 1
                if reads[node] == references[node] and node >= graph.first_gate and node not in self._stops:
                    cone.add(node)
                    stack.append(node)
        return cone

    def _with_shared_pairs(self, root: int, cone: set[int]) -> set[int]:
        """A comparator may share gates with others on the same pairs of bits."""
        fanins, xors = self._graph.fanins, self._patterns.xors
        leaves = {literal >> 1 for node in cone for literal in fanins[node]} - cone
        shared = [leaf for leaf in leaves if leaf not in self._stops and fanins[leaf]]
        reads = {leaf: {literal >> 1 for literal in xors.get(leaf, fanins[leaf])} for leaf in shared}
        readers = Counter(frozenset(pair) for pair in reads.values())
        inner = [leaf for leaf, pair in reads.items() if pair & leaves or readers[frozenset(pair)] > 1]
        if not inner:
            return cone
        return set(self._graph.cone([root], leaves.difference(inner).union(*(reads[leaf] for leaf in inner))))

    def _chains(self, root: int, cone: set[int], tries: int) -> list[Chain]:
        """The root as a chain on the cone's leaves, or else one of the next nodes on its longest path."""
        fanins = self._graph.fanins
        leaves = {literal >> 1 for node in cone for literal in fanins[node]} - cone
        turns: dict[int, int] = defaultdict(int)
        for node in sorted(cone):
            a, b = fanins[node]
            turns[node] = 1 + max(turns[a >> 1] - 1 + (a & 1), turns[b >> 1] - 1 + (b & 1), 0)
        if turns[root] < _FEWEST_TURNS or not _FEWEST_LEAVES <= len(leaves) <= MOST_LEVELS:
            return []

        def below(node: int) -> list[int]:
            return sorted((literal >> 1 for literal in fanins[node]), key=lambda n: -turns[n]) if node in cone else []

        order = depth_first([root], below)[0]
        variables = [node for node in reversed(order) if node not in cone]
        diagrams = Diagrams(
            len(variables), len(cone) * (_STEPS_A_GATE if self._wasted < _WASTED_STEPS else _FEWEST_STEPS_A_GATE)
        )
        functions = {
            2 * leaf + flip: diagrams.variable(level, flip) for level, leaf in enumerate(variables) for flip in (0, 1)
        }
        try:
            for node in order:
                if node in cone:
                    a, b = fanins[node]
                    functions[2 * node] = diagrams.choice(functions[a], functions[b], 0)
                    functions[2 * node + 1] = diagrams.choice(functions[a], functions[b ^ 1], 1)
            node = root
            for _ in range(tries):
                if turns[node] < _FEWEST_TURNS or node in self._words.places:
                    break
                if found := _as_chain(diagrams, functions[2 * node]):
                    columns = [[2 * variables[level] + flip for level, flip in column] for column in found[0]]
                    used = self._graph.cone([node], set(variables))
                    beneath = {literal >> 1 for gate in used for literal in fanins[gate]}
                    ranked = [literal >> 1 for column in reversed(columns) for literal in column]
                    window = [*dict.fromkeys(ranked + [leaf for leaf in variables if leaf in beneath])]
                    return [Chain([2 * node], columns, found[1], window)]
                node = below(node)[0]
        except TooLarge:
            pass
        self._wasted += diagrams.steps
        return []

    def _equalities(self, cone: set[int]) -> list[Equality]:
        """Wide ANDs among whose factors are XORs that nothing else reads."""
        fanins, xors, places = self._graph.fanins, self._patterns.xors, self._words.places
        found, inner = [], set()
        for root in sorted(cone, reverse=True) if sum(node in xors for node in cone) >= _FEWEST_PAIRS else ():
            if root in inner or root in xors:
                continue
            pairs, others, stack = [], [], list(fanins[root])
            inside: list[int] = []  # the gates of those XORs
            while stack:
                literal = stack.pop()
                if literal >> 1 in cone and literal >> 1 in xors:
                    a, b = xors[literal >> 1]
                    pairs.append((a & ~1, b ^ (a ^ literal ^ 1) & 1))
                    inside += self._graph.cone([literal >> 1], (a >> 1, b >> 1))
                elif literal >> 1 in cone and not literal & 1 and self._references[literal >> 1] == 1:
                    inner.add(literal >> 1)
                    stack += fanins[literal >> 1]
                else:
                    others.append(literal)
            leaves = {literal >> 1 for pair in pairs for literal in pair}.union(literal >> 1 for literal in others)
            if len(pairs) < _FEWEST_PAIRS or len(leaves) < 2 * len(pairs) + len(others):
                continue
            if not leaves.isdisjoint(inside):  # a window would stop there, and not see the XOR
                continue
            pairs.sort(key=lambda pair: (max(places.get(bit >> 1, (None, -1))[1] for bit in pair), min(pair)))
            # The complements of a pair are equal too, and so each side can keep the polarity of its word.
            for index, (a, b) in enumerate(pairs):
                if place := places.get(a >> 1) or places.get(b >> 1):
                    a, b = (a, b) if a >> 1 in places else (b, a)
                    flip = (a ^ place[0].bits[place[1]]) & 1
                    pairs[index] = a ^ flip, b ^ flip
            if self._graph.cuts_off([root], leaves):
                found.append(Equality([2 * root], pairs, others))
        return found


def _as_chain(diagrams: Diagrams, function: int) -> tuple[list[list[tuple[int, int]]], list[int]] | None:
    """The columns, lowest first, as levels and their negations; and the quorums."""
    chance, influences = diagrams.influences(function)
    if len(influences) < _FEWEST_LEAVES or not all(influences.values()):
        return None
    ranked = sorted(influences, key=lambda level: (-abs(influences[level]), level))
    groups = groupby(ranked, key=lambda level: abs(influences[level]))
    columns = [[(level, int(influences[level] < 0)) for level in group] for _, group in groups]
    values = [int(influences.get(level, 0) < 0) for level in range(diagrams.levels)]  # every literal false
    quorums = []
    for column in columns:
        quorum = len(column) + 1
        for count, (level, _) in enumerate(column, 1):
            values[level] ^= 1
            if diagrams.value(function, values):
                values[level] ^= 1
                quorum = count
                break
        quorums.append(quorum)
    # Most guesses are refuted by how often they would be 1, which is quicker than building them.
    guessed = 0
    for column, quorum in zip(columns[::-1], quorums[::-1], strict=True):
        wins = sum(comb(len(column), count) for count in range(quorum, len(column) + 1))
        guessed = (wins << diagrams.levels) + comb(len(column), quorum - 1) * guessed >> len(column)
    if guessed != chance:
        return None
    carry = 0
    for column, quorum in zip(columns[::-1], quorums[::-1], strict=True):
        at_least = [1, carry] + [0] * (quorum - 1)
        for level, flip in sorted(column, reverse=True):
            bit = diagrams.variable(level, flip)
            at_least[1:] = [diagrams.choice(bit, fewer, same) for fewer, same in pairwise(at_least)]
        carry = at_least[quorum]
    return (columns[::-1], quorums[::-1]) if carry == function else None
