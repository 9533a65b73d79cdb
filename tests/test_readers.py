import gzip
import io
import random
import re
import subprocess
import sys

import numpy as np
import pytest
from helpers import EXAMPLES, all_vectors, needs_program
from hypothesis import given, strategies

from reluc.grammar import source
from reluc.grammar.formats import as_circuit, read, read_sources
from reluc.grammar.options import ReadOptions
from reluc.grammar.source import Source
from reluc.grammar.yosys_gates import yosys_gate
from reluc.ir.errors import RelucError
from reluc.ir.simulate import evaluate, every_vector, simulate, unpack


def parsed(format, text, **options):
    data = text if isinstance(text, bytes) else text.encode()
    return read_sources([Source("file", data)], format, ReadOptions(**options))


def table(circuit, literals=None):
    """A string for each output, lowest minterm first."""
    values = unpack(simulate(circuit, every_vector(circuit.input_count), literals), 1 << circuit.input_count)
    return ["".join(map(str, column)) for column in values.T.tolist()]


SAMPLES = {
    "bench": "INPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = AND(a, t)\nt = NOT(b)\n",
    "blif": ".model m\n.inputs a \\\n b\n.outputs y\n.names a \\\n b y # nets\n1\\\n0 1 # row\n.end\n",
    "pla": ".i 2\n.o 1\n10 1\n.e\n",
    "aiger": "aag 3 2 0 1 1\n2\n4\n6\n6 2 5\ni0 a\nc\nnote\n",
    "bristol": "2 4\n2 1 1\n1 1\n\n1 1 1 2 INV\n2 1 0 2 3 AND\n",
    "eqn": "INORDER = a\n b;\nOUTORDER = y; # note\ny = !(!a + t) * 1;\nt = b + 0;\n",
    "truth": "0010\n",
}
SAVED_AS = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "padded": lambda text: "\n  " + text.replace("\n", "  \n  "),
    "unterminated": lambda text: text.rstrip(),
    "blank lines": lambda text: re.sub(r"(?<!\\)\n", "\n\n", text),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("format", SAMPLES)
def test_files_as_people_save_them(format, saved_as):
    circuit = parsed(format, SAVED_AS[saved_as](SAMPLES[format]))
    assert table(circuit) == ["0100"]
    assert circuit.reader == format


def test_names_in_another_encoding_stay_distinct():
    assert table(parsed("bench", "INPUT(é)\nINPUT(è)\nOUTPUT(è) # ß\n".encode("latin-1"))) == ["0011"]


def test_gzip_suffix_case_and_standard_input(tmp_path, monkeypatch):
    packed = gzip.compress(SAMPLES["bench"].encode())
    (tmp_path / "c.1.BENCH.gz").write_bytes(packed)
    circuit = read(tmp_path / "c.1.BENCH.gz")
    assert (table(circuit), circuit.interface.name) == (["0100"], "c.1")
    assert table(read([tmp_path / "c.1.BENCH.gz"])) == ["0100"]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(packed)))
    assert table(read("-", format="Bench")) == ["0100"]


def test_one_name_stands_for_a_list_of_one():
    assert ReadOptions(liberty="cells.lib") == ReadOptions(liberty=("cells.lib",))


def test_options_are_not_lost_on_a_circuit():
    counter = read(EXAMPLES / "counter.blif")
    assert as_circuit(counter, unroll=2).interface.inputs == ("enable@0", "enable@1")
    with pytest.raises(RelucError, match='did you mean "unroll"'):
        as_circuit(counter, unrol=2)


def test_files_that_cannot_be_read(tmp_path, monkeypatch):
    (tmp_path / "cut.pla.gz").write_bytes(gzip.compress(b"x" * 999)[:-9])
    (tmp_path / "bomb.pla.gz").write_bytes(gzip.compress(b"x" * 999))
    for names, options, message in [
        (["missing.bench"], {}, "missing.bench: cannot read"),
        (["c.bnech"], {}, 'did you mean ".bench"'),
        (["circuits"], {}, "no such file or folder"),
        (["network.onnx"], {}, "a circuit is needed"),
        (["c.bench"], {"format": "blf"}, 'did you mean "blif"'),
        (["c.bench"], {"unrol": 2}, 'did you mean "unroll"'),
        (["c.bench", "d.pla"], {}, "mix bench and pla"),
        (["bomb.pla.gz"] * 2, {}, "is one file"),
        (["cut.pla.gz"], {}, "gzip data is damaged"),
        ([""], {}, "folder"),
    ]:
        with pytest.raises(RelucError, match=message):
            read(*(tmp_path / name for name in names), **options)
    with pytest.raises(RelucError, match="--format"):
        read("-")
    monkeypatch.setattr(source, "MAX_BYTES", 500)
    with pytest.raises(RelucError, match="which is the limit"):
        read(tmp_path / "bomb.pla.gz")


