"""Circuits and networks as networkx graphs, which every drawing starts from.

Nodes are "x0", "x1", ... for inputs, "h0", ... for neurons, "g7" for the circuit's node 7, and "y0", ... for outputs.
Each has a `kind`, a `label`, a `layer`, and `nets`: the nets that it holds, with ¬ before one that it holds inverted.
The input or output of an integer port also has `low` and `high`.
"""

from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np

from reluc.backends.evaluators.exact import plain
from reluc.backends.printable import printable
from reluc.ir.affine import Number
from reluc.ir.arguments import checked
from reluc.ir.circuit import AND, BIT, CELL, CONSTANT, INPUT, MUX, XOR, Circuit
from reluc.ir.errors import LimitError
from reluc.ir.network import Network

MAX_GRAPH_PARTS = 5_000_000  # nodes and edges, which take networkx about 500 bytes each

_KINDS = {CONSTANT: "constant", INPUT: "input", AND: "and", XOR: "xor", MUX: "mux", BIT: "bit"}
_LONGEST_BITS = 32  # of a number that a picture spells out


def graph_size(design: Circuit | Network) -> tuple[int, int]:
    """About how many nodes and edges the graph has, without building it."""
    if isinstance(design, Circuit):
        return design.nodes - 1 + len(design.outputs), len(design.operands) + len(design.outputs)
    return design.input_count + len(design.rows), len(design.rows.sources)


@checked
def to_networkx(design: Circuit | Network) -> Any:
    """A network as a DiGraph with an exact `weight` on each edge and a `bias` on each neuron and output; or a circuit
    as a MultiDiGraph whose edges say which `operand` they are and whether they are `negated`."""
    if (parts := sum(graph_size(design))) > MAX_GRAPH_PARTS:
        raise LimitError(f"the graph would have {parts:,} nodes and edges; the limit is {MAX_GRAPH_PARTS:,}")
    return _circuit_graph(design) if isinstance(design, Circuit) else _network_graph(design)


def _network_graph(network: Network) -> Any:
    interface, rows = network.interface, network.rows
    graph: Any = nx.DiGraph(name=interface.name, formulas="")
    layers = np.repeat(np.arange(1, len(network.layers)), np.diff(network.layers)).tolist()
    nodes = [(f"x{i}", "input", label, 0) for i, label in enumerate(interface.inputs)]
    nodes += [(f"h{i}", "neuron", f"h{i}", layer) for i, layer in enumerate(layers)]
    nodes += [(f"y{i}", "output", label, len(network.layers)) for i, label in enumerate(interface.outputs)]
    for node, kind, label, layer in nodes:
        graph.add_node(node, kind=kind, label=label, layer=layer, nets="")
    for side, columns in (("x", interface.input_columns), ("y", interface.output_columns)):
        for position, column in enumerate(columns):
            graph.nodes[f"{side}{position}"].update(low=column.low, high=column.high)
    ids = list(graph)
    for row, (node, bias) in enumerate(zip(ids[network.input_count :], rows.biases.tolist(), strict=True)):
        graph.nodes[node]["bias"] = plain(bias)
        graph.add_weighted_edges_from((ids[source], node, plain(weight)) for source, weight in rows.terms(row).items())

    formulas, outputs = [], set(interface.outputs)
    for row, (name, bias) in enumerate(zip(network.net_names, network.net_rows.biases.tolist(), strict=True)):
        terms = network.net_rows.terms(row)
        if (*terms.values(), bias) in ((1, 0), (-1, 1)):
            _name_net(graph.nodes[ids[next(iter(terms))]], name, inverted=bool(bias))
        elif name not in outputs:
            named = [(weight, graph.nodes[ids[source]]["label"]) for source, weight in sorted(terms.items())]
            formulas.append(f"{name} = {_formula(named, bias)}")
    graph.graph["formulas"] = "\n".join(map(printable, formulas))  # the nets that no single node holds
    return graph


def _circuit_graph(circuit: Circuit) -> Any:
    graph: Any = nx.MultiDiGraph(name=circuit.interface.name)
    starts, operands = circuit.starts.tolist(), circuit.operands.tolist()

    def node_of(literal: int) -> str:
        return f"x{literal // 2 - 1}" if 0 < literal // 2 <= circuit.input_count else f"g{literal // 2}"

    def add(node: str, kind: str, label: str, literals: list[int], layer: int | None = None) -> None:
        if layer is None:
            layer = max((graph.nodes[node_of(literal)]["layer"] + 1 for literal in literals), default=0)
        graph.add_node(node, kind=kind, label=label, layer=layer, nets="")
        for operand, literal in enumerate(literals):
            graph.add_edge(node_of(literal), node, operand=operand, negated=bool(literal & 1))

    cell = 0
    for node, op in enumerate(circuit.ops.tolist()):
        cell = node if op == CELL else cell
        kind = circuit.cells[node].kind.value if op == CELL else _KINDS[op]
        if op == INPUT:
            label = circuit.interface.inputs[node - 1]
        else:
            label = {CONSTANT: "0", BIT: f"bit {node - cell - 1}"}.get(op, kind.upper())
        add(node_of(2 * node), kind, label, operands[starts[node] : starts[node + 1]])
    last = 1 + max(layer for _, layer in graph.nodes(data="layer"))
    for index, (label, literal) in enumerate(zip(circuit.interface.outputs, circuit.outputs.tolist(), strict=True)):
        add(f"y{index}", "output", label, [literal], last)
    for name, literal in zip(circuit.net_names, circuit.net_literals.tolist(), strict=True):
        _name_net(graph.nodes[node_of(literal)], name, inverted=bool(literal & 1))
    if not graph.degree("g0"):
        graph.remove_node("g0")
    return graph


def _name_net(node: dict[str, Any], name: str, inverted: bool) -> None:
    if inverted or (node["kind"], node["label"]) != ("input", name):
        node["nets"] += (", " if node["nets"] else "") + ("¬" if inverted else "") + name


def _formula(terms: list[tuple[Number, str]], bias: Number) -> str:
    parts = [(signed(weight)[0] if abs(weight) == 1 else f"{signed(weight)}·") + name for weight, name in terms]
    parts += [signed(bias)] if bias or not terms else []
    return " ".join(f"{part[0]} {part[1:]}" for part in parts).removeprefix("+ ")


def node_notes(facts: Mapping[str, Any]) -> list[str]:
    """The lines that a picture shows under a node's label."""
    notes = [f"bias {signed(facts['bias'])}"] if facts.get("bias") else []
    if "low" in facts:
        notes.append(f"{facts['low']} to {facts['high']}".replace("-", "−"))
    return [*notes, f"net {facts['nets']}"] if facts["nets"] else notes


def signed(number: Number) -> str:
    """A weight as a picture shows it: always with its sign, and rounded, with ≈, if it is long."""
    sign, size = "−" if number < 0 else "+", abs(number)
    if size.numerator.bit_length() + size.denominator.bit_length() <= _LONGEST_BITS:
        return f"{sign}{size}"
    import gmpy2

    return f"{sign}≈{gmpy2.mpfr(gmpy2.mpq(size)):.2e}"
