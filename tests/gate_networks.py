"""Networks of a neuron or two for each gate, layered with copies, in the styles of other tools."""

from collections import defaultdict
from dataclasses import replace

from reluc.ir.affine import constant, total, variable
from reluc.ir.cells import expand_cells
from reluc.ir.circuit import AND, INPUT, XOR
from reluc.ir.network_builder import NetworkBuilder


def _step(relu, count, least):
    return relu(count - least + 1) - relu(count - least)


def _threshold_gate(relu, op, bits):
    """Every gate from thresholds, and parity as their alternating sum."""
    count = total(bits)
    if op == AND:
        return _step(relu, count, len(bits))
    if op == XOR:
        return total(_step(relu, count, least) * (-1) ** (least + 1) for least in range(1, len(bits) + 1))
    select, one, zero = bits
    return _step(relu, select + one, 2) + _step(relu, 1 - select + zero, 2)


def _textbook_gate(relu, op, bits):
    """XOR as an absolute difference, and a multiplexer as a sum of two ANDs."""
    if op == AND:
        return relu(total(bits) - len(bits) + 1)
    if op == XOR:
        parity, *others = bits
        for other in others:
            parity = relu(parity - other) + relu(other - parity)
        return parity
    select, one, zero = bits
    return relu(select + one - 1) + relu(zero - select)


def _nand_gate(relu, op, bits):
    """Each neuron is a bit, with heavy weights."""

    def nand(*operands):
        return relu(1 - relu(10 * total(operands) - 10 * len(operands) + 1))

    if op == AND:
        return relu(1 - nand(*bits))
    if op == XOR:
        parity, *others = bits
        for other in others:
            both = nand(parity, other)
            parity = nand(nand(parity, both), nand(other, both))
        return parity
    select, one, zero = bits
    return nand(nand(select, one), nand(relu(1 - select), zero))


STYLES = {"threshold": _threshold_gate, "textbook": _textbook_gate, "nand": _nand_gate}


def gate_network(circuit, style):
    """A plain multilayer perceptron: each value is copied up to the layer that reads it."""
    circuit, builder = expand_cells(circuit), NetworkBuilder(circuit.interface.name)
    nodes = [constant(0), *map(builder.input, circuit.interface.inputs)]
    levels = [0] * circuit.input_count
    copies = defaultdict(list)

    def level_of(form):
        return max((levels[value] for value in form.terms), default=0)

    def neuron(form, level):
        levels.append(level)
        return builder.relu(form.within(0, 1 << 20))

    def carried(form, level):
        parts = [constant(form.bias)]
        for value, weight in form.terms.items():
            chain = copies[value]
            while levels[value] + len(chain) <= level:
                chain.append(neuron(chain[-1], levels[value] + len(chain)) if chain else variable(value))
            parts.append(chain[level - levels[value]] * weight)
        return total(parts)

    def relu(form):
        return neuron(carried(form, level_of(form)), level_of(form) + 1)

    def form_of(literal):
        return 1 - nodes[literal >> 1] if literal & 1 else nodes[literal >> 1]

    for node, op in enumerate(circuit.ops.tolist()):
        if op > INPUT:
            operands = circuit.operands[circuit.starts[node] : circuit.starts[node + 1]].tolist()
            nodes.append(STYLES[style](relu, op, [*map(form_of, operands)]))
    last = max(levels, default=0)
    for label, literal in zip(circuit.interface.outputs, circuit.outputs.tolist(), strict=True):
        builder.output(label, carried(form_of(literal), last))
    return replace(builder.finish(levels=levels[circuit.input_count :]), upper=None)