def doubling_models(levels):
    models = (f".model m{i}\n.outputs y\n.subckt m{i + 1} y=y\n.subckt m{i + 1}\n" for i in range(levels))
    return "".join(models) + f".model m{levels}\n.outputs y\n.names y\n"


BLIF = ".model m\n.inputs a b\n.outputs y\n"


@pytest.mark.parametrize(
    ("format", "text", "line", "cause"),
    [
        ("bench", "", None, "no OUTPUT"),
        ("bench", "INPUT(a)".encode("utf-16"), None, "UTF-16"),
        ("bench", "INPUT(a)\nINPUT a\n", 2, "expected INPUT"),
        ("bench", "INPUT(a)\nINPUT(a)\n", 2, "two drivers.*file:1"),
        ("bench", "x = OR(a,\n b)\n\ny = NANDD(a, b)\n", 4, 'did you mean "NAND"'),
        ("bench", "y = NOT(a, b)", 1, "takes 1 operand, not 2"),
        ("bench", "y = AND()", 1, "needs its operands"),
        ("bench", "y = MUX(a, b, c)", 1, "--mux-order"),
        ("bench", "y = LUT 0x1ff (a, b, c)", 1, "more entries"),
        ("bench", "y = LUT 0xg (a)", 1, "hexadecimal"),
        ("bench", "q = DFFRSE(d, gnd, clear, gnd, gnd)", 1, "must be gnd"),
        ("bench", "OUTPUT(p)\np = NOT(q)\nq = OR(p, p)", 2, 'file:3: net "q" reads net "p"'),
        ("aiger", "aig 4000000000 4000000000 0 0 0\n", 1, "limit"),
        ("aiger", "aag 4000000000 0 0 0 4000000000\n", 1, "limit"),
        ("aiger", "aag 0 0 0 4000000000 0\n", 1, "ends before output 1 "),
        ("aiger", "aig 40000000 0 0 0 40000000\n", None, "ends"),
        ("aiger", "aag 1 1 0 1 0\n2\n4\n", 3, "past the header's last variable"),
        ("aiger", "aag 1 1 0 0 0\n3\n", 2, "even literal"),
        ("aiger", "aag 2 1 0 1 0\n2\n4\n", 3, 'net "4" is not driven'),
        ("aiger", "aag 2 0 1 0 0\n2 2 4\n", 2, "reset must be"),
        ("aiger", "aag 2 0 0 0 2\n2 4 1\n4 2 1\n", 2, "loop"),
        ("aiger", "aag 2 0 0 0 1\n2 1 1\n4 2 1\n", 3, "after the last AND"),
        ("aiger", b"aig 1 0 0 0 1\n\x03\x00", None, "damaged"),
        ("aiger", b"aig 1 0 0 0 1\n\x00\x00", None, "damaged"),
        ("blif", "", None, "no model"),
        ("blif", BLIF + ".names a b y\n11 1\n00 0\n", 6, "all end in"),
        ("blif", BLIF + ".names a \\\nb y\n11 1\n1 1\n", 7, "row of 2 inputs"),
        ("blif", BLIF + "11 1\n", 4, "rows belong"),
        ("blif", BLIF + ".name a y\n", 4, 'did you mean ".names"'),
        ("blif", BLIF + ".subckt m a=a b=b y=y\n", 4, "contains itself: m > m"),
        ("blif", BLIF + ".subckt invv\n.model inv\n", 4, 'did you mean "inv"'),
        ("blif", BLIF + ".subckt n ouz=y\n.model n\n.outputs out\n", 4, 'did you mean "out"'),
        ("blif", BLIF + ".subckt n y=y\n.model n\n.outputs y\n.blackbox\n", 4, "black box"),
        ("blif", BLIF + ".model m\n", 4, "already defined at file:1"),
        ("blif", BLIF + ".latch a y ah b 0\n", 4, "edge-triggered"),
        ("blif", BLIF + ".latch a y re a\n.latch a z re b\n", 5, "another clock"),
        ("blif", BLIF + ".latch a y re b\n.latch a z fe b\n", 5, "another clock or edge"),
        ("blif", BLIF + ".latch a y re c\n.names a b c\n11 1\n", 4, "comes from logic"),
        ("blif", doubling_models(60), 149, "limit"),
        ("pla", ".i 4000000000\n", 1, "limit"),
        ("pla", ".i 1\n.o 666664", 2, "limit"),
        ("pla", "10 1\n", 1, "before the first cube"),
        ("pla", ".i 2\n.o 1\n1 1\n10 1\n", 3, "does not have 2 inputs"),
        ("pla", ".i 2\n.o 1\n10 1\n1y 1\n", 4, "an input of this cube"),
        ("pla", ".i 2\n.o 1\n.p 2\n10 1\n", None, "ends after 1 of the 2"),
        ("pla", ".i 2\n.o 1\n.ilb a\n", 3, "gives 1 names"),
        ("pla", ".i 2\n.o 1\n.type fr\n1- 1\n00 0\n-1 0\n", 4, "line 6 sets it to 0"),
        ("pla", ".mv 3 1 4 2\n", 1, "multiple-valued"),
        ("bristol", "0 9000000000\n1 4000000000\n1 1\n", 2, "limit"),
        ("bristol", "2 3\n1 2\n1 1\n2 1 0 1 2 AND\n", 1, "promises 2 gates"),
        ("bristol", "1 3\n1 2\n1 1\n2 1 0 1 3 AND\n", 4, "past the header"),
        ("bristol", "1 3\n1 2\n1 1\n2 1 0 1 2 XORR\n", 4, 'did you mean "XOR"'),
        ("bristol", "1 3\n1 2\n1 1\n1 1 0 2 AND\n", 4, 'expected "2 1"'),
        ("truth", "010\n", 1, "no power of two"),
        ("truth", "0110\n01\n", 2, "the first has 4"),
        ("truth", "01g0\n", 1, "binary or hexadecimal digits"),
        ("truth", "0x96\n0x6\n", 2, "the first has 8"),
        ("pla", ".i 2\n.o 1\n.tpye fr\n", 3, 'did you mean ".type"'),
        ("blif", BLIF + ".subckt $_DLATCH_P_ E=a D=b Q=y\n", 4, "level-sensitive"),
        ("blif", BLIF + ".subckt $_AND_ A=a C=b Y=y\n", 4, 'no pin "C"'),
        ("blif", BLIF + ".subckt $_AND_ A=a Y=y\n", 4, "is not driven"),
        ("blif", BLIF + ".subckt $_DFF_N_ C=a D=b Q=y\n.latch b z re a\n", 4, "another clock or edge"),
        ("eqn", "INORDER = a;\n", None, "no outputs"),
        ("eqn", "OUTORDER = y;\n\ny = 1\n", 3, 'does not end with ";"'),
        ("eqn", "INORDER = a\nOUTORDER = a;", 1, '";" is missing'),
        ("eqn", "y = a b;", 1, 'before "b"'),
        ("eqn", "# a;\ny = a * ;", 2, "lacks its operand"),
        ("eqn", "y = a) * (b;", 1, "closes nothing"),
        ("eqn", "y = (a;", 1, "not closed"),
        ("eqn", "INORDER = abc; OUTORDER = y;\ny = !abd * abc;", 2, 'did you mean "abc"'),
    ],
    ids=lambda value: str(value)[:24],
)
def test_refusals_give_the_line_and_the_cause(format, text, line, cause):
    with pytest.raises(RelucError, match=cause) as refusal:
        parsed(format, text)
    assert (refusal.value.file, refusal.value.line) == ("file", line)


