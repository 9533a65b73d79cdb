"""What the Verilog reader refuses, and how it says so."""

import pytest
from verilog_tools import both_routes, read_text

from reluc.grammar.formats import read
from reluc.ir.errors import LimitError, RelucError

HEADER = "module m(input clock, alpha, input [3:0] bus, output y);\n"
INVERTER = "\nmodule inverter #(parameter WIDTH = 1) (input data, output q); assign q = ~data; endmodule"


def refusal(body, suffix=".v", **options):
    with pytest.raises(RelucError) as caught:
        read_text(f"{HEADER}{body}\nendmodule{INVERTER}", suffix, **{"top": "m", **options})
    return caught.value


@both_routes
@pytest.mark.parametrize(
    ("body", "line", "cause"),
    [
        ("assign y = alhpa & clock;", 2, 'did you mean "alpha"?'),
        ("", 1, 'output "y" is not driven'),
        ("assign y = alpha;\nassign y = clock;", 3, 'net "y" has two drivers'),
        ("assign y = 0;\nassign y = 1;", 3, 'net "y" has two drivers'),
        ("wire p; assign p = y & alpha; assign y = p | clock;", 2, "combinational loop"),
        ("assign y = alpha ? clock : 1'bz;", 2, "tri-state"),
        ("\nbufif1 (y, alpha, clock);", 3, "tri-state"),
        ("assign y = alpha &&;", 2, "syntax error"),
        ("invertor u(alpha, y);", 2, 'did you mean "inverter"?'),
        ("dff u(clock, y, alpha);", 2, "--flip-flop 'dff(clock,q,d)'"),
        ("inverter u(.dta(alpha), .q(y));", 2, 'no port "dta"; did you mean "data"?'),
        ("inverter #(.WIDHT(1)) u(alpha, y);", 2, 'no parameter "WIDHT"; did you mean "WIDTH"?'),
        ("m u(clock, alpha, bus, y);", 1, 'module "m" contains itself'),
        ("wire [2147483647:0] w;", 2, "wider than 1,048,576 bits"),
        (
            "reg p, q; assign y = p & q; always @(posedge clock) p <= q; always @(posedge alpha) q <= p;",
            2,
            "second clock",
        ),
        (
            "reg p, q; assign y = p & q; always @(posedge clock) p <= q; always @(negedge clock) q <= p;",
            2,
            "second clock",
        ),
        ("reg p; wire g = clock & alpha; assign y = p;\nalways @(posedge g) p <= ~p;", 3, "gated"),
        ("`define A `A\nassign y = `A;", 3, "use itself"),
        ("`define WIDTH 1\nassign y = `WIDHT;", 3, 'did you mean "WIDTH"?'),
        ('`include "absent.vh"', 2, "cannot find"),
        ("w u(alpha + clock, y); endmodule module w(input [1:0] a, output y); assign y = a[1];", 2, "narrower"),
        ("wire [3:0] w = bus;\nassign y = ^w[0:2];", 3, '[0:2] runs against "w"'),
        ("wire [0:3] v, w = bus;\nassign y = ^w[2 : 0];", 3, '[2:0] runs against "w"'),
        ("`ifdef A", 2, "no `endif"),
        ("/* never closed", 2, "never ends"),
    ],
)
def test_errors_of_both_routes(body, line, cause, suffix):
    error = refusal(body, suffix)
    assert cause in error.cause
    assert (error.file, error.line) == ("design" + suffix, line)


@pytest.mark.parametrize(
    ("body", "cause", "under_caret"),
    [
        ("nadn g(y, alpha, clock);", 'did you mean "nand"?', "nadn"),
        ("asign y = alpha;", 'did you mean "assign"?', "asign"),
        ("assign y = alpha\nwire w;", 'is a ";" missing', "wire"),
        ("assign y = /* or */ bus[4];", '"bus[4]" is not driven', "bus[4]"),
        ("assign y = bus[0:1];", "declared [3:0]", "bus"),
        ("assign y = alpha[0];", "takes no index", "alpha"),
        ("assign y = buss[0];", 'did you mean "bus"?', "buss"),
        ("assign y = 2'b12;", "digit", "2'b12"),
        ("and (y, bus, alpha);", "4 bits wide", "bus"),
        ("inverter u(alpha, y, clock);", "has 2 ports, but 3 are given", "inverter"),
        ("inverter u(alpha, y); inverter u(alpha, z);", "two instances", "u("),
        ("wire [alpha:0] w;", "constant", "alpha"),
        ("wire [1:0] bus;", "different ranges", "bus"),
        ("input extra;", "not among the ports", "extra"),
        ("parameter P = 1; assign P = 0;", "cannot be driven", "P"),
        ("assign alpha = clock;", "two drivers", "alpha"),
    ],
)
def test_errors_point_at_the_word(body, cause, under_caret):
    error = refusal(body)
    assert cause in error.cause
    assert error.text[error.column - 1 :].startswith(under_caret)


@both_routes
def test_an_error_in_an_included_file_cites_it(tmp_path, suffix):
    (tmp_path / "body.vh").write_text("\n\nassign y = a +;\n")
    (tmp_path / f"top{suffix}").write_text('module m(input a, output y);\n`include "body.vh"\nendmodule')
    with pytest.raises(RelucError, match=r"body\.vh:3: .*syntax error"):
        read(tmp_path / f"top{suffix}")


