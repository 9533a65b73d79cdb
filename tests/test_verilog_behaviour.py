"""Behavioural Verilog, SystemVerilog and Liberty cells."""

import subprocess

import numpy as np
import pytest
from helpers import EXAMPLES, all_vectors, needs_program
from random_behaviour import disagreements, is_installed
from verilog_tools import (
    X,
    both_routes,
    icarus,
    mixed_vectors,
    needs_pyosys,
    read_text,
    run_steps,
    three_valued,
    wrong_outputs,
)

from reluc.grammar.formats import read
from reluc.grammar.verilog.vendors import VENDORS
from reluc.ir.circuit import CellKind
from reluc.ir.errors import RelucError
from reluc.ir.simulate import evaluate

needs_icarus = needs_program("iverilog")

BEHAVIOURAL = """
module behavioural #(parameter N = 4) (input [N-1:0] a, b, input [1:0] op,
    output reg [N:0] alu, output [N-1:0] gray, output [2:0] ones, output reg [1:0] first, output reg [N-1:0] set);
  function [2:0] count(input [N-1:0] word);
    integer i;
    begin count = 0; for (i = 0; i < N; i = i + 1) count = count + word[i]; end
  endfunction
  genvar g;
  generate for (g = 0; g < N; g = g + 1) begin : bits
    if (g == N - 1) assign gray[g] = a[g]; else assign gray[g] = a[g] ^ a[g + 1];
  end endgenerate
  assign ones = count(a);
  always @* case (op) 0: alu = a + b; 1: alu = a - b; 2: alu = {a, 1'b1}; default: alu = a & b; endcase
  always @* casez (a) 4'b1???: first = 3; 4'b01??: first = 2; 4'b001?: first = 1; default: first = 0; endcase
  integer k;
  always @* begin set = b; for (k = 0; k < 1; k = k + 1) set[op] = 1; set[a[0] * 2 +: 2] = ~set[1:0]; end
endmodule
"""


def kinds(circuit):
    return {cell.kind for cell in circuit.cells.values()}


@needs_icarus
def test_always_case_generate_and_functions():
    circuit = read_text(BEHAVIOURAL)
    assert circuit.reader == "slang"
    assert {CellKind.SUM, CellKind.SELECT} <= kinds(circuit)
    assert wrong_outputs(BEHAVIOURAL, circuit, all_vectors(10)) == []


@needs_icarus
@pytest.mark.parametrize(
    "body",
    [
        "always @* case (a) 1, 9: y = 5; 2: y = 3; 14: y = 6; default: y = 1; endcase",
        "always @* case (a) 1: y = 5; 2: y = 3'b1x0; default: y = 'bx; endcase",
        "always @* case (a) " + " ".join(f"{i}: y = {i * i % 7};" for i in range(16)) + " endcase",
        "always @* begin y = 2; case (a) " + " ".join(f"{i}: y = {i * i % 7};" for i in range(11)) + " endcase end",
        "reg [2:0] rom [0:15]; integer i; initial for (i = 0; i < 16; i = i + 1) rom[i] = i * i; always @* y = rom[a];",
        "reg [2:0] rom [3:8]; initial begin rom[3] = 1; rom[4] = 7; rom[8] = 2; end always @* y = rom[a];",
        "reg [2:0] rom [9:11]; initial begin rom[9] = 1; rom[10] = 7; rom[11] = 2; end always @* y = rom[a];",
    ],
)
def test_roms_and_constant_cases_are_tables(body):
    text = f"module m(input [3:0] a, output reg [2:0] y); {body} endmodule"
    circuit = read_text(text)
    assert CellKind.TABLE in kinds(circuit)
    assert CellKind.EQUAL not in kinds(circuit)
    expected, found = icarus(text, circuit, all_vectors(4)), three_valued(circuit, all_vectors(4))
    assert (found == expected).all()


def test_a_default_without_its_colon():
    text = "module m(input a, output reg y); always @* begin y = 0; case (1'b1) a: y = 0; default y = 1; endcase end"
    assert evaluate(read_text(text + " endmodule"), all_vectors(1)).tolist() == [[1], [0]]


