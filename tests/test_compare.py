import csv
import io
import json
import shutil
import time
from dataclasses import replace

import pytest
from click.testing import CliRunner
from helpers import EXAMPLES, random_circuit

import reluc
from reluc.cli import cli
from reluc.passes.strash import Strash
from reluc.tools.comparison import runs

ADDER = EXAMPLES / "full_adder.bench"


@pytest.fixture(autouse=True)
def private_journal(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def command(*arguments, jobs=0):
    return CliRunner().invoke(cli, ["compare", *map(str, arguments), f"--jobs={jobs}"], catch_exceptions=False)


def results(comparison):
    return {(row["source"], row["pipeline"]): row for row in comparison.rows if row["stage"] == "result"}


@pytest.fixture
def suite(tmp_path):
    folder = tmp_path / "suite"
    folder.mkdir()
    shutil.copy(ADDER, folder / "c10.bench")
    shutil.copy(EXAMPLES / "seven_segment.pla", folder / "c9.PLA")
    (folder / "broken.bench").write_text("INPUT(a)\nOUTPUT(y)\ny = AND(a,\n")
    (folder / "LICENSE").write_text("Not a circuit.")
    return folder


def test_each_row_is_what_a_compile_that_stopped_there_gives():
    circuit = random_circuit(5, gates=80)
    comparison = reluc.compare(circuit, passes="strash,map,gadgets", max_fan_in=3, keep=["g40"], jobs=0)
    source, strash, mapped, gadgets, result = comparison.rows_of(comparison.runs[1])
    assert [row["pass"] for row in (strash, mapped, gadgets)] == ["strash", "map", "gadgets"]
    assert (source["gates"], strash["neurons"], mapped["gates"]) == (circuit.gates, None, None)
    assert strash["change"] == strash["gates"] / circuit.gates - 1
    reference = reluc.compile(circuit, 0, max_fan_in=3, keep=["g40"])
    for row, passes in ((mapped, "strash,map"), (gadgets, "strash,map,gadgets"), (result, "strash,map,gadgets")):
        model = reluc.compile(circuit, passes=passes, max_fan_in=3, keep=["g40"])
        assert all(row[measure] == getattr(model.stats, measure) for measure in runs.MEASURES)
        assert row["reduction"] == reference.neurons / model.neurons
    assert result["check"] == model.notes["check"]


def test_measuring_does_not_count_as_compiling(monkeypatch):
    clock, flatten = [0], runs.as_network

    def slow_flatten(*arguments):
        clock[0] += 100
        return flatten(*arguments)

    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(runs, "as_network", slow_flatten)
    rows = reluc.compare(ADDER, passes="map,gadgets,gadgets", jobs=0).rows
    assert clock == [200]
    assert max(row["seconds"] or 0 for row in rows) < 1


def test_text_shows_passes_then_pipelines_side_by_side():
    result = command(ADDER, "-O1", "--passes", "table(style=paper)")
    lines = [line.split() for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert result.stdout.startswith("full_adder.bench: 3 inputs, 2 outputs, 5 gates\n")
    assert ["source", "5"] in lines
    assert ["-O0", "-O1", "table(style=paper)"] in lines
    models = [reluc.compile(ADDER, 0), reluc.compile(ADDER, 1), reluc.compile(ADDER, passes="table(style=paper)")]
    assert ["p-size", *(f"{model.stats.p_size:,}" for model in models)] in lines


def test_one_bad_source_costs_only_its_own_rows(suite):
    result = command(suite, "-O1", "--json", jobs=2)
    rows = [row for row in json.loads(result.stdout)["rows"] if row["stage"] == "result" and row["pipeline"] == "-O1"]
    assert [(row["source"], bool(row["neurons"]), bool(row["error"])) for row in rows] == [
        ("broken.bench", False, True),
        ("c9.PLA", True, False),
        ("c10.bench", True, False),
    ]
    assert result.exit_code == 2
    assert result.stderr.count("broken.bench:3") == 1
    mean = (rows[1]["reduction"] * rows[2]["reduction"]) ** 0.5
    assert command(suite, "-O1").stdout.splitlines()[-1].split() == ["mean", "of", "2", "-O1", f"{mean:.2f}×"]


def test_a_wrong_network_has_no_result_and_exits_1(monkeypatch):
    monkeypatch.setattr(Strash, "run", lambda _, draft, __: replace(draft.circuit, outputs=draft.circuit.outputs ^ 1))
    comparison = reluc.compare(ADDER, passes=["strash", "gadgets"], jobs=0)
    found = results(comparison)
    assert found["full_adder.bench", "strash"]["neurons"] is found["full_adder.bench", "strash"]["check"] is None
    assert found["full_adder.bench", "gadgets"]["neurons"] == 5
    assert comparison.status == 1


def test_an_interrupted_comparison_resumes_unless_the_source_changed(suite, monkeypatch):
    compiled, stop_at = [], [4]

    def counted(circuit, **options):
        compiled.append(circuit.interface.name)
        if len(compiled) in stop_at:
            raise KeyboardInterrupt
        return reluc.flow.driver.compile(circuit, **options)

    monkeypatch.setattr(runs, "compile", counted)
    assert command(suite, "-O1").exit_code == 130
    (suite / "c9.PLA").write_text(".i 2\n.o 1\n11 1\n.e\n")
    compiled.clear()
    stop_at.clear()
    assert "resuming, with 1 of 4" in command(suite, "-O1").stderr
    assert compiled == ["c9", "c9", "c10"]


def test_csv_keeps_names_as_text(tmp_path):
    for name in ("=1+1,x.bench", "@a.bench"):
        shutil.copy(ADDER, tmp_path / name)
    rows = list(csv.DictReader(io.StringIO(command(tmp_path, "-O0", "--csv").stdout)))
    assert {(row["source"], row["pipeline"]) for row in rows} == {("'=1+1,x.bench", "'-O0"), ("'@a.bench", "'-O0")}
    assert [row["neurons"] for row in rows if row["stage"] == "result"] == ["5", "5"]


def test_sources_of_one_name_stay_apart(suite, tmp_path):
    shutil.copy(ADDER, tmp_path / "c10.bench")
    paths = [tmp_path / "c10.bench", suite / "c10.bench"]
    comparison = reluc.compare(paths, random_circuit(1), random_circuit(1), level=0, jobs=0)
    assert comparison.sources == [*map(str, paths), "random1 #3", "random1 #4"]


def test_budgets_are_kept_and_one_that_cannot_be_met_is_no_failure():
    circuit = random_circuit(7, inputs=8, gates=80)
    comparison = reluc.compare(circuit, passes="table(style=paper)", budgets=["exact", 2, "float64"], jobs=0)
    low, middle, exact = (run for run in comparison.runs if run.budget)
    assert [run.budget for run in (low, middle, exact)] == ["2", "53", "exact"]
    assert low.error and not low.result and exact.result["precision"] > 2
    assert comparison.status == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([ADDER, "--passes", "strahs"], 'did you mean "strash"'),
        ([ADDER, "--budgets", "8,many"], 'precision "many"'),
        ([ADDER, "--json", "--csv"], "not both"),
        ([ADDER, "--chart", "x.gif"], ".svg or .pdf or .png"),
        ([ADDER, "--html", "absent/x.html"], "no folder"),
        ([ADDER, "--max-fan-in", "1"], "the least is 2"),
        ([ADDER, "--precision", "double"], 'precision "double"'),
        (["absent.bench"], "absent.bench: cannot read"),
        (["."], "holds no circuit file"),
    ],
)
def test_bad_usage_is_refused_before_any_work(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = command(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