@both_routes
def test_implicit_nets_can_be_forbidden(suffix):
    with pytest.raises(RelucError, match="declared") as caught:
        read_text(
            "`default_nettype none\nmodule m(input wire a, output wire y);\nnot (t, a);\nnot (y, t); endmodule", suffix
        )
    assert caught.value.line in (3, 4)


@both_routes
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"top": None}, "choose one with --top (there are m, inverter)"),
        ({"top": "invert"}, 'did you mean "inverter"?'),
        ({"top": "inverter", "parameters": {"WIDHT": 2}}, 'did you mean "WIDTH"?'),
        ({"top": "inverter", "parameters": {"WIDTH": "1)); shell"}}, "not a Verilog constant"),
        ({"flip_flops": ["dff(clk,q,d)"]}, "should look like"),
    ],
)
def test_bad_options(options, cause, suffix):
    assert cause in refusal("assign y = alpha;", suffix, **options).cause


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"module m{i}(input a); m{i + 1} p(a); m{i + 1} q(a); endmodule " for i in range(60))
        + "module m60(input a); endmodule",
        "".join(f"module m{i}(input a); m{i + 1} p(a), q(a); endmodule " for i in range(60))
        + "module m60(input a); endmodule",
        "module m(input a, output y); assign y = ^{1000{{1000{{1000{a}}}}}}; endmodule",
        "module m(input [65535:0] a, output [65535:0] y); assign y = a * a; endmodule",
        "module m(output y); assign y = 99999999999'd1; endmodule",
        "`define A0 " + "x" * 10_000 + "".join(f"\n`define A{i + 1} `A{i} `A{i}" for i in range(40)) + "\n`A40",
    ],
    ids=["hierarchy", "instance lists", "replication", "product", "literal", "macros"],
)
def test_short_sources_that_explode_are_refused(text):
    with pytest.raises(LimitError, match="which is the limit"):
        read_text(text)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("reg r; assign y = r;\nalways @* if (alpha) r = clock;", 'a latch is inferred for "r"'),
        ("logic r; assign y = r;\nalways_comb if (alpha) r = clock;", 'a latch is inferred for "r"'),
        ("logic r; assign y = r;\nalways @(alpha) r = alpha & clock;", '"clock" is missing from the sensitivity list'),
        ("logic r, t; assign y = r;\nalways @* begin r = t; t = alpha; end", 'a latch is inferred for "t"'),
        ("logic r; assign y = r; always @* r = alpha;\nalways @* r = clock;", "two drivers"),
        ("logic r; assign y = r;\nalways @(posedge clock, posedge alpha) r <= bus[0];", "second clock"),
        ("logic r; assign y = r;\nalways @(posedge clock) begin @(posedge clock) r <= alpha; end", "event control"),
        ("logic r; assign y = r;\nalways @* force r = alpha;", '"force" cannot'),
        ("logic r; assign y = r;\nalways @* r = $random;", '"$random" can be compiled only where'),
        ("\nlogic r = alpha; assign y = r;", "not a constant"),
        ("function f(a);\nbit n = 0; n ^= a; f = n; endfunction assign y = f(alpha);", "declare it automatic"),
        ('import "DPI-C" function int abs(int v);\nassign y = abs(bus);', "DPI"),
        ("\nreg [31:0] ram [0:1 << 20]; always @(posedge clock) ram[bus] <= 1; assign y = ram[bus];", "the limit"),
        ("logic r; reg [3:0] i; assign y = r;\nalways @* for (i = 0; i < 16; i++) r = alpha;", "never ends"),
        ("logic r; assign y = r;\nalways @(bus[0]) r = ^bus[1:0];", '"bus[1]" is missing'),
        ("logic r; assign y = r;\ninitial begin r = 0; #9 r = 1; end", "after a delay"),
        ("\nwand w = alpha; assign y = w;", "tri-state"),
        ("\nreg rom [0:15]; assign y = rom[bus];", "never written"),
    ],
)
def test_errors_of_behavioural_code(body, cause):
    error = refusal(body)
    assert cause in error.cause
    assert error.line == 3


def test_an_index_outside_its_range_cites_the_declaration():
    assert 'outside "w", which is declared [3:0]' in refusal("wire [3:0] w = bus; assign y = w[4];", ".v").cause


def test_only_an_array_takes_two_indices():
    assert "takes no index" in refusal("wire [3:0] w = bus; assign y = w[2][0];", ".v").cause
    text = "module m(input [3:0] a, output y); wire [3:0] v, w [0:1]; assign w[1] = a, y = w[1][2]; endmodule"
    assert read_text(text, ".v").outputs.tolist() == [6]


@pytest.mark.parametrize(
    "body",
    [
        "typedef logic [1:0] pair; pair [0:1] w; assign w = a, y = w[1][1];",
        "function f(input [3:0] w); f = w[0]; endfunction logic [1:0][1:0] w; assign w = a, y = w[0][1];",
    ],
)
def test_a_name_with_another_declaration_is_not_taken_for_a_vector(body):
    assert read_text(f"module m(input [3:0] a, output y); {body} endmodule", ".sv").outputs.tolist() == [4]
