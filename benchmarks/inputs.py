"""Seeded inputs of any size: a netlist in each format, a mixed design, and data to fit."""

import random
from collections.abc import Callable, Iterator
from pathlib import Path

from reluc.ir import logic
from reluc.ir.circuit import Circuit
from reluc.ir.node_builder import NodeBuilder

INPUTS = 64
OUTPUTS = 32

Gates = list[tuple[int, int, int]]  # a net and the two that it reads; nets below INPUTS are the inputs


def random_gates(count: int) -> Gates:
    rng = random.Random(0)
    return [(net, rng.randrange(max(0, net - 500), net), rng.randrange(net)) for net in range(INPUTS, INPUTS + count)]


def outputs(gates: Gates) -> list[int]:
    return [net for net, _, _ in gates[-OUTPUTS:]]


def bench(gates: Gates, gate: Callable[[int], str] = lambda net: ("NAND", "XOR", "OR")[net % 3]) -> Iterator[str]:
    yield from (f"INPUT(n{net})" for net in range(INPUTS))
    yield from (f"OUTPUT(n{net})" for net in outputs(gates))
    yield from (f"n{net} = {gate(net)}(n{a}, n{b})" for net, a, b in gates)


def bench_lut(gates: Gates) -> Iterator[str]:
    return bench(gates, lambda net: f"LUT 0x{'76e'[net % 3]} ")


def blif(gates: Gates) -> Iterator[str]:
    yield ".model top"
    yield ".inputs " + " ".join(f"n{net}" for net in range(INPUTS))
    yield ".outputs " + " ".join(f"n{net}" for net in outputs(gates))
    yield from (f".names n{a} n{b} n{net}\n{('11 0', '10 1', '00 0')[net % 3]}" for net, a, b in gates)
    yield ".end"


def verilog(gates: Gates, statement: str = "assign n{0} = n{1} & ~n{2};") -> Iterator[str]:
    inputs, results = (", ".join(f"n{net}" for net in nets) for nets in (range(INPUTS), outputs(gates)))
    yield f"module top({inputs}, {results});\n  input {inputs};\n  output {results};"
    yield from (f"  wire n{net};" for net, _, _ in gates[:-OUTPUTS])
    yield from ("  " + statement.format(*gate) for gate in gates)
    yield "endmodule"


def verilog_primitives(gates: Gates) -> Iterator[str]:
    return verilog(gates, "nand g{0}(n{0}, n{1}, n{2});")


def verilog_cells(gates: Gates) -> Iterator[str]:
    yield "module NAND2(input A, B, output Y); assign Y = ~(A & B); endmodule"
    yield from verilog(gates, "NAND2 g{0}(.A(n{1}), .B(n{2}), .Y(n{0}));")