def test_the_caret_is_under_the_word():
    with pytest.raises(RelucError) as refusal:
        parsed("bench", "INPUT(carry)\nOUTPUT(y)\ny = AND(carry, carr)\n")
    assert str(refusal.value).splitlines()[1:] == ["  y = AND(carry, carr)", "                 ^"]


def test_line_numbers_hold_through_long_files():
    gates = "".join(f"g{i} = NOT(g{i + 1})\n" for i in range(2500))
    covers = "".join(f".names g{i + 1} g{i}\n0 1\n" for i in range(2500))
    for format, text, line in (("bench", "OUTPUT(g0)\n" + gates, 2501), ("blif", ".outputs g0\n" + covers, 5000)):
        with pytest.raises(RelucError, match=f'file:{line}: net "g2500" is not driven'):
            parsed(format, text)


def test_a_near_miss_among_many_nets():
    chain = "".join(f"g{i + 1} = NOT(g{i})\n" for i in range(5000))
    with pytest.raises(RelucError, match='did you mean "Borrow"'):
        parsed("bench", f"INPUT(g0)\nOUTPUT(y)\n{chain}Borrow = NOT(g5000)\ny = AND(Borrow, borow)\n")


def test_bench_gates():
    kinds = {"and": "00000001", "NOR": "10000000", "Xor": "01101001", "XNOR": "10010110"}
    text = "".join(f"OUTPUT({kind})\n{kind} = {kind}(a, b, c)\n" for kind in kinds)
    assert table(parsed("bench", f"INPUT(a) INPUT(b) INPUT(c)\n{text}")) == list(kinds.values())


