"""What is put into layers: neurons, and the linear forms between them, each with its range."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from reluc.ir.affine import Affine, Number
from reluc.ir.circuit import Circuit
from reluc.ir.draft import Draft, DraftEditor
from reluc.ir.interface import Interface
from reluc.ir.liveness import live_equations
from reluc.ir.network import Certificate, Network
from reluc.proof.kernel.facts import scan

_LONGEST_MERGED = 64  # terms; keeps chains of sums from taking quadratic time

Terms = dict[int, Number]
Form = tuple[Terms, Number]  # weights and a bias


@dataclass(slots=True, eq=False)
class Node:
    """An input, max(0, form), or a linear form. In the certificate it is `variable` minus `offset`."""

    terms: Terms
    bias: Number
    low: Number
    high: Number
    variable: int
    offset: int = 0
    relu: bool = False
    # What the limits on precision and fan-in have turned out to demand.
    firm: bool = False  # a linear form that has a neuron of its own before anything reads it
    whole: bool = False  # it is summed in one row, with no partial sums
    caution: int = 0  # 1: out of a word, it has a neuron of its own before anything reads it. 2: never in a word

    @property
    def delay(self) -> int:
        return int(self.relu or self.firm)


@dataclass(eq=False)
class Graph:
    """The inputs, then nodes that read earlier ones, then a linear node for each output."""

    interface: Interface
    nodes: list[Node]
    nets: list[tuple[str, Form]] = field(default_factory=list)
    draft: Draft | None = None  # the certificate so far

    @property
    def inputs(self) -> int:
        return len(self.interface.inputs)

    @property
    def first_readout(self) -> int:
        return len(self.nodes) - len(self.interface.outputs)


def substituted(terms: Iterable[tuple[int, Number]], bias: Number, forms: dict[int, Form]) -> Form:
    total: Terms = {}
    for read, factor in terms:
        inner, constant = forms[read]
        bias += factor * constant
        for source, weight in inner.items():
            total[source] = total.get(source, 0) + factor * weight
    return (total if all(total.values()) else {source: weight for source, weight in total.items() if weight}), bias


def interval(form: Form, nodes: Sequence[Node]) -> tuple[Number, Number]:
    low = high = form[1]
    for read, weight in form[0].items():
        node = nodes[read]
        low += weight * (node.low if weight > 0 else node.high)
        high += weight * (node.high if weight > 0 else node.low)
    return low, high


def in_variables(form: Form, nodes: Sequence[Node], low: Number, high: Number) -> Affine:
    """A form on nodes, as the certificate spells it."""
    terms: Terms = {}
    bias = form[1]
    for read, weight in form[0].items():
        node = nodes[read]
        terms[node.variable] = terms.get(node.variable, 0) + weight
        bias -= weight * node.offset
    return Affine({variable: weight for variable, weight in terms.items() if weight}, bias, low, high)


def of_draft(draft: Draft, largest_total: int) -> Graph:
    """The draft must have no gates left. Its linear variables stay, since one copy may then stand for many terms."""
    circuit = draft.circuit
    nodes = _input_nodes(circuit.input_count)
    forms: dict[int, Form] = {0: ({}, 0)} | {node.variable: ({at: 1}, 0) for at, node in enumerate(nodes)}
    for variable, relu, low, high, bias, terms in live_equations(draft):
        form = substituted(terms, bias, forms)
        least, most = interval(form, nodes)
        if not relu and len(form[0]) <= 1 and low <= least and most <= high:
            forms[variable] = form
            continue
        forms[variable] = {len(nodes): 1}, 0
        nodes.append(Node(*form, low, high, variable, relu=bool(relu)))

    def of_literal(literal: int) -> Form:
        return substituted([(literal >> 1, 1 - 2 * (literal & 1))], literal & 1, forms)

    nodes += [Node(*of_literal(literal), 0, 1, -1, whole=True) for literal in circuit.outputs.tolist()]
    named = zip(circuit.net_names, circuit.net_literals.tolist(), strict=True)
    nets = [(name, of_literal(literal)) for name, literal in named if literal >> 1 in forms]
    return _simplified(Graph(circuit.interface, nodes, nets, draft), largest_total)


def of_network(network: Network, largest_total: int) -> Graph:
    assert network.upper is not None
    rows, inputs, neurons = network.rows, network.input_count, network.neurons
    nodes = _input_nodes(inputs)
    for row, (bias, upper) in enumerate(zip(rows.biases.tolist(), network.upper.tolist(), strict=False)):
        nodes.append(Node(rows.terms(row), bias, 0, upper, -1, relu=True))
    draft = None
    if (certificate := network.certificate) and rows.is_int64 and (draft := _draft_of(certificate)):
        editor = DraftEditor(draft)
        hints = zip(certificate.origins.tolist(), certificate.offsets.tolist(), strict=True)
        for node, hint in zip(nodes[inputs:], hints, strict=True):
            node.variable, node.offset = hint
            if node.variable < 0:
                form = node.terms, node.bias
                (node.variable,) = editor.define(in_variables(form, nodes, *interval(form, nodes))).terms
        draft = editor.finish()
    for row, bias in enumerate(rows.biases[neurons:].tolist(), neurons):
        terms = rows.terms(row)
        nodes.append(Node(terms, bias, 0, 0, -1, whole=len(terms) <= 1))
    biases = network.net_rows.biases.tolist()
    nets = [(name, (network.net_rows.terms(net), biases[net])) for net, name in enumerate(network.net_names)]
    return _simplified(Graph(network.interface, nodes, nets, draft), largest_total)


def _magnitude(form: Form, nodes: Sequence[Node]) -> Number:
    reaches = (abs(weight) * max(nodes[read].high, -nodes[read].low) for read, weight in form[0].items())
    return abs(form[1]) + sum(reaches)


def _input_nodes(count: int) -> list[Node]:
    return [Node({}, 0, 0, 1, 1 + position, whole=True) for position in range(count)]


def _draft_of(certificate: Certificate) -> Draft | None:
    """Enough of a draft to append definitions to."""
    circuit: Circuit = certificate.circuit
    end, variables = scan(certificate.log, 1 + circuit.input_count, circuit.nodes)
    return Draft(circuit, certificate.log, np.zeros(variables, np.int64)) if end == len(certificate.log) else None


def _simplified(graph: Graph, largest_total: int) -> Graph:
    """Merge each linear form that only one node reads into that node, and drop what no output depends on."""
    nodes, inputs, first_readout = graph.nodes, graph.inputs, graph.first_readout
    readers = [0] * len(nodes)
    for at, node in enumerate(nodes):
        for read in node.terms:
            readers[read] += 1 if at < first_readout else 2
    forms: dict[int, Form] = {}
    for at, node in enumerate(nodes):
        form = substituted(node.terms.items(), node.bias, forms)
        # A row that merging would take near the limit keeps its operands, so that each can still get a neuron.
        if _magnitude(form, nodes) <= largest_total:
            node.terms, node.bias = form
        merged = at >= inputs and not node.relu and readers[at] == 1 and len(node.terms) <= _LONGEST_MERGED
        forms[at] = (node.terms, node.bias) if merged else ({at: 1}, 0)
    needed = [at < inputs or at >= first_readout for at in range(len(nodes))]
    for at in reversed(range(len(nodes))):
        if needed[at]:
            for read in nodes[at].terms:
                needed[read] = True
    places = (np.cumsum(needed) - 1).tolist()
    kept = [node for node, is_needed in zip(nodes, needed, strict=True) if is_needed]
    for node in kept:
        node.terms = {places[read]: weight for read, weight in node.terms.items()}
    nets = []
    for name, (terms, bias) in graph.nets:
        terms, bias = substituted(terms.items(), bias, forms)
        if all(needed[read] for read in terms):
            nets.append((name, ({places[read]: weight for read, weight in terms.items()}, bias)))
    return Graph(graph.interface, kept, nets, graph.draft)
