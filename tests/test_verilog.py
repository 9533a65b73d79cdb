"""The dataflow subset, in our own grammar. Tests marked `both_routes` also read the same text through slang."""

import numpy as np
import pytest
from helpers import EXAMPLES, all_vectors, needs_program
from verilog_tools import (
    RandomModule,
    X,
    both_routes,
    icarus,
    mixed_vectors,
    read_text,
    run_steps,
    three_valued,
    wrong_outputs,
)

from reluc.grammar.formats import read
from reluc.ir.circuit import CellKind
from reluc.ir.simulate import evaluate

needs_icarus = needs_program("iverilog")


def numbers(circuit, **inputs):
    """The output ports as numbers, for input ports as numbers."""
    vector = np.zeros((1, circuit.input_count), np.uint8)
    for name, value in inputs.items():
        for offset, position in enumerate(circuit.interface.input_ports[name]):
            vector[0, position] = value >> offset & 1
    row = evaluate(circuit, vector)[0].tolist()
    ports = circuit.interface.output_ports
    return {name: sum(row[at] << offset for offset, at in enumerate(positions)) for name, positions in ports.items()}


def cells(circuit):
    return sorted((cell.kind.value, cell.word_widths, cell.width) for cell in circuit.cells.values())


@needs_icarus
@both_routes
@pytest.mark.parametrize("seed", range(4))
def test_random_expressions_agree_with_icarus(seed, suffix):
    assert RandomModule(seed, 60).disagreements(suffix) == []


NETLIST = r"""
`timescale 1ns / 1ps
`define WIDE(n) [n-1:0]
`define HALF 2
(* top, note = "a" *) module /* a comment */ netlist(a, \b.0 , s, y, z, \o[1]_ , w);
  input `WIDE(4) a; input \b.0 , s;
  output [0:5] y; output [3:0] z; output \o[1]_ ; output [7:0] w;
  wire t, u; supply1 one;
  wire v = a[0] ^ ~a[1], \v2 = s ? a[2] : 1'b1;
  wire v3 = !(v && v2);
  nand #1 g0(y[0], t, u, \b.0 ), g1(t, a[0], a[1]);
  xnor (u, a[1], a[2], one);
  not #(1, 2) (y[1], y[2], implicit);
  or (strong0, strong1) g2(implicit, v, \v3 );
  assign #2 y[3] = a, y[4] = ~a & s | v3;
  assign \o[1]_ = a [3] & 1'h1;
  majority m0(.y(y[5]), .c(a[0]), .a(s), .b(1'b0));
`ifdef NEVER
  nonsense
`elsif HALF
  swap #(`HALF) s0(a, z), s1(.in({s, s, t, u}), .out({w[0], w[3:1]}));
`else
  more nonsense
`endif
  swap #(.N(1)) s2(.in(a[2:1]), .out(w[7:4]));
endmodule
module majority(input a, b, c, output y);
  and (p, a, b); assign y = p | c & (a ^ b);
  specify (a => y) = 1; endspecify
endmodule
module swap #(parameter N = 4) (input [2*N-1:0] in, output signed [2*N-1:0] out);
  localparam TOP = 2 * N - 1;
  assign out = {in[0 +: N], in[TOP -: N]};
endmodule
"""


@needs_icarus
def test_a_netlist_in_every_style_agrees_with_icarus():
    circuit = read_text(NETLIST)
    assert circuit.reader == "verilog"
    assert circuit.dont_cares is None
    undelayed = NETLIST.replace("#1", "").replace("#2", "").replace("#(1, 2)", "")
    assert wrong_outputs(undelayed, circuit, all_vectors(6)) == []
    assert {"t", "implicit", "v2", "m0.p", "s1.out[3]"} <= set(circuit.net_names)


def test_line_ends_a_byte_order_mark_and_tabs_change_nothing():
    saved = "\ufeff" + NETLIST.replace("\n", "\r\n\r\n").replace("  ", "\t")
    assert (evaluate(read_text(saved), all_vectors(6)) == evaluate(read_text(NETLIST), all_vectors(6))).all()


@both_routes
@pytest.mark.parametrize("space", ["\f", "\v", "\xa0", "\u3000"])
def test_any_space_parts_words(suffix, space):
    text = r"module m(input \a! , b, output y); assign y = \a! & b; endmodule".replace(" ", space)
    assert evaluate(read_text(text, suffix), all_vectors(2)).ravel().tolist() == [0, 0, 0, 1]


