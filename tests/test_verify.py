"""`reluc verify`: the three verdicts, each method by itself, and slices of the mutation and random trials."""

import json
import os
import random
import subprocess
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import trials
from click.testing import CliRunner
from helpers import CIRCUITS, ROOT, all_vectors, needs_program, needs_shared, random_circuit

import reluc
from reluc.backends.network_file.certificate import packed_certificate, unpacked_certificate
from reluc.cli import cli
from reluc.flow.assurance import assure, check_pass
from reluc.ir import cells, logic
from reluc.ir.circuit import CellKind
from reluc.ir.circuit_builder import CircuitBuilder
from reluc.ir.draft import BIAS, WINDOW
from reluc.ir.network import Certificate, Meaning
from reluc.ir.network_builder import NetworkBuilder
from reluc.ir.node_builder import NodeBuilder
from reluc.ir.settings import Settings
from reluc.ir.simulate import evaluate
from reluc.proof.budget import Budget, Refuted
from reluc.proof.direct import methods
from reluc.proof.kernel import miter
from reluc.proof.kernel.solver import Solver
from reluc.proof.link import Link
from reluc.proof.prover import prove
from reluc.proof.replay import replay
from reluc.proof.search import questions, sweeping
from reluc.proof.testing import check

HALF_ADDER = "INPUT(a)\nINPUT(b)\nOUTPUT(s)\nOUTPUT(c)\ns = XOR(a, b)\nc = AND(a, b)\n"


def run(*arguments):
    return CliRunner().invoke(cli, ["verify", *map(str, arguments)])


@pytest.fixture
def half_adder(tmp_path):
    source, network = tmp_path / "half.bench", tmp_path / "half.json"
    source.write_text(HALF_ADDER)
    reluc.compile(source).save(network)
    return source, network


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def multiplier(width, swapped=False):
    builder = CircuitBuilder()
    a, b = builder.input_bus("a", width), builder.input_bus("b", width)
    builder.output_bus("p", logic.multiply(builder, *((b, a) if swapped else (a, b)), 2 * width))
    return builder.finish()


def test_a_compiled_file_is_proved(half_adder):
    result = run(*half_adder, "--json")
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["verdict"], answer["methods"][0]) == (0, "proved", "the certificate")
    assert answer["precision"] <= reluc.load(half_adder[1]).stats.precision
    assert run(*half_adder).stdout.startswith("proved by the certificate")


def test_a_counterexample_is_in_the_sources_port_names(half_adder):
    source, network = half_adder
    source.write_text(
        "INPUT(b)\nINPUT(a)\nOUTPUT(c)\nOUTPUT(s)\nn = NOT(a)\nt = AND(n, b)\ns = BUFF(t)\nc = AND(a, b)\n"
    )
    result = run(source, network)
    assert result.exit_code == 1
    assert result.stdout == 'not equivalent: output "s" of the network is 1 where the source gives 0, at b=0 a=1\n'
    assert "paired by name" in result.stderr
    assert json.loads(run(source, network, "--json").stdout)["vector"] == "01"


def test_a_source_written_another_way_is_proved(half_adder):
    source, network = half_adder
    source.write_text("INPUT(x)\nINPUT(y)\nOUTPUT(s)\nOUTPUT(c)\nn = NOR(x, y)\nc = AND(x, y)\ns = NOR(n, c)\n")
    verdict = reluc.verify(source, network)
    assert verdict and verdict.remarks == ("the inputs have different names, and were paired by position",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("INPUT(a)\nOUTPUT(a)\n", "the source has 1 inputs and 1 outputs, and the network 2 and 2"),
        (
            HALF_ADDER.replace("INPUT(a)\nINPUT(b)", "INPUT(b)\nINPUT(z)\na = BUFF(z)"),
            "neither by name nor by position",
        ),
    ],
)
def test_ports_that_cannot_be_paired_are_bad_input(half_adder, text, cause):
    half_adder[0].write_text(text)
    result = run(*half_adder)
    assert result.exit_code == 2 and cause in result.stderr


def test_files_edited_by_hand(half_adder):
    source, network = half_adder
    edit(network, lambda document: document["certificate"]["log"].update(data="AAAA"))
    assert reluc.verify(source, network).methods == ("exhaustive evaluation",)
    edit(network, lambda document: document.update(precision=0))
    result = run(source, network)
    assert result.exit_code == 3 and "the file states a precision of 0 bits" in result.stderr
    edit(network, lambda document: document["graph"]["node"][-1].update(bias=["1/2", 0]))
    assert 'output "s" of the network is ' in reluc.verify(source, network).counterexample.fault


