import csv
import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import EXAMPLES, all_vectors
from verifiers import bounds_of, marabou_verdict, milp_verdict

import reluc
from reluc.cli.vnncomp import command
from reluc.tools.competition import sets


def table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def easy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("set")
    reluc.vnncomp(folder, 7, difficulties=[1, 2], jobs=0)
    return folder


def assert_verdicts_hold(folder):
    """In float32: on the witness, or on every bit vector, both exact and as far from it as the margin reaches."""
    runtime = pytest.importorskip("onnxruntime")
    rows = table(folder / "verdicts.csv")
    assert {row["verdict"] for row in rows} == {"sat", "unsat"}
    for row in rows:
        session = runtime.InferenceSession(str(folder / row["onnx"]))
        box, wanted = bounds_of(folder / row["vnnlib"])
        assert (box == [0, 1]).all() and wanted.tolist() == [[0.5, np.inf], [-np.inf, 0.125]]
        if row["verdict"] == "sat":
            witness = np.array([json.loads((folder / row["witness"]).read_text())], np.float32)
            assert session.run(None, {"x": witness})[0].tolist() == [[1, 0]]
            continue
        assert not row["witness"]
        bits = all_vectors(len(box))
        for noise in (0, np.random.default_rng(0).uniform(0, 0.25, bits.shape)):
            found = session.run(None, {"x": np.abs(bits - noise).astype(np.float32)})[0]
            assert not found[:, 0].any()
            assert np.allclose(found[:, 1], (noise * np.ones(bits.shape)).sum(axis=1), atol=1e-5)


def test_the_layout_and_the_verdicts(easy):
    assert (easy / "verdicts.csv").read_text().startswith("onnx,vnnlib,verdict,witness\n")
    instances = list(csv.reader((easy / "instances.csv").read_text().splitlines()))
    assert [row[:2] for row in instances] == [[row["onnx"], row["vnnlib"]] for row in table(easy / "verdicts.csv")]
    assert len(instances) == 14 and {row[2] for row in instances} == {"30", "60"}
    assert {row["kind"] for row in table(easy / "reasons.csv")} == set(sets.KINDS)
    assert_verdicts_hold(easy)


@pytest.mark.skipif(not find_spec("maraboupy"), reason="maraboupy is not installed")
@pytest.mark.parametrize("verdict", ["sat", "unsat"])
def test_marabou_agrees(easy, verdict):
    """Its local search can cycle on the exact ties of these networks, so the first answer counts."""
    rows = sorted(table(easy / "reasons.csv"), key=lambda row: int(row["neurons"]))
    names = [Path(row["onnx"]).stem for row in rows if row["verdict"] == verdict and "sorter" not in row["onnx"]]
    found = (marabou_verdict(easy / f"onnx/{name}.onnx", easy / f"vnnlib/{name}.vnnlib") for name in names)
    assert next(answer for answer in found if answer != "timeout") == verdict


def test_a_milp_solver_agrees_with_a_margin(easy):
    pytest.importorskip("scipy")
    for row in table(easy / "verdicts.csv"):
        if "_d1_" in row["onnx"]:
            slack = 0.1 if row["verdict"] == "unsat" else -0.1
            assert milp_verdict(easy / row["onnx"], easy / row["vnnlib"], slack) == row["verdict"], row


def test_own_circuits_and_the_script_that_writes_the_set_again(tmp_path):
    source = shutil.copy(EXAMPLES / "seven_segment.pla", tmp_path / "my 'circuit.pla")
    for name, seed in (("one", 1), ("two", 2)):
        arguments = [str(source), "-o", str(tmp_path / name), "--seed", str(seed), "--difficulty", "2", "-j", "0"]
        result = CliRunner().invoke(command, arguments)
        assert result.exit_code == 0 and "4 instances, 2 of them sat" in result.output
    source.unlink()
    assert_verdicts_hold(tmp_path / "one")
    assert files(tmp_path / "one") != files(tmp_path / "two")
    subprocess.run([sys.executable, tmp_path / "one" / "generate_properties.py", "2"], check=True, timeout=300)
    assert files(tmp_path / "one") == files(tmp_path / "two")


def test_a_new_set_replaces_the_old_one_and_nothing_else(tmp_path):
    reluc.vnncomp(tmp_path, kinds=["factoring"], difficulties=[1, 2], jobs=0)
    (tmp_path / "onnx" / "mine.onnx").write_text("")
    reluc.vnncomp(tmp_path, kinds=["factoring"], difficulties=[1], jobs=0)
    assert {path.stem for path in (tmp_path / "onnx").iterdir()} == {"factoring_d1_0", "factoring_d1_1", "mine"}
    assert len(list((tmp_path / "witnesses").iterdir())) == 1


def test_time_outs_shrink_to_fit(tmp_path, monkeypatch):
    monkeypatch.setattr(sets, "_TOTAL_SECONDS", 50)
    rows = reluc.vnncomp(tmp_path, families=["parity"], kinds=["miter", "fault"], difficulties=[1, 2], jobs=0)
    assert len(rows) == 4 and 40 < sum(row["timeout"] for row in rows) <= 50


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"kinds": ["mitre"]}, '"miter"'), ({"families": ["ader"]}, '"adder"'), ({"difficulties": [7]}, "1 to 6")],
)
def test_bad_options_write_nothing(tmp_path, options, cause):
    with pytest.raises(reluc.RelucError, match=cause):
        reluc.vnncomp(tmp_path / "set", **options)
    assert not (tmp_path / "set").exists()