def test_a_form_feed_in_a_string_keeps_its_value():
    circuit = read_text('module m(input a, output [7:0] y); assign y = "\f"; endmodule', ".sv")
    assert evaluate(circuit, all_vectors(1))[0].tolist() == [0, 0, 1, 1, 0, 0, 0, 0]


@both_routes
def test_labels_follow_the_header(suffix):
    text = r"""module m(y, \a[1] , \a[7] , a, \1st , up, one, z);
      output z; input [2:1] a; input \a[1] , \a[7] , \1st ; input [-1:0] up; input [0:0] one; output [3:2] y;
      assign y = a ^ up, z = \a[1] & \a[7] & \1st & one; endmodule"""
    interface = read_text(text, suffix).interface
    assert interface.inputs == (r"\a[1]", "a[7]", "a[1]", "a[2]", "1st", "up[0]", "up[-1]", "one[0]")
    assert interface.outputs == ("y[2]", "y[3]", "z")
    assert interface.declared_input_buses == {"a": (2, 3), "up": (5, 6), "one": (7,)}


@both_routes
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("a + b - s + 3", [("sum", (8, 8, 11, 3), 11)]),
        ("a * b + 1", [("product", (8, 8), 16), ("sum", (16, 1), 16)]),
        ("a < b ? a : b", [("less", (8, 8), 1), ("select", (1, 8, 8), 8)]),
        ("a == 200", [("equal", (8, 8), 1)]),
        ("a >> s", [("shift", (8, 3, 1), 8)]),
        ("a[s]", [("select", (3, 1, 1, 1, 1, 1, 1, 1, 1), 1)]),
        ("a % 10", [("divide", (8, 8), 16)]),
        ("a * 4 / 8 << 1", []),
    ],
)
def test_words_stay_cells_no_wider_than_their_values(expression, expected, suffix):
    text = f"module m(input [7:0] a, b, input [2:0] s, output [15:0] y); assign y = {expression}; endmodule"
    assert cells(read_text(text, suffix)) == expected


@both_routes
def test_a_sum_that_wraps_is_not_merged_into_a_wider_one(suffix):
    circuit = read_text("module m(input [3:0] a, b, output [7:0] y); assign y = {a + b} + a; endmodule", suffix)
    assert numbers(circuit, a=15, b=3) == {"y": 17}


@both_routes
def test_powers_follow_the_standard(suffix):
    text = "module m(input [1:0] a, input [6:0] n, output [3:0] y, z); assign y = a ** -1, z = 4'd4 ** n; endmodule"
    circuit = read_text(text, suffix)
    assert [numbers(circuit, a=a)["y"] for a in (1, 2, 3)] == [1, 0, 0]
    assert [numbers(circuit, n=n)["z"] for n in (0, 1, 2, 8, 65)] == [1, 4, 0, 0, 0]


@needs_icarus
@both_routes
@pytest.mark.parametrize("value", ["s ? a : 'bx", "a & {s, 2'bx1}", "a / s", "a[{s, a[0]}]", "a[s +: 3]"])
def test_dont_cares_are_where_icarus_gives_x(value, suffix):
    text = f"module m(input [2:0] a, input s, output [2:0] y); assign y = {value}; endmodule"
    circuit = read_text(text, suffix)
    expected = icarus(text, circuit, all_vectors(4))
    assert (expected == X).any()
    assert (three_valued(circuit, all_vectors(4)) == expected).all()


def test_an_x_takes_the_value_that_saves_a_gate():
    circuit = read_text("module m(input s, a, output y); wire u = 1'bx; assign y = s ? a : u; endmodule")
    assert circuit.gates == 0
    assert circuit.interface.inputs == ("s", "a")


@both_routes
@pytest.mark.parametrize(
    ("value", "expected"), [(5, 5), ("-2", 254), ("0x1f", 31), ("4'hf", 15), ("3'sb111", 255), ('"A"', 65), ("2**3", 8)]
)
def test_parameters_from_outside(value, expected, suffix):
    text = "module m(output [7:0] y); parameter P = 1; assign y = P; endmodule"
    assert numbers(read_text(text, suffix, parameters={"P": value})) == {"y": expected}


