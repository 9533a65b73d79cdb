"""Reading Verilog from a string, simulating it with Icarus, and random expressions to compare the two.

`python tests/verilog_tools.py 200` compares 200 modules of 100 expressions each, through both routes.
"""

import random
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from reluc.grammar.options import ReadOptions
from reluc.grammar.source import Source
from reluc.grammar.verilog import read_verilog
from reluc.ir.simulate import evaluate

X = 2
needs_pyosys = pytest.mark.skipif(find_spec("pyosys") is None, reason="pyosys is not installed")
both_routes = pytest.mark.parametrize("suffix", [".v", ".sv"])


def read_text(text, suffix=".v", **options):
    return read_verilog([Source("design" + suffix, text.encode())], ReadOptions(**options))


def three_valued(circuit, vectors):
    """The outputs, with X where they are don't-cares."""
    values = evaluate(circuit, vectors)
    if circuit.dont_cares is None:
        return values
    return np.where(evaluate(replace(circuit, outputs=circuit.dont_cares), vectors), X, values)


def run_steps(circuit, vectors):
    """The outputs of a sequential circuit for each vector in turn, from its reset state or else 0."""
    state, rows = [reset or 0 for reset in circuit.interface.resets], []
    for vector in vectors.tolist():
        row = evaluate(circuit, np.array([vector + state], np.uint8))[0].tolist()
        rows.append(row[: -len(state)])
        state = row[-len(state) :]
    return rows


def icarus(text, circuit, vectors, clock=None):
    """The outputs for each vector, with X for x. With a clock, it ticks after each vector."""
    interface = circuit.interface
    inputs, outputs = (len(labels) - len(interface.resets) for labels in (interface.inputs, interface.outputs))
    connections = [f".{clock}(tick)"] if clock else []
    for wire, labels, buses in (
        ("x", interface.inputs[:inputs], interface.declared_input_buses),
        ("y", interface.outputs[:outputs], interface.declared_output_buses),
    ):
        in_buses = {position for positions in buses.values() for position in positions}
        ports = {label: (at,) for at, label in enumerate(labels) if at not in in_buses} | dict(buses)
        connections += [f".\\{name} ({wire}[{at[-1]}:{at[0]}])" for name, at in ports.items()]
    steps = [
        f'x = {inputs + 1}\'b0{"".join(map(str, row[::-1]))}; #1 $display("%b", y); tick = 1; #1 tick = 0;'
        for row in vectors
    ]
    bench = f"""
        module bench; reg [{inputs}:0] x; wire [{outputs - 1}:0] y; reg tick = 0;
        \\{interface.name} tested({", ".join(connections)});
        initial begin {" ".join(steps)} end endmodule"""
    with TemporaryDirectory() as folder:
        Path(folder, "bench.v").write_text(text + bench)
        command = ["iverilog", "-g2012", "-gstrict-expr-width", "-s", "bench", "-o", "bench", "bench.v"]
        subprocess.run(command, cwd=folder, check=True)
        printed = subprocess.run(["vvp", "-n", "bench"], cwd=folder, check=True, capture_output=True, text=True).stdout
    return np.array([["01xz".index(bit) for bit in row[::-1]] for row in printed.split()]).clip(max=X)


def wrong_outputs(text, circuit, vectors):
    """The outputs that Icarus specifies, and that are different or don't-cares in the circuit."""
    expected = icarus(text, circuit, vectors)
    wrong = ((expected != X) & (three_valued(circuit, vectors) != expected)).any(axis=0)
    return [name for name, positions in circuit.interface.output_ports.items() if wrong[list(positions)].any()]


def mixed_vectors(inputs, count, seed=0):
    generator = np.random.default_rng(seed)
    density = generator.choice([0.1, 0.5, 0.5, 0.9], (count, 1))
    return (generator.random((count, inputs)) < density).astype(np.uint8)


_BINARY = "+ + - - * / % & | ^ ~^ ^~ && || == != < <= > >= << >> <<< >>>".split()  # noqa: SIM905
_UNARY = "+ - - ~ ~ ! & | ^ ~& ~| ~^ ^~".split()  # noqa: SIM905


