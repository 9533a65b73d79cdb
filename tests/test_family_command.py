"""`reluc family` and `reluc.family`, as users call them."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from helpers import EXAMPLES, all_vectors

import reluc
from reluc.cli import cli
from reluc.ir.simulate import evaluate
from reluc.tools.families.ranges import parse_range


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    for name in ("ends_in_one.tm", "gray_family.py", "maximum.v"):
        shutil.copy(EXAMPLES / name, name)

    def run(line, status=0):
        result = CliRunner().invoke(cli, ["family", "-j0", *line.split()], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


def numbers(bits):
    return [sum(int(bit) << i for i, bit in enumerate(row)) for row in bits]


def test_ranges():
    assert parse_range("3") == [3]
    assert parse_range("4..13:4, 1 .. 2") == [1, 2, 4, 8, 12]
    assert parse_range("4..64:x2") == [4, 8, 16, 32, 64]


def test_the_list(run):
    assert len(json.loads(run("--json").stdout)) == len(run("").stdout.splitlines()) == 19


def test_a_folder_of_members_and_its_manifest(run):
    run("adder -n 2..4:2 -O0 -o out --to json,aag --to Verilog,bench,aig")
    manifest = json.loads(Path("out/manifest.json").read_text())
    assert [row["n"] for row in manifest["members"]] == [2, 4]
    assert {path.name for path in Path("out").iterdir()} == {
        "manifest.json",
        *(name for row in manifest["members"] for name in row["files"]),
    }
    model = reluc.load("out/adder_4.json")
    assert model.stats.neurons == manifest["members"][1]["neurons"]
    assert numbers(model(all_vectors(8))) == [x % 16 + x // 16 for x in range(256)]
    assert (evaluate(reluc.read("out/adder_4.v"), all_vectors(8)) == model(all_vectors(8))).all()


def test_one_member_in_one_file_with_a_parameter(run):
    run("threshold -P k=3 -n 4 -O0 -o t.json")
    assert numbers(reluc.load("t.json")(all_vectors(4))) == [x.bit_count() >= 3 for x in range(16)]
    assert "value bounds hold" in run("t.json --audit").stdout


def test_a_batch_of_one_shape_with_its_index(run):
    shown = run("random-circuit -n 4 -P layers=2 -P seed=1..3 -O0 --width 16 --depth 6 -o out --csv").stdout
    rows = list(csv.DictReader(Path("out/index.csv").read_text().splitlines()))
    assert shown == Path("out/index.csv").read_text()
    assert [(row["seed"], row["files"]) for row in rows] == [(s, f"random-circuit_4_seed{s}.json") for s in "123"]
    for seed, row in enumerate(rows, 1):
        model, circuit = reluc.load(f"out/{row['files']}"), reluc.family("random-circuit", 4, layers=2, seed=seed)
        assert model.layers.tolist() == list(range(0, 97, 16))
        assert (model(all_vectors(4)) == evaluate(circuit, all_vectors(4))).all()


def test_any_parameter_takes_a_range(run):
    rows = json.loads(run("mod-k -n 3..4 -P k=2,5 -O0 -o out --json").stdout)["members"]
    assert [(row["n"], row["k"]) for row in rows] == [(3, 2), (3, 5), (4, 2), (4, 5)]
    assert numbers(reluc.load("out/mod-k_3_k2.json")(all_vectors(3))) == [1, 0, 0, 1, 0, 1, 1, 0]
    Path("mine.py").write_text("import reluc\ndef family(n, depth): return reluc.family('parity', n + depth)")
    rows = json.loads(run("mine.py -n 3 -P depth=-1..0 -O0 --json").stdout)["members"]
    assert [(row["parameter_depth"], row["inputs"]) for row in rows] == [(-1, 2), (0, 3)]
    assert json.loads(run("threshold -n 3 -P k=1..2 --audit --json").stdout)["passed"]


def test_several_pipelines_are_drawn_with_the_bounds(run):
    shown = run("random-table -n 4..10:2 -O0 --passes table --passes interpolate --html g.html --json").stdout
    document = json.loads(shown)
    assert [row["pipeline"] for row in document["members"][:3]] == ["-O0", "table", "interpolate"]
    assert all(1.2 < fits["bases"]["neurons"] < 2.1 for fits in document["growth"])
    chart = Path("g.html").read_text("utf-8").split("</svg>")[1]
    assert all(label in chart for label in ("-O0", "table", "interpolate", "Shannon"))


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_charts_are_the_same_bytes_each_time(run, suffix, start):
    for name in "ab":
        run(f"tm-parity -n 0..2 -O0 --chart {name}.{suffix}")
    assert Path(f"a.{suffix}").read_bytes() == Path(f"b.{suffix}").read_bytes()
    assert Path(f"a.{suffix}").read_bytes().startswith(start)


def test_bounds_for_a_range_of_inputs(run):
    def bounds(line):
        return CliRunner().invoke(cli, ["bounds", "--inputs", *line.split()], catch_exceptions=False)

    assert json.loads(bounds("4..6:2 --json").stdout) == [json.loads(bounds(f"{n} --json").stdout) for n in (4, 6)]
    rows = list(csv.DictReader(bounds("4,20 --csv --chart b.svg").stdout.splitlines()))
    assert {(row["inputs"], row["shannon_gates"]) for row in rows} == {("4", "4"), ("20", "52428")}
    assert "Shannon" in Path("b.svg").read_text() and "52,428" in bounds("4,20").stdout
    assert bounds("60..65").exit_code == bounds("0").exit_code == 2


def test_integer_ports_and_tied_inputs(run):
    run("multiplier -n 4 --ports integers --set b=5 -o m.json")
    assert reluc.load("m.json")([[a] for a in range(16)]).tolist() == [[5 * a] for a in range(16)]


@pytest.mark.parametrize(
    ("name", "net", "expected"),
    [
        ("adder", "carry[1]", lambda x: (x % 4 + x // 8 % 4) >> 2),
        ("multiplier", "partial[5]", lambda x: x >> 1 & x >> 5 & 1),
        ("comparison", "less[1]", lambda x: x % 4 < x // 8 % 4),
        ("equality", "differ[2]", lambda x: (x >> 2 ^ x >> 5) & 1),
        ("parity", "prefix[1]", lambda x: (x ^ x >> 1) & 1),
        ("majority", "count[1]", lambda x: x.bit_count() >> 1),
        ("popcount", "half[0]", lambda x: (x ^ x >> 1) & 1),
        ("multiplexer", "chosen[2]", lambda x: x >> 3 == 2),
        ("sorter", "sorted2[1]", lambda x: x % 4 == 3),
    ],
)
def test_inner_nets_mean_what_they_say(name, net, expected):
    model = reluc.compile(reluc.family(name, 3), level=0, keep=net)
    vectors = all_vectors(model.input_count)
    assert model.probe(net)(model.activations(vectors)).tolist() == [expected(x) for x in range(len(vectors))]


def test_answer_keys_name_inner_nets(run):
    for name in json.loads(run("--json").stdout).keys() - {"random-table"}:
        run(f"{name} -n 3 --passes gadgets,disguise -o hidden.json")
        assert json.loads(Path("hidden.key.json").read_text())["nets"], name
    run("adder -n 2 --passes gadgets,disguise -P seed=7..8 -o out")
    assert json.loads(Path("out/adder_2_seed8.key.json").read_text())["seed"] == 8


def test_a_bad_member_costs_only_its_row(run):
    assert "n = 0: parity starts at n = 1" in run("parity -n 0..1 -O0 -o out", 2).stderr
    rows = json.loads(Path("out/manifest.json").read_text())["members"]
    assert "error" in rows[0] and rows[1]["files"] == ["parity_1.json"]


def test_a_machine_file_under_both_constructions(run):
    for option in ("-O0", "--stacks"):
        run(f"ends_in_one.tm -n 3 {option} -o m.json")
        assert numbers(reluc.load("m.json")(all_vectors(3))) == [0, 0, 0, 0, 1, 1, 1, 1]


@pytest.mark.parametrize("options", ["-O0 -o m.json", "--stacks", "--audit", "-o m.bench"])
def test_an_overrun_is_reported_and_nothing_is_written(run, options):
    Path("slow.tm").write_text(Path("ends_in_one.tm").read_text().replace("n + 2", "n + 1"))
    assert "overruns its bound of 4 steps" in run(f"slow.tm -n 3 {options}", 2).stderr
    assert not list(Path().glob("m.*"))


def test_the_audit_and_its_chart(run):
    document = json.loads(run("multiplier -n 2..16:x2 --audit --generator g.py --html g.html --json").stdout)
    assert document["passed"] and 1.9 < document["exponents"]["neurons"] < 2.3
    assert document["bounds"]["neurons"] in Path("g.py").read_text("utf-8")
    assert "multiplier" in Path("g.html").read_text("utf-8")


def test_random_tables_are_not_uniform(run):
    assert "NOT UNIFORM" in run("random-table -n 6..8 --audit", 2).stdout


def test_python_and_verilog_families(run):
    run("gray_family.py -n 4 -O0 -o gray.json")
    assert numbers(reluc.load("gray.json")(all_vectors(4))) == [x ^ x >> 1 for x in range(16)]
    for option in ("", "-P WIDTH=n"):
        run(f"maximum.v -n 2..3 {option} -O0 -o out")
        assert numbers(reluc.load("out/maximum_3.json")(all_vectors(6))) == [max(divmod(x, 8)) for x in range(64)]


def test_a_python_function_that_builds_a_network(run):
    Path("mine.py").write_text(
        "from reluc import NetworkBuilder\n"
        "def other(n): return 1 // 0\n"
        "def most(n, k=1):\n"
        "    print('building')\n"
        "    builder = NetworkBuilder()\n"
        "    builder.output('y', builder.threshold(sum(builder.input_bus('x', n)), k))\n"
        "    return builder\n"
    )
    assert json.loads(run("mine.py:most -n 5 -P k=2 --json").stdout)["members"][0]["neurons"] == 2
    assert "mine.py:2: ZeroDivisionError" in run("mine.py:other -n 5", 2).stderr
    assert "the file defines other, most" in run("mine.py -n 5", 2).stderr


def test_the_api():
    model = reluc.compile(reluc.family("mod-k", 6, k=4), level=0)
    assert numbers(model(all_vectors(6))) == [x.bit_count() % 4 == 0 for x in range(64)]
    assert reluc.family(EXAMPLES / "maximum.v", 5).input_count == 10


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("majorty -n 3", 'did you mean "majority"'),
        ("parity", "give the sizes"),
        ("parity -n 8..4", "ends before it starts"),
        ("parity -n 0..8:x2", "never advances"),
        ("parity -n 1-8", "is no size"),
        ("parity -n 1..999999999", "the limit"),
        ("multiplier -n 100000", "the limit"),
        ("tm-palindrome -n 100000 --audit", "the limit"),
        ("parity -n 2..3 -o p.json", "one file holds one member"),
        ("parity -n 2 -o out --to onx", 'did you mean "onnx"'),
        ("parity -n 2 -o maximum.v/out", "cannot make the folder"),
        ("threshold -n 1..200 -P k=1..200", "the limit"),
        ("threshold -P k=1..2 --generator g.py", "not for a range"),
        ("threshold -n 2 -P k=1..2 -o t.json", "one file holds one member"),
        ("parity -n 2 --passes gadgets --passes strsh", 'did you mean "strash"'),
        ("parity -n 2 -P k=1", 'no parameter "k"'),
        ("mod-k -n 2 -P k=0", "must be from 1"),
        ("mod-k -n 2 -P k=two", "whole number"),
        ("parity -n 2 --stacks", "Turing machine"),
        ("parity -n 2 --unroll 3", "Verilog module only"),
        ("tm-parity -n 2 --stacks -o m.bench", "only a circuit"),
        ("gray_family.py --generator g.py", "has a generator"),
        ("missing.tm -n 2", "cannot read"),
        ("maximum.v -n 2 -o maximum.v", "would destroy"),
        ("maximum.v -n 2 -P WIDTH=4", "say which parameter is the size"),
    ],
)
def test_refusals(run, line, message):
    assert message in run(line, 2).stderr
