"""Finding switches: multiplexers, gated rows and conditional complements that share their selects."""

from collections import defaultdict, deque
from collections.abc import Iterable
from functools import reduce
from heapq import heapify, heappop, heappush
from itertools import combinations, product
from operator import and_, or_
from typing import NamedTuple

from reluc.ir.logic import FALSE, TRUE
from reluc.passes.words.gates import Gates
from reluc.passes.words.patterns import Patterns
from reluc.passes.words.word import Cube, Switch, Term, Word, Words, stretches

_FEWEST_BITS = 3  # a narrower word saves nothing once its bits are extracted
_MOST_BRANCHES = 32  # every pair of them is tested for exclusion
_LONGEST_CUBE = 6  # enough to decode that many branches, with an enable
_SELECT_LEAVES = 8  # exclusion is tested on every value of them
_FEW_TERMS = 6  # below this, two factors of each term are tried as its data, in every combination
# A gate counts as part of a term if it has so few readers, and reads a select that has so many times more.
_FEW_READERS = 4
_SELECT_RATIO = 8

Selects = tuple[Cube, ...]


class Reading(NamedTuple):
    """One way to see a node: as the choice whose cube holds, or else the default."""

    selects: Selects
    choices: tuple[int, ...]
    default: int


class SwitchFinder:
    def __init__(self, graph: Gates, patterns: Patterns, words: Words) -> None:
        self._graph, self._patterns, self._words = graph, patterns, words
        self._readings: dict[int, list[Reading]] = {}
        self._proofs: dict[Selects, tuple[list[int], bool] | None] = {}

    def find(self) -> None:
        """Add the switches that the words read, in the order of those words' bits, and then those that gates read."""
        self._follow(self._words.all)
        for nodes in self._loose_groups():
            free = [node for node in nodes if node not in self._words.places]
            self._follow(self._gather([(2 * node, place) for place, node in enumerate(self._in_order(free))]))

    def _follow(self, words: Iterable[Word]) -> None:
        pending = deque(words)
        while pending:
            for terms in pending.popleft().operands():
                pending += self._gather(terms)

    def _loose_groups(self) -> list[list[int]]:
        """Live nodes in no word yet, grouped by their selects and those of the stage before; the latest first."""
        graph, places = self._graph, self._words.places
        live = set(graph.outputs)
        for word in self._words:
            live.update(literal >> 1 for terms in word.operands() for literal, _ in terms)
            live.update(literal >> 1 for literal in word.controls())
        groups = defaultdict(list)
        for node in range(len(graph.fanins) - 1, graph.first_gate - 1, -1):
            if node not in live or node in places:
                continue
            # Alone, a row of XORs is better left to the pass `xors`.
            if node in self._patterns.xors or not (readings := self._read(node)):
                live.update(literal >> 1 for literal in self._patterns.xors.get(node, graph.fanins[node]))
                continue
            selects, choices, default = readings[0]
            data = [literal >> 1 for literal in (*choices, default)]
            live.update(data, (literal >> 1 for cube in selects for literal in cube))
            before = [found[0].selects for source in data if source not in places and (found := self._read(source))]
            groups[selects, max(before, key=self._popularity, default=())].append(node)
        return [nodes for nodes in groups.values() if len(nodes) >= _FEWEST_BITS]

    def _popularity(self, selects: Selects) -> tuple[int, Selects]:
        return min(self._graph.fanouts[literal >> 1] for cube in selects for literal in cube), selects

    def _in_order(self, nodes: list[int]) -> list[int]:
        """By their place in a word that they read, else among the outputs, else in the graph."""
        places, outputs = self._words.places, self._graph.output_places

        def place(node: int) -> tuple[int, ...]:
            _, choices, default = self._read(node)[0]
            sources = [places[literal >> 1] for literal in (*choices, default) if literal >> 1 in places]
            if sources and node not in outputs:
                return min((0, word.bits[0], index) for word, index in sources)
            return 1, outputs.get(node, -1), node

        return sorted(nodes, key=place)

    def _gather(self, terms: list[Term]) -> list[Switch]:
        """Make words of the terms that share selects, the largest group first."""
        places = self._words.places
        groups: dict[Selects, dict[Term, Reading]] = defaultdict(dict)
        for term in terms:
            if term[0] >> 1 not in places:
                for reading in self._read(term[0] >> 1):
                    groups[reading.selects].setdefault(term, reading)
        # At the ends of a word some choices are constant, and so their cubes are missing.
        for selects in [
            selects for selects, group in groups.items() if len(selects) > 1 and len(group) >= _FEWEST_BITS
        ]:
            for fewer in [fewer for fewer in groups if set(fewer) < set(selects)]:
                for term, (_, choices, default) in groups[fewer].items():
                    known = dict(zip(fewer, choices, strict=True))
                    widened = Reading(selects, tuple(known.get(cube, default) for cube in selects), default)
                    groups[selects].setdefault(term, widened)
        heap = [(-len(group), number, selects) for number, (selects, group) in enumerate(groups.items())]
        heapify(heap)
        found = []
        while heap and -heap[0][0] >= _FEWEST_BITS:
            size, number, selects = heappop(heap)
            group = {term: reading for term, reading in groups[selects].items() if term[0] >> 1 not in places}
            if len(group) < -size:
                heappush(heap, (-len(group), number, selects))
                continue
            columns = defaultdict(list)
            for (literal, place), reading in {term[0] >> 1: (term, group[term]) for term in reversed(group)}.values():
                columns[place].append((literal, reading))
            for low, high in stretches(place for place, column in columns.items() for _ in column):
                row = [columns[place].pop() for place in range(low, high)]
                if len(row) >= _FEWEST_BITS and (word := self._switch(selects, row)):
                    self._words.add(word)
                    found.append(word)
        return found

    def _switch(self, selects: Selects, row: list[tuple[int, Reading]]) -> Switch | None:
        proof = self._exclusion(selects)
        assert proof
        leaves, exhaustive = proof
        bits = [literal for literal, _ in row]
        cubes = list(selects)
        choices = [[reading.choices[k] ^ (literal & 1) for literal, reading in row] for k in range(len(cubes))]
        default = [reading.default ^ (literal & 1) for literal, reading in row]
        if exhaustive:
            cubes.pop()
            default = choices.pop()
        # One window takes all the bits, so the leaves of one must not cut through the gates of another.
        data = {literal >> 1 for word in (default, *choices) for literal in word}
        for literal, reading in row:
            own = {*leaves, *(source >> 1 for source in (*reading.choices, reading.default))}
            if any(node in data or node < self._graph.first_gate for node in self._graph.cone([literal >> 1], own)):
                return None
        if data.intersection(self._graph.cone((literal >> 1 for cube in selects for literal in cube), leaves)):
            return None
        return Switch(bits, cubes, choices, default, leaves)

    def _read(self, node: int) -> list[Reading]:
        """The ways to see a node as one bit of a switch, the likeliest first."""
        if node not in self._readings:
            self._readings[node] = self._new_readings(node) if node >= self._graph.first_gate else []
        return self._readings[node]

    def _new_readings(self, node: int) -> list[Reading]:
        fanouts = self._graph.fanouts
        if node in self._patterns.xors:
            a, b = self._patterns.xors[node]
            muxes: list[tuple[int, ...]] = [(a, b ^ 1, b), (b, a ^ 1, a)]
        elif wide := self._sums_of_products(node):
            return wide
        elif node in self._patterns.muxes:
            muxes = [self._patterns.muxes[node]]
        else:
            a, b = self._graph.fanins[node]
            muxes = [(a, b, FALSE), (b, a, FALSE)]
        return [
            Reading(((select & ~1,),), (zero if select & 1 else one,), one if select & 1 else zero)
            for select, one, zero in sorted(muxes, key=lambda mux: -fanouts[mux[0] >> 1])
            if fanouts[select >> 1] >= _FEWEST_BITS
        ]

    def _factors(self, literal: int, most: int, gated: bool) -> list[int]:
        """The literals whose AND this is, through gates that nothing else reads and, if `gated`, through selects."""
        fanins, fanouts = self._graph.fanins, self._graph.fanouts
        factors: list[int] = []
        stack = list(fanins[literal >> 1])
        while stack and len(factors) <= most:
            top = stack.pop()
            reads, readers = fanins[top >> 1], fanouts[top >> 1]
            opens = not top & 1 and reads and top >> 1 not in self._patterns.xors
            if opens and gated:
                busiest = max(fanouts[reads[0] >> 1], fanouts[reads[1] >> 1])
                opens = top >> 1 not in self._patterns.muxes and (
                    readers == 1 or (readers < _FEW_READERS and busiest > _SELECT_RATIO * readers)
                )
            elif opens:
                opens = readers == 1
            if opens:
                stack += reads
            else:
                factors.append(top)
        return [] if stack else factors

    def _sums_of_products(self, node: int) -> list[Reading]:
        """The node as the complement of an OR of terms, each a cube and one literal of data."""
        graph, fanouts = self._graph, self._graph.fanouts
        terms = self._factors(2 * node, _MOST_BRANCHES, gated=False)
        if len(terms) < 2 or (len(terms) == 2 and node in self._patterns.muxes):
            return []
        options = []
        for term in terms:
            if not term & 1 or term >> 1 < graph.first_gate:
                return []
            factors = sorted(self._factors(term, _LONGEST_CUBE, gated=True), key=lambda factor: fanouts[factor >> 1])
            splits = [
                (tuple(sorted(set(factors) - {data})), data) for data in factors[: 2 if len(terms) < _FEW_TERMS else 1]
            ]
            options.append(
                [(cube, data) for cube, data in splits if cube and self._popularity((cube,))[0] >= _FEWEST_BITS]
            )
        for branches in product(*options):
            selects, choices = zip(*sorted(branches), strict=True)
            if self._exclusion(selects):
                return [Reading(selects, tuple(choice ^ 1 for choice in choices), TRUE)]
        return []

    def _exclusion(self, selects: Selects) -> tuple[list[int], bool] | None:
        """Leaves on which no two cubes hold at once, if some are found; and whether one cube always holds."""
        if len(selects) == 1:
            return [literal >> 1 for literal in selects[0]], False
        if selects not in self._proofs:
            self._proofs[selects] = None
            graph = self._graph
            literals = sorted({literal for cube in selects for literal in cube})
            nodes = sorted({literal >> 1 for literal in literals})
            if len(nodes) <= _MOST_BRANCHES and _disjoint(selects, graph.samples) is not None:
                for leaves in (nodes, sorted(graph.cut(nodes, _SELECT_LEAVES, 2 * _SELECT_LEAVES).tolist())):
                    if len(leaves) <= _SELECT_LEAVES:
                        tables = dict(zip(literals, graph.truth_tables(literals, leaves), strict=True))
                        if (covered := _disjoint(selects, tables)) is not None:
                            self._proofs[selects] = leaves, covered.bit_count() == 1 << len(leaves)
                            break
        return self._proofs[selects]


def _disjoint(selects: Selects, values: list[int] | dict[int, int]) -> int | None:
    """The cases in which some cube holds, unless two do in one case."""
    cases = [reduce(and_, (values[literal] for literal in cube)) for cube in selects]
    return None if any(one & other for one, other in combinations(cases, 2)) else reduce(or_, cases)