def test_a_dot_v_file_may_hold_system_verilog_or_use_its_keywords_as_names():
    for text in (
        "input logic a, output logic y); always_comb y = ~a;",
        "input bit, output reg y); always @* y = ~bit;",
    ):
        assert evaluate(read_text(f"module m({text} endmodule"), all_vectors(1)).tolist() == [[1], [0]]


def test_a_rom_is_loaded_from_beside_its_source(tmp_path):
    folder = tmp_path / 'a "folder"; with spaces'
    folder.mkdir()
    (folder / "squares.hex").write_text("0 1 4")
    (folder / "rom.v").write_text(
        "module m(input [1:0] a, output [2:0] y);"
        'reg [2:0] rom [0:3]; initial $readmemh("squares.hex", rom); assign y = rom[a]; endmodule'
    )
    assert three_valued(read(folder / "rom.v"), all_vectors(2)).tolist() == [[0, 0, 0], [1, 0, 0], [0, 0, 1], [X, X, X]]


def test_system_verilog_packages_and_structures():
    text = """
        package types; typedef struct packed { logic [1:0] high; logic low; } pair_t; endpackage
        module m(input types::pair_t p, output logic [1:0] y);
          always_comb y = p.low ? '1 : p.high;
        endmodule"""
    assert (evaluate(read_text(text, ".sv"), all_vectors(3)) @ [1, 2]).tolist() == [0, 3, 1, 3, 2, 3, 3, 3]


@needs_icarus
def test_memories_and_asynchronous_resets_step_as_in_icarus():
    text = """
        module m(input clock, reset, write, input [1:0] at, output reg [1:0] count = 2, output [1:0] word);
          reg [1:0] memory [0:3]; integer i;
          initial for (i = 0; i < 4; i = i + 1) memory[i] = i;
          always @(posedge clock) if (write) memory[at] <= count;
          always @(posedge clock or posedge reset) if (reset) count <= 1; else count <= count + word;
          assign word = memory[~at];
        endmodule"""
    circuit = read_text(text)
    vectors = mixed_vectors(4, 80)
    assert run_steps(circuit, vectors) == icarus(text, circuit, vectors, clock="clock").tolist()


LIBRARY = """library(cells) {
  cell(AOI21) { pin(A) { direction: input; } pin(B) { direction: input; } pin(C) { direction: input; }
    pin(Y) { direction: output; function: "!((A&B)|C)"; } }
  cell(XOR2) { pin(A) { direction: input; } pin(B) { direction: input; }
    pin(Y) { direction: output; function: "A^B"; } }
  cell(FILL) { area: 1; }
  cell(DFFR) { ff(IQ, IQN) { clocked_on: "CK"; next_state: "D"; clear: "!RN"; }
    pin(CK) { direction: input; } pin(D) { direction: input; } pin(RN) { direction: input; }
    pin(Q) { direction: output; function: "IQ"; } }
}"""


def test_liberty_cells(tmp_path):
    (tmp_path / "my cells; 1.lib").write_text(LIBRARY)
    text = """module m(input a, b, c, clock, output y, q);
        AOI21 u1(.A(a), .B(b), .C(q), .Y(n)); XOR2 u2(.A(n), .B(a), .Y(y)); FILL u3();
        DFFR u4(.CK(clock), .D(y), .RN(c), .Q(q)); endmodule"""
    circuit = read_text(text, liberty=[str(tmp_path / "my cells; 1.lib")])
    assert circuit.interface.resets == (0,)
    a, b, c, state = all_vectors(4).T
    y = 1 ^ (a & b | state & c) ^ a
    assert (evaluate(circuit, all_vectors(4)) == np.stack([y, state & c, y & c], axis=1)).all()


def test_a_broken_library_is_cited(tmp_path):
    (tmp_path / "bad.lib").write_text("library(x) {\n cell(A) { pin(Y) { direction output }\n}")
    with pytest.raises(RelucError, match=r"bad\.lib:2: "):
        read_text("module m(input a, output y); A u(y); endmodule", liberty=[str(tmp_path / "bad.lib")])


