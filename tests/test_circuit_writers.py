"""Bench, Verilog and AIGER as we write them, read back by our readers, ABC and Icarus."""

import subprocess

import numpy as np
import pytest
from helpers import all_vectors, circuits, needs_program, random_circuit
from hypothesis import given

from reluc.backends.circuits import CIRCUIT_FORMATS, circuit_file
from reluc.grammar.formats import read
from reluc.ir.circuit_builder import CircuitBuilder
from reluc.ir.simulate import evaluate
from reluc.tools.families.recipes import family


def awkward_names():
    builder = CircuitBuilder("end module;")
    labels = [
        "wire",
        "a b",
        "a_b",
        "n5",
        "n_9",
        "x)\nOUTPUT(y",
        "",
        "é",
        "9",
        "gnd",
        "v[1]",
        "v[0]",
        "`define",
        "INPUT",
    ]
    bits = [builder.input(label) for label in labels[:8]]
    gates = [builder.mux(*bits[:3]), builder.xor(*bits[3:]), builder.or_(*bits[::2]), 0, 1, bits[0], bits[0] ^ 1]
    for label, literal in zip([*labels[8:], "wire", "wire"], [*gates, gates[0]], strict=True):
        builder.output(label, literal)
    return builder.finish()


SAMPLES = [awkward_names(), family("multiplier", 4), family("mod-3", 9), *map(random_circuit, range(3))]


def written(circuit, folder, format):
    path = folder / f"circuit.{format}"
    path.write_bytes(circuit_file(circuit, format))
    return path


def table(circuit):
    return evaluate(circuit, all_vectors(circuit.input_count))


@pytest.mark.parametrize("format", CIRCUIT_FORMATS)
def test_our_readers_get_the_same_function(format, tmp_path):
    @given(circuits())
    def check(circuit):
        assert np.array_equal(table(read(written(circuit, tmp_path, format))), table(circuit))

    check()
    assert np.array_equal(table(read(written(SAMPLES[0], tmp_path, format))), table(SAMPLES[0]))


@pytest.mark.parametrize("format", CIRCUIT_FORMATS)
def test_plain_names_and_buses_survive(format, tmp_path):
    circuit = family("adder", 3)
    interface = read(written(circuit, tmp_path, format)).interface
    assert interface.input_ports == circuit.interface.input_ports
    assert interface.outputs == circuit.interface.outputs


@needs_program("berkeley-abc")
@pytest.mark.parametrize("format", ["bench", "aig"])
def test_abc_gets_the_same_function(format, tmp_path):
    for index, circuit in enumerate(SAMPLES):
        script = f"read {written(circuit, tmp_path, format).name}; strash; write_aiger {index}.aig"
        subprocess.run(["berkeley-abc", "-q", script], cwd=tmp_path, check=True)
        assert np.array_equal(table(read(tmp_path / f"{index}.aig")), table(circuit))


@needs_program("iverilog")
@pytest.mark.parametrize("circuit", SAMPLES)
def test_icarus_gets_the_same_function(circuit, tmp_path):
    text = written(circuit, tmp_path, "v").read_text()
    connections, used = [], {"input": 0, "output": 0}
    for direction, span, *_ in (line.split() for line in text.splitlines() if line.startswith(("  input", "  output"))):
        high, low = map(int, span[1:-1].split(":")) if span.startswith("[") else (0, 0)
        connections.append(f"{direction[0]}[{used[direction]} +: {high - low + 1}]")
        used[direction] += high - low + 1
    (tmp_path / "test.v").write_text(
        f"module test; reg [{used['input']}:0] i; wire [{used['output'] - 1}:0] o;\n"
        f"{text.partition('(')[0].removeprefix('module')} unit({', '.join(connections)});\n"
        f'initial for (i = 0; i < {2 ** used["input"]}; i = i + 1) #1 $display("%b", o); endmodule\n'
    )
    subprocess.run(["iverilog", "-g2012", "-o", "test", "test.v", "circuit.v"], cwd=tmp_path, check=True)
    lines = subprocess.run(["vvp", "test"], cwd=tmp_path, capture_output=True, text=True).stdout.split()
    assert [[int(bit) for bit in reversed(line)] for line in lines] == table(circuit).tolist()
