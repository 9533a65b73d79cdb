"""The text form of drafts, and passes as a small input and a small expected result."""

import re
from pathlib import Path

import numpy as np
import pytest
from helpers import EXAMPLES, circuits
from hypothesis import given, strategies

import reluc
from reluc.flow.pipeline import as_draft, parse_pipeline, run_pass
from reluc.ir.draft import Draft
from reluc.ir.draft_text import draft_text, live_text, read_draft
from reluc.ir.graph import FORM, GATE, NEURON, SOURCE
from reluc.ir.node_builder import NodeBuilder
from reluc.ir.settings import Settings
from reluc.lowering.flatten import flatten
from reluc.proof.replay import replay


def after(passes, design, settings=None):
    for step in parse_pipeline(passes):
        design = run_pass(step, design, settings or Settings())
    return as_draft(design)


def assert_reads_back(draft):
    back = read_draft(draft_text(draft))
    assert np.array_equal(back.log, draft.log) and np.array_equal(back.current, draft.current)
    for name in ("ops", "starts", "operands", "outputs", "dont_cares", "net_names", "net_literals"):
        assert np.array_equal(getattr(back.circuit, name), getattr(draft.circuit, name))
    assert back.circuit.interface == draft.circuit.interface
    assert draft_text(back) == draft_text(draft)


@given(circuits(), strategies.sampled_from(["gadgets", "strash,map,xors,resub(effort=0),absorb"]))
def test_a_draft_reads_back(circuit, passes):
    assert_reads_back(after(passes, circuit))


def test_cells_ports_and_odd_labels_read_back():
    builder = NodeBuilder('a "name"')
    a, b = builder.input_bus("a", 2, signed=True), [builder.input(label) for label in ("v9", "in 0..1", "i4", "relu")]
    state = builder.register("q", 1)
    builder.clock(state, builder.table([*a, state], np.eye(2, 8))[1])
    builder.output_bus("y", builder.cell(reluc.CellKind.SUM, [a, b, [1]], 3), dont_cares=[0, a[0] ^ 1, 1])
    assert_reads_back(Draft.of(builder.finish()))
    assert_reads_back(after("words", reluc.read(EXAMPLES / "multiplier.v")))
    assert_reads_back(read_draft(INTEGERS))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("input a\ng = and(a, b)", "2: unknown name 'b'"),
        ("input a\nn = a / 2 in 0..1", "no affine form"),
        ("input a\nn = a in 0..1 by magic", "unknown name 'magic'"),
        ("input a\nn = a in 0..1\ng = and(a, a)", "gates come before records"),
        ("input a\ninput a", "named twice"),
        ("inputs a b", "1: expected an input"),
    ],
)
def test_a_bad_line_is_named(text, cause):
    with pytest.raises(reluc.RelucError, match=cause):
        read_draft(text)


CASES = sorted((Path(__file__).parent / "passes").glob("*.draft"))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_a_pass_on_a_small_draft(path):
    """Each file is a draft, a line that names the passes, and the live equations that they must leave."""
    source, passes, expected = re.split(r"# After (.+):\n", path.read_text())
    draft = after(passes, read_draft(source).circuit)
    replay(draft.circuit, draft.log)
    assert live_text(draft) == expected


# y = max(a, b) + (a < 0 and s), where the sign of a is a cell's bit that an AND reads.
INTEGERS = """
    input a
    input b
    input s
    ports {"input_columns": [["a", 0, 4, true], ["b", 0, 4, true], ["s", 0, 1, false]]}
    ports {"output_columns": [["y", 0, 5, true]]}
    digits = unpack(a) -> a0, a1, a2, sign
    both = and(sign, s)
    y = pack(a0 | sign) ->
    above = relu(a + 1) in 0..8
    sign = relu(1 - above) in 0..1 by window(a)
    gap = relu(a - b) in 0..15
    y = b + gap + both in -8..8 by window(a, b, s)
    output "y" = y
"""


def test_the_graph_has_types_ranges_and_readers():
    graph = read_draft(INTEGERS).graph
    a, s, sign, both, y, above, gap = 1, 3, 8, 9, 10, 11, 12
    assert graph.nodes["kind"][[a, sign, both, y]].tolist() == [SOURCE, NEURON, GATE, FORM]
    assert graph.nodes["is_bit"][[a, s, sign, both, y]].tolist() == [False, True, True, True, False]
    assert graph.ranges()[a] == (-8, 7) and sorted(graph.readers_of(np.array([a]))) == [above, gap]


@pytest.mark.parametrize("fan_in", [None, 2])
def test_passes_and_flattening_take_integers(fan_in):
    settings = Settings(max_fan_in=fan_in)
    draft = after("map,xors,resub,tables,absorb", read_draft(INTEGERS), settings)
    network = flatten(draft, settings)
    assert network.neurons <= (5 if fan_in else 4)
    for a, b, s in np.ndindex(16, 16, 2):
        values = [a - 8, b - 8, s]
        for row, bias in enumerate(network.rows.biases):
            value = bias + sum(values[source] * weight for source, weight in network.rows.terms(row).items())
            values.append(max(value, 0) if row < network.neurons else value)
        assert values[-1] == max(a, b) - 8 + (a < 8 and s)


def test_a_row_may_use_the_precision_exactly():
    text = """
        input a
        input b
        ports {"input_columns": [["a", 0, 7, true], ["b", 0, 7, true]]}
        y = pack(a | b) ->
        wide = 100*a + b in -6464..6363
        y = wide - 99*a in -128..126 by linear
        output "y" = y
    """
    network = flatten(read_draft(text), Settings(precision=7))
    assert network.neurons == 0 and network.rows.terms(0) == {0: 1, 1: 1}