def test_a_name_stays_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "m;write_json;#"
    circuit = read_text(f"module \\{name} (input a, output y); assign y = a; endmodule", ".sv", top=name)
    assert circuit.interface.name == name


def test_the_example_at_another_size():
    circuit = read(EXAMPLES / "priority_encoder.v", parameters={"N": 5})
    positions = evaluate(circuit, all_vectors(5))[:, :3] @ [1, 2, 4]
    assert positions.tolist() == [max(0, value.bit_length() - 1) for value in range(32)]


def table(text, suffix=".sv", **options):
    """The outputs as a number, for each value of the inputs; None where a bit is a don't-care."""
    circuit = read_text(text, suffix, **options)
    rows = three_valued(circuit, all_vectors(circuit.input_count))
    return [None if X in row else int(row @ (1 << np.arange(len(row)))) for row in rows]


@pytest.mark.parametrize("dialect", ["verilog", "two-state", "system"])
def test_random_statements_agree_with_a_simulator(dialect):
    if not is_installed(dialect):
        pytest.skip("needs Icarus Verilog 13, or Verilator 5")
    assert [f"{how}\n{module.text}" for module, how in disagreements(range(12), dialect)] == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("always @* case (a) // synopsys full_case\n 0: y = 1; 2: y = 3; endcase", [1, None, 3, None]),
        ("always @* begin y = 2; (* full_case *) case (a) 0: y = 1; endcase end", [1, 2, 2, 2]),
        ("always @* (* parallel_case, full_case *) case (1'b1) a[0]: y = 1; a[1]: y = 2; endcase", [None, 1, 2, 1]),
        ("always_comb unique if (a[0]) y = 1; else if (a[1]) y = 2;", [None, 1, 2, 1]),
        ("always @* if (a[0]) y = 1; else if (!a[0]) y = 2;", [2, 1, 2, 1]),
        ("logic t; always @* begin y = 0; if (a[0]) t = a[1]; if (a == 3) y = t; end", [0, 0, 0, 1]),
        ("always @* begin y <= 0; if (a[0]) y <= a; end", [0, 1, 0, 3]),
        ("int t; always @* begin t = 6 / a; y = ~t; end", [15, 9, 12, 13]),
        ("always @* if ((2'd2 / a) * 4 < 100) y = 1; else y = 2;", [2, 1, 1, 1]),
        ("always @* case (2'd2 / a) 0: y = 1; 1, 2, 3: y = 2; default: y = 3; endcase", [3, 2, 2, 1]),
        ("assign y = (2'd2 / a) === 2'bx;", [1, 0, 0, 0]),
        (
            "logic [1:0] x; always @* begin x = a; y = 0; forever begin if (!x) break; x &= x - 1; y++; end end",
            [0, 1, 1, 2],
        ),
        (
            "function automatic [3:0] f(input [1:0] v); f = v ? v[0] + f(v >> 1) : 0; endfunction assign y = f(a);",
            [0, 1, 1, 2],
        ),
        ("reg [3:0] r [4]; initial foreach (r[i]) r[i] = $rtoi($sqrt(i * 9.0)); always @(a) y = r[a];", [0, 3, 4, 5]),
        ("assign {<<{y}} = {2'b0, a};", [0, 8, 4, 12]),
        ("logic [3:0] t [2]; assign t = '{a, 5}, y = t.sum();", [5, 6, 7, 8]),
        ("typedef enum bit [1:0] {P, Q, R, S} e; e v; assign v = e'(a), y = v.next();", [1, 2, 3, 0]),
        ("logic [3:0] k; time t; initial #1 k = `__LINE__; always @* t = $time; assign y = a + k;", [1, 2, 3, 4]),
        ("assign y = a; holds: assert property (@(posedge a[0]) a[1]);", [0, 1, 2, 3]),
        ("assign y = $clog2(a);", [0, 0, 1, 2]),
        ("always @* if (a[a] < 3) y = 1; else y = 2;", [1, 1, 2, 2]),
        ("initial $fsdbDumpvars; assign y = a + $clog2(50e6 / 6e6);", [3, 4, 5, 6]),
        (
            "tri1 t; s u(a == 1, 1'b0, t), v(a == 2, a[0], t); assign y = t; endmodule "
            "module s(input on, d, output y); assign y = on ? d : 1'bz;",
            [1, 0, 0, 1],
        ),
        ("assign y = {!|a, !!a[1], &~{a, 1'b0}, ~-a[0 +: 1]};", [11, 0, 5, 4]),
        (
            "function [3:0] f(input [3:0] v); return - -v - -1; endfunction assign y = ~~~f(~~a) & ~-4 'd 8;",
            [6, 5, 4, 3],
        ),
        ("assign y = $countbits({a, 2'b0x}, 1'b0);", [3, 2, 2, 1]),
        ("assign y = {a == 50e6 / 25e6, 1.5 < a, $signed(a) > -1.5, a == 0.5};", [2, 2, 12, 6]),
        ('initial $dumpvars(0, m); assign y = $test$plusargs("n") ? 9 : a;', [0, 1, 2, 3]),
        ('string s = "?"; enum bit {P} e; always_comb s = e.name(); assert final (a < 4); assign y = a;', [0, 1, 2, 3]),
        (
            "s u(.a(a), .y(y),); endmodule module s(input [1:0] a, output [3:0] y); wire [1:0] t; "
            "always @* begin t = ~a; y = t; end",
            [3, 2, 1, 0],
        ),
        ("parameter W = 0; always @* if (W > 0) y = a[W-1:0]; else y = a + 1;", [1, 2, 3, 4]),
        ("parameter W = 0; assign y = W > 0 ? a[W-1:0] : a;", [0, 1, 2, 3]),
        ("parameter W = 0; localparam P = 5, Q = W ? P[W-1:0] : 2; assign y = a * Q;", [0, 2, 4, 6]),
        ("parameter W = 0; if (W && W[W-1:0]) assign y = 0; else assign y = a;", [0, 1, 2, 3]),
        ("parameter W = 0; always @* if (W) y = {{W-1{1'b0}}, a[0 +: W]}; else y = a;", [0, 1, 2, 3]),
        (
            "s #(0) u(a, y[1:0]); s #(2) v(a, y[3:2]); endmodule module s #(W = 1) (input [1:0] a, output reg [1:0] y);"
            "always @* if (W) y = a[W-1:\n0] & {W-1{2'b11}}; else y = 1;",
            [1, 5, 9, 13],
        ),
        ("struct {bit [1:0] p = 1; logic [1:0] q = 2;} s [2]; assign y = {s[a[0]].p, s[1].q};", [6, 6, 6, 6]),
        ("tri1 t; assign t = a[0] ? a[1] : 1'bz, y = t;", [1, 0, 1, 1]),
        ("wire t = a[0] ? a[1] : 1'bz; notif0 (t, a[1], a[0]); assign y = t;", [1, 0, 0, 1]),
        (
            "s #(.B(3)) u(a, y); endmodule module s #(A = 1) (input [1:0] a, output [3:0] y); parameter B = 0; "
            "assign y = a * B;",
            [0, 3, 6, 9],
        ),
    ],
)
def test_a_simulators_answer(body, expected):
    assert table(f"module m(input [1:0] a, output logic [3:0] y); {body} endmodule") == expected


