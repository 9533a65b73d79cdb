"""Behavioural Verilog, SystemVerilog and Liberty cells."""

import numpy as np
import pytest
from helpers import EXAMPLES, all_vectors, needs_program
from verilog_tools import X, icarus, mixed_vectors, read_text, run_steps, three_valued, wrong_outputs

from reluc.grammar.formats import read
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