class RandomModule:
    """Inputs and parameters of mixed widths, signs and ranges, and one random expression for each output."""

    def __init__(self, seed, expressions):
        self.rng = rng = random.Random(seed)
        self.ranges = {}
        ports = [f"input {self._declare(f'i{n}')}" for n in range(8)]
        body = [f"localparam {self._declare('p0')} = {self._number()};"]
        self.outputs = {f"y{n}": self._expression(rng.randint(1, 4)) for n in range(expressions)}
        ports += [f"output [{rng.choice([0, 2, 4, 7, 12, 17, 35])}:0] {name}" for name in self.outputs]
        body += [f"assign {name} = {value};" for name, value in self.outputs.items()]
        self.text = "module random(" + ",\n".join(ports) + ");\n" + "\n".join(body) + "\nendmodule\n"

    def _declare(self, name):
        rng = self.rng
        lowest = rng.choice([0, 0, 0, 1, 3, -2])
        self.ranges[name] = bounds = sorted([lowest, lowest + rng.choice([0, 1, 2, 3, 4, 7, 10])])
        if rng.random() < 0.7:
            bounds.reverse()
        return f"{rng.choice(['', 'signed'])} [{bounds[0]}:{bounds[1]}] {name}"

    def _number(self, sized=False):
        rng = self.rng
        width, sign = rng.choice([1, 2, 3, 4, 8]), rng.choice(["", "s"])
        value = rng.getrandbits(width)
        forms = [f"{width}'{sign}d{value}", f"{width}'{sign}b{value:b}", f"{width}'{sign}h{value:X}"]
        return rng.choice(forms if sized else [*forms, str(value), f"'d{value}"])

    def _select(self, depth):
        rng = self.rng
        name = rng.choice([name for name in self.ranges if name != "p0"])
        left, right = self.ranges[name]
        low, high = sorted(rng.randint(min(left, right), max(left, right)) for _ in range(2))
        index = self._expression(min(depth, 1), sized=True)
        if "i" not in index or depth == 0:  # a constant must stay inside the range
            forms = [f"{low}", f"{low} +: {high - low + 1}", f"{high} -: {high - low + 1}"]
            return f"{name}[{rng.choice([*forms, f'{high}:{low}' if left > right else f'{low}:{high}'])}]"
        index = f"{rng.choice(list(self.ranges)[:8])} + ({index})" if rng.random() < 0.3 else f"i{rng.randrange(8)}"
        return f"{name}[{index}{rng.choice(['', '', ' +: 2', ' -: 3'])}]"

    def _expression(self, depth, sized=False):
        rng, kind = self.rng, self.rng.random()

        def operand(sized=sized):
            return self._expression(rng.randrange(depth), sized)

        if depth == 0:
            if kind < 0.02:
                return rng.choice(["1'bx", "3'b1x0", "4'sbx1"])
            return (
                rng.choice(list(self.ranges)) if kind < 0.7 else self._select(0) if kind < 0.8 else self._number(sized)
            )
        if kind < 0.45:
            text = operand()
            for _ in range(rng.choice([1, 1, 2, 3])):  # without parentheses, to test precedence
                text += f" {rng.choice(_BINARY)} {operand()}"
            return f"({text})"
        if kind < 0.58:
            return f"({rng.choice(_UNARY)}{operand()})"
        if kind < 0.68:
            return f"({operand()} ? {operand()} : {operand()})"
        if kind < 0.76:
            return f"{rng.choice(['$signed', '$unsigned'])}({operand()})"
        if kind < 0.84:
            parts = "{" + ", ".join(operand(sized=True) for _ in range(rng.randint(1, 3))) + "}"
            return rng.choice([parts, f"{{{rng.randint(1, 3)}{parts}}}"])
        if kind < 0.88:
            exponent = rng.choice(["2'd2", "3'd3", self._select(0)])
            # Icarus 11 makes 0 of an unsigned 1 to a negative power, so those powers get a signed context.
            signed = f"{{$signed({operand(sized=True)}) ** $signed({exponent})}}"
            return rng.choice([signed, f"({operand()} ** {exponent})"])
        if kind < 0.9:
            return f"(i{rng.randrange(8)} {rng.choice(['===', '!=='])} i{rng.randrange(8)})"
        return self._select(depth)

    def disagreements(self, suffix):
        circuit = read_text(self.text, suffix)
        wrong = wrong_outputs(self.text, circuit, mixed_vectors(circuit.input_count, 64))
        return [f"{name} = {self.outputs[name]}" for name in wrong]


if __name__ == "__main__":
    failures = 0
    for seed in range(int(sys.argv[1])):
        module = RandomModule(seed, 100)
        for suffix in (".v", ".sv"):
            for disagreement in module.disagreements(suffix):
                failures += 1
                print(f"seed {seed}, as {suffix}: {disagreement}", flush=True)
    print(f"{100 * int(sys.argv[1]):,} expressions, each through both routes: {failures} disagreements")
    sys.exit(failures > 0)