@pytest.mark.parametrize("value", ["{{W-1{1'b0}}, a}", "a[0 +: W]", "a[W-1:0]"])
def test_what_is_forgiven_in_dead_code_is_refused_in_live_code(value):
    with pytest.raises(RelucError, match=r"positive|runs against"):
        table(f"module m #(W = 0) (input [1:0] a, output reg [3:0] y); always @* y = {value}; endmodule")


@both_routes
def test_a_block_sees_its_clock_after_the_edge(suffix):
    text = "module m(input clock, d, output reg q); always @(posedge clock) if (clock) q <= d; endmodule"
    assert table(text, suffix) == [0, 0, 2, 2, 1, 1, 3, 3]


@pytest.mark.parametrize(
    "body",
    [
        "if (r) q <= 0; else if (s) q <= 1; else q <= ~q;",
        "begin q <= ~q; if (s) q <= 1; if (r) q <= 0; end",
        "begin t = ~q; if (r) q <= 0; else q <= s | t; end",
    ],
)
def test_styles_of_asynchronous_reset(body):
    text = "module m(input c, r, s, output reg q); reg t; always @(posedge s, posedge c, posedge r) {} endmodule"
    assert table(text.format(body)) == [2, 0, 3, 0, 1, 0, 3, 0]


def test_two_defparams_of_one_parameter_are_refused():
    with pytest.raises(RelucError, match="defparam"):
        table("""module m(input a, output y); s u(a, y); defparam u.P = 0; defparam u.P = 1; endmodule
            module s #(P = 0) (input a, output y); assign y = a ^ P; endmodule""")


