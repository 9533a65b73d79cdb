import csv
import json
import os
import shutil
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import onnx
import pytest
from click.testing import CliRunner
from helpers import EXAMPLES, all_vectors, needs_program
from verifiers import bounds_of, milp_verdict, vibecheck_verdict

import reluc
from reluc.cli.vnncomp import command
from reluc.tools.competition import instances, sets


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
    listed = list(csv.reader((easy / "instances.csv").read_text().splitlines()))
    assert [row[:2] for row in listed] == [[row["onnx"], row["vnnlib"]] for row in table(easy / "verdicts.csv")]
    assert len(listed) == 20 and {row[2] for row in listed} == {"30", "60"}
    assert {row["kind"] for row in table(easy / "reasons.csv")} == set(sets.KINDS)
    assert_verdicts_hold(easy)


@needs_program("vibecheck")
@pytest.mark.parametrize(("verdict", "version"), [("sat", "vnnlib"), ("unsat", "vnnlib2")])
def test_a_real_verifier_agrees(easy, verdict, version):
    """It gives up on some small instances, so its first answer counts."""
    rows = [row for row in table(easy / "verdicts.csv")[::-1] if "_d1_" in row["onnx"] and row["verdict"] == verdict]
    found = (vibecheck_verdict(easy / row["onnx"], easy / row["vnnlib"].replace("vnnlib", version, 1)) for row in rows)
    assert next(answer for answer in found if answer in ("sat", "unsat")) == verdict


def test_the_second_version_of_vnnlib_parses_and_says_the_same(easy):
    vnnlib = pytest.importorskip("vnnlib")
    listed = csv.reader((easy / "instances_vnnlib2.csv").read_text().splitlines())
    for (_, path, _), row in zip(listed, table(easy / "verdicts.csv"), strict=True):
        query, (box, wanted) = vnnlib.parse_query_file(str(easy / path)), bounds_of(easy / row["vnnlib"])
        [network] = query.networks
        assert [list(port.shape) for port in (*network.inputs, *network.outputs)] == [[1, len(box)], [1, 2]]
        found = {"X": np.tile([-np.inf, np.inf], (len(box), 1)), "Y": np.tile([-np.inf, np.inf], (2, 1))}
        for claim in (assertion.expr for assertion in query.assertions):
            found[claim.lhs.name][claim.lhs.indices[1], int(isinstance(claim, vnnlib.LessEqual))] = claim.rhs.value
        assert (found["X"] == box).all() and (found["Y"] == wanted).all()


def parameters(data):
    """The weight matrices and the bias vectors of an ONNX file."""
    arrays = [onnx.numpy_helper.to_array(tensor) for tensor in onnx.load_from_string(data).graph.initializer]
    return [array for array in arrays if array.ndim == 2], [array for array in arrays if array.ndim == 1]


def test_the_two_of_a_pair_differ_in_biases_alone(easy):
    rows = table(easy / "verdicts.csv")
    for one, other in zip(rows[::2], rows[1::2], strict=True):
        assert {one["verdict"], other["verdict"]} == {"sat", "unsat"} and one["onnx"][:-6] == other["onnx"][:-6]
        first, second = ((easy / row["onnx"]).read_bytes() for row in (one, other))
        assert len(first) == len(second)
        assert all(map(np.array_equal, parameters(first)[0], parameters(second)[0], strict=True))
        assert (easy / one["vnnlib"]).read_bytes() == (easy / other["vnnlib"]).read_bytes()


def statistics(position, data):
    weights, biases = parameters(data)
    every = np.concatenate(biases)
    # The most that each row can be, where all that it reads is at most 1.
    peaks = np.concatenate([np.maximum(matrix, 0).sum(1) + bias for matrix, bias in zip(weights, biases, strict=True)])
    spread = [every.sum(), abs(every).sum(), every.std(), every.min(), every.max(), (every != 0).sum()]
    return [position, len(zlib.compress(data)), *spread, (every < 0).sum(), biases[-2].sum(), (peaks <= 0).sum()]


def test_no_simple_rule_tells_the_verdict():
    """A rule says "the larger of a pair is sat", or "above the median is sat". Chance gives 50%, with σ = 3%."""
    subjects = [(kind, name) for kind, names in sets._DEFAULT_SUBJECTS.items() for name in names] + [("factoring", "")]
    pairs = [instances.build_pair(instances.Pair(*subject, 1, seed)) for subject in subjects for seed in range(60)]
    values = np.array([[statistics(at, instances.unpacked(row["model"])) for at, row in enumerate(p)] for p in pairs])
    is_sat = np.array([[[row["verdict"] == "sat"] for row in pair] for pair in pairs])
    larger = (1 + np.sign(values - values[:, ::-1])) / 2
    for guess in (larger, values > np.median(values, axis=(0, 1))):
        right = np.where(is_sat, guess, 1 - guess).mean(axis=(0, 1))
        assert (abs(right - 0.5) <= 0.1).all(), right


def test_the_seed_is_fresh_and_stays_with_the_answers(tmp_path):
    def written(name, seed=None):
        [row, _] = reluc.vnncomp(tmp_path / name, seed, kinds=["factoring"], difficulties=[2], jobs=0)
        return row["seed"], files(tmp_path / name)

    seed, first = written("first")
    assert written("second")[0] != seed and written("again", seed)[1] == first
    assert [path.name for path, data in first.items() if str(seed).encode() in data] == ["reasons.csv"]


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


def test_the_set_carries_a_wheel_that_holds_reluc(easy, tmp_path):
    [wheel] = (easy / "wheels").iterdir()
    assert f"reluc=={wheel.name.split('-')[1]}" in (easy / "requirements.txt").read_text().splitlines()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    code = "from importlib.metadata import requires; import reluc.cli; print(*requires('reluc'), reluc.cli.__file__)"
    shown = subprocess.check_output([sys.executable, "-S", "-c", code], text=True, env=with_path(tmp_path))
    assert "numba" in shown and str(tmp_path) in shown
    assert (tmp_path / "reluc/grammar/bench.lark").is_file()


def with_path(folder):
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}


@pytest.mark.parametrize("step", ["build_pair", "vnnlib_2"])
def test_an_interrupted_run_leaves_the_old_set(tmp_path, monkeypatch, step):
    def interrupted(_):
        raise KeyboardInterrupt

    reluc.vnncomp(tmp_path, kinds=["factoring"], difficulties=[1], jobs=0)
    before = files(tmp_path)
    monkeypatch.setattr(sets, step, interrupted)
    with pytest.raises(KeyboardInterrupt):
        reluc.vnncomp(tmp_path, kinds=["factoring"], difficulties=[1], jobs=0)
    assert files(tmp_path) == before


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