@pytest.mark.parametrize("order", ["s10", "s01", "10s", "01s", "1s0", "0s1"])
def test_bench_mux_orders(order):
    circuit = parsed("bench", "INPUT(a, b, c)\nOUTPUT(y)\ny = MUX(a, b, c)", mux_order=order)
    select, if_one, if_zero = (all_vectors(3)[:, order.index(role)] for role in "s10")
    assert (evaluate(circuit, all_vectors(3))[:, 0] == np.where(select, if_one, if_zero)).all()


def lut(width, mask):
    names = [f"x{i}" for i in range(width)]
    inputs = "".join(f"INPUT({name})\n" for name in names)
    circuit = parsed("bench", f"{inputs}OUTPUT(y)\ny = LUT {mask:#x} ({', '.join(names)})")
    assert table(circuit) == [f"{mask:0{1 << width}b}"[::-1]]
    return circuit


def test_every_lut_of_up_to_three_inputs():
    for width in range(4):
        assert max(lut(width, mask).gates for mask in range(1 << (1 << width))) <= [0, 0, 1, 3][width]
    assert [lut(3, mask).gates for mask in (0x80, 0xFE, 0x96, 0xCA)] == [1, 1, 1, 1]


@given(strategies.integers(4, 11), strategies.integers(0, 2**32), strategies.booleans())
def test_only_big_luts_become_cells(width, seed, short):
    entries = 1 << width - 2 * short
    circuit = lut(width, random.Random(seed).getrandbits(entries) | 1 << entries - 1)
    assert len(circuit.cells) == (entries > 256)


def test_aiger_encodings_agree_on_resets_and_symbols():
    symbols = b"i0 in put\nl1 open\nb0 bad\nc\n\x00\xff"
    ascii = parsed("aiger", b"aag 4 1 2 1 1 1 1\n2\n4 8 1\n6 3 6\n9\n4\n7\n8 6 3\n" + symbols)
    binary = parsed("aiger", b"aig 4 1 2 1 1 1 1\n8 1\n3 6\n9\n4\n7\n\x02\x03" + symbols)
    assert ascii.interface == binary.interface
    assert binary.interface.inputs == ("in put", "l0", "open")
    assert binary.interface.outputs[:3] == ("o0", "bad", "c0")
    assert binary.interface.resets == (1, None)
    assert table(ascii) == table(binary) == ["11110101", "00110011", "11110000", "00001010", "10101010"]


def test_blif_constants_dont_cares_and_annotations():
    circuit = parsed(
        "blif",
        ".inputs a b\n.outputs one zero y\n.default_input_arrival 0 0\n.names one\n1\n.names zero\n.conn a y\n"
        ".exdc\n.names a b t\n11 1\n.names t y\n1 1\n",
    )
    assert table(circuit) == ["1111", "0000", "0101"]
    assert table(circuit, circuit.dont_cares) == ["0000", "0000", "0001"]


def test_blif_models_across_files(tmp_path):
    top, part = tmp_path / "top.blif", tmp_path / "part.blif"
    top.write_text(BLIF + ".subckt delay d=a clock=b q=t\n.subckt delay d=t clock=b q=y\n")
    part.write_text(".model delay\n.inputs d clock\n.outputs q\n.latch d q re clock 1\n")
    assert read(part, top).interface.inputs == ("a", "b", "delay#0.q", "delay#1.q")
    assert read(top, part, top="delay").interface.resets == (1,)
    part.write_text(".model delay\n.inputs d clock\n.outputs q\n\n.latch dd q re clock 1\n")
    with pytest.raises(RelucError, match=r'part\.blif:5: net "delay#0\.dd" is not driven'):
        read(top, part)