@both_routes
def test_instances_take_turns_on_a_net(suffix):
    text = """module m(input s, output y); t u(s, 1'b0, y), v(!s, 1'b1, y); endmodule
        module t(input on, d, output y); assign y = on ? d : 1'bz; endmodule"""
    assert table(text, suffix) == [1, 0]


def test_a_task_that_keeps_a_value_between_calls_is_refused():
    with pytest.raises(RelucError, match="keeps its value"):
        table("""module m(input clock, r, output reg q); always @(posedge clock) step;
            task step; reg k; begin if (r) k = 0; k = ~k; q <= k; end endtask endmodule""")


def test_a_rom_of_several_dimensions_is_filled_by_rows(tmp_path):
    (tmp_path / "rom.hex").write_text("0 1 @1 4 5 6 7 @0 0 1 2 3")
    text = f"""module m(input [2:0] a, output [2:0] y); reg [2:0] r [1:0][0:1][1:0];
        initial $readmemh("{tmp_path / "rom.hex"}", r); assign y = r[a[2]][a[1]][a[0]]; endmodule"""
    assert table(text) == list(range(8))


@both_routes
def test_an_unknown_condition_takes_the_else_branch(suffix):
    text = """module m(input clock, input [1:0] i, output reg q); wire [1:0] d = 0;
        always @(posedge clock) if (!d[i]) q <= 1; else q <= 0; endmodule"""
    assert [row >> 1 for row in table(text, suffix)[:4]] == [1, 1, 0, 0]


@pytest.mark.parametrize(
    "body",
    [
        "always @* y = a > b ? a : b;",
        "always @* if (a > b) y = a; else y = b;",
        "always @* begin y = b; if (a > b) y = a; end",
        "always @* case (a > b) 1: y = a; 0: y = b; endcase",
        "function automatic [7:0] f(); if (a > b) return a; return b; endfunction assign y = f();",
    ],
)
def test_a_maximum_is_the_same_cells_however_it_is_spelt(body):
    circuit = read_text(f"module m(input signed [7:0] a, b, output logic signed [7:0] y); {body} endmodule", ".sv")
    assert [cell.word_widths for cell in circuit.cells.values()] == [(8, 8), (1, 8, 8)]
    assert circuit.interface.signed_ports == {"a", "b", "y"}


@both_routes
def test_signed_state_is_marked(suffix):
    text = """module m(input clock, output y); reg signed [3:0] s;
        always @(posedge clock) s <= s - 1; assign y = ^s; endmodule"""
    assert read_text(text, suffix).interface.signed_ports == {"s", "next(s)"}


def test_a_reset_may_come_last_in_its_block():
    text = """module m(input clock, reset, output reg [1:0] p);
        always @(posedge clock or posedge reset) begin p <= p + 1; if (reset) p <= 1; end endmodule"""
    assert run_steps(read_text(text), np.array([[0], [0], [1], [0], [0]])) == [[1, 0], [0, 1], [1, 0], [1, 0], [0, 1]]


def rom_module(name, file="rom.hex"):
    return f"""module {name}(input a, output [7:0] y); reg [7:0] r [0:1];
        initial $readmemh("{file}", r); assign y = r[a]; endmodule"""


