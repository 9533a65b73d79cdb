"""Seeded trials of the checker against the compiler: the tests run a slice, and scripts in benchmarks/ run many."""

import random
import re
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import word_circuits
from helpers import all_vectors, random_circuit, reference_values

import reluc
from reluc.flow.pipeline import LEVELS
from reluc.ir import draft as log_format
from reluc.ir.affine import Affine
from reluc.ir.cells import copy_nodes, expand_cells
from reluc.ir.circuit import AND, BIT, CELL, XOR, CellKind
from reluc.ir.circuit_builder import CircuitBuilder
from reluc.ir.draft import Draft
from reluc.ir.errors import LimitError
from reluc.ir.interface import Interface, bit_positions
from reluc.ir.network import Meaning, Network, in_layers
from reluc.ir.node_builder import NodeBuilder
from reluc.ir.prices import OBJECTIVES
from reluc.ir.rows import Rows
from reluc.ir.settings import Settings
from reluc.ir.simulate import evaluate
from reluc.lowering.flatten import flatten
from reluc.passes.arithmetic import Arithmetic
from reluc.proof.budget import CertificateError
from reluc.proof.kernel.cuts import without_port_cells
from reluc.proof.ports import in_bits
from reluc.proof.prover import prove
from reluc.proof.replay import replay

EFFORT = 10**9