def test_a_false_range_is_a_counterexample():
    circuit = multiplier(3)
    network = reluc.compile(circuit, 0)
    found = prove(circuit, replace(network, upper=0 * network.upper)).counterexample
    assert found.output is None and "exceeds its stated range" in found.fault


def test_ports_that_hold_other_numbers_are_not_equivalent():
    def negation(signed):
        builder = CircuitBuilder()
        builder.output_bus("y", [bit ^ 1 for bit in builder.input_bus("a", 3, signed=signed)])
        return builder.finish()

    network = reluc.compile(negation(True))

    def edited(**changes):
        return prove(negation(True), replace(network, interface=replace(network.interface, **changes)))

    assert edited()
    assert 'input "a" of the network has other bits' in str(edited(declared_input_buses={"a": (2, 1, 0)}))
    assert 'output "z" of the network has other bits' in str(edited(declared_output_buses={"z": (1, 0, 2)}))
    assert edited(declared_output_buses={"y": (0, 1)}).error().status == 1
    assert edited(inputs=("a[1]", "a[0]", "a[2]")).status == "counterexample"
    assert '"a" is signed in the source only' in str(edited(signed_ports=frozenset()))
    assert '"a" is signed in the network only' in str(prove(negation(False), network))
    unstated = replace(reluc.compile(negation(False)), meaning=Meaning(signs_known=False))
    assert prove(negation(True), unstated) and "states no signs" in prove(negation(True), unstated).remarks[0]


def test_a_record_that_fails_in_a_compile_is_a_fault_of_the_compiler():
    circuit = multiplier(3)
    network = reluc.compile(circuit, 0)
    log = network.certificate.log.copy()
    log[BIAS] += 1
    damaged = replace(network, certificate=replace(network.certificate, log=log))
    with pytest.warns(UserWarning, match="reluc is at fault.*record at 0 fails"):
        assert "the certificate does not replay" in assure(circuit, damaged, None, False, 0)
    with pytest.raises(reluc.RelucError, match='pass "map" is at fault: the record at 0') as raised:
        check_pass("map", circuit, damaged, Settings())
    assert raised.value.status == 3


@pytest.mark.parametrize("hard", [False, True])
def test_the_solver_leaves_interrupts_to_python(hard):
    copy = miter.Miter(multiplier(12), multiplier(12, swapped=True), np.array([12]))
    sweep = miter.Sweep(copy)
    sweep.gates[: len(copy.gates)], sweep.counts[miter.NODES] = copy.gates, len(copy.gates)
    solver = Solver(sweep, hard, Budget())
    solver.add_gates(np.arange(1 + sweep.inputs, len(copy.gates)))
    with subprocess.Popen(["sh", "-c", f"sleep 0.2; kill -INT {os.getpid()}"]), pytest.raises(KeyboardInterrupt):
        solver.merge(int(copy.faults[0]) >> 1, int(copy.faults[0]) & 1, 2**60)


@pytest.mark.parametrize("ports", ["bits", "integers"])
def test_a_file_with_words_is_proved_without_expanding_them(ports, tmp_path, monkeypatch):
    def modular_product(modulus):
        builder = NodeBuilder()
        product = builder.cell(CellKind.PRODUCT, [builder.input_bus("a", 12), builder.input_bus("b", 12)], 24)
        both = builder.cell(CellKind.DIVIDE, [product, [modulus >> place & 1 for place in range(24)]], 48)
        builder.output_bus("y", both[24:36])
        return builder.finish()

    reluc.compile(modular_product(3329), ports=ports).save(tmp_path / "product.json")
    found = reluc.verify(modular_product(3331), tmp_path / "product.json").counterexample.inputs
    assert found["a"] * found["b"] >= 3329
    monkeypatch.setattr(cells, "cell_gates", None)
    assert reluc.verify(modular_product(3329), tmp_path / "product.json").methods[1] == "structural hashing"


