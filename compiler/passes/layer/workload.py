"""What is put into layers: the neurons of a draft or of a network, and the linear forms between them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from reluc.ir.affine import Affine, Number, interval
from reluc.ir.arrays import Array
from reluc.ir.draft import Draft, DraftEditor
from reluc.ir.graph import Equation
from reluc.ir.interface import Interface
from reluc.ir.network import Network
from reluc.ir.settings import Settings
from reluc.passes.layer.splicing import NO_ORIGIN, certificate_draft

_LONGEST_MERGED = 64  # terms; keeps chains of sums from taking quadratic time
# Terms that mostly cancel, as those of a carry do, would fill the partial sum of a reader. So a form is not merged if
# its terms vary by more than it does, by this share of what a neuron can hold.
_SLACK = 1 / 8

Terms = dict[int, Number]
Form = tuple[Terms, Number]  # weights and a bias: an Affine without the cost of its bounds


@dataclass(eq=False)
class Workload:
    """A *node* is a position in `equations`: the inputs, then nodes that read earlier ones, then the readouts.

    Terms name nodes. In the certificate, a node is the variable `target` minus its entry in `offsets`.
    """

    interface: Interface
    draft: Draft | None  # the certificate so far
    equations: list[Equation] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    nets: list[tuple[str, Form]] = field(default_factory=list)

    @property
    def inputs(self) -> int:
        return len(self.interface.inputs)

    @property
    def first_readout(self) -> int:
        return len(self.equations) - len(self.interface.outputs)

    def append(self, target: int, relu: bool, low: Number, high: Number, form: Form, offset: int = 0) -> int:
        self.equations.append(Equation(target, relu, low, high, form[1], list(form[0].items())))
        self.offsets.append(offset)
        return len(self.offsets) - 1

    def range_of(self, node: int) -> tuple[Number, Number]:
        equation = self.equations[node]
        return equation.low, equation.high

    def spread(self, terms: Iterable[tuple[int, Number]]) -> Number:
        """How far the sum of these terms can vary, and so can any sum of some of them."""
        low, high = interval(terms, 0, self.range_of)
        return high - low

    def in_variables(self, terms: Terms, bias: Number = 0) -> Affine:
        """A form on nodes, as the certificate spells it."""
        low, high = interval(terms.items(), bias, self.range_of)
        spelt = {node: ({self.equations[node].target: 1}, -self.offsets[node]) for node in terms}
        return Affine(*substituted(terms.items(), bias, spelt), low, high)

    def dependencies(self) -> tuple[Array, Array]:
        """The reader and the operand of every term, in order."""
        lengths = [len(equation.terms) for equation in self.equations]
        operands = [read for equation in self.equations for read, _ in equation.terms]
        return np.repeat(np.arange(len(lengths)), lengths), np.array(operands, np.int64)


def substituted(terms: Iterable[tuple[int, Number]], bias: Number, forms: Mapping[int, Form]) -> Form:
    total: Terms = {}
    for read, factor in terms:
        inner, constant = forms[read]
        bias += factor * constant
        for source, weight in inner.items():
            total[source] = total.get(source, 0) + factor * weight
    return (total if all(total.values()) else {source: weight for source, weight in total.items() if weight}), bias


def define(editor: DraftEditor | None, form: Affine, relu: bool = False) -> int:
    """A new variable of the certificate, if there is one."""
    return next(iter(editor.define(form, relu=relu).terms)) if editor else NO_ORIGIN


def of_draft(draft: Draft, settings: Settings) -> Workload:
    """The draft must have no gates left. Its linear variables stay, since one copy may then stand for many terms."""
    circuit = draft.circuit
    work = _of_inputs(circuit.interface, draft)
    forms: dict[int, Form] = {0: ({}, 0)} | {1 + node: ({node: 1}, 0) for node in range(work.inputs)}
    for variable, relu, low, high, bias, terms in draft.graph.equations():
        form = substituted(terms, bias, forms)
        if not relu and len(form[0]) <= 1 and work.spread(form[0].items()) <= high - low:
            forms[variable] = form  # a negation or an alias
        else:
            forms[variable] = {work.append(variable, relu, low, high, form): 1}, 0

    def of_literal(literal: int) -> Form:
        return substituted([(literal >> 1, 1 - 2 * (literal & 1))], literal & 1, forms)

    for literal in circuit.outputs.tolist():
        work.append(NO_ORIGIN, False, 0, 0, of_literal(literal))
    named = zip(circuit.net_names, circuit.net_literals.tolist(), strict=True)
    work.nets = [(name, of_literal(literal)) for name, literal in named if literal >> 1 in forms]
    return _without_unread(_regrouped(work, settings))


def of_network(network: Network, upper: Sequence[Number], settings: Settings | None) -> Workload:
    """Without settings, the rows stay as they are."""
    rows, certificate = network.rows, network.certificate
    work = _of_inputs(network.interface, certificate_draft(network))
    editor = DraftEditor(work.draft) if work.draft else None
    for row, bias in enumerate(rows.biases.tolist()):
        form = rows.terms(row), bias
        if row >= network.neurons:
            work.append(NO_ORIGIN, False, 0, 0, form)
        elif certificate and certificate.origins[row] != NO_ORIGIN:
            work.append(certificate.origins.item(row), True, 0, upper[row], form, certificate.offsets.item(row))
        else:  # under a certificate such a row is never negative, so it is a linear variable
            work.append(define(editor, work.in_variables(*form)) if editor else NO_ORIGIN, True, 0, upper[row], form)
    work.draft = editor.finish() if editor else None
    biases = network.net_rows.biases.tolist()
    work.nets = [(name, (network.net_rows.terms(net), biases[net])) for net, name in enumerate(network.net_names)]
    return _without_unread(_regrouped(work, settings) if settings else work)


def _of_inputs(interface: Interface, draft: Draft | None) -> Workload:
    work = Workload(interface, draft)
    for position, (low, high) in enumerate(interface.input_ranges):
        work.append(1 + position, False, low, high, ({}, 0))
    return work


def _regrouped(work: Workload, settings: Settings) -> Workload:
    """Keep the linear forms that are worth carrying in one neuron, and that one neuron can hold.

    A form with one reader is merged into it, and so is a form too wide for a neuron into all its readers.
    """
    result = _of_inputs(work.interface, work.draft)
    editor = DraftEditor(work.draft) if work.draft else None
    readers, operands = work.dependencies()
    # A readout counts twice, so that what it reads can be finished early.
    uses = np.bincount(operands, 1 + (readers >= work.first_readout), len(work.equations)).tolist()
    widest = settings.largest_value
    named: dict[int, Form] = {node: ({node: 1}, 0) for node in range(work.inputs)}
    merged = dict(named)
    readouts = []
    for node, (target, relu, low, high, bias, terms) in enumerate(work.equations[work.inputs :], work.inputs):
        form = substituted(terms, bias, merged)
        reaches = (abs(weight) * max(map(abs, result.range_of(read))) for read, weight in form[0].items())
        if abs(form[1]) + sum(reaches) > settings.largest_total:  # the operands stay, so that each can get a neuron
            form = substituted(terms, bias, named)
        spread = result.spread(form[0].items()) if settings.operand_bits else 0
        is_private = uses[node] == 1 and len(form[0]) <= _LONGEST_MERGED and spread - (high - low) <= _SLACK * widest
        dissolves = not relu and (is_private or high - low > widest)
        kept = form
        if not dissolves and (spread > widest or len(form[0]) > (settings.max_fan_in or math.inf)):
            kept = _in_groups(result, editor, form[0], widest, settings.max_fan_in or len(form[0])), form[1]
        if node >= work.first_readout:
            readouts.append(kept)
            continue
        if high - low > widest and not relu:
            named[node] = form
        else:
            named[node] = {result.append(target, relu, low, high, kept, work.offsets[node]): 1}, 0
        merged[node] = form if dissolves else named[node]
    for form in readouts:
        result.append(NO_ORIGIN, False, 0, 0, form)
    result.nets = [(name, substituted(terms.items(), bias, merged)) for name, (terms, bias) in work.nets]
    result.draft = editor.finish() if editor else None
    return result


def _in_groups(work: Workload, editor: DraftEditor | None, terms: Terms, widest: int, longest: int) -> Terms:
    """A sum too wide or too long for a neuron, as multiples of smaller sums, each of which can wait in one.

    Terms whose weights hold like powers of two go together, and their least power is taken out.
    """

    def power(term: tuple[int, int]) -> int:
        return term[1] & -term[1]

    groups: list[list[tuple[int, int]]] = []
    room = 0
    for term in sorted(terms.items(), key=power):
        if (spread := work.spread([term])) > room or not groups or len(groups[-1]) == longest:
            groups.append([])
            room = widest * power(term)
        groups[-1].append(term)
        room -= spread
    grouped: Terms = {}
    for group in groups:
        if len(group) == 1:
            grouped.update(group)
            continue
        factor = power(group[0])
        part = {node: weight // factor for node, weight in group}
        form = work.in_variables(part)
        grouped[work.append(define(editor, form), False, form.low, form.high, (part, 0))] = factor
    return _in_groups(work, editor, grouped, widest, longest) if longest < len(grouped) < len(terms) else grouped


def _without_unread(work: Workload) -> Workload:
    needed = [not work.inputs <= node < work.first_readout for node in range(len(work.equations))]
    for node, equation in reversed(list(enumerate(work.equations))):
        for read, _ in equation.terms if needed[node] else ():
            needed[read] = True
    places = (np.cumsum(needed) - 1).tolist()
    result = Workload(work.interface, work.draft)
    for node in np.flatnonzero(needed).tolist():
        target, relu, low, high, bias, terms = work.equations[node]
        form = {places[read]: weight for read, weight in terms}, bias
        result.append(target, relu, low, high, form, work.offsets[node])
    result.nets = [
        (name, ({places[read]: weight for read, weight in terms.items()}, bias))
        for name, (terms, bias) in work.nets
        if all(needed[read] for read in terms)
    ]
    return result
