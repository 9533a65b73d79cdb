"""Finding parities: trees of XORs, each of which is one sum, folded."""

from collections import Counter

from reluc.passes.words.cells import Cells
from reluc.passes.words.graph import Graph, References
from reluc.passes.words.word import Parity, Words

_FEWEST_TERMS = 4
_MOST_TERMS = 64
_MOST_READERS = 3  # an XOR with more is cheaper computed once


def find_parities(graph: Graph, cells: Cells, references: References, words: Words) -> None:
    """A parity reads through the XORs that only XORs read. Those that a few share count for each in part."""
    free = [node for node in sorted(cells.xors) if references[node] and node not in words.places]
    xors = {node: cells.xors[node] for node in free}
    readers = Counter(literal >> 1 for reads in xors.values() for literal in reads)
    inner_gates: set[int] = set()
    for node, (a, b) in xors.items():
        inner_gates.update(gate for gate in graph.cone([node], (a >> 1, b >> 1)) if gate == node or gate not in xors)
    reads_inside = Counter(literal >> 1 for gate in inner_gates for literal in graph.fanins[gate])
    inner: dict[int, tuple[set[int], float]] = {}  # the leaves of each, and its share of the XORs below
    for node, reads in xors.items():
        leaves, gates = set[int](), 1.0
        for source in (literal >> 1 for literal in reads):
            below, share = inner.get(source, ({source}, 0))
            leaves, gates = leaves | below, gates + share
        if (
            references[node] == reads_inside[node]
            and 0 < readers[node] <= _MOST_READERS
            and len(leaves) <= _MOST_TERMS // 2
        ):
            inner[node] = leaves, gates / readers[node]
        elif len(leaves) >= _FEWEST_TERMS and (word := _parity(graph, xors, node, leaves, gates)):
            words.add(word)


def _parity(graph: Graph, xors: dict[int, tuple[int, ...]], root: int, leaves: set[int], gates: float) -> Parity | None:
    """A leaf that is reached an even number of times drops out."""
    odd, negated, cone = {root}, 0, graph.cone([root], leaves)
    for node in reversed(cone):
        if node in odd and node in xors:
            odd.remove(node)
            for literal in xors[node]:
                odd ^= {literal >> 1}
                negated ^= literal & 1
    inside = (graph.cone([node], [literal >> 1 for literal in xors[node]]) for node in cone if node in xors)
    if len(odd) < 2 or not odd <= leaves or not all(map(leaves.isdisjoint, inside)):
        return None
    return Parity([2 * root + negated], [2 * leaf for leaf in sorted(odd)], sorted(leaves), gates)
