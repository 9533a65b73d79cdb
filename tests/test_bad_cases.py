"""No level loses to a lower one, and ABC is spared the shapes on which it takes more than linear time."""

from itertools import accumulate

import pytest
from helpers import random_circuit

from reluc.flow.pipeline import as_network, chosen_passes
from reluc.flow.routes import level_route, price
from reluc.ir.draft import Draft
from reluc.ir.measures import measure
from reluc.ir.node_builder import NodeBuilder
from reluc.ir.settings import Settings
from reluc.passes.rewrite import Rewrite, rounds


def at_level(level, circuit, settings):
    route = level_route(chosen_passes(level), circuit, settings, lambda name: None)
    return price(measure(as_network(route[-1].design, settings)), settings)


@pytest.mark.parametrize("level", [1, 2])
@pytest.mark.parametrize(("gate", "width", "neurons"), [("and_", 2000, 1), ("xor", 1000, 10)])
def test_a_wide_gate_keeps_its_gadget(level, gate, width, neurons):
    gates = NodeBuilder()
    gates.output("y", getattr(gates, gate)(*gates.input_bus("x", width)))
    assert at_level(level, gates.finish(), Settings())[0] == neurons


@pytest.mark.parametrize("objective", ["neurons", "wires"])
def test_no_level_loses_to_a_lower_one(objective):
    circuit = random_circuit(3, inputs=12, gates=30, outputs=6)
    plain, quick, usual, thorough = (at_level(level, circuit, Settings(objective)) for level in range(4))
    assert quick <= plain and thorough <= usual <= plain


@pytest.mark.skipif(not rounds.abc_program(), reason="pyosys is not installed")
@pytest.mark.parametrize(("width", "spared"), [(20, False), (500, True)])
def test_a_long_prefix_or_is_neither_swept_nor_collapsed(width, spared, monkeypatch):
    scripts = []
    monkeypatch.setattr(rounds, "run_abc", lambda circuit, script: scripts.append(script))
    gates = NodeBuilder()
    gates.output_bus("y", list(accumulate(gates.input_bus("x", width), gates.or_)))
    Rewrite().run(Draft.of(gates.finish()), Settings())
    assert [any(word in script for script in scripts) for word in ("fraig", "collapse")] == [not spared] * 2