def test_each_module_loads_the_rom_beside_it(tmp_path, monkeypatch):
    for name, words in (("p", "\ufeff1 // one\r\n2"), ("q", "@1 0_4 /* */ @0 3")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "rom.hex").write_text(words)
        (tmp_path / name / "rom.v").write_text(rom_module(name))
    (tmp_path / "top.v").write_text("module top(input a, output [7:0] y, z); p u(a, y); q v(a, z); endmodule")
    monkeypatch.chdir(tmp_path / "p")
    rows = evaluate(read("../top.v", "rom.v", "../q/rom.v"), all_vectors(1))
    assert (rows.reshape(2, 2, 8) @ (1 << np.arange(8))).tolist() == [[1, 3], [2, 4]]


@pytest.mark.parametrize("word", ["2G", "11,22", "# note", "@7", "/* open"])
def test_a_malformed_rom_is_cited(tmp_path, word):
    (tmp_path / "rom.hex").write_text(f"00\n{word}\n")
    with pytest.raises(RelucError, match=r"rom\.hex:2: "):
        read_text(rom_module("m", tmp_path / "rom.hex"))


def test_a_library_flip_flop_with_set_and_reset(tmp_path):
    (tmp_path / "l.lib").write_text("""library(l) { cell("SR") { pg_pin(VDD) { pg_type: primary_power; }
        ff("IQ", "IQN") { clocked_on: "CK"; next_state: "D"; clear: "RN'"; preset: "!SN";
                          clear_preset_var1: L; clear_preset_var2: L; }
        pin(CK, D, RN, SN) { direction: input; timing() { related_pin: "CK"; values("1, 2", \\\n "3"); } }
        pin(Q) { direction: output; function: "IQ"; } pin(QN) { direction: output; function: "IQN"; } } }""")
    text = """module m(input clock, d, rn, sn, output q, qn, inout VDD);
        SR u(.CK(clock), .D(d), .RN(rn), .SN(sn), .Q(q), .QN(qn), .VDD(VDD)); TAP t(.VDD(VDD)); endmodule"""
    circuit = read_text(text, liberty=[str(tmp_path / "l.lib")])
    d, rn, sn, state = all_vectors(4).T
    q, following = (rn & (1 - sn | value) for value in (state, d))
    assert (evaluate(circuit, all_vectors(4)) == np.stack([q, sn & (1 - q), following], axis=1)).all()
    assert read_text(text.replace("(sn)", "(1'b1)"), liberty=[str(tmp_path / "l.lib")]).interface.resets == (0,)


@needs_pyosys
def test_an_undefined_primitive_names_its_vendor():
    with pytest.raises(RelucError, match="--cells xilinx"):
        read_text("module m(input a, output y); LUT6 u(.I0(a), .O(y)); endmodule")


@needs_pyosys
@pytest.mark.parametrize("vendor", VENDORS)
def test_each_vendors_models_load(vendor):
    assert table("module m(input a, output y); assign y = a; endmodule", ".v", cells=vendor) == [0, 1]


@needs_pyosys
@needs_program("yosys")
@pytest.mark.parametrize("flow", ["proc", "synth -run :fine", "synth -flatten -lut 4"])
def test_yosys_json(tmp_path, flow):
    text = """module part(input clock, input signed [3:0] d, output reg signed [3:0] q = 1);
        always @(posedge clock) if (d[0]) q <= d * q + d; endmodule
        module m(input clock, input [3:0] a, output [0:3] s, output [4:1] z);
        part u(clock, a, s); assign z = s[a[0] +: 2] + (s >> a[3:2]); endmodule"""
    (tmp_path / "m.v").write_text(text)
    subprocess.run(["yosys", "-q", "-p", f"hierarchy -top m; {flow}", "-o", "m.json", "m.v"], cwd=tmp_path, check=True)
    circuit, source, vectors = read(tmp_path / "m.json"), read_text(text), mixed_vectors(4, 20)
    assert circuit.interface.outputs[:8] == source.interface.outputs[:8]
    assert run_steps(circuit, vectors) == run_steps(source, vectors)


@pytest.mark.parametrize(("text", "cause"), [("{\n[", r"n\.json:2: this is not JSON"), ("[1]", "not a netlist")])
def test_other_json_is_refused(tmp_path, text, cause):
    (tmp_path / "n.json").write_text(text)
    with pytest.raises(RelucError, match=cause):
        read(tmp_path / "n.json")
