"""Writing out the layers of a schedule: neurons, copies, partial sums and words."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from reluc.ir.affine import Affine, Number, total
from reluc.ir.draft import WINDOW, DraftEditor
from reluc.ir.network import Certificate, Network
from reluc.ir.rows import Rows, exact_array
from reluc.passes.layer.packing import Stay
from reluc.passes.layer.schedule import Schedule
from reluc.passes.layer.workload import Form, Terms, Workload, define, substituted


@dataclass(slots=True)
class _Sum:
    """A sum that grows from layer to layer: the neuron that holds it so far, and the terms that came since."""

    form: Form = field(default_factory=lambda: ({}, 0))
    fresh: Terms = field(default_factory=dict)  # on nodes
    variable: int = 0
    low: Number = 0
    high: Number = 0


@dataclass(slots=True)
class _Word(_Sum):
    members: dict[int, int] = field(default_factory=dict)  # the node at each place
    is_named: bool = False  # whether `variable` is the sum of the present members


class Emitter:
    """`network` is the result, and `owners` says which node to restrain if one of its rows passes a limit.

    That is the node which the row computes or copies. For the row of a word it is ~node, of a bit that it takes in.
    """

    def __init__(self, work: Workload, schedule: Schedule, stays: list[Stay]) -> None:
        self._work, self._nodes, self._schedule = work, work.equations, schedule
        self._editor = DraftEditor(work.draft) if work.draft else None
        self._rows: list[Form] = []
        self._neurons: list[tuple[Number, int, Number]] = []  # each one's bound, origin and offset
        self.owners: list[int] = []
        self._held: dict[int, Form] = {at: ({at: 1}, 0) for at in range(work.inputs)}  # on the present layer
        self._sums: dict[int, _Sum] = defaultdict(_Sum)
        self._words: dict[int, _Word] = defaultdict(_Word)
        self._entries = _by_layer(stays, [stay.entry for stay in stays])
        # By layer, and by whether other bits remain in the word.
        self._exits: dict[tuple[int, bool], dict[int, Stay]] = defaultdict(dict)
        for stay in stays:
            self._exits[stay.exit, stay.place > 0][stay.word] = stay
        self.network = self._run()

    def _run(self) -> Network:
        work, schedule = self._work, self._schedule
        inner = range(work.inputs, work.first_readout)
        completed = _by_layer(list(inner), [schedule.ready[at] - schedule.delays[at] for at in inner])
        asked = _by_layer(work.nets, [max(map(schedule.ready.__getitem__, net[1][0]), default=0) for net in work.nets])
        nets, layers = [], [0]
        for layer in range(schedule.depth + 1):
            for word, stay in self._exits[layer, False].items():
                self._held[stay.node] = self._plus(self._words[word], self._nodes[stay.node].low)
                del self._words[word]
            self._hand_over(layer, completed[layer])
            nets += [
                (name, substituted(terms.items(), bias, self._held))
                for name, (terms, bias) in asked[layer]
                if terms.keys() <= self._held.keys()
            ]
            if layer < schedule.depth:
                self._next_layer(layer, completed[layer])
                layers.append(len(self._rows))
        for at in range(work.first_readout, len(self._nodes)):
            self._rows.append(self._plus(self._sums[at], self._nodes[at].bias))
            self.owners.append(at)
        upper, origins, offsets = zip(*self._neurons, strict=True) if self._neurons else ((), (), ())
        certificate = None
        if self._editor and work.draft:
            log = np.concatenate([work.draft.log, self._editor.arrays()[0]])
            certificate = Certificate(work.draft.circuit, log, np.array(origins, np.int64), np.array(offsets, np.int64))
        names, net_rows = [name for name, _ in nets], _as_rows([form for _, form in nets])
        rows, bounds = _as_rows(self._rows), np.array(layers, np.int64)
        return Network(work.interface, rows, bounds, exact_array(upper), names, net_rows, certificate)

    def _hand_over(self, layer: int, completed: list[int]) -> None:
        """Give readers the terms that they take from this layer. A linear form that is then complete can be read."""
        for reader, operand, weight in self._schedule.handovers[layer]:
            self._sums[reader].fresh[operand] = weight
        for at in completed:
            if not self._schedule.delays[at]:
                self._held[at] = self._plus(self._sums[at], self._nodes[at].bias)
                del self._sums[at]

    def _plus(self, partial: _Sum, bias: Number) -> Form:
        """The sum with its fresh terms and a bias, on the present layer."""
        terms, bias = substituted(partial.fresh.items(), bias + partial.form[1], self._held)
        for source, weight in partial.form[0].items():
            if merged := terms.pop(source, 0) + weight:
                terms[source] = merged
        return terms, bias

    def _neuron(self, form: Form, low: Number, high: Number, origin: int, offset: Number, owner: int) -> Form:
        """A neuron max(0, form - low) in the next layer. Returns that neuron plus `low`."""
        self._rows.append((form[0], form[1] - low))
        self._neurons.append((high - low, origin, offset + low))
        self.owners.append(owner)
        return {self._work.inputs + len(self._rows) - 1: 1}, low

    def _next_layer(self, layer: int, completed: list[int]) -> None:
        nodes, offsets, uses, following = self._nodes, self._work.offsets, self._schedule.uses, {}
        for at in completed:
            if self._schedule.delays[at]:
                node = nodes[at]
                form = self._plus(self._sums[at], node.bias)
                low = 0 if node.relu else node.low
                following[at] = self._neuron(form, low, node.high, node.target, offsets[at], at)
                del self._sums[at]
        for at, partial in self._sums.items():
            self._carry_sum(at, partial)
        for stay in self._entries[layer]:
            word = self._words[stay.word]
            word.fresh[stay.node], word.members[stay.place], word.is_named = 1 << stay.place, stay.node, False
            word.form = word.form[0], word.form[1] - (nodes[stay.node].low << stay.place)
        leaving = self._exits[layer + 1, True]
        for number, word in self._words.items():
            self._carry_word(word, leaving.get(number), following)
        packed = {stay.node for stay in self._entries[layer]}
        for at, form in self._held.items():
            if uses[at][-1] > layer and at not in packed:
                node = nodes[at]
                following[at] = self._neuron(form, node.low, node.high, node.target, offsets[at], at)
        self._held = following

    def _carry_sum(self, at: int, partial: _Sum) -> None:
        if partial.fresh:
            added = self._work.in_variables(partial.fresh)
            partial.variable = define(self._editor, added + Affine({partial.variable: 1}, 0, partial.low, partial.high))
            partial.low, partial.high = partial.low + added.low, partial.high + added.high
        partial.form = self._neuron(self._plus(partial, 0), partial.low, partial.high, partial.variable, 0, at)
        partial.fresh = {}

    def _member(self, place: int, at: int) -> Affine:
        return self._work.in_variables({at: 1 << place}, -self._nodes[at].low << place)

    def _name(self, word: _Word) -> None:
        if not word.is_named:
            content = total(self._member(place, at) for place, at in word.members.items())
            word.variable, word.high, word.is_named = define(self._editor, content), content.high, True

    def _carry_word(self, word: _Word, leaving: Stay | None, following: dict[int, Form]) -> None:
        """With W = 2^k·b + R, the top bit b is max(0, W - 2^k + 1) - max(0, W - 2^k)."""
        self._name(word)
        owner = ~next(iter(word.fresh or word.members.values()))
        terms, bias = self._plus(word, 0)
        word.form, word.fresh = self._neuron((terms, bias), 0, word.high, word.variable, 0, owner), {}
        if not leaving:
            return
        del word.members[leaving.place]
        word.is_named = False
        self._name(word)
        node, weight = self._nodes[leaving.node], 1 << leaving.place
        excess = self._member(leaving.place, leaving.node) + Affine({word.variable: 1}, 0, 0, word.high) - weight
        above, at_least = define(self._editor, excess, relu=True), define(self._editor, excess + 1, relu=True)
        if self._editor:
            claimed = Affine({above: 1}, 0, 0, word.high) + self._member(0, leaving.node)
            self._editor.claim(at_least, claimed, WINDOW, [node.target, word.variable])
        (minus,) = self._neuron((terms, bias - weight), 0, word.high, above, 0, owner)[0]
        (plus,) = self._neuron((terms, bias - weight + 1), 0, word.high + 1, at_least, 0, owner)[0]
        following[leaving.node] = {plus: 1, minus: -1}, node.low
        word.form = word.form[0] | {plus: -weight, minus: weight}, 0


def _by_layer[Item](items: list[Item], layers: list[int]) -> dict[int, list[Item]]:
    groups = defaultdict(list)
    for item, layer in zip(items, layers, strict=True):
        groups[layer].append(item)
    return groups


def _as_rows(forms: list[Form]) -> Rows:
    return Rows.of([Affine(terms, bias, 0, 0) for terms, bias in forms])
