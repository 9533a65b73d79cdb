import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import EXAMPLES, all_vectors, random_circuit

import reluc
from reluc.cli import cli
from reluc.flow.pipeline import LEVELS, as_network, describe, parse_pipeline
from reluc.ir.cells import expand_cells
from reluc.ir.draft_text import read_draft
from reluc.ir.errors import MismatchError
from reluc.ir.settings import Settings
from reluc.ir.simulate import pack, simulate, unpack
from reluc.passes import pass_names
from reluc.passes.rewrite import Rewrite
from reluc.passes.strash import Strash
from reluc.proof.testing import check

FULL_ADDER = str(EXAMPLES / "full_adder.bench")


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)))


def test_a_pipeline_reads_back_as_it_is_described():
    steps = parse_pipeline(" strash , resub( effort = 2, walks=3 ),gadgets()")
    assert list(map(describe, steps)) == ["strash", "resub(effort=2,walks=3)", "gadgets"]
    assert parse_pipeline(",".join(describe(step, defaults=True) for step in steps)) == steps


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--passes", "strsh"], 'did you mean "strash"'),
        (["--passes", "resub(efort=1)"], 'did you mean "effort"'),
        (["--passes", "resub(effort=much)"], "whole number"),
        (["--passes", "gadgets(style=papr)"], 'did you mean "paper"'),
        (["--passes", "map,,resub"], "a pipeline reads like"),
        (["--passes", "map,table"], "none left"),
        (["--passes", "map", "-O1"], "not both"),
        (["--precision", "float23"], 'did you mean "float32"'),
        (["--max-fan-in", "1"], "the least is 2"),
        (["--keep", "nowhere"], 'no net "nowhere"'),
        (["--passes", "gadgets(style=paper)", "--precision", "1"], "they can with --precision"),
    ],
)
def test_bad_options_exit_2_and_write_nothing(options, message, tmp_path):
    result = run("compile", FULL_ADDER, "-o", tmp_path / "out.json", *options)
    assert result.exit_code == 2 and message in result.stderr
    assert not list(tmp_path.iterdir())


def test_passes_lists_every_pass_and_level():
    listed = json.loads(run("passes", "--json").stdout)
    assert list(listed["passes"]) == pass_names()
    assert list(listed["levels"].values()) == list(LEVELS)
    assert all(level in run("passes").stdout.replace("\n", "").replace(" ", "") for level in LEVELS)


@pytest.mark.parametrize("level", range(4))
def test_every_level_keeps_a_fan_in_and_gives_the_same_bytes(level, tmp_path):
    files = [tmp_path / "a.json", tmp_path / "b.json"]
    for file in files:
        result = run("compile", EXAMPLES / "adder.v", f"-O{level}", "--max-fan-in", 2, "-o", file, "--json")
        assert json.loads(result.stdout)["fan_in"] == 2
    assert files[0].read_bytes() == files[1].read_bytes()


@pytest.fixture
def faulty_strash(monkeypatch):
    monkeypatch.setattr(Strash, "run", lambda _, draft, __: replace(draft.circuit, outputs=draft.circuit.outputs ^ 1))


@pytest.mark.parametrize("prove", [[], ["--prove"], ["--no-prove"]])
def test_a_wrong_network_is_never_written(faulty_strash, prove, tmp_path):
    result = run("compile", FULL_ADDER, "--passes", "strash,map", "-o", tmp_path / "out.json", *prove)
    assert result.exit_code == 1
    assert not list(tmp_path.iterdir())


def test_checking_each_pass_names_the_first_at_fault(faulty_strash):
    with pytest.raises(MismatchError, match='pass "strash" is at fault'):
        reluc.compile(FULL_ADDER, passes="strash,map", check="each")


def test_the_report_says_how_the_network_was_checked():
    wide = random_circuit(3, inputs=60, gates=200)
    assert reluc.compile(wide, 1).notes["check"].startswith("proved")
    assert reluc.compile(wide, 1, prove=False).notes["check"].startswith("tested on")
    assert "all 8 inputs" in reluc.compile(FULL_ADDER, 1, prove=False).notes["check"]


