"""Undoing what logic synthesis does to arithmetic, so that its adders and multiplexers lie on small cuts again."""

from dataclasses import replace
from functools import reduce
from graphlib import CycleError
from itertools import combinations

import numpy as np

from reluc.grammar.ordering import dependency_order
from reluc.ir.aig import strash
from reluc.ir.circuit import Circuit
from reluc.ir.draft import Draft
from reluc.ir.liveness import live_order
from reluc.passes.words.equivalences import Aliases, merged_twins, rippled_carries
from reluc.passes.words.gates import BUSY, Gates
from reluc.passes.words.patterns import ABSENT, Patterns

_MOST_FACTORS = 9  # of an AND that is regrouped, since every pair of them is tried
_WIDEST_CUT = 8  # on the way down to the four bits of a conditional sum
_XOR3 = 0x96
_LEAVES = (0xAA, 0x55, 0xCC, 0x33, 0xF0, 0x0F)  # the truth tables of the literals of three leaves


def regular(circuit: Circuit) -> tuple[Gates, Patterns]:
    """An equal graph, and its patterns."""
    graph = Gates(circuit)
    for _ in range(2):  # the gates that one round makes may serve the next
        graph = _replaced(graph, _regrouped_ands(graph))
    patterns = Patterns(graph)
    for find in (_conditional_sums, merged_twins, rippled_carries):
        if aliases := find(graph, patterns):
            graph = _replaced(graph, aliases)
            patterns = Patterns(graph)
    return graph, patterns


def _replaced(graph: Gates, aliases: Aliases) -> Gates:
    aliases = {node: literal for node, literal in aliases.items() if literal >> 1 != node}
    if not aliases:
        return graph
    circuit = graph.extended()
    ports = [np.arange(graph.first_gate), circuit.outputs >> 1]
    roots = np.concatenate(ports if circuit.dont_cares is None else [*ports, circuit.dont_cares >> 1])
    # A node becomes the AND of its alias with itself, which hashing folds away.
    pairs = graph.pairs()
    pairs[np.array(list(aliases))] = np.array(list(aliases.values()))[:, None]
    while True:
        redirected = replace(circuit, operands=pairs[graph.first_gate :].ravel())
        try:
            return Gates(strash(redirected.reordered(live_order(Draft.of(redirected), roots))))
        except CycleError:
            looped = dependency_order(redirected)[1]
            pairs[looped] = graph.pairs()[looped]


def _regrouped_ands(graph: Gates) -> Aliases:
    """Where a wide AND has two factors whose AND is an XOR or an earlier gate, read that."""
    fanins, fanouts, gates = graph.fanins, graph.fanouts, graph.gates
    operands = graph.circuit.operands
    inner = (operands & 1 == 0) & (operands >> 1 >= graph.first_gate) & (np.array(fanouts)[operands >> 1] == 1)
    inner_literals = set(operands[inner].tolist())
    aliases: Aliases = {}
    end = 2 * len(fanins)

    def is_xor(pair: tuple[int, ...]) -> bool:
        one, other = (fanins[aliases.get(literal >> 1, literal) >> 1] for literal in pair)
        return bool(pair[0] & pair[1] & 1 and one and other) and (one[0] ^ 1, one[1] ^ 1) == other

    for node in (graph.first_gate + np.flatnonzero(inner.reshape(-1, 2).any(axis=1))).tolist():
        if 2 * node in inner_literals:
            continue
        own, factors, stack = {2 * node}, set(), list(fanins[node])
        while stack and len(own) < _MOST_FACTORS:
            if (literal := stack.pop()) in inner_literals:
                own.add(literal)
                stack += fanins[literal >> 1]
            else:
                factors.add(literal)
        first_factors = set(factors)
        while not stack:
            pairs = list(combinations(sorted(factors), 2))
            pair = next(filter(is_xor, pairs), None) or min(
                (
                    pair
                    for pair in pairs
                    if pair in gates and not 2 * node < gates[pair] < end and gates[pair] not in own
                ),
                key=gates.__getitem__,
                default=None,
            )
            if pair is None:
                break
            factors = factors - set(pair) | {graph.and_(*pair)}
        if not factors <= own | first_factors:
            aliases[node] = graph.and_(*sorted(factors))
    return aliases


def _conditional_sums(graph: Gates, patterns: Patterns) -> Aliases:
    """Bits that choose between a full adder's sum and one of its inputs, as in a step of a division."""
    adders = [adder for adders in patterns.by_carry.values() for adder in adders if adder.is_full]
    triples = {tuple(sorted(literal >> 1 for literal in adder.inputs)) for adder in adders if adder.sum == ABSENT}
    candidates = {literal >> 1 for adder in adders for literal in adder.inputs}.union(graph.outputs)
    stops = np.array(graph.fanouts) >= BUSY
    stops[list(candidates)] = True
    aliases = {}
    for node in sorted(candidates - patterns.by_carry.keys()) if triples else ():
        cut = set(graph.cut(graph.reads(node), 4, _WIDEST_CUT, stops=stops).tolist())
        for select in cut:
            if (triple := tuple(sorted(cut - {select}))) in triples:
                (table,) = graph.truth_tables([2 * node], [*triple, select])
                for flip, (changed, kept) in enumerate((divmod(table, 256), divmod(table, 256)[::-1])):
                    if changed in (_XOR3, _XOR3 ^ 0xFF) and kept in _LEAVES:
                        place, negated = divmod(_LEAVES.index(kept), 2)
                        total = reduce(graph.xor, (2 * leaf for leaf in triple)) ^ (changed & 1)
                        aliases[node] = graph.mux(2 * select + flip, total, 2 * triple[place] + negated)
    return aliases
