"""Sizes on public circuits, as upper bounds. Lower a bound when a pass improves."""

import pytest
from helpers import CIRCUITS, needs_shared

import reluc
from reluc.flow.pipeline import as_network, chosen_passes, run_pass
from reluc.ir.settings import Settings
from reluc.passes.rewrite.abc import abc_program

pytestmark = [needs_shared, pytest.mark.skipif(not abc_program(), reason="pyosys is not installed")]

NEURONS = {  # at -O1 and at -O2
    "iscas85/c432.bench": (68, 60),
    "iscas85/c499.bench": (168, 118),
    "iscas85/c880.bench": (135, 121),
    "iscas85/c1355.bench": (166, 120),
    "iscas85/c1908.bench": (154, 131),
    "iscas85/c2670.bench": (218, 152),
    "iscas85/c3540.bench": (464, 349),
    "iscas85/c5315.bench": (585, 440),
    "iscas85/c6288.bench": (860, 94),
    "iscas85/c7552.bench": (573, 447),
    "epfl/adder.aig": (255, 255),
    "epfl/bar.aig": (1478, 421),
    "epfl/cavlc.aig": (320, 55),
    "epfl/ctrl.aig": (42, 26),
    "epfl/dec.aig": (267, 247),
    "epfl/i2c.aig": (488, 346),
    "epfl/int2float.aig": (97, 30),
    "epfl/max.aig": (1211, 382),
    "epfl/priority.aig": (350, 38),
    "epfl/router.aig": (64, 28),
}


@pytest.mark.parametrize("name", NEURONS)
@pytest.mark.parametrize("level", [1, 2])
def test_pinned_neurons(name, level):
    design, settings = reluc.read(CIRCUITS / name), Settings()
    for step in chosen_passes(level):
        design = run_pass(step, design, settings)
    assert as_network(design, settings).neurons <= NEURONS[name][level - 1]