@pytest.mark.parametrize(
    ("type", "wanted"),
    [("f", "1000"), ("fd", "10-0"), ("fr", "10--"), ("fdr", "10--"), ("r", "1011"), ("dr", "10-1"), ("esop", "1000")],
)
def test_pla_types(type, wanted):
    circuit = parsed("pla", f".i 2\n.o 1\n.type {type}\n00 1\n1\n0|0\n0 1 2\n11 ~\n")
    free = "0000" if circuit.dont_cares is None else table(circuit, circuit.dont_cares)[0]
    assert "".join("-" if x == "1" else bit for bit, x in zip(table(circuit)[0], free, strict=True)) == wanted


def test_pla_esop_cancels_overlaps():
    assert table(parsed("pla", ".i 2\n.o 1\n.type esop\n1- 1\n-1 1\n")) == ["0110"]


def test_bristol_extended_gates_and_the_old_header():
    gates = "4 2 0 2 1 3 4 5 MAND\n1 1 1 6 EQ\n1 1 2 7 EQW\n"
    for header in ("3 8\n2 2 2\n1 4\n\n", "3 8\n2 2 4\n\n"):
        circuit = parsed("bristol", header + gates)
        assert table(circuit) == ["0001" * 4, "0" * 12 + "1111", "1" * 16, "00001111" * 2]
        assert circuit.interface.input_ports == {"in0": (0, 1), "in1": (2, 3)}


def test_a_truth_file_is_one_cell():
    circuit = parsed("truth", "11101000\n00000010\n")
    assert (circuit.gates, table(circuit)) == (1, ["00010111", "01000000"])
    assert table(parsed("truth", "1\n0\n")) == ["1", "0"]


def test_a_truth_file_says_how_it_was_taken(capsys):
    assert table(parsed("truth", "0xE8\n0x02\n")) == ["00010111", "01000000"] and not capsys.readouterr().err
    assert table(parsed("truth", "e8\n10\n")) == ["00010111", "00001000"]
    assert "read as hexadecimal" in capsys.readouterr().err
    assert table(parsed("truth", "1111\n")) == ["1111"] and "--format truth-hex" in capsys.readouterr().err
    assert table(read_sources([Source("f", b"1111")], "truth", ReadOptions("truth-hex"))) == ["1000" * 4]
    assert table(read_sources([Source("f", b"1111")], "truth", ReadOptions("truth-binary"))) == ["1111"]
    assert not capsys.readouterr().err


def test_pla_titles_unknown_keywords_and_long_lists_of_names(capsys):
    circuit = parsed("pla", "An AND gate, 1 of 2\n-----\n.i 2\n.o 1\n.author me\n.ilb a\n b\n11 1\n")
    assert (table(circuit), circuit.interface.inputs) == (["0001"], ("a", "b"))
    assert "file:5: skipping the unknown keyword '.author'" in capsys.readouterr().err


def test_eqn_precedence_names_and_depth():
    assert table(parsed("eqn", "INORDER = a b c; OUTORDER = y; y = a + b ^ !a * c;")) == ["01111101"]
    assert table(parsed("eqn", "INORDER = t^a b|c; OUTORDER = y[0]; y[0] = t^a*!b|c;")) == ["0100"]
    assert table(parsed("eqn", f"INORDER = a; OUTORDER = y; y = {'!(' * 5001}a{')' * 5001};")) == ["10"]


@needs_program("berkeley-abc")
def test_equations_and_tables_as_abc_writes_them(tmp_path):
    source = EXAMPLES / "full_adder.bench"
    script = f"read {source}; collapse; write_eqn a.eqn; strash; write_eqn b.eqn; &get; &write_truths c.truth"
    subprocess.run(["berkeley-abc", "-q", script], cwd=tmp_path, check=True)
    assert [table(read(tmp_path / name)) for name in ("a.eqn", "b.eqn", "c.truth")] == [table(read(source))] * 3