def verilog_words(gates: Gates, kind: str = "wire", statement: str = "assign") -> Iterator[str]:
    """A statement on bytes for every eight gates."""
    rng, count = random.Random(0), max(1, len(gates) // 8)
    yield "module top(input [7:0] w0, w1, output [7:0] y);"
    for word in range(2, count + 2):
        a, b = word - 1, rng.randrange(word)
        yield f"  {kind} [7:0] w{word}; {statement} w{word} = {{w{a}[3:0], w{b}[7:4]}} {rng.choice('&|^+')} w{b};"
    yield f"  assign y = w{count + 1};\nendmodule"


def verilog_processes(gates: Gates) -> Iterator[str]:
    return verilog_words(gates, "reg", "always @*")


def bristol(gates: Gates) -> Iterator[str]:
    yield f"{len(gates)} {INPUTS + len(gates)}\n1 {INPUTS}\n1 {OUTPUTS}\n"
    yield from (f"2 1 {a} {b} {net} {('AND', 'XOR')[net % 2]}" for net, a, b in gates)


def aiger_header(magic: str, gates: Gates) -> str:
    return f"{magic} {INPUTS + len(gates)} {INPUTS} 0 {OUTPUTS} {len(gates)}"


def ascii_aiger(gates: Gates) -> Iterator[str]:
    yield aiger_header("aag", gates)
    yield from (str(2 * net + 2) for net in [*range(INPUTS), *outputs(gates)])
    yield from (f"{2 * net + 2} {2 * a + 2} {2 * b + 3}" for net, a, b in gates)


def binary_aiger(gates: Gates) -> Iterator[str]:
    yield aiger_header("aig", gates)
    yield from (str(2 * net + 2) for net in outputs(gates))
    data = bytearray()
    for net, a, b in gates:
        low, high = sorted((2 * a + 2, 2 * b + 3))
        for delta in (2 * net + 2 - high, high - low):
            while delta > 0x7F:
                data.append(delta & 0x7F | 0x80)
                delta >>= 7
            data.append(delta)
    yield data.decode("latin-1") + "c"


def pla(gates: Gates) -> Iterator[str]:
    """A cube for each gate."""
    rng = random.Random(0)
    yield ".i 24\n.o 8"
    yield from ("".join(rng.choices("01--", k=24)) + f" {1 << net % 8:08b}" for net, _, _ in gates)


def truth(gates: Gates) -> Iterator[str]:
    """About 128 entries for each gate."""
    entries = 1 << len(gates).bit_length() + 7
    yield f"{random.Random(0).getrandbits(entries):0{entries}b}"


WRITERS = {
    "Bench": (".bench", bench),
    "Bench, LUT": (".bench", bench_lut),
    "BLIF": (".blif", blif),
    "Verilog, assignments": (".v", verilog),
    "Verilog, primitives": (".v", verilog_primitives),
    "Verilog, cell instances": (".v", verilog_cells),
    "Verilog, part-selects": (".v", verilog_words),
    "Verilog, through slang": (".v", verilog_processes),
    "AIGER, ASCII": (".aag", ascii_aiger),
    "AIGER, binary": (".aig", binary_aiger),
    "Bristol Fashion": (".txt", bristol),
    "PLA": (".pla", pla),
    "truth table": (".truth", truth),
}


def write_netlist(name: str, count: int, folder: Path) -> Path:
    suffix, writer = WRITERS[name]
    path = folder / f"gates{count}{suffix}"
    with path.open("w", encoding="latin-1", newline="") as file:
        file.writelines(f"{line}\n" for line in writer(random_gates(count)))
    return path


def mixed_design(gates: int) -> Circuit:
    """Blocks of arithmetic, selection, parity and random logic, which read recent words. All are given as gates."""
    rng, builder = random.Random(0), NodeBuilder(f"mixed{gates}")
    width = 2 if gates < 100 else 12
    words: list[list[int]] = []
    unread: set[int] = set()

    def word() -> list[int]:
        if len(words) < 2 or rng.random() < 0.2:
            words.append(builder.input_bus(f"x{len(words)}", width))
            return words[-1]
        unread.discard(at := rng.randrange(max(0, len(words) - 12), len(words)))
        return words[at]

    def control() -> list[int]:
        bits = [*word(), *word()]
        for _ in range(8 * width):
            gate = rng.choice([builder.and_, builder.or_, builder.and_, builder.xor])
            bits.append(gate(rng.choice(bits[-width:]) ^ rng.getrandbits(1), rng.choice(bits[:-width])))
        return bits[-width:]

    blocks = [
        lambda: logic.add(builder, [word(), word()], width),
        lambda: logic.select(builder, [logic.less(builder, word(), word())], [word(), word()], width),
        lambda: logic.multiply(builder, word()[: width // 2], word()[width // 2 :], width),
        lambda: logic.shift_right(builder, word(), word()[:3], 0, width),
        lambda: list(map(builder.xor, word(), word()[::-1], word(), strict=False)),
        control,
        control,
    ]
    while len(builder.ops) < gates:
        result = rng.choice(blocks)()
        unread.add(len(words))
        words.append(result)
    for at in sorted(unread):
        builder.output_bus(f"y{at}", words[at])
    return builder.finish()


def write_points(count: int, folder: Path) -> Path:
    rng, path = random.Random(0), folder / f"points{count}.csv"
    rows = (",".join(f"{rng.random():.4f}" for _ in range(4)) for _ in range(count))
    path.write_text("\n".join(["a,b,c,y", *rows, ""]))
    return path