@both_routes
def test_several_files_includes_and_macros(tmp_path, suffix):
    (tmp_path / "headers; x").mkdir()
    (tmp_path / "headers; x/width.vh").write_text(
        "`ifndef W\n`define W 4\n`endif\n`define ADD(x, y = 1) ((x) + \\\n y)"
    )
    (tmp_path / f"a b{suffix}").write_text(
        '`include "width.vh"\nmodule up(input [`W-1:0] a, output [`W:0] y); assign y = `ADD(a); endmodule'
    )
    (tmp_path / "top.v").write_text(
        "module top(input [`W-1:0] a, output [`W:0] y); up u(a, y); endmodule\n"
        'module bench; reg a; top t(a); initial begin #1 $display("module x"); end endmodule'
    )
    files, include_dirs = [tmp_path / f"a b{suffix}", tmp_path / "top.v"], [str(tmp_path / "headers; x")]
    circuit = read(*files, include_dirs=include_dirs, defines={"W": "6"})
    assert (circuit.interface.name, numbers(circuit, a=63)) == ("top", {"y": 64})
    assert read(*files, include_dirs=include_dirs, top="up").input_count == 4


CLOCKED = """
module cell_ff(input c, d, output reg q); initial q = 1; always @(posedge c) q <= d; endmodule
module clocked(input [1:0] a, input clock, load, output [3:0] y, output z);
  reg [10:9] r = 2'b10; reg [0:1] p; wire inner;
  initial begin p <= 0; end
  always @(posedge clock) begin
    r <= r + a;
    if (load) r[9] <= 0; else if (a[0]) {p, r[10]} <= {r, inner}; else p[1] <= ~p[1];
  end
  cell_ff f(clock, ^r, inner);
  assign y = {p, r}, z = inner;
endmodule
"""


@needs_icarus
@both_routes
def test_clocked_assignments_step_as_in_icarus(suffix):
    circuit = read_text(CLOCKED, suffix)
    assert circuit.reader == {".v": "verilog", ".sv": "slang"}[suffix]
    assert circuit.interface.inputs == ("a[0]", "a[1]", "load", "inner", "p[0]", "p[1]", "r[9]", "r[10]")
    assert circuit.interface.resets == (1, 0, 0, 0, 1)
    vectors = mixed_vectors(3, 60)
    assert run_steps(circuit, vectors) == icarus(CLOCKED, circuit, vectors, clock="clock").tolist()


@both_routes
@pytest.mark.parametrize(
    ("definition", "instance", "declaration"),
    [
        ("", "ff f(clock, q, d);", "ff(clock,q,d)"),
        ("", "ff f(.QN(), .D(d), .CK(clock), .Q(q), .VDD(1'b1));", "ff(CK=clock, D=d, Q=q, QN=qn, VDD=_)"),
        ("module ff(C, Q, D); nmos n(Q, D, C); endmodule", "ff f(.D(d), .C(clock), .Q(q));", "ff(clock,q,d)"),
    ],
)
def test_a_cell_can_be_declared_a_flip_flop(definition, instance, declaration, suffix):
    text = f"{definition} module m(input clock, a, output q); wire d = a ^ q; {instance} endmodule"
    circuit = read_text(text, suffix, flip_flops=[declaration])
    assert (circuit.interface.inputs, circuit.interface.outputs) == (("a", "q"), ("q", "next(q)"))
    assert evaluate(circuit, all_vectors(2)).tolist() == [[0, 0], [0, 1], [1, 1], [1, 0]]


def test_a_loop_among_words_that_is_none_among_bits():
    text = "module m(input [3:0] a, output [3:0] y); assign y = {y[2:0], 1'b0} + a; endmodule"
    assert [numbers(read_text(text), a=a)["y"] for a in range(16)] == [-a % 16 for a in range(16)]


@pytest.mark.parametrize(
    "expression",
    ["(" * 5000 + "a" + ")" * 5000, "~" * 5000 + "a", "{" * 5000 + "a" + "}" * 5000, "a ? a : " * 5000 + "a"],
    ids=["parentheses", "unary", "concatenations", "conditionals"],
)
def test_nesting_needs_no_recursion(expression):
    circuit = read_text(f"module m(input [1:0] a, output [1:0] y); assign y = {expression}; endmodule")
    assert numbers(circuit, a=2) == {"y": 2}


def test_a_long_sum_is_one_cell():
    circuit = read_text(f"module m(input a, output [15:0] y); assign y = {' + '.join(['a'] * 5000)}; endmodule")
    assert [cell.kind for cell in circuit.cells.values()] == [CellKind.SUM]
    assert numbers(circuit, a=1) == {"y": 5000}


def test_examples():
    assert numbers(read(EXAMPLES / "adder.v", parameters={"N": 70}), a=2**70 - 1, b=2) == {"sum": 2**70 + 1}
    assert numbers(read(EXAMPLES / "multiplier.v"), a=65535, b=40000) == {"product": 65535 * 40000}
    states = run_steps(read(EXAMPLES / "lfsr.v"), np.ones((256, 1), np.uint8))
    assert len(set(map(tuple, states))) == 255
