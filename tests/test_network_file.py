import json
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import jsonschema
import numpy as np
import pytest
from helpers import EXAMPLES, ROOT, SHARED, all_vectors, needs_program, needs_shared, random_circuit, reference_outputs
from hypothesis import given, strategies
from sample_networks import parity_chain, random_network

import reluc
from reluc.api.model import Model
from reluc.ir import clusters
from reluc.ir.errors import RelucError
from reluc.ir.network_builder import NetworkBuilder

SCHEMA = json.loads((ROOT / "backends/network_file/schema.json").read_text())


def edited(network, folder, edit):
    path = folder / "network.json"
    Model.of(network).save(path)
    document = json.loads(path.read_text())
    edit(document)
    path.write_text("\ufeff" + json.dumps(document, indent=1), "utf-8", newline="\r\n")
    return reluc.load(path)


def gemm(document):
    return document["graph"]["node"][0]


@given(strategies.integers(0, 2**32), strategies.sampled_from([0, 53, 14000]), strategies.sampled_from([1, 3]))
def test_any_weights_come_back(tmp_path_factory, seed, bits, divisor):
    network, path = (
        random_network(seed, neurons=8, scales=[1, Fraction(2**bits, divisor)]),
        tmp_path_factory.mktemp("n") / "n.json",
    )
    Model.of(network).save(path)
    loaded = reluc.load(path)
    for name in ("starts", "sources", "weights", "biases"):
        assert np.array_equal(getattr(loaded.rows, name), getattr(network.rows, name))
    assert np.array_equal(loaded.upper, network.upper)


def test_a_compiled_network_comes_back_whole_and_fits_the_schema(tmp_path):
    model = reluc.compile(EXAMPLES / "counter.blif", 0)
    model.save(tmp_path / "a.json")
    loaded = reluc.load(tmp_path / "a.json")
    loaded.save(tmp_path / "b.json")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    assert (loaded.interface, loaded.stats, loaded.stated_precision) == (
        model.interface,
        model.stats,
        model.stats.precision,
    )
    assert np.array_equal(loaded.certificate.log, model.certificate.log)
    assert [loaded.probe(name) for name in model.net_names] == [model.probe(name) for name in model.net_names]
    jsonschema.validate(json.loads((tmp_path / "a.json").read_text()), SCHEMA)


@pytest.mark.parametrize("weight", [0, 2**25 + 1])
def test_an_edit_voids_the_ranges_and_the_notes(tmp_path, weight):
    network = replace(parity_chain(3), notes={"check": "passed"})
    loaded = edited(network, tmp_path, lambda document: gemm(document)["weight"].update(values=[weight, 1]))
    assert "check" not in loaded.notes
    assert ("float32" in loaded.stats.exact_in) == (weight == 0)
    assert (loaded(np.tile(all_vectors(3), (4000, 1)))[:8] == reference_outputs(loaded, all_vectors(3))).all()


@pytest.mark.parametrize(
    "edit",
    [
        lambda x, y: x["buses"]["a"].reverse(),
        lambda x, y: x["buses"].update(a=x["buses"]["b"], b=x["buses"]["a"]),
        lambda x, y: x["signed"].append("a"),
        lambda x, y: x["labels"].reverse(),
        lambda x, y: y.update(buses={name: bus[::-1] for name, bus in y["buses"].items()}),
    ],
)
def test_an_edit_of_the_ports_voids_the_notes_and_fails_to_verify(tmp_path, edit):
    source = reluc.read(EXAMPLES / "multiplier.v", parameters={"N": 2})
    network = reluc.compile(source, 0)
    loaded = edited(network, tmp_path, lambda d: edit(d["graph"]["input"][0], d["graph"]["output"][0]))
    assert list(loaded.notes) == ["file"]
    assert loaded.stats == network.stats
    assert reluc.verify(source, loaded).status == "counterexample"


def test_signed_ports_come_back(tmp_path):
    builder = reluc.CircuitBuilder()
    builder.output_bus("y", builder.input_bus("a", 3, signed=True), signed=True)
    assert edited(reluc.compile(builder.finish(), 0), tmp_path, id)(a=-3) == {"y": -3}


@pytest.mark.parametrize(("steps", "precision"), [(0, None), (clusters.MAX_STEPS, 1)])
def test_a_bare_file_runs_where_intervals_diverge(tmp_path, monkeypatch, steps, precision):
    monkeypatch.setattr(clusters, "MAX_STEPS", steps)
    builder = NetworkBuilder()
    bit = builder.input("a")
    for _ in range(200):
        bit = builder.relu((2 * bit - builder.relu(bit)).within(0, 1))
    builder.output("y", bit)
    loaded = edited(builder.finish(), tmp_path, lambda d: [d.pop(key) for key in ("ranges", "digest", "domain")])
    vectors = np.random.default_rng(0).integers(0, 2, (500, 1))
    assert (loaded.stats.precision, loaded.domain) == (precision, "bits")
    assert (loaded(vectors) == vectors).all()


def test_repeated_indices_add_up(tmp_path):
    loaded = edited(parity_chain(2), tmp_path, lambda document: gemm(document)["weight"].update(indices=[1, 1]))
    assert loaded.rows.terms(0) == {1: 2}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda d: d.update(version=2), "version 2"),
        (lambda d: d.pop("graph"), 'no "graph"'),
        (lambda d: gemm(d).update(op_type="Conv"), "only Gemm and Relu"),
        (lambda d: gemm(d).update(input=["h2"]), "earlier Relu"),
        (lambda d: gemm(d).update(bias=[0.5]), "holds 0.5"),
        (lambda d: gemm(d).update(bias=["1/0"]), "holds '1/0'"),
        (lambda d: gemm(d)["weight"].update(indices=[0, -1]), "indices"),
        (lambda d: gemm(d)["weight"].update(indptr=[0, 3]), "indptr"),
        (lambda d: gemm(d)["weight"].update(dims=[2**40, 2]), "dims"),
        (lambda d: d["graph"]["output"][0].update(labels=[]), "0 labels"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, edit, cause):
    with pytest.raises(RelucError, match=f"network.json: .*{cause}"):
        edited(parity_chain(2), tmp_path, edit)


@pytest.mark.parametrize(
    "damage", [{"count": 2**40}, {"count": 1}, {"data": "AAAA"}, {"least": "9" * 30}, {"least": "999"}, {"planes": 1.5}]
)
def test_a_damaged_certificate_is_dropped(tmp_path, damage):
    model = reluc.compile(random_circuit(1), 0)
    assert (
        edited(model, tmp_path, lambda document: document["certificate"]["operands"].update(damage)).certificate is None
    )


@needs_shared
@needs_program("berkeley-abc")
def test_an_independent_reader_accepts_both_files(tmp_path):
    source, paths = SHARED / "circuits/iscas85/c432.bench", [tmp_path / "n.json", tmp_path / "n.onnx"]
    model = reluc.compile(source, 0)
    for path in paths:
        model.save(path)
    verdict = json.loads(subprocess.check_output([sys.executable, SHARED / "tools/judge.py", source, *paths]))
    assert verdict.pop("wrong_vectors") == 0
    assert verdict == {name: getattr(model.stats, name) for name in verdict}
