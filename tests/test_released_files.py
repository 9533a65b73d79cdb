"""The files in released/ were written by the first release, and must open whole in every later one.

Never write them again.
"""

import json
from fractions import Fraction

import pytest
from helpers import ROOT

import reluc

RELEASED = ROOT / "tests" / "released"
SOURCES = {
    "plain": "wide.v",
    "signed": "product.v",
    "layered": "wide.v",
    "clocked": "counter.blif",
    "long_weights": "small_product.v",
    "disguised": "product.v",
    "snapped": "product.v",
}
CERTIFIED = ["plain", "signed", "layered", "clocked"]


@pytest.mark.parametrize("name", [*SOURCES, "fitted"])
def test_a_released_file_opens_whole(name, tmp_path):
    path = RELEASED / f"{name}.json"
    stated, network = json.loads(path.read_text()), reluc.load(path)
    assert network.notes["check"] == stated["notes"]["check"]
    assert network.domain == stated["domain"]
    assert network.meaning.precision_budget == stated["notes"].get("precision_budget")
    assert network.meaning.front == ("snapped" if name == "snapped" else "plain")
    assert network.stats.precision == stated.get("precision")
    assert (network.certificate is not None) == (name in CERTIFIED)
    network.save(tmp_path / "again.json")
    again = json.loads((tmp_path / "again.json").read_text())
    assert all(again.get(key) == stated.get(key) for key in ("graph", "resets", "digest", "ranges", "nets"))
    assert reluc.load(tmp_path / "again.json").notes == network.notes


@pytest.mark.parametrize("name", [name for name in SOURCES if name != "snapped"])
def test_a_released_file_proves(name):
    verdict = reluc.verify(RELEASED / SOURCES[name], RELEASED / f"{name}.json")
    assert verdict
    assert verdict.failed_record is None
    if name in CERTIFIED:
        assert "the certificate" in verdict.methods


def test_the_released_fit_passes_through_its_points():
    rows = [list(map(Fraction, line.split(","))) for line in (RELEASED / "points.csv").read_text().split()[1:]]
    assert reluc.load(RELEASED / "fitted.json")([row[:-1] for row in rows]).tolist() == [row[-1:] for row in rows]


def test_a_reversed_bus_voids_the_notes_of_a_released_file(tmp_path):
    document = json.loads((RELEASED / "plain.json").read_text())
    document["graph"]["input"][0]["buses"]["a"].reverse()
    (tmp_path / "edited.json").write_text(json.dumps(document))
    assert "check" not in reluc.load(tmp_path / "edited.json").notes