@needs_program("yosys")
def test_yosys_cells_in_blif_agree_with_what_yosys_maps_them_to(tmp_path):
    """Asynchronous controls become synchronous ones that also act on the output, which is our reading of them."""
    kinds = ["DFF_P_", "DFFE_PN_", "DFF_PN1_", "DFFE_PP0N_", "SDFF_PN1_", "SDFFE_PN0P_", "SDFFCE_PP1N_", "DFFSR_PNP_"]
    kinds += ["DFFSRE_PPNN_", "ALDFFE_PNP_", "ANDNOT_", "ORNOT_", "NMUX_", "MUX4_", "AOI3_", "OAI4_"]
    for kind in kinds:
        cell, output = yosys_gate(f"$_{kind}"), "Q" if "FF" in kind else "Y"
        pins = " ".join(f"{pin}={pin}" for pin in [*cell.pins, output])
        text = f".model m\n.inputs {' '.join(sorted(cell.pins))}\n.outputs {output}\n.subckt $_{kind} {pins}\n.end\n"
        (tmp_path / f"{kind}.blif").write_text(text)
    steps = "async2sync; dffunmap; techmap; aigmap; opt_clean"
    script = "".join(f"read_blif {kind}.blif; {steps}; write_blif {kind}2.blif; design -reset; " for kind in kinds)
    subprocess.run(["yosys", "-q", "-p", script], cwd=tmp_path, check=True)
    for kind in kinds:
        assert table(read(tmp_path / f"{kind}.blif")) == table(read(tmp_path / f"{kind}2.blif")), kind


LIBRARY = """library (l) {
  cell (flop) { ff (IQ, IQN) { clocked_on : "!CK"; next_state : "D"; clear : "!RN"; preset : "S";
    clear_preset_var1 : L; clear_preset_var2 : L; } pg_pin (VDD) { }
    pin (CK, D, RN, S) { direction : input; }
    pin (QN) { direction : output; function : "IQN"; } pin (Q) { direction : output; function : "IQ"; } }
  cell (tri) { pin (A, E) { direction : input; } pin (Y) { direction : output; function : "A"; three_state : "E"; } }
}"""


def test_blif_takes_flip_flops_from_a_library(tmp_path):
    (tmp_path / "l.lib").write_text(LIBRARY)
    text = ".inputs d rn s\n.outputs q qn\n.gate flop CK=clock D=d RN=rn S=s QN=qn Q=q VDD=power\n"
    circuit = parsed("blif", text, liberty=tmp_path / "l.lib")
    d, rn, s, state = all_vectors(4).T
    assert circuit.interface.inputs[-1] == "q"
    assert (
        [rn & (s | state), (1 - s) & (1 - rn | 1 - state), rn & (s | d)] == evaluate(circuit, all_vectors(4)).T
    ).all()
    for more, cause in [(".gate tri A=d E=s Y=y", "tri-state"), (".latch d y re clock", "another clock or edge")]:
        with pytest.raises(RelucError, match=cause):
            parsed("blif", text + more, liberty=tmp_path / "l.lib")


def test_unrolling_counts_from_reset():
    circuit = read(EXAMPLES / "counter.blif", unroll=6)
    assert list(circuit.interface.output_ports)[:3] == ["count@0", "wraps@0", "count@1"]
    enables = all_vectors(6)
    counts = (enables.cumsum(axis=1) - enables) % 4
    results = evaluate(circuit, enables).reshape(-1, 6, 3)
    assert (results[..., 0] + 2 * results[..., 1] == counts).all()
    assert (results[..., 2] == enables * (counts == 3)).all()


def test_unrolling_makes_an_input_of_an_unknown_reset():
    circuit = parsed("bench", "INPUT(d)\nOUTPUT(q)\nq = DFF(d)\n", unroll=2)
    assert circuit.interface.inputs == ("d@0", "d@1", "q@0")
    assert table(circuit) == ["00001111", "01010101"]


def test_unrolling_keeps_buses_cells_and_dont_cares():
    circuit = parsed("truth", "1000\n", unroll=2)
    assert circuit.interface.declared_input_buses == {"x@0": (0, 1), "x@1": (2, 3)}
    assert (len(circuit.cells), table(circuit)) == (2, ["0001" * 4, "0" * 12 + "1111"])
    circuit = parsed("pla", ".i 1\n.o 1\n1 -\n", unroll=2)
    assert table(circuit, circuit.dont_cares) == ["0101", "0011"]


@pytest.mark.parametrize("cycles", [0, -1, 10**12])
def test_unrolling_has_limits(cycles):
    with pytest.raises(RelucError, match="cycles"):
        read(EXAMPLES / "counter.blif", unroll=cycles)
