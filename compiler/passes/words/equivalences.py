"""Nodes that equal something simpler. Samples suggest the pairs, and a SAT solver proves them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from reluc.passes.words.gates import Gates
from reluc.passes.words.patterns import Patterns

_WINDOWS = (60, 300, 1500)  # gates that a proof may use, try by try
_CONFLICTS = 600  # for each try
_MOST_TWINS = 600  # each costs a proof
_MOST_FAILURES = 24  # guesses that are not proved, after which the search stops
_PROOFS_A_FAILURE = 16  # each so many successes allow one failure more
_FEWEST_ADDERS = 16  # fewer do not repay the search for twins
_RAREST_TWIN = 32  # samples with its rarer value; an XOR is balanced, and rarer nodes look alike by chance
_RAREST_CARRY = 2
_SHARED_CARRY = 4  # readers that suggest a carry out of an adder

Aliases = dict[int, int]  # nodes, each with an equal literal that its readers are to take


def merged_twins(graph: Gates, patterns: Patterns) -> Aliases:
    """A copy of an XOR in another shape hides the adder that the XOR belongs to."""
    if len(patterns.three_way_xors) < _FEWEST_ADDERS:
        return {}
    classes = _classes(graph, range(1, len(graph.fanins)), _RAREST_TWIN)
    twins = []
    for literals in classes.values():
        if len(literals) > 1 and (xors := [literal for literal in literals if literal >> 1 in patterns.xors]):
            twins += [(twin, xors[0]) for twin in literals if not twin & 1 and twin not in xors]
    return _proved(graph, sorted(twins)[:_MOST_TWINS])


def rippled_carries(graph: Gates, patterns: Patterns) -> Aliases:
    """Makes a lookahead adder a ripple adder: each carry becomes the majority of the bits that the sum below adds."""
    bare = {
        inputs
        for node, inputs in patterns.three_way_xors
        if not any(adder.is_full for adder in patterns.by_sum.get(node, ()))
    }
    if not bare:
        return {}
    # A carry is read by the next sum, or else leaves the adder.
    wanted = {literal >> 1 for reads in patterns.xors.values() for literal in reads}.union(graph.outputs)
    wanted.update(node for node, readers in enumerate(graph.fanouts) if readers >= _SHARED_CARRY)
    samples, classes = graph.samples, _classes(graph, sorted(wanted), _RAREST_CARRY)

    def guesses() -> Iterator[tuple[int, int]]:
        for x, y, z in sorted(bare, key=lambda inputs: sorted(inputs, reverse=True)):
            for a, b, c in ((x, y, z), (x ^ 1, y, z), (x, y ^ 1, z), (x, y, z ^ 1)):
                for carry in classes.get(samples[a] & samples[b] | samples[c] & (samples[a] | samples[b]), ()):
                    if carry >> 1 not in (a >> 1, b >> 1, c >> 1):
                        yield carry, graph.majority(*sorted((a, b, c)))

    return _proved(graph, guesses())


def _classes(graph: Gates, nodes: Iterable[int], rarest: int) -> dict[int, list[int]]:
    """Literals by their samples, but for those that take either value fewer than `rarest` times."""
    samples, classes = graph.samples, defaultdict(list)
    for node in nodes:
        if rarest <= min(samples[2 * node].bit_count(), samples[2 * node + 1].bit_count()):
            classes[samples[2 * node]].append(2 * node)
            classes[samples[2 * node + 1]].append(2 * node + 1)
    return classes


def _proved(graph: Gates, guesses: Iterable[tuple[int, int]]) -> Aliases:
    aliases: Aliases = {}
    failures = 0
    for old, new in guesses:
        if failures > _MOST_FAILURES + len(aliases) // _PROOFS_A_FAILURE:
            break
        if old >> 1 >= graph.first_gate and old >> 1 not in aliases:
            if any(_are_equal(graph, old, new, gates) for gates in _WINDOWS):
                aliases[old >> 1] = new ^ (old & 1)
            else:
                failures += 1
    return aliases


def _are_equal(graph: Gates, one: int, other: int, gates: int) -> bool:
    """Whether the nearest gates prove it, whatever values the nodes beneath them take."""
    from pysat.solvers import Solver

    nodes = list({one >> 1, other >> 1})
    numbers = {node: number for number, node in enumerate(nodes, 1)}

    def signed(literal: int) -> int:
        if literal >> 1 not in numbers:
            nodes.append(literal >> 1)
            numbers[literal >> 1] = len(nodes)
        return -numbers[literal >> 1] if literal & 1 else numbers[literal >> 1]

    clauses = [[signed(one), signed(other)], [-signed(one), -signed(other)]]
    for number, node in enumerate(islice(nodes, gates), 1):  # the list grows, breadth first
        if reads := graph.fanins[node]:
            a, b = map(signed, reads)
            clauses += ([-number, a], [-number, b], [number, -a, -b])
    with Solver("minisat22", clauses) as solver:
        solver.conf_budget(_CONFLICTS)
        return solver.solve_limited() is False