def cell_circuit(seed, inputs):
    """Arithmetic, comparisons, selections, tables and wide gates on words that share their bits."""
    rng = random.Random(seed)
    builder = CircuitBuilder(f"words{seed}")
    bits = builder.input_bus("x", inputs)
    words = [bits[: inputs // 2], bits[inputs // 2 :]]

    def loose(width):
        return [rng.choice([*bits, *words[-1], 0]) ^ rng.getrandbits(1) for _ in range(width)]

    def word(width):
        return (rng.choice(words) + [0] * width)[:width] if rng.random() < 0.7 else loose(width)

    for _ in range(rng.randint(1, 4)):
        size = rng.randint(1, max(2, inputs // 2))
        kind, operands, width = rng.choice(
            [
                (CellKind.SUM, [word(size) for _ in range(rng.randint(2, 4))], size + rng.randint(0, 2)),
                (CellKind.SUM, [[bit] for bit in loose(2 * size)], 4),
                (CellKind.PRODUCT, [word(size), word(size)], rng.randint(size, 2 * size)),
                (CellKind.DIVIDE, [word(min(size, 8)), word(min(size, 8))], 2 * min(size, 8)),
                (CellKind.LESS, [word(size), word(size)], 1),
                (CellKind.EQUAL, [word(size), word(size)], 1),
                (CellKind.SHIFT, [word(size), loose(3), loose(1)], size),
                (CellKind.SELECT, [loose(2), *(word(size) for _ in range(rng.randint(1, 4)))], size),
                (CellKind.TABLE, [loose(min(size + 2, 7))], rng.randint(1, 6)),
                (None, [loose(size + 1) for _ in range(size)], size),
            ]
        )
        if kind is None:
            words.append([rng.choice([builder.and_, builder.or_, builder.xor])(*reads) for reads in operands])
        elif kind is CellKind.TABLE:
            table = np.random.default_rng(seed).integers(0, 2, (width, 1 << len(operands[0])))
            words.append(builder.table(operands[0], table))
        else:
            words.append(builder.cell(kind, operands, width))
    outputs = words[-1] + (rng.choice(words[2:]) if rng.random() < 0.5 else [])
    builder.output_bus("y", outputs, dont_cares=loose(len(outputs)) if rng.random() < 0.1 else ())
    circuit = builder.finish()
    return expand_cells(circuit) if rng.random() < 0.5 else circuit


def number_circuit(seed, inputs):
    """Expressions on signed and unsigned ports, with at most so many input bits and at least half as many."""
    rng = random.Random(seed)
    while True:
        circuit = word_circuits.word_circuit(rng.getrandbits(32), max(2, inputs // rng.randint(1, 3)))
        if inputs / 2 <= circuit.input_count <= inputs:
            nodes = rng.choices(np.flatnonzero(circuit.ops != CELL).tolist(), k=4)
            return replace(circuit, net_names=list("klmn"), net_literals=2 * np.array(nodes, np.int32))


def any_circuit(rng, inputs):
    seed = rng.getrandbits(32)
    if inputs >= 2 and rng.random() < 0.5:
        return number_circuit(seed, inputs)
    if inputs >= 2 and rng.random() < 0.5:
        return cell_circuit(seed, inputs)
    return random_circuit(seed, inputs, rng.choice([5, 20, 60, 150]), rng.randint(1, 12))


def compile_trial(seed, with_abc=True):
    """Compile a random circuit with random options. Gives the options and the verdict; None if the limits conflict."""
    rng = random.Random(seed)
    circuit = any_circuit(rng, rng.choice([rng.randint(0, 10), rng.randint(4, 24), rng.randint(20, 48)]))
    options = {
        "level": rng.choice([0, 1, 2, 2, 2, 3]),
        "objective": rng.choice(["neurons", *OBJECTIVES]),
        "precision": rng.choice(["float32", "float32", "float64", "float16", "bfloat16", "exact", 5]),
        "max_fan_in": rng.choice([None] * 6 + [2, 3, 8]),
        "layered": rng.random() < 0.15,
        "seed": rng.getrandbits(8),
        "keep": rng.sample(list(circuit.net_names), min(len(circuit.net_names), rng.choice([0, 0, 0, 3]))),
        "ports": rng.choice(["bits", "bits", "integers"]),
    }
    if options["ports"] == "bits" and rng.random() < 0.05:
        options["harden"] = True
    if not with_abc:
        options["passes"] = re.sub(r"rewrite(\(.*?\))?,", "", LEVELS[options.pop("level")])
    try:
        network = reluc.compile(circuit, prove=False, **options)
    except LimitError:
        return options, None
    return options, prove(circuit, network, EFFORT)


def _nudged(array, rng, among=None):
    array = array.copy()
    if len(array):
        at = rng.randrange(len(array)) if among is None else rng.choice(among)
        array[at] = int(array[at]) + rng.choice([-1, 1, -1, 1, 2, -2 * int(array[at]) or 1])
    return array


def changed_gate(circuit, rng):
    circuit = expand_cells(circuit)
    ops, operands, first = circuit.ops.copy(), circuit.operands.copy(), 1 + circuit.input_count
    if circuit.nodes == first:
        return replace(circuit, outputs=circuit.outputs ^ 1)
    node = rng.randrange(first, circuit.nodes)
    at = rng.randrange(circuit.starts[node], circuit.starts[node + 1])
    change = rng.randrange(3)
    if change == 0:
        ops[node] = XOR if ops[node] == AND else AND
    else:
        operands[at] = operands[at] ^ 1 if change == 1 else rng.randrange(2 * node)
    return replace(circuit, ops=ops, operands=operands)


def changed_cell(circuit, rng):
    """One operand of a cell becomes another bit. The cells stay whole."""
    nodes = [node for node, cell in circuit.cells.items() if sum(cell.word_widths) and cell.kind is not CellKind.UNPACK]
    if not nodes:
        return circuit
    node, operands = rng.choice(nodes), circuit.operands.copy()
    one, other = (rng.randrange(circuit.starts[node], circuit.starts[node + 1]) for _ in range(2))
    operands[one] = operands[other] ^ rng.getrandbits(1) if one != other else operands[one] ^ 1
    return replace(circuit, operands=operands)


def mutants(circuit, rng, **options):
    """Endless (kind, source, network): the circuit and its network, with one change."""
    steps = []
    network = reluc.compile(circuit, prove=False, observe=steps.append, **options)
    rows, certificate = network.rows, network.certificate
    draft, settings = next((step.design, step.settings) for step in reversed(steps) if isinstance(step.design, Draft))

    def certified(**changes):
        return replace(network, certificate=replace(certificate, **changes))

    def both_circuits():
        """The link between the circuits holds, so only the replay can tell."""
        changed = (changed_cell if certificate.circuit.cells else changed_gate)(certificate.circuit, rng)
        source = replace(without_port_cells(changed), interface=in_bits(network.interface), dont_cares=None)
        return source, certified(circuit=changed)

    def pairing_of_cells():
        cells = certificate.circuit.cells
        origins = rng.sample([cell.origin for cell in cells.values()], len(cells))
        cells = {node: replace(cells[node], origin=origin) for node, origin in zip(cells, origins, strict=True)}
        return changed_cell(circuit, rng), certified(circuit=replace(certificate.circuit, cells=cells))

    def record_and_network():
        """The network is true to a false log, so only the replay can tell."""
        records = draft.current[draft.current >= 0].tolist()
        if not records:
            return circuit, network
        at = rng.choice(records)
        weights = range(at + log_format.HEADER + 1, at + log_format.HEADER + 2 * draft.log[at + log_format.TERMS], 2)
        log = _nudged(draft.log, rng, [at + log_format.BIAS, at + log_format.LOW, at + log_format.HIGH, *weights])
        return circuit, flatten(replace(draft, log=log), settings)

    def weight():
        weights = _nudged(rows.weights, rng)
        return replace(rows, weights=np.where(weights == 0, 3, weights))

    kinds = {
        "weight": lambda: (circuit, replace(network, rows=weight())),
        "bias": lambda: (circuit, replace(network, rows=replace(rows, biases=_nudged(rows.biases, rng)))),
        "weight, no certificate": lambda: (circuit, replace(network, rows=weight(), certificate=None)),
        "range": lambda: (circuit, replace(network, upper=abs(_nudged(network.upper, rng)))),
        "log": lambda: (circuit, certified(log=_nudged(certificate.log, rng))),
        "origin and weight": lambda: (
            circuit,
            replace(certified(origins=_nudged(certificate.origins, rng)), rows=weight()),
        ),
        "offset and bias": lambda: (
            circuit,
            replace(
                certified(offsets=_nudged(certificate.offsets, rng)),
                rows=replace(rows, biases=_nudged(rows.biases, rng)),
            ),
        ),
        "source gate": lambda: (changed_gate(circuit, rng), network),
        "source cell": lambda: (changed_cell(circuit, rng), network),
        "source cell and pairing": pairing_of_cells,
        "source and certificate": both_circuits,
        "record and network": record_and_network,
    }
    while True:
        for kind, make in kinds.items():
            yield kind, *make()


def numbers_of(bits, columns, places):
    """[vectors, columns] from [vectors, bits], where each column has the bits at its `places`."""
    if not columns:
        return bits
    weights = [
        [1 << at for at in range(column.width - 1)] + [column.low or 1 << column.width - 1] for column in columns
    ]
    return np.column_stack([bits[:, list(at)].astype(object) @ row for at, row in zip(places, weights, strict=True)])


def is_right(circuit, network, vectors):
    """By plain evaluation: whether the outputs and the stated ranges are right on these vectors of the source."""
    ports = network.interface
    inputs, outputs = bit_positions(circuit.interface, ports) if ports.has_integer_ports else ((), ())
    values = reference_values(network, numbers_of(vectors, ports.input_columns, inputs))[:, network.input_count :]
    neurons, found = values[:, : network.neurons], values[:, network.neurons :]
    expected = evaluate(circuit, vectors)
    free = np.zeros_like(expected)
    if circuit.dont_cares is not None:
        free = evaluate(replace(circuit, outputs=circuit.dont_cares), vectors)
    expected, free = (numbers_of(bits.astype(object), ports.output_columns, outputs) for bits in (expected, free))
    low, high = np.array(ports.output_ranges, object).reshape(-1, 2).T
    are_right = ((found ^ expected) & ~free == 0) & (low <= found) & (found <= high)
    return bool(are_right.all() and (neurons <= network.upper).all())


def mutation_trials(seed, count):
    """(kind, whether the mutant is right on all inputs, the verdict) for some mutants of one small random circuit."""
    rng = random.Random(seed)
    circuit = any_circuit(rng, rng.randint(2, 8))
    options = {
        "level": rng.choice([0, 1, 2, 2]),
        "max_fan_in": rng.choice([None, None, None, 3]),
        "ports": rng.choice(["bits", "bits", "integers"]),
    }
    for _, (kind, source, network) in zip(range(count), mutants(circuit, rng, **options), strict=False):
        verdict = prove(source, network, EFFORT)
        assert not verdict.counterexample or not is_right(source, network, verdict.counterexample.bits[None])
        yield kind, is_right(source, network, all_vectors(source.input_count)), verdict


def node_values(circuit):
    """Each node of a certificate's circuit on every input, in Python's integers and with no code of the compiler."""
    ranges = [range(low, high + 1) for low, high in circuit.interface.input_ranges]
    inputs = np.array(list(product(*ranges)), object)
    values, results = [np.zeros(len(inputs), object), *inputs.T], []
    for node in range(len(values), circuit.nodes):
        literals = circuit.operands[circuit.starts[node] : circuit.starts[node + 1]].tolist()
        reads, op = [values[literal >> 1] ^ (literal & 1) for literal in literals], circuit.ops[node]
        if op == CELL:
            cell = circuit.cells[node]
            words = [sum((bit << at for at, bit in enumerate(word)), values[0]) for word in cell.words(reads)]
            number = _cell_value(cell, *words) + values[0]
            results = [number >> at & 1 for at in reversed(range(cell.width))]
            values.append(number if cell.kind is CellKind.PACK else values[0])
        elif op == BIT:
            values.append(results.pop())
        else:
            total = sum(reads)
            values.append(total // len(reads) if op == AND else total & 1 if op == XOR else np.where(*reads))
    return values


def _cell_value(cell, *words):
    match cell.kind, words:
        case CellKind.PRODUCT, (a, b):
            return a * b
        case CellKind.DIVIDE, (a, b):
            width, divisor = cell.word_widths[0], np.maximum(b, 1)
            return np.where(b, a // divisor + (a % divisor << width), (a + 1 << width) - 1)
        case CellKind.LESS | CellKind.EQUAL, (a, b):
            return (a < b if cell.kind is CellKind.LESS else a == b).astype(int)
        case CellKind.SELECT, (index, if_zero, if_one):
            return np.where(index, if_one, if_zero)
        case CellKind.TABLE, (index,):
            return sum(bits[index.astype(int)].astype(object) << at for at, bits in enumerate(cell.table))
        case CellKind.PACK, (low, sign):
            return low - (sign << cell.word_widths[0])
    return sum(words)


def is_true(circuit, log):
    """Whether every record of a log holds on every input."""
    values = node_values(circuit)
    for target, rule, relu, low, high, bias, terms, *_ in replace(Draft.of(circuit), log=log).records():
        value = sum((values[read] * weight for read, weight in terms), values[0] + bias)
        value = np.maximum(value, 0) if relu else value
        if target == len(values):
            values.append(value)
        if rule != log_format.FORGET and ((value != values[target]).any() or value.min() < low or value.max() > high):
            return False
    return True


def damaged_word_logs(seed, count):
    """For changes to one record on words or to one cell: whether the replay admits the log, and if so whether it is
    true. The log ends soon after the change, since later records would mostly give it away."""
    rng = random.Random(seed)
    circuit, settings = number_circuit(seed, rng.randint(4, 9)), Settings(precision=rng.choice([24, 24, 8]))
    draft = Arithmetic().run(circuit, replace(settings, ports=rng.choice(["bits", "integers"])))
    records = list(draft.records()) if isinstance(draft, Draft) else []
    ends = np.cumsum([0, *(log_format.HEADER + 2 * len(r.terms) + len(r.leaves) + len(r.witnesses) for r in records)])
    for _ in range(count if records else 0):
        at = rng.randrange(len(records))
        log, changed = draft.log[: ends[min(at + rng.choice([1, 1, 2, 5, 30]), len(records))]].copy(), draft.circuit
        if rng.random() < 0.2:
            changed = changed_cell(changed, rng)
        for place in rng.sample(range(ends[at], ends[at + 1]), rng.choice([1, 1, 2]) * (changed is draft.circuit)):
            old = int(log[place])
            log[place] = rng.choice([old + 1, old - 1, old + 1, old - 1, -old, 2 * old, rng.randrange(draft.variables)])
        try:
            replay(changed, log)
        except CertificateError:
            yield False, None
        else:
            yield True, is_true(changed, log)


def source_with_needle(circuit, vector, output):
    """The circuit with one output inverted on one input."""
    builder = NodeBuilder()
    inputs = [builder.input(label) for label in circuit.interface.inputs]
    image = copy_nodes(builder, circuit, inputs).tolist()
    needle = builder.and_(*(literal ^ 1 ^ bit for literal, bit in zip(inputs, vector, strict=True)))
    for at, (label, literal) in enumerate(zip(circuit.interface.outputs, circuit.outputs.tolist(), strict=True)):
        builder.output(label, builder.xor(image[literal >> 1] ^ (literal & 1), needle if at == output else 0))
    return replace(builder.finish(), interface=circuit.interface)


def network_with_needle(network: Network, vector, output):
    """The network with one more neuron, which inverts one output on one input."""
    rows, neurons, certificate = network.rows, network.neurons, network.certificate
    step = 1 - 2 * reference_values(network, [vector])[0, network.input_count + neurons + output]

    def row(terms, bias):
        arrays = np.array([0, len(terms)]), np.array(list(terms), np.int32), np.array(list(terms.values()), np.int64)
        return Rows(*arrays, np.array([bias], np.int64))

    needle = row({at: 2 * bit - 1 for at, bit in enumerate(vector)}, 1 - sum(vector))
    readout = row(rows.terms(neurons + output) | {len(vector) + neurons: step}, rows.biases[neurons + output])
    parts = np.split(np.arange(len(rows)), [neurons, neurons + output, neurons + output + 1])
    rows = Rows.stacked([rows.picked(parts[0]), needle, rows.picked(parts[1]), readout, rows.picked(parts[3])])
    if certificate:
        origins, offsets = np.append(certificate.origins, -1), np.append(certificate.offsets, 0)
        certificate = replace(certificate, origins=origins, offsets=offsets)
    return in_layers(network.interface, rows, np.append(network.upper, 1), certificate=certificate)


def needle_trials(seed, circuit=None):
    """As `mutation_trials`, for faults that show on a single one of 2^32 or more inputs."""
    rng = random.Random(seed)
    circuit = replace(circuit or any_circuit(rng, rng.randint(32, 64)), dont_cares=None)
    network = reluc.compile(circuit, rng.choice([0, 2]), prove=False)
    vector, output = [rng.getrandbits(1) for _ in range(circuit.input_count)], rng.randrange(len(circuit.outputs))
    for kind, *pair in (
        ("single input, source", source_with_needle(circuit, vector, output), network),
        ("single input, network", circuit, network_with_needle(network, vector, output)),
    ):
        verdict = prove(*pair, EFFORT)
        assert not verdict.counterexample or verdict.counterexample.vector == "".join(map(str, vector))
        yield kind, False, verdict


def dense_network(layers):
    """The network of these (weights, biases), at their exact values."""
    inputs, first, forms = layers[0][0].shape[1], 0, []
    for weights, biases in layers:
        for row, bias in zip(weights.tolist(), biases.tolist(), strict=True):
            terms = {first + at: Fraction(weight) for at, weight in enumerate(row) if weight}
            forms.append(Affine(terms, Fraction(bias), 0, 0))
        first += weights.shape[1]
    labels = (tuple(f"{name}[{at}]" for at in range(count)) for name, count in (("x", inputs), ("y", len(biases))))
    ends = np.cumsum([0, *(len(biases) for _, biases in layers[:-1])])
    meaning = Meaning(real_data=True, scores=True, signs_known=False)
    return Network(Interface("dense", *labels), Rows.of(forms), ends, None, meaning=meaning)


def table_circuit(table):
    """The circuit with these [2^inputs, outputs] bits."""
    builder = NodeBuilder()
    builder.output_bus("y", builder.table(builder.input_bus("x", len(table).bit_length() - 1), table.T))
    return builder.finish()
