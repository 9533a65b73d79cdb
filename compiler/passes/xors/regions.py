"""Re-deriving whole networks of XORs, such as a CRC's, by linear algebra over GF(2).

The parity of k bits takes only ⌈log₂ k⌉ neurons, so sharing partial XORs, as gates do, is often a loss. A linear
variable with some even weights is, modulo 2, the XOR of its odd terms. Each such bit that other logic needs is written
again as one folded sum of the region's inputs and its earlier results.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from reluc.ir.affine import variable
from reluc.ir.draft import DIGITS, Draft, DraftEditor
from reluc.ir.settings import Settings
from reluc.lowering.gates import folded_parity, lower_gates

_MOST_ATOMS = 256  # in one parity
_MOST_RESULTS = 600  # in one region, since each is tried against the earlier ones
_LONGEST_FORM = 24  # about where flattening gives a form a neuron
_POPULAR = 6  # reads; an XOR gadget reads each operand twice
_STARTS = 6  # earlier results tried as the first step of a derivation

Parity = frozenset[int]  # variables whose XOR it is; 0 stands for the constant 1


@dataclass
class _Region:
    results: list[int] = field(default_factory=list)  # in dependency order
    neurons: int = 0  # that serve the region alone
    wires: int = 0


def folding_suits(settings: Settings) -> bool:
    """Long sums do not suit a limit on fan-in, nor chains of results a price on depth."""
    return not (settings.max_fan_in or settings.prices.layer)


def fold_xors(draft: Draft, settings: Settings) -> Draft:
    if not folding_suits(settings):
        return draft
    draft = lower_gates(draft, settings)
    graph, editor = _Graph(draft), DraftEditor(draft)
    for region in graph.regions():
        if not len(region.results) < region.neurons or len(region.results) > _MOST_RESULTS:
            continue
        sums = _derivations(region.results, graph.parities)
        sizes = [len(terms - {0}) for terms in sums]
        folds = [max(size - 1, 0).bit_length() for size in sizes]
        wires = sum((count + 1) * (size + count) for size, count in zip(sizes, folds, strict=True))
        # Each result may need a neuron to keep its form out of later sums.
        reused = len(set(region.results).intersection(term for terms in sums for term in terms))
        cheaper = settings.prices.total(sum(folds) + reused / 4, wires, 2 * wires) < settings.prices.total(
            region.neurons, region.wires, 2 * region.wires
        )
        if cheaper and max(sizes, default=0) <= min(settings.largest_total // 8, settings.largest_value):
            for result, terms in zip(region.results, sums, strict=True):
                atoms = {atom for term in (result, *terms) for atom in graph.parities.get(term, (term,))}
                parity = folded_parity(editor, [variable(term) for term in sorted(terms - {0})])
                editor.claim(result, 1 - parity if 0 in terms else parity, DIGITS, sorted(atoms - {0}))
    return editor.finish()


def _derivations(results: list[int], parities: dict[int, Parity]) -> list[Parity]:
    """For each result, few terms: greedily, an earlier result replaces the atoms that it shares."""
    sums = []
    for position, result in enumerate(results):
        goal = parities[result]
        near = [earlier for earlier in results[:position] if not parities[earlier].isdisjoint(goal - {0})]
        near.sort(key=lambda earlier: len(goal ^ parities[earlier]))
        options = [goal]
        for start in near[:_STARTS]:
            rest, used = goal ^ parities[start], {start}
            while len(rest ^ parities[best := min(near, key=lambda earlier: len(rest ^ parities[earlier]))]) + 1 < len(
                rest
            ):
                rest, used = rest ^ parities[best], used ^ {best}
            options.append(rest | used)
        sums.append(min(options, key=lambda terms: max(len(terms - {0}) - 1, 0).bit_length()))
    return sums


class _Graph:
    def __init__(self, draft: Draft) -> None:
        self._outputs = set((draft.circuit.outputs >> 1).tolist())
        self._terms: dict[int, list[tuple[int, int]]] = {}
        self._neurons: set[int] = set()
        self._bits = set(draft.graph.order[draft.graph.nodes["is_bit"][draft.graph.order]].tolist())
        self.parities: dict[int, Parity] = {}  # of the linear variables that are XORs modulo 2
        for target, relu, _, _, bias, terms in draft.graph.equations():
            self._terms[target] = terms
            odd = [read for read, weight in terms if weight & 1]
            if relu:
                self._neurons.add(target)
            elif len(odd) < len(terms) or len(terms) == 1 or target not in self._bits:
                parity = frozenset([0] * (bias & 1))
                for read in odd:
                    parity ^= self.parities.get(read, {read})
                if len(parity) <= _MOST_ATOMS and all(read in self.parities or read in self._bits for read in odd):
                    self.parities[target] = parity

    def regions(self) -> list[_Region]:
        """Readers come first here, so a variable is known to be needed outside before it is met."""
        needed, inner = set(self._outputs), []
        leader: dict[int, int] = {}

        def find(member: int) -> int:
            while (above := leader.setdefault(member, member)) != member:
                leader[member], member = leader[above], above
            return member

        reads = Counter(read for terms in self._terms.values() for read, _ in terms)
        # A small XOR that many read is worth keeping as a term for them.
        needed.update(bit for bit in self._bits if reads[bit] >= _POPULAR and len(self.parities.get(bit, ())) <= 4)
        for target, terms in reversed(self._terms.items()):
            is_result = target in needed and target in self.parities and target in self._bits
            if target in needed and not is_result:
                needed.update(read for read, _ in terms)
                continue
            inner.append(target)
            needed.update(self.parities.get(target, ()))
        members = set(inner)
        for target in inner:
            for read, _ in self._terms[target]:
                if read in members:
                    leader[find(read)] = find(target)
        lengths: dict[int, int] = {}
        regions: dict[int, _Region] = defaultdict(_Region)
        for target in reversed(inner):
            region = regions[find(target)]
            region.results += [target] * (target in needed)
            region.neurons += target in self._neurons
            length = sum(lengths.get(read, 1) for read, _ in self._terms[target])
            lengths[target] = 1 if target in self._neurons else min(length, _LONGEST_FORM)
            region.wires += length * (target in self._neurons or target in needed)
        return list(regions.values())
