"""Re-deriving whole networks of XORs, such as a CRC's, by linear algebra over GF(2).

The parity of k bits takes only ⌈log₂ k⌉ neurons, so sharing partial XORs, as gates do, is often a loss. A linear
variable with some even weights is, modulo 2, the XOR of its odd terms. An *atom* is a bit that is no such XOR, and a
*result* is one that other logic needs. Each result is written again as one folded sum of atoms and earlier results.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import batched

import numpy as np

from reluc.ir import gadgets
from reluc.ir.affine import Affine, total, variable
from reluc.ir.aig import and_pairs, gates_are_pairs
from reluc.ir.draft import DIGITS, Draft, DraftEditor
from reluc.ir.graph import FORM, GATE, NEURON, Graph
from reluc.ir.prices import LONGEST_FORM
from reluc.ir.settings import Settings
from reluc.lowering.gates import lower_gates, widest_parity
from reluc.lowering.stamps import Batch, stamp
from reluc.passes.map.cover import small_cuts

_MOST_ATOMS = 256  # in a parity that several read; past that it becomes an atom, which keeps the work linear
_WIDE_ATOMS = 1 << 21  # in all wider parities together: enough for a chain of 2,000 XORs, or a tree of 100,000
_BATCH = 600  # results that are tried against each other, which takes quadratic time
_POPULAR = 6  # reads that make a small XOR worth keeping as a term; an XOR gadget reads each operand twice
_SMALL = 4  # atoms in such an XOR
_STARTS = 6  # earlier results tried as the first step of a derivation
_REFRESHED = 0.25  # about the share of reused results that flattening gives a neuron
_LEFT_OF_GATES = 0.6  # about the least share of the price of XOR gates that rewriting and resubstitution leave
_XOR = 0x66  # the truth table

type Parity = frozenset[int]  # variables whose XOR it is; 0 stands for the constant 1


@dataclass
class _Region:
    members: list[int] = field(default_factory=list)
    results: list[int] = field(default_factory=list)  # in dependency order
    neurons: int = 0  # that serve the region alone
    wires: int = 0


def fold_xors(draft: Draft, settings: Settings) -> Draft:
    """XORs among two-input ANDs count too. Those of a region that is not folded stay gates."""
    if not gates_are_pairs(draft.circuit):
        draft = lower_gates(draft, settings)
    xors = _xor_gates(draft)
    graph = stamp(draft, [xors]).graph
    parities = _parities(graph, widest_parity(settings))
    sums: dict[int, Parity] = {}
    replaced = np.zeros(len(graph.nodes), np.bool_)
    for region in _regions(graph, parities):
        if len(region.results) < region.neurons:
            batches = batched(region.results, _BATCH, strict=False)
            derived = {result: terms for results in batches for result, terms in _sums(results, parities).items()}
            share = _LEFT_OF_GATES if max(region.members) >= draft.variables else 1
            if _price(derived, settings) < share * settings.prices.of_part(region.neurons, region.wires):
                sums |= derived
                replaced[region.members] = True
    if not sums:
        return draft
    for target in reversed(parities):  # the reason for a sum follows every XOR beneath its result
        if replaced[target]:
            replaced[[read for read in graph.read_by(target) if read in parities]] = True
    chosen = replaced[xors.targets]
    editor = DraftEditor(stamp(draft, [Batch(xors.gadget, xors.targets[chosen], xors.operands[chosen])]))
    for result, terms in sums.items():
        atoms = {atom for term in (result, *terms) for atom in parities.get(term, (term,))}
        parity = _folded(editor, [variable(term) for term in sorted(terms - {0})])
        editor.claim(result, 1 - parity if 0 in terms else parity, DIGITS, sorted(atoms - {0}))
    return editor.finish()


def _xor_gates(draft: Draft) -> Batch:
    """The live gates that are the XOR of two literals."""
    gates = draft.graph.live(GATE)
    targets, leaves, tables = small_cuts(and_pairs(draft.circuit), gates, 2)
    found = np.flatnonzero(np.isin(tables, (_XOR, _XOR ^ 0xFF)))
    found = found[np.unique(targets[found], return_index=True)[1]]
    return Batch(gadgets.xor, targets[found], 2 * leaves[found, :2] + (tables[found, None] & [1, 0]))


def _price(sums: dict[int, Parity], settings: Settings) -> float:
    """Every level of the folds counts as added, since the mapper can compute an XOR of six bits in one."""
    neurons, wires = _REFRESHED * len(sums.keys() & frozenset().union(*sums.values())), 0
    depths: dict[int, int] = {}
    for result, terms in sums.items():
        size, folds = len(terms - {0}), _folds(terms)
        partial_sums = max(size - 2, 0) // (settings.max_fan_in - 1) if settings.max_fan_in else 0
        neurons += folds + partial_sums
        wires += min((folds + 1) * (size + folds), size + settings.prices.most_copies)
        depths[result] = folds + max((depths.get(term, 0) for term in terms), default=0)
    return settings.prices.of_part(neurons, wires, max(depths.values(), default=0))


def _folded(editor: DraftEditor, bits: list[Affine]) -> Affine:
    """The XOR gadget with a variable for each count, so that every window has one leaf however many bits there are."""
    count = editor.define(total(bits))
    for level in reversed(range(max(len(bits) - 1, 0).bit_length())):
        count = editor.define(gadgets.reflect(editor, count, level), leaves=list(count.terms))
    return count


def _folds(terms: Parity) -> int:
    return max(len(terms) - (0 in terms) - 1, 0).bit_length()


def _sums(results: tuple[int, ...], parities: dict[int, Parity]) -> dict[int, Parity]:
    """For each result, few terms: greedily, an earlier result replaces the atoms that it shares."""
    columns = {atom: place for place, atom in enumerate({0}.union(*map(parities.__getitem__, results)))}
    rows = np.zeros((len(results), -(-len(columns) // 64) * 64), np.bool_)
    for row, result in zip(rows, results, strict=True):
        row[[columns[atom] for atom in parities[result]]] = True
    rows = np.packbits(rows, axis=1).view(np.uint64)
    sums = {}
    for position, result in enumerate(results):
        goal = parities[result]
        near = np.array([at for at in range(position) if not parities[results[at]].isdisjoint(goal - {0})], np.int64)
        near = near[np.argsort(np.bitwise_count(rows[near] ^ rows[position]).sum(axis=1), kind="stable")]
        options, near_rows = [goal], rows[near]
        for step in range(min(_STARTS, len(near))):
            rest, terms = rows[position], goal
            while True:
                rest, terms = rest ^ near_rows[step], terms ^ parities[results[near[step]]] ^ {results[near[step]]}
                distances = np.bitwise_count(near_rows ^ rest).sum(axis=1)
                step = int(distances.argmin())
                if distances[step] + 1 >= np.bitwise_count(rest).sum():
                    break
            options.append(terms)
        sums[result] = min(options, key=_folds)
    return sums


def _parities(graph: Graph, widest: int) -> dict[int, Parity]:
    """The linear variables that are XORs of atoms modulo 2."""
    is_bit, parities, allowance = graph.nodes["is_bit"].tolist(), dict[int, Parity](), _WIDE_ATOMS
    for target, relu, _, _, bias, terms in graph.equations():
        odd = [] if relu else [read for read, weight in terms if weight & 1]
        # A bit whose weights are all odd is a sum of exclusive terms. It costs nothing, and is best left as an atom.
        if relu or (is_bit[target] and len(odd) == len(terms) > 1):
            continue
        if all(read in parities or is_bit[read] for read in odd):
            parity = {0} if bias & 1 else set()
            for read in odd:
                parity ^= parities.get(read, {read})
            allowance -= len(parity) * (len(parity) > _MOST_ATOMS)
            if len(parity) <= (widest if allowance > 0 else min(widest, _MOST_ATOMS)):
                parities[target] = frozenset(parity)
    return parities


def _regions(graph: Graph, parities: dict[int, Parity]) -> list[_Region]:
    """The connected parts of the logic that only computes results."""
    nodes, live = graph.nodes, graph.live(FORM, NEURON).tolist()
    is_bit, is_neuron = nodes["is_bit"].tolist(), (nodes["kind"] == NEURON).tolist()
    reads = {target: graph.read_by(target) for target in live}
    popular = np.flatnonzero(nodes["is_bit"] & (nodes["uses"] - nodes["is_output"] >= _POPULAR)).tolist()
    needed = {bit for bit in popular if len(parities.get(bit, ())) <= _SMALL}
    needed.update(np.flatnonzero(nodes["is_output"]).tolist(), graph.reads[graph.terms(graph.live(GATE))].tolist())
    leaders: dict[int, int] = {}
    for target in reversed(live):  # readers first, so that a variable is known to be needed before it is met
        if target in needed and not (target in parities and is_bit[target]):
            needed.update(reads[target])
        else:
            leaders[target] = target
            needed.update(parities.get(target, ()))

    def leader(member: int) -> int:
        while (above := leaders[member]) != member:
            leaders[member], member = leaders[above], above
        return member

    for target in leaders:
        for read in reads[target]:
            if read in leaders:
                leaders[leader(read)] = leader(target)
    lengths: dict[int, int] = {}
    regions: dict[int, _Region] = defaultdict(_Region)
    for target in reversed(leaders):
        region, length = regions[leader(target)], sum(lengths.get(read, 1) for read in reads[target])
        lengths[target] = 1 if is_neuron[target] else min(length, LONGEST_FORM)
        region.neurons += is_neuron[target]
        region.members.append(target)
        if target in needed:
            region.results.append(target)
        if target in needed or is_neuron[target]:
            region.wires += length
    return list(regions.values())