def test_kept_nets_survive_with_their_values():
    circuit, names = random_circuit(11, inputs=7, gates=80), ["g20", "g41", "g63"]
    network, vectors = reluc.compile(circuit, keep=names), all_vectors(7)
    assert network.interface == circuit.interface and reluc.verify(circuit, network)
    literals = circuit.net_literals[[circuit.net_names.index(name) for name in names]]
    readouts = network.net_rows.picked(np.array([network.net_names.index(name) for name in names]))
    rows = network.rows.stacked([network.rows.picked(np.arange(network.neurons)), readouts])
    probes = replace(network, rows=rows, interface=replace(network.interface, outputs=tuple(names)))
    assert (probes(vectors) == unpack(simulate(circuit, pack(vectors), literals), len(vectors))).all()


def test_a_pass_on_a_network_is_proved_on_request():
    network = reluc.compile(FULL_ADDER, 0)
    assert "tested on" in reluc.compile(network, layered=True).notes["check"]
    assert reluc.compile(network, layered=True, prove=True).notes["check"].endswith("against the network that came in")


def test_the_equations_after_a_pass_read_back():
    draft = read_draft(run("compile", FULL_ADDER, "-O1", "--print-after", "map").stdout)
    assert len(draft.log) and check(reluc.read(FULL_ADDER), as_network(draft, Settings()))
    assert 'pass "xors" did not run' in run("compile", FULL_ADDER, "-O1", "--print-after", "xors").stderr


@pytest.mark.parametrize(
    "options", [{"level": "2"}, {"passes": 1}, {"width": 2.5}, {"keep": [1]}, {"check": True}, {"observe": 1}], ids=str
)
def test_an_option_of_the_wrong_type_is_refused(options):
    for call in (reluc.compile, reluc.compare):
        with pytest.raises(reluc.RelucError):
            call(FULL_ADDER, **options)


@pytest.mark.parametrize("options", [{"layered": True}, {"objective": "depth"}])
def test_only_a_route_that_can_win_is_searched(options, monkeypatch):
    efforts, run_rewrite = [], Rewrite.run
    monkeypatch.setattr(Rewrite, "run", lambda step, *rest: efforts.append(step.effort) or run_rewrite(step, *rest))
    network = reluc.compile(expand_cells(reluc.family("multiplier", 20)), **options)
    assert "words" in network.notes["passes"] and "effort" not in network.notes["passes"]
    assert 0 in efforts and efforts.count(Rewrite.effort) == 1


def test_keeping_a_bus_keeps_its_bits(tmp_path):
    source = tmp_path / "bus.v"
    source.write_text("module m(input [2:0] a, b, output y); wire [2:0] t = a ^ b; assign y = ^t; endmodule")
    network = reluc.compile(source, keep=["t", "t[1]"])
    layers = network.activations([1, 0, 1, 1, 1, 0])
    assert [network.probe(f"t[{bit}]")(layers) for bit in range(3)] == [0, 1, 1]


@pytest.mark.parametrize("level", [2.0, "2", 4, -1])
def test_a_level_is_a_whole_number_in_range(level):
    with pytest.raises(reluc.RelucError, match=f"not {level!r}"):
        reluc.compile(FULL_ADDER, level)


@pytest.mark.parametrize("n", [4, 6])
def test_the_depth_objective_is_no_deeper_than_a_layered_network(n):
    circuit = reluc.family("multiplier", n)
    assert reluc.compile(circuit, objective="depth").stats.depth <= reluc.compile(circuit, layered=True).stats.depth


def test_a_kept_name_without_a_cycle_stands_for_every_cycle(tmp_path):
    source = tmp_path / "sum.v"
    source.write_text(
        "module m(input clk, input [1:0] a, output y); reg [1:0] q = 0; wire [1:0] t = q + a;"
        " always @(posedge clk) q <= t; assign y = ^q; endmodule"
    )
    network = reluc.compile(source, 1, unroll=3, keep="t")
    assert {f"t@{cycle}[{bit}]" for cycle in range(3) for bit in range(2)} <= set(network.net_names)