def test_tables_in_a_certificate_are_stored_and_paired_by_their_entries():
    def lookups(*tables):
        builder = NodeBuilder()
        bits = builder.input_bus("x", 3)
        for table in tables:
            bits = builder.table(bits, table)
        builder.output_bus("y", bits)
        return builder.finish()

    first, second = all_vectors(3)[[3, 1, 4, 0, 5, 7, 2, 6]].T, all_vectors(3)[::-1].T
    circuit, none = lookups(first, second, first), np.zeros(0, np.int64)
    circuit = replace(
        circuit, cells={node: replace(cell, origin=node // 4 - 1) for node, cell in circuit.cells.items()}
    )
    packed = packed_certificate(Certificate(circuit, none, none, none))
    assert packed["tables"]["count"] == 2 * first.size
    stored = unpacked_certificate(packed, circuit.interface, 0).circuit
    replay(stored, none)
    same, other = (
        Link(lookups(first, table, first), stored, circuit.interface, np.arange(3), Budget())
        for table in (second, first)
    )
    assert same.run_round()[1] == "structural hashing"
    with pytest.raises(Refuted):
        other.run_round()


def test_cells_that_differ_only_where_they_cannot_go_are_expanded():
    def doubled(spelling):
        builder = NodeBuilder()
        a = builder.input_bus("a", 20)
        twice = builder.cell(CellKind.SUM, [a, a], 21)
        builder.output_bus("y", [twice[0] if spelling else 0, *twice[1:]])
        builder.output("z", builder.cell(CellKind.LESS, [twice, builder.input_bus("b", 21)], 1)[0])
        return builder.finish()

    circuit = doubled(True)
    circuit = replace(
        circuit, cells={node: replace(circuit.cells[node], origin=at) for at, node in enumerate(circuit.cells)}
    )
    proved, method = Link(doubled(False), circuit, circuit.interface, np.arange(22), Budget()).run_round()
    assert (len(proved), method) == (22, "SAT sweeping on expanded cells")


def test_a_window_may_not_pass_a_cell_without_an_equation():
    builder = NodeBuilder()
    builder.output("y", builder.cell(CellKind.LESS, [[builder.input("a")], [builder.input("b")]], 1)[0])
    with pytest.raises(reluc.RelucError, match="reaches the input v4"):
        replay(builder.finish(), np.array([4, WINDOW, 0, 0, 1, 0, 0, 2, 0, 1, 2]))


@pytest.mark.parametrize("options", [{"harden": True}, {"harden": True, "layered": True}, {"ports": "integers"}])
def test_networks_of_other_forms_are_proved_with_and_without_a_certificate(options):
    network = reluc.compile(multiplier(4), 1, **options)
    assert prove(multiplier(4), network).methods[0] == "the certificate"
    assert prove(multiplier(4), replace(network, certificate=None))
    assert check(multiplier(4), network) == "checked on all 256 inputs"


def test_undecided_names_the_open_outputs(tmp_path):
    network = reluc.compile(multiplier(24), 0)
    verdict = prove(multiplier(24, swapped=True), network, effort=2 * 10**7)
    assert verdict.status == "undecided" and "p[30]" in verdict.open_outputs and verdict.error().status == 3
    assert verdict == prove(multiplier(24, swapped=True), network, effort=2 * 10**7)
    assert "p[30]" in reluc.verify(multiplier(24, swapped=True), network, timeout=0.05).open_outputs


def test_different_resets_are_not_equivalent():
    def toggle(reset):
        builder = CircuitBuilder()
        state = builder.register("q", reset)
        builder.clock(state, state ^ 1)
        return builder.finish()

    assert reluc.verify(toggle(0), reluc.compile(toggle(0)))
    with pytest.raises(reluc.RelucError, match="reset value 1 in the source and 0 in the network"):
        reluc.verify(toggle(1), reluc.compile(toggle(0)))


@pytest.fixture(params=["tables", "evaluator", "SAT"])
def one_method(request, monkeypatch):
    """Leaves one of the methods that need no certificate, and no simulation to find faults before it."""
    monkeypatch.setattr(methods.DirectMethods, "simulate", lambda _: None)
    if request.param != "tables":
        monkeypatch.setattr(methods, "_SUPPORT_LIMITS", ())
    if request.param != "evaluator":
        monkeypatch.setattr(methods, "_MOST_INPUTS", -1)


def test_each_method_decides_every_small_mutant(one_method):
    for seed in range(5):
        for kind, is_right, verdict in trials.mutation_trials(seed, 10):
            assert verdict.status == ("proved" if is_right else "counterexample"), (seed, kind, verdict)


def test_dont_cares_allow_either_bit_and_nothing_else(one_method):
    builder = CircuitBuilder()
    a, b = builder.input("a"), builder.input("b")
    builder.output("y", a, dont_care=builder.and_(a, b))
    for weight, status in ((0, "proved"), (-1, "proved"), (1, "counterexample"), (-2, "counterexample")):
        network = NetworkBuilder()
        x, y = network.input("a"), network.input("b")
        network.output("y", x + weight * network.relu(x + y - 1))
        assert prove(builder.finish(), network.finish()).status == status


def test_rational_weights(one_method):
    builder = CircuitBuilder()
    builder.output("y", builder.xor(*builder.input_bus("x", 2)))
    for scale, status in ((Fraction(14, 3), "proved"), (Fraction(13, 3), "counterexample")):
        network = NetworkBuilder()
        both = sum(network.input_bus("x", 2))
        network.output("y", both - scale * network.relu((both - 1) * Fraction(3, 7)))
        assert prove(builder.finish(), network.finish()).status == status


def test_faults_on_a_single_input_are_found():
    for seed in range(4):
        for kind, _, verdict in trials.needle_trials(seed):
            assert verdict.status == "counterexample", (seed, kind)


def test_random_compiles_are_proved_from_their_certificates():
    for seed in range(20):
        options, verdict = trials.compile_trial(seed)
        assert verdict is None or (verdict and not verdict.remarks), (seed, options, verdict)


def test_a_wide_network_without_a_certificate_is_proved_by_sat():
    builder = CircuitBuilder()
    builder.output_bus("s", logic.add(builder, [builder.input_bus("a", 24), builder.input_bus("b", 24)], 25))
    circuit = builder.finish()
    for level in (0, 2):
        assert (
            "SAT sweeping on the network"
            in prove(circuit, replace(reluc.compile(circuit, level), certificate=None)).methods
        )


def test_a_table_network_with_huge_weights():
    table = np.random.default_rng(0).integers(0, 2, (1, 1 << 16))

    def lookup():
        builder = CircuitBuilder()
        builder.output_bus("y", builder.table(builder.input_bus("x", 16), table))
        return builder.finish()

    network = reluc.compile(lookup(), passes="table(columns=7)", prove=False)
    assert not network.rows.is_int64 and prove(lookup(), network).methods == ("exhaustive evaluation",)
    table[0, 54321] ^= 1
    assert prove(lookup(), network).counterexample.inputs == {"x": 54321}


@pytest.mark.parametrize("hard_from", [0, 2**60], ids=["CaDiCaL", "MiniSat"])
def test_sweeping_agrees_with_truth_tables(monkeypatch, hard_from):
    monkeypatch.setattr(questions, "_HARD", hard_from)
    monkeypatch.setattr(sweeping, "_RANDOM_BATCHES", 0)  # so that nearly every candidate is a false one
    rng = random.Random(0)
    for seed in range(60):
        circuit = random_circuit(seed, 10, 60, 3)
        other = trials.changed_gate(circuit, rng)
        sweeper = sweeping.Sweeper(circuit, other, np.arange(3), Budget(10**9))
        try:
            while sweeper.faults.any():
                sweeper.run_round()
            vectors, are_equal = all_vectors(10), True
        except Refuted as refuted:
            vectors, are_equal = refuted.vector[None], False
        assert (evaluate(circuit, vectors) == evaluate(other, vectors)).all() == are_equal


@needs_shared
@needs_program("berkeley-abc")
@pytest.mark.parametrize("name", ["iscas85/c6288.bench", "iscas85/c7552.bench", "epfl/sin.aig"])
def test_a_source_that_abc_has_rewritten_is_proved(name, tmp_path):
    subprocess.run(["berkeley-abc", "-q", f"read {CIRCUITS / name}; strash; dc2; write {tmp_path}/b.aig"], check=True)
    verdict = reluc.verify(tmp_path / "b.aig", reluc.compile(CIRCUITS / name, 0))
    assert verdict.methods == ("the certificate", "SAT sweeping")


def test_the_checker_imports_nothing_from_the_passes():
    for module in (ROOT / "compiler" / "proof").rglob("*.py"):
        assert not any(f"reluc.{name}" in module.read_text() for name in ("passes", "lowering", "constructions"))
